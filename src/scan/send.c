#include "postgres.h"

#include "libpq/libpq.h"
#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "tcop/pquery.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "common/hash.h"
#include "compat.h"
#include "scan/rows.h"
#include "scan/send.h"
#include "store/admission.h"

/* A message's type and length. */
#define HEADER_SIZE 5

/* Below this, rows share the server's buffer, and one write, with the messages around them. */
#define DIRECT_WRITE_MINIMUM 7000

#define CHUNK_TARGET (256 * 1024)

static void
write_directly(const char *bytes, Size size)
{
	if (pq_flush() != 0)
		return;
	while (size > 0)
	{
		ssize_t written = secure_write(MyProcPort, (void *) bytes, size);

		if (written > 0)
		{
			bytes += written;
			size -= written;
		}
		else if (errno != EINTR)
		{
			ereport(COMMERROR, errcode_for_socket_access(),
					errmsg("could not send data to client: %m"));
			ClientConnectionLost = true;
			InterruptPending = true;
			return;
		}
	}
}

/* Takes whole messages, so that an interrupt never leaves the client in the middle of one. */
static void
send_messages(const char *bytes, Size size)
{
	if (size >= DIRECT_WRITE_MINIMUM)
		write_directly(bytes, size);
	else
		for (const char *message = bytes; message < bytes + size;)
		{
			uint32 length;

			memcpy(&length, message + 1, sizeof(length));
			length = pg_ntoh32(length);
			pq_putmessage(message[0], message + HEADER_SIZE, length - sizeof(length));
			message += length + 1;
		}
	CHECK_FOR_INTERRUPTS();
}

static inline bool
is_binary(int column)
{
	return ActivePortal->formats != NULL && ActivePortal->formats[column] == 1;
}

/* Everything that decides the bytes. */
static EntryKey
copy_key(const Entry *entry, const QueryKey *key, TupleDesc row)
{
	StringInfoData format;

	initStringInfo(&format);
	for (int i = 0; i < row->natts; i++)
	{
		uint32 column[] = {key->columns[i] << 1 | is_binary(i), TupleDescAttr(row, i)->atttypid};

		appendBinaryStringInfoNT(&format, (char *) column, sizeof(column));
	}
	session_write(key->printing | SESSION_ENCODING, &format);
	return (EntryKey){entry->key.definition,
					  hash_mix_bytes(entry->serial, format.data, format.len),
					  {(const char *) &entry->serial, sizeof(entry->serial)},
					  {format.data, format.len}};
}

static FmgrInfo *
output_functions(TupleDesc row)
{
	FmgrInfo *functions = palloc(row->natts * sizeof(FmgrInfo));

	for (int i = 0; i < row->natts; i++)
	{
		Oid function;
		bool varlena;

		if (is_binary(i))
			getTypeBinaryOutputInfo(TupleDescAttr(row, i)->atttypid, &function, &varlena);
		else
			getTypeOutputInfo(TupleDescAttr(row, i)->atttypid, &function, &varlena);
		fmgr_info(function, &functions[i]);
	}
	return functions;
}

static void
encode_row(StringInfo out, int ncolumns, FmgrInfo *functions, const Datum *values,
		   const bool *nulls)
{
	int start = out->len;
	uint32 length;

	pq_sendbyte(out, 'D');
	pq_sendint32(out, 0);
	pq_sendint16(out, ncolumns);
	for (int i = 0; i < ncolumns; i++)
	{
		if (nulls[i])
			pq_sendint32(out, -1);
		else if (is_binary(i))
		{
			bytea *bytes = SendFunctionCall(&functions[i], values[i]);

			pq_sendint32(out, VARSIZE(bytes) - VARHDRSZ);
			pq_sendbytes(out, VARDATA(bytes), (int) (VARSIZE(bytes) - VARHDRSZ));
		}
		else
		{
			char *text = OutputFunctionCall(&functions[i], values[i]);

			pq_sendcountedtext(out, text, (int) strlen(text));
		}
	}
	length = pg_hton32(out->len - start - 1);
	memcpy(out->data + start + 1, &length, sizeof(length));
}

/*
 * Sends the rows, and keeps their bytes in `copy` for as long as they fit. Returns whether all did.
 */
static bool
encode_and_send(const Pin *pin, const QueryKey *key, TupleDesc row, Pin *copy)
{
	MemoryContext per_row =
		AllocSetContextCreate(CurrentMemoryContext, "cachemgr encoding", ALLOCSET_DEFAULT_SIZES);
	RowReader reader = rows_create(row->natts, key->columns);
	FmgrInfo *functions = output_functions(row);
	Datum *values = palloc(row->natts * sizeof(Datum));
	bool *nulls = palloc(row->natts * sizeof(bool));
	bool fits = true;
	bool more = true;
	StringInfoData out;

	initStringInfo(&out);
	rows_rewind(&reader, pin);
	while (more)
	{
		while (out.len < CHUNK_TARGET && (more = rows_next(&reader, values, nulls)))
		{
			MemoryContext caller = MemoryContextSwitchTo(per_row);

			encode_row(&out, row->natts, functions, values, nulls);
			MemoryContextSwitchTo(caller);
			MemoryContextReset(per_row);
		}
		if (fits && out.len > 0 && !(fits = store_append(copy, out.data, out.len)))
			store_unpin(copy);
		send_messages(out.data, out.len);
		resetStringInfo(&out);
	}
	return fits;
}

bool
send_entry(const Pin *pin, const QueryKey *key, TupleDesc row)
{
	Entry *entry = pin->entry;
	Entry model = {.kind = ENTRY_WIRE_COPY, .key = copy_key(entry, key, row)};
	Pin *copy = store_find(&model.key);

	if (copy != NULL)
	{
		store_note_use(copy->entry);
		for (const Chunk *chunk = copy->entry->chunks; chunk != NULL; chunk = chunk->next)
			send_messages(chunk->data, chunk->size);
		store_unpin(copy);
		return true;
	}
	if (!key->printable || entry->disk_bytes > 0 || admission_request(&model.key) != ADMIT_PROVEN)
		return false;

	/* Output functions must know every enum label and row type that the filler knew. */
	AcceptInvalidationMessages();
	if ((copy = store_begin(&model, STANDING_ENCODED)) == NULL)
	{
		admission_hold_back(&model.key);
		return false;
	}
	if (encode_and_send(pin, key, row, copy))
		store_publish(copy, entry);
	else
		admission_hold_back(&model.key);
	store_unpin(copy);
	return true;
}
