"""Runs the parts named on the command line, or all."""

import sys
import time

from . import (eviction, fill, hits, interfaces, live, matching, overhead, scans, standby, storage,
               survey, tpch)
from .counters import NotMeasured

PARTS = {
    "hits": hits.run,
    "overhead": overhead.run,
    "fill": fill.run,
    "matching": matching.run,
    "interfaces": interfaces.run,
    "scans": scans.run,
    "live": live.run,
    "storage": storage.run,
    "eviction": eviction.run,
    "standby": standby.run,
    "tpch": tpch.run,
    "survey": survey.run,
}


def main(names: list[str]) -> int:
    unknown = [name for name in names if name not in PARTS]
    if unknown:
        print(f"No part is called {unknown[0]}; there are: {', '.join(PARTS)}.", file=sys.stderr)
        return 2

    status = 0
    for name in names or PARTS:
        start = time.monotonic()
        try:
            PARTS[name]()
        except NotMeasured as error:
            print(f"\n{name} FAILED: {error}", file=sys.stderr)
            status = 1
        print(f"\n({name} took {time.monotonic() - start:.0f} s)")
    return status


sys.exit(main(sys.argv[1:]))
