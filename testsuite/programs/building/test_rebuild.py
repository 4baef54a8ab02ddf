"""`arctally rebuild`, on tiny packages that these tests write."""
import os
import re
import shutil

from harness import add_tests, native_only, needs
from tiny_packages import PLAIN_COMPILER, VERSION, DebianTest, RebuildTest

SPEC = """Name: tiny
Version: 1.0
Release: 3
Summary: a test
License: MIT
Source0: tiny.c
Source1: Makefile
{tags}
%description
A test.
{macros}
%prep
%setup -c -T
cp %SOURCE0 %SOURCE1 .
%build
make CFLAGS="-g -Wl,--build-id"
%check
./tiny 7
%install
install -D tiny %buildroot/usr/bin/tiny
%files
/usr/bin/tiny
"""


class Debian(DebianTest):
    def test_a_build_with_no_debug_flag_has_lines_and_ships_none(self):
        self.package(test="readelf --section-headers tiny", install="echo $(shell dpkg-buildflags --get CFLAGS) >debian/tmp/usr/flags")
        self.rebuild("tiny/", env={"DEB_CFLAGS_SET": "-O2"})
        self.assertIn(".debug_line", self.log())
        self.command("dpkg-deb", "--extract", self.built(), "shipped")
        self.assertNotIn(".debug", self.command("readelf", "--section-headers", "shipped/usr/bin/tiny").stdout)
        self.assertEqual((self.folder / "shipped/usr/flags").read_text(), "-O2\n")

    def test_a_folder_gives_a_dormant_package_and_stays_as_it_was(self):
        self.package()
        before = self.contents("tiny")
        done = self.rebuild("tiny/", env={"DEB_BUILD_OPTIONS": "nocheck", "ARCTALLY_DIR": str(self.folder / "mine")})
        self.assertEqual(done.rows, {"tiny": (VERSION, "1", "1/1", "built")})
        self.assertEqual(self.contents("tiny"), before)
        self.assertIn("\ntests have run\n", self.log())
        self.assertNotIn("mine", self.names_in())
        self.assertEqual(self.names_in("out"), ["Packages", "Release", "arctally.sources", "results.json", "tiny.done",
                                                "tiny.log", self.built().name])
        self.assertEqual(self.command("dpkg-deb", "--field", self.built(), "Version").stdout.strip(), VERSION)
        self.command("dpkg-deb", "--extract", self.built(), "root")
        self.assert_dormant_and_named("root/usr/bin/tiny")

    def test_a_list_goes_on_after_failures_and_resumes(self):
        self.package("broken", test="test -e $(FIXED)")
        self.package("needy", build_depends="make, no-such-tool (>= 2), no-such-library")
        self.package()
        arguments = ["broken", "needy", "absent.dsc", "tiny"]
        environment = {"FIXED": str(self.folder / "fixed")}
        done = self.rebuild(*arguments, env=environment, status=1)
        self.assertEqual([row[-1] for row in done.rows.values()], [
            "failed: dpkg-buildpackage failed; see out/broken.log; the plain build fails too, so the fault is not arctally's",
            "failed: missing build dependencies; --install-deps installs them",
            "failed: absent.dsc: No such file or directory", "built"])
        self.assertIn("needy: needs no-such-tool (>= 2) no-such-library\n", done.stderr)
        made = self.built().stat().st_mtime_ns

        self.write("fixed", "")
        done = self.rebuild("broken", "tiny", env=environment)
        self.assertEqual(done.rows, {"broken": (VERSION, "1", "1/1", "built"),
                                     "tiny": (VERSION, "1", "1/1", "built earlier")})
        self.assertEqual(next((self.folder / "out").glob("tiny_*.deb")).stat().st_mtime_ns, made)

    def test_a_finished_package_is_tried_again_only_after_a_change(self):
        self.package(test="test -z '$(BROKEN)'")
        self.rebuild("tiny")
        kept = self.contents("out")
        changes = {"nothing": ([], None), "nothing more": (["--no-tests"], None),
                   "profile": (["--profile-tests"], None), "force": (["--force"], None), "option": (["--lto"], None),
                   "package": ([], lambda: self.built().unlink()),
                   "note": ([], lambda: os.truncate(self.folder / "out/tiny.done", 40)),
                   "source": ([], lambda: self.write("tiny/new.c", ""))}
        # Without its programs, any attempt fails at once.
        arctally = shutil.which("arctally")
        for name, (options, change) in changes.items():
            for path, data in kept.items():
                path.write_bytes(data)
            if change:
                change()
            done = self.command(arctally, "rebuild", "-o", "out", *options, "tiny", env={"PATH": "/none"}, status=None)
            self.assertIn("built earlier" if "nothing" in name else "needs the program tar", done.stdout, name)

    def test_binaries_that_cannot_be_profiled_and_leaked_flags_are_named(self):
        self.package(install=f"{PLAIN_COMPILER} tiny.c -o debian/tmp/usr/bin/plain && "
                             f"{PLAIN_COMPILER} -c tiny.c && ar cr debian/tmp/plain.a tiny.o && "
                             "objcopy -R .arctally.records tiny debian/tmp/usr/bin/bare && "
                             "objcopy --only-keep-debug tiny debian/tmp/tiny.debug && "
                             "echo Libs: -L$$LIBRARY_PATH >debian/tmp/tiny.pc && echo arctally >debian/tmp/README")
        done = self.rebuild("tiny")
        self.assertEqual(done.rows["tiny"], (VERSION, "1", "1/4", "built"))
        self.assertEqual(re.findall(r"tiny: (/\S+) in tiny_\S+ (.*)", done.stderr), [
            ("/plain.a", "is not instrumented"), ("/tiny.pc", "passes arctally's flags on to other builds"),
            ("/usr/bin/bare", "cannot be profiled: its section .arctally.records was stripped"),
            ("/usr/bin/plain", "is not instrumented")])
        self.assertIn("/usr/bin/plain in", self.rebuild("tiny").stderr)

    def test_a_search_path_that_is_recorded_as_perl_does_it_stays_the_same(self):
        record = "gcc -print-search-dirs | grep libraries | cut -d= -f2- | tr : '\\n' | grep -v gcc"
        self.package(install=f"{record} >debian/tmp/usr/path")
        self.rebuild("tiny")
        self.command("dpkg-deb", "--extract", self.built(), "root")
        self.assertEqual((self.folder / "root/usr/path").read_text(), self.command("sh", "-c", record).stdout)

    def test_a_package_with_nothing_instrumented_fails(self):
        self.package(compiler=PLAIN_COMPILER)
        self.assertIn("nothing in it is instrumented", self.rebuild("tiny", status=1).rows["tiny"][-1])
        self.assertEqual(list((self.folder / "out").glob("*.deb")), [])

    def test_the_profile_of_the_tests_leaves_the_build_out(self):
        self.package()
        self.assertIn("out/tiny.tests.data", self.rebuild("--profile-tests", "--lto", "tiny").stderr)
        self.assertIn(" -flto", self.log())
        self.assert_counts(self.report("-i", "out/tiny.tests.data"), {"step": 7})

    @needs("dh_auto_test")
    def test_debhelper_runs_tests_without_make(self):
        self.package(test="dh_auto_test --buildsystem=perl_build")
        self.write("tiny/debian/compat", "13\n")
        self.write("tiny/Build", "exit(system('./tiny 9') != 0);\n")
        self.rebuild("--profile-tests", "tiny")
        self.assert_counts(self.report("-i", "out/tiny.tests.data"), {"step": 9})

    def test_tests_that_cannot_be_told_apart_give_the_whole_build(self):
        self.package(test="./tiny 7")
        self.assertIn("the whole build is out/tiny.build.data", self.rebuild("--profile-tests", "tiny").stderr)
        self.assert_counts(self.report("-i", "out/tiny.build.data"), {"step": 107})

    def test_awkward_names_and_an_output_folder_inside_the_source(self):
        source, output = "a $(b) 'c'; *", "-o [ut] $x"
        self.package(folder=source, test="false", build_depends="no-such-tool")
        done = self.rebuild("--no-tests", "--ignore-deps", "--suffix=+mine2", ".", output=output,
                            cwd=self.folder / source, env={"TMPDIR": str(self.folder)})
        self.assertEqual(list(done.rows.values()), [("1.0+mine2", "1", "1/1", "built")])
        self.assertIn("_1.0+mine2_", self.built(f"{source}/{output}").name)
        self.assertEqual(self.names_in(), [source, "apt", "state"])

    def repository(self):
        """It has no binary packages, and an update hook that fails."""
        self.package(folder="pool/tiny")
        self.publish("tiny", with_binaries=False)
        self.index_archive('APT::Update::Pre-Invoke { "false"; };\n')

    def test_a_package_is_fetched_without_deb_src_lines(self):
        self.repository()
        (self.folder / "out/.arctally-apt-killed/lists").mkdir(parents=True)
        done = self.rebuild("tiny=1.0", "absent", "tiny=2.0", status=1)
        self.assertEqual(done.rows["tiny"], (VERSION, "1", "1/1", "built"))
        self.assertIn("cannot fetch it: Unable to find a source package for absent", done.rows["absent"][-1])
        self.assertIn("version '2.0'", done.rows["tiny_2"][-1])
        # It goes with the archive's own architecture-independent packages.
        self.assertEqual(self.command("dpkg-deb", "--field", self.built(), "Depends").stdout, "tiny-data (= 1.0)\n")
        self.assertEqual([name for name in self.names_in("out") if name.startswith(".")], [])

    def test_deb822_sources_are_read_too(self):
        self.repository()
        self.write("apt/etc/sources.list", "")
        self.write("apt/etc/sources.list.d/local.sources", f"Types: deb\nURIs: file:{self.folder}/pool\nSuites: ./\nTrusted: yes\n")
        self.assertEqual(self.rebuild("tiny").rows["tiny"][-1], "built")

    def test_a_dsc_file(self):
        self.repository()
        self.write("bad.dsc", "nonsense\n")
        done = self.rebuild("bad.dsc", "pool/tiny_1.0.dsc", output=None, status=1)
        self.assertEqual([row[-1] for row in done.rows.values()],
                         ["failed: dpkg-source failed; see arctally-rebuild/bad.log", "built"])
        self.assertEqual(self.command("dpkg-deb", "--field", self.built("arctally-rebuild"), "Depends").stdout,
                         f"tiny-data (= {VERSION})\n")

    def test_dependencies_are_installed_only_on_request(self):
        self.package(build_depends="no-such-tool")
        (self.folder / "bin").mkdir()
        self.write("bin/apt-get", f'#!/bin/sh\necho "[$DEB_BUILD_PROFILES] $@" >{self.folder}/asked\n').chmod(0o755)
        self.write("bin/sudo", '#!/bin/sh\nexec "$@"\n').chmod(0o755)
        environment = {"PATH": f"{self.folder}/bin:{os.environ['PATH']}", "DEB_BUILD_PROFILES": "nocheck"}
        self.rebuild("tiny", env=environment, status=1)
        self.assertNotIn("asked", self.names_in())
        self.assertIn("needs no-such-tool", self.rebuild("--install-deps", "tiny", env=environment, status=1).stderr)
        self.assertRegex((self.folder / "asked").read_text(), r"^\[\] build-dep .*/source\n$")
        self.rebuild("--install-deps", "--no-tests", "tiny", env=environment, status=1)
        self.assertRegex((self.folder / "asked").read_text(), r"^\[nocheck\] build-dep ")

    def test_a_linked_debian_folder_is_not_written_through(self):
        self.package()
        (self.folder / "tiny/debian").rename(self.folder / "elsewhere")
        (self.folder / "tiny/debian").symlink_to(self.folder / "elsewhere")
        before = self.contents("elsewhere")
        self.assertIn("a link out of the source", self.rebuild("tiny", status=1).stderr)
        self.assertEqual(self.contents("elsewhere"), before)

    def misuse(self, arguments, status, message):
        (self.folder / "empty").mkdir()
        self.write("notes.TXT", "")
        self.package()
        self.assertIn(message, self.arctally("rebuild", *arguments, status=status).stderr)


