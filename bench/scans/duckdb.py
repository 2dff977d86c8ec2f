"""DuckDB in memory: one process of its command-line program, driven through pipes.

It is timed as PostgreSQL is, by the client's clock, from sending a query's text until the last row
has arrived as unconverted text.
"""

import csv
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from ..counters import NotMeasured
from ..server import SANDBOX, Session
from .answers import NULL, Rows
from .options import DUCKDB

PACKAGE = "duckdb-cli=1.5"
END = "-- end of the answer"

# These give PostgreSQL's meaning to the same text.
SET_UP = """SET autoinstall_known_extensions = false;
            SET TimeZone = 'UTC';
            SET default_null_order = 'nulls_last_on_asc_first_on_desc';
            CREATE MACRO date_bin(width, moment, origin) AS time_bucket(width, moment, origin)"""

# DuckDB knows PostgreSQL's names for types, and takes an enum's labels in place.
COLUMNS = """
    SELECT string_agg(attname || ' ' || coalesce('ENUM (' || labels || ')',
                                                 format_type(atttypid, atttypmod)),
                      ', ' ORDER BY attnum)
    FROM pg_attribute,
         LATERAL (SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder) AS labels
                  FROM pg_enum WHERE enumtypid = atttypid) AS enum
    WHERE attrelid = %s::regclass AND attnum > 0"""


class DuckDB:
    def __init__(self, requests: IO[bytes], replies: IO[bytes]) -> None:
        self.requests = requests
        self.replies = replies

    def simple(self, sql: str) -> bytes:
        """Returns the rows as CSV."""
        self.requests.write(f"{sql};\n.print {END}\n".encode())
        end = f"{END}\n".encode()
        reply = b""
        while not reply.endswith(end):
            chunk = self.replies.read(65536)
            if not chunk:
                raise RuntimeError(f"DuckDB stopped at: {sql}")
            reply += chunk
        return reply.removesuffix(end)

    def rows(self, sql: str) -> Rows:
        return list(csv.reader(self.simple(sql).decode().splitlines()))

    def copy_table(self, source: Session, table: str) -> None:
        """Copies a table from PostgreSQL, with the same types and in the same order."""
        columns, = source.row(COLUMNS, table)
        file = SANDBOX / "tmp" / f"{table}.csv"
        source.simple(f"COPY {table} TO '{file}' (FORMAT csv)")
        self.simple(f"""CREATE TABLE {table} ({columns});
                        COPY {table} FROM '{file}' (HEADER false, ALLOW_QUOTED_NULLS false)""")
        file.unlink()


def find_program() -> str:
    if program := shutil.which(DUCKDB or "duckdb"):
        return os.path.abspath(program)
    if DUCKDB:
        raise NotMeasured(f"DUCKDB={DUCKDB} is not a program")

    prefix = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "cachemgr", "duckdb")
    installed = prefix / "bin" / "duckdb"
    if not installed.exists():
        if not shutil.which("micromamba"):
            raise NotMeasured("DuckDB not found: set DUCKDB to its command-line program,"
                              " or install micromamba, which can fetch it")
        print(f"Installing {PACKAGE} in {prefix}")
        subprocess.run(["micromamba", "create", "--yes", "--quiet", "--prefix", prefix,
                        "--override-channels", "--channel", "conda-forge", PACKAGE], check=True)
    return str(installed)


@contextmanager
def running_duckdb() -> Iterator[DuckDB]:
    with subprocess.Popen(
            [find_program(), "-no-init", "-batch", "-bail", "-csv", "-noheader",
             "-nullvalue", NULL],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
            cwd=SANDBOX / "tmp") as process:
        assert process.stdin and process.stdout
        try:
            duckdb = DuckDB(process.stdin, process.stdout)
            duckdb.simple(SET_UP)
            yield duckdb
        finally:
            process.kill()
