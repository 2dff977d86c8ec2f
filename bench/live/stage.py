"""The server and table that all cases use, and the scans that they time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ..scans.options import ROWS, SERVER_SETTINGS
from ..scans.queries import read_queries
from ..server import Session, Target, running_server

SCANS = {name: read_queries("reference")[name] for name in ("q1_filter", "q2_grouped_sums")}

# The background worker takes a table for quiet a second after its last write.
SETTLE_SECONDS = 1.2


@dataclass(frozen=True)
class Stage:
    target: Target
    reader: Session
    writer: Session
    heap: Session  # This one has the cache off.

    def settle(self) -> None:
        """Lets the cached table catch up with the writes so far."""
        time.sleep(SETTLE_SECONDS)
        for query in SCANS.values():
            self.reader.simple(query)

    def reset(self) -> None:
        self.reader.simple("SELECT clear_cache()")
        self.writer.simple("VACUUM sales")


@contextmanager
def running_stage() -> Iterator[Stage]:
    """Nothing is cached yet, and every plan is serial."""
    settings = [*SERVER_SETTINGS, "max_parallel_workers_per_gather=0"]
    with (running_server(extra_settings=settings) as target, target.connect() as reader,
          target.connect() as writer, target.uncached.connect() as heap):
        target.load("sales", ROWS)
        writer.simple(f"""ALTER TABLE sales ADD PRIMARY KEY (id);
                          CREATE SEQUENCE sale_ids START {ROWS + 1}""")
        yield Stage(target, reader, writer, heap)
