#include "postgres.h"

#include "common/hash.h"
#include "scan/copy.h"
#include "store/admission.h"
#include "store/chunks.h"

StringInfoData
copy_format(CopyForm form, TupleDesc row, const int *columns)
{
	StringInfoData format;

	initStringInfo(&format);
	appendStringInfoChar(&format, (char) form);
	for (int i = 0; i < row->natts; i++)
	{
		uint32 column[] = {columns[i], TupleDescAttr(row, i)->atttypid};

		appendBinaryStringInfoNT(&format, (char *) column, sizeof(column));
	}
	return format;
}

EntryKey
copy_key(const Entry *original, const StringInfoData *format)
{
	return (EntryKey){original->key.definition,
					  hash_mix_bytes(original->serial, format->data, format->len),
					  {(const char *) &original->serial, sizeof(original->serial)},
					  {format->data, format->len}};
}

Pin *
copy_find(const EntryKey *key)
{
	Pin *copy = store_find(key);

	if (copy != NULL)
		store_note_use(copy->entry);
	return copy;
}

Pin *
copy_begin(const EntryKey *key, const Entry *original)
{
	if (original->disk_bytes > 0 || admission_request(key) != ADMIT_PROVEN)
		return NULL;
	admission_hold_back(key);
	return store_begin(&(Entry){.kind = ENTRY_COPY, .key = *key}, STANDING_ENCODED);
}

void
copy_append(Pin *copy, const char *bytes, Size size)
{
	if (copy->entry != NULL && size > 0 && !store_append(copy, bytes, size))
		store_unpin(copy);
}

void
copy_finish(Pin *copy, Entry *original)
{
	if (copy->entry == NULL)
		return;
	store_publish(copy, original);
	admission_let_through(&copy->entry->key);
	store_unpin(copy);
}