add_tests(Debian, Debian.misuse, {
    "no source": ([], 2, "name a package"),
    "bad suffix": (["--suffix", "a b", "tiny"], 2, "--suffix takes"),
    "tests both off and profiled": (["--no-tests", "--profile-tests", "tiny"], 2, "exclude each other"),
    "folder of no package": (["./empty"], 1, "./empty has neither debian/changelog nor one spec file"),
    "other file": (["notes.TXT"], 1, "notes.TXT is not a source folder"),
    "name like an option": (["--", "-y"], 1, "-y: No such file"),
    "output is a file": (["-o", "notes.TXT", "tiny"], 1, "notes.TXT: Not a directory"),
    "output is the source": (["-o", "tiny", "tiny"], 1, "is the output folder too"),
    "bad plugin argument": (["--plugin-arg", "no key", "tiny"], 2, "--plugin-arg takes KEY"),
    "no jobs": (["-j", "0", "tiny"], 2, "-j takes a number above 0"),
    "bad timeout": (["--timeout", "3 days", "tiny"], 2, "--timeout takes a time"),
    "no timeout": (["--timeout", "0", "tiny"], 2, "--timeout takes a time"),
    "restore one": (["--restore", "tiny"], 2, "--restore takes no package"),
    "profiled tests in sbuild": (["--sbuild", "--profile-tests", "tiny"], 2, "exclude each other"),
    "missing list": (["--from-file", "absent"], 1, "absent: No such file"),
    "list is a folder": (["--from-file", "empty"], 1, "empty: Is a directory"),
    "empty list": (["--from-file", "notes.TXT"], 1, "there is nothing to rebuild"),
    "list of other things": (["--from-file", "tiny/debian/control"], 1, "control:1: 'Source:' is neither"),
    "binary list": (["--from-file", "/bin/sh"], 1, "/bin/sh: it is not a text file"),
    "missing program": (["--with-libraries", "no-such-program"], 1, "no-such-program: no such program"),
    "program is a folder": (["--with-libraries", "./empty"], 1, "./empty: it is not a program"),
    "missing filter": (["--plugin-arg", "filter=absent", "tiny"], 1, "absent: No such file"),
})


