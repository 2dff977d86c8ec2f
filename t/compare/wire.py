"""PostgreSQL's simple query protocol, which keeps answers as the bytes that were sent."""

import re
import socket
import struct
from dataclasses import dataclass, field
from pathlib import Path

SOCKET_NAME = ".s.PGSQL.5432"
PROTOCOL_VERSION = 3 << 16

# With this setting, each answer says which entries it read.
REPORT_HITS = "cachemgr.log_level=info"
HIT = re.compile(rb'\0Mcachemgr hit: "([^\0]*)"')


def frame(kind: bytes, body: bytes) -> bytes:
    return kind + struct.pack("!I", len(body) + 4) + body


def values(row: bytes) -> list[str | None]:
    """Takes a DataRow message apart."""
    found: list[str | None] = []
    place = 2
    while place < len(row):
        (length,) = struct.unpack_from("!i", row, place)
        place += 4 + max(length, 0)
        found.append(None if length < 0 else decode(row[place - length:place]))
    return found


def decode(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


@dataclass
class Answer:
    """`columns` is the RowDescription message: names, types, modifiers and origins."""

    columns: bytes = b""
    rows: list[bytes] = field(default_factory=list)
    tag: bytes = b""
    sqlstate: str = ""
    message: str = ""
    hits: list[str] = field(default_factory=list)

    def table(self) -> list[list[str | None]]:
        return [values(row) for row in self.rows]


class Wire:
    """One end of a connection."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self.unread = b""
        self.place = 0
        self.in_transaction = False

    @classmethod
    def to_server(cls, directory: Path) -> "Wire":
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(str(directory / SOCKET_NAME))
        return cls(connection)

    def log_in(self, user: str, database: str) -> None:
        options = f"user\0{user}\0database\0{database}\0\0".encode()
        self.socket.sendall(frame(b"", struct.pack("!I", PROTOCOL_VERSION) + options))
        self.answer()

    def has_unread(self) -> bool:
        return self.place < len(self.unread)

    def read(self, count: int) -> bytes:
        while len(self.unread) - self.place < count:
            if not (more := self.socket.recv(1 << 20)):
                raise ConnectionError("the other end closed the connection")
            self.unread, self.place = self.unread[self.place:] + more, 0
        self.place += count
        return self.unread[self.place - count:self.place]

    def receive(self) -> tuple[bytes, bytes]:
        kind, length = struct.unpack("!cI", self.read(5))
        body = self.read(length - 4)
        if kind == b"Z":
            self.in_transaction = body != b"I"
        return kind, body

    def answer(self) -> Answer:
        answer = Answer()
        while (message := self.receive())[0] != b"Z":
            kind, body = message
            if kind == b"D":
                answer.rows.append(body)
            elif kind == b"T":
                answer.columns = body
            elif kind == b"C":
                answer.tag = body
            elif kind == b"N" and (hit := HIT.search(body)):
                answer.hits.append(decode(hit[1]))
            elif kind == b"E":
                fields = {part[:1]: part[1:] for part in decode(body).split("\0")}
                answer = Answer(sqlstate=fields["C"], message=fields["M"], hits=answer.hits)
        return answer

    def ask_all(self, *statements: str) -> list[Answer]:
        """Sends each as a query of its own, without waiting in between."""
        self.socket.sendall(b"".join(frame(b"Q", sql.encode(errors="surrogateescape") + b"\0")
                                     for sql in statements))
        return [self.answer() for _ in statements]

    def ask(self, sql: str) -> Answer:
        return self.ask_all(sql)[0]

    def run(self, sql: str) -> Answer:
        """For a statement that must succeed."""
        answer = self.ask(sql)
        if answer.sqlstate:
            raise RuntimeError(f"{answer.message}, in: {sql}")
        return answer

    def try_out(self, sql: str, *settings: str) -> Answer:
        """Runs a statement under settings such as "a = b", and leaves the session as it was."""
        begin, end = (("SAVEPOINT trial", "ROLLBACK TO trial; RELEASE trial")
                      if self.in_transaction else ("BEGIN", "ROLLBACK"))
        begun, answer, _ = self.ask_all("; SET LOCAL ".join([begin, *settings]), sql, end)
        return begun if begun.sqlstate else answer
