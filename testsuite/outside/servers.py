"""Three servers on loopback, and clients that check each answer. The ports are fixed, so they need a network of their own."""
import abc
import contextlib
import grp
import hashlib
import os
import pathlib
import pwd
import random
import re
import socket
import struct
import subprocess
import time

from comparison import PLAIN_ENVIRONMENT

PATIENCE_SECONDS = 20
# More than a socket's buffer holds, so that the server's writes have to wait.
LARGE = random.Random(0).randbytes(400_000)


class Fault(Exception):
    pass


def expect(what: str, got: object, expected: object) -> None:
    if got != expected:
        raise Fault(f"{what}: expected {expected!r:.200}, got {got!r:.200}")


class Client(abc.ABC):
    port: int

    def __init__(self) -> None:
        self.socket = socket.create_connection(("127.0.0.1", self.port), PATIENCE_SECONDS)
        self.stream = self.socket.makefile("rb")

    def close(self) -> None:
        self.stream.close()
        self.socket.close()

    def read(self, size: int) -> bytes:
        data = self.stream.read(size)
        expect("bytes before the end of the stream", len(data), size)
        return data

    @abc.abstractmethod
    def counted_request(self, number: int) -> None:
        """Makes the server call its counted function once."""

    @abc.abstractmethod
    def varied_request(self, number: int) -> None:
        pass


class RedisClient(Client):
    port = 6379

    def ask(self, *words: bytes) -> bytes:
        self.socket.sendall(b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(word), word) for word in words))
        line = self.stream.readline().rstrip()
        return self.read(int(line[1:]) + 2)[:-2] if re.fullmatch(rb"\$\d+", line) else line

    def counted_request(self, number: int) -> None:
        expect("ECHO", self.ask(b"ECHO", b"%d" % number), b"%d" % number)

    def varied_request(self, number: int) -> None:
        key = b"key%d" % self.socket.getsockname()[1]
        value = LARGE if number % 50 == 0 else LARGE[number % 1000:][:number % 3000]
        if number % 2000 == 1000:
            expect("BGSAVE", self.ask(b"BGSAVE") in (b"+Background saving started", b"-ERR Background save already in progress"), True)
        elif number % 7 == 0:
            script = b"local sum = 0; for i = 1, ARGV[1] do pcall(error); sum = sum + i end; return sum"
            expect("EVAL", self.ask(b"EVAL", script, b"0", b"%d" % (number % 100)), b":%d" % sum(range(number % 100 + 1)))
        elif number % 11 == 0:
            # A set this large is freed by another thread.
            expect("SADD", self.ask(b"SADD", key, *(b"member%d" % member for member in range(100))), b":100")
            expect("UNLINK", self.ask(b"UNLINK", key), b":1")
        else:
            expect("SET", self.ask(b"SET", key, value), b"+OK")
            expect("GETDEL", self.ask(b"GETDEL", key), value)


class NginxClient(Client):
    port = 8080

    def get(self, path: str, first: int, last: int) -> None:
        self.socket.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\nRange: bytes={first}-{last}\r\n\r\n".encode())
        expect("status", self.stream.readline(), b"HTTP/1.1 206 Partial Content\r\n")
        while self.stream.readline().strip():
            pass
        expect("body", self.read(last + 1 - first), LARGE[first:last + 1])

    def counted_request(self, number: int) -> None:
        self.get("/large", number, number + 100)

    def varied_request(self, number: int) -> None:
        self.get("/threaded/large" if number % 3 == 0 else "/large", number % 1000, len(LARGE) - 1 if number % 50 == 0 else 2000)


class PostgresqlClient(Client):
    port = 5432

    def __init__(self) -> None:
        super().__init__()
        self.send(b"", struct.pack("!I", 3 << 16) + b"user\0tester\0database\0postgres\0\0")
        expect("start", self.answers(), [])

    def send(self, kind: bytes, body: bytes) -> None:
        self.socket.sendall(kind + struct.pack("!I", len(body) + 4) + body)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self.send(b"X", b"")
        super().close()

    def answers(self) -> list[str]:
        """The value of each row of one column, and the code of each error."""
        answers = []
        while True:
            kind, size = struct.unpack("!cI", self.read(5))
            body = self.read(size - 4)
            if kind == b"Z":
                return answers
            if kind == b"D":
                answers.append(body[6:].decode())
            elif kind == b"E":
                answers += [f"error {field[1:].decode()}" for field in body.split(b"\0") if field.startswith(b"C")]

    def ask(self, query: str, *expected: object) -> None:
        self.send(b"Q", query.encode() + b"\0")
        expect(query, self.answers(), list(map(str, expected)))

    def counted_request(self, number: int) -> None:
        self.ask(f"select md5('{number}'::text)", hashlib.md5(b"%d" % number).hexdigest())

    def varied_request(self, number: int) -> None:
        size = number % 300 + 1
        if number % 13 == 0:
            # An error leaves by siglongjmp.
            self.ask("select 1 / 0", "error 22012")
        elif number % 17 == 0:
            # The first use in a session loads a dormant library.
            self.ask("do $$ begin perform 1 / 0; exception when division_by_zero then null; end $$")
        elif number % 199 == 0:
            # The timeout comes by a signal, and the parallel query starts a process.
            self.ask("set local statement_timeout = 5; select pg_sleep(10)", "error 57014")
            self.ask("set local force_parallel_mode = on; select count(*) from pg_am", 7)
        elif number % 5 == 0:
            self.ask(f"insert into numbers select pg_backend_pid(), generate_series(1, {size % 20 + 1})")
            self.ask("with gone as (delete from numbers where owner = pg_backend_pid() returning n) select max(n) from gone", size % 20 + 1)
        else:
            self.ask(f"select sum(n) from generate_series(1, {size}) n", sum(range(size + 1)))


