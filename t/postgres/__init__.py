"""PostgreSQL's own regression and isolation suites, against the cache."""
