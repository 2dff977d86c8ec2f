/*
 * Everything that depends on the PostgreSQL major version, or on a layout that the server keeps
 * to itself.
 */
#ifndef CACHEMGR_COMPAT_H
#define CACHEMGR_COMPAT_H

#include "catalog/pg_extension.h"
#include "catalog/pg_proc.h"
#include "commands/explain.h"
#include "executor/executor.h"
#include "lib/dshash.h"
#include "libpq/pqformat.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "nodes/pathnodes.h"
#include "pgstat.h"
#include "port/pg_bswap.h"
#include "rewrite/rewriteHandler.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "utils/acl.h"
#include "utils/datetime.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/guc_tables.h"
#include "utils/jsonpath.h"
#include "utils/lsyscache.h"
#include "utils/pg_locale.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#if PG_VERSION_NUM < 150016 || PG_VERSION_NUM >= 190000
#error "cachemgr needs PostgreSQL 15 (release 15.16 or later), 16, 17 or 18"
#endif

/* Renamed, or given other arguments. Code uses the latest name, or else one of its own. */

#if PG_VERSION_NUM < 160000
#define RelFileLocator RelFileNode
#define rd_locator rd_node
#define file_database(file) ((file).dbNode)
#define file_number(file) ((file).relNode)
#define function_aclcheck(function, role) pg_proc_aclcheck(function, role, ACL_EXECUTE)
#define owns_relation(relation, role) pg_class_ownercheck(relation, role)
#define owns_database(database, role) pg_database_ownercheck(database, role)
#define counted_relation(counts) ((counts)->parent->t_id)
#define group_keys(root) ((root)->parse->groupClause)
#define member_can_set_role is_member_of_role
#define xml_indents(xml) false
#else
#define xml_indents(xml) ((xml)->indent)
#define file_database(file) ((file).dbOid)
#define file_number(file) ((file).relNumber)
#define function_aclcheck(function, role) \
	object_aclcheck(ProcedureRelationId, function, role, ACL_EXECUTE)
#define owns_relation(relation, role) object_ownercheck(RelationRelationId, relation, role)
#define owns_database(database, role) object_ownercheck(DatabaseRelationId, database, role)
#define counted_relation(counts) ((counts)->parent->id)
/* It has lost the keys that are constant, perhaps all. */
#define group_keys(root) ((root)->processed_groupClause)
#endif

#if PG_VERSION_NUM < 170000
#define F_RANDOM_ F_RANDOM
#define PG_WAIT_BUFFERPIN PG_WAIT_BUFFER_PIN
#define F_PG_COLUMN_TOAST_CHUNK_ID InvalidOid
#define TransamVariables ShmemVariableCache
#define LockHeldByMe(tag, mode, or_stronger) LockHeldByMe(tag, mode)
#define pq_sendcountedtext(out, text, length) pq_sendcountedtext(out, text, length, false)
#define DSHASH_COPY_FUNCTION
/* With old_snapshot_threshold, rows that a snapshot sees may be gone without a trace. */
#define snapshots_can_expire() (old_snapshot_threshold >= 0)
#else
#define DSHASH_COPY_FUNCTION dshash_memcpy,
#define snapshots_can_expire() false
#define TestForOldSnapshot(snapshot, table, page) ((void) 0)
#endif

#if PG_VERSION_NUM < 180000
#define cmptype rctype
#define get_op_index_interpretation get_op_btree_interpretation
#define ConditionalXactLockTableWait(xid, logs) ConditionalXactLockTableWait(xid)
#define ExecGetRangeTableRelation(estate, index, is_target) ExecGetRangeTableRelation(estate, index)
#define is_pruned(estate, index) false
#define collation_is_c(collation) lc_collate_is_c(collation)
#define inherit_disabled(path, child) ((void) 0)
#define FastPathLockGroupsPerBackend 1
#define fast_path_bits(group) (MyProc->fpLockBits)
#define RUN_ONCE_PARAMETER , bool once
#define RUN_ONCE(value) , value
#else
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#include "utils/memutils.h"

#define is_pruned(estate, index) (!bms_is_member((int) (index), (estate)->es_unpruned_relids))
#define collation_is_c(collation) (pg_newlocale_from_collation(collation)->collate_is_c)
#define inherit_disabled(path, child) ((path)->disabled_nodes += (child)->disabled_nodes)
#define fast_path_bits(group) (MyProc->fpLockBits[group])
#define RUN_ONCE_PARAMETER
#define RUN_ONCE(value)
#endif

