#include "postgres.h"

#include "libpq/libpq.h"
#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "tcop/pquery.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "compat.h"
#include "scan/copy.h"
#include "scan/rows.h"
#include "scan/send.h"

/* A message's type and length. */
#define HEADER_SIZE 5

/* Below this, rows share the server's buffer, and one write, with the messages around them. */
#define DIRECT_WRITE_MINIMUM 7000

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

static EntryKey
key_of_messages(const Entry *entry, const QueryKey *key, TupleDesc row)
{
	StringInfoData format = copy_format(COPY_AS_MESSAGES, row, key->columns);

	for (int i = 0; i < row->natts; i++)
		appendStringInfoCharMacro(&format, is_binary(i));
	session_write(key->printing | SESSION_ENCODING, &format);
	return copy_key(entry, &format);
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

/* Sends the rows, and keeps their bytes in `copy` for as long as they fit. */
static void
encode_and_send(const Pin *pin, const QueryKey *key, TupleDesc row, Pin *copy)
{
	MemoryContext per_row =
		AllocSetContextCreate(CurrentMemoryContext, "cachemgr encoding", ALLOCSET_DEFAULT_SIZES);
	RowReader reader = rows_create(row->natts, key->columns);
	FmgrInfo *functions = output_functions(row);
	Datum *values = palloc(row->natts * sizeof(Datum));
	bool *nulls = palloc(row->natts * sizeof(bool));
	bool more = true;
	StringInfoData out;

	initStringInfo(&out);
	rows_rewind(&reader, pin);
	while (more)
	{
		while (out.len < COPY_CHUNK_SIZE && (more = rows_next(&reader, values, nulls)))
		{
			MemoryContext caller = MemoryContextSwitchTo(per_row);

			encode_row(&out, row->natts, functions, values, nulls);
			MemoryContextSwitchTo(caller);
			MemoryContextReset(per_row);
		}
		copy_append(copy, out.data, out.len);
		send_messages(out.data, out.len);
		resetStringInfo(&out);
	}
}

bool
send_entry(const Pin *pin, const QueryKey *key, TupleDesc row)
{
	EntryKey sought = key_of_messages(pin->entry, key, row);
	Pin *copy = copy_find(&sought);

	if (copy != NULL)
	{
		for (const Chunk *chunk = copy->entry->chunks; chunk != NULL; chunk = chunk->next)
			send_messages(chunk->data, chunk->size);
		store_unpin(copy);
		return true;
	}
	if (!key->printable || (copy = copy_begin(&sought, pin->entry)) == NULL)
		return false;

	/* Output functions must know every enum label and row type that the filler knew. */
	AcceptInvalidationMessages();
	encode_and_send(pin, key, row, copy);
	copy_finish(copy, pin->entry);
	return true;
}
