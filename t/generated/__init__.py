"""Generated queries, with the cache and without."""
