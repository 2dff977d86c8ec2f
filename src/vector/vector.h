/*
 * A column of values, each as one 64-bit integer: a Datum, sign-extended if it is passed by value,
 * or for numerics possibly the value times 10^scale.
 *
 * A vector may be coded: row i is entry codes[i] of a dictionary, itself a vector, and `values`
 * is NULL until the vector is flattened. A null row holds an integer within the bounds, but never
 * a pointer that may be followed.
 */
#ifndef CACHEMGR_VECTOR_H
#define CACHEMGR_VECTOR_H

#include "columnar/decimal.h"
#include "vector/rows.h"

#define AS_DATUMS (-1)

/* Which kernels a type can use. */
typedef enum TypeClass
{
	CLASS_OTHER,
	CLASS_INTEGER,
	CLASS_ORDERED, /* not a number, but sorts as its integer does */
	CLASS_ENUM,	   /* equal when its integers are */
	CLASS_FLOAT,
	CLASS_NUMERIC,
	CLASS_TEXT
} TypeClass;

typedef enum Room
{
	ROOM_VALUES,
	ROOM_CODES,
	ROOM_DISPLAY,
	ROOM_DATUMS,
	ROOM_ORDINALS,
	ROOM_NULLS,
	ROOM_NUMERICS,
	ROOM_COUNT
} Room;

typedef struct Vector
{
	int count; /* a constant may have more than the rows that it was asked for */

	/* vector_share copies the fields from here up to `identity`. */
	const int64 *values;
	const bool *nulls; /* NULL if there are none */
	int scale;
	const int64 *display; /* the places that each row shows, unless all are `scale` */
	int64 min;			  /* bounds of `values`, perhaps loose */
	int64 max;
	bool is_tight;
	struct Vector *dictionary;
	const int64 *codes;
	/* Of a dictionary. */
	uint64 identity; /* while it stands, so does what each code means */
	int first_code;	 /* no row has a smaller one */

	bool wants_only_nulls; /* a source need not load the values */

	Oid type; /* for a domain, its base type */
	TypeClass class;
	int16 typlen;
	bool byval;

	/* The rest is private. */
	MemoryContext context;
	int capacity;
	void *rooms[ROOM_COUNT];
	char *spare; /* of the block that appended values are copied to */
	Size spare_size;
	const int64 *datums;
	struct Vector *decimals;
	enum
	{
		DECIMALS_UNTRIED,
		DECIMALS_READY,
		DECIMALS_IMPOSSIBLE
	} decimals_state;
} Vector;

/* Where columns come from. They count from 0, and stay valid until the source's next window. */
typedef struct ColumnSource
{
	void (*load)(struct ColumnSource *source, int column, const Rows *rows, Vector *out);
} ColumnSource;

extern TypeClass type_class(Oid base_type);

/* Whether values are equal exactly when their integers are. */
static inline bool
class_is_integral(TypeClass class)
{
	return class == CLASS_INTEGER || class == CLASS_ORDERED || class == CLASS_ENUM;
}

/* The vector's storage will be in the current memory context. */
extern Vector *vector_create(Oid type);
extern Vector *vector_create_like(const Vector *model);

/* Starts new contents of `count` rows: Datums, with no values, nulls or bounds yet. */
extern void vector_reset(Vector *vector, int count);

/* The same for a vector that is filled with vector_put, in any order. */
extern void vector_reset_for_put(Vector *vector, int count);
extern void vector_renew_identity(Vector *vector);

extern void *vector_allocate_room(Vector *vector, Room room);

static inline void *
vector_room(Vector *vector, Room room)
{
	return likely(vector->rooms[room] != NULL) ? vector->rooms[room]
											   : vector_allocate_room(vector, room);
}

/* Each of these makes the vector use its own storage, and returns that to be written. */
static inline int64 *
vector_own_values(Vector *vector)
{
	return (int64 *) (vector->values = vector_room(vector, ROOM_VALUES));
}

static inline bool *
vector_own_nulls(Vector *vector)
{
	return (bool *) (vector->nulls = vector_room(vector, ROOM_NULLS));
}

static inline int64 *
vector_own_display(Vector *vector)
{
	return (int64 *) (vector->display = vector_room(vector, ROOM_DISPLAY));
}

static inline bool
vector_is_null(const Vector *vector, int row)
{
	return vector->nulls != NULL && vector->nulls[row];
}

/* gcc does not vectorize loops that read bool. */
static inline const uint8 *
null_bytes(const Vector *vector)
{
	return (const uint8 *) vector->nulls;
}

static inline int64
vector_integer_of(const Vector *vector, Datum value)
{
	int shift = vector->byval ? 64 - vector->typlen * BITS_PER_BYTE : 0;

	return (int64) (value << shift) >> shift;
}

static inline void
vector_put(Vector *vector, int row, Datum value, bool null)
{
	((int64 *) vector->values)[row] = null ? 0 : vector_integer_of(vector, value);
	if (unlikely(null))
	{
		if (vector->nulls == NULL)
			memset(vector_own_nulls(vector), 0, vector->capacity);
		((bool *) vector->nulls)[row] = true;
	}
}

/* Grows a vector that was reset for put. What is passed by reference is copied into `copies`. */
extern void vector_append(Vector *vector, Datum value, bool null, MemoryContext copies);

/* The same for the first integers of a flat vector, as they are. */
extern void vector_append_integers(Vector *vector, const Vector *from, int count);

extern void vector_fill(Vector *vector, Datum value, bool null, int count);

extern void vector_set_dictionary(Vector *vector, Vector *dictionary, const int64 *codes);

extern void vector_flatten_coded(Vector *vector);

static inline Vector *
vector_flatten(Vector *vector)
{
	if (vector->values == NULL)
		vector_flatten_coded(vector);
	return vector;
}

/* Row i of `out` becomes row indexes[i] of `from`, or without indexes row i. */
extern void vector_gather(Vector *out, Vector *from, const int64 *indexes, int count);
extern void vector_select(Vector *out, Vector *from, const uint16 *indexes, int count);

/* Makes `out` refer to the same contents, for as long as those last. */
extern void vector_share(Vector *out, const Vector *from, int count);

extern void vector_tighten(Vector *vector);

/* Adds the nulls of another vector. */
extern void vector_add_nulls(Vector *vector, const bool *nulls);

#endif
