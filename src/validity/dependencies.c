/* Building a list of dependencies. */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "utils/syscache.h"

#include "validity/slots.h"

static void
append(Dependencies *dependencies, Dependency dependency)
{
	if (dependencies->count == dependencies->capacity)
	{
		Dependency *items;

		dependencies->capacity = Max(8, 2 * dependencies->capacity);
		items = palloc(dependencies->capacity * sizeof(Dependency));
		if (dependencies->count > 0)
			memcpy(items, dependencies->items, dependencies->count * sizeof(Dependency));
		dependencies->items = items;
	}
	dependencies->items[dependencies->count++] = dependency;
}

void
depend_on_schema(Dependencies *dependencies, Oid relation)
{
	append(dependencies,
		   (Dependency){.slot = slot_of(MyDatabaseId, relation), .relation = relation});
}

static Oid
file_of(Oid relation)
{
	return GetSysCacheOid1(RELOID, Anum_pg_class_relfilenode, ObjectIdGetDatum(relation));
}

void
depend_on_rows(Dependencies *dependencies, Oid relation)
{
	Oid file = announces_by_file() ? file_of(relation) : InvalidOid;

	append(dependencies, (Dependency){slot_of(MyDatabaseId, relation), relation, true});
	if (OidIsValid(file) && file != relation)
		append(dependencies, (Dependency){slot_of(MyDatabaseId, file), relation, true});
}

void
depend_on_type(Dependencies *dependencies, Oid type)
{
	uint32 hash = GetSysCacheHashValue1(TYPEOID, ObjectIdGetDatum(type));

	append(dependencies, (Dependency){.slot = slot_of(MyDatabaseId, hash)});
}

void
depend_on_catalog(Dependencies *dependencies, CatalogClass kind)
{
	append(dependencies, (Dependency){.slot = slot_of_class(kind)});
}

void
depend_on_all(Dependencies *dependencies, const Dependencies *others)
{
	for (int i = 0; i < others->count; i++)
		append(dependencies, others->items[i]);
}
