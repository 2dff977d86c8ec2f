/*
 * The type cachemgr_role, for the roles in the table of definitions. A role is renamed for all
 * databases at once, which its name alone would miss. And regrole cannot restore a role that is
 * missing. So a value has both: it shows as the present name of the role that had the name when it
 * was read in, or without such a role as that name.
 */
#ifndef CACHEMGR_ROLE_H
#define CACHEMGR_ROLE_H

extern Datum role_from_name(const char *name);
extern char *role_name(Datum role);

#endif
