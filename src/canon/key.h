/*
 * A query's key: its canonical form as bytes, and how to find the values that go with it for one
 * execution. Two executions with equal form and equal values give the same result on equal data.
 */
#ifndef CACHEMGR_KEY_H
#define CACHEMGR_KEY_H

#include "nodes/params.h"

#include "canon/canon.h"

typedef struct QueryKey
{
	const char *form;
	int form_length;
	uint64 form_hash;

	int ninputs;
	Input *inputs;
	bool computes;		/* some input is not a constant */
	bool reads_session; /* through its inputs or otherwise */
	bool is_personal;	/* its rows may depend on who asks */
	bool runs_user_code;
	bool shows_clock; /* so finely that no two statements would agree */
	bool is_untracked;
	bool has_untracked_calls;
	bool may_raise; /* evaluating them needs a guard */

	int ncolumns;
	int *columns;	   /* where each output column is stored */
	int64 row_limit;   /* no more rows are possible, or -1 */
	Exposure exposure; /* the rest as in Canon */
	SessionParts printing;
	bool printable;
	List *functions;
	List *row_types;
	List *domains;
} QueryKey;

/* The values for one execution. */
typedef struct KeyValues
{
	StringInfoData bytes;
	List *computed; /* Consts, one for each input that is not a constant */
} KeyValues;

/* Copies all that it needs into the current memory context. The query must not be refused. */
extern QueryKey *key_make(const Canon *canon);

/*
 * False if a parameter has no value. May raise if the key says so. With `timeless`, the bytes leave
 * out the time that shows_clock is about.
 */
extern bool key_evaluate(const QueryKey *key, ParamListInfo parameters, bool timeless,
						 KeyValues *values);

/* A copy of the query with constants for its inputs, so that it computes what the key says. */
extern Query *key_apply(const QueryKey *key, const KeyValues *values, Query *query);

#endif
