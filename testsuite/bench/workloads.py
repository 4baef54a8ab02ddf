"""The real programs that the benchmark and the tests build, from Debian's sources."""
import concurrent.futures
import dataclasses
import os
import pathlib
import shlex
import shutil
import subprocess
from typing import Callable, Optional

HERE = pathlib.Path(__file__).resolve().parent
DRIVERS = HERE / "workloads"


def compiler(is_cxx: bool = False) -> list[str]:
    return shlex.split(os.environ.get("CXX", "g++") if is_cxx else os.environ.get("CC", "gcc"))


def renew(path: pathlib.Path) -> None:
    """A binary that had been in the page cache for hours has run 20% slower than a new copy of it."""
    pathlib.Path(shutil.copy(path, f"{path}.new")).replace(path)


@dataclasses.dataclass
class Workload:
    sources: list[pathlib.Path]  # the last has main
    flags: list[str]
    arguments: list[str]
    is_cxx: bool = False
    short_arguments: Optional[list[str]] = None  # about a fifth of the work, for slow tools

    def compile_command(self) -> list[str]:
        return [*compiler(self.is_cxx), "-O2", "-w", *self.flags]

    def recipe(self, flags: list[str]) -> str:
        """Changes with anything that a build depends on."""
        plugins = [pathlib.Path(flag.removeprefix("-fplugin=")) for flag in flags if flag.startswith("-fplugin=")]
        return repr([self.compile_command(), flags, [(path, path.stat().st_mtime_ns) for path in self.sources + plugins]])

    def build(self, folder: pathlib.Path, flags: list[str], as_library: bool = False) -> pathlib.Path:
        """With `as_library`, all but the last source go into a shared library."""
        program, stamp = folder / "program", folder / "recipe"
        if stamp.exists() and stamp.read_text() == self.recipe(flags):
            for path in program, *folder.glob("library.so"):
                renew(path)
            return program
        command = [*self.compile_command(), *flags]
        folder.mkdir(parents=True, exist_ok=True)
        objects = [folder / f"{source.stem}.o" for source in self.sources]

        def compile_one(source: pathlib.Path, output: pathlib.Path) -> None:
            shared = ["-fPIC"] if as_library and output != objects[-1] else []
            subprocess.run([*command, *shared, "-c", source, "-o", output], check=True)

        with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(compile_one, self.sources, objects))
        if as_library:
            subprocess.run([*command, "-shared", *objects[:-1], "-o", folder / "library.so", "-lm"], check=True)
            objects = [objects[-1], folder / "library.so"]
        subprocess.run([*command, *objects, "-o", program, "-lm"], check=True)
        stamp.write_text(self.recipe(flags))
        return program


def fetch(package: str) -> pathlib.Path:
    script = HERE.parent.parent / "scripts" / "fetch-source"
    return pathlib.Path(subprocess.check_output([script, package], text=True).strip())


def shortened(script: pathlib.Path, work: pathlib.Path, changes: dict[str, str]) -> list[str]:
    text = script.read_text()
    for long, short in changes.items():
        assert long in text, f"{script} has no {long}"
        text = text.replace(long, short)
    (work / script.name).write_text(text)
    return [str(work / script.name)]


def lua(work: pathlib.Path) -> Workload:
    source = fetch("lua5.4") / "src"
    (work / "lua5.4-deb-multiarch.h").write_text('#define DEB_HOST_MULTIARCH "none"\n')
    return Workload([path for path in sorted(source.glob("*.c")) if path.stem not in ("lua", "luac")] + [source / "lua.c"],
                    [f"-I{work}", "-DLUA_USE_POSIX"], [str(DRIVERS / "bench.lua")],
                    short_arguments=shortened(DRIVERS / "bench.lua", work, {"300000": "60000", "1,30 ": "1,6 ", "(29)": "(26)"}))


def duktape(work: pathlib.Path) -> Workload:
    source = fetch("duktape") / "src"
    return Workload([source / "duktape.c", DRIVERS / "duktape-main.c"], [f"-I{source}"], [str(DRIVERS / "bench.js")],
                    short_arguments=shortened(DRIVERS / "bench.js", work, {"60000": "12000", "(25)": "(22)"}))


def tinyxml2(work: pathlib.Path) -> Workload:
    source = fetch("tinyxml2")
    return Workload([source / "tinyxml2.cpp", DRIVERS / "tinyxml2-main.cc"], [f"-I{source}"], [], is_cxx=True,
                    short_arguments=["short"])


def sqlite(work: pathlib.Path) -> Workload:
    source = fetch("sqlite3")
    if not (work / "sqlite3.c").exists():
        for command in ([source / "configure"], ["make", "sqlite3.c"]):
            subprocess.run(command, cwd=work, check=True, stdout=subprocess.DEVNULL,
                           env={"PATH": os.environ["PATH"]})
    return Workload([work / "sqlite3.c", source / "test" / "speedtest1.c"], [f"-I{work}"], ["--memdb", "--size", "25"],
                    short_arguments=["--memdb", "--size", "5"])


def mujs(work: pathlib.Path) -> Workload:
    source = fetch("mujs")
    return Workload([path for path in sorted(source.glob("*.c")) if path.stem not in ("main", "one", "pp")] + [source / "main.c"],
                    [], [str(DRIVERS / "bench.js")])


def muparserx(work: pathlib.Path) -> Workload:
    """Every operator and every value of an expression is reached through virtual calls."""
    source = fetch("muparserx") / "parser"
    return Workload([path for path in sorted(source.glob("*.cpp")) if path.stem != "mpTest"] + [DRIVERS / "muparserx-main.cc"],
                    [f"-I{source}"], [], is_cxx=True)


def yaml_cpp(work: pathlib.Path) -> Workload:
    source = fetch("yaml-cpp")
    return Workload([*sorted((source / "src").glob("*.cpp")), DRIVERS / "yaml-cpp-main.cc"], [f"-I{source / 'include'}"], [],
                    is_cxx=True)


def expat(work: pathlib.Path) -> Workload:
    source = fetch("expat") / "expat" / "lib"
    (work / "expat_config.h").write_text("".join(f"#define {setting}\n" for setting in (
        "BYTEORDER 1234", "XML_GE 1", "XML_DTD 1", "XML_NS 1", "XML_CONTEXT_BYTES 1024", "HAVE_GETRANDOM")))
    return Workload([*(source / f"xml{part}.c" for part in ("parse", "role", "tok")), DRIVERS / "expat-main.c"],
                    [f"-I{work}", f"-I{source}"], [])


WORKLOADS: dict[str, Callable[[pathlib.Path], Workload]] = {
    "Lua": lua,
    "Duktape": duktape,
    "tinyxml2": tinyxml2,
    "SQLite": sqlite,
}
UNTUNED: dict[str, Callable[[pathlib.Path], Workload]] = {
    "MuJS": mujs,
    "muParserX": muparserx,
    "yaml-cpp": yaml_cpp,
    "expat": expat,
}
