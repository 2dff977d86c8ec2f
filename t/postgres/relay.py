"""Stands between psql and the server, so that a session can be borrowed before each query."""

import select
import socket
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from socketserver import BaseRequestHandler, ThreadingUnixStreamServer

from t.compare.wire import SOCKET_NAME, Wire, decode, frame

# Gets the session, the name of the test and the query.
Borrower = Callable[[Wire, str, str], None]


def is_about_cache(notice: bytes) -> bool:
    """The suite's expected output has none of the extension's notices."""
    return b"\0Mcachemgr " in notice or b" removes cached " in notice


def converse(client: Wire, server: Wire, borrow: Borrower) -> None:
    startup = client.read(struct.unpack("!I", client.read(4))[0] - 4)
    server.socket.sendall(frame(b"", startup))
    test = decode(startup).partition("pg_regress/")[2].partition("\0")[0]
    while True:
        if server.has_unread() or (not client.has_unread() and server.socket in
                                   select.select([client.socket, server.socket], [], [])[0]):
            messages = [server.receive()]
            while server.has_unread():
                messages.append(server.receive())
            client.socket.sendall(b"".join(frame(kind, body) for kind, body in messages
                                           if kind != b"N" or not is_about_cache(body)))
        else:
            kind, body = client.receive()
            # psql sends a query only once the last has ended.
            if kind == b"Q" and test:
                borrow(server, test, decode(body[:-1]))
            server.socket.sendall(frame(kind, body))


@contextmanager
def relay(server_directory: Path, borrow: Borrower) -> Iterator[Path]:
    """Gives the directory of its own socket. Raises at the end what any connection raised."""
    failures: list[Exception] = []

    class Handler(BaseRequestHandler):
        request: socket.socket

        def handle(self) -> None:
            server = Wire.to_server(server_directory)
            try:
                # If it is the server that has gone, psql says so and the test fails.
                with closing(server.socket), suppress(ConnectionError):
                    converse(Wire(self.request), server, borrow)
            except Exception as failure:
                failures.append(failure)

    directory = server_directory / "relay"
    directory.mkdir()
    with ThreadingUnixStreamServer(str(directory / SOCKET_NAME), Handler) as listener:
        # The suite may run under another account. The sandbox keeps out the rest.
        directory.chmod(0o755)
        (directory / SOCKET_NAME).chmod(0o777)
        threading.Thread(target=listener.serve_forever).start()
        try:
            yield directory
        finally:
            listener.shutdown()
    if failures:
        raise failures[0]
