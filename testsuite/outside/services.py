"""Wakes dormant builds of real servers under load, and checks their answers, their counts and what is left in them."""
import argparse
import collections
import contextlib
import functools
import itertools
import os
import pathlib
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator

from comparison import PLAIN_ENVIRONMENT, NoReport, calls_to, read_report
from isolation import NAMESPACES
from servers import PATIENCE_SECONDS, SERVERS, Fault, Server, expect
from service_builds import installed

# Process 1 stays a shell, which reaps the keepers that lose their parent.
INIT = 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up; mount -t tmpfs tmpfs /dev/shm; "$@" || exit'
REQUESTS_PER_CONNECTION = 250
LEASE_SECONDS = 1.3


class Load:
    """Clients that keep asking. They connect anew now and then, which makes PostgreSQL fork and nginx change workers."""

    def __init__(self) -> None:
        self.is_over = threading.Event()
        self.answered: collections.Counter[int] = collections.Counter()
        self.failures: list[str] = []

    def run_client(self, server: Server) -> None:
        numbers = itertools.count(1)
        while not self.is_over.is_set():
            try:
                with contextlib.closing(server.client()) as client:
                    for number in itertools.islice(numbers, REQUESTS_PER_CONNECTION):
                        client.varied_request(number)
                        self.answered[threading.get_ident()] += 1
            except (OSError, Fault) as error:
                self.failures.append(f"{server.name}: {error!r}")
                self.is_over.wait(0.1)


@contextlib.contextmanager
def under_load(servers: list[Server], clients: int) -> Iterator[Load]:
    load = Load()
    threads = [threading.Thread(target=load.run_client, args=[server]) for server in servers * clients]
    for thread in threads:
        thread.start()
    try:
        yield load
    finally:
        load.is_over.set()
        for thread in threads:
            thread.join()
        for server in servers:
            server.check_health()
        expect(f"{len(load.failures)} failed requests", load.failures, [])


def start_arctally(*arguments: object) -> subprocess.Popen[str]:
    return subprocess.Popen(["arctally", *map(str, arguments)], env=PLAIN_ENVIRONMENT, text=True, stdin=subprocess.DEVNULL,
                            stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)


def finish(command: subprocess.Popen[str]) -> None:
    try:
        messages = command.communicate(timeout=PATIENCE_SECONDS)[1]
    except subprocess.TimeoutExpired:
        command.kill()
        raise Fault(f"{command.args!r} hangs")
    if command.returncode:
        raise Fault(f"{command.args!r} ends with {command.returncode}: {messages}")


def children_of(pid: int) -> list[int]:
    children = []
    for stat in pathlib.Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == pid:
                children.append(int(stat.parent.name))
    return children


def holdings_of(server: Server) -> dict[str, int]:
    """What a waking might leave behind in the server's first process."""
    folder = pathlib.Path(f"/proc/{server.process.pid}")
    timers = folder / "timers"
    return {"mappings": len((folder / "maps").read_text().splitlines()), "descriptors": len(os.listdir(folder / "fd")),
            "timers": timers.read_text().count("ID:") if timers.exists() else 0}


def check_cycles(server: Server, cycles: int) -> str:
    # The runtime stays once it has come, and the server's own needs vary a little.
    leeway = {"mappings": 40, "descriptors": 8, "timers": 4}
    pid, first = server.process.pid, {}
    with under_load([server], clients=2) as load:
        for cycle in range(cycles):
            if cycle % 4 == 3:
                finish(start_arctally("ctl", "wake", "--pid", pid, "-o", f"{server.name}-{cycle}.data"))
                time.sleep(0.01)
                finish(start_arctally("ctl", "sleep", "--pid", pid))
                # A child that has started meanwhile stays awake, and may still write there.
                shutil.rmtree(f"{server.name}-{cycle}.data", ignore_errors=True)
            else:
                extra = [[], ["--wall"], ["--rate", "2000"]][cycle % 4]
                finish(start_arctally("record", "-p", pid, "--tree", "--duration", 0.01, *extra))
            first = first or holdings_of(server)
            if load.failures:
                break
    last = holdings_of(server)
    for kind in first:
        if last[kind] > first[kind] + leeway[kind]:
            raise Fault(f"{kind} grew from {first[kind]} to {last[kind]}")
    return f"{cycles} cycles, {sum(load.answered.values())} requests"


def check_counts(servers: list[Server]) -> str:
    """The servers are idle as they are woken. One connection to each is older than the recording, and the others are not."""
    connections, requests = 5, 100
    with contextlib.ExitStack() as stack:
        older = [stack.enter_context(contextlib.closing(server.client())) for server in servers]
        command = start_arctally("record", "--all", "--duration", 5)
        stack.callback(command.terminate)
        # With a duration, record does not say when it has begun.
        time.sleep(2)
        for server, old in zip(servers, older):
            for connection in range(connections):
                with contextlib.closing(server.client() if connection else old) as client:
                    for number in range(requests):
                        client.counted_request(number)
        expect("record's status at the last request", command.poll(), None)
        finish(command)
    report = read_report(".")
    expect("calls", {server.counted_function: calls_to(report, server.counted_function) for server in servers},
           {server.counted_function: connections * requests for server in servers})
    for server in servers:
        server.check_health()
    return f"{connections * requests} calls in each"


