/* Definitions follow what they name through a rename, and go when a relation is dropped. */
#ifndef CACHEMGR_DDL_H
#define CACHEMGR_DDL_H

#include "nodes/nodes.h"

typedef struct PendingDdl PendingDdl;

/* Called around a utility statement. NULL if it cannot concern any definition. */
extern PendingDdl *ddl_before(Node *statement);
extern void ddl_after(PendingDdl *pending);

extern void ddl_relation_dropped(Oid relation);

#endif