/*
 * Relations and their privileges. From 16 on, a range table entry only points to those, and a view
 * leaves no entry but its subquery. A "relation entry" is an RTE_RELATION that has them with it.
 */

#if PG_VERSION_NUM < 160000
#define query_permissions(query) NIL
#define plan_permissions(plan) NIL

/* NULL if it is no relation. */
static inline RangeTblEntry *
relation_entry(RangeTblEntry *rte, List *permissions)
{
	return rte->rtekind == RTE_RELATION ? rte : NULL;
}

/* Unlike the executor's check, this does not show up in audit logs. */
static inline bool
relation_entry_is_permitted(RangeTblEntry *entry)
{
	return ExecCheckRTEPerms(entry);
}

static inline void
relation_entry_require(RangeTblEntry *entry)
{
	ExecCheckRTPerms(list_make1(entry), true);
}

static inline bool
relation_entries_ask_the_same(const RangeTblEntry *a, const RangeTblEntry *b)
{
	return a->relid == b->relid && a->requiredPerms == b->requiredPerms &&
		   a->checkAsUser == b->checkAsUser && bms_equal(a->selectedCols, b->selectedCols) &&
		   bms_equal(a->insertedCols, b->insertedCols) && bms_equal(a->updatedCols, b->updatedCols);
}

/* A copy, without the expressions that the executor has no use for. */
static inline void
plan_add_relation(PlannedStmt *plan, const RangeTblEntry *entry)
{
	RangeTblEntry bare = *entry;

	bare.securityQuals = NIL;
	plan->rtable = lappend(plan->rtable, copyObjectImpl(&bare));
}
#else
#define query_permissions(query) ((query)->rteperminfos)
#define plan_permissions(plan) ((plan)->permInfos)

typedef struct RelationEntry
{
	RangeTblEntry rte;
	RTEPermissionInfo *permissions; /* NULL for a partition or a child */
} RelationEntry;

static inline RangeTblEntry *
relation_entry(RangeTblEntry *rte, List *permissions)
{
	RelationEntry *entry;

	if (rte->rtekind != RTE_RELATION && (rte->rtekind != RTE_SUBQUERY || !OidIsValid(rte->relid)))
		return NULL;
	entry = palloc(sizeof(RelationEntry));
	*entry = (RelationEntry){
		*rte, rte->perminfoindex > 0 ? list_nth(permissions, rte->perminfoindex - 1) : NULL};
	entry->rte.rtekind = RTE_RELATION;
	entry->rte.subquery = NULL;
	entry->rte.perminfoindex = rte->perminfoindex > 0;
	return &entry->rte;
}

static inline bool
relation_entry_is_permitted(RangeTblEntry *entry)
{
	return entry->perminfoindex == 0 ||
		   ExecCheckOneRelPerms(((RelationEntry *) entry)->permissions);
}

static inline void
relation_entry_require(RangeTblEntry *entry)
{
	if (entry->perminfoindex > 0)
		ExecCheckPermissions(list_make1(entry), list_make1(((RelationEntry *) entry)->permissions),
							 true);
}

static inline bool
relation_entries_ask_the_same(const RangeTblEntry *a, const RangeTblEntry *b)
{
	return a->relid == b->relid && equal(((const RelationEntry *) a)->permissions,
										 ((const RelationEntry *) b)->permissions);
}

static inline void
plan_add_relation(PlannedStmt *plan, const RangeTblEntry *entry)
{
	RangeTblEntry bare = *entry;

	bare.securityQuals = NIL;
	if (bare.perminfoindex > 0)
	{
		plan->permInfos =
			lappend(plan->permInfos, copyObjectImpl(((const RelationEntry *) entry)->permissions));
		bare.perminfoindex = list_length(plan->permInfos);
	}
	plan->rtable = lappend(plan->rtable, copyObjectImpl(&bare));
#if PG_VERSION_NUM >= 180000
	plan->unprunableRelids = bms_add_member(plan->unprunableRelids, list_length(plan->rtable));
#endif
}
#endif

