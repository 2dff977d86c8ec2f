"""Runs rounds of the kinds named on the command line, or of all."""

import math
import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

from bench.server import Target, running_server
from t.compare.wire import REPORT_HITS, Wire

from .grammar import Grammar
from .rounds import Round, Score
from .smith import sqlsmith

QUERIES = int(os.environ.get("QUERIES", 100_000))
SEED = int(os.environ.get("SEED", 1))

SHARES = {"results": 0.15, "parts": 0.3, "tables": 0.45, "sqlsmith": 0.1}

SETTINGS = ["cachemgr.auto_min_duration=0", "cachemgr.background=off", "jit=off",
            "max_parallel_workers_per_gather=0", "statement_timeout=20s", "log_min_messages=log"]


def run_kind(kind: str, target: Target) -> bool:
    server = Wire.to_server(target.socket_directory)
    server.log_in(target.user, target.database)
    grammar, score, start = Grammar(server), Score(), time.monotonic()
    # sqlsmith is slow to start.
    size = 1000 if kind == "sqlsmith" else 250
    rounds = math.ceil(QUERIES * SHARES[kind] / size)
    for number in [int(os.environ["ROUND"])] if "ROUND" in os.environ else range(rounds):
        one = Round(server, grammar, f"{kind}, SEED={SEED} ROUND={number}", size, score)
        if kind == "sqlsmith":
            with sqlsmith(replace(target, user="smith").conninfo,
                          one.random.getrandbits(30)) as queries:
                one.sqlsmith(queries)
        else:
            getattr(one, kind)()
    server.socket.close()

    passed = score.first.report(kind)
    if score.again.verdicts:
        passed &= score.again.report(f"{kind}, again after a write")
    for reason, count in score.discarded.items():
        print(f"{count:15,} more were discarded: {reason}")
    print(f"        ({kind} took {time.monotonic() - start:.0f} s)")
    return passed


def main(kinds: list[str]) -> int:
    if unknown := set(kinds) - set(SHARES):
        print(f"{unknown.pop()} is not a kind: expected {', '.join(SHARES)}.", file=sys.stderr)
        return 2

    with running_server(extra_settings=SETTINGS) as server:
        server.psql("-c", "CREATE DATABASE generated")
        target = replace(server, database="generated")
        subprocess.run(["psql", "-Xq", "--set=ON_ERROR_STOP=1", target.conninfo,
                        f"--file={Path(__file__).with_name('schema.sql')}"],
                       check=True, stdout=subprocess.DEVNULL)
        server.psql("-c", f"ALTER DATABASE generated SET {REPORT_HITS}")
        try:
            return 0 if all([run_kind(kind, target) for kind in kinds or SHARES]) else 1
        except ConnectionError:
            # It names the statement that a crashed backend was running.
            time.sleep(1)
            print((server.socket_directory / "server.log").read_text(errors="replace")[-5000:])
            raise


sys.exit(main(sys.argv[1:]))
