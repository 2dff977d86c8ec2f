"""Runs the actors in bursts, measures between the bursts, and judges at the end."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.server import Target, running_server

from . import processes, workload
from .actors import Actor, cast

HERE = Path(__file__).parent
BUDGET = 4 * 1024 * 1024
BURST_SECONDS = 1
STUCK_SECONDS = 120

# The connections' own caches are small, so that they are full early and later growth is a leak.
SETTINGS = [f"cachemgr.max_memory={BUDGET}B", "cachemgr.max_disk=6MB", "cachemgr.batch_size=500",
            "cachemgr.metadata_cache_size=16", "cachemgr.auto_min_duration=0",
            "shared_buffers=64MB", "max_wal_size=64MB", "autovacuum=on", "autovacuum_naptime=10s",
            "jit=off", "parallel_setup_cost=0", "parallel_tuple_cost=0",
            "min_parallel_table_scan_size=0", "max_parallel_workers_per_gather=0",
            "synchronize_seqscans=off", "dynamic_shared_memory_type=mmap",
            "restart_after_crash=off"]

# By how much the median of the run's last quarter may exceed that of its second.
ALLOWED_GROWTH = {"kB in memory contexts": 128, "kB of private memory": 2048, "descriptors": 1}

# In a shorter run, the catalog's caches are still filling.
SHORTEST_RUN_FOR_GROWTH = 10 * 60

CONTEXTS = """SELECT jsonb_object_agg(name, kilobytes)
              FROM (SELECT name, sum(used_bytes)::int8 / 1024 AS kilobytes
                    FROM pg_backend_memory_contexts GROUP BY name) c"""

LEFT_OVER = {"bytes in memory": "SELECT memory_bytes FROM cachemgr_stats",
             "bytes on disk": "SELECT disk_bytes FROM cachemgr_stats",
             "fills in progress": "SELECT count(*) FROM cachemgr_progress"}

MUST_HAPPEN = ["comparisons", "hits", "fills", "invalidations", "evictions", "serial cached scans",
               "parallel cached scans", "entries in memory with hits", "entries on disk with hits",
               "automatic entries with hits", "background workers", "leave_cursor", "hang_up",
               "write", "write_in_two_phases", "change_schema", "make_table", "manage", "cancels",
               "terminations"]


class Soak:
    def __init__(self, target: Target, seed: int) -> None:
        target.psql(f"--file={HERE / 'schema.sql'}")
        self.directory = target.socket_directory
        self.postmaster = int((self.directory / "data/postmaster.pid").read_text().split()[0])
        self.admin = target.connect()
        self.admin.simple("; ".join(workload.DEFINITIONS))
        self.actors = cast(target, seed)
        self.launcher = self.admin.row(
            "SELECT pid FROM pg_stat_activity WHERE backend_type = 'cachemgr launcher'")[0]
        self.samples: dict[tuple[str, str], list[int]] = defaultdict(list)
        self.segments = self.count_files("pg_dynshmem")
        self.history = Path(os.environ["RESULTS"], "contexts").open("w")
        self.has_passed = True

    def report(self, is_ok: bool, what: str) -> None:
        print(f"{'ok' if is_ok else 'FAILED':8}{what}")
        self.has_passed &= is_ok

    def expect_none(self, what: str, count: Callable[[], int]) -> None:
        """Waits, since the worker or a backend that is exiting may not have finished."""
        deadline = time.monotonic() + STUCK_SECONDS
        while (found := count()) and time.monotonic() < deadline:
            time.sleep(0.1)
        self.report(not found, f"{found} {what}")

    def count_files(self, directory: str) -> int:
        return sum(len(files) for _, _, files in os.walk(self.directory / "data" / directory))

    def processor_seconds(self) -> float:
        return time.process_time() + processes.processor_seconds(self.postmaster)

    def burst(self, pool: ThreadPoolExecutor) -> None:
        deadline = time.monotonic() + BURST_SECONDS
        list(pool.map(Actor.act_until, self.actors, [deadline] * len(self.actors),
                      timeout=STUCK_SECONDS))
        # Those whose owner was interrupted.
        for name in self.admin.row("SELECT ARRAY(SELECT gid FROM pg_prepared_xacts)")[0]:
            self.admin.simple(f"COMMIT PREPARED '{name}'")

    def sample(self) -> None:
        pids = {"launcher": self.launcher}
        for actor in self.actors:
            if not actor.is_mortal:
                pids[actor.name] = actor.libpq.backend_pid
                contexts = actor.session.row(CONTEXTS)[0]
                self.samples[actor.name, "kB in memory contexts"].append(sum(contexts.values()))
                print(len(self.samples[actor.name, "kB in memory contexts"]), actor.name, contexts,
                      file=self.history, flush=True)
        for name, pid in pids.items():
            self.samples[name, "kB of private memory"].append(processes.private_kilobytes(pid))
            self.samples[name, "descriptors"].append(processes.descriptors(pid))

    def run(self, seconds: float, cores: float) -> None:
        pool = ThreadPoolExecutor(len(self.actors))
        started, spent_before = time.monotonic(), self.processor_seconds()
        while time.monotonic() < started + seconds:
            self.burst(pool)
            due = started + (self.processor_seconds() - spent_before) / cores
            time.sleep(max(due - time.monotonic(), 0.1))
            self.sample()
        print(f"{time.monotonic() - started:.0f} s, of which the processors worked for "
              f"{self.processor_seconds() - spent_before:.0f} s")

    def judge_actions(self) -> None:
        counters = ["hits", "misses", "bypasses", "fills", "invalidations", "evictions"]
        counts = self.admin.row(f"SELECT {', '.join(counters)} FROM cachemgr_stats")
        seen = sum((actor.seen for actor in self.actors), Counter(dict(zip(counters, counts))))
        print("\n".join(f"{count:10} {what}" for what, count in sorted(seen.items())))
        missing = [what for what in MUST_HAPPEN if not seen[what]]
        self.report(not missing, f"everything happened; missing: {missing}")
        failures = [failure for actor in self.actors for failure in actor.failures]
        self.report(not failures, "\n".join([f"{len(failures)} wrong answers or unexpected errors",
                                             *failures[:20]]))

    def judge_growth(self) -> None:
        for (name, measure), values in self.samples.items():
            quarter = len(values) // 4
            early = statistics.median_low(values[quarter:2 * quarter])
            late = statistics.median_low(values[-quarter:])
            self.report(late - early <= ALLOWED_GROWTH[measure],
                        f"{name}: {early}, and then {late} {measure}")

    def judge_leaks(self) -> None:
        """The actors are still connected, so that a pin that one of them has lost shows."""
        for actor in self.actors:
            actor.roll_back()
            actor.libpq.exec_(b"CLOSE ALL")
        self.admin.simple("SELECT clear_cache()")
        for what, sql in LEFT_OVER.items():
            self.expect_none(f"{what} after clear_cache()", lambda: int(self.admin.row(sql)[0]))
        self.expect_none("files in pgsql_tmp", lambda: self.count_files("base/pgsql_tmp"))

        # PostgreSQL keeps segments for each connection that has run a parallel query.
        for actor in self.actors:
            actor.session.connection.close()
        self.expect_none("more dynamic shared memory segments than at the start",
                         lambda: self.count_files("pg_dynshmem") - self.segments)

        # What the allocator has lost, or cannot put together again, is in no counter.
        share = self.largest_entry() / BUDGET
        self.report(share > 0.8, f"one entry can take {share:.0%} of the budget")

    def largest_entry(self) -> int:
        self.admin.simple("SET cachemgr.compression = off; SET cachemgr.batch_size = 28")
        for rows in range(BUDGET // 1000, 0, -50):
            self.admin.simple(f"""SELECT cache_query('SELECT body FROM documents WHERE id < {rows}',
                                                     storage => 'memory')""")
            stored = self.admin.row("SELECT memory_bytes FROM cachemgr_entries")[0]
            self.admin.simple("SELECT clear_cache()")
            if stored:
                return int(stored)
        return 0

    def judge_log(self) -> None:
        log = shutil.copy(self.directory / "server.log", os.environ["RESULTS"])
        self.has_passed &= subprocess.run([HERE / "../checked/no-faults", log]).returncode == 0


def main() -> int:
    seconds = 60 * float(sys.argv[1])
    with running_server(extra_settings=SETTINGS) as target:
        soak = Soak(target, int(os.environ.get("SEED", 1)))
        try:
            soak.run(seconds, float(os.environ.get("CORES", 0.33)))
            soak.judge_actions()
            if seconds >= SHORTEST_RUN_FOR_GROWTH:
                soak.judge_growth()
            else:
                print("The run is too short to judge the growth of backends.")
            soak.judge_leaks()
        finally:
            soak.judge_log()
    return 0 if soak.has_passed else 1


sys.exit(main())
