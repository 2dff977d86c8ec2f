/* Kernels for text that is not coded by a small dictionary, and for equality of bytes. */
#include "postgres.h"

#include "catalog/pg_type_d.h"
#include "mb/pg_wchar.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/uuid.h"

#include "compat.h"
#include "vector/ascii.h"
#include "vector/call.h"
#include "vector/kernel.h"
#include "vector/pattern.h"

#define NEGATED 1
#define FOLDS_CASE 2
#define IS_PREFIX 4

typedef struct Matcher
{
	Oid collation;
	uint64 epoch;
	Pattern *pattern;

} Matcher;

static bool
equal_uuids(Expression *expression, Vector **args, int count)
{
	int64 *out = result_within(expression, 0, 1);

	for (int i = 0; i < count; i++)
		out[i] = !vector_is_null(expression->result, i) &&
				 (memcmp((void *) args[0]->values[i], (void *) args[1]->values[i], UUID_LEN) ==
				  0) != expression->operation;
	return true;
}

static pg_attribute_always_inline bool
equal_strings(Expression *expression, Vector **args, int count, bool is_padded)
{
	int64 *out = result_within(expression, 0, 1);

	for (int i = 0; i < count; i++)
	{
		const struct varlena *a;
		const struct varlena *b;

		out[i] = 0;
		if (vector_is_null(expression->result, i))
			continue;
		a = varlena_of(args[0]->values[i]);
		b = varlena_of(args[1]->values[i]);
		out[i] = same_bytes(a, b, is_padded) ^ expression->operation;
	}
	return true;
}

static bool
equal_padded(Expression *expression, Vector **args, int count)
{
	return equal_strings(expression, args, count, true);
}

static bool
equal_texts(Expression *expression, Vector **args, int count)
{
	return equal_strings(expression, args, count, false);
}

static bool
order_texts(Expression *expression, Vector **args, int count)
{
	int64 *out = result_within(expression, 0, 1);
	Oid function = expression->operation;

	for (int i = 0; i < count; i++)
	{
		const struct varlena *a;
		const struct varlena *b;
		int order;

		out[i] = 0;
		if (vector_is_null(expression->result, i))
			continue;
		a = varlena_of(args[0]->values[i]);
		b = varlena_of(args[1]->values[i]);
		order =
			memcmp(VARDATA_ANY(a), VARDATA_ANY(b), Min(VARSIZE_ANY_EXHDR(a), VARSIZE_ANY_EXHDR(b)));
		order = order != 0 ? order : (int) VARSIZE_ANY_EXHDR(a) - (int) VARSIZE_ANY_EXHDR(b);
		out[i] = order == 0 ? function == F_TEXT_LE || function == F_TEXT_GE
							: (order < 0) == (function == F_TEXT_LT || function == F_TEXT_LE);
	}
	return true;
}

VECTORIZED static bool
count_characters(Expression *expression, Vector **args, int count)
{
	int64 *out = vector_own_values(expression->result);
	bool is_utf8 = GetDatabaseEncoding() == PG_UTF8;

	for (int i = 0; i < count; i++)
	{
		const struct varlena *text;
		const signed char *bytes;
		int size;
		int continuations = 0;

		out[i] = 0;
		if (vector_is_null(args[0], i))
			continue;
		text = varlena_of(args[0]->values[i]);
		bytes = (const signed char *) VARDATA_ANY(text);
		size = VARSIZE_ANY_EXHDR(text);
		for (int j = 0; is_utf8 && j < size; j++)
			continuations += bytes[j] < -64;
		out[i] = size - continuations;
	}
	return true;
}

static void
prepare_pattern(Expression *expression, Matcher *matcher)
{
	const struct varlena *text = varlena_of((int64) expression->args[1]->value);
	int size = VARSIZE_ANY_EXHDR(text);
	const char *bytes = VARDATA_ANY(text);
	char *folded = palloc(size);

	if (matcher->pattern != NULL)
		pfree(matcher->pattern);
	matcher->pattern = NULL;
	matcher->epoch = expression->evaluator->epoch;

	if ((expression->operation & FOLDS_CASE) &&
		(!is_ascii(bytes, size) || !collation_folds_ascii(matcher->collation)))
		return;
	fold_ascii(bytes, size, false, folded);
	matcher->pattern =
		pattern_compile(expression->operation & FOLDS_CASE ? folded : bytes, size,
						expression->operation & IS_PREFIX, expression->evaluator->memory);
}

