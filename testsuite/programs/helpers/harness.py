"""Builds programs with the arctally on PATH, runs them, and reads their profiles back."""
import functools
import json
import os
import pathlib
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
import unittest

HERE = pathlib.Path(__file__).resolve().parents[1]
SOURCES = HERE / "sources"
INCLUDE = f"-I{HERE.parent.parent}/include"
CC = shlex.split(os.environ.get("CC", "gcc"))
CXX = shlex.split(os.environ.get("CXX", "g++"))
FC = shlex.split(os.environ.get("FC", "gfortran"))
EMULATOR = shlex.split(os.environ.get("EMULATOR", ""))
TARGET = subprocess.check_output([*CC, "-dumpmachine"], text=True).strip()
SPECS = subprocess.check_output(["arctally", "flags", "--target", TARGET], text=True).strip()
PLUGIN = subprocess.check_output(["arctally", "flags", "--plugin"], text=True).strip()
IS_X86 = TARGET.startswith("x86_64")

native_only = unittest.skipIf(EMULATOR, "the emulator cannot do this")
x86_only = unittest.skipUnless(IS_X86, "x86-64 only")
aarch64_only = unittest.skipIf(IS_X86, "AArch64 only")
needs_sve = unittest.skipUnless(EMULATOR or " sve" in pathlib.Path("/proc/cpuinfo").read_text(), "needs SVE")
root_only = unittest.skipUnless(os.geteuid() == 0, "needs root")


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return unittest.skipIf(missing, f"needs {' and '.join(missing)}")


def binutil(name):
    return shutil.which(f"{TARGET}-{name}") or name


@functools.lru_cache(maxsize=None)
def plain_build_works(*flags):
    with tempfile.TemporaryDirectory() as folder:
        pathlib.Path(folder, "probe.c").write_text("int main(void) { return 0; }")
        built = subprocess.run([*CC, *flags, "probe.c", "-o", "probe"], cwd=folder, capture_output=True)
        return built.returncode == 0 and subprocess.run([*EMULATOR, "./probe"], cwd=folder,
                                                        capture_output=True).returncode == 0


def status_field(pid, name):
    lines = pathlib.Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(line.split()[1] for line in lines if line.startswith(name + ":"))


def short_name(name):
    """Without a parameter list or a return type."""
    return name.replace("(anonymous namespace)::", "").split("(")[0].split(" ")[-1]


class Absent:
    """What a name that is not in the output gives. It equals only itself, and no sum or ordering accepts it."""

    def __repr__(self):
        return "ABSENT"


class Uncounted:
    """Expects no count for code that ran uncounted: it has a row, with null calls, only if a sample fell on it."""

    def __eq__(self, other):
        return other is None or other is ABSENT or other is self

    def __repr__(self):
        return "UNCOUNTED"


ABSENT, UNCOUNTED = Absent(), Uncounted()


class Figures(dict):
    """A number for each name, None where the output has null, and ABSENT where it has no row."""

    def __missing__(self, name):
        return ABSENT

    def add(self, name, value):
        """Rows of one name add up. The sum is None only if all of them are."""
        self[name] = value if self.get(name) is None else self[name] + (value or 0)

    def counted(self):
        return {name: value for name, value in self.items() if value is not None}


class Counts:
    """Calls by function and by (caller, callee)."""

    def __init__(self):
        self.calls = Figures()
        self.arcs = Figures()


class Report(Counts):
    def __init__(self, data):
        super().__init__()
        self.data = data
        self.warnings = data["warnings"]
        self.seconds = data["cpu_seconds"]
        self.share = Figures()
        self.total = Figures()
        self.arc_share = Figures()
        percent = 100 / self.seconds if self.seconds else 0
        names = {function["id"]: short_name(function["name"]) for function in data["functions"]}
        for function in data["functions"]:
            name = names[function["id"]]
            self.calls.add(name, function["calls"])
            self.share.add(name, function["self_seconds"] * percent)
            self.total.add(name, function["total_seconds"] * percent)
        for arc in data["arcs"]:
            ends = names[arc["caller"]], names[arc["callee"]]
            self.arcs.add(ends, arc["calls"])
            self.arc_share.add(ends, arc["seconds"] * percent)

    def rows(self, name):
        return [function for function in self.data["functions"] if short_name(function["name"]) == name]


