"""arctally and the other profilers: how each is built in and run, and what it gives."""
import ctypes.util
import dataclasses
import pathlib
import re
import shutil
import subprocess
import tempfile
from typing import Callable

from measure import Command

PLUGIN = subprocess.check_output(["arctally", "flags", "--plugin"], text=True).split()
GPERFTOOLS = ctypes.util.find_library("profiler")


@dataclasses.dataclass(frozen=True)
class Peer:
    name: str
    build: str  # a key of BUILDS
    gives: str
    lacks: str
    wrap: Callable[[list], Command] = Command
    is_installed: bool = True
    is_slow: bool = False  # so it runs once, alone, on the short input


def seconds_from_times(folder: pathlib.Path) -> float:
    children = (folder / "times").read_text().splitlines()[1]
    return sum(60 * int(minutes) + float(seconds) for minutes, seconds in re.findall(r"(\d+)m([\d.]+)s", children))


def under_perf(words: list) -> Command:
    """The shell's account of its child leaves out perf's own start and end."""
    return Command(["perf", "record", "-q", "-g", "--", "bash", "-c", '"$@" && times >times', "bash", *words],
                   {"LC_ALL": "C"}, seconds_from_times)


def under_gcov(words: list) -> Command:
    return Command(words, {"GCOV_PREFIX": ".", "GCOV_PREFIX_STRIP": "99"})


def under_callgrind(words: list, output: object = "callgrind.out") -> Command:
    return Command(["valgrind", "-q", "--tool=callgrind", f"--callgrind-out-file={output}", *words],
                   {"ARCTALLY_SIGNAL": "none", "ARCTALLY_CLASSIC": "off"})


def count_instructions(work: pathlib.Path, words: list) -> int:
    with tempfile.NamedTemporaryFile("r", dir=work, errors="replace") as output:
        under_callgrind(words, output.name).run(work)
        return int(re.search(r"^(?:summary|totals): (\d+)", output.read(), re.M)[1])


BUILDS = {
    "plain": [],
    "arctally": PLUGIN,
    "executable": [*PLUGIN, "-fplugin-arg-arctally-executable"],
    "source": [*PLUGIN, "-fplugin-arg-arctally-mode=source"],
    "blocks": [*PLUGIN, "-fplugin-arg-arctally-mode=blocks"],
    "dormant": [*PLUGIN, "-fplugin-arg-arctally-dormant"],
    "pg": ["-pg"],
    "arcs": ["-fprofile-arcs", "-fprofile-update=atomic"],
    "racy-arcs": ["-fprofile-arcs"],
}

ARCTALLY = Peer("arctally", "arctally", "exact calls and arcs; sampled stacks; threads, processes, libraries",
                "counts of inlined calls")
EXECUTABLE = Peer("arctally, `executable`", "executable", "the same", "objects that can go into a library")
BLOCKS = Peer("arctally, blocks mode", "blocks", "the same, and exact instructions and lines", "instructions of plain code")
SOURCE = Peer("arctally, source mode", "source", "the same, counted before inlining", "the optimized program's times")
DORMANT = Peer("arctally, dormant", "dormant", "nothing until it is asked to", "-")
WOKEN = Peer("arctally, woken", "dormant", "what arctally gives", "-", lambda words: Command(words, {"ARCTALLY_DIR": "profile"}))
PG = Peer("-pg", "pg", "calls and arcs; sampled self time", "libraries, safe threads, measured total time, any end but exit")
ARCS = Peer("-fprofile-arcs", "racy-arcs", "counts of branches and functions", "callers, time, safe threads, any end but exit",
            under_gcov)
PEERS = [
    ARCTALLY,
    EXECUTABLE,
    BLOCKS,
    SOURCE,
    DORMANT,
    WOKEN,
    PG,
    ARCS,
    Peer("-fprofile-arcs, atomic", "arcs", "exact counts of branches and functions", "callers, time, any end but exit",
         under_gcov),
    Peer("perf record -g", "plain", "sampled stacks, the kernel's too; no rebuild", "counts; stacks without frame pointers",
         under_perf, bool(shutil.which("perf"))),
    Peer("gperftools", "plain", "sampled stacks; no rebuild", "counts, any end but exit",
         lambda words: Command(words, {"LD_PRELOAD": GPERFTOOLS, "CPUPROFILE": "cpu.prof"}), bool(GPERFTOOLS)),
    Peer("uftrace", "pg", "every call in order, with its duration", "output of a bounded size",
         lambda words: Command(["uftrace", "record", "--no-libcall", *words]), bool(shutil.which("uftrace")), is_slow=True),
    Peer("callgrind", "plain", "exact calls, arcs and instructions; no rebuild", "time, parallel threads",
         under_callgrind, bool(shutil.which("valgrind")), is_slow=True),
]
RATE_PEERS = [
    Peer("run directly, at 250 Hz", "arctally", "", ""),
    Peer("with the fast start", "arctally", "", "", lambda words: Command(words, {"ARCTALLY_RATE": "auto"})),
    Peer("record -F 4000", "arctally", "", "",
         lambda words: Command(["arctally", "record", "-F", "4000", *words], {"ARCTALLY_CLASSIC": "off"})),
    Peer("perf record -F 4000 --call-graph dwarf", "plain", "", "",
         lambda words: Command(["perf", "record", "-q", "-F", "4000", "--call-graph", "dwarf", "--", *words]), bool(shutil.which("perf"))),
]
WITHOUT_WORK = Peer("the same, without library work", "blocks", "", "", lambda words: Command(words, {"ARCTALLY_LIBRARY": "off"}))
HEAP = Peer("with the heap", "arctally", "", "", lambda words: Command(words, {"ARCTALLY_HEAP": "on"}))
HEAP_PEERS = [
    ARCTALLY,
    HEAP,
    Peer("heaptrack", "plain", "", "", lambda words: Command(["heaptrack", "-o", "heaptrack", *words]), bool(shutil.which("heaptrack"))),
]
