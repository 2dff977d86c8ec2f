"""Throw-away servers in the sandbox, and connections to them."""

import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import psycopg
from psycopg import pq
from psycopg.pq.abc import PGresult

SANDBOX = Path(os.environ["SANDBOX"])


class Session:
    """A connection in autocommit mode.

    The methods for timing go straight to libpq and leave the rows unconverted, so that the time is
    the server's rather than Python's.
    """

    def __init__(self, conninfo: str) -> None:
        self.connection = psycopg.connect(conninfo, autocommit=True, prepare_threshold=None)
        self.libpq = self.connection.pgconn

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()

    def row(self, sql: str, *params: object) -> tuple[Any, ...]:
        """Returns the first row, converted. Placeholders are written %s."""
        return self.connection.execute(sql, params or None).fetchall()[0]

    def simple(self, sql: str) -> PGresult:
        return _checked(self.libpq.exec_(sql.encode()))

    def extended(self, sql: str, binary: bool = False) -> PGresult:
        result_format = pq.Format.BINARY if binary else pq.Format.TEXT
        return _checked(self.libpq.exec_params(sql.encode(), [], result_format=result_format))

    def prepare(self, sql: str) -> None:
        """Makes sql the statement that prepared() runs."""
        self.simple("DEALLOCATE ALL")
        _checked(self.libpq.prepare(b"statement", sql.encode()))

    def prepared(self, *params: object) -> PGresult:
        return _checked(self.libpq.exec_prepared(b"statement", [str(p).encode() for p in params]))


def _checked(result: PGresult) -> PGresult:
    if result.status not in (pq.ExecStatus.COMMAND_OK, pq.ExecStatus.TUPLES_OK):
        raise psycopg.DatabaseError(result.error_message.decode())
    return result


@dataclass(frozen=True)
class Target:
    """Where, and as whom, to connect."""

    socket_directory: Path
    database: str = "postgres"
    user: str = "postgres"

    @property
    def conninfo(self) -> str:
        return f"host='{self.socket_directory}' port=5432 dbname={self.database} user={self.user}"

    @property
    def uncached(self) -> "Target":
        """The same database, through a role that has cachemgr.enabled off."""
        return replace(self, user="uncached")

    def connect(self) -> Session:
        return Session(self.conninfo)

    def psql(self, *arguments: str) -> None:
        subprocess.run(["psql", "-Xq", "--set=ON_ERROR_STOP=1", *arguments, self.conninfo],
                       check=True)

    def load(self, data_set: str, rows: int) -> None:
        """Runs the SQL file of that name in this directory."""
        self.psql(f"--set=rows={rows}", f"--file={Path(__file__).with_name(data_set)}.sql")


@contextmanager
def running_server(preload: bool = True, wrapper: Sequence[str] = (),
                   extra_settings: Sequence[str] = ()) -> Iterator[Target]:
    """Starts an empty server, which has the extension if it has the library."""
    name = "cached" if preload else "plain"
    settings = ["shared_buffers=512MB", "work_mem=64MB", "max_wal_size=4GB", "autovacuum=off",
                *extra_settings]
    if not preload:
        settings.append("shared_preload_libraries=")
    subprocess.run(["server", "start", name, *settings], check=True,
                   env={**os.environ, "SERVER_WRAPPER": " ".join(wrapper)})
    try:
        target = Target(SANDBOX / "servers" / name)
        if preload:
            target.psql("-c", """CREATE EXTENSION cachemgr;
                                 CREATE ROLE uncached LOGIN SUPERUSER;
                                 ALTER ROLE uncached SET cachemgr.enabled = off""")
        yield target
    finally:
        subprocess.run(["server", "stop", name], check=True)


@contextmanager
def running_standby(primary: Target, preload: bool = True) -> Iterator[Target]:
    """Starts a streaming standby, with the primary's settings."""
    name = "standby" if preload else "plain_standby"
    subprocess.run(["server", "follow", name, primary.socket_directory.name,
                    *([] if preload else ["shared_preload_libraries="])], check=True)
    try:
        yield Target(SANDBOX / "servers" / name)
    finally:
        subprocess.run(["server", "stop", name], check=True)
