/* Rows that do not fit in memory, split by hash into runs in a temporary file. */
#ifndef CACHEMGR_VECTOR_SPILL_H
#define CACHEMGR_VECTOR_SPILL_H

#include "nodes/pg_list.h"
#include "utils/logtape.h"

#include "vector/vector.h"

/* Rows that came out of `depth` splits. The tape is NULL if there are none. */
typedef struct SpillRun
{
	LogicalTape *tape;
	int depth;
} SpillRun;

/* One run can be read, as a source, while the next split is written. */
typedef struct Spill
{
	ColumnSource source;
	int depth; /* of the run being read; 0 before the first */
	int64 rows_written;

	/* The rest is private. */
	int ncolumns;
	int nruns;
	MemoryContext context;
	LogicalTapeSet *file;
	LogicalTape **writing;
	List *runs;
	LogicalTape *reading;
	Vector **columns;
	MemoryContext window;
} Spill;

/* Lives in the current memory context. Spills with the same budget split alike. */
extern Spill *spill_create(int ncolumns, Size budget);

/* Writes the rows at `indexes`, or the first `count`. Columns that nobody will load may be NULL. */
extern void spill_write(Spill *spill, Vector **columns, const uint64 *hashes, const uint16 *indexes,
						int count);

/* Whether rows have been written since the last spill_next_run. */
extern bool spill_is_splitting(const Spill *spill);

/* Makes the current split count, even if it gets no rows, so that two spills keep in step. */
extern void spill_begin_split(Spill *spill);

/* Ends the split, and moves on to the next run. False if there is none. */
extern bool spill_next_run(Spill *spill);

extern bool spill_read(Spill *spill, Rows *window);

/* Drops every row, and the file. */
extern void spill_clear(Spill *spill);

#endif
