"""glibc's tests of threads and signals, built against the system's glibc."""
import functools
import pathlib
import shlex
import shutil

from builds import PLAIN, Build, checksum_of, locked_tree, run_build, version_of
from comparison import fetch_source
from suite import Test

RULES = pathlib.Path(__file__).with_name("glibc.mk")
STAND_IN = RULES.with_name("glibc_private.h")
PRIVATE_HEADERS = ("atomic.h", "config.h", "descr.h", "internal-signals.h", "pthreadP.h", "pthreaddef.h", "shlib-compat.h")
LEFT_OUT = {"tst-eintr1": "glibc warns that it can use up the machine's tasks"}


def source() -> pathlib.Path:
    return fetch_source("glibc")


def recipe() -> tuple[str, ...]:
    rules = [line for line in RULES.read_text().splitlines() if not line.startswith("#")]
    return version_of(source()), STAND_IN.read_text(), *PRIVATE_HEADERS, *rules


def make(tree: pathlib.Path, subdir: str, target: str, **variables: object) -> str:
    if not (tree / subdir).exists():
        for name in ("Makeconfig", "Rules"):
            (tree / name).touch()
        for name in PRIVATE_HEADERS:
            shutil.copy(STAND_IN, tree / name)
        (tree / subdir).mkdir()
    variables = {"source": source(), "subdir": subdir, "objpfx": f"{tree / subdir}/", **variables}
    settings = [f"{name}={value}" for name, value in variables.items()]
    return run_build(shlex.join(["make", "-f", str(RULES), target, *settings]), tree / subdir)


def built_support(build: Build) -> pathlib.Path:
    with locked_tree("glibc-support", build, recipe()) as tree:
        library = tree / "support" / "libsupport.a"
        if not library.exists():
            make(tree, "support", library.name, CC=build.compiler)
    return library


def built(subdir: str, name: str, is_static: bool, build: Build) -> pathlib.Path:
    # With -fplugin alone the support library stays plain, so that plain code forks and sets handlers too.
    support = built_support(PLAIN if build.is_plugin_alone else build)
    kind = "static" if is_static else "plugin" if build.is_plugin_alone else "tests"
    static_runtime = checksum_of("*/libarctally.a") if is_static and build.mode else ""
    with locked_tree(f"glibc-{kind}", build, recipe(), static_runtime) as tree:
        program = tree / subdir / name
        if not program.with_suffix(".out").exists():
            make(tree, subdir, f"{program}.out", CC=build.compiler, support=support)
    return program


def tests() -> list[Test]:
    built_support(PLAIN)  # its failure ends the run, where that of one test is a skip
    found = []
    for subdir in ("nptl", "signal"):
        with locked_tree("glibc-list", PLAIN, recipe()) as tree:
            lines = make(tree, subdir, "list", objpfx="@FOLDER@/").splitlines()
        for name, linking, command in (line.split(maxsplit=2) for line in lines):
            is_static = linking == "static"
            # Some tests open the Makefile of the folder in which glibc runs them.
            script = "touch Makefile; " + command.replace("@FOLDER@", "${PROGRAM%/*}")
            found.append(Test(f"glibc/{subdir}/{name}", functools.partial(built, subdir, name, is_static), recipe(), script,
                              must_build=False, is_static=is_static, left_out=LEFT_OUT.get(name, "")))
    return found
