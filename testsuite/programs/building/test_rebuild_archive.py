"""`arctally rebuild` checks its packages against the archive's, and chooses them by need."""
import json
import shutil
import subprocess
import unittest

from harness import add_tests, needs
from tiny_packages import IN_ARCHIVE, UNDER_ARCTALLY, VERSION, DebianTest

LIBRARY = """int kept(void) { return 1; }
#ifdef ALL
int extra(void) { return 2; }
#endif
#ifdef WEAK
__attribute__((weak)) int inlined(void) { return 3; }
#endif
"""
EXTRA_FILE = "touch debian/tmp/usr/bin/extra"
LOST_FILE = "/usr/bin/extra (a file of tiny)"


class Comparison(DebianTest):
    def library_archive(self, flags, static=False):
        build = (f"gcc -c {flags} library.c && ar cr debian/tmp/usr/libtiny.a library.o && rm library.o" if static else
                 f"gcc -shared -fPIC {flags} library.c -o debian/tmp/usr/libtiny.so")
        self.package(folder="pool/tiny", install=build)
        self.write("pool/tiny/library.c", LIBRARY)
        self.write("pool/tiny/one.map", "ONE { global: *; };\n")
        self.write("pool/tiny/two.map", "TWO { global: *; };\n")
        self.publish("tiny")
        self.index_archive()

    def assert_refused(self, losses, fault):
        done = self.rebuild("tiny", status=1)
        result = self.results()["tiny"]
        self.assertEqual((result["result"], result["losses"], result["fault"], result["packages"]),
                         ("failed", losses, fault, []))
        self.assertIn(f"it lacks {losses[0]}", done.rows["tiny"][-1])
        self.assertEqual(list((self.folder / "out").glob("*.deb")), [])
        return done

    def test_an_equal_package_needs_no_plain_build(self):
        self.archive(install="ln debian/tmp/usr/bin/tiny debian/tmp/usr/bin/twin && ln -s tiny 'debian/tmp/usr/bin/a b'",
                     fields="Depends: tiny-other (= ${binary:Version})")
        done = self.arctally("rebuild", "-o", "out", "--json", "tiny")
        [result] = json.loads(done.stdout)["sources"]
        self.assertEqual(result, self.results()["tiny"])
        self.assertGreater(result.pop("cpu_seconds"), 0)
        self.assertEqual(result, {
            "source": "tiny", "version": VERSION, "result": "built", "reason": None, "fault": None,
            "compared_with": "archive", "binaries": 2, "instrumented": 2, "packages": [self.built().name],
            "losses": [], "differences": [], "remarks": []})
        self.assertNotIn("tiny.plain.log", self.names_in("out"))

    def test_a_file_that_we_lose_fails_until_it_is_accepted(self):
        self.archive(install=UNDER_ARCTALLY.format("", EXTRA_FILE))
        self.assertIn("the plain build has it, so the fault is arctally's",
                      self.assert_refused([LOST_FILE], "arctally").stderr)
        log = self.log()
        done = self.rebuild("--accept", "/usr/bin/e*", "tiny")
        self.assertIn(f"lacks {LOST_FILE}, which is accepted", done.stderr)
        self.assertEqual((self.log(), self.built().name[:5]), (log, "tiny_"))
        self.rebuild("--accept", "/usr/bin/other", "tiny", status=1)

    def test_a_file_that_the_plain_build_lacks_too(self):
        self.archive(install=IN_ARCHIVE.format(EXTRA_FILE, ""))
        self.assertIn("so the fault is not arctally's", self.assert_refused([LOST_FILE], "elsewhere").stderr)

    def test_a_lost_package(self):
        self.package(folder="pool/tiny")
        self.publish("tiny")
        self.add_to_archive("tiny-extra", self.command("dpkg", "--print-architecture").stdout.strip(), "Source: tiny\n",
                            {"usr/bin/extra": ""})
        self.index_archive()
        self.assert_refused(["tiny-extra (a package)"], "elsewhere")

    def lost_symbol(self, flags, static, losses):
        self.library_archive(flags, static)
        self.assert_refused(losses, "arctally")

    def test_a_weak_symbol_that_the_plain_build_lacks_too_is_no_loss(self):
        self.library_archive(IN_ARCHIVE.format("-DWEAK", ""))
        self.rebuild("tiny")
        self.assertEqual(self.results()["tiny"]["differences"],
                         ["drops inlined (a symbol of /usr/libtiny.so), as the plain build does"])

    def test_other_differences_are_named(self):
        self.package(folder="pool/tiny", fields="Depends: ${needs}", install="; ".join([
            UNDER_ARCTALLY.format(f"chmod 700 debian/tmp/usr/bin/tiny && {EXTRA_FILE}", "true"),
            f"gcc -shared -fPIC {UNDER_ARCTALLY.format('-DALL -Xlinker --no-as-needed -lm', '')} library.c -o debian/tmp/usr/l.so",
            f"echo 'needs=one (>= {UNDER_ARCTALLY.format(2, 1)}), {UNDER_ARCTALLY.format('two', 'three')}' >debian/substvars"]))
        self.write("pool/tiny/library.c", LIBRARY)
        self.publish("tiny")
        self.index_archive()
        done = self.rebuild("tiny")
        self.assertIn("tiny: adds libm.so.6 (a DT_NEEDED of /usr/l.so)", done.stderr)
        self.assertEqual([text for text in self.results()["tiny"]["differences"] if "libc.so" not in text], [
            "/usr/bin/tiny (a file of tiny) is -rwx------ root/root in place of -rwxr-xr-x root/root",
            "has one (>= 2) (in Depends of tiny) in place of one (>= 1)", "drops three (in Depends of tiny)",
            f"adds {LOST_FILE}", "adds extra (a symbol of /usr/l.so)", "adds libm.so.6 (a DT_NEEDED of /usr/l.so)",
            "adds two (in Depends of tiny)"])

    def test_without_binaries_in_the_archive_the_plain_build_stands_in(self):
        self.archive(install=UNDER_ARCTALLY.format("", EXTRA_FILE))
        self.built("pool").unlink()
        self.assertIn("could not be downloaded", self.assert_refused([LOST_FILE], "arctally").stderr)
        self.assertEqual(self.results()["tiny"]["compared_with"], "plain build")

    def test_a_folder_may_drop_a_file_on_purpose(self):
        self.archive(install=IN_ARCHIVE.format(EXTRA_FILE, ""))
        self.command("apt-get", "update")
        self.assertIn(f"drops {LOST_FILE}, as the plain build does", self.rebuild("pool/tiny").stderr)

    def test_a_failure_that_is_ours_is_called_so(self):
        self.package(test=UNDER_ARCTALLY.format("false", "echo plain tests pass"))
        done = self.rebuild("tiny", status=1)
        self.assertIn("the plain build passes, so the fault is arctally's", done.rows["tiny"][-1])
        self.assertIn("\nplain tests pass\n", self.log("tiny.plain"))
        self.assertEqual(list((self.folder / "out").glob("*.deb")), [])


