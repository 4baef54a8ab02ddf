"""Prints the run time of real programs with -pg and with arctally, as ratios to the plain build.

Each round runs every build once, in an order that rotates. A figure is the median of the rounds'
ratios of wall-clock time, from start to exit, so it includes writing the profile.
"""
import argparse
import os
import pathlib
import statistics
import subprocess
import time

from workloads import WORKLOADS, Workload


def timed_run(program: pathlib.Path, arguments: list[str]) -> float:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ARCTALLY_")}
    start = time.perf_counter()
    subprocess.run([program, *arguments], cwd=program.parent, env=environment, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def paired_ratios(workload: Workload, programs: dict[str, pathlib.Path], rounds: int) -> dict[str, list[float]]:
    names = list(programs)
    ratios: dict[str, list[float]] = {name: [] for name in names}
    for number in range(-1, rounds):  # the first warms the caches
        order = names[number % len(names):] + names[:number % len(names)]
        seconds = {name: timed_run(programs[name], workload.arguments) for name in order}
        for name in names if number >= 0 else []:
            ratios[name].append(seconds[name] / seconds["plain"])
    return ratios


def describe(ratios: list[float]) -> str:
    low, middle, high = statistics.quantiles(ratios, n=4)
    return f"{middle:.2f} ({low:.2f}-{high:.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=pathlib.Path, required=True, help="a folder for the builds")
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--only", choices=WORKLOADS, action="append")
    options = parser.parse_args()

    plugin = subprocess.check_output(["arctally", "flags", "--plugin"], text=True).split()
    variants = {"plain": [], "-pg": ["-pg"], "arctally": plugin}
    results = {}
    for name in options.only or WORKLOADS:
        print(f"building and timing {name}", flush=True)
        work = options.work.resolve() / name
        work.mkdir(parents=True, exist_ok=True)
        workload = WORKLOADS[name](work)
        programs = {variant: workload.build(work / variant.strip("-"), flags) for variant, flags in variants.items()}
        results[name] = paired_ratios(workload, programs, options.rounds)

    print(f"\nRun time against the plain build: median (quartiles) of {options.rounds} paired runs\n")
    print("| build | " + " | ".join(results) + " | geomean |")
    print("|---" * (len(results) + 2) + "|")
    for variant in list(variants)[1:]:
        columns = [ratios[variant] for ratios in results.values()]
        geomean = statistics.geometric_mean(statistics.median(ratios) for ratios in columns)
        print(f"| {variant} | " + " | ".join(map(describe, columns)) + f" | {geomean:.2f} |")


if __name__ == "__main__":
    main()
