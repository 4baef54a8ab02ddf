"""Where the names and lines of a stripped library come from: debug files and MiniDebugInfo."""
import os
import shutil
from xml.etree import ElementTree

from harness import ABSENT, PLUGIN, ProgramTest, add_tests, native_only, needs
from symbol_case import BUILD_ID, SPINNING_LINE, WITH_ID, WITHOUT_ID, SymbolCase


class DebugFiles(SymbolCase):
    def check_link(self, id_flag, place):
        self.compile(id_flag)
        self.split(place.replace("FOLDER", str(self.folder)))
        self.profile()
        self.assert_named()

    def check_stale(self, id_flag, link):
        self.compile(id_flag)
        self.split("lib.so.debug", link)
        self.compile(id_flag, name="stale", output="old.so")
        self.objcopy("--only-keep-debug", "old.so", "lib.so.debug")
        self.profile()
        self.assert_named(ABSENT)

    def check_damage(self, place, length):
        self.compile(WITH_ID)
        self.split(place)
        self.profile()
        self.assert_named()
        (self.folder / place).write_bytes((self.folder / place).read_bytes()[:length])
        self.assert_named(ABSENT)

    def test_a_library_that_is_not_linked_at_zero(self):
        self.compile(WITH_ID, "-Wl,-Ttext-segment=0x340000")
        self.split("lib.debug")
        self.profile()
        self.assert_named()

    def test_a_debug_file_is_not_written_over(self):
        self.compile(WITH_ID)
        self.split("lib.debug")
        self.profile()
        before = (self.folder / "lib.debug").read_bytes()
        self.assertIn("it is also an input", self.arctally("report", "-o", "lib.debug", status=1).stderr)
        self.assertEqual((self.folder / "lib.debug").read_bytes(), before)

    @needs("xz")
    def test_minidebuginfo_adds_to_the_dynamic_symbols(self):
        self.compile(WITH_ID)
        self.add_minidebuginfo()
        self.profile()
        self.assert_named()

    def test_damaged_minidebuginfo_leaves_the_dynamic_symbols(self):
        self.compile(WITH_ID, "-s")
        self.objcopy("--add-section", ".gnu_debugdata=lib.c", "lib.so")
        self.profile()
        self.assert_named(ABSENT)

    def test_prof_takes_symbols_from_a_debug_file(self):
        self.build(self.source("KEEP void leaf(void) {}\nint main(void) { leaf(); leaf(); leaf(); }"))
        self.run_program()
        self.objcopy("--only-keep-debug", "prog", "symbols")
        self.objcopy("--strip-all", "--add-gnu-debuglink=symbols", "prog")
        self.assertRegex(self.arctally("prof", "prog").stdout, r" 3 .* leaf\n")
        (self.folder / "symbols").unlink()
        self.assertIn("it has no symbols", self.arctally("prof", "prog", status=1).stderr)

    @needs("valgrind", "xz")
    def check_memory(self, prepare):
        self.compile(WITH_ID)
        prepare(self)
        self.environment["ARCTALLY_SIGNAL"] = "none"  # A sample would have the file kept open for its lines.
        self.profile()
        result = self.command("valgrind", "--xml=yes", "--xml-file=memory.xml", "--show-leak-kinds=all", "--num-callers=50",
                              "arctally", "report")
        self.assertIn("hidden", result.stdout)
        faults = []
        for error in ElementTree.parse(self.folder / "memory.xml").iter("error"):
            files = " ".join(file.text for file in error.iter("obj"))
            functions = [name.text for name in error.iter("fn")]
            # Two things are meant to stay: libdebuginfod, which libdwfl loads once, and the list of inputs.
            stays = error.findtext("kind") == "Leak_StillReachable" and ("/ld-" in files or {"note", "note_input"} & {*functions})
            if ("/libdw" in files or "/libelf" in files) and not stays:
                faults.append([error.findtext("kind"), *functions])
        self.assertEqual(faults, [])