@native_only
@needs("rpmbuild", "rpm2archive")
class Rpm(RebuildTest):
    def setUp(self):
        super().setUp()
        self.environment["HOME"] = str(self.folder / "home")
        (self.folder / "home").mkdir()

    def package(self, tags="", macros=""):
        self.sources("tiny")
        self.write("tiny/tiny.spec", SPEC.format(tags=tags, macros=macros))

    def assert_package_works(self):
        [package] = (self.folder / "out").glob("tiny-1.0-3.arctally1.*.rpm")
        with package.open() as data, (self.folder / "payload.tgz").open("w") as archive:
            self.command("rpm2archive", "-", stdin=data, stdout=archive)
        self.command("tar", "-xf", "payload.tgz")
        self.assert_dormant_and_named("usr/bin/tiny")

    def test_a_source_rpm(self):
        self.package()
        self.command("rpmbuild", "-bs", "--define", f"_sourcedir {self.folder}/tiny", "--define",
                     f"_srcrpmdir {self.folder}", "tiny/tiny.spec")
        self.write("bad.src.rpm", "nonsense")
        done = self.rebuild("--profile-tests", "bad.src.rpm", "tiny-1.0-3.src.rpm", status=1)
        self.assertIn("failed", done.rows["bad"][-1])
        self.assertEqual(done.rows["tiny-1.0-3"], ("1.0-3.arctally1", "1", "1/1", "built"))
        self.assert_counts(self.report("-i", "out/tiny-1.0-3.tests.data"), {"step": 7})
        self.assert_package_works()

    @needs("find-debuginfo", "eu-strip")
    def test_the_records_outlive_the_making_of_a_debuginfo_package(self):
        self.package(macros="%debug_package")
        self.assertEqual(self.rebuild("tiny").rows["tiny"], ("1.0-3.arctally1", "2", "1/1", "built"))
        self.assert_package_works()

    def test_missing_dependencies_are_named(self):
        self.package(tags="BuildRequires: no-such-tool >= 2, no-such-library")
        self.assertIn("tiny: needs no-such-library, no-such-tool >= 2\n", self.rebuild("tiny", status=1).stderr)
