/* How far each backend has got with filling a table. Readers may see a mix of two updates. */
#ifndef CACHEMGR_PROGRESS_H
#define CACHEMGR_PROGRESS_H

typedef struct Progress
{
	int pid; /* 0 while the backend fills nothing */
	Oid database;
	Oid role;
	NameData name;
	Oid relation;
	int64 tables_done;
	int64 tables_total;
	int64 pages_done;
	int64 pages_total;
	int64 rows;
} Progress;

extern Size progress_shmem_size(void);
extern void progress_shmem_init(void);

/* This backend's, shown until the current memory context goes away. */
extern volatile Progress *progress_begin(const char *name);

/* MaxBackends of them. */
extern const Progress *progress_of_all(void);

#endif