class Server(abc.ABC):
    name: str
    client: type[Client]
    counted_function: str
    complaint: str  # a pattern for the lines of its log that tell of harm

    def __init__(self, folder: pathlib.Path) -> None:
        """The folder holds an installed copy of the server."""
        self.folder = folder
        self.user = pwd.getpwnam("nobody")
        self.log = folder / "log"
        self.checked_size = 0
        with open(self.log, "a") as log:
            self.process = self.start(log.fileno())
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                with contextlib.closing(self.client()) as client:
                    self.prepare(client)
                return
            except (OSError, Fault) as error:
                if time.monotonic() > deadline or self.process.poll() is not None:
                    raise Fault(f"{self.name} does not start: {error}\n{self.log.read_text()}")
                time.sleep(0.1)

    def spawn(self, log: int, *command: object, is_root: bool = True) -> subprocess.Popen[bytes]:
        user, group = (0, 0) if is_root else (self.user.pw_uid, self.user.pw_gid)
        return subprocess.Popen(list(map(str, command)), cwd=self.folder, env={**PLAIN_ENVIRONMENT, "LC_ALL": "C"}, user=user, group=group,
                                extra_groups=[], stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)

    @abc.abstractmethod
    def start(self, log: int) -> subprocess.Popen[bytes]:
        pass

    def prepare(self, client: Client) -> None:
        client.counted_request(0)

    def check_health(self) -> None:
        """A complaint fails one check, since a server may recover for the next."""
        news = self.log.read_text(errors="replace")[self.checked_size:]
        self.checked_size += len(news)
        expect(f"{self.name}'s status", self.process.poll(), None)
        expect(f"{self.name}'s complaints", [line for line in news.splitlines() if re.search(self.complaint, line)], [])


class Redis(Server):
    name = "redis"
    client = RedisClient
    counted_function = "echoCommand"
    complaint = "BUG REPORT|by signal|[Ee]rror|Interrupted"

    def start(self, log: int) -> subprocess.Popen[bytes]:
        return self.spawn(log, self.folder / "bin/redis-server", "--bind", "127.0.0.1", "--port", self.client.port, "--save", "")


class Nginx(Server):
    name = "nginx"
    client = NginxClient
    counted_function = "ngx_http_create_request"
    complaint = r"\[(?:error|crit|alert|emerg)\]|exited"

    def start(self, log: int) -> subprocess.Popen[bytes]:
        (self.folder / "html").mkdir()
        (self.folder / "html/large").write_bytes(LARGE)
        (self.folder / "nginx.conf").write_text(f"""
            daemon off; pid pid; error_log stderr notice; worker_processes 4;
            user {self.user.pw_name} {grp.getgrgid(self.user.pw_gid).gr_name};
            thread_pool default threads=2;
            events {{}}
            http {{
                access_log off;
                server {{
                    listen 127.0.0.1:{self.client.port} reuseport;
                    location /threaded/ {{ alias html/; aio threads; }}
                }}
            }}""")
        return self.spawn(log, self.folder / "bin/nginx", "-p", self.folder, "-c", "nginx.conf", "-e", "stderr")


class Postgresql(Server):
    name = "postgresql"
    client = PostgresqlClient
    counted_function = "md5_text"
    complaint = "PANIC|WARNING|by signal|Interrupted|could not"

    def start(self, log: int) -> subprocess.Popen[bytes]:
        os.chown(self.folder, self.user.pw_uid, self.user.pw_gid)
        initdb = self.spawn(log, "env", f"LD_LIBRARY_PATH={self.folder}/lib", self.folder / "bin/initdb", "--no-sync", "--auth=trust",
                            "--username=tester", "data", is_root=False)
        if initdb.wait():
            raise Fault(f"initdb fails: {self.log.read_text()}")
        settings = ["listen_addresses=127.0.0.1", f"port={self.client.port}", "unix_socket_directories=", "fsync=off",
                    "autovacuum_naptime=2", "log_min_error_statement=panic"]
        return self.spawn(log, self.folder / "bin/postgres", "-D", "data", *(f"--{setting}" for setting in settings), is_root=False)

    def prepare(self, client: Client) -> None:
        assert isinstance(client, PostgresqlClient)
        client.ask("create table numbers (owner int, n int); create index on numbers (owner)")


SERVERS: dict[str, type[Server]] = {"redis": Redis, "nginx": Nginx, "postgresql": Postgresql}
