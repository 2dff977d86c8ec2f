/* Filling cached tables ahead of their readers. */
#ifndef CACHEMGR_TABLE_FILL_H
#define CACHEMGR_TABLE_FILL_H

#include "definition/analysis.h"

/*
 * Reads the table of a definition, or each of its partitions or children, into new ranges. Returns
 * the rows, or -1 if some could not be stored.
 */
extern int64 table_fill(const Analysis *definition);

#endif
