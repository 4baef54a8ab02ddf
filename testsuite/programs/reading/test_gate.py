"""`diff --fail-over` on instructions, and `growth`."""
import os
import re
import shutil
import signal
import sys
import unittest

from blocks_case import BLOCKS, BlocksTest
from harness import CC, EMULATOR, HERE, INCLUDE, PLUGIN, SOURCES, native_only, needs

sys.path.insert(0, str(HERE.parent / "bench"))
import workloads

SEARCH = next(number for number, line in enumerate((SOURCES / "blocks_work.c").read_text().splitlines(), 1) if "the search" in line)
REFUSED = 3


class WorkTest(BlocksTest):
    def profile(self, name, sizes, *flags):
        self.build("blocks_work.c", "-g", INCLUDE, BLOCKS, *flags)
        self.arctally("record", "-o", name, *EMULATOR, "./prog", *sizes)


class Gate(WorkTest):
    def gate(self, *arguments, status):
        return self.arctally("diff", "--fail-over", 5, "old", "new", *arguments, status=status)

    def test_a_loop_without_calls_fails_and_is_named(self):
        self.profile("old", [1000])
        self.profile("new", [1000], "-DQUADRATIC")
        self.assertIn(f"blocks_work.c:{SEARCH} in drop_repeats", self.gate(status=1).stderr)
        verdict = self.json_of("diff", "--fail-over", 5, "old", "new", status=1)["fail_over"]
        self.assertEqual((verdict["metric"], verdict["functions"][0]["name"], verdict["lines"][0]["line"]),
                         ("instructions", "drop_repeats", SEARCH))
        self.assertRegex(self.gate("--format", "markdown", status=1).stdout, rf"(?s)\| .*size/1000.*blocks_work.c:{SEARCH}")
        self.gate("--metric", "calls", status=0)

    def test_a_change_of_inlining_passes(self):
        self.profile("old", [1000])
        self.profile("new", [1000], "-DAPART")
        self.assertEqual(self.gate(status=0).stderr, "")
        self.gate("--metric", "calls", status=1)

    def test_a_small_region_is_not_hidden_by_the_total(self):
        self.profile("old", [30000, 50])
        self.profile("new", [30000, 50, 50])
        verdict = self.json_of("diff", "--fail-over", 5, "old", "new", status=1)["fail_over"]
        self.assertEqual({region["name"]: region["passed"] for region in verdict["regions"]}, {"size/30000": True, "size/50": False})
        self.gate("--region", "size/3*", status=0)

    def test_a_verdict_on_one_region_leaves_the_comparison_whole(self):
        self.profile("old", [30000, 50])
        self.profile("new", [30000, 50, 50])
        self.assertEqual(self.gate("--format", "html", status=1).stdout, self.arctally("diff", "--format", "html", "old", "new").stdout)
        data = self.json_of("diff", "--fail-over", 5, "old", "new", "--no-inline", status=1)
        (sort,) = (row for row in data["functions"] if row["name"] == "sort")
        self.assertEqual((sort["before"]["calls"], sort["after"]["calls"]), (59999 + 99, 59999 + 2 * 99))
        (grown,) = (row for row in data["fail_over"]["functions"] if row["name"] == "sort")
        self.assertEqual(grown["after"], 2 * grown["before"])

    def test_a_region_that_has_vanished_does_not_pass(self):
        self.profile("old", [1000, 50])
        self.profile("new", [1000])
        self.assertIn("size/50", self.gate(status=REFUSED).stderr)
        self.gate("--allow-incomplete", status=0)
        self.gate("--region", "size/1000", status=0)

    def test_other_flags_are_noted(self):
        self.profile("old", [1000], "-O0")
        self.profile("new", [1000])
        self.assertRegex(self.gate(status=0).stderr, "flags differ: only before: .*-O0")

    def test_what_cannot_be_compared_has_its_own_status(self):
        self.profile("old", [1000])
        self.assertIn("new", self.gate(status=REFUSED).stderr)
        self.profile("new", [1000])
        self.gate("--region", "absent", status=REFUSED)
        self.assertIn("matches 'absent'", self.gate("--region", "size/*", "--region", "absent", status=REFUSED).stderr)
        self.build("blocks_flow.cc", "-pthread", BLOCKS)
        self.run_program("die", status=-signal.SIGKILL)
        self.assertIn("incomplete", self.arctally("diff", "--fail-over", 5, "old", "arctally.data", status=REFUSED).stderr)

    @native_only
    @unittest.skipUnless(os.path.exists("/usr/include/benchmark/benchmark.h") and "/" not in CC[0], "needs Google Benchmark")
    def test_google_benchmarks_compare_per_iteration(self):
        self.write("b.cc", """#include <arctally-benchmark.h>
            static void BM_sum(benchmark::State &state) {
                for (auto _ : arctally::profiled(state))
                    for (int i = 0; i < STEPS; i++) benchmark::DoNotOptimize(i);
            }
            BENCHMARK(BM_sum)->MinTime(SECONDS);
            BENCHMARK_MAIN();""")
        for name, steps, seconds, status in ("old", 100, 0.01, None), ("new", 100, 0.08, 0), ("new", 110, 0.002, 1):
            self.build("b.cc", INCLUDE, BLOCKS, f"-DSTEPS={steps}", f"-DSECONDS={seconds}", "-lbenchmark", "-pthread")
            self.arctally("record", "-o", name, "./prog")
            if status is not None:
                self.assertEqual("per iteration" in self.gate(status=status).stderr, status == 1)


