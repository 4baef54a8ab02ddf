"""Suites for Google Benchmark, Catch2 and nanobench, whose source does not mention arctally."""
import os
import pathlib
import unittest

from blocks_case import BLOCKS, BlocksTest
from harness import CC, INCLUDE, add_tests, native_only

CACHE = pathlib.Path(os.environ.get("XDG_CACHE_HOME", pathlib.Path.home() / ".cache"), "arctally")
REFUSED = 3
WORK = """#include <cstdlib>
    #include <stdexcept>
    static thread_local volatile long sink;
    __attribute__((noipa)) void step() { sink = sink + 1; }
    __attribute__((noipa)) void prepare() { sink = 0; }
    static void steps(long count) { while (count--) step(); }
    static bool is_set(const char *name) { return std::getenv(name); }
    """
GOOGLE = "#include <benchmark/benchmark.h>\n#include <thread>\n" + WORK + """
    using benchmark::State;
    static void BM_plain(State &state) { prepare(); for (auto _ : state) steps(state.range(0)); prepare(); }
    BENCHMARK(BM_plain)->Arg(3)->Arg(50)->Iterations(100);
    BENCHMARK(BM_plain)->Name("renamed")->Args({4, 9})->MinTime(0.001);
    static void BM_threads(State &state) { prepare(); while (state.KeepRunning()) steps(5); }
    BENCHMARK(BM_threads)->Threads(1)->Threads(3)->Iterations(100);
    static void BM_helped(State &state) {
        prepare();
        for (auto _ : state) {
            state.PauseTiming(); prepare(); state.ResumeTiming();
            std::thread(steps, 12).join();
        }
        prepare();
    }
    BENCHMARK(BM_helped)->Threads(3)->Iterations(20);
    template <class T> void BM_sized(State &state) { while (state.KeepRunningBatch(10)) steps(10 * sizeof(T)); }
    BENCHMARK_TEMPLATE(BM_sized, char)->Iterations(100);
    BENCHMARK_TEMPLATE(BM_sized, short)->Iterations(100);
    static void BM_given(State &state, int count) { for (auto _ : state) steps(count); }
    BENCHMARK_CAPTURE(BM_given, six, 6)->Iterations(100);
    struct Store : benchmark::Fixture { Store() { Iterations(100); } void SetUp(State &) override { prepare(); } };
    BENCHMARK_F(Store, Lookup)(State &state) { for (auto _ : state) steps(is_set("SLOWER") ? 14 : 7); }
    BENCHMARK_F(Store, Rebuild)(State &state) { for (auto _ : state) steps(8000); }
    static void BM_paused(State &state) {
        const long rounds = is_set("LONG_SETUP") ? 2000 : 1000;
        for (auto _ : state) {
            state.PauseTiming();
            for (long i = 0; i < rounds; i++) prepare();
            state.ResumeTiming();
            steps(9);
        }
    }
    BENCHMARK(BM_paused)->Iterations(100);
    static void BM_fragile(State &state) {
        if (is_set("EARLY")) return state.SkipWithError("early");
        for (auto _ : state) {
            if (is_set("MIDWAY")) { state.SkipWithError("midway"); break; }
            steps(10);
        }
        if (is_set("LATE")) state.SkipWithError("late");
    }
    BENCHMARK(BM_fragile)->Iterations(100);
    static auto *made = benchmark::RegisterBenchmark("made", [count = 11](State &state) { for (auto _ : state) steps(count); })
                            ->Iterations(100);
    BENCHMARK_MAIN();"""
CATCH2 = WORK + """
    TEST_CASE("sums") {
        prepare();
        BENCHMARK("three") { steps(3); };
        BENCHMARK("indexed", i) { steps(4); return i; };
        BENCHMARK_ADVANCED("prepared")(Catch::Benchmark::Chronometer meter) { prepare(); meter.measure([] { steps(5); }); };
    }
    TEST_CASE("others") { BENCHMARK("three") { if (is_set("MIDWAY")) throw std::runtime_error("midway"); steps(6); }; }
    TEST_CASE("twins") {
        SECTION("small") { BENCHMARK("run") { steps(7); }; }
        SECTION("large") { BENCHMARK("run") { steps(80); }; }
    }"""