class GprofOutput(Counts):
    """Reads a call graph in gprof's layout."""

    LINE = re.compile(r"(\[\d+\] +[\d.]+)? +(?:([\d.]+) +[\d.]+ +)?(?:(\d+)(?:[/+]\d+)? +)?(\S.*?) +(?:<cycle \d+> )?\[\d+\]$")

    def __init__(self, text):
        super().__init__()
        self.seconds = Figures()
        for entry in text.split("index % time")[1].split("\f")[0].split("-" * 47):
            callers = []
            for match in filter(None, map(self.LINE.match, entry.splitlines())):
                is_primary, seconds, count, name = match.groups()
                name = re.sub(r"^(\w+)\.(constprop|lto_priv|\d+$).*", r"\1", short_name(name))
                if is_primary:
                    self.seconds.add(name, float(seconds))
                    for caller, calls in callers:
                        self.calls.add(name, calls)
                        self.arcs.add((caller, name), calls)
                    break
                callers.append((name, int(count) if count else None))


class ProgramTest(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.folder = pathlib.Path(tempfile.mkdtemp(prefix="arctally-test-")).resolve()
        self.addCleanup(shutil.rmtree, self.folder, ignore_errors=True)
        self.environment = {name: value for name, value in os.environ.items()
                            if not name.startswith(("ARCTALLY_", "MAKE")) and
                            name not in ("GMON_OUT_PREFIX", "PROFDIR", "COLUMNS", "DEBUGINFOD_URLS")}
        self.environment.update(CPATH=str(HERE), ARCTALLY_VERIFY="1")

    def start(self, *command, env=None, **options):
        options = {"cwd": self.folder, "stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE,
                   "stderr": subprocess.PIPE, "text": True, "errors": "replace", **options}
        child = subprocess.Popen([str(word) for word in command], env={**self.environment, **(env or {})},
                                 start_new_session=True, **options)
        self.addCleanup(self.end_child, child)
        return child

    @staticmethod
    def end_child(child):
        if child.poll() is None:
            os.killpg(child.pid, signal.SIGKILL)
        child.__exit__(None, None, None)

    def command(self, *command, status=0, input=None, timeout=600, **options):
        child = self.start(*command, **({"stdin": subprocess.PIPE} if input else {}), **options)
        output, errors = child.communicate(input, timeout=timeout)
        if status is not None:
            self.assertEqual(child.returncode, status, f"{shlex.join(map(str, command))}\n{errors}")
        return subprocess.CompletedProcess(command, child.returncode, output, errors)

    def wait_until(self, condition, child=None):
        """Fails at once if `child`, which is to bring the condition about, ends first."""
        deadline = time.monotonic() + 120
        while not condition():
            self.assertIsNone(child and child.poll())
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name

    def source(self, text, name="p.c"):
        """Writes a program that may use KEEP, SPIN and the usual headers."""
        headers = "dlfcn pthread sched signal stdio stdlib string sys/mman sys/syscall sys/wait unistd keep spin"
        self.write(name, "".join(f"#include <{header}.h>\n" for header in headers.split()) + text)
        return name

    def assert_same_as_plain(self, *arguments, run=(), flags=SPECS, status=0):
        """Builds and runs a program both ways, and returns its output."""
        self.build(*arguments, output="plain", flags=None)
        self.build(*arguments, flags=flags)
        expected = self.run_program(*run, program="./plain", status=status).stdout
        self.assertEqual(self.run_program(*run, status=status).stdout, expected)
        return expected

    def require(self, *command):
        if self.command(*command, "true", status=None).returncode:
            self.skipTest(f"cannot run {' '.join(map(str, command))}")

    def require_flags(self, *flags):
        if not plain_build_works(*flags):
            self.skipTest(f"this toolchain cannot do {' '.join(flags)}")

    def build(self, *arguments, output="prog", flags=SPECS, status=0):
        """An argument that names a file in sources/ stands for it. `flags=None` makes a plain build."""
        words = [str(SOURCES / word if (SOURCES / word).is_file() else word) for word in arguments]
        suffixes = {pathlib.Path(word).suffix for word in words}
        compiler = CXX if ".cc" in suffixes else FC if ".f90" in suffixes else CC
        if not shutil.which(compiler[0]):
            self.skipTest(f"needs {compiler[0]}")
        result = self.command(*compiler, "-O2", "-D_GNU_SOURCE", *([flags] if flags else []), *words, "-o", output,
                              status=status)
        # mold's output can stay open for writing after the link has ended, and then can't be run. A copy always can.
        if "-fuse-ld=mold" in words and result.returncode == 0:
            os.replace(shutil.copy(self.folder / output, self.folder / "copy"), self.folder / output)
        return result

    def library(self, *arguments, output, flags=SPECS):
        self.build("-shared", "-fPIC", *arguments, output=output, flags=flags)

    def run_program(self, *arguments, program="./prog", **options):
        return self.command(*EMULATOR, program, *arguments, **options)

    def arctally(self, *arguments, **options):
        return self.command("arctally", *arguments, **options)

    def report(self, *arguments, warnings=False, cut_short=False):
        report = Report(json.loads(self.arctally("report", "--json", *arguments).stdout))
        if cut_short:
            self.assertIn("cut short", "".join(report.warnings[-1:]))
            report.warnings.pop()
        if not warnings:
            # qemu has only 32 timers, and no perf events.
            excused = ("no timer", "no perf event") if EMULATOR else ()
            self.assertEqual([text for text in report.warnings if not any(words in text for words in excused)], [])
        return report

    def gprof(self, program="prog", *files):
        output = self.command(binutil("gprof"), "-b", "-q", program, *(files or ["gmon.out"]))
        self.assertEqual(output.stderr, "")
        return GprofOutput(output.stdout)

    def names_in(self, folder="."):
        return sorted(path.name for path in (self.folder / folder).iterdir())

    def assert_counts(self, counts, expected):
        """A key is a function's name, or a (caller, callee) pair."""
        found = {key: (counts.arcs if isinstance(key, tuple) else counts.calls)[key] for key in expected}
        self.assertEqual(found, expected)

    def assert_between(self, value, low, high):
        self.assertTrue(low <= value <= high, f"{value} is not between {low} and {high}")

    def assert_expectations(self, report, lines):
        """Each line is `calls F N`, `arc CALLER CALLEE N`, `share F LOW HIGH` or `total F LOW HIGH`.

        N is a number, `absent` or `uncounted`."""
        self.assert_counts(report, expected_counts(lines))
        for kind, name, low, high in (line.split() for line in lines if line.startswith(("share ", "total "))):
            self.assert_between(round(getattr(report, kind)[name], 1), float(low), float(high))


def expected_counts(lines):
    rows = [line.split() for line in lines if line.startswith(("calls ", "arc "))]
    assert rows, "nothing is expected"
    special = {"absent": ABSENT, "uncounted": UNCOUNTED}
    return {words[1] if words[0] == "calls" else (words[1], words[2]): special.get(words[-1]) or int(words[-1]) for words in rows}


def add_tests(cls, method, variants):
    """Adds a test to `cls` for each name and tuple of arguments in `variants`."""
    for name, arguments in variants.items():
        setattr(cls, "test_" + re.sub(r"\W+", "_", name), lambda self, arguments=arguments: method(self, *arguments))
