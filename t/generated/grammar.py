"""Random expressions, by the rules of sql/helpers/awkward.sql."""

import re
from collections import defaultdict
from collections.abc import Sequence
from random import Random

from t.compare.text import code_of
from t.compare.wire import Wire

SLOT = re.compile(r"<(\w+)>")


class Grammar:
    """In a rule, a column is written @name until it is given to a table."""

    def __init__(self, server: Wire) -> None:
        self.columns = [str(name) for name, in server.run(
            "SELECT attname FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum > 0 "
            "ORDER BY attnum").table()]
        self.leaves: dict[str, list[str]] = defaultdict(list)
        self.branches: dict[str, list[str]] = defaultdict(list)
        for kind, rule, is_leaf in server.run(
                "SELECT kind, rule, is_leaf FROM helper.rules ORDER BY kind, number").table():
            rules = self.leaves if is_leaf == "t" else self.branches
            # These are never true, so either side may leave out an operand that would raise.
            rule = re.sub(r"<int>(?= \S+ (ANY \('\{\}'|ALL \('\{NULL\}'))", "i4", str(rule))
            rules[str(kind)].append(self.mark_columns(rule))

    def mark_columns(self, rule: str) -> str:
        for found in reversed(list(re.finditer(r"(?<![<\w])\w+", code_of(rule)))):
            if found[0] in self.columns:
                rule = f"{rule[:found.start()]}@{rule[found.start():]}"
        return rule

    def expand(self, random: Random, template: str, depth: int, aliases: Sequence[str]) -> str:
        def fill(text: str, depth: int) -> str:
            return SLOT.sub(lambda slot: fill(choose(slot[1], depth),
                                              depth - 1 - (random.random() < 0.3)), text)

        def choose(kind: str, depth: int) -> str:
            leaves, branches = self.leaves[kind], self.branches[kind]
            return random.choice((leaves or branches) if depth <= 0 else (branches or leaves))

        return re.sub(r"@(?=\w)", lambda _: random.choice(aliases) + ".", fill(template, depth))


def columns_in(*expressions: str) -> list[str]:
    """Aliases are w, x, y and z."""
    return sorted(set(re.findall(r"\b[w-z]\.\w+", " ".join(expressions))))
