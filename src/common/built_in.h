/* What PostgreSQL itself defines can be relied on in ways that a user's objects cannot. */
#ifndef CACHEMGR_BUILT_IN_H
#define CACHEMGR_BUILT_IN_H

#include "access/transam.h"
#include "utils/lsyscache.h"

static inline bool
is_built_in(Oid object)
{
	return object < FirstUnpinnedObjectId;
}

/* Whether texts are equal in it only if their bytes are. */
static inline bool
is_bytewise(Oid collation)
{
	return OidIsValid(collation) && get_collation_isdeterministic(collation);
}

#endif
