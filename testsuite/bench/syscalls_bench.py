"""Prints the cost of `arctally record --syscalls` as a ratio to strace's, on one instrumented program.

A figure is the median of paired ratios of CPU time, user and system, of the tracer and the program together.
The two runs of a pair share one CPU at the same time, as in bench.py.
"""
import argparse
import os
import pathlib
import shlex
import subprocess
import tempfile

from bench import describe

SOURCE = pathlib.Path(__file__).resolve().parent / "workloads" / "system-calls.c"
RECORD = ["arctally", "record", "--syscalls", "-o", "recorded"]
RIVALS = ("strace -f -k", "strace -f -c")


def paired_ratio(commands: list[list[str]], folder: str) -> float:
    children = [subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) for command in commands]
    seconds = []
    for child in children:
        _, child.returncode, usage = os.wait4(child.pid, 0)
        if child.returncode:
            raise RuntimeError(f"{shlex.join(child.args)} failed")
        seconds.append(usage.ru_utime + usage.ru_stime)
    return seconds[0] / seconds[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--calls", type=int, default=2000)
    options = parser.parse_args()

    flags = subprocess.check_output(["arctally", "flags"], text=True).strip()
    program = ["./prog", str(options.calls)]
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as folder:
        subprocess.check_call([*shlex.split(os.environ.get("CC", "gcc")), "-O2", flags, SOURCE, "-o", "prog"], cwd=folder)
        print(f"CPU time of record --syscalls for {options.calls} writes: median (quartiles) of {options.rounds} pairs")
        for rival in RIVALS:
            commands = [RECORD + program, [*rival.split(), "-o", os.devnull, *program]]
            print(f"against {rival}: {describe([paired_ratio(commands, folder) for _ in range(options.rounds)])}")


if __name__ == "__main__":
    main()