def await_end(pids: list[int]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while any(os.path.exists(f"/proc/{pid}") for pid in pids):
        if time.monotonic() > deadline:
            raise Fault("the keeper outlives its recording")
        time.sleep(0.01)


def put_to_sleep(servers: list[Server]) -> None:
    """The command may fail, for a process that has ended or was asleep."""
    for server in servers:
        for pid in [server.process.pid, *children_of(server.process.pid)]:
            start_arctally("ctl", "sleep", "--pid", pid).communicate(timeout=PATIENCE_SECONDS)


def check_kills(servers: list[Server], victim: str, kills: int, chance: random.Random) -> str:
    """The moments are spread over the time that a recording takes, so they fall in its waking and its ending too."""
    arguments = "record", "--all", "--duration", 0.05
    hits = 0
    with under_load(servers, clients=1) as load:
        start = time.monotonic()
        finish(start_arctally(*arguments))
        seconds = time.monotonic() - start
        for kill in range(kills):
            with start_arctally(*arguments) as command:
                time.sleep(chance.uniform(0, seconds))
                keepers = children_of(command.pid)
                for pid in keepers if victim == "keeper" else [command.pid]:
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)
                try:
                    command.communicate(timeout=PATIENCE_SECONDS)
                except subprocess.TimeoutExpired:
                    command.kill()
                    raise Fault(f"record hangs after a kill of the {victim}")
                hits += command.returncode != 0
            await_end(keepers)
            # A dead keeper leaves its processes awake, and the next has to cope with that too.
            if victim == "keeper" and (kill % 3 or kill == kills - 1):
                time.sleep(LEASE_SECONDS)
                put_to_sleep(servers)
            if load.failures:
                break
    return f"{kills} kills, {hits} of them in time, {sum(load.answered.values())} requests"


def run_checks(options: argparse.Namespace) -> int:
    servers = [SERVERS[name](pathlib.Path(name).resolve()) for name in options.servers]
    chance = random.Random(options.seed)
    checks: dict[str, Callable[[], str]] = {}
    for server in servers:
        checks[f"{server.name}/cycles"] = functools.partial(check_cycles, server, options.cycles)
    checks["all/counts"] = functools.partial(check_counts, servers)
    for victim in ("command", "keeper"):
        checks[f"all/killed-{victim}"] = functools.partial(check_kills, servers, victim, options.kills, chance)
        checks[f"all/counts-after-killed-{victim}"] = checks["all/counts"]
    failed = 0
    for name, check in checks.items():
        try:
            print(f"passed {name}: {check()}", flush=True)
        except (Fault, OSError, NoReport, subprocess.TimeoutExpired) as error:
            failed += 1
            print(f"FAILED {name}: {error}", flush=True)
    print(f"{len(checks) - failed} passed, {failed} failed")
    return int(failed > 0)


def main() -> int:
    parser = argparse.ArgumentParser(prog="wake-services", description=__doc__)
    parser.add_argument("servers", nargs="*", metavar="SERVER", help=f"{', '.join(SERVERS)} (default: all)")
    parser.add_argument("--cycles", type=int, default=1000, help="how often each server is woken (default: %(default)s)")
    parser.add_argument("--kills", type=int, default=30, help="how often the command is killed, and the keeper (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=1, help="which moments the kills come at")
    parser.add_argument("--builds", type=pathlib.Path, metavar="DIR", help="build nothing, and take each server from DIR/SERVER")
    parser.add_argument("--keep", action="store_true", help="keep the servers' logs and the profiles")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    options.servers = options.servers or list(SERVERS)
    if unknown := set(options.servers) - set(SERVERS):
        parser.error(f"no such server: {', '.join(sorted(unknown))}")
    if os.geteuid():
        parser.error("it needs root, since the servers run as two users")
    if options.inside:
        # Anywhere else, `record --all` would wake processes that are not this test's.
        if os.getppid() != 1 or INIT.encode() not in pathlib.Path("/proc/1/cmdline").read_bytes():
            parser.error("it is not in its own namespace")
        return run_checks(options)
    os.umask(0o022)
    with contextlib.ExitStack() as stack:
        # Another user can't be expected to reach the cache.
        folder = pathlib.Path(tempfile.mkdtemp(prefix="wake-services-"))
        folder.chmod(0o755)
        if options.keep:
            print(f"the files are kept in {folder}", flush=True)
        else:
            stack.callback(shutil.rmtree, folder)
        for name in options.servers:
            shutil.copytree(options.builds / name if options.builds else installed(name), folder / name, symlinks=True)
        command = ["unshare", *NAMESPACES, "sh", "-ec", INIT, "init", sys.executable, os.path.abspath(__file__), "--inside", *sys.argv[1:]]
        return subprocess.run(command, cwd=folder, env={**os.environ, "PYTHONPATH": str(pathlib.Path(__file__).resolve().parents[1])},
                              stdin=subprocess.DEVNULL).returncode


if __name__ == "__main__":
    sys.exit(main())
