/* The parts of a session's state that a result may depend on, and that can join its key. */
#ifndef CACHEMGR_SESSION_H
#define CACHEMGR_SESSION_H

#include "lib/stringinfo.h"

typedef uint32 SessionParts;

#define SESSION_TIME_ZONE 0x001
#define SESSION_ZONE_NAMES 0x002
#define SESSION_DATE_STYLE 0x004
#define SESSION_INTERVAL_STYLE 0x008
#define SESSION_FLOAT_DIGITS 0x010
#define SESSION_BYTEA_OUTPUT 0x020
#define SESSION_XML 0x040
#define SESSION_QUOTING 0x080
#define SESSION_LOCALE 0x100
#define SESSION_TEXT_SEARCH 0x200
#define SESSION_ARRAY_NULLS 0x400
#define SESSION_ENCODING 0x800
#define SESSION_ALL_SETTINGS 0xFFF
#define SESSION_IDENTITY 0x1000 /* role and search path */
#define SESSION_CUSTOM_SETTINGS 0x2000

extern void session_write(SessionParts parts, StringInfo out);

#endif
