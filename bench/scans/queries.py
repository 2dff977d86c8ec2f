"""The named queries in this directory's SQL files."""

import re
from pathlib import Path


def read_queries(group: str) -> dict[str, str]:
    text = Path(__file__).with_name(f"{group}.sql").read_text()
    queries = {}
    for line in text.splitlines():
        if match := re.fullmatch(r"/\* (\w+) \*/ (.+);", line):
            queries[match[1]] = match[2]
        elif line and not line.startswith("--"):
            raise ValueError(f'{group}.sql: expected "/* name */ query;", got: {line}')
    return queries
