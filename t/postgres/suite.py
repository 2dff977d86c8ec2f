"""Running one of PostgreSQL's suites on a throw-away server."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.server import SANDBOX, Target, running_server

SOURCE = Path(os.environ["POSTGRES_SOURCE"]) / "src/test"
RESULTS = Path(os.environ["RESULTS"])

AUTOMATIC = ["cachemgr.auto=on", "cachemgr.auto_min_duration=0"]


def pg_config(option: str) -> Path:
    return Path(subprocess.check_output([os.environ["PG_CONFIG"], option], text=True).strip())


@contextmanager
def suite_server(run: str, settings: list[str]) -> Iterator[Target]:
    """Keeps the log in the run's directory."""
    (RESULTS / run).mkdir(parents=True)
    # The expected plans are those of the default work_mem.
    with running_server(extra_settings=["work_mem=4MB", "cachemgr.background=off",
                                        "log_line_prefix=%m %a ", *settings]) as server:
        try:
            yield server
        finally:
            shutil.copy(server.socket_directory / "server.log", RESULTS / run)


@dataclass(frozen=True)
class Suite:
    name: str
    driver: str
    schedule: str
    script: str
    sample: str  # a test with many results

    def script_of(self, test: str) -> str:
        return (SOURCE / self.name / self.script.format(test)).read_text(errors="replace")

    def run(self, run: str, socket_directory: Path, *options: str) -> dict[str, bool]:
        """Says which tests gave PostgreSQL's expected output. Tests run one at a time, so that
        no test's outcome depends on another's timing."""
        programs = Path(str(shutil.which("postgres"))).parent
        scratch = SANDBOX / "tmp" / run
        summary = subprocess.run(
            ["unprivileged", "timeout", "--foreground", os.environ.get("TEST_TIMEOUT", "1800"),
             pg_config("--pgxs").parents[1] / "test" / self.name / self.driver,
             f"--host={socket_directory}", f"--bindir={programs}", "--max-connections=1",
             f"--dlpath={programs.parent / 'lib'}", f"--inputdir={SOURCE / self.name}",
             f"--schedule={SOURCE / self.name / self.schedule}", f"--outputdir={scratch}",
             *options], stdout=subprocess.PIPE, text=True).stdout
        if not re.search(r"tests (passed|failed)", summary):
            raise RuntimeError(f"{self.driver} did not run to its end:\n{summary[-1000:]}")
        shutil.copytree(scratch, RESULTS / run, dirs_exist_ok=True)
        return {test: outcome == "ok"
                for test, outcome in re.findall(r"(\S+) +\.\.\. (\w+)", summary)}


def output_of(run: str, test: str) -> str:
    return (RESULTS / run / "results" / f"{test}.out").read_text(errors="backslashreplace")


REGRESS = Suite("regress", "pg_regress", "parallel_schedule", "sql/{}.sql", "select")
ISOLATION = Suite("isolation", "pg_isolation_regress", "isolation_schedule", "specs/{}.spec",
                  "eval-plan-qual")
