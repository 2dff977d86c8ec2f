/* IN lists of anything that can be hashed and has no kernel in compare.c. */
#include "postgres.h"

#include "utils/array.h"
#include "utils/lsyscache.h"

#include "vector/grouper.h"
#include "vector/kernel.h"

#define SLOTS_FOR_ROWS 1000

typedef struct HashedList
{
	Grouper *members;
	Vector *elements;
	uint64 epoch;
	bool has_null;
} HashedList;

static void
hash_members(HashedList *list, ArrayType *array)
{
	ArrayIterator members = array_create_iterator(array, 0, NULL);
	Groups found;
	Datum member;
	bool null;

	grouper_restart(list->members);
	list->has_null = false;
	while (array_iterate(members, &member, &null))
	{
		list->has_null |= null;
		vector_fill(list->elements, member, null, 1);
		if (!null)
			grouper_find(list->members, &list->elements, 1, true, &found);
	}
}

static bool
test_hashed(Expression *expression, Vector **args, int count)
{
	HashedList *list = expression->state;
	int64 *out = result_within(expression, 0, 1);
	bool *nulls;
	Groups found;

	if (expression->args[1]->is_null)
		return false;
	if (list->epoch != expression->evaluator->epoch)
		hash_members(list, DatumGetArrayTypeP(expression->args[1]->value));
	list->epoch = expression->evaluator->epoch;
	if (grouper_count(list->members) == 0)
		return false;

	grouper_find(list->members, args, count, false, &found);
	for (int i = 0; i < count; i++)
		out[i] = (found.ids[i] != NO_GROUP) ^ expression->operation;
	nulls = list->has_null ? vector_own_nulls(expression->result) : NULL;
	for (int i = 0; nulls != NULL && i < count; i++)
		nulls[i] = found.ids[i] == NO_GROUP;
	return true;
}

bool
prepare_hashed_membership(Expression *expression, const Signature *signature)
{
	ScalarArrayOpExpr *source = (ScalarArrayOpExpr *) expression->source;
	Oid equality = source->useOr ? source->opno : get_negator(source->opno);
	Oid type = type_of(expression, 0);
	Oid element = get_element_type(type_of(expression, 1));
	HashedList *list;

	if (!expression->args[1]->is_constant || !OidIsValid(equality) ||
		!op_hashjoinable(equality, type) || !key_equality_is_usable(equality) ||
		!op_strict(equality) ||
		(element != type &&
		 (class_of(expression, 0) != CLASS_TEXT || type_class(element) != CLASS_TEXT)))
		return false;
	list = expression->state = palloc0(sizeof(HashedList));
	list->members = grouper_create(1, &(KeyType){type, equality, signature->collation}, SIZE_MAX,
								   SLOTS_FOR_ROWS);
	list->elements = vector_create(type);
	expression->operation = !source->useOr;
	expression->kernel = test_hashed;
	return true;
}
