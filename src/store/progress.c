#include "postgres.h"

#include "miscadmin.h"
#include "storage/proc.h"
#include "storage/shmem.h"
#include "utils/builtins.h"

#include "store/progress.h"

static Progress *all;

Size
progress_shmem_size(void)
{
	return MaxBackends * sizeof(Progress);
}

void
progress_shmem_init(void)
{
	bool found;

	all = ShmemInitStruct("cachemgr progress", progress_shmem_size(), &found);
	if (!found)
		memset(all, 0, progress_shmem_size());
}

static void
hide(void *progress)
{
	((volatile Progress *) progress)->pid = 0;
}

volatile Progress *
progress_begin(const char *name)
{
	Progress *own = &all[MyProc - ProcGlobal->allProcs];
	MemoryContextCallback *on_end = palloc(sizeof(MemoryContextCallback));

	*on_end = (MemoryContextCallback){hide, own};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, on_end);
	*own = (Progress){MyProcPid, MyDatabaseId, GetUserId()};
	namestrcpy(&own->name, name);
	return own;
}

const Progress *
progress_of_all(void)
{
	return all;
}