add_tests(Comparison, Comparison.lost_symbol, {
    "shared": (UNDER_ARCTALLY.format("", "-DALL"), False, ["extra (a symbol of /usr/libtiny.so)"]),
    "weak": (UNDER_ARCTALLY.format("", "-DWEAK"), False, ["inlined (a symbol of /usr/libtiny.so)"]),
    "static": (UNDER_ARCTALLY.format("", "-DALL"), True, ["extra (a symbol of /usr/libtiny.a)"]),
    "version": (f"-Xlinker --version-script={UNDER_ARCTALLY.format('two', 'one')}.map", False,
                ["ONE (a symbol of /usr/libtiny.so, version ONE)", "kept (a symbol of /usr/libtiny.so, version ONE)"]),
})


class Selection(DebianTest):
    def test_a_list_names_binary_or_source_packages(self):
        self.package(folder="pool/tiny")
        self.publish("tiny")
        self.add_to_archive("tiny-data", "all", "Source: tiny\n")
        self.add_to_archive("only-data", "all", "Source: other\n")
        self.add_to_archive("libc6", self.command("dpkg", "--print-architecture").stdout.strip(), "Source: glibc\n")
        self.package("scripts", folder="pool/scripts", install="echo >debian/tmp/usr/bin/tiny")
        self.publish("scripts")
        self.index_archive()
        self.package("mine")
        (self.folder / "list").write_bytes(
            "\ufeff# all of them\r\ntiny-data, only-data\r\n\r\n  tiny:amd64\t1.0\nlibc6 scripts # no code\n./mine".encode())
        done = self.rebuild("--from-file", "list", "--from-file", "-", "-j2", input="tiny\n")
        self.assertEqual({name: row[-1] for name, row in done.rows.items()},
                         {"mine": "built", "tiny": "built", "scripts": "skipped: it has no compiled code"})
        self.assertIn("these stay plain: glibc", done.stderr)

    def sources_for(self, program):
        """The archive is empty, so each source fails at once."""
        (self.folder / "pool").mkdir(exist_ok=True)
        self.index_archive()
        return self.rebuild("--with-libraries", program, status=1)

    def test_a_program_brings_its_libraries(self):
        done = self.sources_for("xz")
        self.assertEqual(list(done.rows), ["xz-utils"])
        self.assertIn("these stay plain: glibc", done.stderr)
        self.write("script", "#!/usr/bin/env -S grep -v\n").chmod(0o755)
        done = self.sources_for("./script")
        self.assertEqual(list(done.rows), ["grep", "pcre2"])
        self.assertIn("./script belongs to no Debian package", done.stderr)

    def test_a_report_names_the_command_for_a_busy_plain_library(self):
        program = self.source("""#include <zlib.h>
            static unsigned char in[1 << 18], out[1 << 19];
            int main(int argc, char **argv) {
                REPEAT_FOR(500, for (size_t i = 0; i < sizeof in; i++) in[i] = rand() % 16);
                if (argc > 1)
                    REPEAT_FOR(1000, compress(out, &(uLongf){sizeof out}, in, sizeof in));
            }""")
        self.build(program, "-lz")
        self.arctally("record", "--", "./prog", "compress")
        self.assertRegex(" ".join(self.arctally("report").stdout.split()),
                         r"% of the time is in libz\.so\S*, which is plain; for its calls, run: arctally rebuild zlib")
        self.arctally("record", "--", "./prog")
        self.assertNotIn("arctally rebuild", self.arctally("report").stdout)


def has_sbuild_chroot():
    return shutil.which("schroot") and "-sbuild" in subprocess.run(["schroot", "--list"], capture_output=True, text=True).stdout


@needs("sbuild")
@unittest.skipUnless(has_sbuild_chroot(), "needs a chroot for sbuild")
class Sbuild(DebianTest):
    def test_packages_from_the_chroot_are_checked_as_others_are(self):
        self.archive("lossy", install=UNDER_ARCTALLY.format("", EXTRA_FILE))
        self.package(test="test -n \"$$SCHROOT_SESSION_ID\"")
        self.write("filter", "exclude function main\n")
        done = self.rebuild("--sbuild", "-j2", "--plugin-arg", "filter=filter", "./tiny", "lossy", status=1)
        self.assertEqual(done.rows["tiny"], (VERSION, "1", "1/1", "built"))
        self.assertEqual((self.results()["lossy"]["losses"], self.results()["lossy"]["fault"]),
                         (["/usr/bin/extra (a file of lossy)"], "arctally"))
        self.command("dpkg-deb", "--extract", self.built(), "root")
        self.arctally("record", "--", "root/usr/bin/tiny", "5")
        self.assert_counts(self.report(), {"step": 5, "main": 0})
