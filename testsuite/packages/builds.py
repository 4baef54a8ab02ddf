"""A package's instrumented build, the archive's, and a plain one that uses nothing of arctally's."""
import json
import os
import pathlib
import re
import shutil
import subprocess
import sys

HERE = pathlib.Path(__file__).resolve().parent
SCRIPTS = HERE.parent.parent / "scripts"
ENVIRONMENT = {**{name: value for name, value in os.environ.items()
                  if not name.startswith(("ARCTALLY_", "DEB_", "MAKE")) or
                  name in ("ARCTALLY_SOURCES", "DEB_BUILD_PROFILES")},
               "LC_ALL": "C.UTF-8"}


class Failure(Exception):
    pass


def run(*command, env=None, **options):
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    done = subprocess.run([str(word) for word in command], env={**ENVIRONMENT, **(env or {})}, text=True,
                          errors="replace", **options)
    if done.returncode != 0:
        reason = f"see {options['stdout'].name}" if done.stderr is None else done.stderr.strip()
        raise Failure(f"{command[0]} failed: {reason}")
    return done


class Build:
    """`packages` leaves out those with debug symbols, and the installer's copies."""

    def __init__(self, packages, log=None, tree=None):
        self.log, self.tree = log, tree
        self.packages = sorted(path for path in packages if path.suffix in (".deb", ".rpm") and
                               not re.search(r"-dbgsym_|-debuginfo-|\.src\.rpm$", path.name))


def make_source_rpm(package, folder):
    if not list(folder.glob("*.src.rpm")):
        folder.mkdir(parents=True, exist_ok=True)
        source = pathlib.Path(run(SCRIPTS / "fetch-source", package.source).stdout.strip())
        run("tar", "-C", source.parent, "-cf", folder / "bzip2.tar", source.name)
        run("rpmbuild", "-bs", "--define", f"_topdir {folder}", "--define", f"_sourcedir {folder}",
            "--define", f"_srcrpmdir {folder}", HERE / "bzip2.spec")
    return next(folder.glob("*.src.rpm"))


def build_instrumented(sources, folder, options):
    """Returns the command's results, in the order of `sources`. Its progress is shown."""
    done = subprocess.run(["arctally", "rebuild", "--json", "--keep-build", "-o", folder, *options, *sources],
                          env=ENVIRONMENT, stdout=subprocess.PIPE, text=True)
    if not done.stdout:
        raise Failure("arctally rebuild gave no results")
    return json.loads(done.stdout)["sources"]


def instrumented_build(result, folder):
    name = result["source"]
    build = Build([folder / file for file in result["packages"]], folder / f"{name}.log",
                  folder / f"{name}.arctally-work/source")
    build.profile = next(folder.glob(f"{name}.*.data"), folder / f"{name}.tests.data")
    return build


def archive_build(instrumented):
    """The packages that `arctally rebuild` downloaded. The archive keeps no log."""
    return Build(instrumented.tree.parent.glob("archive/*.deb"))


def build_plain(package, instrumented, source, folder):
    """Only once for each version: a file of the source's name marks a finished build."""
    source = source if package.rpm else next(instrumented.tree.parent.glob("*.dsc"))
    log, tree, mark = folder / "build.log", folder / "source", folder / f"{source.name}.built"
    if not mark.exists():
        print(f"building {package.source} plain", file=sys.stderr, flush=True)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        if package.rpm:
            tree.mkdir()
            command = ["rpmbuild", "--rebuild", "--define", f"_topdir {tree}", "--define", f"_rpmdir {folder}",
                       "--define", "_rpmfilename %%{NAME}-%%{VERSION}.rpm", source]
        else:
            run("dpkg-source", "--no-copy", "--extract", source, tree)
            command = ["dpkg-buildpackage", "-B", "--no-sign"]
        with log.open("w") as output:
            run(*command, cwd=tree, env={"DEB_BUILD_OPTIONS": "optimize=+lto"} if package.lto else {}, stdout=output,
                stderr=subprocess.STDOUT)
        mark.touch()
    return Build(folder.iterdir(), log, tree)
