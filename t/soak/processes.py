"""What the server's processes take, as Linux tells it."""

import os
import re
from contextlib import suppress
from pathlib import Path

# PostgreSQL keeps these open for as long as it likes.
RELATION_FILE = re.compile(r"/(base/\d+|global)/\d+")


def processor_seconds(postmaster: int) -> float:
    """Of the postmaster and of all its children, living or dead."""
    children = Path(f"/proc/{postmaster}/task/{postmaster}/children").read_text().split()
    ticks = 0
    for pid in [str(postmaster), *children]:
        with suppress(FileNotFoundError, ProcessLookupError):
            fields = Path(f"/proc/{pid}/stat").read_text().split(")")[1].split()
            ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def private_kilobytes(pid: int) -> int:
    return int(re.findall(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0])


def descriptors(pid: int) -> int:
    count = 0
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            count += not RELATION_FILE.search(os.readlink(descriptor))
    return count
