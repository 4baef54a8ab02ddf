"""A real threaded server, controlled from outside: its handler's count has to equal the requests sent while on."""
import collections
import concurrent.futures
import getpass
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time

from harness import CC, HERE, PLUGIN, ProgramTest, native_only, needs, x86_only
from servant import DORMANT, is_code_as_in_file

sys.path.insert(0, str(HERE.parent / "bench"))
import workloads

PATIENCE = 60


class Client:
    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=PATIENCE)
        self.replies = self.socket.makefile("rb")

    def ask(self, request, expected):
        self.socket.sendall(request)
        reply = self.replies.read(len(expected))
        assert reply == expected, reply

    def store_and_fetch(self, keys):
        """For each key, one set and two gets. All are answered when it returns."""
        for number in range(keys):
            key = b"key-%d-%d" % (id(self), number)
            self.ask(b"set %s 0 0 5\r\nhello\r\n" % key, b"STORED\r\n")
            for _ in range(2):
                self.ask(b"get %s\r\n" % key, b"VALUE %s 0 5\r\nhello\r\nEND\r\n" % key)

    def close(self):
        self.replies.close()
        self.socket.close()


def seconds_of_sleep_asked_for(trace):
    """A sleep that was cut short counts for as long as it took."""
    asked, total = {}, 0
    for line in trace.splitlines():
        if call := re.match(r"(\d+) +clock_nanosleep.*?tv_sec=(\d+), tv_nsec=(\d+)", line):
            asked[call[1]] = int(call[2]) + int(call[3]) / 1e9
        if end := re.match(r"(\d+) +(?:<... )?clock_nanosleep.*<([\d.]+)>$", line):
            total += min(asked[end[1]], float(end[2]))
    return total


def handled(keys):
    """memcached's handler of every request, and the one that takes a set's value."""
    return {"process_command_ascii": 3 * keys, "complete_nread_ascii": keys}


