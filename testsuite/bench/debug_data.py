"""What names, lines and inlined frames cost: in a report on much DWARF, and at the end of `record`."""
import pathlib
import re
import shutil
import subprocess
import time
from typing import Iterator, NamedTuple

from costs import build_each
from measure import mean_of, ratio_of
from peers import PLUGIN
from workloads import DRIVERS, Workload, compiler, yaml_cpp

DWARF_BYTES = 100_000_000


class Cost(NamedTuple):
    seconds: float  # on the wall clock
    peak_megabytes: float


def dwarf_bytes(file: pathlib.Path) -> int:
    return sum(map(int, re.findall(r"^\.debug\S+ +(\d+)", subprocess.check_output(["size", "-A", file], text=True), re.M)))


def build_large(folder: pathlib.Path) -> pathlib.Path:
    """Private copies of yaml-cpp, which all run, so that samples fall all over the debug data."""
    def run(*words: object) -> None:
        subprocess.run(words, cwd=folder, check=True)

    one = yaml_cpp(folder).build(folder / "one", [*PLUGIN, "-g", "-fno-gnu-unique"])
    run("ld", "-r", "--force-group-allocation", *sorted(one.parent.glob("*.o")), "-o", "whole.o")
    names = [f"copy_{number}" for number in range(DWARF_BYTES * 5 // 4 // dwarf_bytes(one) + 1)]
    for name in names:
        run("objcopy", f"--redefine-sym=main={name}", f"--keep-global-symbol={name}", "whole.o", f"{name}.o")
    (folder / "main.c").write_text("".join(f"int {name}(int, char **);\n" for name in names) +
                                   f"int main(int n, char **w) {{ return {' + '.join(f'{name}(n, w)' for name in names)}; }}\n")
    run(*compiler(), *PLUGIN, "-g", "-c", "main.c")
    run(*compiler(is_cxx=True), "main.o", *(f"{name}.o" for name in names), "-o", "program")
    assert dwarf_bytes(folder / "program") >= DWARF_BYTES
    return folder / "program"


def cost_of(launcher: pathlib.Path, folder: pathlib.Path, words: list[str]) -> Cost:
    """The memory is that of the largest process. The output has to show inlined functions."""
    start = time.perf_counter()
    output = subprocess.check_output([launcher, shutil.which(words[0]), *words[1:]], cwd=folder, stderr=subprocess.DEVNULL)
    seconds = time.perf_counter() - start
    assert b"(inlined)" in output, f"{words} shows no inlined function"
    return Cost(seconds, int(output.split()[-1]) * 1024 / 1e6)


def report_rows(work: pathlib.Path, rounds: int) -> Iterator[list[str]]:
    """Both tools sample one run at one rate. The profile holds no lines, so each report reads the DWARF."""
    [launcher] = build_each(work, DRIVERS / "peak-memory.c", builds=("plain",))
    folder = work / "debug-data"
    folder.mkdir(parents=True, exist_ok=True)
    program = build_large(folder)
    shutil.rmtree(folder / "arctally.data", ignore_errors=True)
    subprocess.run(["perf", "record", "-q", "-N", "-F", "250", "--call-graph", "dwarf", program], cwd=folder,
                   stdout=subprocess.DEVNULL, check=True)
    pairs = [[cost_of(launcher, folder, words)
              for words in (["arctally", "report", "--inline"], ["perf", "report", "-i", "perf.data", "--inline", "--stdio"])]
             for _ in range(rounds)]
    yield [f"{dwarf_bytes(program) / 1e6:.0f} MB of DWARF", "seconds", "peak memory, MB"]
    for name, costs in zip(("arctally report --inline", "perf report --inline"), zip(*pairs)):
        yield [name, f"{mean_of([cost.seconds for cost in costs])}", f"{max(cost.peak_megabytes for cost in costs):.0f}"]
    yield ["perf against arctally", f"{ratio_of([theirs.seconds / ours.seconds for ours, theirs in pairs]):.1f}", "-"]


def seconds_after_exit(folder: pathlib.Path, words: list) -> float:
    """From the end of the recorded command to the end of `record`."""
    subprocess.run(["arctally", "record", "--", "sh", "-c", '"$@" && date +%s.%N >ended', "sh", *words], cwd=folder,
                   stdout=subprocess.DEVNULL, check=True)
    return time.time() - float((folder / "ended").read_text())


def record_rows(work: pathlib.Path, workloads: dict[str, Workload], rounds: int) -> Iterator[list[str]]:
    yield ["program, with -g", "seconds"]
    for name, workload in workloads.items():
        program = workload.build(work / name / "arctally-g", [*PLUGIN, "-g"])
        yield [name, f"{mean_of([seconds_after_exit(program.parent, [program, *workload.arguments]) for _ in range(rounds)])}"]
