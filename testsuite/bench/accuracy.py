"""Compares arctally's shares of time with those of `perf record --call-graph dwarf`, in one run of
SQLite's speedtest1. Fails if one of the ten largest self or total shares differs by over 3 points."""
import argparse
import collections
import json
import pathlib
import re
import subprocess
import sys

from workloads import sqlite

TOLERANCE = 3.0
Shares = dict[str, collections.Counter[str]]


def common_name(symbol: str) -> str:
    """Without clone suffixes, versions, and the variant that an ifunc chose."""
    name = re.sub(r"^__(mem[a-z]+|str[a-z]+)_(avx|sse|evex).*", r"\1", re.split(r"[.@]", symbol)[0])
    return {"memmove": "memcpy", "__libc_start_main_impl": "__libc_start_main"}.get(name, name)


def perf_shares(data: pathlib.Path) -> Shares:
    script = subprocess.check_output(["perf", "script", "-i", data, "--no-inline", "-F", "ip,sym,dso"], text=True,
                                     stderr=subprocess.DEVNULL)
    # arctally charges time in the kernel to the code that asked for it.
    stacks = [[common_name(line.split()[1]) for line in sample.splitlines() if line.strip() and "kernel" not in line]
              for sample in script.split("\n\n")]
    stacks = [stack for stack in stacks if stack]
    shares: Shares = {"self": collections.Counter(), "total": collections.Counter()}
    for stack in stacks:
        shares["self"][stack[0]] += 100 / len(stacks)
        for name in set(stack):
            shares["total"][name] += 100 / len(stacks)
    return shares


def our_shares(folder: pathlib.Path) -> tuple[Shares, float]:
    report = json.loads(subprocess.check_output(["arctally", "report", "--json", "-i", folder / "arctally.data"]))
    shares: Shares = {"self": collections.Counter(), "total": collections.Counter()}
    for function in report["functions"]:
        for kind, counter in shares.items() if function["module"] else []:
            counter[common_name(function["name"])] += 100 * function[f"{kind}_seconds"] / report["cpu_seconds"]
    return shares, report["cpu_seconds"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=pathlib.Path, required=True, help="a folder for the build")
    parser.add_argument("--size", default="500", help="speedtest1's; it should run for 20 s or more")
    options = parser.parse_args()

    work = options.work.resolve() / "SQLite"
    work.mkdir(parents=True, exist_ok=True)
    plugin = subprocess.check_output(["arctally", "flags", "--plugin"], text=True).split()
    program = sqlite(work).build(work / "arctally", plugin)
    subprocess.run(["perf", "record", "-q", "-F", "499", "--call-graph", "dwarf,16384", "-o", "perf.data", program,
                    "--memdb", "--size", options.size], cwd=program.parent, stdout=subprocess.DEVNULL, check=True)
    theirs = perf_shares(program.parent / "perf.data")
    (program.parent / "perf.data").unlink()
    ours, seconds = our_shares(program.parent)

    largest_gap = 0.0
    for kind in ("self", "total"):
        print(f"\n| {kind} share, % | perf | arctally |\n|---|---|---|")
        for name in dict(theirs[kind].most_common(10) + ours[kind].most_common(10)):
            print(f"| {name} | {theirs[kind][name]:.1f} | {ours[kind][name]:.1f} |")
            largest_gap = max(largest_gap, abs(theirs[kind][name] - ours[kind][name]))
    print(f"\n{seconds:.1f} s of CPU time; the largest gap is {largest_gap:.1f} points")
    sys.exit(largest_gap > TOLERANCE)


if __name__ == "__main__":
    main()
