"""Runs the unit tests and the tests under programs/, and ends with the line `N passed, N failed`."""
import argparse
import collections
import concurrent.futures
import os
import pathlib
import signal
import subprocess
import sys
import unittest

PROGRAMS = pathlib.Path(__file__).resolve().parent / "programs"
SUBJECTS = sorted({path.parent for path in PROGRAMS.glob("*/test_*.py")})
# Whatever a test waits for, it fails after so long, and its clean-up after as long again.
DEADLINE_SECONDS = 1200
sys.path[:0] = map(str, [PROGRAMS / "helpers", *SUBJECTS])


def test_names(suite):
    for item in suite:
        yield from test_names(item) if isinstance(item, unittest.TestSuite) else [item.id()]


def fail_as_overdue(*_):
    raise AssertionError(f"still running after {DEADLINE_SECONDS} s")


def run_program_test(name):
    result = unittest.TestResult()
    signal.signal(signal.SIGALRM, fail_as_overdue)
    signal.setitimer(signal.ITIMER_REAL, DEADLINE_SECONDS, DEADLINE_SECONDS)
    unittest.defaultTestLoader.loadTestsFromName(name).run(result)
    signal.setitimer(signal.ITIMER_REAL, 0)
    problems = result.errors + result.failures
    if problems:
        return name, "failed", problems[0][1]
    return (name, "skipped", result.skipped[0][1]) if result.skipped else (name, "passed", "")


def run_unit_test(program, name):
    # Blocks in malloc's thread cache count as in use, and so would pass for a leak.
    done = subprocess.run(["timeout", "-v", "-s", "KILL", str(DEADLINE_SECONDS), program, name], text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          env={**os.environ, "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"})
    return f"unit.{name}", "failed" if done.returncode else "passed", done.stdout


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--unit", help="the CUnit program")
    parser.add_argument("words", nargs="*", help="run only the tests with one of these in their name")
    options = parser.parse_args()

    def is_wanted(name):
        return not options.words or any(word in name for word in options.words)

    loader = unittest.TestLoader()
    names = [name for subject in SUBJECTS for name in test_names(loader.discover(subject, top_level_dir=subject))]
    if loader.errors:
        sys.exit("\n".join(loader.errors))
    units = subprocess.check_output([options.unit, "--list"], text=True).split() if options.unit else []
    outcomes = collections.Counter()
    with concurrent.futures.ProcessPoolExecutor(os.cpu_count()) as pool:
        jobs = [pool.submit(run_unit_test, options.unit, name) for name in units if is_wanted(f"unit.{name}")]
        jobs += [pool.submit(run_program_test, name) for name in names if is_wanted(name)]
        for job in concurrent.futures.as_completed(jobs):
            name, outcome, details = job.result()
            outcomes[outcome] += 1
            if outcome != "passed":
                print(f"{outcome.upper()} {name}: {details}", flush=True)

    skipped = f", {outcomes['skipped']} skipped" if outcomes["skipped"] else ""
    print(f"{outcomes['passed']} passed, {outcomes['failed']} failed{skipped}")
    sys.exit(1 if outcomes["failed"] or not outcomes["passed"] else 0)


if __name__ == "__main__":
    main()
