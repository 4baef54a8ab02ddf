"""Paired runs, and what can be said of their ratios.

The two programs of a pair run at the same time on one CPU. They take turns every few milliseconds, and so meet the
same noise from the rest of the machine, which runs in sequence do not.
"""
import concurrent.futures
import dataclasses
import math
import os
import pathlib
import statistics
import subprocess
import tempfile
from typing import Callable, Iterable, Optional, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Student's t for 95%, by degrees of freedom.
T_VALUES = {1: 12.71, 2: 4.30, 3: 3.18, 4: 2.78, 5: 2.57, 6: 2.45, 7: 2.36, 8: 2.31, 10: 2.23, 15: 2.13, 30: 2.04}


@dataclasses.dataclass
class Outcome:
    seconds: float  # of CPU time, user and system
    output_bytes: int  # of the files that it left


@dataclasses.dataclass
class Command:
    words: list
    environment: dict[str, str] = dataclasses.field(default_factory=dict)
    # Given its folder, the seconds to use in place of the whole command's.
    own_seconds: Optional[Callable[[pathlib.Path], float]] = None

    def run(self, work: pathlib.Path, cpu: Optional[int] = None) -> Outcome:
        """In a new folder under `work`."""
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("ARCTALLY_")}
        pinned = [] if cpu is None else ["taskset", "-c", str(cpu)]
        with tempfile.TemporaryDirectory(dir=work) as name, tempfile.TemporaryFile() as errors:
            folder = pathlib.Path(name)
            child = subprocess.Popen([*pinned, *self.words], cwd=folder, env={**inherited, **self.environment},
                                     stdout=subprocess.DEVNULL, stderr=errors)
            _, child.returncode, usage = os.wait4(child.pid, 0)
            if child.returncode:
                errors.seek(0)
                raise RuntimeError(f"{self.words} failed: {errors.read().decode(errors='replace')}")
            seconds = self.own_seconds(folder) if self.own_seconds else usage.ru_utime + usage.ru_stime
            return Outcome(seconds, sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()))


@dataclasses.dataclass
class Estimate:
    """A mean, and its 95% confidence interval. One value has none."""
    value: float
    low: Optional[float] = None
    high: Optional[float] = None

    def __format__(self, form: str) -> str:
        form = form or ".2f"
        return f"{self.value:{form}}" + ("" if self.low is None else f" ({self.low:{form}} to {self.high:{form}})")


def mean_of(values: list[float]) -> Estimate:
    mean = statistics.fmean(values)
    if len(values) < 2:
        return Estimate(mean)
    t = T_VALUES[max(degrees for degrees in T_VALUES if degrees < len(values))]
    margin = t * statistics.stdev(values) / math.sqrt(len(values))
    return Estimate(mean, mean - margin, mean + margin)


def ratio_of(ratios: list[float]) -> Estimate:
    """The geometric mean."""
    logs = mean_of([math.log(ratio) for ratio in ratios])
    return Estimate(*(None if value is None else math.exp(value) for value in dataclasses.astuple(logs)))


def in_parallel(job: Callable[[Item], Result], items: Iterable[Item], workers: Optional[int] = None) -> list[Result]:
    with concurrent.futures.ThreadPoolExecutor(workers or len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(job, items))


def run_pairs(work: pathlib.Path, plain: Command, other: Command, rounds: int) -> list[tuple[Outcome, Outcome]]:
    """Each CPU takes its share of the rounds, and the two programs take turns to start first."""
    cpus = sorted(os.sched_getaffinity(0))

    def run_share(index: int) -> list[tuple[Outcome, Outcome]]:
        pairs = []
        for number in range(len(range(index, rounds, len(cpus)))):
            order = 1 if (number + index) % 2 else -1
            pairs.append(tuple(in_parallel(lambda command: command.run(work, cpus[index]), [plain, other][::order], 2)[::order]))
        return pairs

    return [pair for share in in_parallel(run_share, range(len(cpus))) for pair in share]


def time_ratios(pairs: list[tuple[Outcome, Outcome]]) -> list[float]:
    return [other.seconds / plain.seconds for plain, other in pairs]


def print_table(title: str, rows: list[list[str]]) -> None:
    print(f"\n{title}\n")
    for number, row in enumerate(rows):
        print("| " + " | ".join(row) + " |" + ("\n" + "|---" * len(row) + "|" if number == 0 else ""), flush=True)
