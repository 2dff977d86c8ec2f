"""Runs the parts named on the command line, or all."""

import sys
import time

from . import outputs, selects
from .suite import ISOLATION, REGRESS, RESULTS

PARTS = {
    "regress": lambda: outputs.compare_outputs(REGRESS),
    "isolation": lambda: outputs.compare_outputs(ISOLATION),
    "repeated": selects.repeated,
    "tables": selects.tables,
}


def main(names: list[str]) -> int:
    if unknown := set(names) - set(PARTS):
        print(f"{unknown.pop()} is not a part: expected {', '.join(PARTS)}.", file=sys.stderr)
        return 2

    failed = 0
    for name in names or PARTS:
        start = time.monotonic()
        failed += not PARTS[name]()
        print(f"        ({name} took {time.monotonic() - start:.0f} s)")
    print(f"Outputs and server logs are in {RESULTS}")
    return 1 if failed else 0


sys.exit(main(sys.argv[1:]))
