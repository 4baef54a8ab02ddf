"""What scripts/torture and scripts/outside-suites share: both compare instrumented builds with plain ones."""
import argparse
import collections
import dataclasses
import functools
import hashlib
import json
import os
import pathlib
import random
import subprocess
import tempfile
import threading
from collections.abc import Callable
from typing import Any, TypeVar

FETCH_SOURCE = pathlib.Path(__file__).resolve().parents[1] / "scripts" / "fetch-source"
CACHES = pathlib.Path(os.environ.get("XDG_CACHE_HOME", pathlib.Path.home() / ".cache")) / "arctally"
PLAIN_ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("ARCTALLY_")}
# apt refuses a second user of its lists.
FETCHING = threading.Lock()
Item = TypeVar("Item")


@dataclasses.dataclass
class Outcome:
    problem: str = ""
    output: str = ""  # a digest of standard output and standard error


class NoReport(Exception):
    pass


@functools.cache
def text_of(*command: str) -> str:
    return subprocess.check_output(command, text=True).strip()


@functools.cache
def fetch_source(package: str) -> pathlib.Path:
    with FETCHING:
        return pathlib.Path(text_of(str(FETCH_SOURCE), package))


def digest_of(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()


def remembered(cache: pathlib.Path, key: str, run: Callable[[], Outcome]) -> Outcome:
    """Calls run only if the cache has no outcome for this key."""
    path = cache / "plain" / key[:2] / key
    if not path.exists():
        outcome = run()
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
            json.dump(dataclasses.asdict(outcome), draft)
        os.rename(draft.name, path)
    return Outcome(**json.loads(path.read_text()))


def read_report(folder: str | pathlib.Path) -> dict[str, Any]:
    """The report of the folder's arctally.data."""
    done = subprocess.run(["arctally", "report", "--json"], cwd=folder, env=PLAIN_ENVIRONMENT, capture_output=True, text=True)
    if done.returncode:
        raise NoReport(f"no report: {done.stderr}")
    return json.loads(done.stdout)


def calls_to(report: dict[str, Any], name: str) -> int:
    return sum(row["calls"] or 0 for row in report["functions"] if row["name"] == name)


def counting_problem(report: dict[str, Any], mode: str, may_opt_out: bool = False) -> str:
    """What no program's profile may show. One that may opt out of being instrumented need not have counts."""
    if unknown := calls_to(report, "<unknown>"):
        return f"{unknown} calls to <unknown>"
    if not may_opt_out and not calls_to(report, "main"):
        return "main has no call"
    if mode == "blocks" and not may_opt_out and not any(row["instructions"] for row in report["functions"]):
        return "no instruction is counted"
    return ""


def add_sample_options(parser: argparse.ArgumentParser, what: str) -> None:
    parser.add_argument("--sample", type=int, help=f"try only this many {what}")
    parser.add_argument("--seed", type=int, default=1, help="which sample")


def sample_of(items: list[Item], options: argparse.Namespace) -> list[Item]:
    return random.Random(options.seed).sample(items, min(options.sample, len(items))) if options.sample else items


def summary_of(verdicts: collections.Counter[str]) -> str:
    return f"{verdicts['passed']} passed, {verdicts['failed']} failed, {verdicts['skipped']} skipped"
