/*
 * Kernels that make text from text, for values that are ASCII. PostgreSQL's function does the rest.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "vector/ascii.h"
#include "vector/call.h"
#include "vector/kernel.h"

typedef struct Piece
{
	const char *start;
	int size;
} Piece;

static inline Piece
piece_of(int64 datum)
{
	const struct varlena *text = varlena_of(datum);

	return (Piece){VARDATA_ANY(text), (int) VARSIZE_ANY_EXHDR(text)};
}

static inline Piece
clip(Piece text, int64 from, int64 to)
{
	from = Min(Max(from, 0), text.size);
	return (Piece){text.start + from, (int) (Min(Max(to, from), text.size) - from)};
}

static inline Piece
field_of(Piece text, char separator, int64 number)
{
	const char *end = text.start + text.size;
	const char *next;

	while ((next = memchr(text.start, separator, end - text.start)) != NULL && --number > 0)
		text.start = next + 1;
	return (Piece){text.start, next != NULL ? (int) (next - text.start)
							   : number > 1 ? 0
											: (int) (end - text.start)};
}

/* False if the row is not one for this kernel. */
static inline bool
cut(Oid function, Vector **args, int row, Piece *text)
{
	int64 first = function == F_LOWER_TEXT || function == F_UPPER_TEXT ? 0 : args[1]->values[row];

	if (function == F_SPLIT_PART)
	{
		Piece separator = piece_of(first);

		if (separator.size != 1 || args[2]->values[row] <= 0)
			return false;
		*text = field_of(*text, separator.start[0], args[2]->values[row]);
		return true;
	}
	if (!is_ascii(text->start, text->size) ||
		(function == F_SUBSTR_TEXT_INT4_INT4 && args[2]->values[row] < 0))
		return false;
	if (function == F_LEFT)
		*text = clip(*text, 0, first < 0 ? text->size + first : first);
	else if (function == F_RIGHT)
		*text = clip(*text, first < 0 ? -first : text->size - first, text->size);
	else if (function == F_SUBSTR_TEXT_INT4)
		*text = clip(*text, first - 1, text->size);
	else if (function == F_SUBSTR_TEXT_INT4_INT4)
		*text = clip(*text, first - 1, first - 1 + args[2]->values[row]);
	return first > PG_INT32_MIN;
}

static bool
make_texts(Expression *expression, Vector **args, int count)
{
	Oid function = expression->operation;
	int64 *out = vector_own_values(expression->result);
	Piece pieces[WINDOW_ROWS];
	Size size = 0;
	char *next;

	for (int i = 0; i < count; i++)
	{
		pieces[i] =
			vector_is_null(expression->result, i) ? (Piece){"", 0} : piece_of(args[0]->values[i]);
		if (!vector_is_null(expression->result, i) && !cut(function, args, i, &pieces[i]))
		{
			if (expression->evaluator->is_cautious && !expression->is_step_safe)
				return false;
			pieces[i] = (Piece){NULL, 0};
		}
		size += INTALIGN(VARHDRSZ + pieces[i].size);
	}
	next = MemoryContextAllocHuge(CurrentMemoryContext, size);
	for (int i = 0; i < count; i++)
	{
		out[i] = pieces[i].start != NULL ? (int64) next : (int64) call_one_row(expression, i);
		if (pieces[i].start == NULL)
			continue;
		SET_VARSIZE(next, VARHDRSZ + pieces[i].size);
		if (function == F_LOWER_TEXT || function == F_UPPER_TEXT)
			fold_ascii(pieces[i].start, pieces[i].size, function == F_UPPER_TEXT, VARDATA(next));
		else if (pieces[i].size > 0)
			memcpy(VARDATA(next), pieces[i].start, pieces[i].size);
		next += INTALIGN(VARHDRSZ + pieces[i].size);
	}
	return true;
}

static bool
drop_padding(Expression *expression, Vector **args, int count)
{
	int64 *out = vector_own_values(expression->result);

	for (int i = 0; i < count; i++)
	{
		const struct varlena *padded =
			vector_is_null(args[0], i) ? NULL : varlena_of(args[0]->values[i]);
		Size size = padded != NULL ? significant_size(padded, true) : 0;

		out[i] = padded == NULL || size == VARSIZE_ANY_EXHDR(padded)
					 ? (int64) padded
					 : (int64) cstring_to_text_with_len(VARDATA_ANY(padded), (int) size);
	}
	return true;
}

/* Only a negative one is an error. */
static bool
is_known_length(const Expr *length)
{
	return IsA(length, Const) && DatumGetInt32(((const Const *) length)->constvalue) >= 0;
}

bool
prepare_substring(Expression *expression, const Signature *signature)
{
	Oid function = signature->function == F_SUBSTRING_TEXT_INT4		   ? F_SUBSTR_TEXT_INT4
				   : signature->function == F_SUBSTRING_TEXT_INT4_INT4 ? F_SUBSTR_TEXT_INT4_INT4
																	   : signature->function;
	bool changes_case = function == F_LOWER_TEXT || function == F_UPPER_TEXT;

	if (function == F_TEXT_BPCHAR)
	{
		expression->is_step_safe = true;
		expression->kernel = drop_padding;
		return true;
	}
	if (!changes_case && function != F_LEFT && function != F_RIGHT && function != F_SPLIT_PART &&
		function != F_SUBSTR_TEXT_INT4 && function != F_SUBSTR_TEXT_INT4_INT4)
		return false;
	expression->is_step_safe =
		function != F_SPLIT_PART &&
		(function != F_SUBSTR_TEXT_INT4_INT4 || is_known_length(expression->args[2]->source));
	expression->operation = (int) function;
	if (!changes_case || collation_folds_ascii(signature->collation))
		expression->kernel = make_texts;
	return true;
}
