"""In source mode, every level of optimization gives the counts of -O0."""
import collections
import re
import subprocess
import sys

from harness import ABSENT, HERE, PLUGIN, GprofOutput, ProgramTest, add_tests, binutil, native_only, x86_only
from test_counts import heading
from test_real_programs import LUA_SCRIPT

sys.path.insert(0, str(HERE.parent / "bench"))
import workloads

SOURCE = "-fplugin-arg-arctally-mode=source"
LEVELS = {"O2": ["-O2", "-g", "-fchecking"], "O3": ["-O3", "-fPIC", "-fno-plt"], "Os": ["-Os"], "LTO": ["-O2", "-flto"]}
# From GCC 15, the C++ library has assertions at -O0 only.
SHAPES = ["source_shapes.cc", "source_shapes_other.cc", "-D_GLIBCXX_NO_ASSERTIONS"]
C_COUNTS = {
    ("main", "tiny"): 10, ("main", "twin"): 10, ("main", "forced_without_a_copy"): 10,
    ("with_asm", "forced"): 10, ("forced", "tiny"): 10,
    ("flat", "twin"): 10, ("apply", "twin"): 10, ("asks", "twin"): 10, "square": 20, "first": 10,
    ("count_down", "count_down"): 20, ("factorial", "factorial"): 4, ("worker", "nothing"): 4000,
}
LIBC_COUNTS = {"memcpy": 10, "strlen": 10, "malloc": 10, "free": 10, "printf": 1}
CXX_COUNTS = {
    "shapes::Square::Square": 22, "shapes::Square::~Square": 22, ("main", "shapes::Square::area"): 10,
    ("main", "shapes::Square::edge"): 10, ("elsewhere", "shapes::Square::edge"): 10, "shapes::cube": 10,
    ("shapes::Square::edge", "shapes::twice<int>"): 20, ("main", "shapes::twice<int>"): 2,
    ("elsewhere", "shapes::twice<int>"): 10, "shapes::check": 10, ("shapes::check", "__cxa_throw"): 2,
}


def all_arcs(report):
    """By whole name, so that overloads stay apart. GCC's names for start-up code depend on -fPIC."""
    names = {row["id"]: re.sub(r"(_GLOBAL__sub_I)_.*", r"\1", row["name"]) for row in report.data["functions"]}
    arcs = collections.Counter()
    for arc in report.data["arcs"]:
        arcs[names[arc["caller"]], names[arc["callee"]]] += arc["calls"] or 0
    return set((+arcs).items())


