"""The programs that scripts/torture builds. None is kept in this project."""
import dataclasses
import pathlib
import re
import shlex
import shutil
import subprocess
import tempfile

from comparison import CACHES, fetch_source

CACHE = CACHES / "torture"
FOLDERS = ("gcc.c-torture/execute", "gcc.dg/vect", "g++.dg/torture")
# What the .exp file of each folder gives to its tests.
VECTOR_FLAGS = ("-ftree-vectorize", "-fno-vect-cost-model", "-fno-common")
BUILTIN_FLAGS = ("-fno-tree-dse", "-fno-tree-loop-distribute-patterns", "-fno-tracer", "-fno-ipa-ra",
                 "-fno-inline-functions")
# Options with a target selector are for other machines, as a rule.
OPTIONS = re.compile(r'dg-(?:additional-)?options\s+(?:\{\s*)?"([^"]*)"\s*\}(?!\s*\{)')
# Its output is a word of heap memory that nothing has written.
UNDEFINED_OUTPUT = {"gcc.c-torture/execute/941014-2.c"}
MORE_SOURCES = re.compile(r'dg-additional-sources\s+"?([^"}]*)')


@dataclasses.dataclass(frozen=True)
class Program:
    name: str
    sources: tuple[pathlib.Path, ...]
    flags: tuple[str, ...]
    seed: int = 0  # csmith's, if it writes the source

    @property
    def is_cxx(self) -> bool:
        return self.sources[0].suffix == ".C"

    def write_source(self) -> None:
        if not self.seed or self.sources[0].exists():
            return
        self.sources[0].parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            text = subprocess.check_output(["csmith", "--seed", str(self.seed)], cwd=scratch)
            draft = pathlib.Path(scratch, "draft.c")
            draft.write_bytes(text)
            draft.rename(self.sources[0])


def unpack_testsuite() -> pathlib.Path:
    """GCC 12's tests, from Debian's source package."""
    testsuite = CACHE / "testsuite"
    if not testsuite.exists():
        package = fetch_source("gcc-12/bookworm")
        CACHE.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.mkdtemp(dir=CACHE)
        subprocess.run(["tar", "-xf", next(package.glob("gcc-*.tar.xz")), "-C", scratch, "--strip-components=3",
                        "--wildcards", "*/gcc/testsuite/gcc.c-torture/execute", "*/gcc/testsuite/gcc.dg",
                        "*/gcc/testsuite/g++.dg"], check=True)
        shutil.move(scratch, testsuite)
    return testsuite


def gcc_program(testsuite: pathlib.Path, source: pathlib.Path) -> Program | None:
    """None unless the file is the main one of a test that runs."""
    text = source.read_text(errors="replace")
    name = str(source.relative_to(testsuite))
    if name in UNDEFINED_OUTPUT:
        return None
    flags = [word for options in OPTIONS.findall(text) for word in shlex.split(options)
             if not word.startswith("-fdump")]
    sources = [source, *(source.parent / word for words in MORE_SOURCES.findall(text) for word in words.split())]
    if "/builtins/" in name:
        library = source.with_name(f"{source.stem}-lib.c")
        if not library.exists():
            return None
        return Program(name, (source, library, source.parent / "lib" / "main.c"), (*BUILTIN_FLAGS, *flags))
    if name.startswith("g++") and not re.search(r"dg-do\s+run", text):
        return None
    if name.startswith("gcc.dg/vect"):
        if re.search(r"dg-do\s+(compile|assemble)", text) or not re.search(r"\bmain\s*\(|#include \"[^\"]*\.c\"", text):
            return None
        flags = [*VECTOR_FLAGS, *flags]
    return Program(name, tuple(sources), tuple(flags))


def gcc_programs() -> list[Program]:
    testsuite = unpack_testsuite()
    sources = sorted(path for folder in FOLDERS for path in (testsuite / folder).rglob("*.[cC]"))
    return [program for source in sources if (program := gcc_program(testsuite, source))]


def csmith_programs(count: int) -> list[Program]:
    return [Program(f"csmith/{seed}", (CACHE / "csmith" / f"{seed}.c",), ("-I/usr/include/csmith",), seed)
            for seed in range(1, count + 1)]
