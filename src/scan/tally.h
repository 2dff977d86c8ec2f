/* Counts a statement once for each definition, however many of its tables it scans. */
#ifndef CACHEMGR_TALLY_H
#define CACHEMGR_TALLY_H

#include "nodes/execnodes.h"

#include "scan/outcome.h"
#include "store/registry.h"

typedef struct Tally Tally;

/* Each scan joins the statement's tally when it starts, and leaves when it ends. */
extern Tally *tally_join(EState *statement);
extern void tally_leave(Tally *tally);

/* A hit counts at once. Anything else counts at the end, unless the definition had a hit. */
extern void tally_note(Tally *tally, DefinitionId definition, Outcome outcome,
					   int64 saved_microseconds);

/* Adds to one of the server's counters, unless a scan of the statement has. */
extern void tally_count_for_server(EState *statement, Counter counter);

#endif