class SourceMode(ProgramTest):
    def profile(self, *arguments, **options):
        self.assertEqual(self.build(*arguments, **options).stderr, "")
        self.run_program()
        return self.report()

    def check_levels(self, expected, *arguments, levels=tuple(LEVELS)):
        reference = self.profile(*arguments, SOURCE, "-O0", flags=PLUGIN)
        self.assert_counts(reference, expected)
        for level in levels:
            self.assertEqual(all_arcs(self.profile(*arguments, SOURCE, *LEVELS[level])), all_arcs(reference), level)

    def test_c(self):
        self.check_levels({**C_COUNTS, **LIBC_COUNTS}, "source_calls.c", "-pthread")
        self.assert_counts(self.gprof(), C_COUNTS)
        self.assert_counts(GprofOutput(self.arctally("graph").stdout), C_COUNTS)

    def test_cxx(self):
        self.check_levels(CXX_COUNTS, *SHAPES)

    def test_what_a_filter_hides_is_inlined_again(self):
        self.check_levels(CXX_COUNTS, *SHAPES, "-fplugin-arg-arctally-exclude-system-headers", levels=["O2"])
        self.assertNotIn("__normal_iterator<int*, std::vector<int, std::allocator<int> > >::operator*",
                         self.command(binutil("nm"), "-C", "prog").stdout)

    def check_against_the_default_mode(self, source):
        """It has the same arcs at -O0, but for always_inline functions and the compiler's own calls."""
        flags = [word for line in heading(source) if line.startswith("flags ") for word in line.split()[1:]
                 if not word.startswith("-fno-")]

        def own_arcs(*options):
            report = self.profile(source, *flags, *options)
            own = {row["name"] for row in report.data["functions"] if row["file"]} | {"<outside>"}
            return {(arc, calls) for arc, calls in all_arcs(report)
                    if own.issuperset(arc) and "Guard::" not in "".join(arc)}

        reference = own_arcs("-O0")
        self.assertGreater(len(reference), 1)
        self.assertEqual(own_arcs(SOURCE, "-O3"), reference)
        self.assertEqual(own_arcs(SOURCE, "-Os", "-flto"), reference)

    def test_modes_mix_and_the_link_needs_no_argument(self):
        for options in ([], ["-flto"]):
            self.build("-c", "source_calls.c", SOURCE, *options, output="source.o")
            self.build("-c", "simple.c", "-Dmain=other_main", *options, output="optimized.o")
            self.assert_counts(self.profile("source.o", "optimized.o", "-pthread", *options), C_COUNTS)

    def test_a_library(self):
        self.library("source_calls.c", "-pthread", "-Dmain=run", SOURCE, output="libcalls.so")
        self.write("main.c", "int run(void); int main(void) { return run(); }")
        report = self.profile("main.c", self.folder / "libcalls.so")
        self.assert_counts(report, {("main", "run"): 1, ("run", "tiny"): 10, ("forced", "tiny"): 10, "nothing": 4000})

    def test_what_only_works_inline_stays_inline(self):
        self.write("inline.c", """
            #include <stdio.h>
            #include <string.h>
            #define ALWAYS static inline __attribute__((always_inline))
            ALWAYS void immediate(int x) { __asm__ volatile("" : : "i"(x)); }
            ALWAYS void wrapper(int x) { immediate(x); }
            ALWAYS int forward(char *to, ...) { return sprintf(to, "%d", __builtin_va_arg_pack()); }
            ALWAYS char *scratch(int size) { return __builtin_alloca(size); }
            ALWAYS void clear(char *text, int size) { memset(text, 0, size); }
            int main(void) { char *text = scratch(9); wrapper(3); clear(text, 9); return forward(text, 42) != 2; }""")
        report = self.profile("inline.c", SOURCE, "-U_FORTIFY_SOURCE", "-D_FORTIFY_SOURCE=2")
        self.assert_counts(report, {"clear": 1, "wrapper": ABSENT, "scratch": ABSENT})

    @x86_only
    def test_intrinsics(self):
        self.write("simd.c", """
            #include <emmintrin.h>
            static inline __attribute__((always_inline)) __m128i shift(__m128i x, int n) { return _mm_slli_si128(x, n); }
            static int low(int x) { return _mm_cvtsi128_si32(shift(_mm_set1_epi32(x), 1)); }
            int main(void) { return low(1) != 256; }""")
        self.assert_counts(self.profile("simd.c", SOURCE), {("main", "low"): 1})

    @native_only
    def test_lua(self):
        try:
            lua = workloads.lua(self.folder)
        except subprocess.CalledProcessError:
            self.skipTest("Debian's Lua sources could not be fetched")
        # Lua's hashes, pivots and string cache otherwise depend on addresses and the time.
        lua.flags += ["-Dluai_makeseed(L)=0", "-Dl_randomizePivot()=0", "-DSTRCACHE_N=1", "-DSTRCACHE_M=1"]
        script = self.write("script.lua", LUA_SCRIPT)

        def own_arcs(*flags):
            self.command(lua.build(self.folder, [PLUGIN, *flags]), script)
            report = self.report()
            own = {row["name"] for row in report.data["functions"] if row["file"]}
            return {(arc, calls) for arc, calls in all_arcs(report) if arc[1] in own}

        reference = own_arcs("-O0")
        self.assertGreater(len(reference), 1000)
        self.assertEqual(own_arcs(SOURCE), reference)


# How often a signal arrives differs from run to run.
add_tests(SourceMode, SourceMode.check_against_the_default_mode,
          {f"{source.stem} as at O0": (source,) for source in sorted((HERE / "counts").iterdir())
           if source.stem != "signals"})
