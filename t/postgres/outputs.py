"""A whole suite's output with every query cached, against its output with the cache off."""

from collections import Counter
from dataclasses import replace

from t.compare.text import is_ordered

from .suite import AUTOMATIC, Suite, output_of, suite_server
from .transcript import Script

MAX_SHOWN = 1500


def notices_tampering(script: Script, output: str) -> bool:
    """Whether the comparison rejects, in each result of a real output that is not a plan, a changed
    value, a missing row and, under ORDER BY, a changed order."""
    forgeries = []
    for section in script.sections(output):
        statement, rows = script.statement(section), section.rows
        if len(set(rows)) > 1 and not script.shows_plan(statement):
            changed = [(rows[0][:-1] + "0\n", *rows[1:]), rows[1:]]
            if is_ordered(statement) and rows != rows[::-1]:
                changed.append(rows[::-1])
            forgeries += [(str(section), str(replace(section, rows=one))) for one in changed]
    return bool(forgeries) and all(script.compare(*pair)[1] for pair in forgeries)


def compare_outputs(suite: Suite) -> bool:
    off, on = f"{suite.name}-off", f"{suite.name}-on"
    with suite_server(off, ["cachemgr.enabled=off"]) as server:
        failed = [test for test, passed in suite.run(off, server.socket_directory).items()
                  if not passed]
    with suite_server(on, AUTOMATIC) as server:
        outcomes = suite.run(on, server.socket_directory)
        with server.connect() as session:
            hits, fills = session.row("SELECT hits, fills FROM cachemgr_stats")
    if failed:
        print(f"FAILED  {suite.name}: even with the cache off: {', '.join(failed)}")

    if not notices_tampering(Script(suite.script_of(suite.sample)), output_of(off, suite.sample)):
        raise RuntimeError(f"the comparison accepts a forged output of {suite.sample}")

    allowed: Counter[str] = Counter()
    # Where timing decides, PostgreSQL expects any of several outputs.
    for test in (test for test, passed in outcomes.items() if not passed):
        excused, wrong = Script(suite.script_of(test)).compare(output_of(off, test),
                                                               output_of(on, test))
        allowed += excused
        if wrong:
            failed.append(test)
            print(f"WRONG in {test}, in {len(wrong)} places, of which the first: "
                  f"{wrong[0][:MAX_SHOWN]}")

    passed = hits > 0 and not failed
    print(f"{'ok    ' if passed else 'FAILED'}  {suite.name}: {len(outcomes)} tests, of which "
          f"{sum(outcomes.values())} gave the expected bytes; {hits:,} hits and {fills:,} fills")
    for excuse, count in allowed.most_common():
        print(f"{count:15,} {excuse}")
    return passed
