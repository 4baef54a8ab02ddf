"""Rebuilds real packages, checks them against the archive's or a plain build, and prints a table."""
import argparse
import collections
import concurrent.futures
import fnmatch
import json
import os
import pathlib
import re
import sys
import tempfile

from builds import (SCRIPTS, Failure, archive_build, build_instrumented, build_plain, instrumented_build,
                    make_source_rpm, run)
from catalogue import DOUBTFUL_TEST, PACKAGES

HEADINGS = ["package", "checked against", "tests passed", "binaries", "calls in its tests", "size ratio", "result"]
CALL_ONCE = """import ctypes, sys
argument = ctypes.create_string_buffer(4096) if sys.argv[3] == "True" else None
ctypes.CDLL(sys.argv[1])[sys.argv[2]](argument, argument, argument)"""


def require(condition, complaint):
    if not condition:
        raise Failure(complaint)


def test_log(package, build):
    files = sorted(build.tree.glob(package.results)) if package.results else [build.log]
    return "".join(file.read_text(errors="replace") for file in files)


def passed_tests(package, build):
    return collections.Counter(re.findall(package.passes, test_log(package, build), re.MULTILINE))


def check_tests(package, plain, instrumented):
    if not package.passes:
        return "none run"
    found = passed_tests(package, instrumented)
    require(found, "its log shows no test")
    if not plain.log:
        require(not re.search(DOUBTFUL_TEST, test_log(package, instrumented), re.MULTILINE), "not all its tests passed")
        return str(sum(found.values()))
    expected = passed_tests(package, plain)
    require(not expected - found, f"only the plain build passes: {', '.join(expected - found)}")
    return f"{sum((expected & found).values())}/{sum(expected.values())}"


def unpack(build, root):
    root.mkdir()
    for file in build.packages:
        if file.suffix == ".deb":
            run("dpkg-deb", "--extract", file, root)
            continue
        with file.open() as package, (root.parent / "payload.tgz").open("w") as archive:
            run("rpm2archive", "-", stdin=package, stdout=archive)
        run("tar", "-C", root, "-xf", archive.name)
    return root


def files_starting(root, *magic):
    return [path.relative_to(root) for path in sorted(root.rglob("*"))
            if path.is_file() and not path.is_symlink() and path.read_bytes().startswith(magic)]


def dynamic_entries(file, tag):
    return re.findall(rf"\({tag}\).*\[(.*)\]", run("readelf", "--dynamic", file).stdout)


def check_symbols(plain_root, root, scratch):
    """Against the plain build's symbols, so that packages with no symbols file are checked too."""
    (scratch / "debian").mkdir()
    for file in files_starting(plain_root, b"\x7fELF"):
        require((root / file).exists(), f"/{file} is missing")
        added = set(dynamic_entries(root / file, "NEEDED")) - set(dynamic_entries(plain_root / file, "NEEDED"))
        require(not added, f"/{file} also needs {', '.join(added)}")
        if dynamic_entries(plain_root / file, "SONAME"):
            gensymbols = ["dpkg-gensymbols", "-plibrary", "-v1"]
            (scratch / "symbols").write_text(
                run(*gensymbols, "-q", "-c0", f"-e{plain_root / file}", "-O", cwd=scratch).stdout)
            run(*gensymbols, "-c4", f"-e{root / file}", "-Isymbols", "-O", cwd=scratch)


def dependencies(build):
    """Without their versions."""
    texts = [run("dpkg-deb", "--field", file, "Depends", "Pre-Depends").stdout if file.suffix == ".deb" else
             run("rpm", "--query", "--requires", "--package", file).stdout for file in build.packages]
    return set(re.findall(r"(?:^|[,|:] )([^\s,(]+)", "".join(texts), re.MULTILINE))


def read_profile(folder):
    return json.loads(run("arctally", "report", "--json", "-i", folder).stdout)


def run_packaged_binary(package, root, folder, *wrapper):
    """Returns its messages."""
    binary = next(path for path in root.rglob(package.binary) if path.is_file() and not
                  (path.is_symlink() and path.readlink().is_absolute()))
    if package.host:
        return run(*wrapper, *(word.format(binary=binary) for word in package.host), cwd=folder).stderr
    if ".so" in binary.name:
        return run(*wrapper, sys.executable, "-c", CALL_ONCE, binary, package.symbol or package.function,
                   package.takes_memory, cwd=folder).stderr
    libraries = ":".join({str(path.parent) for path in root.rglob("lib*.so.*")})
    return run(*wrapper, "env", f"LD_LIBRARY_PATH={libraries}", binary, *package.arguments, cwd=folder).stderr


def check_packaged_binary(package, plain_root, root, scratch):
    """Stripped, as its users get it: it adds nothing by itself, and gives a named count on request."""
    folder = scratch / "run"
    folder.mkdir()
    run_packaged_binary(package, plain_root, folder)
    files = set(folder.iterdir())
    messages = run_packaged_binary(package, root, folder)
    require(set(folder.iterdir()) == files, "it wrote a file while dormant")
    # lbfgsb's plain driver notes an overflow in some runs and not in others.
    require(any(run_packaged_binary(package, plain_root, folder) == messages for _ in range(50)),
            f"it has other messages while dormant: {messages}")
    run_packaged_binary(package, root, folder, "arctally", "record", "--")
    calls = [function["calls"] for function in read_profile(folder / "arctally.data")["functions"]
             if function["name"].split("(")[0] == package.function]
    require(calls == [1], f"{package.function} has the calls {calls}, and not 1")