static inline List *
plan_relation_entries(const PlannedStmt *plan)
{
	List *entries = NIL;
	ListCell *cell;

	foreach(cell, plan->rtable)
	{
		RangeTblEntry *entry = relation_entry(lfirst(cell), plan_permissions(plan));

		if (entry != NULL)
			entries = lappend(entries, entry);
	}
	return entries;
}

/* From 18 on, a grouped query's output refers to its keys through an entry of their own. */
#if PG_VERSION_NUM < 180000
#define HAS_GROUP_ENTRIES false
#define group_entry_keys(rte) NIL
#define group_entry_column(entry, number, key, like) (key)
#define query_add_group_entry(query, keys) ((void) 0)
#else
#define HAS_GROUP_ENTRIES true
#define group_entry_keys(rte) ((rte)->groupexprs)

/* What stands for a key. Grouping sets null it if they do `like`, another group entry's column. */
static inline Node *
group_entry_column(int entry, int number, Node *key, const Node *like)
{
	Var *column =
		makeVar(entry, (AttrNumber) number, exprType(key), exprTypmod(key), exprCollation(key), 0);

	if (!IsA(like, Var) || ((const Var *) like)->varnullingrels != NULL)
		column->varnullingrels = bms_make_singleton(entry);
	return (Node *) column;
}

static inline void
query_add_group_entry(Query *query, List *keys)
{
	RangeTblEntry *entry = makeNode(RangeTblEntry);

	entry->rtekind = RTE_GROUP;
	entry->groupexprs = keys;
	entry->eref = makeAlias("*GROUP*", NIL);
	for (int i = 0; i < list_length(keys); i++)
		entry->eref->colnames = lappend(entry->eref->colnames, makeString(pstrdup("?column?")));
	query->rtable = lappend(query->rtable, entry);
	query->hasGroupRTE = true;
}
#endif

/* From 18 on, a column can be computed as it is read, and its NOT NULL can be NOT VALID. */
#if PG_VERSION_NUM < 180000
#define HAS_VIRTUAL_COLUMNS false
#define virtual_column_expression(table, number) NULL
#define column_has_no_nulls(table, number) TupleDescAttr((table)->rd_att, (number) -1)->attnotnull
#else
#define HAS_VIRTUAL_COLUMNS true
#define virtual_column_expression(table, number)                                              \
	(TupleDescAttr((table)->rd_att, (number) -1)->attgenerated == ATTRIBUTE_GENERATED_VIRTUAL \
		 ? build_generation_expression(table, number)                                         \
		 : NULL)
#define column_has_no_nulls(table, number) \
	(TupleDescCompactAttr((table)->rd_att, (number) -1)->attnullability == ATTNULLABLE_VALID)
#endif

/* A view's column in RETURNING, which is NULL if its OLD or NEW row does not exist. */
#if PG_VERSION_NUM < 180000
#define is_old_or_new(node) false
#else
#define is_old_or_new(node) IsA(node, ReturningExpr)
#endif

static inline void
query_drop_range_table(Query *query)
{
	query->rtable = NIL;
#if PG_VERSION_NUM >= 160000
	query->rteperminfos = NIL;
#endif
#if PG_VERSION_NUM >= 180000
	query->hasGroupRTE = false;
#endif
}

/* SQL/JSON. Constructors and IS JSON came with 16, and JSON_VALUE and its kin with 17. */

typedef struct SqlJson
{
	List *options; /* integers: with the rest, all that its value depends on */
	List *operands;
	bool prints;  /* it turns its operands into JSON */
	List *paths;  /* expressions, which it follows to parse what it finds */
	List *names;  /* of the paths' variables */
	List *values; /* likewise */
	Node *plan;	  /* of JSON_TABLE */
} SqlJson;

#if PG_VERSION_NUM < 160000
#define is_sql_json_clause(node) false
#define describe_sql_json(node, json) false
#define json_aggregate_call(node) ((Expr *) NULL)
#endif
#if PG_VERSION_NUM < 170000
#define PATHS_READ_ZONE_NAMES false
#define is_json_behavior(node) false
#define is_json_table_document(node) false
#define describe_json_query(node, json) false
#define describe_json_table(table, json) false
#define jspIsMutable(path, names, values) true
#else
#define PATHS_READ_ZONE_NAMES true
#define is_json_behavior(node) IsA(node, JsonBehavior)
#define is_json_table_document(node) \
	(IsA(node, JsonExpr) && ((JsonExpr *) (node))->op == JSON_TABLE_OP)
#endif

