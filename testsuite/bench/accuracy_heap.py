"""Compares `record --heap` with DHAT's totals, and with heaptrack's peak and callers. Fails if allocations or bytes differ by over 0.1%,
the peak by over 5%, or the share of one of the ten largest callers by over 3 points.

Both peers also see what libraries allocate before the program's first module starts, so an empty program's figures are taken off theirs."""
import argparse
import collections
import json
import pathlib
import re
import shutil
import subprocess
import sys

from measure import in_parallel, print_table
from peers import PLUGIN
from workloads import DRIVERS, Workload, fetch, sqlite, yaml_cpp

# heaptrack can't see the functions that tail calls have left.
FLAGS = ["-fno-optimize-sibling-calls", "-pthread"]
NOT_OWN = re.compile(r"(.* )?(std::|__gnu_cxx::)|operator new|(m|c|re)alloc$")

Shares = collections.Counter[str]


def ninja(work: pathlib.Path) -> Workload:
    source = fetch("ninja-build") / "src"
    (work / "build.ninja").write_text("rule touch\n  command = touch $out $flags\n" + "".join(
        f"build out/{n % 50}/file{n}.o: touch{f' out/{n // 2 % 50}/file{n // 2}.o' * bool(n)}\n  flags = -DNUMBER={n}\n"
        for n in range(30000)))
    others = r"test|bench|win32|browse|\.in\.|^ninja\.cc"
    return Workload([*(path for path in sorted(source.glob("*.cc")) if not re.search(others, path.name)), source / "ninja.cc"],
                    [f"-iquote{source}"], ["-f", str(work / "build.ninja"), "-t", "commands"], is_cxx=True)


def sqlite_in_threads(work: pathlib.Path) -> Workload:
    workload = sqlite(work)
    return Workload([workload.sources[0], DRIVERS / "sqlite-threads.c"], [*workload.flags, "-DSTEADY_PEAK"], ["4"])


def yaml_once(work: pathlib.Path) -> Workload:
    workload = yaml_cpp(work)
    workload.arguments = ["4"]
    return workload


PROGRAMS = {"ninja": ninja, "yaml-cpp": yaml_once, "SQLite": sqlite_in_threads}


def run(folder: pathlib.Path, *words: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run([str(word) for word in words], cwd=folder, check=True, capture_output=True, text=True, errors="replace")


def dhat_totals(words: list) -> list[int]:
    said = run(words[0].parent, "valgrind", "--tool=dhat", "--dhat-out-file=dhat.out", *words).stderr.replace(",", "")
    return [int(number) for number in re.search(r"Total: +(\d+) bytes in (\d+) blocks", said).groups()]


def by_caller(folded: str) -> Shares:
    """By the innermost function that is the program's own, without its parameters."""
    sums: Shares = collections.Counter()
    for line in folded.splitlines():
        stack, count = line.rsplit(" ", 1)
        names = [re.sub(r"\[abi:\w+\]", "", re.split(r"[(<.]", name.replace("(anonymous namespace)::", ""))[0]).strip()
                 for name in stack.split(";")]
        sums[next((name.split()[-1] for name in reversed(names) if name and not NOT_OWN.match(name)), "")] += int(count)
    return sums


def heaptrack_stacks(words: list) -> dict[str, Shares]:
    folder = words[0].parent
    run(folder, "heaptrack", "-o", "heaptrack", *words)
    stacks = {}
    for metric in "allocations", "peak":
        run(folder, "heaptrack_print", "-f", next(folder.glob("heaptrack.*")), "--flamegraph-cost-type", metric, "-F", "folded")
        stacks[metric] = by_caller((folder / "folded").read_text(errors="replace"))
    return stacks


def widest_gap(ours: Shares, theirs: Shares) -> float:
    return max(abs(100 * ours[name] / ours.total() - 100 * count / theirs.total()) for name, count in theirs.most_common(10))


def compare(name: str, work: pathlib.Path) -> tuple[list[str], bool]:
    work.mkdir(parents=True, exist_ok=True)
    workload = PROGRAMS[name](work)
    plain = [workload.build(work / "heap-plain", FLAGS), *workload.arguments]
    program = workload.build(work / "heap", FLAGS + PLUGIN)
    empty = [Workload([DRIVERS / "empty.c"], ["-Wl,--no-as-needed"], [], workload.is_cxx).build(work / "heap-empty", [])]
    size, count = (whole - start for whole, start in zip(dhat_totals(plain), dhat_totals(empty)))
    early = heaptrack_stacks(empty)
    theirs = {metric: stacks - early[metric] for metric, stacks in heaptrack_stacks(plain).items()}

    run(program.parent, "arctally", "record", "--heap", program, *workload.arguments)
    report = json.loads(run(program.parent, "arctally", "report", "--json").stdout)
    gaps = [100 * (ours - other) / other for ours, other in
            ((report["allocations"], count), (report["allocated_bytes"], size), (report["peak_bytes"], theirs["peak"].total()))]
    points = [widest_gap(by_caller(run(program.parent, "arctally", "export", "-f", "folded", "--metric", metric).stdout), stacks)
              for metric, stacks in theirs.items()]
    return ([name, f"{report['allocations']:,} and {count:,}", f"{report['allocated_bytes']:,} and {size:,}", f"{gaps[2]:+.1f}%",
             *(f"{gap:.1f}" for gap in points)], max(map(abs, gaps[:2])) <= 0.1 and abs(gaps[2]) <= 5 and max(points) <= 3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=pathlib.Path, required=True, help="a folder for the builds")
    parser.add_argument("--only", choices=PROGRAMS, action="append")
    options = parser.parse_args()

    if missing := [program for program in ("valgrind", "heaptrack") if not shutil.which(program)]:
        print(f"skipped: the heap's accuracy needs {' and '.join(missing)}")
        return
    results = in_parallel(lambda name: compare(name, options.work.resolve() / name), options.only or PROGRAMS)
    print_table("The heap against DHAT and heaptrack",
                [["program", "allocations: ours and DHAT's", "their bytes", "peak against heaptrack's",
                  "worst of ten callers' allocations, in points", "the same for the peak"], *(row for row, _ in results)])
    sys.exit(not all(is_close for _, is_close in results))


if __name__ == "__main__":
    main()
