"""What a program with very many functions costs when it runs almost none of them."""
import dataclasses
import os
import pathlib
import shutil
import subprocess
import time
from typing import Iterator

from costs import build_each
from peers import PLUGIN
from workloads import DRIVERS, compiler

FUNCTIONS_PER_UNIT = 10_000
SIZES = 200_000, 2_000_000
IDLE_THREADS = 150


@dataclasses.dataclass
class Run:
    milliseconds: float
    peak_megabytes: float


def unit_text() -> str:
    """Each function has an entry counter and two call sites. All are static, so the unit can be linked many times."""
    names = [f"function_number_{number}" for number in range(FUNCTIONS_PER_UNIT)]
    return "\n".join([
        "static void leaf(void) {}",
        *(f"static void {name}(void) {{ leaf(); {callee}(); }}" for name, callee in zip(names, ["leaf", *names])),
        f"__attribute__((used)) static void (*const all[])(void) = {{{', '.join(names)}}};\n"])


def build(folder: pathlib.Path) -> dict[int, pathlib.Path]:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "unit.c").write_text(unit_text())
    subprocess.run([*compiler(), *PLUGIN, "-c", "unit.c", DRIVERS / "idle-threads.c"], cwd=folder, check=True)
    for size in SIZES:
        subprocess.run([*compiler(), "idle-threads.o", *["unit.o"] * (size // FUNCTIONS_PER_UNIT), "-pthread", "-o", str(size)],
                       cwd=folder, check=True)
    return {size: folder / str(size) for size in SIZES}


def arena_megabytes(profile: pathlib.Path) -> float:
    return sum(path.stat().st_blocks * 512 for path in profile.glob("*.arena")) / 1e6


def rows(work: pathlib.Path, rounds: int) -> Iterator[list[str]]:
    """A first run has to describe the program. A later one finds the description in the last profile."""
    [launcher] = build_each(work, DRIVERS / "peak-memory.c", builds=("plain",))
    folder = work / "large"
    profile = folder / "arctally.data"
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ARCTALLY_")}

    def run(program: pathlib.Path, threads: int, is_first: bool) -> Run:
        for path in folder.glob("arctally.data*") if is_first else ():
            shutil.rmtree(path)
        start = time.perf_counter()
        output = subprocess.check_output([launcher, program, str(threads)], cwd=folder, env=environment)
        return Run((time.perf_counter() - start) * 1000, int(output.split()[-1]) * 1024 / 1e6)

    yield ["functions", "run", "ms", "peak memory, MB", "arena on disk, MB", "description, MB"]
    for size, program in build(folder).items():
        for name, threads, is_first in (("does nothing, first run", 0, True), ("does nothing, later run", 0, False),
                                        (f"{IDLE_THREADS} idle threads, later run", IDLE_THREADS, False)):
            best = min((run(program, threads, is_first) for _ in range(rounds)), key=lambda found: found.milliseconds)
            description = sum(path.stat().st_size for path in profile.glob("*.module")) / 1e6
            yield [f"{size:,}", name, *(f"{value:,.0f}" for value in (*dataclasses.astuple(best), arena_megabytes(profile), description))]
