"""Compares blocks mode's instructions with callgrind's on the plain build, in total and for the 20 largest
functions, and its line counts with gcov's at -O0. Fails if instructions differ by over 3%, or over 2% of the lines do."""
import argparse
import collections
import json
import pathlib
import re
import subprocess
import sys

from measure import in_parallel, print_table
from peers import BUILDS, under_callgrind
from workloads import WORKLOADS, Workload

INSTRUCTION_TOLERANCE = 3.0
LINE_TOLERANCE = 2.0

# Lua and Duktape seed their hashes with the time and with addresses, and SQLite draws random numbers.
SAME_EVERY_RUN = {"Lua": ["-Dluai_makeseed(L)=1", "-Dl_randomizePivot()=1"]}


def source_name(symbol: str) -> str:
    """Without clone suffixes, and without the depth that callgrind gives to recursion."""
    return re.split(r"[.']| \[clone", symbol)[0]


def callgrind_instructions(program: pathlib.Path, arguments: list[str]) -> collections.Counter[str]:
    output = program.parent / "callgrind.out"
    command = under_callgrind([program, *arguments], output)
    command.words[2:2] = ["--compress-strings=no"]
    command.run(program.parent)
    counts: collections.Counter[str] = collections.Counter()
    module = function = ""
    is_call_cost = False
    for line in output.read_text(errors="replace").splitlines():
        if line.startswith("ob="):
            module = line[3:]
        elif line.startswith("fn="):
            function = source_name(line[3:])
        elif re.match(r"[\d+*-]", line) and not is_call_cost and module == str(program):
            counts[function] += int(line.split()[1])
        is_call_cost = line.startswith("calls=")
    return counts


def our_report(program: pathlib.Path, arguments: list[str], *options: str) -> dict:
    profile = program.parent / "profile"
    subprocess.run(["arctally", "record", "-o", profile, program, *arguments], cwd=program.parent, check=True,
                   capture_output=True)
    return json.loads(subprocess.check_output(["arctally", "report", "--json", "-i", profile, *options]))


def gap(ours: int, theirs: int) -> float:
    return 100 * (ours - theirs) / theirs


def compare_instructions(name: str, workload: Workload, work: pathlib.Path) -> tuple[list[str], bool]:
    flags = SAME_EVERY_RUN.get(name, [])
    theirs = callgrind_instructions(workload.build(work / "steady-plain", flags), workload.short_arguments)
    ours: collections.Counter[str] = collections.Counter()
    for function in our_report(workload.build(work / "steady-blocks", flags + BUILDS["blocks"]),
                               workload.short_arguments)["functions"]:
        ours[source_name(function["name"])] += function["instructions"] or 0
    total = gap(ours.total(), theirs.total())
    gaps = {function: gap(ours[function], count) for function, count in theirs.most_common(20)}
    worst = max(gaps, key=lambda function: abs(gaps[function]))
    return ([name, f"{theirs.total():,}", f"{total:+.2f}%", f"{gaps[worst]:+.2f}% in `{worst.split('(')[0]}`"],
            max(abs(total), abs(gaps[worst])) <= INSTRUCTION_TOLERANCE)


def gcov_lines(folder: pathlib.Path) -> collections.Counter[tuple[str, int]]:
    counts: collections.Counter[tuple[str, int]] = collections.Counter()
    for data in folder.glob("*.gcda"):
        for file in json.loads(subprocess.check_output(["gcov", "--json-format", "--stdout", data], cwd=folder))["files"]:
            for line in file["lines"]:
                counts[pathlib.Path(file["file"]).name, line["line_number"]] += line["count"]
    return counts


def compare_lines(name: str, workload: Workload, work: pathlib.Path) -> tuple[list[str], bool]:
    """One run feeds both, so that nothing random can come between them."""
    program = workload.build(work / "lines", ["-O0", "-g", "--coverage", *BUILDS["blocks"]])
    for stale in program.parent.glob("*.gcda"):
        stale.unlink()
    ours: collections.Counter[tuple[str, int]] = collections.Counter()
    for group in our_report(program, workload.short_arguments, "--by", "line")["groups"]:
        ours[pathlib.Path(group["file"]).name, group["line"]] += group["executions"] or 0
    theirs = +gcov_lines(program.parent)
    different = {place: (ours[place], count) for place, count in theirs.items() if ours[place] != count}
    (program.parent / "different.txt").write_text(
        "".join(f"{file}:{line} {counts}\n" for (file, line), counts in sorted(different.items())))
    share = 100 * len(different) / len(theirs)
    return [name, f"{len(theirs):,}", f"{len(different)} ({share:.2f}%)"], share <= LINE_TOLERANCE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=pathlib.Path, required=True, help="a folder for the builds")
    parser.add_argument("--only", choices=WORKLOADS, action="append")
    options = parser.parse_args()

    folders = {name: options.work.resolve() / name for name in options.only or WORKLOADS}
    for folder in folders.values():
        folder.mkdir(parents=True, exist_ok=True)
    workloads = {name: WORKLOADS[name](folder) for name, folder in folders.items()}
    agrees = True
    for compare, title, heading in (
            (compare_instructions, "Instructions against callgrind's", ["callgrind's", "in total", "the worst of 20"]),
            (compare_lines, "Line counts against gcov's, at -O0", ["lines that ran", "with another count"])):
        results = in_parallel(lambda name, compare=compare: compare(name, workloads[name], folders[name]), reversed(folders))
        print_table(title, [["program", *heading], *(row for row, _ in reversed(results))])
        agrees &= all(is_close for _, is_close in results)
    sys.exit(not agrees)


if __name__ == "__main__":
    main()
