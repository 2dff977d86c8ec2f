"""What the suites that compare the cache's answers with ordinary ones have in common."""