class LostBlocks(BlocksTest):
    """`work` does ten times as much in the new run, where its instructions are not counted."""

    def record(self, name, main_flags, work_flags, *defines):
        self.write("w.c", """volatile long sum;
            __attribute__((noipa)) void WORK(int n) { for (int i = 0; i < n; i++) sum += i; }
            void (*volatile chosen)(int) = WORK;""")
        self.write("m.c", "extern void (*volatile chosen)(int); int main(void) { chosen(ROUNDS); }")
        for file, flags in ("m", main_flags), ("w", work_flags):
            self.build("-c", f"{file}.c", f"-DROUNDS={1000 if name == 'old' else 10000}", *(defines or ["-DWORK=work"]), *flags,
                       output=f"{file}.o", flags=None)
        self.build("m.o", "w.o")
        self.arctally("record", "-o", name, *EMULATOR, "./prog")

    def test_in_whole_or_in_one_file(self):
        blocks = [PLUGIN, BLOCKS]
        self.record("old", blocks, blocks)
        for build in ([PLUGIN], [PLUGIN]), (blocks, [PLUGIN]), (blocks, []), (blocks, [PLUGIN], "-DWORK=renamed"):
            with self.subTest(build):
                self.record("new", *build)
                self.assertRegex(self.arctally("diff", "--fail-over", 2, "old", "new", status=REFUSED).stderr, "new: .*blocks mode")
                self.arctally("growth", "--fail", "1=old", "2=old", "4=new", status=REFUSED)
                self.arctally("diff", "--fail-over", 2, "--metric", "calls", "old", "new")
                self.arctally("diff", "old", "new")

    def test_on_the_earlier_side(self):
        self.record("new", [PLUGIN, BLOCKS], [PLUGIN, BLOCKS])
        for main_flags in [PLUGIN], [PLUGIN, BLOCKS]:
            self.record("old", main_flags, [PLUGIN])
            self.assertIn("old: ", self.arctally("diff", "--fail-over", 2, "old", "new", status=REFUSED).stderr)
            self.arctally("growth", "--fail", "1=old", "2=new", "4=new", status=REFUSED)

    def test_sides_that_are_mixed_alike_are_compared(self):
        for name in "old", "new":
            self.record(name, [PLUGIN, BLOCKS], [PLUGIN])
        self.arctally("diff", "--fail-over", 2, "old", "new")


