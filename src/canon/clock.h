/* Inputs that show the time, for a result that may be somewhat old. */
#ifndef CACHEMGR_CLOCK_H
#define CACHEMGR_CLOCK_H

#include "lib/stringinfo.h"
#include "nodes/params.h"

/* Writes down all about the input but the time. False if a parameter has no value. May raise. */
extern bool input_write_timeless(Node *input, ParamListInfo parameters, StringInfo out);

#endif
