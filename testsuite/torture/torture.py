"""Whatever passes plain must pass instrumented: with the same output, no <unknown> callee and no warning.

What the plain builds did is kept in ~/.cache/arctally/torture, for each compiler."""
import argparse
import collections
import concurrent.futures
import hashlib
import os
import pathlib
import shlex
import signal
import subprocess
import sys
import tempfile

from comparison import (PLAIN_ENVIRONMENT, NoReport, Outcome, add_sample_options, counting_problem, digest_of, read_report,
                        remembered, sample_of, summary_of, text_of)
from corpus import CACHE, Program, csmith_programs, gcc_programs

CC = shlex.split(os.environ.get("CC", "gcc"))
CXX = shlex.split(os.environ.get("CXX", "g++"))
EMULATOR = shlex.split(os.environ.get("EMULATOR", ""))
LEVELS = {"O0": ["-O0"], "O2": ["-O2"], "O3": ["-O3", "-march=armv8.2-a+sve" if EMULATOR else "-march=native"],
          "Os": ["-Os"], "LTO": ["-O2", "-flto"]}
# Many csmith programs never end.
PLAIN_SECONDS = 5 if EMULATOR else 1
INSTRUMENTED_SECONDS = 60
ENVIRONMENT = {**PLAIN_ENVIRONMENT, "ARCTALLY_VERIFY": "1", "ARCTALLY_DIR": "arctally.data"}


def build_and_run(program: Program, flags: list[str], seconds: int, folder: str) -> Outcome:
    # The tests are older than GCC 14's errors for old C.
    dialect = [] if program.is_cxx else ["-std=gnu17", "-fpermissive"]
    built = subprocess.run([*(CXX if program.is_cxx else CC), "-w", *dialect, *flags, *program.flags, *program.sources,
                            "-lm", "-o", "prog"], cwd=folder, env=ENVIRONMENT, capture_output=True)
    if built.returncode:
        return Outcome(f"it does not build: {built.stderr.decode(errors='replace')[:400]}")
    with subprocess.Popen([*EMULATOR, "./prog"], cwd=folder, env=ENVIRONMENT, stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True) as child:
        try:
            output, errors = child.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, signal.SIGKILL)
            return Outcome(f"it runs for over {seconds} s")
    if child.returncode:
        return Outcome(f"status {child.returncode}")
    return Outcome(output=hashlib.sha256(output + b"\0" + errors).hexdigest())


def run_plain(program: Program, level: str) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        return build_and_run(program, LEVELS[level], PLAIN_SECONDS, folder)


def remembered_plain(program: Program, level: str) -> Outcome:
    machine = text_of(*CC, "-Q", "--help=target", *LEVELS[level]) + text_of(*CC, "--version")
    return remembered(CACHE, digest_of(machine, program, LEVELS[level]), lambda: run_plain(program, level))


def profile_problem(program: Program, mode: str, folder: str) -> str:
    try:
        report = read_report(folder)
    except NoReport as error:
        return str(error)
    may_opt_out = b"no_instrument_function" in program.sources[0].read_bytes()
    return counting_problem(report, mode, may_opt_out) or "; ".join(report["warnings"])


def judge(program: Program, level: str, mode: str, is_plain_only: bool) -> tuple[str, str]:
    """Returns the verdict, and the reason for it."""
    program.write_source()
    plain = remembered_plain(program, level)
    if plain.problem or is_plain_only:
        return "skipped", plain.problem
    with tempfile.TemporaryDirectory() as folder:
        flags = [*LEVELS[level], text_of("arctally", "flags", "--plugin"),
                 "-fplugin-arg-arctally-" + ("dormant" if mode == "woken" else f"mode={mode}")]
        outcome = build_and_run(program, flags, INSTRUMENTED_SECONDS, folder)
        problem = outcome.problem or profile_problem(program, mode, folder)
    if not problem and outcome.output != plain.output:
        if run_plain(program, level).output != plain.output:
            return "skipped", "the plain build's output varies"
        problem = "its output differs"
    return ("failed", problem) if problem else ("passed", "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_sample_options(parser, "pairs of program and level")
    parser.add_argument("--mode", choices=["optimized", "blocks", "woken"], default="optimized",
                        help="the plugin's, or dormant code that is woken as it starts")
    parser.add_argument("--csmith", type=int, default=500, help="how many csmith programs")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--plain-only", action="store_true", help="only fill the cache of plain results")
    parser.add_argument("--log", type=pathlib.Path, help="a file for every verdict, with the reason for each skip")
    parser.add_argument("words", nargs="*", help="try only the programs with one of these in their name")
    options = parser.parse_args()

    pairs = [(program, level) for program in gcc_programs() + csmith_programs(options.csmith) for level in LEVELS
             if not options.words or any(word in f"{program.name} {level}" for word in options.words)]
    pairs = sample_of(pairs, options)
    verdicts: collections.Counter[str] = collections.Counter()
    with concurrent.futures.ProcessPoolExecutor(options.jobs) as pool, open(options.log or os.devnull, "w") as log:
        jobs = [pool.submit(judge, *pair, options.mode, options.plain_only) for pair in pairs]
        for (program, level), job in zip(pairs, jobs):
            verdict, reason = job.result()
            verdicts[verdict] += 1
            print(verdict, program.name, level, reason.partition("\n")[0], file=log, flush=True)
            if verdict == "failed":
                print(f"FAILED {program.name} {level}: {reason}", flush=True)
    if verdicts["skipped"] and not options.plain_only:
        print(f"SKIPPED {verdicts['skipped']} builds that fail, hang or vary without arctally too")
    print(summary_of(verdicts))
    sys.exit(1 if verdicts["failed"] or not (verdicts["passed"] or options.plain_only) else 0)


if __name__ == "__main__":
    main()
