/* Computing a definition's entries on request, as its owner. */
#ifndef CACHEMGR_REFRESH_H
#define CACHEMGR_REFRESH_H

#include "definition/table.h"

/* Fills a new definition, unless it has no values for its parameters or the cache is bypassed. */
extern void fill_definition(const Definition *definition);

#endif
