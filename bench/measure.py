"""Timing, interleaving and printing."""

import os
import re
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from statistics import mean, median

from .counters import Watch
from .server import Target

ROUNDS = int(os.environ.get("ROUNDS", "3"))
DURATION = int(os.environ.get("DURATION", "2"))
CLIENTS = 4
THREADS = min(CLIENTS, os.cpu_count() or 1)  # More than that only slows pgbench itself.
PROTOCOLS = ("simple", "prepared")

Samples = list[float]


def interleave(*contestants: Callable[[], float], rounds: int = ROUNDS) -> list[Samples]:
    """Measures each contestant once a round, so that a machine's drift affects them all alike."""
    samples: list[Samples] = [[] for _ in contestants]
    for round_number in range(rounds):
        for turn in range(len(contestants)):
            index = (round_number + turn) % len(contestants)
            samples[index].append(contestants[index]())
    return samples


def ratios(numerators: Samples, denominators: Samples) -> Samples:
    return [a / b for a, b in zip(numerators, denominators)]


def ratio(numerators: Samples, denominators: Samples) -> float:
    """The median of the ratios within each round."""
    return median(ratios(numerators, denominators))


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def typical(sample: Callable[[], float], seconds: float = 0.1) -> float:
    """Takes as many samples as fit in the time, one at least, and averages the middle half.

    A median would be as coarse as the clock, and EXPLAIN counts whole microseconds.
    """
    deadline = time.perf_counter() + seconds
    samples = [sample()]
    while time.perf_counter() < deadline:
        samples.append(sample())
    quarter = len(samples) // 4
    return mean(sorted(samples)[quarter:len(samples) - quarter])


def latency(action: Callable[[], object]) -> float:
    """The typical time of an action, in milliseconds."""
    return typical(lambda: milliseconds(action))


@contextmanager
def running_pgbench(target: Target, script: str, protocol: str, seconds: int,
                    *options: str) -> Iterator[Callable[[], str]]:
    """Gives a function that waits for pgbench to end, and returns its report."""
    with subprocess.Popen(
            ["pgbench", "--no-vacuum", f"--client={CLIENTS}", f"--jobs={THREADS}",
             f"--time={seconds}", f"--protocol={protocol}", *options, "--file=-", target.conninfo],
            text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        def report() -> str:
            assert process.stdout
            text: str = process.stdout.read()
            if process.wait() != 0:
                raise subprocess.CalledProcessError(process.returncode, process.args, text)
            return text

        assert process.stdin
        try:
            with process.stdin:
                process.stdin.write(f"{script};\n")
            yield report
        finally:
            process.kill()


def transaction_rate(report: str) -> float:
    return float(re.findall(r"tps = ([\d.]+)", report)[0])


def pgbench(target: Target, script: str, protocol: str, must_hit: Watch | None = None,
            seconds: int = DURATION) -> float:
    """Returns transactions a second."""
    with running_pgbench(target, script, protocol, seconds) as finish:
        report = finish()
    if must_hit:
        must_hit.expect_only_hits(int(re.findall(r"actually processed: (\d+)", report)[0]))
    return transaction_rate(report)


class Table:
    """Prints each row as it arrives. A list of samples is shown as its median."""

    def __init__(self, title: str, label: str, columns: Sequence[str], label_width: int = 24):
        self.label_width = label_width
        self.widths = [max(len(column), 9) + 2 for column in columns]
        print(f"\n{title}\n")
        self.row(label, *columns)

    def row(self, label: str, *cells: str | float | Samples) -> None:
        print(label.ljust(self.label_width)
              + "".join(_format(cell).rjust(width) for cell, width in zip(cells, self.widths)))


def _format(cell: str | float | Samples) -> str:
    if isinstance(cell, str):
        return cell
    value = median(cell) if isinstance(cell, list) else cell
    decimals = 0 if value >= 100 else 2 if value >= 1 else 3
    return f"{value:,.{decimals}f}"
