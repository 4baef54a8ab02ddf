"""Prints the time and peak memory of `arctally report` on a large profile, and on one a tenth its size.

The profiles are written straight from the layouts in lib/layout/format.h. A row is the fastest of
three runs, with the output going to a file. The status is 1 if a total is wrong or a limit is missed.
"""
import argparse
import array
import json
import multiprocessing
import os
import pathlib
import random
import shutil
import struct
import subprocess
import sys
import time
from typing import NamedTuple

SITES_PER_FUNCTION = 10
FUNCTION_SIZE = 256
TEXT_START = 0x1000
MODULE_PLACE = 1 << 48
SAMPLE_NS = 4_000_000
NO_INDEX = 0xFFFFFFFF
BUILD_ID = bytes(range(20))
MODULE_ID = struct.pack("<BB38s", len(BUILD_ID), 0, BUILD_ID)
FILE_HEADER, FILE_MODULE, FILE_TOTAL = 1, 3, 4
STRINGS, MODULE_INFO, FUNCTIONS, SITES, _, _, SUMMARY, MODULES, THREADS, ENTRIES, ARCS, FRAMES = range(1, 13)
TIMED_FRAMES, STAMPS = 22, 23
LIMIT_SECONDS, LIMIT_MEGABYTES = 2.0, 500.0


class Totals(NamedTuple):
    functions: int
    arcs: int
    calls: int
    seconds: float


def prefix(kind: int) -> bytes:
    return struct.pack("<8sII", b"ARCTALLY", 1, kind)


