"""Compares inclusive shares of own and library instructions with callgrind's on the plain build. Ours rest partly on samples, so the
program is repeated until it has run for some seconds. Fails if one of the ten largest shares, on either side, then
differs by over 3 points. The gaps of single runs are shown too."""
import argparse
import collections
import json
import math
import pathlib
import re
import statistics
import subprocess
import sys

from accuracy_blocks import PROGRAMS, SAME_EVERY_RUN, Counts, our_report, source_name
from measure import in_parallel, print_table
from peers import BUILDS, under_callgrind
from workloads import UNTUNED, WORKLOADS, Workload

TOLERANCE = 3.0
LARGEST, MANY = 10, 50
SINGLE_RUNS = 5
DEEPEST_STACK = 1000

# Instructions by the module that has them, and by the symbols on their stack.
Stacks = collections.Counter[tuple[str, frozenset[str]]]


def usual_name(symbol: str) -> str:
    """A constructor or destructor has two symbols at one address, and the two tools choose differently."""
    return re.sub(r"([CD])[12](?=[EI])", r"\g<1>1", source_name(symbol))


def callgrind_stacks(program: pathlib.Path, arguments: list[str]) -> tuple[Stacks, set[str]]:
    """Also returns the program's own symbols.

    Callgrind's inclusive figures count a recursion once for each round. So this has it name each function by its whole
    stack, and reads only self costs. Like ours, those stacks keep a function that has left by a tail call."""
    output = program.parent / "stacks.out"
    command = under_callgrind([program, *arguments], output)
    command.words[2:2] = [f"--separate-callers={DEEPEST_STACK}", "--separate-recs=1", "--demangle=no", "--dump-line=no"]
    command.run(program.parent)
    stacks: Stacks = collections.Counter()
    own: set[str] = set()
    names: dict[tuple[str, str], str] = {}
    module, stack, is_call_cost = "", frozenset(), False
    with output.open(errors="replace") as lines:
        for line in lines:
            if named := re.match(r"(c?)(ob|fn)=\((\d+)\) ?(.*)", line):
                is_callee, kind, number, name = named.groups()
                name = names.setdefault((kind, number), name)
                if kind == "ob" and not is_callee:
                    module = name
                elif not is_callee:
                    symbols = [usual_name(symbol) for symbol in name.split("'")]
                    assert len(symbols) <= DEEPEST_STACK, f"callgrind has cut off a stack of {symbols[0]}"
                    stack = frozenset(symbols)
                    own.update(symbols[:1] if module == str(program) else [])
            elif line[0] in "0123456789+-*" and not is_call_cost:
                stacks[module, stack] += int(line.split()[-1])
            is_call_cost = line.startswith("calls=")
    return stacks, own


def callgrind_shares(program: pathlib.Path, arguments: list[str]) -> Counts:
    stacks, own = callgrind_stacks(program, arguments)
    totals: Counts = collections.Counter()
    for (_, stack), count in stacks.items():
        for symbol in stack & own - {"(below main)"}:
            totals[symbol] += count
    return as_shares(totals, stacks.total())


def our_shares(report: dict) -> Counts:
    totals: Counts = collections.Counter()
    for function in report["functions"]:
        if function["instructions"] is not None:
            symbol = usual_name(function["symbol"])
            totals[symbol] = max(totals[symbol], function["total_instructions"] + function["total_library_instructions"])
    return as_shares(totals, report["instructions"] + report["library_instructions"])


def as_shares(totals: Counts, whole: int) -> Counts:
    return collections.Counter({symbol: 100 * total / whole for symbol, total in totals.items()})


def widest_gap(ours: Counts, theirs: Counts, count: int) -> tuple[float, str]:
    return max((abs(ours[symbol] - theirs[symbol]), symbol) for symbol, _ in theirs.most_common(count) + ours.most_common(count))


def compare(name: str, workload: Workload, work: pathlib.Path, seconds: float) -> tuple[list[str], bool]:
    flags, arguments = SAME_EVERY_RUN.get(name, []), workload.short_arguments or workload.arguments
    theirs = callgrind_shares(workload.build(work / "steady-plain", flags), arguments)
    program = workload.build(work / "steady-blocks", flags + BUILDS["blocks"])
    singles = [our_report(program, arguments) for _ in range(SINGLE_RUNS)]
    length = statistics.median(report["cpu_seconds"] for report in singles)
    profile = work / "repeated"
    subprocess.run(["arctally", "record", "--repeat", str(math.ceil(seconds / length)), "-o", profile, program, *arguments],
                   cwd=program.parent, check=True, capture_output=True)
    report = json.loads(subprocess.check_output(["arctally", "report", "--json", "-i", profile]))
    ours = our_shares(report)
    (work / "shares.txt").write_text("".join(
        f"{share:5.1f} {ours[symbol]:5.1f} {symbol}\n" for symbol, share in theirs.most_common(MANY)))
    names = {usual_name(function["symbol"]): function["name"].split("(")[0] for function in report["functions"]}
    gaps = [widest_gap(ours, theirs, count) for count in (LARGEST, MANY)]
    single_gaps = [widest_gap(our_shares(single), theirs, LARGEST)[0] for single in singles]
    return [name, *(f"{gap:.1f} in `{names.get(symbol, symbol)}`" for gap, symbol in gaps),
            f"{min(single_gaps):.1f} to {max(single_gaps):.1f}, in {length:.2f} s"], gaps[0][0] <= TOLERANCE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=pathlib.Path, required=True, help="a folder for the builds")
    parser.add_argument("--only", choices={**WORKLOADS, **UNTUNED}, action="append")
    parser.add_argument("--seconds", type=float, default=20, help="of CPU time, for the repeated runs of each program")
    options = parser.parse_args()

    def measure(name: str) -> tuple[list[str], bool]:
        work = options.work.resolve() / name
        work.mkdir(parents=True, exist_ok=True)
        return compare(name, {**WORKLOADS, **UNTUNED}[name](work), work, options.seconds)

    results = in_parallel(measure, options.only or PROGRAMS)
    print_table("Inclusive shares against callgrind's: the widest gap, in points",
                [["program", f"of the {LARGEST} largest", f"of the {MANY} largest", f"of the {LARGEST} largest, in single runs"],
                 *(row for row, _ in results)])
    sys.exit(not all(is_close for _, is_close in results))


if __name__ == "__main__":
    main()
