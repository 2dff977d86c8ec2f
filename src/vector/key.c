#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type_d.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/uuid.h"

#include "common/built_in.h"
#include "common/hash.h"
#include "vector/buckets.h"
#include "vector/convert.h"
#include "vector/key.h"

#define UNKNOWN_NUMBER (-1)
#define UNCODED (-2)

/* Numerics that are scaled integers within this stand for themselves; numbers come below it. */
#define LARGEST_DECIMAL (PG_INT64_MAX / 2)

typedef enum KeyForm
{
	KEY_INTEGER,
	KEY_FLOAT,
	KEY_NUMERIC,
	KEY_BYTES,
	KEY_PADDED,
	KEY_TYPED
} KeyForm;

struct KeyCoder
{
	KeyForm form;
	Oid collation;
	FmgrInfo hash;
	FmgrInfo equal;
	int scale;
	Vector *like;
	Vector *integers;

	MemoryContext context;
	Buckets numbers;
	Vector *values; /* by number; NULL until it is needed */
	int null_number;
	bool adds;

	/* The numbers of a dictionary's entries. */
	uint64 identity;
	Vector *by_code;
	int uncoded;
};

static inline bool
goes_by_bytes(const KeyCoder *coder)
{
	return coder->form == KEY_BYTES || coder->form == KEY_PADDED;
}

static inline uint64
hash_value(KeyCoder *coder, Datum value)
{
	uint64 hash =
		!goes_by_bytes(coder)
			? hash_integer(DatumGetUInt32(FunctionCall1Coll(&coder->hash, coder->collation, value)))
		: coder->like->typlen > 0
			? hash_quickly(DatumGetPointer(value), UUID_LEN)
			: hash_quickly(VARDATA_ANY(value),
						   significant_size((struct varlena *) value, coder->form == KEY_PADDED));

	return hash << 32;
}

static inline bool
equal_values(KeyCoder *coder, Datum a, Datum b)
{
	if (!goes_by_bytes(coder))
		return DatumGetBool(FunctionCall2Coll(&coder->equal, coder->collation, a, b));
	if (coder->like->typlen > 0)
		return memcmp(DatumGetPointer(a), DatumGetPointer(b), UUID_LEN) == 0;
	return same_bytes((struct varlena *) a, (struct varlena *) b, coder->form == KEY_PADDED);
}

static KeyForm
form_of(TypeClass class, Oid equality, Oid collation)
{
	Oid function = get_opcode(equality);

	if (!is_built_in(equality))
		return KEY_TYPED;
	if (class_is_integral(class))
		return KEY_INTEGER;
	if (class == CLASS_FLOAT || class == CLASS_NUMERIC)
		return class == CLASS_FLOAT ? KEY_FLOAT : KEY_NUMERIC;
	if ((function == F_TEXTEQ || function == F_BPCHAREQ) && is_bytewise(collation))
		return function == F_TEXTEQ ? KEY_BYTES : KEY_PADDED;
	return function == F_UUID_EQ || function == F_BYTEAEQ ? KEY_BYTES : KEY_TYPED;
}

bool
key_equality_is_usable(Oid equality)
{
	Oid left;
	Oid right;

	op_input_types(equality, &left, &right);
	return left == right || (is_built_in(equality) && type_class(left) == CLASS_INTEGER &&
							 type_class(right) == CLASS_INTEGER);
}

KeyCoder *
key_coder_create(KeyType type)
{
	KeyCoder *coder = palloc0(sizeof(KeyCoder));
	Oid hash;
	Oid same_hash;

	coder->like = vector_create(type.type);
	coder->integers = vector_create(INT8OID);
	coder->by_code = vector_create_like(coder->integers);
	coder->form = form_of(coder->like->class, type.equality, type.collation);
	coder->collation = type.collation;
	if (coder->form != KEY_NUMERIC && coder->form != KEY_TYPED)
		return coder;
	if (!get_op_hash_functions(type.equality, &hash, &same_hash))
		elog(ERROR, "could not find hash function for hash operator %u", type.equality);
	fmgr_info(hash, &coder->hash);
	fmgr_info(get_opcode(type.equality), &coder->equal);
	return coder;
}

void
key_coder_restart(KeyCoder *coder, MemoryContext context)
{
	coder->context = context;
	coder->numbers = (Buckets){0};
	coder->values = NULL;
	coder->null_number = UNKNOWN_NUMBER;
	coder->scale = AS_DATUMS;
	coder->identity = 0;
}

static Datum
plain_value(KeyCoder *coder, Vector *keys, int row)
{
	Datum value = vector_datum(keys, row);

	return coder->like->typlen == -1 ? PointerGetDatum(varlena_of((int64) value)) : value;
}

