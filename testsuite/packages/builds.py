"""A package's plain build, which uses nothing of arctally's, and its instrumented one."""
import os
import pathlib
import re
import resource
import shutil
import subprocess

HERE = pathlib.Path(__file__).resolve().parent
SCRIPTS = HERE.parent.parent / "scripts"
ENVIRONMENT = {**{name: value for name, value in os.environ.items()
                  if not name.startswith(("ARCTALLY_", "DEB_", "MAKE")) or name == "ARCTALLY_SOURCES"},
               "LC_ALL": "C.UTF-8", "DEB_BUILD_OPTIONS": f"parallel={len(os.sched_getaffinity(0))}"}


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


def fetch(package):
    try:
        return pathlib.Path(run(SCRIPTS / "fetch-source", package.source).stdout.strip())
    except Failure:
        if not package.fallback:
            raise
        return pathlib.Path(run(SCRIPTS / "fetch-source", package.fallback).stdout.strip())


def install_dependencies(package):
    if package.rpm:
        run(SCRIPTS / "install-dependencies", "build", "rpm", "debugedit", "elfutils")
    elif subprocess.run(["dpkg-checkbuilddeps", "-B"], cwd=fetch(package), capture_output=True).returncode != 0:
        run(*(["sudo"] if os.geteuid() else []), "env", "DEBIAN_FRONTEND=noninteractive",
            "apt-get", "build-dep", "-y", "--arch-only", fetch(package))


class Build:
    """The packages are in `folder`."""

    def __init__(self, folder, log, tree, seconds):
        self.folder, self.log, self.tree, self.seconds = folder, log, tree, seconds

    def packages(self):
        """Without debug symbols, and without the installer's copies."""
        return sorted(path for path in self.folder.iterdir() if path.suffix in (".deb", ".rpm") and
                      not re.search(r"-dbgsym_|-debuginfo-|\.src\.rpm$", path.name))


def make_source_rpm(package, folder):
    source = fetch(package)
    run("tar", "-C", source.parent, "-cf", folder / "bzip2.tar", source.name)
    run("rpmbuild", "-bs", "--define", f"_topdir {folder}", "--define", f"_sourcedir {folder}",
        "--define", f"_srcrpmdir {folder}", HERE / "bzip2.spec")
    return next(folder.glob("*.src.rpm"))


def build_plain(package, folder):
    """Only once: the file `time` marks a finished build."""
    log, tree, time = folder / "build.log", folder / "source", folder / "time"
    if not time.exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        if package.rpm:
            tree.mkdir()
            command = ["rpmbuild", "--rebuild", "--define", f"_topdir {tree}", "--define", f"_rpmdir {folder}",
                       "--define", "_rpmfilename %%{NAME}-%%{VERSION}.rpm", make_source_rpm(package, folder)]
        else:
            shutil.copytree(fetch(package), tree, symlinks=True)
            command = ["dpkg-buildpackage", "-B", "--no-sign"]
        options = ENVIRONMENT["DEB_BUILD_OPTIONS"] + (" optimize=+lto" if package.lto else "")
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        with log.open("w") as output:
            run(*command, cwd=tree, env={"DEB_BUILD_OPTIONS": options}, stdout=output, stderr=subprocess.STDOUT)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        time.write_text(f"{after.ru_utime - before.ru_utime} {after.ru_stime - before.ru_stime}\n")
    return Build(folder, log, tree, sum(map(float, time.read_text().split()[:2])))


def build_instrumented(package, folder, plain, resumes):
    source = next(plain.folder.glob("*.src.rpm")) if package.rpm else package.source
    if not resumes:
        shutil.rmtree(folder, ignore_errors=True)
    done = run("arctally", "rebuild", "-o", folder, "--profile-tests", "--keep-build",
               *(["--lto"] if package.lto else []), source)
    name, _, _, binaries, seconds = done.stdout.splitlines()[1].split()[:5]
    build = Build(folder, folder / f"{name}.log", folder / f"{name}.arctally-work/source", float(seconds))
    build.binaries = binaries
    build.profile = folder / f"{name}.tests.data"
    build.faults = re.findall(r": (/.* in \S+\.(?:u?deb|rpm) .*)", done.stderr)
    return build
