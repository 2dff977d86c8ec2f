"""sqlsmith's SELECTs."""

import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from .queries import Query

# Longer ones are mostly invalid, or slow to plan.
MAX_LENGTH = 1500

# A sample is never cached, and sqlsmith sorts nothing that it limits. Its "limit 1 offset n" stays:
# that reads a single table, in the order of the heap.
ARBITRARY = re.compile(r"tablesample \w+ \([\d.]+\)|\blimit \d+\b(?! offset)")


def selects(lines: Iterator[str]) -> Iterator[Query]:
    statement: list[str] = []
    for line in lines:
        statement.append(line.strip())
        if line.endswith(";\n"):
            sql, statement = ARBITRARY.sub("", " ".join(statement)), []
            if sql.lower().startswith(("select", "with")) and len(sql) <= MAX_LENGTH:
                yield Query(sql)


@contextmanager
def sqlsmith(conninfo: str, seed: int) -> Iterator[Iterator[Query]]:
    """It only reads the catalog, and runs none of its statements."""
    with subprocess.Popen(["sqlsmith", f"--target={conninfo}", f"--seed={seed}", "--dry-run",
                           "--exclude-catalog"], text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL) as process:
        assert process.stdout is not None
        try:
            yield selects(process.stdout)
        finally:
            process.kill()