static void
start_numbering(KeyCoder *coder)
{
	MemoryContext caller = MemoryContextSwitchTo(coder->context);

	coder->values = vector_create_like(coder->like);
	vector_reset_for_put(coder->values, 0);
	MemoryContextSwitchTo(caller);
}

static inline int64
number_of(KeyCoder *coder, Datum value, uint64 hash)
{
	const Buckets *numbers = &coder->numbers;
	uint64 *bucket = bucket_seek(numbers, bucket_first(numbers, hash), hash);

	while (*bucket != 0 &&
		   !equal_values(coder, coder->values->values[bucket_number(*bucket)], value))
		bucket = bucket_seek_next(numbers, bucket, hash);
	if (*bucket == 0 && coder->adds)
	{
		*bucket = bucket_make(hash, coder->values->count);
		vector_append(coder->values, value, false, coder->context);
	}
	return bucket_number(*bucket);
}

static int64
number_of_null(KeyCoder *coder)
{
	if (coder->null_number == UNKNOWN_NUMBER && coder->adds)
	{
		coder->null_number = coder->values->count;
		vector_append(coder->values, 0, true, coder->context);
	}
	return coder->null_number;
}

static void
reserve_numbers(KeyCoder *coder, int more)
{
	buckets_reserve(&coder->numbers, coder->values->count + (coder->adds ? more : 0) + 1,
					coder->context);
}

/* In steps, so that the cache misses of each overlap. */
static void
prefetch_values(const KeyCoder *coder, const uint64 *hashes, int count)
{
	const Buckets *numbers = &coder->numbers;
	const int64 *values = coder->values->values;
	int32 found[WINDOW_ROWS + 1];
	int nfound = 0;

	for (int i = 0; i < count; i++)
		__builtin_prefetch(bucket_first(numbers, hashes[i]));
	for (int i = 0; i < count; i++)
	{
		found[nfound] =
			bucket_number(*bucket_seek(numbers, bucket_first(numbers, hashes[i]), hashes[i]));
		__builtin_prefetch(&values[found[nfound]]);
		nfound += found[nfound] >= 0;
	}
	for (int i = 0; i < nfound; i++)
	{
		__builtin_prefetch((char *) values[found[i]]);
		__builtin_prefetch((char *) values[found[i]] + 48);
	}
}

static void
number_rows(KeyCoder *coder, Vector *keys, const uint16 *rows, int count, int64 *numbers)
{
	uint64 hashes[WINDOW_ROWS];

	reserve_numbers(coder, count);
	for (int i = 0; i < count; i++)
	{
		int row = rows != NULL ? rows[i] : i;
		bool null = vector_is_null(keys, row);

		numbers[i] = null ? 0 : (int64) plain_value(coder, keys, row);
		hashes[i] = null ? 0 : hash_value(coder, numbers[i]);
	}
	if (coder->values->count > CACHED_ENTRIES / 4)
		prefetch_values(coder, hashes, count);
	for (int i = 0; i < count; i++)
		numbers[i] = vector_is_null(keys, rows != NULL ? rows[i] : i)
						 ? number_of_null(coder)
						 : number_of(coder, numbers[i], hashes[i]);
}

static void
number_codes(KeyCoder *coder, Vector *keys, int count)
{
	const Vector *dictionary = keys->dictionary;
	const int64 *codes = keys->codes;
	uint16 rows[WINDOW_ROWS + 1];
	int64 numbers[WINDOW_ROWS];
	int64 *by_code;
	int nrows = 0;

	if (coder->identity != dictionary->identity)
	{
		vector_fill(coder->by_code, UNCODED, false, dictionary->count);
		coder->identity = dictionary->identity;
		coder->uncoded = dictionary->count - dictionary->first_code;
	}
	by_code = (int64 *) coder->by_code->values;
	if (coder->uncoded == 0)
		return;
	for (int row = 0; row < count; row++)
	{
		rows[nrows] = row;
		nrows += by_code[codes[row]] == UNCODED;
	}
	count = nrows;
	nrows = 0;
	for (int i = 0; i < count; i++)
	{
		rows[nrows] = rows[i];
		nrows += by_code[codes[rows[i]]] == UNCODED;
		by_code[codes[rows[i]]] = 0;
	}
	number_rows(coder, keys, rows, nrows, numbers);
	for (int i = 0; i < nrows; i++)
		by_code[codes[rows[i]]] = numbers[i];
	coder->uncoded -= nrows;
}

