/* The cachemgr.* settings. */
#ifndef CACHEMGR_SETTINGS_H
#define CACHEMGR_SETTINGS_H

typedef struct Settings
{
	bool preloaded;
	bool enabled;
	int max_memory_kb;
	int batch_size;
	bool compression;
	int metadata_cache_size;
	int log_level;
} Settings;

extern Settings cachemgr;

extern void settings_init(void);

#endif
