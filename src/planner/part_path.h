/* Entries as relations that PostgreSQL can plan with, with their true statistics. */
#ifndef CACHEMGR_PART_PATH_H
#define CACHEMGR_PART_PATH_H

#include "utils/selfuncs.h"

#include "definition/analysis.h"
#include "store/store.h"

typedef struct PartStatistics
{
	const Analysis *definition;
	const Entry *entry; /* NULL if there is none yet */
	double rows;
} PartStatistics;

/* A relation with the query's columns, in the order in which they are stored. */
extern RangeTblEntry *stored_relation(const char *name, const Query *query, const QueryKey *key);

/* The relation that stands for part `number` of a statement. */
extern RangeTblEntry *part_relation(const Analysis *definition, int number);

/* Of the statement being planned, or NULL. The rest go by this. */
extern const PartStatistics *planned_parts;

extern void set_part_row_counts(Query *query);

/* These return false for any other relation. */
extern bool add_part_path(PlannerInfo *root, RelOptInfo *rel, const RangeTblEntry *rte);
extern bool find_part_statistics(const RangeTblEntry *rte, AttrNumber column,
								 VariableStatData *out);

#endif