@native_only
class Lines(SymbolCase):
    def assert_time_is_on_its_line(self):
        self.profile()
        result = self.arctally("annotate", "hidden")
        self.assertEqual(result.stderr, "")
        self.assertRegex(result.stdout, SPINNING_LINE)

    def check_debug_file(self, *arguments):
        self.compile(*arguments, milliseconds=200)
        self.split(".debug/lib.debug")
        self.assert_time_is_on_its_line()

    def check_refusal(self, spoil, reason):
        self.compile(WITH_ID, milliseconds=100)
        self.split("lib.debug")
        self.profile()
        (self.folder / "lib.debug").unlink()
        spoil(self, self.folder / "lib.debug")
        self.assertRegex(self.arctally("report").stderr, rf"\Aarctally: warning: \S*lib\.debug: .*{reason}.*\n\Z")

    @needs("dwz")
    def check_dwz(self, name):
        """dwz moves the compiler's folder to a file that two libraries share. Only that leads to the source from elsewhere."""
        self.compile(WITH_ID, "-gdwarf-4", milliseconds=200)
        shutil.copy(self.folder / "lib.so", self.folder / "twin.so")
        self.command("dwz", "-m", "common.debug", "-M", name.replace("FOLDER", str(self.folder)), "lib.so", "twin.so")
        self.split(".debug/lib.debug")
        self.profile()
        annotate = ("annotate", "-i", self.folder / "arctally.data", "--binary", self.folder / "lib.so", "hidden")
        self.assertRegex(self.arctally(*annotate, cwd="/").stdout, SPINNING_LINE)
        (self.folder / "common.debug").unlink()
        self.assertRegex(self.arctally(*annotate, cwd="/").stderr, r"common.debug: this file of shared debug data.* is missing")


@native_only
class TracedModules(ProgramTest):
    def test_a_library_that_is_also_mapped_as_data(self):
        """The second mapping lies just under the library, where it looks like the library's start."""
        self.library(self.source("int late(void) { return getsid(0) > 0; }", "late.c"), output="late.so", flags=PLUGIN)
        self.build(self.source("""#include <fcntl.h>
            int main(void) {
                int (*late)(void) = dlsym(dlopen("./late.so", RTLD_NOW), "late");
                long page = getpagesize();
                int fd = open("late.so", O_RDONLY);
                char *at = (char *)((long)late & -page);
                while (mmap(at, page, PROT_READ, MAP_PRIVATE | MAP_FIXED_NOREPLACE, fd, 0) == MAP_FAILED)
                    at -= page;
                return !late();
            }"""))
        self.arctally("record", "--syscalls", "./prog")
        rows = self.report().data["syscalls_by_function"]
        self.assertEqual([(row["function"], row["calls"]) for row in rows if row["name"] == "getsid"], [("late", 1)])


add_tests(DebugFiles, DebugFiles.check_link, {
    f"a link {kind} to a file {where}": (id_flag, place)
    for kind, id_flag in (("with a build ID", WITH_ID), ("with a checksum", WITHOUT_ID))
    for where, place in (("beside it", "lib.debug"), ("in .debug", ".debug/lib.debug"), ("under the root", "root/FOLDER/lib.debug"))})
add_tests(DebugFiles, DebugFiles.check_stale, {"a file with another build ID is not used": ("-Wl,--build-id", True),
                                               "a file with another checksum is not used": (WITHOUT_ID, True),
                                               "a file that nothing vouches for is not used": (WITHOUT_ID, False)})
add_tests(DebugFiles, DebugFiles.check_damage, {
    f"a file {kind} cut to {length} bytes": (place, length) for length in (0, 100, 1000)
    for kind, place in (("linked", "lib.debug"), ("named by ID", f"root/.build-id/ab/{BUILD_ID[2:]}.debug"))})
add_tests(DebugFiles, DebugFiles.check_memory, {"closing frees a debug file": (lambda test: test.split("lib.debug"),),
                                                "closing frees minidebuginfo": (DebugFiles.add_minidebuginfo,)})
add_tests(Lines, Lines.check_debug_file, {"by build ID": (WITH_ID,), "by checksum": (WITHOUT_ID,), "compressed": (WITH_ID, "-gz"),
                                          "not linked at zero": (WITH_ID, "-Wl,-Ttext-segment=0x340000")})
add_tests(Lines, Lines.check_refusal, {
    "a damaged file gets one warning": (lambda test, path: path.write_bytes(b"\x7fELF"), "damaged"),
    "another build gets one warning": (lambda test, path: test.compile("-Wl,--build-id", output=path.name), "another build"),
    "a fifo is not waited for": (lambda test, path: os.mkfifo(path), "not a regular file")})
add_tests(Lines, Lines.check_dwz, {"dwz by an absolute name": ("FOLDER/common.debug",), "dwz by a relative name": ("../common.debug",)})
