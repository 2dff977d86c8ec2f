/* The cachemgr.* settings. */
#ifndef CACHEMGR_SETTINGS_H
#define CACHEMGR_SETTINGS_H

typedef enum Vectorize
{
	VECTORIZE_OFF,
	VECTORIZE_ON,
	VECTORIZE_FORCE,  /* whatever the costs */
	VECTORIZE_REQUIRE /* and work that has no kernel is an error */
} Vectorize;

typedef struct Settings
{
	bool preloaded;
	bool enabled;
	int max_memory_kb;
	int max_disk_kb;
	bool automatic;
	int auto_min_milliseconds;
	int batch_size;
	bool compression;
	int vectorize;
	bool background;
	int metadata_cache_size;
	int log_level;
} Settings;

extern Settings cachemgr;

extern void settings_init(void);

#endif
