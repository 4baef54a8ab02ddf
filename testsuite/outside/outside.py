"""Whatever passes plain must pass instrumented, and leave a profile. Each test runs in namespaces of its own.

ARCTALLY_* variables reach the instrumented programs. Builds and plain results are kept in ~/.cache/arctally/outside."""
import argparse
import collections
import concurrent.futures
import os
import pathlib
import platform
import shlex
import shutil
import signal
import sys
import tempfile
import zlib

import cpython_suite
import file_suite
import glibc_suite
import sshd_suite
from builds import CACHE, PLAIN, PLUGIN_ARGUMENTS, Build, BuildError
from comparison import (NoReport, Outcome, add_sample_options, calls_to, counting_problem, digest_of, read_report, remembered,
                        sample_of, summary_of)
from isolation import run_isolated
from suite import Test

SUITES = {"glibc": glibc_suite, "file": file_suite, "sshd": sshd_suite, "cpython": cpython_suite}
SETTINGS = {name: value for name, value in os.environ.items()
            if name.startswith("ARCTALLY_") and name not in ("ARCTALLY_DIR", "ARCTALLY_RUN")}
PLAIN_SECONDS = 100
INSTRUMENTED_SECONDS = 300
UNSUPPORTED = 77
# A test fails if its instrumented build fails this often within so many runs, and the plain one never between them.
FAILURES, RUNS = 3, 6
# With this many samples due, it is no chance if there is none.
SAMPLES_DUE = 100
# This runs beside a test, in its namespaces, and so reaches no other process.
RESTLESS = """
while :; do
    rm -rf restless.data
    {arctally} record --all --duration 0.01 -o restless.data || :
    if {arctally} info -i restless.data | grep -q '^calls: *[1-9]'; then touch was-woken; fi
done >/dev/null 2>&1 &
"""
woken_tests: set[str] = set()


def profile_problem(test: Test, mode: str, folder: pathlib.Path) -> str:
    if (folder / "was-woken").exists():
        woken_tests.add(test.name)
    if mode in ("dormant", "restless"):
        return "it has left a profile" if (folder / "arctally.data").exists() else ""
    try:
        report = read_report(folder)
    except NoReport as error:
        return str(error)
    for name, calls in test.calls.items():
        if calls_to(report, name) != calls:
            return f"{name} has {calls_to(report, name)} calls, not {calls}"
    rate = 0 if SETTINGS.get("ARCTALLY_SIGNAL") == "none" else min(int(SETTINGS.get("ARCTALLY_RATE", 100)), 100)
    is_sampled = any(row["self_samples"] for row in report["functions"])
    if not is_sampled and not test.is_sandboxed and report["cpu_seconds"] * rate >= SAMPLES_DUE:
        return f"no sample in {report['cpu_seconds']:.1f} s of CPU time"
    return counting_problem(report, mode)


def describe(status: int | None, seconds: int, output: str) -> str:
    if status is None:
        ending = f"it runs for over {seconds} s"
    elif status == UNSUPPORTED:
        ending = "it skips itself"
    elif status - 128 in set(signal.Signals):
        ending = f"status {status} ({signal.Signals(status - 128).name})"
    else:
        ending = f"status {status}"
    return "\n    ".join([ending, *[line[:200] for line in output.splitlines() if line.strip(" -=")][-12:]])


def run(test: Test, build: Build) -> Outcome:
    try:
        programs = {"PROGRAM": str(test.built(build)), "PLAIN_PROGRAM": str(test.built(PLAIN))}
    except BuildError as error:
        if test.must_build:
            raise
        return Outcome(f"it does not build\n    {error}")
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        environment = {"PATH": os.defpath, "LANG": "C.UTF-8", "HOME": name, "TMPDIR": name, **programs}
        if build.mode:
            environment |= SETTINGS if build.mode in ("dormant", "restless") else {**SETTINGS, "ARCTALLY_DIR": f"{name}/arctally.data"}
        seconds = INSTRUMENTED_SECONDS if build.mode else PLAIN_SECONDS
        beside = RESTLESS.format(arctally=shlex.quote(shutil.which("arctally") or "")) if build.mode == "restless" else ""
        status = run_isolated(test.script, f"{test.mounts}\n{beside}", folder, environment, seconds)
        output, errors = ((folder / stream).read_text(errors="backslashreplace") for stream in ("stdout", "stderr"))
        if status != 0:
            return Outcome(describe(status, seconds, output + errors))
        return Outcome(profile_problem(test, build.mode, folder) if build.mode else "",
                       digest_of(output, errors) if test.is_output_compared else "")


