"""Pgpool-II with its in-memory query cache, on a private socket."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from .counters import NotMeasured
from .measure import pgbench
from .server import SANDBOX, Target

DIRECTORY = SANDBOX / "servers" / "pgpool"

# A result is cached only if it fits in one block, and the default is 1 MB.
CONFIGURATION = """
backend_clustering_mode = 'raw'
backend_hostname0 = '{backend}'
backend_port0 = 5432
listen_addresses = ''
pcp_listen_addresses = ''
port = 5432
socket_dir = '{directory}'
unix_socket_directories = '{directory}'
pcp_socket_dir = '{directory}'
wd_ipc_socket_dir = '{directory}'
pid_file_name = '{directory}/pgpool.pid'
logdir = '{directory}'
pool_passwd = ''
num_init_children = 8
memory_cache_enabled = on
memqcache_oiddir = '{directory}/oids'
memqcache_total_size = 256MB
memqcache_max_num_cache = 10000
memqcache_maxcache = 15MB
memqcache_cache_block_size = 16MB
"""


@contextmanager
def running_pgpool(backend: Target) -> Iterator[Target]:
    subprocess.run(["unprivileged", "mkdir", DIRECTORY], check=True)
    configuration, log = DIRECTORY / "pgpool.conf", DIRECTORY / "pgpool.log"
    configuration.write_text(
        CONFIGURATION.format(backend=backend.socket_directory, directory=DIRECTORY))
    configuration.chmod(0o644)

    # In a session of its own it is not killed along with us, and so can free its shared memory.
    with log.open("w") as output:
        process = subprocess.Popen(
            ["unprivileged", "pgpool", "--dont-detach", f"--config-file={configuration}",
             f"--pcp-file={DIRECTORY}/pcp.conf"], stdout=output, stderr=output,
            start_new_session=True)
    try:
        target = replace(backend, socket_directory=DIRECTORY)
        deadline = time.monotonic() + 30
        while subprocess.run(["pg_isready", "--quiet", "-d", target.conninfo]).returncode != 0:
            if process.poll() is not None or time.monotonic() > deadline:
                raise NotMeasured(f"Pgpool-II did not start:\n{log.read_text()}")
            time.sleep(0.1)
        yield target
    finally:
        process.terminate()
        process.wait()


def pgbench_on_hits(pool: Target, query: str, protocol: str) -> float:
    """Like pgbench(), but checks that Pgpool-II answered from its cache."""
    hits_before, misses_before = _counters(pool)
    tps = pgbench(pool, query, protocol)
    hits, misses = _counters(pool)
    if hits == hits_before or misses != misses_before:
        raise NotMeasured(f"Pgpool-II had {hits - hits_before} hits"
                          f" and {misses - misses_before} misses")
    return tps


def warm_up(pool: Target, query: str, protocol: str) -> None:
    """Pgpool-II keeps a separate entry for each protocol, so only pgbench can fill pgbench's."""
    subprocess.run(["pgbench", "--no-vacuum", "--transactions=2", f"--protocol={protocol}",
                    "--file=-", pool.conninfo],
                   input=f"{query};\n", text=True, stdout=subprocess.DEVNULL, check=True)


def _counters(pool: Target) -> tuple[int, int]:
    with pool.connect() as session:
        hits, misses, *_ = session.row("SHOW pool_cache")
    return int(hits), int(misses)