#if PG_VERSION_NUM >= 160000
#define is_sql_json_clause(node) \
	(IsA(node, JsonFormat) || IsA(node, JsonReturning) || is_json_behavior(node))
#define json_aggregate_call(node) \
	(IsA(node, JsonConstructorExpr) ? ((JsonConstructorExpr *) (node))->func : NULL)

static inline void
describe_json_format(const JsonFormat *format, SqlJson *json)
{
	json->options = lappend_int(json->options, format ? (int) format->format_type : -1);
	json->options = lappend_int(json->options, format ? (int) format->encoding : -1);
}
#endif

#if PG_VERSION_NUM >= 170000
static inline void
describe_json_behavior(const JsonBehavior *behavior, SqlJson *json)
{
	json->options = lappend_int(json->options, behavior ? (int) behavior->btype : -1);
	json->options = lappend_int(json->options, behavior && behavior->coerce);
	json->operands = lappend(json->operands, behavior ? behavior->expr : NULL);
}

static inline bool
describe_json_query(const Node *node, SqlJson *json)
{
	const JsonExpr *query = (const JsonExpr *) node;

	if (!IsA(node, JsonExpr))
		return false;
	*json = (SqlJson){list_make5_int(query->op, query->wrapper, query->omit_quotes,
									 query->use_io_coercion, query->use_json_coercion),
					  list_make1(query->formatted_expr), .paths = list_make1(query->path_spec),
					  .names = query->passing_names, .values = query->passing_values};
	describe_json_format(query->format, json);
	describe_json_format(query->returning->format, json);
	describe_json_behavior(query->on_empty, json);
	describe_json_behavior(query->on_error, json);
	return true;
}

/* Its document and each of its columns are JSON queries, and only the nesting is its own. */
static inline bool
describe_json_table(const TableFunc *table, SqlJson *json)
{
	const JsonExpr *document = (const JsonExpr *) table->docexpr;
	List *plans = list_make1(table->plan);

	if (table->functype != TFT_JSON_TABLE)
		return false;
	*json = (SqlJson){.operands = table->colvalexprs,
					  .names = document->passing_names,
					  .values = table->passingvalexprs,
					  .plan = table->plan};
	for (int i = 0; i < list_length(plans); i++)
	{
		JsonTablePathScan *scan = list_nth(plans, i);
		JsonTableSiblingJoin *siblings = list_nth(plans, i);

		if (scan != NULL && IsA(scan, JsonTablePathScan))
		{
			json->paths = lappend(json->paths, scan->path->value);
			plans = lappend(plans, scan->child);
		}
		else if (siblings != NULL)
			plans = lappend(lappend(plans, siblings->lplan), siblings->rplan);
	}
	return true;
}
#endif

#if PG_VERSION_NUM >= 160000
/* False for any other kind of expression. */
static inline bool
describe_sql_json(const Node *node, SqlJson *json)
{
	const JsonConstructorExpr *constructor = (const JsonConstructorExpr *) node;
	const JsonValueExpr *value = (const JsonValueExpr *) node;
	const JsonIsPredicate *test = (const JsonIsPredicate *) node;

	switch (nodeTag(node))
	{
		case T_JsonConstructorExpr:
			*json = (SqlJson){
				list_make3_int(constructor->type, constructor->absent_on_null, constructor->unique),
				list_concat(list_make2(constructor->func, constructor->coercion),
							constructor->args),
				.prints = true};
			describe_json_format(constructor->returning->format, json);
			return true;
		case T_JsonValueExpr:
			*json = (SqlJson){NIL, list_make2(value->raw_expr, value->formatted_expr)};
			describe_json_format(value->format, json);
			return true;
		case T_JsonIsPredicate:
			*json = (SqlJson){list_make2_int(test->item_type, test->unique_keys),
							  list_make1(test->expr)};
			describe_json_format(test->format, json);
			return true;
		default:
			return describe_json_query(node, json);
	}
}
#endif

/* Locks. A fast-path slot has one bit for each of the three weakest modes, and a word has 16. */

#define FAST_PATH_MODES 3
#define FAST_PATH_GROUP_SLOTS 16
#define FAST_PATH_ROW_EXCLUSIVE_BITS UINT64CONST(0x924924924924)

