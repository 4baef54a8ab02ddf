"""Blocks mode: instructions against callgrind's, and line counts against gcov's and the programs' construction."""
import gzip
import signal
import sys

from blocks_case import BLOCKS, BlocksTest
from harness import ABSENT, CC, HERE, INCLUDE, IS_X86, PLUGIN, SOURCES, add_tests, native_only, needs, x86_only
from test_counts import own_flags
from test_real_programs import LUA_SCRIPT

sys.path.insert(0, str(HERE.parent / "bench"))
import accuracy_blocks
import workloads

FLOW = SOURCES / "blocks_flow.cc"
WORK = ["blocks_work.c", "-g", INCLUDE, BLOCKS]
# What is left out is what the plugin can only estimate: padding, the first call through a lazy stub, and `rep`.
# With -fipa-ra a caller that is out of registers may spill the one that hooks take.
NOTHING_HIDDEN = ["-fno-align-functions", "-fno-align-loops", "-fno-align-jumps", "-fno-align-labels", "-Wl,-z,now",
                  "-fno-ipa-ra", *["-mstringop-strategy=libcall"] * IS_X86]


class Exact(BlocksTest):
    def check_lines(self, *options):
        self.require_flags(*options)
        self.assert_same_as_plain(FLOW, "-g", "-pthread", "-fchecking", *options)
        self.build(FLOW, "-g", "-pthread", "-fchecking", BLOCKS, *options)
        self.assertEqual(self.run_program().stdout, "done\n")
        self.assert_marked_lines(FLOW)

    def test_a_kill_loses_nothing(self):
        self.build(FLOW, "-g", "-pthread", BLOCKS)
        self.run_program("die", status=-signal.SIGKILL)
        self.assert_marked_lines(FLOW, cut_short=True)

    @native_only
    @x86_only
    @needs("valgrind")
    def test_every_round_of_a_stack_probe(self):
        self.source("KEEP void big(void) { volatile char buffer[65536]; buffer[0] = 1; }\nKEEP void small(void) {}\n"
                    "int main(void) { for (int i = 0; i < 100; i++) big(), small(); }")
        for probes in "-fstack-clash-protection", "-fstack-check":
            self.build("p.c", probes, *NOTHING_HIDDEN, flags=None, output="plain")
            self.build("p.c", probes, *NOTHING_HIDDEN, BLOCKS)
            self.run_program()
            self.assertGreater(self.instructions()["big"], 100 * 16 * 3)
            self.assert_callgrinds(self.folder / "plain")

    def test_a_handler_that_jumps_leaves_no_count_in_code_that_never_ran(self):
        self.source("""
            #include <setjmp.h>
            static sigjmp_buf again;
            volatile int sum, done;
            static void leave(int signal) { siglongjmp(again, signal); }
            KEEP void walk(int *volatile nowhere)
            {
                for (int i = 0; i < 4; i++)
                    if (i & 1)
                        sum += *nowhere;
                done++; // runs 0
            }
            int main(void)
            {
                signal(SIGSEGV, leave);
                for (volatile int i = 0; i < 100; i++)
                    if (!sigsetjmp(again, 1))
                        walk(NULL); // runs 100
            }""")
        self.build("p.c", "-O0", "-g", BLOCKS)
        self.run_program()
        self.assert_marked_lines(self.folder / "p.c")
        self.assertIn("jumped out of a signal handler", self.arctally("report").stdout)

    def test_ten_runs_are_identical(self):
        self.build(FLOW, "-pthread", BLOCKS)
        runs = [self.run_program() and self.instructions() for _ in range(10)]
        self.assertGreater(runs[0]["race"], 4 * 400000)
        self.assertEqual(runs, runs[:1] * 10)

    def test_threads_have_their_own(self):
        self.build(FLOW, "-pthread", BLOCKS)
        self.run_program()
        each = [group["instructions"] for group in self.report("--by", "thread", "-f", "race").data["groups"] if group["calls"]]
        self.assertEqual(each, [self.instructions()["race"] // 4] * 4)

    def test_dormant_code_counts_once_awake(self):
        self.build(FLOW, "-g", "-pthread", BLOCKS, "-fplugin-arg-arctally-dormant", flags=PLUGIN)
        self.assertEqual((self.run_program().stdout, self.names_in()), ("done\n", ["prog"]))
        self.run_program(env={"ARCTALLY_DIR": "arctally.data"})
        self.assert_marked_lines(FLOW)

    def assert_callgrinds(self, plain, *arguments):
        theirs, _ = accuracy_blocks.callgrind_instructions(plain, list(arguments))
        ours = accuracy_blocks.instructions_by_name(self.report().data)
        self.assertGreater(len(+ours), 2)
        self.assertEqual(dict(+ours), {name: theirs[name] for name in +ours})
        self.assertLess(theirs.total() - ours.total() - theirs["plain"], 200, "only start-up code and plain() are left out")

    @native_only
    @needs("valgrind")
    def check_callgrind(self, name, *options):
        source = HERE / "counts" / name
        self.require_flags(*options)
        self.build(source, *own_flags(source), *NOTHING_HIDDEN, *options, flags=None, output="plain")
        self.build(source, *own_flags(source), *NOTHING_HIDDEN, *options, BLOCKS)
        self.run_program()
        self.assert_callgrinds(self.folder / "plain")

    @native_only
    @needs("valgrind")
    def test_lua_has_callgrinds_instructions(self):
        lua = workloads.lua(self.folder)
        flags = [*NOTHING_HIDDEN, *accuracy_blocks.SAME_EVERY_RUN["Lua"]]
        script = str(self.write("script.lua", LUA_SCRIPT))
        self.run_program(script, program=lua.build(self.folder / "blocks", [*flags, PLUGIN, BLOCKS]))
        _, theirs = accuracy_blocks.callgrind_instructions(lua.build(self.folder / "plain", flags), [script])
        ours = accuracy_blocks.instructions_by_name(self.report().data)
        for name, count in theirs.most_common(20):
            self.assertAlmostEqual(ours[name] / count, 1, delta=0.01, msg=name)

    @needs("gcov")
    def test_lines_are_gcovs(self):
        if CC != ["gcc"]:
            self.skipTest("needs the compiler's own gcov")
        self.build(*WORK, "-O0", "-DQUADRATIC", "--coverage")
        self.run_program(300, 77)
        theirs = {line: count for (file, line), count in (+accuracy_blocks.gcov_lines(self.folder)).items() if file == WORK[0]}
        ours = self.executions(WORK[0])
        self.assertGreater(len(theirs), 25)
        self.assertEqual({line: ours[line] for line in theirs}, theirs)


LEVELS = ["-O0", "-O2", "-O3 -fPIC", "-Os -fno-crossjumping", "-O2 -flto"]
add_tests(Exact, Exact.check_lines, {f"lines {options}": options.split() for options in [
    *LEVELS, "-static", "-fnon-call-exceptions", "-fzero-call-used-regs=all",
    *(["-fcf-protection=full", "-masm=intel", "-mno-red-zone"] if IS_X86 else ["-mbranch-protection=standard"])]})
add_tests(Exact, Exact.check_callgrind, {f"callgrind {name} {options}": (name, *options.split())
                                         for name in ("direct.c", "indirect.c", "jumps.c", "clones.c") for options in LEVELS})
add_tests(Exact, Exact.check_callgrind, {f"callgrind {options}": ("direct.c", *options.split())
                                         for options in ("-fno-plt", "-fuse-ld=mold", "-fno-pie -no-pie")})


class Control(BlocksTest):
    def test_ctl_regions_and_logs_cut_exactly(self):
        self.build_servant(BLOCKS)
        self.run_program(input="work 2\n")
        each = self.instructions()["leaf"] // 2
        servant = self.servant()
        servant.tell("work 10")
        self.ctl("off")
        servant.tell("work 2000")
        self.ctl("on")
        self.arctally("snap", "log")
        servant.tell("begin inner", "work 300", "end")
        self.arctally("snap", "log")
        self.assertEqual(self.instructions()["leaf"], 310 * each)
        self.assertEqual(self.instructions("--region", "inner")["leaf"], 300 * each)
        self.assertEqual(self.instructions("-i", "log", "--from", 1, "--to", 2)["leaf"], 300 * each)
        self.ctl("reset")
        servant.tell("work 4")
        servant.finish()
        self.assertEqual(self.instructions()["leaf"], 4 * each)

    def test_ranks_and_merging(self):
        self.build_servant(BLOCKS)
        for rank in range(12):
            self.run_program(input=f"work {2 * rank + 2}\n", env={"ARCTALLY_DIR": "ranks", "PMI_RANK": str(rank)})
        each = self.instructions("-i", "ranks", "--rank", 0)["leaf"] // 2
        self.assertEqual(self.instructions("-i", "ranks", "--rank", 11)["leaf"], 24 * each)
        self.run_program(input="work 100\n")
        self.arctally("merge", "-o", "all", "ranks", "arctally.data")
        self.assertEqual(self.instructions("-i", "all")["leaf"], 256 * each)

    def test_other_modes_and_filters_have_no_instructions(self):
        for name, mode in ("one", "source"), ("two", "optimized"):
            self.build("-c", self.source(f"KEEP int {name}(int x) {{ return x + 1; }}", f"{name}.c"),
                       f"-fplugin-arg-arctally-mode={mode}", output=f"{name}.o")
        self.build(self.source("int one(int), two(int); KEEP int three(int x) { return x - 2; }"
                               "int main(void) { __asm__ volatile(\"nop; nop\"); return three(one(two(0))); }"),
                   "one.o", "two.o", BLOCKS, "-fplugin-arg-arctally-exclude-function=three")
        self.run_program()
        self.assertEqual(list(self.instructions()), ["main"])
        self.assert_counts(self.report(), {"one": 1, "two": 1})
        self.assertRegex(self.arctally("report").stdout, r"(?s)\* .*instructions.* 2 .*\* asm")


class Views(BlocksTest):
    def setUp(self):
        super().setUp()
        self.build(*WORK)
        self.run_program(1000)
        self.counts = self.instructions()
        self.lines = (SOURCES / WORK[0]).read_text().splitlines()

    def line_of(self, text):
        return next(number for number, line in enumerate(self.lines, 1) if text in line)

    def test_inlined_functions_share_their_holders(self):
        rows = {row["name"]: row["instructions"] for row in self.report("--inline").data["functions"]}
        self.assertGreaterEqual(rows["scramble"], 1000)
        self.assertEqual((self.counts["scramble"], sum(filter(None, rows.values()))), (ABSENT, sum(self.counts.values())))

    def test_tables_show_them(self):
        for command in ["report"], ["report", "--csv"], ["graph", "sort"]:
            self.assertIn(str(self.counts["sort"]), self.arctally(*command).stdout)
        self.assertRegex(self.arctally("annotate", "sort").stdout, r"(?m)^ .* 1999 .*if \(count < 2\)")

    def test_lines_outlive_the_program(self):
        expected = self.executions(WORK[0])
        self.arctally("merge", "-o", "kept", "arctally.data")
        (self.folder / "prog").unlink()
        self.assertEqual(self.executions(WORK[0], "-i", "kept"), expected)

    @needs("callgrind_annotate")
    def test_callgrind_annotate_reads_ir(self):
        self.arctally("export", "-f", "callgrind", "-o", "out")
        text = self.command("callgrind_annotate", "--show=Ir", "--sort=Ir", "--threshold=100", "out").stdout
        self.assertRegex(text, rf"{self.counts['sort']:,} .*:sort")

    @needs("go")
    def test_pprof_reads_them(self):
        self.arctally("export", "-f", "pprof", "-o", "out")
        self.assertIn(b"instructions", gzip.decompress((self.folder / "out").read_bytes()))
        text = self.command("go", "tool", "pprof", "-top", "-sample_index=instructions", "out").stdout
        self.assertRegex(text, rf"(?m)^ *{self.counts['sort']} .* sort$")

    def test_folded_stacks_add_up(self):
        rows = self.arctally("export", "-f", "folded", "--metric", "instructions", "-o", "-").stdout.splitlines()
        self.assertAlmostEqual(sum(int(row.rpartition(" ")[2]) for row in rows), sum(self.counts.values()), delta=len(rows))

    def test_a_profile_without_them_says_how_to_get_them(self):
        self.build(*WORK[:-1])
        self.run_program(10)
        for command in ["export", "-f", "lcov"], ["report", "--sort", "instructions"]:
            self.assertIn("mode=blocks", self.arctally(*command, status=1).stderr)