@native_only
class Memcached(ProgramTest):
    def build_server(self, flags=""):
        if self.command(*CC, "-shared", "-include", "event.h", "-xc", "/dev/null", "-levent", status=None).returncode:
            self.skipTest("needs libevent-dev, where this compiler finds it")
        try:
            shutil.copytree(workloads.fetch("memcached"), self.folder / "source")
        except subprocess.CalledProcessError:
            self.skipTest("Debian's memcached sources could not be fetched")
        for command in (["./configure", "--disable-docs", "--disable-extstore", "--disable-dependency-tracking"],
                        ["make", "-j2", "memcached", f"CFLAGS=-O2 -pthread {PLUGIN} {flags}"]):
            self.command(*command, cwd=self.folder / "source")

    def start_server(self, *runner, state="off", profile="profile", user="nobody"):
        ports = self.folder / "ports"
        self.server = self.start(*runner, "source/memcached", "-l", "127.0.0.1", "-p", -1, "-U", 0, "-t", 4, "-u", user,
                                 env={"ARCTALLY_DIR": profile and str(self.folder / profile), "ARCTALLY_START": state,
                                      "MEMCACHED_PORT_FILENAME": str(ports)})
        self.wait_until(ports.exists, self.server)
        self.port = int(re.search(r"TCP INET: (\d+)", ports.read_text())[1])

    def connect(self, count):
        clients = [Client(self.port) for _ in range(count)]
        for client in clients:
            self.addCleanup(client.close)
        return clients

    @staticmethod
    def load(clients, keys_each):
        with concurrent.futures.ThreadPoolExecutor(len(clients)) as pool:
            list(pool.map(lambda client: client.store_and_fetch(keys_each), clients))
        return len(clients) * keys_each

    def on_profile(self, *words):
        return self.arctally(*words, "-i", "profile").stdout

    def test_the_count_is_that_of_the_requests_sent_while_on(self):
        self.build_server()
        self.folder.chmod(0o777)  # started by root, the server goes on as nobody
        self.start_server()
        lasting = self.connect(3)
        self.load(lasting, 110)
        self.assertIn("profiling is off", self.on_profile("top", "-n", 1, "-d", 0.01))

        self.on_profile("ctl", "on")
        first = self.load(lasting + self.connect(5), 500)
        self.on_profile("snap", "log")
        self.assert_counts(self.report("-i", "profile"), handled(first))

        self.on_profile("ctl", "off")
        self.load(lasting + self.connect(2), 170)
        self.assert_counts(self.report("-i", "profile"), handled(first))

        self.on_profile("ctl", "on")
        second = self.load(lasting + self.connect(4), 301)
        self.on_profile("snap", "log")
        last = self.load(lasting, 23)
        self.server.kill()
        self.assertEqual(self.server.wait(), -signal.SIGKILL)

        everything = handled(first + second + last)
        self.assert_counts(self.report("-i", "profile", cut_short=True), everything)
        self.assert_counts(self.report("-i", "log"), handled(first + second))
        self.assert_counts(self.report("-i", "log", "--from", 1, "--to", 2), handled(second))
        self.on_profile("export", "-f", "gmon", "-o", "gmon.out")
        self.assert_counts(self.gprof("source/memcached"), everything)
        workers = self.report("-i", "profile", "--by", "thread", "--function", "process_command_ascii",
                              cut_short=True).data["groups"]
        self.assertEqual(len([worker for worker in workers if worker["calls"]]), 4)

    @x86_only
    def test_woken_and_put_to_sleep_under_load(self):
        self.build_server(DORMANT)
        self.start_server(state="on", profile="", user=getpass.getuser())  # who can read the runtime
        pid, is_over = self.server.pid, threading.Event()

        def keep_busy(client):
            while not is_over.is_set():
                client.store_and_fetch(5)

        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            loads = [pool.submit(keep_busy, client) for client in self.connect(4)]
            try:
                for _ in range(int(os.environ.get("WAKINGS", 100))):
                    self.arctally("ctl", "wake", "--pid", pid, "-o", "profile")
                    self.arctally("ctl", "sleep", "--pid", pid)
            finally:
                is_over.set()
        self.assertEqual([load.exception() for load in loads], [None] * 4)
        self.assertEqual(is_code_as_in_file(pid, "memcached"), (True, 0))

        clients = self.connect(6)
        self.arctally("ctl", "wake", "--pid", pid, "-o", "exact")
        keys = self.load(clients, 300)
        self.arctally("ctl", "sleep", "--pid", pid)
        self.load(clients, 70)
        self.assert_counts(self.report("-i", "exact"), handled(keys))

    @needs("strace")
    def test_waits_are_those_that_strace_times(self):
        """Both watch one run. strace's times take in its own stops and the waits for a CPU, which on a busy machine are much
        of a short sleep. So the least that the sleeps took is what the server asked for."""
        calls = {"poll": "epoll_wait", "sleep": "clock_nanosleep", "condition": "futex", "mutex": "futex", "join": "futex"}
        self.build_server()
        self.folder.chmod(0o777)
        self.start_server("arctally", "record", "--wall", "--", "strace", "-f", "-T", "-o", "trace", state="on")
        clients = self.connect(4)
        for _ in range(20):
            self.load(clients, 10)
            time.sleep(0.1)
        os.kill(int((self.folder / "trace").read_text().split()[0]), signal.SIGUSR1)  # stops each thread, so that all calls end
        self.server.communicate()
        theirs, ours = collections.Counter(), collections.Counter()
        for name, seconds in re.findall(r"(?m)^\d+ +(?:<... )?(\w+)[( ].*<([\d.]+)>$", (self.folder / "trace").read_text()):
            theirs[name] += float(seconds)
        report = self.report("-i", "profile", "--wall", "--thread", "mc-*", "--thread", "memcached", warnings=True).data
        for wait in report["waits"]:
            ours[calls.get(wait["kind"])] += wait["seconds"]
        least = {**theirs, "clock_nanosleep": seconds_of_sleep_asked_for((self.folder / "trace").read_text())}
        for name, seconds in theirs.most_common(3):
            self.assert_between(ours[name], 0.9 * least[name], 1.1 * seconds)
