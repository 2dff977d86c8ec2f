"""A round has data and settings of its own, and compares queries of one kind between writes."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from random import Random

from t.compare.text import literal
from t.compare.verdict import CACHE_OFF, WRONG, Tally, agree, is_cacheable, worst
from t.compare.wire import Wire

from .families import family
from .grammar import Grammar
from .judge import is_data_error, judge
from .queries import TABLES, Query, Writer

CANCELED = "57014"
# Generated SQL that PostgreSQL does not accept.
INVALID = ("42", "0A")

SETTINGS = {
    "TimeZone": ["UTC", "America/New_York", "Australia/Lord_Howe", "America/Sao_Paulo"],
    "work_mem": ["4MB", "4MB", "64kB"],
    "cachemgr.batch_size": ["7", "40", "100", "10000"],
    "cachemgr.compression": ["on", "on", "on", "off"],
    "cachemgr.vectorize": ["force"] * 6 + ["on", "off"],
    "enable_partitionwise_aggregate": ["off", "off", "on"],
    "enable_partitionwise_join": ["off", "off", "on"],
}
PARALLEL = ["max_parallel_workers_per_gather = 2", "parallel_setup_cost = 0",
            "parallel_tuple_cost = 0", "min_parallel_table_scan_size = 0"]


@dataclass
class Score:
    """A query that is asked again after a write does not count as another."""

    first: Tally = field(default_factory=Tally)
    again: Tally = field(default_factory=Tally)
    discarded: Counter[str] = field(default_factory=Counter)


class Round:
    def __init__(self, server: Wire, grammar: Grammar, name: str, size: int, score: Score) -> None:
        self.server = server
        self.name = name
        self.score = score
        self.random = Random(name)
        self.writer = Writer(grammar, self.random, ["plain", "parted", *TABLES])
        self.goal = score.first.verdicts.total() + size
        self.storage = self.random.choice(["memory", "memory", "memory", "disk"])
        self.definition = ""
        self.last_id = 2400
        # The types' limits make many queries raise, so most rounds do without them.
        self.last_part = self.random.choice([6, 6, 7])

    def begin(self, rows: list[int]) -> None:
        """The smaller tables have some of the rows of the larger ones."""
        run = self.server.run
        if self.server.in_transaction:
            run("COMMIT")
        run(f"RESET ALL; SELECT clear_cache(); TRUNCATE {', '.join(TABLES)}")
        for setting, choices in SETTINGS.items():
            run(f"SET {setting} = '{self.random.choice(choices)}'")
        salt = self.random.getrandbits(30)
        for table, count in zip(TABLES, rows):
            run(f"""INSERT INTO {table}
                    SELECT * FROM (SELECT * FROM t WHERE part <= {self.last_part}
                                   ORDER BY hashint4(id # {salt}) LIMIT {count}) s ORDER BY id""")
        run(f"ANALYZE {', '.join(TABLES)}")

    def is_over(self) -> bool:
        return self.score.first.verdicts.total() >= self.goal

    def cache_tables(self) -> None:
        for table in TABLES:
            self.server.run(f"SELECT cache_table('{table}', storage => '{self.storage}')")

    def define(self, sql: str) -> bool:
        return not self.server.ask(
            f"SELECT cache_query({literal(sql)}, storage => '{self.storage}', "
            f"generalize => {self.writer.chance(0.2)})").sqlstate

    def write(self) -> None:
        random, table = self.random, self.random.choice(TABLES)
        some = f"id % 23 = {random.randrange(23)}"
        other = f"FROM t WHERE id = {random.randrange(300 * (self.last_part + 1))}"
        columns = self.writer.grammar.columns[1:]
        changed = ", ".join(random.sample(columns, 6))
        self.last_id += 1
        self.server.run(random.choice([
            f"INSERT INTO {table} SELECT {self.last_id}, {', '.join(columns)} {other}",
            f"UPDATE {table} SET ({changed}) = (SELECT {changed} {other}) WHERE {some}",
            f"DELETE FROM {table} WHERE {some} AND part = {random.randrange(8)}"]))
        if not self.server.in_transaction and self.writer.chance(0.1):
            self.server.run(f"VACUUM {table}")

    def compare(self, query: Query, tally: Tally, runs: int = 1, *settings: str) -> None:
        plain = self.server.try_out(query.sql, CACHE_OFF, *settings)
        if plain.sqlstate.startswith((*INVALID, CANCELED)) and not is_data_error(plain):
            self.score.discarded["too slow" if plain.sqlstate == CANCELED else "invalid"] += 1
            return
        answers = [self.server.try_out(query.sql, *settings) for _ in range(runs)]
        verdict, cached = worst(answers, lambda cached: judge(self.server, query, plain, cached))
        if verdict == WRONG and not agree(
                plain, self.server.try_out(query.sql, CACHE_OFF, *settings), query.ordered):
            self.score.discarded["two runs with the cache off differ, as with now()"] += 1
            return
        tally.add(verdict, self.name + self.definition, query.sql, plain, cached)

    def results(self) -> None:
        self.begin([120, 80, 40, 30])
        is_automatic = self.writer.chance(0.7)
        self.server.run(f"SET cachemgr.auto = {is_automatic}")
        while not self.is_over():
            queries = [self.writer.query() for _ in range(10)]
            for query in queries:
                if not is_automatic:
                    self.define(query.sql)
                self.compare(query, self.score.first, 1 + is_automatic)
            self.write()
            self.compare(queries[0], self.score.again, 4)
            self.server.run("SELECT clear_cache()")

    def parts(self) -> None:
        self.begin([160, 100, 40, 30])
        # Dear pages make the planner take every partial match.
        self.server.run("SET seq_page_cost = 1000; SET random_page_cost = 1000")
        while not self.is_over():
            definition, queries = family(self.writer)
            if not self.define(definition):
                continue
            self.definition = f", given {definition}\n    query"
            for query in queries:
                self.compare(query, self.score.first)
            self.write()
            self.compare(queries[0], self.score.again, 2)
            self.server.run("SELECT clear_cache()")

    def tables(self) -> None:
        # Kernels work on 1,024 rows at a time.
        self.begin([self.random.choice([200] * 9 + [1300]), 120, 50, 30])
        self.cache_tables()
        while not self.is_over():
            query = self.writer.query()
            is_parallel = not query.sums_floats and self.writer.chance(0.005)
            self.compare(query, self.score.first, 1, *PARALLEL * is_parallel)
            if self.writer.chance(0.03):
                self.write()
            if self.writer.chance(0.2 if self.server.in_transaction else 0.02):
                self.server.run(self.random.choice(["COMMIT", "ROLLBACK"])
                                if self.server.in_transaction else "BEGIN")

    def sqlsmith(self, queries: Iterator[Query]) -> None:
        for number, query in enumerate(queries):
            if self.is_over():
                return
            if number % 200 == 0:
                self.begin([14, 12, 8, 6])
                is_automatic = number % 400 == 0
                self.server.run(f"SET cachemgr.auto = {is_automatic}")
                if not is_automatic:
                    self.cache_tables()
            # This keeps volatile functions from being run.
            if not is_cacheable(self.server, query.sql):
                self.score.discarded["invalid or not cacheable"] += 1
                continue
            self.server.run("SET ROLE smith")
            self.compare(query, self.score.first, 1 + is_automatic)
            self.server.run("RESET ROLE")
            if self.writer.chance(0.03):
                self.write()
        raise RuntimeError("sqlsmith ended")
