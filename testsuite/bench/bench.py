"""Prints the run time of real programs with -pg and with arctally, as ratios to the plain build.

A figure is the median of paired ratios of CPU time, user and system, from start to exit, so it includes
writing the profile. The two builds of a pair run at the same time on one CPU. They take turns every few
milliseconds, and so meet the same noise from the rest of the machine, which runs in sequence do not.
"""
import argparse
import concurrent.futures
import os
import pathlib
import statistics
import subprocess

from workloads import WORKLOADS, Workload


def paired_ratio(plain: pathlib.Path, other: pathlib.Path, arguments: list[str], cpu: int, other_first: bool) -> float:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ARCTALLY_")}
    os.sched_setaffinity(0, {cpu})
    children = {program: subprocess.Popen([program, *arguments], cwd=program.parent, env=environment,
                                          stdout=subprocess.DEVNULL)
                for program in ([other, plain] if other_first else [plain, other])}
    seconds = {}
    for program, child in children.items():
        _, child.returncode, usage = os.wait4(child.pid, 0)
        if child.returncode:
            raise RuntimeError(f"{program} failed")
        seconds[program] = usage.ru_utime + usage.ru_stime
    return seconds[other] / seconds[plain]


def paired_ratios(workload: Workload, plain: pathlib.Path, other: pathlib.Path, rounds: int) -> list[float]:
    cpus = os.sched_getaffinity(0)
    ratios = [paired_ratio(plain, other, workload.arguments, max(cpus), number % 2 == 1) for number in range(rounds)]
    os.sched_setaffinity(0, cpus)
    return ratios


def describe(ratios: list[float]) -> str:
    low, middle, high = statistics.quantiles(ratios, n=4, method="inclusive")
    return f"{middle:.2f} ({low:.2f}-{high:.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=pathlib.Path, required=True, help="a folder for the builds")
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--only", choices=WORKLOADS, action="append")
    parser.add_argument("--source", action="store_true", help="also time source mode")
    options = parser.parse_args()

    plugin = subprocess.check_output(["arctally", "flags", "--plugin"], text=True).split()
    variants = {"plain": [], "-pg": ["-pg"], "arctally": plugin}
    rounds = {"-pg": max(3, options.rounds // 4), "arctally": options.rounds}
    if options.source:
        variants["source"] = [*plugin, "-fplugin-arg-arctally-mode=source"]
        rounds["source"] = options.rounds
    results = {}
    for name in options.only or WORKLOADS:
        print(f"building and timing {name}", flush=True)
        work = options.work.resolve() / name
        work.mkdir(parents=True, exist_ok=True)
        workload = WORKLOADS[name](work)
        with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
            plain, *others = pool.map(lambda variant: workload.build(work / variant.strip("-"), variants[variant]), variants)
        results[name] = {variant: paired_ratios(workload, plain, other, rounds[variant])
                         for variant, other in zip(list(variants)[1:], others)}

    print(f"\nRun time against the plain build: median (quartiles) of paired runs\n")
    print("| build | pairs | " + " | ".join(results) + " | geomean |")
    print("|---" * (len(results) + 3) + "|")
    for variant in list(variants)[1:]:
        columns = [ratios[variant] for ratios in results.values()]
        geomean = statistics.geometric_mean(statistics.median(ratios) for ratios in columns)
        print(f"| {variant} | {rounds[variant]} | " + " | ".join(map(describe, columns)) + f" | {geomean:.2f} |")


if __name__ == "__main__":
    main()