def one_line(problem: str) -> str:
    """Its first line, and its last."""
    first, *rest = problem.splitlines()
    return f"{first}: {rest[-1].strip()}" if rest else first


def judge(test: Test, mode: str) -> tuple[str, str]:
    """Returns the verdict, and the reason for it."""
    if test.left_out:
        return "skipped", test.left_out
    machine = platform.uname().release, os.confstr("CS_GNU_LIBC_VERSION"), os.geteuid(), PLAIN.stamp
    plain = remembered(CACHE, digest_of(machine, test.name, test.recipe, test.mounts, test.script), lambda: run(test, PLAIN))
    if plain.problem:
        return "skipped", f"in the plain build, {one_line(plain.problem)}"
    # A static link needs all the flags.
    build = Build(mode, is_plugin_alone=not test.is_static and zlib.crc32(test.name.encode()) % 2 == 1)
    problems: list[str] = []
    for _ in range(RUNS):
        outcome = run(test, build)
        if outcome != plain:
            problems.append(outcome.problem or "its output differs")
        if not problems:
            return "passed", ""
        if (again := run(test, PLAIN)) != plain:
            return "skipped", f"the plain build varies: {one_line(again.problem or 'its output differs')}"
        if len(problems) == FAILURES:
            return "failed", f"with {'-fplugin alone' if build.is_plugin_alone else 'arctally flags'}, {problems[0]}"
    return "skipped", f"only {len(problems)} of {RUNS} instrumented runs failed, which may be chance: {one_line(problems[0])}"


def is_named(name: str, word: str) -> bool:
    """A word names a test, or a suite, folder or class that holds it."""
    return name == word or name.startswith((f"{word}/", f"{word}."))


def chosen_tests(suite: str, options: argparse.Namespace) -> list[Test]:
    return sample_of([test for test in SUITES[suite].tests() if any(is_named(test.name, word) for word in options.names)], options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_sample_options(parser, "tests of each suite")
    parser.add_argument("--mode", choices=PLUGIN_ARGUMENTS, default="calls",
                        help="what is counted; or dormant code that sleeps on, is woken as it starts, or is woken over and over")
    parser.add_argument("--jobs", type=int, default=2 * (os.cpu_count() or 1), help="many tests only wait, so two for each CPU")
    parser.add_argument("--list", action="store_true", help="only print the names")
    parser.add_argument("names", nargs="*", default=list(SUITES),
                        help=f"suites ({', '.join(SUITES)}) or tests, such as glibc/nptl/tst-signal3 or cpython/test_signal")
    options = parser.parse_args()
    if strange := [word for word in options.names if word.partition("/")[0] not in SUITES]:
        parser.error(f"no suite has {strange[0]}")

    suites = [suite for suite in SUITES if any(is_named(word, suite) for word in options.names)]
    verdicts: collections.Counter[str] = collections.Counter()
    pool = concurrent.futures.ThreadPoolExecutor(options.jobs)
    try:
        jobs = []
        for tests in pool.map(lambda suite: chosen_tests(suite, options), suites):
            jobs += [(test, None if options.list else pool.submit(judge, test, options.mode)) for test in tests]
        if not options.sample and (strange := [word for word in options.names if not any(is_named(test.name, word) for test, _ in jobs)]):
            parser.error(f"no test is named {strange[0]}")
        for test, job in jobs:
            if not job:
                print(test.name)
                continue
            verdict, reason = job.result()
            verdicts[verdict] += 1
            if verdict != "passed":
                print(f"{verdict.upper()} {test.name}: {reason}", flush=True)
    except (BuildError, OSError) as error:
        sys.exit(f"outside-suites: {error}")
    finally:
        pool.shutdown(cancel_futures=True)
    if not options.list:
        if options.mode == "restless":
            print(f"{len(woken_tests)} tests ran long enough to be woken")
            verdicts["failed"] += not woken_tests
        print(summary_of(verdicts))
        sys.exit(1 if verdicts["failed"] or not verdicts["passed"] else 0)


if __name__ == "__main__":
    main()
