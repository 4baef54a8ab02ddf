"""arctally's costs other than the run time of real programs. Each function yields (measure, figure) rows."""
import json
import os
import pathlib
import shutil
import subprocess
import tempfile
import time
from typing import Iterator

from measure import Command, in_parallel, mean_of, ratio_of, run_pairs, time_ratios
from peers import BUILDS, PLUGIN, count_instructions
from workloads import DRIVERS, Workload, compiler

Rows = Iterator[tuple[str, str]]


def build_each(work: pathlib.Path, source: pathlib.Path, *flags: object,
               builds: tuple[str, ...] = ("plain", "arctally")) -> list[pathlib.Path]:
    workload = Workload([source], [*flags], [])
    return in_parallel(lambda build: workload.build(work / source.stem / build, BUILDS[build]), builds)


def tiny_calls(work: pathlib.Path, rounds: int) -> Rows:
    plain, ours = build_each(work, DRIVERS / "tiny-calls.c")
    yield "`tiny-calls.c`", f"{ratio_of(time_ratios(run_pairs(work, Command([plain]), Command([ours]), 2 * rounds)))}"


def two_threads(work: pathlib.Path, rounds: int) -> Rows:
    """Threads need a CPU each, so these run in sequence. CPUs can share a core, which the plain build's figure shows."""
    builds = "arctally", "plain", "dormant"
    programs = build_each(work, DRIVERS / "threads.c", "-pthread", builds=builds)
    ratios = [[Command([program, "2"]).run(work).seconds / 2 / Command([program, "1"]).run(work).seconds
               for program in programs] for _ in range(3 * rounds)]
    for build, column in zip(builds, zip(*ratios)):
        yield f"time per call with two threads in one function, against one: {build}", f"{ratio_of(list(column))}"