def write_tables(path: pathlib.Path, kind: int, tables: list[tuple[int, int, bytes]]) -> None:
    """Each table is its type, the size of a record, and its records."""
    offset = 32 + 24 * len(tables)
    entries, bodies = [], []
    for table_type, record_size, records in tables:
        entries.append(struct.pack("<IIQQ", table_type, record_size, offset, len(records) // record_size))
        bodies.append(records + bytes(-len(records) % 8))
        offset += len(bodies[-1])
    path.write_bytes(b"".join([prefix(kind), struct.pack("<QQ", offset, len(tables)), *entries, *bodies]))


def address_of(function: int) -> int:
    return TEXT_START + function * FUNCTION_SIZE


def write_module(folder: pathlib.Path, count: int, calls: list[tuple[int, int, int]]) -> None:
    strings = bytearray(b"\0generated.cc\0")
    functions = bytearray()
    for index in range(count):
        functions += struct.pack("<Q8I", address_of(index), FUNCTION_SIZE, 0, len(strings), 1, index + 1, index, index, 0)
        strings += b"_ZN9generated15function_%06dEiPKc\0" % index
    sites = b"".join(struct.pack("<QQ4I", site, address_of(callee), count + index, 1, 0, 0)
                     for index, (site, callee, _) in enumerate(calls))
    info = MODULE_ID + struct.pack("<7Q", TEXT_START, address_of(count), 0, 0, count + len(calls), 0, 0)
    write_tables(folder / f"{BUILD_ID.hex()}.module", FILE_MODULE,
                 [(MODULE_INFO, len(info), info), (FUNCTIONS, 40, bytes(functions)), (SITES, 32, sites),
                  (STRINGS, 1, bytes(strings))])


def timed_tables(frames: bytes, threads: int, samples: int) -> list[tuple[int, int, bytes]]:
    """The threads, frames and stamps of a run in which each thread has its samples in a row, on those frames at random."""
    generator = random.Random(samples)
    stacks = [frame[1:3] for frame in struct.iter_unpack("<II4Q", frames)]
    rows, timed, stamps = bytearray(), bytearray(), bytearray()
    for thread in range(threads):
        counts, end = [0] * len(stacks), 1
        for _ in range(samples // threads):
            frame, length = generator.randrange(len(stacks)), SAMPLE_NS + generator.randrange(-20_000, 20_000)
            end += length
            counts[frame] += 1
            stamps += struct.pack("<3Q4I", end, length, length, 1, frame, thread, thread + 1)
        for (parent, place), count in zip(stacks, counts):
            above = parent if parent == NO_INDEX else thread * len(stacks) + parent
            rows += struct.pack("<II4Q", thread, above, place, 1, count * SAMPLE_NS, count)
    for parent, place in stacks:
        timed += struct.pack("<IIQIIQQQ", 0, parent, place, 0, 1, 0, 0, 0)
    return [(FRAMES, 40, bytes(rows)), (TIMED_FRAMES, 48, bytes(timed)), (STAMPS, 40, bytes(stamps))]


def write_profile(folder: pathlib.Path, count: int, threads: int = 1, stamps: int = 0) -> Totals:
    """Each function calls ten others at random. The stacks are a tree along those calls, a sample to a frame unless there
    are to be stamps."""
    generator = random.Random(count)
    calls = [(address_of(caller) + 16 * (site + 1), callee, 1 + (caller + site) % 1000) for caller in range(count)
             for site, callee in enumerate(generator.sample(range(count), SITES_PER_FUNCTION))]
    entered = [0] * count
    arcs = array.array("Q")
    for site, callee, times in calls:
        entered[callee] += times
        arcs.extend((0, MODULE_PLACE | site, MODULE_PLACE | address_of(callee), times))
    entries = b"".join(struct.pack("<3Q", 0, MODULE_PLACE | address_of(index), times)
                       for index, times in enumerate(entered) if times)

    frames, on_stack = bytearray(), [0]
    for index in range(count):
        parent, site = divmod(index - 1, 3) if index else (NO_INDEX, 0)
        if index:
            on_stack.append(calls[on_stack[parent] * SITES_PER_FUNCTION + site][1])
        frames += struct.pack("<II4Q", 0, parent, MODULE_PLACE | address_of(on_stack[index]) + 8, 1, SAMPLE_NS, 1)

    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (folder / "arctally.header").write_bytes(prefix(FILE_HEADER))
    write_module(folder, count, calls)
    write_tables(folder / "arctally.total", FILE_TOTAL, [
        (SUMMARY, 168, struct.pack("<4Q136x", 1, 1, threads, SAMPLE_NS)),
        (MODULES, 56, MODULE_ID + struct.pack("<IIQ", 1, 3, 1)),
        (THREADS, 56, b"".join(struct.pack("<Q6I16sII", 1, tid, 1, 1, 1, tid, 0, b"generated", 0, 0) for tid in range(1, threads + 1))),
        (ENTRIES, 24, entries), (ARCS, 32, arcs.tobytes()),
        *(timed_tables(frames, threads, stamps) if stamps else [(FRAMES, 40, bytes(frames))]),
        (STRINGS, 1, b"\0/generated\0")])
    return Totals(count, len(calls), sum(entered), count * SAMPLE_NS / 1e9)


def totals_in_json(path: pathlib.Path) -> Totals:
    report = json.loads(path.read_text())
    return Totals(sum(function["name"] != "<outside>" for function in report["functions"]), len(report["arcs"]),
                  sum(arc["calls"] for arc in report["arcs"]), report["cpu_seconds"])


def table_is_right(path: pathlib.Path, expected: Totals) -> bool:
    with path.open() as lines:
        summary = next(lines)
        counts = [int(line.split()[4]) for line in lines if "generated::" in line]
    return (summary.startswith(f"{expected.seconds:.3f} s of CPU time, {expected.calls} calls")
            and (len(counts), sum(counts)) == (expected.functions, expected.calls))


def measure(arguments: list[str]) -> tuple[float, float, float]:
    """Wall-clock seconds, CPU seconds and peak megabytes."""
    start = time.perf_counter()
    child = subprocess.Popen(["arctally", "report", *arguments])
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(f"arctally report ended with status {child.returncode}")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=pathlib.Path, required=True, metavar="FOLDER", help="where the profiles go")
    work = parser.parse_args().work
    is_within_limits = True

    print("functions      arcs  format  seconds  CPU s  peak MB")
    # A child's peak memory starts from its parent's, so the heavy work is done in another process.
    with multiprocessing.Pool(1) as worker:
        for count in (10_000, 100_000):
            profile, output = work / f"report-{count}.data", work / "report.out"
            expected = worker.apply(write_profile, (profile, count))
            for name, options in (("table", []), ("json", ["--json"])):
                runs = [measure([*options, "-i", str(profile), "-o", str(output)]) for _ in range(3)]
                if not (worker.apply(totals_in_json, (output,)) == expected if options
                        else worker.apply(table_is_right, (output, expected))):
                    sys.exit(f"{output}: its totals are not {expected}")
                seconds, cpu_seconds, megabytes = min(runs)
                is_within_limits &= seconds < LIMIT_SECONDS and megabytes < LIMIT_MEGABYTES
                print(f"{count:9} {expected.arcs:9}  {name:6} {seconds:8.2f} {cpu_seconds:6.2f} {megabytes:8.0f}", flush=True)
            output.unlink()
    if not is_within_limits:
        sys.exit(f"past the limit of {LIMIT_SECONDS:.0f} s and {LIMIT_MEGABYTES:.0f} MB")


if __name__ == "__main__":
    main()
