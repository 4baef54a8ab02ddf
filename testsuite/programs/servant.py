"""Drives sources/servant.c, a program that works only when it is told to."""
import pathlib
import subprocess

from harness import ABSENT, EMULATOR, SPECS, ProgramTest

DORMANT = "-fplugin-arg-arctally-dormant"
OK, UNAVAILABLE, NOT_STARTED, ALREADY, NOT_FOUND, INVALID, FAILED, NO_REGION = range(0, -8, -1)
STATE_UNAVAILABLE, STATE_DORMANT, STATE_ON, STATE_OFF, STATE_STOPPED = range(5)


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