def indirect_calls(work: pathlib.Path, rounds: int) -> Rows:
    """The time takes in the first call of each arc; the instructions are those of calls that come later."""
    timed_calls, counted_calls = 100_000_000, 3_000_000
    plain, ours = build_each(work, DRIVERS / "indirect-calls.c")

    def arguments(shape: tuple[int, int], calls: int) -> list[str]:
        return [str(number) for number in (*shape, calls // (shape[0] * shape[1]))]

    def instructions(program: pathlib.Path, shape: tuple[int, int]) -> float:
        first, second = (count_instructions(work, [program, *arguments(shape, calls)]) for calls in (counted_calls, 2 * counted_calls))
        return (second - first) / counted_calls

    for shape in (1, 1), (1, 16), (1, 256), (100, 1000), (1000, 1000):
        words = arguments(shape, timed_calls)
        pairs = run_pairs(work, Command([plain, *words]), Command([ours, *words], {"ARCTALLY_CLASSIC": "off"}), max(2, rounds // 2))
        figure = f"{mean_of([(other.seconds - base.seconds) / timed_calls * 1e9 for base, other in pairs]):.1f} ns"
        if shutil.which("valgrind"):
            figure += f"; {instructions(ours, shape) - instructions(plain, shape):.0f} instructions"
        yield f"added to an indirect call: {shape[0]:,} × {shape[1]:,} sites and targets", figure


def start_and_exit(work: pathlib.Path, rounds: int) -> Rows:
    """Wall time, in alternating batches. The mean takes in the processes that compact the others."""
    plain, ours, dormant = build_each(work, DRIVERS / "empty.c", builds=("plain", "arctally", "dormant"))
    profile = {"ARCTALLY_DIR": str(work / "empty" / "profile")}
    shutil.rmtree(profile["ARCTALLY_DIR"], ignore_errors=True)

    def milliseconds(program: pathlib.Path, environment: dict[str, str], batch: int = 64) -> float:
        start = time.perf_counter()
        for _ in range(batch):
            if os.waitpid(os.posix_spawn(program, [program], environment), 0)[1]:
                raise RuntimeError(f"{program} failed")
        return (time.perf_counter() - start) * 1000 / batch

    for name, program, environment in (("with `ARCTALLY_DIR`", ours, profile),
                                       ("and `ARCTALLY_CLASSIC=off`", ours, {**profile, "ARCTALLY_CLASSIC": "off"}),
                                       ("dormant", dormant, {})):
        added = [milliseconds(program, environment) - milliseconds(plain, environment) for _ in range(2 * rounds)]
        yield f"ms added to a short process, {name}", f"{mean_of(added)}"


def system_calls(work: pathlib.Path, rounds: int) -> Rows:
    """The tracer's time and the program's together."""
    program = [build_each(work, DRIVERS / "system-calls.c")[1], "2000"]
    for option in ("-k", "-c") if shutil.which("strace") else ():
        pairs = run_pairs(work, Command(["strace", "-f", option, "-o", os.devnull, *program]),
                          Command(["arctally", "record", "--syscalls", "--", *program]), max(2, rounds // 3))
        yield f"`record --syscalls` against `strace -f {option}`, on 2,000 writes", f"{ratio_of(time_ratios(pairs))}"


def compile_time(work: pathlib.Path, name: str, workload: Workload, rounds: int) -> Rows:
    command = [*workload.compile_command(), "-c", *workload.sources]
    yield f"compile time, {name}", f"{ratio_of(time_ratios(run_pairs(work, Command(command), Command([*command, *PLUGIN]), rounds)))}"


def code_size(program: pathlib.Path) -> int:
    """All that is loaded and read-only: size's `text`."""
    return int(subprocess.check_output(["size", program], text=True).splitlines()[1].split()[0])


def instruction_bytes(program: pathlib.Path) -> int:
    sections = [line.split() for line in subprocess.check_output(["size", "-A", program], text=True).splitlines()]
    return sum(int(words[1]) for words in sections if words and words[0].startswith((".text", ".plt")))


def sqlite_memory(work: pathlib.Path, sqlite: Workload, plain: pathlib.Path, ours: pathlib.Path, rounds: int) -> Rows:
    [launcher] = build_each(work, DRIVERS / "peak-memory.c", builds=("plain",))

    def peak_kb(program: pathlib.Path) -> int:
        with tempfile.TemporaryDirectory(dir=work) as folder:
            return int(subprocess.check_output([launcher, program, *sqlite.arguments], cwd=folder).split()[-1])

    added = in_parallel(lambda _: peak_kb(ours) - peak_kb(plain), range(rounds))
    yield "KB added to peak resident memory, SQLite", f"{mean_of(added):.0f}"

    per_thread = []
    for program, flags in (plain, []), (ours, PLUGIN):
        driver = program.with_name("threads")
        subprocess.run([*compiler(), "-O2", *sqlite.flags, *flags, DRIVERS / "sqlite-threads.c",
                        program.with_name("sqlite3.o"), "-pthread", "-lm", "-o", driver], check=True)
        few, many = (int(subprocess.check_output([driver, str(count)], cwd=driver.parent)) for count in (4, 36))
        per_thread.append((many - few) / 32)
    yield "KB added to resident memory for each thread, SQLite", f"{per_thread[1] - per_thread[0]:.0f}"


def allocations(work: pathlib.Path, rounds: int) -> Rows:
    """Threads need a CPU each, so these run in sequence."""
    pairs, heap = 20_000_000, {"ARCTALLY_HEAP": "on"}
    (program,) = build_each(work, DRIVERS / "allocations.c", "-pthread", builds=("arctally",))
    (launcher,) = build_each(work, DRIVERS / "peak-memory.c", builds=("plain",))
    for threads in 1, 2:
        times = [[Command([program, str(threads)], environment).run(work).seconds / threads / pairs * 1e9
                  for environment in ({}, heap)] for _ in range(rounds)]
        yield (f"ns for a `malloc` and its `free`, {threads} at a time: without; with",
               "; ".join(f"{mean_of(list(column)):.1f}" for column in zip(*times)))
    with tempfile.TemporaryDirectory(dir=work) as folder:
        without, added = (int(subprocess.check_output([launcher, program, "0"], cwd=folder, env=environment)) for environment in ({}, heap))
    yield "KB added to the resident memory of ten million live blocks", f"{added - without:,} to {without:,}"


def waits(work: pathlib.Path, rounds: int) -> Rows:
    """The observer's share of a core is the CPU time that --wall adds, over the elapsed time."""
    program, profile = work / "idle-pool", work / "idle-pool.data"
    subprocess.run([*compiler(), "-O2", *PLUGIN, "-pthread", DRIVERS / "idle-pool.c", "-o", program], check=True)
    shares, rates = [], []
    for _ in range(max(2, rounds // 3)):
        plain, wall = (Command(["arctally", "record", *option, "-o", profile, program]).run(work) for option in ([], ["--wall"]))
        report = json.loads(subprocess.check_output(["arctally", "report", "--wall", "--json", "-i", profile]))
        shares.append(100 * (wall.seconds - plain.seconds) / report["elapsed_seconds"])
        rates.append(report["looks_per_second"])
    yield "`record --wall` on 1,000 mostly idle threads: % of a core", f"{mean_of(shares):.1f}"
    yield "the same: looks at each thread, a second", f"{mean_of(rates):.0f}"


def waits_while_busy(work: pathlib.Path, name: str, words: list, rounds: int) -> Rows:
    plain, wall = (Command(["arctally", "record", *option, *words]) for option in ([], ["--wall"]))
    yield f"`record --wall` against `record`, {name}", f"{ratio_of(time_ratios(run_pairs(work, plain, wall, rounds))):.3f}"
