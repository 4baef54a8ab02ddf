"""The ways to build a program, and the cache of built trees."""
import contextlib
import dataclasses
import fcntl
import functools
import hashlib
import os
import pathlib
import shutil
import subprocess
from collections.abc import Iterator

from comparison import CACHES, PLAIN_ENVIRONMENT, digest_of, text_of

CACHE = CACHES / "outside"
PLUGIN_ARGUMENTS = {"calls": "", "blocks": "-fplugin-arg-arctally-mode=blocks", "dormant": "", "woken": "", "restless": ""}
# Programs that a build runs are not under test.
ENVIRONMENT = {**PLAIN_ENVIRONMENT, "ARCTALLY_VERIFY": "1", "ARCTALLY_START": "dormant", "MAKEFLAGS": f"-s -j{os.cpu_count()}"}


class BuildError(Exception):
    pass


@dataclasses.dataclass(frozen=True)
class Build:
    mode: str = ""  # empty for the plain build
    is_plugin_alone: bool = False  # the runtime is not linked in

    @property
    def with_flags(self) -> "Build":
        return Build(self.mode)

    @property
    def compiler(self) -> str:
        if not self.mode:
            return "gcc"
        options = ["--plugin"] * self.is_plugin_alone + ["--dormant"] * (self.mode in ("dormant", "woken", "restless"))
        return f"gcc {text_of('arctally', 'flags', *options)} {PLUGIN_ARGUMENTS[self.mode]}"

    @property
    def stamp(self) -> str:
        """Changes with whatever compiles. The shared runtime is found by its path, and so is no part of it."""
        return text_of("gcc", "--version") + (checksum_of("*.so", "*/gcc-*.so", "*/*.specs") if self.mode else "")


PLAIN = Build()


@functools.cache
def checksum_of(*patterns: str) -> str:
    """Of these files in arctally's library folder."""
    library = pathlib.Path(text_of("arctally", "flags", "--plugin").removeprefix("-fplugin=")).parent
    return hashlib.sha256(b"".join(path.read_bytes() for pattern in patterns for path in sorted(library.glob(pattern)))).hexdigest()


def version_of(source: pathlib.Path) -> str:
    with open(source / "debian" / "changelog") as changelog:
        return changelog.readline()


def run_build(script: str, folder: pathlib.Path, **variables: object) -> str:
    environment = {**ENVIRONMENT, **{name: str(value) for name, value in variables.items()}}
    done = subprocess.run(["sh", "-ec", script], cwd=folder, env=environment, stdin=subprocess.DEVNULL,
                          capture_output=True, text=True, errors="replace")
    if done.returncode:
        lines = (done.stderr or done.stdout).splitlines()
        telling = [line for line in lines if "error:" in line or "undefined reference" in line]
        raise BuildError(telling[0] if telling else "\n".join(lines[-3:]))
    return done.stdout


@contextlib.contextmanager
def locked_tree(name: str, build: Build, *inputs: object) -> Iterator[pathlib.Path]:
    """A folder for one build's files, emptied if the compiler, the plugin or the inputs have changed."""
    folder = CACHE / "builds" / f"{name}-{build.mode or 'plain'}-{digest_of(build.with_flags.compiler)[:8]}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "a+") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        stamp = digest_of(build.stamp, inputs)
        if pathlib.Path(lock.name).read_text() != stamp:
            shutil.rmtree(folder, ignore_errors=True)
            lock.truncate(0)
            lock.write(stamp)
        folder.mkdir(exist_ok=True)
        yield folder


def build_once(script: str, folder: pathlib.Path, **variables: object) -> None:
    """Fills a locked tree. A failure is not kept, since a missing package may be its cause."""
    if not (folder / "finished").exists():
        shutil.rmtree(folder)
        folder.mkdir()
        run_build(script, folder, **variables)
        (folder / "finished").touch()


@dataclasses.dataclass(frozen=True)
class Package:
    """A program that is configured once, and made in a copy of that tree for each build."""
    name: str
    source: pathlib.Path
    configure: str  # a script, which is given $SOURCE
    make: str  # a script that makes the program with $CC, also if only the link is left to do
    program: str

    @property
    def recipe(self) -> tuple[str, ...]:
        return version_of(self.source), self.configure, self.make

    def built(self, build: Build) -> pathlib.Path:
        """The program. Both ways of instrumenting compile alike, so they share their objects."""
        with locked_tree(f"{self.name}-configured", PLAIN, self.recipe) as configured:
            build_once(self.configure, configured, SOURCE=self.source)
        script = f'cp -a "$CONFIGURED"/. .; rm finished\n{self.make}\n'
        if build.mode:
            script = f'{script}mv {self.program} {self.program}-flags; CC=$PLUGIN_CC\n{self.make}\n'
        with locked_tree(self.name, build, self.recipe) as folder:
            build_once(script, folder, CONFIGURED=configured, CC=build.with_flags.compiler, PLUGIN_CC=Build(build.mode, True).compiler)
        return folder / (f"{self.program}-flags" if build.mode and not build.is_plugin_alone else self.program)
