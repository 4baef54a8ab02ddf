"""Drives sources/servant.c, a program that works only when it is told to."""
import contextlib
import os
import pathlib
import re
import select
import signal
import subprocess

from harness import ABSENT, EMULATOR, SOURCES, SPECS, TARGET, ProgramTest, status_field

DORMANT = "-fplugin-arg-arctally-dormant"
OK, UNAVAILABLE, NOT_STARTED, ALREADY, NOT_FOUND, INVALID, FAILED, NO_REGION = range(0, -8, -1)
STATE_UNAVAILABLE, STATE_DORMANT, STATE_ON, STATE_OFF, STATE_STOPPED = range(5)
REQUESTS = """#define SAY(text) (void)!write(1, text "\\n", sizeof text)
    #define EACH_REQUEST for (char byte = (SAY("ready"), 0); read(0, &byte, 1) == 1; SAY("done"))
    """


def children_of(pid):
    return [int(word) for word in pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def is_code_as_in_file(pid, name):
    """Returns that, and the KB of that code which the process does not share."""
    lines = pathlib.Path(f"/proc/{pid}/smaps").read_text().splitlines()
    index, (span, _, offset, _, _, path) = next((index, line.split()) for index, line in enumerate(lines)
                                                if " r-xp " in line and line.endswith("/" + name))
    start, end = (int(address, 16) for address in span.split("-"))
    with open(f"/proc/{pid}/mem", "rb") as memory, open(path, "rb") as file:
        memory.seek(start)
        file.seek(int(offset, 16))
        is_equal = memory.read(end - start) == file.read(end - start).ljust(end - start, b"\0")
    return is_equal, next(int(line.split()[1]) for line in lines[index:] if line.startswith("Anonymous:"))


class Servant:
    def __init__(self, child):
        self.child = child
        self.pid = child.pid

    def tell(self, *lines):
        """Returns the answers."""
        answers = []
        for line in lines:
            self.child.stdin.write(line + "\n")
            self.child.stdin.flush()
            answers.append(int(self.child.stdout.readline()))
        return answers

    def finish(self):
        """Returns what it wrote to stderr."""
        errors = self.child.communicate()[1]
        assert self.child.returncode == 0, errors
        return errors

    def kill(self):
        self.child.kill()
        self.child.wait()


class ServantTest(ProgramTest):
    def build_servant(self, *arguments, flags=SPECS):
        self.build("servant.c", "-pthread", *arguments, flags=flags)

    def servant(self, **environment):
        if not (self.folder / "prog").exists():
            self.build_servant()
        servant = Servant(self.start(*EMULATOR, "./prog", stdin=subprocess.PIPE, env=environment))
        servant.tell("work 0")
        return servant

    def ctl(self, *arguments, **options):
        return self.arctally("ctl", *arguments, **options)

    def assert_work(self, counts, calls):
        """`calls` rounds of work(), given in even lots. With none, the functions have no rows."""
        half = calls // 2 or ABSENT
        calls = calls or ABSENT
        self.assert_counts(counts, {"leaf": calls, ("work", "leaf"): calls, ("work", "even"): half, ("work", "odd"): half})


class WakingTest(ServantTest):
    def dormant_flags(self):
        return self.arctally("flags", "--dormant", "--target", TARGET).stdout.strip()

    def dormant_servant(self, *arguments):
        self.build_servant(*arguments, flags=self.dormant_flags())
        return self.servant()

    def build_dormant(self, text, *arguments, name="p.c", **options):
        """The program may use SAY, and EACH_REQUEST for a loop that answers each byte of its input."""
        self.build(self.source(REQUESTS + text, name), "-pthread", "-g", f"-I{SOURCES}", *arguments, flags=self.dormant_flags(), **options)

    def serve(self, *command, **options):
        child = self.start(*(command or ["./prog"]), stdin=subprocess.PIPE, **options)
        self.assertEqual(child.stdout.readline(), "ready\n")
        return child

    def ask(self, child, requests="x"):
        for request in requests:
            child.stdin.write(request)
            child.stdin.flush()
            self.assertEqual(child.stdout.readline(), "done\n")

    def assert_ends_well(self, child, output=""):
        self.assertEqual((*child.communicate(timeout=60), child.returncode), (output, "", 0))

    def wait_until_blocked(self, process):
        self.wait_until(lambda: status_field(process.pid, "State") == "S")

    def wake(self, process, directory="profile", **options):
        return self.ctl("wake", "--pid", process.pid, "-o", directory, **options)

    def sleep(self, process, **options):
        return self.ctl("sleep", "--pid", process.pid, **options)

    def population(self):
        """The profile's numbers of processes and of threads."""
        info = self.arctally("info", "-i", "profile").stdout
        return tuple(int(re.search(rf"(?m)^{word}: +(\d+)", info)[1]) for word in ("processes", "threads"))

    def record(self, *arguments, runner=()):
        """Returns once it says that it is recording, which it does on a terminal. `messages` gets what it says."""
        reader, writer = os.openpty()
        recorder = self.start(*runner, "arctally", "record", "-o", "profile", *arguments, stderr=writer, env={"TERM": "dumb"})
        os.close(writer)
        self.addCleanup(os.close, reader)
        recorder.terminal, recorder.messages = reader, ""
        while "recording;" not in recorder.messages:
            self.assertTrue(select.select([reader], [], [], 60)[0], recorder.messages)
            recorder.messages += os.read(reader, 4096).decode()
        return recorder

    def end_recording(self, recorder, pid=None):
        """Returns all that it has said."""
        os.kill(pid or recorder.pid, signal.SIGINT)
        self.assertEqual(recorder.wait(timeout=60), 0)
        with contextlib.suppress(OSError):
            while select.select([recorder.terminal], [], [], 0)[0]:
                recorder.messages += os.read(recorder.terminal, 4096).decode()
        return recorder.messages