@native_only
class IdleThreads(BlocksTest):
    def test_they_do_not_get_the_blame_for_a_mutex(self):
        self.build("sleepers.c", "-g", "-pthread")
        for name, milliseconds in ("free", 0), ("short", 1000), ("long", 2500):
            self.arctally("record", "--wall", "-o", name, "./prog", milliseconds)
        for before in "free", "short":
            data = self.json_of("diff", "--metric", "wait", "--fail-over", 20, before, "long", status=1)
            changes = {row["name"]: row["wait_seconds_change"] for row in data["functions"]}
            self.assertEqual((changes["housekeep"], changes["main"], changes["work"]), (0, 0, max(changes.values())))
            self.assertEqual([row["name"] for row in data["fail_over"]["functions"]], ["work"])
            self.assertIn("seem idle", "".join(data["after"]["warnings"]))
        self.arctally("diff", "--metric", "wait", "--fail-over", 20, "long", "free")
        self.assertGreater(self.json_of("diff", "free", "free")["after"]["wait_seconds"], 3)


class Growth(WorkTest):
    def series(self, *arguments, **options):
        (series,) = self.json_of("growth", *arguments, **options)["series"]
        return series

    def test_regions_show_the_quadratic_loop_alone(self):
        self.profile("run", [250, 500, 1000], "-DQUADRATIC")
        series = self.series("run", "--fail", status=1)
        self.assertEqual([function["name"] for function in series["functions"]], ["drop_repeats"])
        self.assertEqual([line["line"] for line in series["lines"]], [SEARCH])
        self.assertAlmostEqual(series["lines"][0]["exponent"], 2, delta=0.02)
        self.assertRegex(self.arctally("growth", "run").stdout, rf"2\.00 .*blocks_work.c:{SEARCH} +drop_repeats")

    def test_the_unit_of_the_sizes_does_not_matter(self):
        self.build(self.source("""volatile long sum;
            KEEP void work(long n) { while (n--) sum++; }
            int main(int argc, char **argv) { work(atol(argv[1])); }"""), "-g", BLOCKS)
        for power, expected in (1.2, []), (1.6, ["work"]):
            for step in 1, 2, 4:
                self.arctally("record", "-o", f"run-{step}", *EMULATOR, "./prog", int(10000 * step ** power))
            found = [self.series(*(f"{step * unit}=run-{step}" for step in (1, 2, 4))) for unit in (1, 1000, 10 ** 9)]
            self.assertEqual([[row["name"] for row in series["functions"]] for series in found], [expected] * 3)
            self.assertEqual(len({series["limit"] for series in found}), 1)

    def record_regions(self, **rounds):
        """Each region has that many rounds of `work`."""
        calls = "".join(f'arctally_region_begin("{name}"); work({count}); arctally_region_end();' for name, count in rounds.items())
        self.build(self.source(f"""#include <arctally.h>
            volatile long sum;
            KEEP void work(long n) {{ while (n--) sum++; }}
            int main(void) {{ {calls} }}"""), "-g", BLOCKS, INCLUDE)
        self.arctally("record", "-o", "run", *EMULATOR, "./prog")

    def test_sizes_may_have_units_and_fractions(self):
        for sizes in {"500k": 5e5, "1M": 1e6, "2M": 2e6}, {"512KB": 2 ** 19, "1MB": 2 ** 20, "2MiB": 2 ** 21}, {"0.5": 0.5, "1": 1, "2": 2}:
            self.record_regions(**{f"load/{text}": 1000 * 4 ** i for i, text in enumerate(sizes)})
            for i, text in enumerate(sizes):
                self.arctally("record", "-o", f"run-{text}.data", *EMULATOR, "./prog")
            for arguments in ["run"], [f"run-{text}.data" for text in sizes], [f"{text}=run" for text in sizes]:
                self.assertEqual(self.series(*arguments)["sizes"], list(sizes.values()))

    def test_fixed_costs_at_small_sizes_hide_no_quadratic_work(self):
        self.record_regions(**{f"front/{size}": 2000 + size * size // 50 for size in (8, 64, 512, 4096, 8192)})
        self.assertEqual([row["name"] for row in self.series("run", "--fail", status=1)["functions"]], ["work"])

    def test_regions_that_make_no_series_are_named(self):
        self.record_regions(**{name: 1000 for n in (2, 4, 8) for name in (f"line/{n}", f"square/{n}/{n}", f"twin #{n}")})
        result = self.arctally("growth", "--fail", "run")
        self.assertEqual((re.findall(r"(\S+) is not judged", result.stderr), re.findall(r"(?m)^(.*): from", result.stdout)),
                         (["square/N/N"], ["line/N"]))

    def test_work_that_only_the_larger_sizes_reach(self):
        self.build(self.source("""volatile long sum;
            KEEP void early(long n) { while (n--) sum++; }
            KEEP void late(long n) { while (n--) sum--; }
            int main(int argc, char **argv) { early(atol(argv[1])); if (atol(argv[2])) late(atol(argv[2])); }"""), "-g", BLOCKS)
        for rounds, expected in (((0, 40000, 160000), [2]), ((0, 0, 160000), [None]), ((0, 40000, 80000), []), ((0, 0, 200), [])):
            with self.subTest(rounds):
                for size, late in zip((1000, 2000, 4000), rounds):
                    self.arctally("record", "-o", f"run-{size}", *EMULATOR, "./prog", size, late)
                series = self.series("--fail", "run-1000", "run-2000", "run-4000", status=len(expected))
                self.assertEqual([(row["name"], row["exponent"] and round(row["exponent"], 1)) for row in series["functions"]],
                                 [("late", exponent) for exponent in expected])

    def test_module_chooses_what_is_listed(self):
        self.profile("run", [250, 500, 1000], "-DQUADRATIC")
        everything = self.series("run")
        (module,) = {row["module"] for row in self.json_of("report", "-i", "run")["functions"] if row["name"] == "drop_repeats"}
        self.assertEqual(self.series("run", "--module", "libother*", "--module", module, "--fail", status=1), everything)
        self.assertEqual(self.series("run", "-m", "libother*", "--fail"), {**everything, "functions": [], "lines": []})

    def test_a_merge_sort_is_not_accused(self):
        for sizes in [16, 32, 64], [100, 1000, 10000]:
            for size in sizes:
                self.profile(f"run-{size}", [size])
            series = self.series("--fail", *(f"run-{size}" for size in sizes))
            self.assertEqual((series["sizes"], series["functions"], series["lines"]), (sizes, [], []))

    def test_the_standard_sorts_are_not_accused(self):
        self.write("s.cc", """#include <algorithm>
            #include <arctally.h>
            #include <map>
            #include <random>
            #include <string>
            int main() {
                for (int size : {1000, 2000, 4000}) {
                    arctally::region region(std::to_string(size).c_str());
                    std::vector<unsigned> one(size);
                    std::generate(one.begin(), one.end(), std::mt19937());
                    auto two = one, three = one;
                    std::map<unsigned, int> counts;
                    for (unsigned number : one) counts[number]++;
                    std::sort(one.begin(), one.end());
                    std::stable_sort(two.begin(), two.end());
                    std::partial_sort(three.begin(), three.end(), three.end());
                    if (one != two || two != three) return 1;
                }
            }""")
        self.build("s.cc", "-g", INCLUDE, BLOCKS)
        self.run_program()
        self.assert_between(self.series("--fail")["exponent"], 1, 1.2)

    @native_only
    def test_a_loop_planted_in_lua_is_found(self):
        lua = workloads.lua(self.folder)
        library = next(source for source in lua.sources if source.name == "ltablib.c")
        before, anchor, after = library.read_text().partition("  lua_seti(L, 1, pos);")
        self.assertTrue(anchor)
        lua.sources[lua.sources.index(library)] = self.write(
            library.name, f"{before}  for (volatile lua_Integer k = 0; k < e; k++);\n{anchor}{after}")
        # Lua seeds its hashes anew in each run, and three seeds can give a chain that lengthens with the size.
        program = lua.build(self.folder / "lua", ["-g", f"-I{library.parent}", "-Dluai_makeseed(L)=1", PLUGIN, BLOCKS])
        for size in 300, 600, 1200:
            self.arctally("record", "-o", f"lua-{size}", program, "-e",
                          f"t = {{}} for i = 1, {size} do table.insert(t, tostring(i * 7919 % 100003)) end table.sort(t)")
        series = self.series("lua-300", "lua-600", "lua-1200")
        self.assertEqual(([function["name"] for function in series["functions"]], [line["line"] for line in series["lines"]]),
                         (["tinsert"], [before.count("\n") + 1]))

    def test_a_region_takes_in_those_inside_it_per_iteration(self):
        self.build(self.source("""#include <arctally.h>
            KEEP void step(void) {}
            KEEP void prepare(void) {}
            int main(void) {
                for (int size = 100; size <= 400; size *= 2) {
                    char name[32];
                    sprintf(name, "outer/%d", size);
                    arctally_region_begin(name);
                    arctally_region_iterations(800 / size);
                    prepare();
                    arctally_region_begin("inner");
                    for (int i = 0; i < 800 / size * size * size; i++) step();
                    arctally_region_end();
                    arctally_region_end();
                }
            }"""), INCLUDE)
        self.run_program()
        self.assertEqual({series["name"]: [(row["name"], row["work"]) for row in series["functions"]]
                          for series in self.json_of("growth")["series"]},
                         dict.fromkeys(["outer/N", "outer/N > inner"], [("step", [100 * 100, 200 * 200, 400 * 400])]))

    def test_a_region_that_only_holds_others_keeps_its_iterations(self):
        self.build(self.source("""#include <arctally.h>
            KEEP void step(void) {}
            int main(int argc, char **argv) {
                arctally_region_begin("outer");
                arctally_region_iterations(50 * argc);
                arctally_region_begin("inner");
                for (int i = 0; i < 50 * argc; i++) step();
                arctally_region_end();
                arctally_region_end();
            }"""), INCLUDE)
        self.arctally("record", "-o", "short", "./prog")
        self.arctally("record", "-o", "long", "./prog", "twice")
        regions = self.json_of("diff", "--fail-over", 1, "short", "long")["fail_over"]["regions"]
        self.assertEqual([(row["name"], row["before"], row["after"], row["iterations"]) for row in regions],
                         [("outer", 50, 50, 50), ("outer > inner", 50, 50, 50)])

    def test_misuse(self):
        self.profile("run", [100, 200])
        self.assertIn("no 3 regions", self.arctally("growth", "run", status=1).stderr)
        for arguments in ["1=run", "2=run"], ["1=run", "1=run", "2=run"], ["run", "run", "run"], ["--over", "0", "run"]:
            self.arctally("growth", *arguments, status=2)


@native_only
@needs("valgrind")
class Cost(BlocksTest):
    """Each benchmark has a function of its own and three sizes, so the program grows with its regions."""

    def record_suite(self, benchmarks):
        functions = "".join(f"KEEP void f{i}(int n) {{ while (n--) if (n & 1) sum += {i}; }}\n" for i in range(benchmarks))
        self.build(self.source(f"""#include <arctally.h>
            volatile int sum;
            {functions}
            void (*const all[])(int) = {{{", ".join(f"f{i}" for i in range(benchmarks))}}};
            int main(int argc, char **argv) {{
                for (int i = 0; i < 3 * {benchmarks}; i++) {{
                    char name[32];
                    sprintf(name, "%c%c/%d", 'a' + i / 3 / 26, 'a' + i / 3 % 26, 100 << i % 3);
                    arctally_region_begin(name);
                    arctally_region_iterations(i % 3 ? 1 : 2);
                    all[i / 3](argc * 100 << i % 3);
                    arctally_region_end();
                }}
            }}"""), "-O1", "-g", INCLUDE, BLOCKS)
        # An arena has all the counters for each region, and so is itself the product of the two. A merge is not.
        for name, *arguments in ["old"], ["new", "twice"]:
            self.arctally("record", "-o", "run", "./prog", *arguments)
            shutil.rmtree(self.folder / name, ignore_errors=True)
            self.arctally("merge", "-o", name, "run")

    def instructions_of(self, status, *arguments):
        result = self.command("valgrind", "--tool=callgrind", "--callgrind-out-file=counts", "arctally", *arguments, status=status)
        return int(re.search(r"Collected : (\d+)", result.stderr)[1])

    def test_it_follows_the_number_of_regions(self):
        commands = ((0, "growth", "old"), (1, "diff", "--fail-over", "5", "old", "new"),
                    (0, "report", "--by", "region", "-i", "old"), (0, "export", "-f", "html", "-i", "old"))
        costs = []
        for benchmarks in 6, 60, 600:
            self.record_suite(benchmarks)
            costs.append([self.instructions_of(*command) for command in commands])
        for command, small, medium, large in zip(commands, *costs):
            self.assertLess((large - medium) / (medium - small), 15, command)
