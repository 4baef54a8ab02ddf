"""Compares blocks mode's instructions with callgrind's on the plain build, in total and for the 20 largest
functions, and its line counts with gcov's at -O0. Fails if instructions differ by over 3.5%, or over 1% of the lines do.
With library work, the whole program has to be within 15%."""
import argparse
import collections
import json
import pathlib
import re
import subprocess
import sys

from measure import in_parallel, print_table
from peers import BUILDS, count_instructions, under_callgrind
from workloads import DRIVERS, UNTUNED, WORKLOADS, Workload

# The plain build may keep a value in r11 across a call, which saves 3.1% of a function of SQLite's.
INSTRUCTION_TOLERANCE = 3.5
LINE_TOLERANCE = 1.0
WHOLE_TOLERANCE = 15.0

PROGRAMS = {**WORKLOADS, "yaml-cpp": UNTUNED["yaml-cpp"]}

Counts = collections.Counter[str]

# Lua seeds its hashes with the time and with addresses, and both seed their sorts.
SAME_EVERY_RUN = {"Lua": ["-Dluai_makeseed(L)=1", "-Dl_randomizePivot()=1", "-DSTRCACHE_N=1", "-DSTRCACHE_M=1"],
                  "Duktape": ["-include", str(DRIVERS / "duktape-steady.h")]}


def source_name(symbol: str) -> str:
    """Without clone suffixes, and without the depth that callgrind gives to recursion."""
    return re.split(r"[.']| \[clone", symbol)[0]


def repeating_instructions(program: pathlib.Path) -> dict[int, int]:
    """The address of each `rep` instruction, with that of the next one."""
    listing = subprocess.check_output(["objdump", "-d", "--no-show-raw-insn", program], text=True)
    return {int(address, 16): int(following, 16)
            for address, following in re.findall(r"(\w+):\trep\w* (?:movs|stos|cmps|scas).*\n *(\w+):", listing)}


def callgrind_instructions(program: pathlib.Path, arguments: list[str]) -> tuple[Counts, Counts]:
    """By function: as callgrind has them, with every round of a `rep`, and as a processor does, with each `rep` once."""
    output = program.parent / "callgrind.out"
    command = under_callgrind([program, *arguments], output)
    command.words[2:2] = ["--compress-strings=no", "--compress-pos=no", "--dump-instr=yes", "--dump-line=no"]
    command.run(program.parent)
    counts: Counts = collections.Counter()
    at: collections.Counter[tuple[str, int]] = collections.Counter()
    module = function = ""
    is_call_cost = False
    for line in output.read_text(errors="replace").splitlines():
        if line.startswith("ob="):
            module = line[3:]
        elif line.startswith("fn="):
            function = source_name(line[3:])
        elif line.startswith("0x") and not is_call_cost and module == str(program):
            address, count = line.split()
            counts[function] += int(count)
            at[function, int(address, 16)] += int(count)
        is_call_cost = line.startswith("calls=")
    retired, following = counts.copy(), repeating_instructions(program)
    for (function, place), runs in at.items():
        if place in following:
            retired[function] -= runs - min(runs, at[function, following[place]])
    return counts, retired


def our_report(program: pathlib.Path, arguments: list[str], *options: str) -> dict:
    profile = program.parent / "profile"
    subprocess.run(["arctally", "record", "-o", profile, program, *arguments], cwd=program.parent, check=True,
                   capture_output=True)
    return json.loads(subprocess.check_output(["arctally", "report", "--json", "-i", profile, *options]))


def instructions_by_name(report: dict) -> Counts:
    counts: Counts = collections.Counter()
    for function in report["functions"]:
        counts[source_name(function["name"])] += function["instructions"] or 0
    return counts


def gap(ours: int, theirs: int) -> float:
    return 100 * (ours - theirs) / theirs


def gaps(ours: Counts, theirs: Counts) -> tuple[str, float]:
    """In total and for the worst of the 20 largest functions: as text, and the wider of the two."""
    total = gap(ours.total(), theirs.total())
    worst, name = max(((gap(ours[name], count), name) for name, count in theirs.most_common(20)), key=lambda pair: abs(pair[0]))
    return f"{total:+.2f}%; {worst:+.2f}% in `{name.split('(')[0]}`", max(abs(total), abs(worst))


def compare_instructions(name: str, workload: Workload, work: pathlib.Path) -> tuple[list[str], bool]:
    flags = SAME_EVERY_RUN.get(name, [])
    theirs, retired = callgrind_instructions(workload.build(work / "steady-plain", flags), workload.short_arguments)
    ours = instructions_by_name(our_report(workload.build(work / "steady-blocks", flags + BUILDS["blocks"]),
                                           workload.short_arguments))
    (work / "instructions.txt").write_text("".join(
        f"{gap(ours[function], count):+.2f}% {ours[function]} {count} {function}\n" for function, count in retired.most_common(20)))
    text, widest = gaps(ours, retired)
    return [name, f"{theirs.total():,}", gaps(ours, theirs)[0], text], widest <= INSTRUCTION_TOLERANCE


def compare_whole(name: str, workload: Workload, work: pathlib.Path) -> tuple[list[str], bool]:
    flags, arguments = SAME_EVERY_RUN.get(name, []), workload.short_arguments or ["4"]
    theirs = count_instructions(work, [workload.build(work / "steady-plain", flags), *arguments])
    report = our_report(workload.build(work / "steady-blocks", flags + BUILDS["blocks"]), arguments)
    own, both = gap(report["instructions"], theirs), gap(report["instructions"] + report["library_instructions"], theirs)
    return [name, f"{theirs:,}", f"{own:+.1f}%", f"{both:+.1f}%"], abs(both) <= WHOLE_TOLERANCE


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
    different = {place: (ours[place], count) for place, count in theirs.items() if place in ours and ours[place] != count}
    (program.parent / "different.txt").write_text(
        "".join(f"{file}:{line} {counts}\n" for (file, line), counts in sorted(different.items())))
    share = 100 * len(different) / len(theirs)
    return [name, f"{len(theirs):,}", f"{len(different)} ({share:.2f}%)", f"{len(theirs.keys() - ours.keys())}"], share <= LINE_TOLERANCE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=pathlib.Path, required=True, help="a folder for the builds")
    parser.add_argument("--only", choices=PROGRAMS, action="append")
    options = parser.parse_args()

    folders = {name: options.work.resolve() / name for name in options.only or PROGRAMS}
    for folder in folders.values():
        folder.mkdir(parents=True, exist_ok=True)
    workloads = {name: PROGRAMS[name](folder) for name, folder in folders.items()}
    agrees = True
    for compare, title, heading in (
            (compare_instructions, "Instructions against callgrind's",
             ["callgrind's", "in total; the worst of 20", "with each `rep` as one"]),
            (compare_whole, "The whole program's instructions against callgrind's", ["callgrind's", "own", "with library work"]),
            (compare_lines, "Line counts against gcov's, at -O0",
             ["lines that ran", "with another count", "without code, such as labels"])):
        names = [name for name in reversed(folders) if name in WORKLOADS or compare is compare_whole]
        results = in_parallel(lambda name, compare=compare: compare(name, workloads[name], folders[name]), names)
        print_table(title, [["program", *heading], *(row for row, _ in reversed(results))])
        agrees &= all(is_close for _, is_close in results)
    sys.exit(not agrees)


if __name__ == "__main__":
    main()