NANOBENCH_START = "#define ANKERL_NANOBENCH_IMPLEMENT\n#include <nanobench.h>\n" + WORK
NANOBENCH = NANOBENCH_START + """
    int main() try {
        prepare();
        ankerl::nanobench::Bench().run("three", [] { steps(3); });
        ankerl::nanobench::Bench().run("three", [] { steps(33); });
        for (int size : {10, 20}) ankerl::nanobench::Bench().title("sums").complexityN(size).run("sized", [=] { steps(size); });
        ankerl::nanobench::Bench().run("fragile", [] { if (is_set("MIDWAY")) throw std::runtime_error("midway"); steps(4); });
    } catch (const std::exception &) {}"""


@native_only
@unittest.skipIf("/" in CC[0], "the harnesses need the system's compiler")
class Harnesses(BlocksTest):
    def build_suite(self, prefix, header, text, *flags):
        """`prefix` is where the harness is installed."""
        if not (prefix / "include" / header).exists():
            self.skipTest(f"needs {prefix}/include/{header}")
        self.write("b.cc", text)
        built = self.build("b.cc", "-g", "-Wall", "-Wextra", "-Wpedantic", "-pthread", f"-I{prefix}/include", f"-L{prefix}/lib",
                           f"-Wl,-rpath,{prefix}/lib", *flags)
        self.assertEqual(built.stderr, "")

    def record(self, name, *arguments):
        """The profile's name is also set in the environment, where it chooses what the suite does."""
        self.arctally("record", "-o", name, "--", "./prog", *arguments, env={name: "1"}, status=None)

    def gate(self, before, after, status):
        return self.arctally("diff", "--fail-over", 2, before, after, status=status).stderr

    def assert_steps_per_iteration(self, expected):
        """All calls in a region are of `step`, but for a few in each round of a harness."""
        regions = self.json_of("diff", "--fail-over", 2, "BASE", "BASE")["fail_over"]["regions"]
        found = {}
        for region in regions:
            calls = self.report("-i", "BASE", "--region", region["name"], warnings=True).calls.counted()
            self.assertFalse(calls.get("prepare"), region["name"])
            found[region["name"]] = calls["step"] / region["iterations"]
        self.assertEqual(found, expected)

    def google(self, prefix, *flags):
        self.build_suite(prefix, "benchmark/benchmark.h", GOOGLE, *flags, "-lbenchmark")
        self.record("BASE")
        self.assert_steps_per_iteration({
            "BM_plain/3": 3, "BM_plain/50": 50, "renamed/4/9": 4, "BM_threads": 5, "BM_threads/threads:3": 5, "BM_sized<char>": 1,
            "BM_sized<short>": 2, "BM_given/six": 6, "Store/Lookup": 7, "Store/Rebuild": 8000, "BM_paused": 9, "BM_fragile": 10,
            "made": 11, "BM_helped/threads:3": 12})
        if BLOCKS not in flags:
            return
        fixed = "--benchmark_filter=iterations"
        self.record("FIXED", fixed)
        for name, status, words in (("SLOWER", 1, "region Store/Lookup"), ("LONG_SETUP", 0, ""),
                                    *((name, REFUSED, "BM_fragile ended in an error") for name in ("EARLY", "MIDWAY", "LATE"))):
            self.record(name, fixed)
            self.assertIn(words, self.gate("FIXED", name, status))
        self.gate("MIDWAY", "FIXED", 0)
        self.assertIn("not measured renamed/4/9", self.gate("BASE", "FIXED", REFUSED))

    def catch2(self, prefix, header, start, *flags):
        self.build_suite(prefix, header, start + CATCH2, BLOCKS, "-O0", *flags)
        for name in "BASE", "MIDWAY":
            self.record(name, "--benchmark-samples", 3, "--benchmark-no-analysis", "--benchmark-warmup-time", 1)
        self.assert_steps_per_iteration({"sums/three": 3, "sums/indexed": 4, "sums/prepared": 5, "others/three": 6,
                                         "twins/run": 7, "twins/run #2": 80})
        self.assertIn("others/three ended in an error", self.gate("BASE", "MIDWAY", REFUSED))

    def test_catch2_version_2(self):
        self.catch2(pathlib.Path("/usr"), "catch2/catch.hpp",
                    "#define CATCH_CONFIG_MAIN\n#define CATCH_CONFIG_ENABLE_BENCHMARKING\n#include <catch2/catch.hpp>\n")

    def test_catch2_version_3(self):
        self.catch2(CACHE / "catch2-3.16.0", "catch2/catch_all.hpp",
                    "#include <catch2/benchmark/catch_benchmark.hpp>\n#include <catch2/catch_test_macros.hpp>\n",
                    "-lCatch2Main", "-lCatch2")

    def test_nanobench(self):
        self.build_suite(pathlib.Path(os.environ.get("NANOBENCH_PREFIX", "/usr")), "nanobench.h", NANOBENCH, BLOCKS)
        for name in "BASE", "MIDWAY":
            self.record(name)
        self.assert_steps_per_iteration({"three": 3, "three #2": 33, "sums/sized/10": 10, "sums/sized/20": 20, "fragile": 4})
        self.assertIn("fragile ended in an error", self.gate("BASE", "MIDWAY", REFUSED))

    def test_a_program_that_only_includes_a_harness_needs_no_library(self):
        self.build_suite(CACHE / "benchmark-1.9.5", "benchmark/benchmark.h", """#include <benchmark/benchmark.h>
            int benchmark::internal::InitializeStreams() { return 0; }
            int main(int count, char **) { benchmark::DoNotOptimize(count); }""", BLOCKS, "-O0")

    def test_google_with_only_the_header_of_its_state(self):
        """The releases with several headers are in no registry yet, so the one header stands in under the state's name."""
        whole = CACHE / "benchmark-1.9.5/include/benchmark/benchmark.h"
        if not whole.exists():
            self.skipTest(f"needs {whole}")
        self.write("state.h", "#define BENCHMARK_STATE_H_\n" + whole.read_text())
        self.build_suite(whole.parents[2], "benchmark/benchmark.h", '#include "state.h"\n' + WORK + """
            static void BM_three(benchmark::State &state) { is_set(""); for (auto _ : state) steps(3); }
            BENCHMARK(BM_three)->Iterations(100);
            BENCHMARK_MAIN();""", BLOCKS, "-lbenchmark")
        self.record("BASE")
        self.assert_steps_per_iteration({"BM_three": 3})

    def test_google_benchmarks_of_one_name_in_two_files(self):
        twin = """#include <benchmark/benchmark.h>
            void step();
            static void BM_twin(benchmark::State &state) { for (auto _ : state) for (int i = 0; i < %d; i++) step(); }
            BENCHMARK(BM_twin)->Arg(8)->Threads(1)->Threads(2)->MinTime(0.001)->Repetitions(2);
            """
        self.write("c.cc", twin % 30)
        self.build_suite(pathlib.Path("/usr"), "benchmark/benchmark.h", twin % 3 + WORK + """
            int main(int count, char **words) {
                steps(is_set("")); benchmark::Initialize(&count, words); benchmark::RunSpecifiedBenchmarks(); }
            """, BLOCKS, "c.cc", "-lbenchmark")
        self.record("BASE")
        self.assert_steps_per_iteration({"BM_twin/8": 3, "BM_twin/8/threads:2": 3, "BM_twin/8 #2": 30, "BM_twin/8/threads:2 #2": 30})

    def test_nanobench_s_comparison(self):
        prefix = pathlib.Path(os.environ.get("NANOBENCH_PREFIX", "/usr"))
        header = prefix / "include/nanobench.h"
        if not header.exists() or "compareImpl" not in header.read_text():
            self.skipTest("needs nanobench 4.6")
        self.build_suite(prefix, "nanobench.h", NANOBENCH_START + """int main() try {
            ankerl::nanobench::Bench().title("both").compare("old", [] { steps(3); }, "new", [] {
                if (is_set("MIDWAY")) throw std::runtime_error("midway");
                steps(5); });
            } catch (const std::exception &) {}""", BLOCKS)
        for name in "BASE", "MIDWAY":
            self.record(name)
        self.assert_steps_per_iteration({"both/old": 3, "both/new": 5})
        self.assertIn("both/new ended in an error", self.gate("BASE", "MIDWAY", REFUSED))

    def test_a_header_of_the_same_name_is_left_alone(self):
        self.write("state.h", "#define BENCHMARK_STATE_H_")
        self.write("benchmark.h", "#define BENCHMARK_PRIVATE_DECLARE_F as in release 1.4\nnamespace benchmark { int State; }")
        self.write("b.cc", '#include "state.h"\n#include "benchmark.h"\nint main() { return benchmark::State; }')
        self.build("b.cc", BLOCKS)


add_tests(Harnesses, Harnesses.google, {
    "google 1.6": (CACHE / "benchmark-1.6.1", BLOCKS),
    "google 1.9": (CACHE / "benchmark-1.9.5", BLOCKS),
    "google of the system": (pathlib.Path("/usr"), BLOCKS, "-O0"),
    "google with lto": (pathlib.Path("/usr"), BLOCKS, "-flto=1"),
    "google in the default mode": (pathlib.Path("/usr"), INCLUDE, "-include", "arctally-benchmark.h"),
})