/* The relations on which a fast-path RowExclusiveLock is held, until the next call. */
static inline const Oid *
fast_path_written_relations(int *count)
{
	static Oid *relations;

	if (unlikely(relations == NULL))
		relations = MemoryContextAlloc(TopMemoryContext, sizeof(Oid) * FAST_PATH_GROUP_SLOTS *
															 FastPathLockGroupsPerBackend);
	*count = 0;
	LWLockAcquire(&MyProc->fpInfoLock, LW_SHARED);
	for (int group = 0; group < FastPathLockGroupsPerBackend; group++)
		for (uint64 bits = fast_path_bits(group) & FAST_PATH_ROW_EXCLUSIVE_BITS; bits;
			 bits &= bits - 1)
			relations[(*count)++] = MyProc->fpRelId[group * FAST_PATH_GROUP_SLOTS +
													__builtin_ctzll(bits) / FAST_PATH_MODES];
	LWLockRelease(&MyProc->fpInfoLock);
	return relations;
}

/* This backend's lock after `previous`, or its first, in a partition of the lock table; or NULL. */
static inline PROCLOCK *
next_own_lock(int partition, PROCLOCK *previous)
{
#if PG_VERSION_NUM < 160000
	SHM_QUEUE *head = &MyProc->myProcLocks[partition];
	SHM_QUEUE *next = previous != NULL ? previous->procLink.next : head->next;
#else
	dlist_node *head = &MyProc->myProcLocks[partition].head;
	dlist_node *next = previous != NULL ? previous->procLink.next : head->next;
#endif

	return next == head || next == NULL
			   ? NULL
			   : (PROCLOCK *) ((char *) next - offsetof(PROCLOCK, procLink));
}

/* Settings. */

/* In the order of their names. */
static inline struct config_generic **
all_settings(int *count)
{
#if PG_VERSION_NUM < 160000
	*count = GetNumConfigOptions();
	return get_guc_variables();
#else
	return get_guc_variables(count);
#endif
}

static inline GucShowHook *
lock_timeout_show_hook(void)
{
	static struct config_int *setting;
	int count = 0;
	struct config_generic **settings = setting == NULL ? all_settings(&count) : NULL;

	for (int i = 0; i < count; i++)
		if (strcmp(settings[i]->name, "lock_timeout") == 0)
			setting = (struct config_int *) settings[i];
	return &setting->show_hook;
}

/* The rest. */

/* Invalid if there is no such extension. */
static inline Oid
extension_schema(Oid extension)
{
	return GetSysCacheOid1(EXTENSIONOID, Anum_pg_extension_extnamespace,
						   ObjectIdGetDatum(extension));
}

/* What kind of time zone abbreviation a lower-case name is, and its offset if that is fixed. */
static inline int
zone_abbreviation(char *name, int *offset)
{
	pg_tz *zone;
#if PG_VERSION_NUM < 160000
	return DecodeTimezoneAbbrev(0, name, offset, &zone);
#else
	DateTimeErrorExtra error;
	int kind;

	return DecodeTimezoneAbbrev(0, name, &kind, offset, &zone, &error) == 0 ? kind : DYNTZ;
#endif
}

/* Whether a function tells how its argument is stored. */
static inline bool
shows_storage(Oid function)
{
	return function == F_PG_COLUMN_SIZE || function == F_PG_COLUMN_COMPRESSION ||
		   function == F_PG_COLUMN_TOAST_CHUNK_ID;
}

/*
 * The serialized state of sum or avg after `rows` rows that add up to `total`. It starts with the
 * count. That of bigints ends after the sum, and that of numerics goes on with five more fields.
 */
static inline Datum
serialized_numeric_sum(Node *caller, Datum total, int64 rows, bool of_bigints)
{
	LOCAL_FCINFO(call, 2);
	uint64 count = pg_hton64(rows);
	bytea *state;

	InitFunctionCallInfoData(*call, NULL, 2, InvalidOid, caller, NULL);
	call->args[0] = (NullableDatum){0, true};
	call->args[1] = (NullableDatum){total, false};
	call->args[0] = (NullableDatum){numeric_avg_accum(call), false};
	state = DatumGetByteaP(numeric_avg_serialize(call));
	memcpy(VARDATA(state), &count, sizeof(count));
	if (of_bigints)
		SET_VARSIZE(state, VARSIZE(state) - sizeof(int32) - 4 * sizeof(int64));
	return PointerGetDatum(state);
}

#endif
