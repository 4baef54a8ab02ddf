"""Rebuilds Debian's essential packages, installs them in a clean root, and compares that with a plain one."""
import argparse
import collections
import json
import math
import os
import pathlib
import platform
import random
import shutil
import statistics
import subprocess
import sys
import time

from builds import ENVIRONMENT, Failure, run
from compare import require

SUFFIX = "arctally1"
FILES, LINES = 8, 200_000
STARTS = "for ((i = 0; i < 100; i++)); do sed q /dev/null; grep -c x /dev/null; ls /srv/input; done; true"
# How often the pipeline starts each program.
PROGRAMS = {"bash": 1, "tar": 2, "gzip": 2, "grep": 1, "sed": 1, "sort": 1, "uniq": 1, "sha256sum": 1}
BUSY_PROGRAMS = ["bash", "gzip", "grep", "sed", "sort"]


def pipeline(files=FILES):
    return rf"""set -o pipefail
        total=0; for ((i = 0; i < {12500 * files}; i++)); do total=$((total + i)); done; echo $total
        tar -C /srv/input -cf - {" ".join(map(str, range(files)))} | gzip | gzip -d | tar -xOf - |
            grep -E '[a-f]{{3}}.*[0-9]{{4}}' | sed -E 's/^(...).*/\1/' | sort | uniq -c | sha256sum"""


def inside(root, *command):
    """The words that run a command in the root, with a /proc that is gone when the command is."""
    return ["unshare", "--mount", "sh", "-ec", 'mount -t proc proc "$0/proc"; exec chroot "$0" "$@"', str(root),
            "env", "-i", "PATH=/usr/local/bin:/usr/sbin:/usr/bin", "HOME=/root", "LC_ALL=C.UTF-8", *map(str, command)]


def make_root(root, mirrors):
    shutil.rmtree(root, ignore_errors=True)
    run("mmdebstrap", "--variant=essential", platform.freedesktop_os_release()["VERSION_CODENAME"], root, *mirrors)


def installed(root):
    fields = "${Package} ${Version} ${Architecture} ${source:Package} ${Installed-Size}\n"
    return [line.split() for line in run("dpkg-query", f"--admindir={root}/var/lib/dpkg", "-W", "-f", fields).stdout.splitlines()]


def rebuild(plain, folder, options, left_plain):
    names = "".join(f"{name}\n" for name, _, _, source, _ in installed(plain) if source not in left_plain)
    done = subprocess.run(["arctally", "rebuild", "-o", folder, "--from-file", "-", *options], input=names, text=True,
                          env=ENVIRONMENT)
    require(done.returncode == 0, "not all the packages were rebuilt")
    return [row["source"] for row in json.loads((folder / "results.json").read_text())["sources"] if row["packages"]]


def check_packages(plain, root, sources):
    before, after = installed(plain), installed(root)
    require([row[0] for row in before] == [row[0] for row in after], "the two roots have different packages")
    compiled = [row for row in after if row[2] != "all"]
    left = [name for name, version, _, source, _ in compiled if not version.endswith(SUFFIX)]
    require(all(version.endswith(SUFFIX) for _, version, _, source, _ in compiled if source in sources),
            f"these are still plain: {' '.join(left)}")
    print(f"{len(compiled) - len(left)} packages of {len(sources)} sources are rebuilt; plain: {' '.join(left)}")
    sizes = [sum(int(row[4]) for row in rows) / 1024 for rows in (before, after)]
    print(f"installed size: {sizes[1]:.1f} MiB, and plain {sizes[0]:.1f} MiB ({sizes[1] / sizes[0]:.2f})")


def write_input(root):
    (root / "srv/input").mkdir()
    generator = random.Random(1)
    for number in range(FILES):
        (root / f"srv/input/{number}").write_text("".join(f"{generator.getrandbits(96):024x}\n" for _ in range(LINES)))


def listing(root):
    return run("find", root, "-not", "-type", "d", "-printf", "%p %s %T@\n").stdout


def check_pipeline(plain, root):
    before = listing(root)
    expected, found = (run(*inside(each, "bash", "-c", pipeline())) for each in (plain, root))
    require((found.stdout, found.stderr) == (expected.stdout, expected.stderr), "the pipeline gives other output")
    require(listing(root) == before, "the pipeline left a file")
    print("the pipeline gives the same output, and leaves no file")
    return expected.stdout


def install_arctally(root, packages):
    """The libraries that the command needs are installed by the rebuilt dpkg."""
    folder = root / "srv/packages"
    folder.mkdir()
    run("apt-get", "download", "libdw1", "libelf1", cwd=folder)
    shutil.copy(next(packages.glob("libncursesw6_*.deb")), folder)
    run(*inside(root, "dpkg", "--install", "--recursive", "/srv/packages"))
    require(not run(*inside(root, "dpkg", "--audit")).stdout, "dpkg finds fault with the root")
    print("dpkg installs packages")
    command = pathlib.Path(shutil.which("arctally")).resolve()
    specs = pathlib.Path(run("arctally", "flags").stdout.split("=")[-1].strip())
    run("cp", "--recursive", "--dereference", "--parents", command, specs.parent.parent, root)
    return command


