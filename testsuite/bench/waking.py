"""What it costs to wake dormant code: time, and memory that the process no longer shares."""
import pathlib
import re
import shutil
import subprocess
import time
from typing import Iterator

import large_program
from measure import mean_of
from peers import BUILDS
from workloads import DRIVERS, compiler

FUNCTIONS = 100_000


def written_code_kb(pid: int) -> tuple[int, int]:
    """Of the program's own code, and of its stubs."""
    found = re.findall(r"(?m)^\S+ r-xp \S+ \S+ (\d+)(?:.*\n)+?Anonymous: +(\d+)", pathlib.Path(f"/proc/{pid}/smaps").read_text())
    return sum(int(kb) for inode, kb in found if inode != "0"), sum(int(kb) for inode, kb in found if inode == "0")


def milliseconds(*command: object, **options: object) -> float:
    start = time.perf_counter()
    subprocess.run([str(word) for word in command], check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, **options)
    return (time.perf_counter() - start) * 1000


def longest_pause_ms(child: subprocess.Popen[bytes]) -> float:
    """Since the last time. A pause that is under way gets the time to end."""
    time.sleep(0.3)
    child.stdin.write(b"?")
    child.stdin.flush()
    return int(child.stdout.readline()) / 1000


def measure(name: str, program: pathlib.Path, rounds: int) -> list[str]:
    """Each run has a new profile, and so describes the program too."""
    profile = program.with_name("woken")
    at_start, wakes, sleeps, waking_pauses, sleeping_pauses = [], [], [], [], []
    for _ in range(rounds):
        shutil.rmtree(profile, ignore_errors=True)
        at_start.append(milliseconds(program, env={"ARCTALLY_DIR": str(profile), "ARCTALLY_CLASSIC": "off"}) -
                        milliseconds(program, env={}))
        shutil.rmtree(profile)
        with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={"ARCTALLY_CLASSIC": "off"}) as child:
            longest_pause_ms(child)
            longest_pause_ms(child)
            wakes.append(milliseconds("arctally", "ctl", "wake", "--pid", child.pid, "-o", profile))
            waking_pauses.append(longest_pause_ms(child))
            sizes = written_code_kb(child.pid)
            sleeps.append(milliseconds("arctally", "ctl", "sleep", "--pid", child.pid))
            sleeping_pauses.append(longest_pause_ms(child))
    return [name, *(f"{mean_of(times):.0f}" for times in (at_start, wakes, waking_pauses, sleeps, sleeping_pauses)),
            *(f"{size:,}" for size in sizes)]


def rows(work: pathlib.Path, has_sqlite: bool, rounds: int) -> Iterator[list[str]]:
    folder = work / "waking"
    folder.mkdir(parents=True, exist_ok=True)
    build = [*compiler(), *BUILDS["dormant"]]

    def link(output: str, *inputs: object) -> pathlib.Path:
        subprocess.run([*build, DRIVERS / "waiting.c", *inputs, "-pthread", "-lm", "-o", output], cwd=folder, check=True)
        return folder / output

    yield ["program", "ms added at start", "ms for `ctl wake`", "its longest pause", "ms for `ctl sleep`", "its longest pause",
           "rewritten code, KB", "stubs, KB"]
    if has_sqlite:
        yield measure("SQLite", link("sqlite", work / "SQLite" / "dormant" / "sqlite3.o"), rounds)
    (folder / "unit.c").write_text(large_program.unit_text())
    subprocess.run([*build, "-c", "unit.c"], cwd=folder, check=True)
    yield measure(f"{FUNCTIONS:,} functions", link("large", *["unit.o"] * (FUNCTIONS // large_program.FUNCTIONS_PER_UNIT)), rounds)
