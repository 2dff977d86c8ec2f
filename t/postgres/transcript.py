"""Comparing two outputs of a test, in which only plans and unordered rows may differ."""

import difflib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest

from t.compare.text import is_ordered

PLAN = "plans"
SCAN_COUNTS = "counts of scans, of which a hit makes none"
ROW_ORDER = "results in another order, with no ORDER BY"

# psql indents a table's rows, and the isolation tester does not.
PSQL_TABLE = re.compile(r"^( .*\n-+(?:\+-+)*\n)((?: .*\n)*)(\(\d+ rows?\)\n)", re.MULTILINE)
TESTER_TABLE = re.compile(r"^(.+\n-+(?:\+-+)*\n)((?:.+\n)*?)(\(\d+ rows?\)\n)", re.MULTILINE)
# A value of several lines has a plus sign at the end of each but the last.
ROW = re.compile(r"(?:.*\+(?:\|.*)?\n)*.*\n")
FUNCTION = re.compile(r"create (?:or replace )?function (\w+)[^$]*(\$\w*\$)(.*?)\2", re.DOTALL)
EXPLAIN = re.compile(r"\bexplain\s*(\(|analyze\b|verbose\b|select\b|execute\b)")


@dataclass(frozen=True)
class Section:
    """A table, and the text between it and the last: statements, errors and other output."""

    text: str = ""
    header: str = ""
    rows: tuple[str, ...] = ()
    footer: str = ""

    def __str__(self) -> str:
        return "".join([self.text, self.header, *self.rows, self.footer])


def without_scan_counts(section: Section) -> Section:
    if not section.header.startswith("seq_scan|seq_tup_read|"):
        return section
    return replace(section, rows=tuple(row.split("|", 2)[2] for row in section.rows))


class Script:
    def __init__(self, source: str) -> None:
        self.lines = set(source.splitlines())
        self.is_spec = re.search(r"^session ", source, re.MULTILINE) is not None
        self.explainers: list[str] = []
        for name, _, body in FUNCTION.findall(source.lower()):
            if self.shows_plan(body):
                self.explainers.append(f"{name}(")

    def shows_plan(self, sql: str) -> bool:
        """EXPLAIN is often in a string that a function runs."""
        text = re.sub(r"--.*", "", sql.lower())
        return bool(EXPLAIN.search(text)) or any(call in text for call in self.explainers)

    def sections(self, output: str) -> Iterator[Section]:
        place = 0
        for table in (TESTER_TABLE if self.is_spec else PSQL_TABLE).finditer(output):
            yield Section(output[place:table.start()], table[1], tuple(ROW.findall(table[2])),
                          table[3])
            place = table.end()
        yield Section(output[place:])

    def statement(self, section: Section) -> str:
        """The one that gave the table. Empty for a step that had to wait, whose text is earlier."""
        if self.is_spec:
            step = re.split(r"^step \w+: ", section.text, flags=re.MULTILINE)[-1]
            return "" if step.startswith("<... completed>") else step
        echo = "\n".join(line for line in section.text.splitlines() if line in self.lines)
        return re.split(r"; *(?:--.*)?\n|^\\.*\n", echo.rstrip(), flags=re.MULTILINE)[-1]

    def excuse(self, plain: Section, cached: Section) -> str | None:
        statement = self.statement(plain)
        if plain.text != cached.text:
            return None
        if self.shows_plan(statement):
            return PLAN
        if without_scan_counts(plain) == without_scan_counts(cached):
            return SCAN_COUNTS
        if (statement.strip() and not is_ordered(statement) and plain.header == cached.header and
                sorted(plain.rows) == sorted(cached.rows)):
            return ROW_ORDER
        return None

    def compare(self, plain: str, cached: str) -> tuple[Counter[str], list[str]]:
        """Gives the counts of the differences that are allowed, and the others."""
        allowed: Counter[str] = Counter()
        wrong = []
        for one, other in zip_longest(self.sections(plain), self.sections(cached),
                                      fillvalue=Section()):
            if one == other:
                continue
            if excuse := self.excuse(one, other):
                allowed[excuse] += 1
            else:
                wrong.append(self.statement(one) + "\n" + "".join(difflib.unified_diff(
                    str(one).splitlines(True), str(other).splitlines(True), "off", "on")))
        return allowed, wrong
