"""What the environment asks of this part, and of live. bench/run describes the variables."""

import os
import re

ROWS = int(os.environ.get("ROWS", "5000000"))
ONLY = re.compile(os.environ.get("ONLY", ""))
HEAP = os.environ.get("HEAP") != "off"
CHART = os.environ.get("CHART")
DUCKDB = os.environ.get("DUCKDB")

# Room for the widest table even if it did not compress.
SERVER_SETTINGS = [f"cachemgr.max_memory={256 + ROWS // 2000}MB", "timezone=UTC"]


def is_chosen(group: str, name: str) -> bool:
    return ONLY.search(f"{group}/{name}") is not None
