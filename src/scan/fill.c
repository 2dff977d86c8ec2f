#include "postgres.h"

#include "access/gin.h"
#include "access/transam.h"
#include "catalog/pg_class.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "columnar/batch.h"
#include "common/settings.h"
#include "definition/table.h"
#include "scan/fill.h"
#include "scan/outcome.h"
#include "store/admission.h"
#include "store/chunks.h"

struct Fill
{
	FillPlan plan;
	Pin *pin; /* NULL once it has ended */
	bool out_of_room;
	MemoryContext context;
	BatchBuilder *builder;
	Datum *values;
	bool *nulls;
};

void
fill_abandon(Fill *fill)
{
	if (fill->pin != NULL)
		store_unpin(fill->pin);
	fill->pin = NULL;
	if (fill->plan.claim != NULL)
		store_unpin(fill->plan.claim);
}

static void
give_up_for_room(Fill *fill)
{
	fill_abandon(fill);
	fill->out_of_room = true;
	/* An unproven result gets to evict more the next time that it is asked for. */
	if (fill->plan.standing == STANDING_PROVEN)
		admission_hold_back(&fill->plan.model.key);
	registry_note_miss(fill->plan.model.key.definition, MISS_NO_ROOM);
}

Fill *
fill_begin(const FillPlan *plan)
{
	Fill *fill = palloc0(sizeof(Fill));

	fill->plan = *plan;
	fill->context = CurrentMemoryContext;
	fill->values = palloc(plan->model.ncolumns * sizeof(Datum));
	fill->nulls = palloc(plan->model.ncolumns * sizeof(bool));
	fill->pin = store_begin(&plan->model, plan->standing);
	if (fill->pin == NULL)
		give_up_for_room(fill);
	return fill;
}

static void
create_builder(Fill *fill, TupleDesc row)
{
	MemoryContext caller = MemoryContextSwitchTo(fill->context);
	TupleDesc stored = CreateTemplateTupleDesc(fill->plan.model.ncolumns);

	for (int i = 0; i < stored->natts; i++)
		TupleDescCopyEntry(stored, (AttrNumber) (fill->plan.columns[i] + 1), row,
						   (AttrNumber) (i + 1));
	fill->builder = batch_builder_create(stored, cachemgr.batch_size, cachemgr.compression, true);
	MemoryContextSwitchTo(caller);
}

static void
store_batch(Fill *fill)
{
	const Batch *batch = fill->builder ? batch_builder_finish(fill->builder) : NULL;

	if (batch == NULL)
		return;
	for (int i = 0; i < fill->plan.model.ncolumns; i++)
		fill->pin->entry->columns[i].raw_bytes += batch_column_info(batch, i).raw_bytes;
	if (!store_append(fill->pin, batch, batch_size(batch)))
		give_up_for_room(fill);
}

void
fill_add(Fill *fill, TupleTableSlot *row)
{
	if (fill->pin == NULL)
		return;
	if (fill->builder == NULL)
		create_builder(fill, row->tts_tupleDescriptor);
	slot_getsomeattrs(row, fill->plan.model.ncolumns);
	for (int i = 0; i < fill->plan.model.ncolumns; i++)
	{
		fill->values[fill->plan.columns[i]] = row->tts_values[i];
		fill->nulls[fill->plan.columns[i]] = row->tts_isnull[i];
	}
	fill->pin->entry->rows++;
	if (batch_builder_add(fill->builder, fill->values, fill->nulls))
		store_batch(fill);

	/* SELECT INTO never asks for the row after the last. */
	if (fill->pin != NULL && fill->pin->entry->rows == fill->plan.row_limit)
		fill_finish(fill);
}

/* A refresh since it began may have been for a change that nothing else tells of. */
static bool
is_superseded(const Entry *entry)
{
	return entry->expires_at != 0 && entry->serial < registry_floor(entry->key.definition);
}

/* From a reader that took over while this one was kept waiting, or that this one took over from. */
static bool
has_twin(const Entry *entry)
{
	Pin *twin = store_find(&entry->key);
	bool is_twin = twin != NULL && twin->entry->expires_at == 0 && !store_is_stale(twin->entry);

	if (twin != NULL)
		store_unpin(twin);
	return is_twin;
}

void
fill_finish(Fill *fill)
{
	Entry *entry;

	if (fill->pin != NULL)
		store_batch(fill);
	if (fill->pin == NULL)
		return;

	entry = fill->pin->entry;
	for (int i = 0; i < entry->ncolumns; i++)
		entry->columns[i].distinct = entry->rows > 1 ? batch_builder_distinct(fill->builder, i) : 1;
	entry->fill_microseconds = GetCurrentTimestamp() - entry->begun_at;

	/* A result that is stale already would only displace one that may not be. */
	if (!store_is_stale(entry) && !is_superseded(entry) &&
		(fill->plan.claim == NULL || !has_twin(entry)))
	{
		store_publish(fill->pin, NULL);
		store_count_fill(entry);
		if (is_superseded(entry))
			store_remove_definition(entry->key.definition, entry->serial + 1);
	}
	/* EXPLAIN shows these to every reader. */
	if (!OidIsValid(entry->private_to))
		fill->plan.estimates.rows = (double) entry->rows;
	registry_set_estimates(entry->key.definition, fill->plan.estimates);
	fill_abandon(fill);
}

void
fill_check_session(Fill *fill)
{
	Bytes inputs = fill->plan.model.key.inputs;
	StringInfoData now;

	if (fill->pin == NULL)
		return;
	initStringInfo(&now);
	session_write(fill->plan.session, &now);
	if (GinFuzzySearchLimit > 0 || now.len > inputs.length ||
		memcmp(inputs.data + inputs.length - now.len, now.data, now.len) != 0 ||
		entry_has_own_change(fill->pin->entry))
		fill_abandon(fill);
	pfree(now.data);
}

bool
fill_ran_out_of_room(const Fill *fill)
{
	return fill->out_of_room;
}

bool
transaction_has_written(void)
{
	ListCell *cell;

	foreach(cell, validity_written_relations())
	{
		char kind = lfirst_oid(cell) >= FirstNormalObjectId ? get_rel_relkind(lfirst_oid(cell))
															: RELKIND_INDEX;

		if (kind != RELKIND_INDEX && kind != RELKIND_TOASTVALUE &&
			lfirst_oid(cell) != definitions_relation())
			return true;
	}
	return false;
}

bool
entry_has_own_change(const Entry *entry)
{
	return validity_own_change(&entry->dependencies) ||
		   (entry->is_untracked && transaction_has_written());
}