VECTORIZED static bool
match_pattern(Expression *expression, Vector **args, int count)
{
	Matcher *matcher = expression->state;
	int64 *out = result_within(expression, 0, 1);
	bool folds = expression->operation & FOLDS_CASE;
	char folded[1024];

	if (matcher->epoch != expression->evaluator->epoch)
		prepare_pattern(expression, matcher);
	for (int i = 0; matcher->pattern != NULL && i < count; i++)
	{
		const struct varlena *text;
		int size;

		out[i] = 0;
		if (vector_is_null(args[0], i))
			continue;
		text = varlena_of(args[0]->values[i]);
		size = VARSIZE_ANY_EXHDR(text);
		if ((folds && size > (int) sizeof(folded)) ||
			((folds || pattern_counts_characters(matcher->pattern)) &&
			 !is_ascii(VARDATA_ANY(text), size)))
		{
			out[i] = DatumGetBool(call_one_row(expression, i));
			continue;
		}
		if (folds)
			fold_ascii(VARDATA_ANY(text), size, false, folded);
		out[i] = pattern_matches(matcher->pattern, folds ? folded : VARDATA_ANY(text), size) ^
				 (expression->operation & NEGATED);
	}
	return matcher->pattern != NULL;
}

static void
prepare_match(Expression *expression, const Signature *signature, int operation)
{
	Matcher *matcher;
	const char *pattern = constant_text(expression, 1);

	if (!expression->args[1]->is_constant)
		return;
	matcher = palloc0(sizeof(Matcher));
	matcher->collation = signature->collation;

	expression->state = matcher;
	expression->operation = operation;
	expression->kernel = match_pattern;
	/* Only a misplaced escape is an error. */
	expression->is_step_safe = pattern != NULL && strchr(pattern, '\\') == NULL;
}

/* Whether a character's bytes can only be found where that character is. */
static bool
bytes_are_unambiguous(void)
{
	return GetDatabaseEncoding() == PG_UTF8 || pg_database_encoding_max_length() == 1;
}

static void
prepare_collated(Expression *expression, const Signature *signature)
{
	switch (signature->function)
	{
		case F_TEXTEQ:
		case F_TEXTNE:
			expression->operation = signature->function == F_TEXTNE;
			expression->kernel = equal_texts;
			expression->is_light = IsA(expression->args[0]->source, Var);
			break;
		case F_BPCHAREQ:
		case F_BPCHARNE:
			expression->operation = signature->function == F_BPCHARNE;
			expression->kernel = equal_padded;
			break;
		case F_TEXTLIKE:
		case F_BPCHARLIKE:
			prepare_match(expression, signature, 0);
			break;
		case F_TEXTNLIKE:
		case F_BPCHARNLIKE:
			prepare_match(expression, signature, NEGATED);
			break;
		case F_TEXTICLIKE:
		case F_BPCHARICLIKE:
			prepare_match(expression, signature, FOLDS_CASE);
			break;
		case F_TEXTICNLIKE:
		case F_BPCHARICNLIKE:
			prepare_match(expression, signature, FOLDS_CASE | NEGATED);
			break;
		case F_STARTS_WITH:
			prepare_match(expression, signature, IS_PREFIX);
			break;
		case F_LENGTH_TEXT:
		case F_CHAR_LENGTH_TEXT:
		case F_CHARACTER_LENGTH_TEXT:
			expression->kernel = count_characters;
			expression->is_step_safe = true;
			break;
		case F_TEXT_LT:
		case F_TEXT_LE:
		case F_TEXT_GT:
		case F_TEXT_GE:
			expression->operation = (int) signature->function;
			expression->kernel = collation_is_c(signature->collation) ? order_texts : NULL;
			break;
		case F_BTRIM_TEXT:
			expression->is_step_safe = true;
			break;
		default:
			prepare_substring(expression, signature);
			break;
	}
}

bool
prepare_text(Expression *expression, const Signature *signature)
{
	if (signature->function == F_UUID_EQ || signature->function == F_UUID_NE)
	{
		expression->operation = signature->function == F_UUID_NE;
		expression->kernel = equal_uuids;
		expression->is_light = true;
	}
	else if (OidIsValid(signature->collation) && bytes_are_unambiguous() &&
			 get_collation_isdeterministic(signature->collation))
		prepare_collated(expression, signature);
	return expression->kernel != NULL;
}
