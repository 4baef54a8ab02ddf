"""Builds real packages plain and instrumented, checks one against the other, and prints a table."""
import argparse
import collections
import json
import pathlib
import re
import sys
import tempfile

from builds import Failure, build_instrumented, build_plain, install_dependencies, run
from catalogue import PACKAGES

HEADINGS = ["package", "tests passed", "binaries", "calls in its tests", "plain CPU s", "CPU ratio", "size ratio",
            "result"]
CALL_ONCE = "import ctypes, sys; ctypes.CDLL(sys.argv[1])[sys.argv[2]](None, None, None)"


def require(condition, complaint):
    if not condition:
        raise Failure(complaint)


def passed_tests(package, build):
    files = sorted(build.tree.glob(package.results)) if package.results else [build.log]
    text = "".join(file.read_text(errors="replace") for file in files)
    return collections.Counter(re.findall(package.passes, text, re.MULTILINE))


def check_tests(package, plain, instrumented):
    if not package.passes:
        return "has none"
    expected, found = passed_tests(package, plain), passed_tests(package, instrumented)
    require(expected, "the plain build's log shows no test")
    require(not expected - found, f"only the plain build passes: {', '.join(expected - found)}")
    return f"{sum((expected & found).values())}/{sum(expected.values())}"


def unpack(build, root):
    root.mkdir()
    for file in build.packages():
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
             run("rpm", "--query", "--requires", "--package", file).stdout for file in build.packages()]
    return set(re.findall(r"(?:^|[,|:] )([^\s,(]+)", "".join(texts), re.MULTILINE))


def read_profile(folder):
    return json.loads(run("arctally", "report", "--json", "-i", folder).stdout)


def run_packaged_binary(package, root, folder, *wrapper):
    """Returns its messages."""
    binary = next(path for path in root.rglob(package.binary) if path.is_file() and not
                  (path.is_symlink() and path.readlink().is_absolute()))
    if ".so" in binary.name:
        return run(*wrapper, sys.executable, "-c", CALL_ONCE, binary, package.symbol or package.function,
                   cwd=folder).stderr
    libraries = ":".join({str(path.parent) for path in root.rglob("lib*.so.*")})
    return run(*wrapper, binary, *package.arguments, cwd=folder, env={"LD_LIBRARY_PATH": libraries}).stderr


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
    if not package.passes:
        return "-"
    calls = sum(function["calls"] or 0 for function in read_profile(build.profile)["functions"])
    require(calls > 0, "the profile of its tests is empty")
    return f"{calls:,}"


def code_size(root):
    return sum((root / file).stat().st_size for file in files_starting(root, b"\x7fELF"))


def compare(name, options, row):
    package = PACKAGES[name]
    if options.install_deps:
        install_dependencies(package)
    plain = build_plain(package, options.work / "plain" / name)
    row["plain CPU s"] = f"{plain.seconds:.0f}"
    instrumented = build_instrumented(package, options.work / "instrumented" / name, plain, options.resume)
    row["CPU ratio"] = f"{instrumented.seconds / plain.seconds:.2f}"
    row["binaries"] = instrumented.binaries
    with tempfile.TemporaryDirectory() as folder:
        scratch = pathlib.Path(folder)
        plain_root, root = unpack(plain, scratch / "plain"), unpack(instrumented, scratch / "instrumented")
        row["size ratio"] = f"{code_size(root) / code_size(plain_root):.2f}"
        row["calls in its tests"] = calls_in_tests(package, instrumented)
        row["tests passed"] = check_tests(package, plain, instrumented)
        require(not instrumented.faults, "; ".join(instrumented.faults))
        added = dependencies(instrumented) - dependencies(plain)
        require(not added, f"it also depends on {', '.join(added)}")
        check_symbols(plain_root, root, scratch)
        check_packaged_binary(package, plain_root, root, scratch)


def main():
    parser = argparse.ArgumentParser(prog="rebuild-packages", description=__doc__)
    parser.add_argument("--work", type=pathlib.Path, default="build/packages", metavar="FOLDER",
                        help="plain builds that are here are used again (default: %(default)s)")
    parser.add_argument("--install-deps", action="store_true", help="install missing build dependencies")
    parser.add_argument("--resume", action="store_true", help="use finished instrumented builds again too")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: {' '.join(PACKAGES)}")
    options = parser.parse_args()
    options.work = options.work.resolve()
    if unknown := [name for name in options.names if name not in PACKAGES]:
        parser.error(f"unknown package {unknown[0]}; choose from {' '.join(PACKAGES)}")

    rows = []
    for name in options.names or PACKAGES:
        print(f"== {name}", file=sys.stderr, flush=True)
        rows.append({"package": name, "result": "ok"})
        try:
            compare(name, options, rows[-1])
        except (Failure, OSError) as failure:
            print(f"{name}: {failure}", file=sys.stderr)
            rows[-1]["result"] = "FAILED"
    print(f"| {' | '.join(HEADINGS)} |\n|{'---|' * len(HEADINGS)}")
    for row in rows:
        print(f"| {' | '.join(row.get(heading, '-') for heading in HEADINGS)} |")
    return any(row["result"] != "ok" for row in rows)


if __name__ == "__main__":
    sys.exit(main())