static void
number_values(KeyCoder *coder, Vector *keys, int count)
{
	Vector *numbers = keys->dictionary != NULL ? coder->by_code : coder->integers;

	if (keys->dictionary != NULL)
		number_codes(coder, keys, count);
	else
		number_rows(coder, keys, NULL, count, vector_own_values(coder->integers));
	numbers->min = coder->adds ? 0 : UNKNOWN_NUMBER;
	numbers->max = Max(coder->values->count - 1, 0);
	if (keys->dictionary != NULL)
		vector_gather(coder->integers, numbers, keys->codes, count);
}

/* A numeric as an integer at the scale, however many places it shows. */
static bool
exactly_at_scale(Datum numeric, int scale, int64 *integer)
{
	int own;

	if (!decimal_from_numeric(DatumGetPointer(numeric), integer, &own) &&
		!decimal_from_numeric(DatumGetPointer(DirectFunctionCall1(numeric_trim_scale, numeric)),
							  integer, &own))
		return false;
	if (own > scale && *integer % powers_of_ten[own - scale] != 0)
		return false;
	if (own > scale)
		*integer /= powers_of_ten[own - scale];
	else if (__builtin_mul_overflow(*integer, powers_of_ten[scale - own], integer))
		return false;
	return *integer >= -LARGEST_DECIMAL && *integer <= LARGEST_DECIMAL;
}

static void
code_numerics(KeyCoder *coder, Vector *keys, int count)
{
	Vector *decimals = vector_decimals(keys);
	int64 *integers = vector_own_values(coder->integers);

	if (coder->scale == AS_DATUMS)
		coder->scale = decimals != NULL ? decimals->scale : 0;
	if (decimals != NULL && decimals->scale <= coder->scale)
	{
		int64 factor = powers_of_ten[coder->scale - decimals->scale];

		if (vector_within(decimals, -LARGEST_DECIMAL / factor, LARGEST_DECIMAL / factor))
		{
			coder->integers->values = decimals_at_scale(decimals, coder->scale, count, integers);
			coder->integers->min = decimals->min * factor;
			coder->integers->max = decimals->max * factor;
			return;
		}
	}
	reserve_numbers(coder, count);
	for (int i = 0; i < count; i++)
	{
		Datum value = vector_is_null(keys, i) ? 0 : plain_value(coder, keys, i);

		integers[i] = 0;
		if (value != 0 && !exactly_at_scale(value, coder->scale, &integers[i]))
			integers[i] = PG_INT64_MIN + 1 + number_of(coder, value, hash_value(coder, value));
	}
}

Vector *
key_integers(KeyCoder *coder, Vector *keys, int count, bool add)
{
	if (coder->form == KEY_INTEGER)
		return vector_flatten(keys);
	if (coder->form != KEY_FLOAT && coder->values == NULL)
		start_numbering(coder);
	coder->adds = add;
	vector_reset(coder->integers, count);
	if (coder->form == KEY_FLOAT)
		coder->integers->values = vector_float_ordinals(keys);
	else if (coder->form == KEY_NUMERIC)
		code_numerics(coder, keys, count);
	else
		number_values(coder, keys, count);
	coder->integers->nulls = key_is_numbered(coder) ? NULL : keys->nulls;
	return coder->integers;
}

void
key_hash(KeyCoder *coder, Vector *keys, int count, uint64 *hashes)
{
	const int64 *integers =
		coder->form < KEY_BYTES ? key_integers(coder, keys, count, false)->values : NULL;

	for (int i = 0; i < count; i++)
		if (vector_is_null(keys, i))
			hashes[i] = hash_mix(hashes[i], 1);
		else if (integers == NULL || (coder->form == KEY_NUMERIC && integers[i] < -LARGEST_DECIMAL))
			hashes[i] = hash_mix(hashes[i], hash_value(coder, plain_value(coder, keys, i)));
		else
			hashes[i] = hash_mix(hashes[i], integers[i]);
}

bool
key_is_integer(const KeyCoder *coder)
{
	return coder->form == KEY_INTEGER;
}

bool
key_is_restorable(const KeyCoder *coder)
{
	return coder->form == KEY_INTEGER || coder->form == KEY_BYTES;
}

void
key_restore(KeyCoder *coder, Vector *integers)
{
	int64 numbers[WINDOW_ROWS];

	if (coder->form == KEY_BYTES)
		vector_gather(integers, coder->values,
					  memcpy(numbers, integers->values, integers->count * sizeof(int64)),
					  integers->count);
}

bool
key_is_numbered(const KeyCoder *coder)
{
	return coder->form >= KEY_BYTES;
}

int
key_count_numbered(const KeyCoder *coder)
{
	return coder->values != NULL ? coder->values->count : 0;
}
