#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"

#include "compat.h"
#include "definition/role.h"

/* A restore needs these, so they work without the preload. */
PG_FUNCTION_INFO_V1(cachemgr_role_in);
PG_FUNCTION_INFO_V1(cachemgr_role_out);
PG_FUNCTION_INFO_V1(cachemgr_role_recv);
PG_FUNCTION_INFO_V1(cachemgr_role_send);

/* pg_upgrade keeps the OIDs of roles. */
typedef struct StoredRole
{
	int32 header;
	Oid id;
	char name[FLEXIBLE_ARRAY_MEMBER];
} StoredRole;

Datum
role_from_name(const char *name)
{
	Size size = offsetof(StoredRole, name) + strlen(name) + 1;
	StoredRole *role = palloc(size);

	SET_VARSIZE(role, size);
	role->id = get_role_oid(name, true);
	memcpy(role->name, name, strlen(name) + 1);
	return PointerGetDatum(role);
}

char *
role_name(Datum role)
{
	StoredRole *stored = (StoredRole *) PG_DETOAST_DATUM(role);
	char *name = GetUserNameFromId(stored->id, true);

	return name != NULL ? name : pstrdup(stored->name);
}

Datum
cachemgr_role_in(PG_FUNCTION_ARGS)
{
	return role_from_name(PG_GETARG_CSTRING(0));
}

Datum
cachemgr_role_out(PG_FUNCTION_ARGS)
{
	PG_RETURN_CSTRING(role_name(PG_GETARG_DATUM(0)));
}

Datum
cachemgr_role_recv(PG_FUNCTION_ARGS)
{
	return role_from_name(TextDatumGetCString(DirectFunctionCall1(textrecv, PG_GETARG_DATUM(0))));
}

Datum
cachemgr_role_send(PG_FUNCTION_ARGS)
{
	return DirectFunctionCall1(textsend, CStringGetTextDatum(role_name(PG_GETARG_DATUM(0))));
}
