"""Tiny source packages, and an archive of them, for the tests of `arctally rebuild`."""
import json
import re

from harness import CC, ProgramTest, native_only, needs

PROGRAM = """#include <stdlib.h>
__attribute__((noipa)) static void step(void) {}
int main(int argc, char **argv) { for (int i = argc > 1 ? atoi(argv[1]) : 0; i > 0; i--) step(); }
"""
# The build runs the program for 100 steps, and its tests for 7.
MAKEFILE = """HERE := $(dir $(firstword $(MAKEFILE_LIST)))
tiny: $(HERE)tiny.c
\t{cc} -O2 $(CFLAGS) $< -o $@ && ./tiny 100
check: tiny
\t./tiny 7 && echo tests have run
"""
# Without debhelper, which takes seconds to start.
RULES = """#!/usr/bin/make -f
clean:
\trm -rf tiny debian/tmp debian/files
build build-arch:
\t$(MAKE) CFLAGS="$(shell dpkg-buildflags --get CFLAGS)"
ifeq (,$(filter nocheck,$(DEB_BUILD_OPTIONS)))
\t{test}
endif
binary binary-arch: build
\tinstall -d debian/tmp/DEBIAN debian/tmp/usr/bin
\tinstall -s tiny debian/tmp/usr/bin
\t{install}
\tdpkg-gencontrol
\tdpkg-deb -Znone --root-owner-group --build debian/tmp ..
"""
CONTROL = """Source: {name}
Section: misc
Priority: optional
Maintainer: Tests <tests@localhost>
Rules-Requires-Root: no
Build-Depends: {build_depends}

Package: {name}
Architecture: any
{fields}
Description: a test
"""
CHANGELOG = """{name} (1.0) unstable; urgency=low

  * First.

 -- Tests <tests@localhost>  Mon, 01 Jan 2024 00:00:00 +0000
"""
APT_SETTINGS = """Dir::Etc "{folder}/etc";
Dir::State "{folder}";
Dir::State::status "{folder}/status";
Dir::Cache "{folder}";
Dir::Log "{folder}";
APT::Sandbox::User "root";
"""
VERSION = "1.0arctally1"
PLAIN_COMPILER = "env -i PATH=/usr/bin:/bin gcc"
# In debian/rules, these give their first argument only in that build, and else the second.
UNDER_ARCTALLY = "$(if $(ARCTALLY_BUILD_SETUP),{},{})"
IN_ARCHIVE = "$(if $(ARCHIVE),{},{})"


class RebuildTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.environment = {name: value for name, value in self.environment.items() if not name.startswith("DEB_")}
        self.environment["XDG_STATE_HOME"] = str(self.folder / "state")

    def sources(self, folder, compiler=" ".join(CC)):
        (self.folder / folder).mkdir(parents=True)
        self.write(f"{folder}/tiny.c", PROGRAM)
        self.write(f"{folder}/Makefile", MAKEFILE.format(cc=compiler))

    def rebuild(self, *arguments, output="out", **options):
        """The result has the table as `rows`: version, packages, instrumented and result, by source."""
        done = self.arctally("rebuild", *(["-o", output] if output else []), *arguments, **options)
        cells = [line.split(None, 5) for line in done.stdout.splitlines()[1:]]
        done.rows = {row[0]: (*row[1:4], row[5]) for row in cells}
        return done

    def results(self):
        return {row["source"]: row for row in json.loads((self.folder / "out/results.json").read_text())["sources"]}

    def await_file(self, name, child):
        self.wait_until((self.folder / name).exists, child)

    def log(self, name="tiny"):
        return (self.folder / "out" / f"{name}.log").read_text()

    def assert_dormant_and_named(self, program):
        before = self.names_in()
        self.assertEqual(self.command(program, "5").stderr, "")
        self.assertEqual(self.names_in(), before)
        self.assertEqual(re.findall(r"NEEDED.*\[(.*)\]", self.command("readelf", "-d", program).stdout), ["libc.so.6"])
        self.arctally("record", "--", program, "5")
        self.assert_counts(self.report(), {("main", "step"): 5})


@native_only
@needs("dpkg-buildpackage", "apt-get")
class DebianTest(RebuildTest):
    def setUp(self):
        super().setUp()
        for folder in ("etc/sources.list.d", "etc/apt.conf.d", "etc/preferences.d", "lists/partial", "archives/partial"):
            (self.folder / "apt" / folder).mkdir(parents=True)
        self.write("apt/status", "")
        self.environment["APT_CONFIG"] = str(self.write("apt/apt.conf", APT_SETTINGS.format(folder=self.folder / "apt")))

    def package(self, name="tiny", folder=None, test="$(MAKE) check", install="", build_depends="make",
                fields=None, **options):
        folder = folder or name
        self.sources(folder, **options)
        (self.folder / folder / "debian/source").mkdir(parents=True)
        self.write(f"{folder}/debian/source/format", "3.0 (native)\n")
        self.write(f"{folder}/debian/control", CONTROL.format(
            name=name, build_depends=build_depends, fields=fields or f"Depends: {name}-data (= ${{source:Version}})"))
        self.write(f"{folder}/debian/changelog", CHANGELOG.format(name=name))
        self.write(f"{folder}/debian/rules", RULES.format(test=test, install=install)).chmod(0o755)

    def built(self, output="out"):
        [package] = (self.folder / output).glob("*.deb")
        return package

    def contents(self, folder):
        return {path: path.read_bytes() for path in (self.folder / folder).rglob("*") if path.is_file()}

    def publish(self, name, with_binaries=True):
        """Puts the source in pool/NAME into the archive."""
        if with_binaries:
            self.command("dpkg-buildpackage", "--no-sign", "--build=binary", "--post-clean",
                         cwd=self.folder / "pool" / name, env={"ARCHIVE": "1"})
        self.command("dpkg-source", "--build", name, cwd=self.folder / "pool")

    def add_to_archive(self, name, architecture, fields="", files=None):
        """A binary package that is made without a build."""
        for path, text in {**(files or {}), "DEBIAN/control": (
                f"Package: {name}\nVersion: 1.0\nArchitecture: {architecture}\nMaintainer: Tests <tests@localhost>\n"
                f"{fields}Description: a test\n")}.items():
            (self.folder / f"made/{name}/{path}").parent.mkdir(parents=True, exist_ok=True)
            self.write(f"made/{name}/{path}", text)
        self.command("dpkg-deb", "--root-owner-group", "--build", f"made/{name}", "pool")

    def index_archive(self, settings=""):
        """Tells apt of the archive, with no deb-src line."""
        pool = self.folder / "pool"
        self.write("pool/Sources", self.command("dpkg-scansources", ".", cwd=pool).stdout)
        if list(pool.glob("*.deb")):
            self.write("pool/Packages", self.command("dpkg-scanpackages", "-m", ".", cwd=pool).stdout)
        self.write("apt/etc/sources.list", f"deb [trusted=yes] copy:{pool} ./\n")
        self.write("apt/apt.conf", APT_SETTINGS.format(folder=self.folder / "apt") + settings)

    def archive(self, name="tiny", **options):
        self.package(name, folder=f"pool/{name}", **options)
        self.publish(name)
        self.index_archive()
