"""Benchmarks of cachemgr, one part to a module. Start them with "make bench" or bench/run."""
