"""The real programs that the benchmark and the tests build, from Debian's sources."""
import concurrent.futures
import dataclasses
import os
import pathlib
import shlex
import subprocess
from typing import Callable

HERE = pathlib.Path(__file__).resolve().parent
DRIVERS = HERE / "workloads"


@dataclasses.dataclass
class Workload:
    sources: list[pathlib.Path]
    flags: list[str]
    arguments: list[str]
    is_cxx: bool = False

    def build(self, folder: pathlib.Path, flags: list[str]) -> pathlib.Path:
        compiler = shlex.split(os.environ.get("CXX", "g++") if self.is_cxx else os.environ.get("CC", "gcc"))
        command = [*compiler, "-O2", "-w", *self.flags, *flags]
        folder.mkdir(parents=True, exist_ok=True)
        objects = [folder / f"{source.stem}.o" for source in self.sources]
        with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(lambda source, output: subprocess.run([*command, "-c", source, "-o", output], check=True),
                          self.sources, objects))
        subprocess.run([*command, *objects, "-o", folder / "program", "-lm"], check=True)
        return folder / "program"


def fetch(package: str) -> pathlib.Path:
    script = HERE.parent.parent / "scripts" / "fetch-source"
    return pathlib.Path(subprocess.check_output([script, package], text=True).strip())


def lua(work: pathlib.Path) -> Workload:
    source = fetch("lua5.4") / "src"
    (work / "lua5.4-deb-multiarch.h").write_text('#define DEB_HOST_MULTIARCH "none"\n')
    return Workload([path for path in sorted(source.glob("*.c")) if path.name != "luac.c"],
                    [f"-I{work}", "-DLUA_USE_POSIX"], [str(DRIVERS / "bench.lua")])


def duktape(work: pathlib.Path) -> Workload:
    source = fetch("duktape") / "src"
    return Workload([source / "duktape.c", DRIVERS / "duktape-main.c"], [f"-I{source}"], [str(DRIVERS / "bench.js")])


def tinyxml2(work: pathlib.Path) -> Workload:
    source = fetch("tinyxml2")
    return Workload([source / "tinyxml2.cpp", DRIVERS / "tinyxml2-main.cc"], [f"-I{source}"], [], is_cxx=True)


def sqlite(work: pathlib.Path) -> Workload:
    source = fetch("sqlite3")
    if not (work / "sqlite3.c").exists():
        for command in ([source / "configure"], ["make", "sqlite3.c"]):
            subprocess.run(command, cwd=work, check=True, stdout=subprocess.DEVNULL,
                           env={"PATH": os.environ["PATH"]})
    return Workload([work / "sqlite3.c", source / "test" / "speedtest1.c"], [f"-I{work}"], ["--memdb", "--size", "25"])


WORKLOADS: dict[str, Callable[[pathlib.Path], Workload]] = {
    "Lua": lua,
    "Duktape": duktape,
    "tinyxml2": tinyxml2,
    "SQLite": sqlite,
}