def functions_in(root, arctally, profile):
    report = json.loads(run(*inside(root, arctally, "report", "--json", "-i", profile)).stdout)
    require(not report["warnings"], f"the report warns: {report['warnings']}")
    return report["functions"]


def check_profile(root, arctally, output):
    done = run(*inside(root, arctally, "record", "-o", "/srv/pipeline.data", "--", "bash", "-c", pipeline()))
    require(done.stdout == output, "the recorded pipeline gives other output")
    functions = functions_in(root, arctally, "/srv/pipeline.data")
    starts = {row["module"]: row["calls"] for row in functions if row["name"] == "main"}
    require(starts == PROGRAMS, f"the calls of main are {starts}")
    seconds = collections.Counter()
    for row in functions:
        seconds[row["module"]] += row["self_seconds"] if row["calls"] else 0
    require(all(seconds[name] > 0 for name in BUSY_PROGRAMS), f"counted functions have the times {seconds}")
    print(run(*inside(root, arctally, "report", "-i", "/srv/pipeline.data", "--by", "module")).stdout)


def check_waking(root, arctally):
    def ask(line):
        print(line, file=shell.stdin, flush=True)
        return shell.stdout.readline().strip()

    with subprocess.Popen(inside(root, "bash"), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as shell:
        pid = ask("echo $$")
        run(*inside(root, arctally, "ctl", "wake", "--pid", pid, "-o", "/srv/shell.data"))
        answers = [ask(f"echo {number}") for number in range(100)]
        run(*inside(root, arctally, "ctl", "sleep", "--pid", pid))
        require(answers + [ask("echo on")] == [*map(str, range(100)), "on"], "the woken shell gave wrong answers")
    calls = [row["calls"] for row in functions_in(root, arctally, "/srv/shell.data") if row["name"] == "echo_builtin"]
    require(calls == [100], f"echo_builtin has the calls {calls}, and not 100")
    print("a running shell was woken, and its 100 echo commands were counted")


def print_time_ratio(title, script, plain, root, rounds):
    def seconds(each):
        start = time.perf_counter()
        run(*inside(each, "bash", "-c", script))
        return time.perf_counter() - start

    logarithms = []
    for number in range(rounds):
        times = {each: seconds(each) for each in ((plain, root) if number % 2 else (root, plain))}
        logarithms.append(math.log(times[root] / times[plain]))
    mean, margin = statistics.mean(logarithms), 2 * statistics.stdev(logarithms) / math.sqrt(rounds)
    print(f"{title}: {math.exp(mean):.3f} times the plain root's time ({math.exp(mean - margin):.3f} to "
          f"{math.exp(mean + margin):.3f}), over {rounds} pairs")


def main():
    parser = argparse.ArgumentParser(prog="whole-system", description=__doc__)
    parser.add_argument("--rounds", type=int, default=500, help="timed pairs of runs (default: %(default)s)")
    parser.add_argument("--mirror", action="append", default=[], help="for mmdebstrap; may be repeated")
    parser.add_argument("--leave-plain", default="", metavar="SOURCE,...", help="such as those that the mirror lacks")
    parser.add_argument("folder", type=pathlib.Path, help="gets the packages and both roots; a second run resumes")
    parser.add_argument("options", nargs=argparse.REMAINDER, help="for arctally rebuild")
    options = parser.parse_args()
    require(os.geteuid() == 0 and shutil.which("mmdebstrap"), "needs root and mmdebstrap")
    options.folder.mkdir(parents=True, exist_ok=True)
    plain, root, packages = ((options.folder / name).resolve() for name in ("plain", "rebuilt", "packages"))

    make_root(plain, options.mirror)
    sources = rebuild(plain, packages, options.options, options.leave_plain.split(","))
    make_root(root, [plain / "etc/apt/sources.list", f"deb [trusted=yes] copy:{packages} ./"])
    check_packages(plain, root, sources)
    for each in plain, root:
        write_input(each)
    output = check_pipeline(plain, root)
    if options.rounds > 1:
        # On a noisy machine, many short runs give a narrower interval than a few long ones.
        print_time_ratio("the pipeline", pipeline(files=1), plain, root, options.rounds)
        print_time_ratio("300 brief commands", STARTS, plain, root, options.rounds)
    arctally = install_arctally(root, packages)
    check_profile(root, arctally, output)
    check_waking(root, arctally)


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"whole-system: {failure}")
