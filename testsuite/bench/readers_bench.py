"""Prints what each reading command costs on a generated program, and on one ten times its size.

The functions call each other directly, by pointer and by tail calls. The larger program also runs ten times as long.
`merge` is given 100 and 1,000 profiles. The status is 1 if a cost grows more than twice as fast as the input.
"""
import argparse
import os
import pathlib
import random
import re
import shutil
import subprocess
import sys

FUNCTIONS_PER_FILE = 500
WALKS_PER_FUNCTION = 5
REGIONS = 3
LIMIT_RATIO = 20
# A shorter time is mostly the clock's step.
LEAST_SECONDS = 0.02

COMMANDS = [
    "info -i calls", "report -i calls", "report --json -i calls", "report --csv -i calls", "report -i log",
    *(f"report --by {label} -i calls" for label in ("line", "file", "thread", "region")),
    "graph -i calls", "graph -i calls f0", "annotate -i calls f0",
    *(f"export -f {form} -i calls" for form in ("callgrind", "pprof", "folded", "speedscope", "dot", "html", "gmon")),
    "report -i blocks", "report --by region -i blocks", "export -f lcov -i coverage", "export -f html -i blocks",
    "diff calls blocks", "diff --fail-over 1000 blocks blocks", "growth blocks", "snap -i calls", "merge",
]


def write_program(folder: pathlib.Path, count: int) -> list[str]:
    """Returns the names of its source files."""
    generator = random.Random(count)
    (folder / "all.h").write_text(
        "extern unsigned seed;\nextern void (*const all[])(int);\n"
        "static inline unsigned draw(void) { return (seed = seed * 1664525 + 1013904223) >> 10; }\n"
        + "".join(f"void f{index}(int);\n" for index in range(count)))
    names = ["main.c"]
    for first in range(0, count, FUNCTIONS_PER_FILE):
        names.append(f"from{first}.c")
        (folder / names[-1]).write_text('#include "all.h"\n' + "".join(f"""
__attribute__((noipa)) void f{index}(int depth) {{
    unsigned choice = draw();
    for (volatile int i = 0; i < 2000; i++) {{}}
    if (depth > 0 && choice & 1) f{generator.randrange(count)}(depth - 1);
    if (depth > 0 && (choice & 6) == 0) all[({index} + (choice >> 4 & 3)) % {count}](depth - 1);
    if (depth > 0 && choice & 8) f{generator.randrange(count)}(depth - 1);
}}""" for index in range(first, min(first + FUNCTIONS_PER_FILE, count))))
    (folder / "main.c").write_text(f"""#include "all.h"
#include <arctally.h>
#include <stdio.h>
unsigned seed;
void (*const all[])(int) = {{{", ".join(f"f{index}" for index in range(count))}}};
int main(void) {{
    for (int region = 0; region < {REGIONS}; region++) {{
        char name[32];
        sprintf(name, "walks/%d", 100 << region);
        arctally_region_begin(name);
        for (int walk = 0; walk < {WALKS_PER_FUNCTION * count // REGIONS}; walk++)
            all[draw() % {count}](6);
        arctally_region_end();
    }}
}}
""")
    return names


def prepare(folder: pathlib.Path, count: int, copies: int) -> None:
    """Leaves the profiles `calls`, `blocks` and `coverage`, a `log`, and that many small profiles in `many`."""
    def run(*command):
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)

    shutil.rmtree(folder, ignore_errors=True)
    (folder / "many").mkdir(parents=True)
    flags = ["-O2", "-g", f"-I{pathlib.Path(__file__).resolve().parents[2]}/include",
             *subprocess.check_output(["arctally", "flags"], text=True).split()]
    blocks = ["-fplugin-arg-arctally-mode=blocks"]
    builds = ("tiny", 20, []), ("calls", count, []), ("blocks", count, blocks), ("coverage", count, [*blocks, "-O0"])
    for name, functions, options in builds:
        run("gcc", *flags, *options, *write_program(folder, functions), "-o", f"{name}.out")
        run("arctally", "record", "-o", name, f"./{name}.out")
    run("arctally", "snap", "-i", "calls", "log")
    for index in range(copies):
        shutil.copytree(folder / "tiny", folder / "many" / str(index))


def cost_of(command: str, folder: pathlib.Path, in_instructions: bool) -> tuple[float, float]:
    """CPU seconds or millions of instructions, and peak megabytes."""
    shutil.rmtree(folder / "output", ignore_errors=True)
    (folder / "output").mkdir()
    words = ["arctally", *command.split()]
    if command == "merge":
        words += ["-o", "output/sum", *sorted(f"many/{path.name}" for path in (folder / "many").iterdir())]
    elif command.startswith(("snap", "export")):
        words += ["output/log"] if command.startswith("snap") else ["-o", "output/export"]
    counts = folder / f"callgrind.{re.sub('[ -]+', '-', command)}"
    if in_instructions:
        words = ["valgrind", "-q", "--tool=callgrind", f"--callgrind-out-file={counts}", *words]
    with (folder / "errors").open("w") as errors:
        child = subprocess.Popen(words, cwd=folder, stdout=subprocess.DEVNULL, stderr=errors)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(f"arctally {command} ended with status {child.returncode}: {(folder / 'errors').read_text()}")
    cost = (int(re.search(r"(?m)^summary: (\d+)", counts.read_text())[1]) / 1e6 if in_instructions
            else max(usage.ru_utime + usage.ru_stime, LEAST_SECONDS))
    return cost, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=pathlib.Path, required=True, metavar="FOLDER", help="where the programs and profiles go")
    parser.add_argument("--functions", type=int, default=1000, metavar="N", help="in the smaller program")
    parser.add_argument("--instructions", action="store_true", help="count them with callgrind, whose files stay in FOLDER")
    options = parser.parse_args()
    folders = [options.work.resolve() / name for name in ("small", "large")]
    too_steep = []

    for folder, times in zip(folders, (1, 10)):
        prepare(folder, times * options.functions, times * 100)
    print(f"{'M instructions' if options.instructions else 'CPU seconds':>19}  ratio      peak MB  command")
    for command in COMMANDS:
        (small, small_peak), (large, large_peak) = (cost_of(command, folder, options.instructions) for folder in folders)
        print(f"{small:9.2f} {large:9.2f} {large / small:6.1f} {small_peak:6.0f} {large_peak:5.0f}  {command}", flush=True)
        if max(large / small, large_peak / small_peak) > LIMIT_RATIO:
            too_steep.append(command)
    if too_steep:
        sys.exit(f"more than {LIMIT_RATIO} times the cost for ten times the input: {'; '.join(too_steep)}")


if __name__ == "__main__":
    main()
