"""Compares the shares of inlined functions with those of `perf report --inline`, in one run each of two C++
programs. Fails if one of the ten largest differs by over 2 points."""
import argparse
import collections
import json
import pathlib
import re
import subprocess
import sys

from measure import print_table
from peers import PLUGIN
from workloads import muparserx, yaml_cpp

TOLERANCE = 2.0
# Each runs for about a minute, so that the noise of sampling is well below the tolerance.
PROGRAMS = {"yaml-cpp": (yaml_cpp, "1500"), "muParserX": (muparserx, "40000000")}
MARK = " (inlined)"


def demangled(symbols: set[str]) -> dict[str, str]:
    """Without clone suffixes."""
    listed = sorted(symbols)
    names = subprocess.check_output(["c++filt", "--no-recurse-limit"], text=True,
                                    input="".join(symbol.split(".")[0] + "\n" for symbol in listed))
    return dict(zip(listed, names.splitlines()))


def perf_shares(folder: pathlib.Path) -> tuple[collections.Counter[str], set[str]]:
    """Each function's total share, inlined or not, and the C++ functions that perf saw inlined.

    The C functions that it calls inlined are libc's aliases, and the runtime's, whose time arctally gives to the caller."""
    report = subprocess.check_output(["perf", "report", "-i", "perf.data", "--inline", "--stdio", "--no-children", "--no-demangle",
                                      "--max-stack", "4096", "--sort", "comm", "-g", "folded,0,caller,count"],
                                     cwd=folder, text=True, stderr=subprocess.DEVNULL)
    stacks = [(int(count), frames.split(";")) for count, frames in re.findall(r"^(\d+) (.*)", report, re.M)]
    names = demangled({frame.removesuffix(MARK) for _, frames in stacks for frame in frames})
    samples = sum(count for count, _ in stacks)
    shares: collections.Counter[str] = collections.Counter()
    for count, frames in stacks:
        for name in {names[frame.removesuffix(MARK)] for frame in frames}:
            shares[name] += 100 * count / samples
    return shares, {names[frame.removesuffix(MARK)] for _, frames in stacks for frame in frames
                    if frame.startswith("_Z") and frame.endswith(MARK)}


def our_shares(folder: pathlib.Path) -> tuple[collections.Counter[str], set[str], float]:
    report = json.loads(subprocess.check_output(["arctally", "report", "--inline", "--json"], cwd=folder))
    shares: collections.Counter[str] = collections.Counter()
    for function in report["functions"]:
        shares[function["name"]] += 100 * function["total_seconds"] / report["cpu_seconds"]
    return shares, {function["name"] for function in report["functions"] if function["inlined"]}, report["cpu_seconds"]


def largest(shares: collections.Counter[str], names: set[str]) -> list[str]:
    return [name for name, _ in shares.most_common() if name in names][:10]


def compare(title: str, work: pathlib.Path) -> float:
    """Returns the largest gap."""
    make, rounds = PROGRAMS[title]
    # perf can't restore the frames that tail calls take away, so the programs make none.
    program = make(work).build(work / "arctally-g", [*PLUGIN, "-g", "-fno-optimize-sibling-calls"])
    subprocess.run(["perf", "record", "-q", "-N", "-F", "251", "--call-graph", "dwarf,16384", program, rounds],
                   cwd=program.parent, stdout=subprocess.DEVNULL, check=True)
    theirs, their_inlined = perf_shares(program.parent)
    (program.parent / "perf.data").unlink()
    ours, our_inlined, seconds = our_shares(program.parent)

    names = dict.fromkeys(largest(theirs, their_inlined) + largest(ours, our_inlined))
    print_table(title, [["total share, %", "perf", "arctally"],
                        *([name[:100], f"{theirs[name]:.1f}", f"{ours[name]:.1f}"] for name in names)])
    gap = max(abs(theirs[name] - ours[name]) for name in names)
    print(f"\n{seconds:.1f} s of CPU time; the largest gap is {gap:.1f} points")
    return gap


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=pathlib.Path, required=True, help="a folder for the builds")
    work = parser.parse_args().work.resolve()
    sys.exit(max(compare(title, work / title) for title in PROGRAMS) > TOLERANCE)


if __name__ == "__main__":
    main()
