"""Where the names and lines of a stripped library come from: debug files, MiniDebugInfo and debuginfod."""
import ctypes.util
import functools
import http.server
import shutil
import threading
import unittest
from xml.etree import ElementTree

from harness import ABSENT, PLUGIN, ProgramTest, add_tests, binutil, native_only, needs

BUILD_ID = "abcdef0123456789abcdef0123456789abcdef01"
WITH_ID, WITHOUT_ID = f"-Wl,--build-id=0x{BUILD_ID}", "-Wl,--build-id=none"

# Only the symbol table names `hidden`, whose one call is made from instrumented code.
LIBRARY = """#include "keep.h"
#include "spin.h"
struct shared { long first, second, third, fourth; };
KEEP static long NAME(struct shared *unused) {
    SPIN(MILLISECONDS);
    return 0;
}
void *entry(void) { return NAME; }
"""
HOST = "void *entry(void);\nint main(void) { return ((long (*)(void *))entry())(0); }\n"
SPINNING_LINE = r" 0\.(1[5-9]|2)\d* .* SPIN\(MILLISECONDS\);"


class SymbolCase(ProgramTest):
    def setUp(self):
        super().setUp()
        self.environment["ARCTALLY_DEBUG_DIR"] = "root"
        self.write("lib.c", LIBRARY)

    def compile(self, *arguments, output="lib.so", name="hidden", milliseconds=0):
        self.library("lib.c", "-g", f"-DNAME={name}", f"-DMILLISECONDS={milliseconds}", *arguments, output=output, flags=None)

    def objcopy(self, *arguments):
        self.command(binutil("objcopy"), *arguments)

    def split(self, place, link=True):
        """Moves the library's symbols and DWARF to a file at `place`."""
        (self.folder / place).parent.mkdir(parents=True, exist_ok=True)
        self.objcopy("--only-keep-debug", "lib.so", place)
        self.objcopy("--strip-all", *([f"--add-gnu-debuglink={place}"] if link else []), "lib.so")

    def add_minidebuginfo(self):
        self.split("mini", link=False)
        self.objcopy("--strip-all", "--keep-symbol=hidden", "mini")
        self.command("xz", "mini")
        self.objcopy("--add-section", ".gnu_debugdata=mini.xz", "lib.so")

    def profile(self):
        self.build(self.write("host.c", HOST), "./lib.so")
        self.run_program()

    def assert_named(self, calls=1):
        self.assert_counts(self.report(), {("main", "hidden"): calls, ("main", "entry"): 1, "stale": ABSENT})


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


class Debuginfod(SymbolCase):
    def setUp(self):
        super().setUp()
        requests = self.requests = []

        class Handler(http.server.SimpleHTTPRequestHandler):
            def log_message(self, *_):
                requests.append(self.path)

        server = http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=self.folder / "served"))
        threading.Thread(target=server.serve_forever).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        self.url = f"http://127.0.0.1:{server.server_port}"
        self.environment.update(DEBUGINFOD_CACHE_PATH=str(self.folder / "cache"), no_proxy="127.0.0.1")

    @unittest.skipUnless(ctypes.util.find_library("debuginfod"), "needs libdebuginfod")
    def test_a_server_is_asked_only_if_the_user_names_it(self):
        self.compile(WITH_ID)
        self.split(f"served/buildid/{BUILD_ID}/debuginfo", link=False)
        self.profile()
        self.assert_named(ABSENT)
        self.assertEqual(self.requests, [])
        self.assertNotIn("cache", self.names_in())
        self.environment["DEBUGINFOD_URLS"] = self.url
        self.assert_named()
        self.assertIn(f"/buildid/{BUILD_ID}/debuginfo", self.requests)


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
add_tests(Lines, Lines.check_dwz, {"dwz by an absolute name": ("FOLDER/common.debug",), "dwz by a relative name": ("../common.debug",)})