def calls_in_tests(package, build):
    if not package.passes or not package.wakes_tests:
        return "-"
    calls = sum(function["calls"] or 0 for function in read_profile(build.profile)["functions"])
    require(calls > 0, "the profile of its tests is empty")
    return f"{calls:,}"


def code_size(root):
    return sum((root / file).stat().st_size for file in files_starting(root, b"\x7fELF"))


def compare(package, plain, instrumented, row):
    require(plain.packages, "there is nothing to compare it with")
    with tempfile.TemporaryDirectory() as folder:
        scratch = pathlib.Path(folder)
        plain_root, root = unpack(plain, scratch / "plain"), unpack(instrumented, scratch / "instrumented")
        row["size ratio"] = f"{code_size(root) / code_size(plain_root):.2f}"
        row["tests passed"] = check_tests(package, plain, instrumented)
        added = dependencies(instrumented) - dependencies(plain)
        require(not added, f"it also depends on {', '.join(added)}")
        check_symbols(plain_root, root, scratch)
        check_packaged_binary(package, plain_root, root, scratch)


def check(name, source, result, folder, options, row):
    package = PACKAGES[name]
    require(result["result"].startswith("built"), result["reason"])
    instrumented = instrumented_build(result, folder)
    row["binaries"] = f"{result['instrumented']}/{result['binaries']}"
    faults = [remark for remark in result["remarks"] if remark.startswith("/") and
              not any(fnmatch.fnmatch(remark, f"{file} in * is not instrumented") for file in package.plain_files)]
    require(not faults, "; ".join(faults))
    row["calls in its tests"] = calls_in_tests(package, instrumented)
    if not options.plain:
        try:
            row["checked against"] = "archive"
            return compare(package, archive_build(instrumented), instrumented, row)
        except Failure as doubt:
            print(f"{name}: {doubt}; a plain build decides", file=sys.stderr, flush=True)
    row["checked against"] = "plain build"
    compare(package, build_plain(package, instrumented, source, options.work / "plain" / name), instrumented, row)


def row_for(name, *details):
    row = {"package": name, "result": "ok"}
    try:
        check(name, *details, row)
    except (Failure, OSError) as failure:
        print(f"{name}: {failure}", file=sys.stderr, flush=True)
        row["result"] = "FAILED"
    return row


def rebuild_all(names, options):
    """Packages that take the same options share a command. Returns each one's source, result and folder."""
    groups = collections.defaultdict(dict)
    for name in names:
        package = PACKAGES[name]
        if package.rpm and options.install_deps:
            run(SCRIPTS / "install-dependencies", "build", "rpm", "debugedit", "elfutils")
        source = make_source_rpm(package, options.work / "sources" / name) if package.rpm else package.source
        groups[package.lto, package.wakes_tests][name] = source
    built = {}
    for (lto, wakes_tests), sources in groups.items():
        folder = options.work / ("lto" if lto else "instrumented")
        flags = {"--lto": lto, "--profile-tests": wakes_tests, "--install-deps": options.install_deps,
                 "--force": not options.resume, f"--jobs={options.jobs}": True, "--timeout=1h": True}
        results = build_instrumented(sources.values(), folder, [flag for flag, is_on in flags.items() if is_on])
        built.update({name: (source, result, folder) for (name, source), result in zip(sources.items(), results)})
    return built


def main():
    parser = argparse.ArgumentParser(prog="rebuild-packages", description=__doc__)
    parser.add_argument("--work", type=pathlib.Path, default="build/packages", metavar="FOLDER",
                        help="plain builds that are here are used again (default: %(default)s)")
    parser.add_argument("--install-deps", action="store_true", help="install missing build dependencies")
    parser.add_argument("--resume", action="store_true", help="use finished instrumented builds again too")
    parser.add_argument("--plain", action="store_true", help="check every package against a plain build")
    parser.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)), help="packages to build at once")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: {' '.join(PACKAGES)}")
    options = parser.parse_args()
    options.work = options.work.resolve()
    if unknown := [name for name in options.names if name not in PACKAGES]:
        parser.error(f"unknown package {unknown[0]}; choose from {' '.join(PACKAGES)}")

    names = list(dict.fromkeys(options.names or PACKAGES))
    built = rebuild_all(names, options)
    with concurrent.futures.ThreadPoolExecutor(options.jobs) as pool:
        rows = list(pool.map(lambda name: row_for(name, *built[name], options), names))
    print(f"| {' | '.join(HEADINGS)} |\n|{'---|' * len(HEADINGS)}")
    for row in rows:
        print(f"| {' | '.join(row.get(heading, '-') for heading in HEADINGS)} |")
    return any(row["result"] != "ok" for row in rows)


if __name__ == "__main__":
    sys.exit(main())
