"""A library whose symbols can be moved to a debug file, and a program that calls it."""
from harness import ABSENT, ProgramTest, binutil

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
