"""Inlined functions and lines: in every view, from every kind of debug data, and without the binary."""
import csv
import json
import re
import shutil

from harness import ABSENT, SOURCES, ProgramTest, add_tests, binutil, native_only, needs

FILES = ("inlined.cc", "inlined_second.cc")


def line_of(name, comment):
    return next(number for number, text in enumerate((SOURCES / name).read_text().splitlines(), 1)
                if text.endswith("// " + comment))


SPINS, CALLS_LEAF, CALLS_HOT = (line_of("inlined.h", text) for text in ("hot spins", "middle calls leaf", "middle calls hot"))
LAMBDA = f"{{lambda at inlined.cc:{line_of('inlined.cc', 'the lambda')}}}"


@native_only
class InlinedCase(ProgramTest):
    def record(self, *flags):
        self.build(*FILES, *(flags or ["-g"]))
        # On a busy machine the program waits for a CPU, and record rightly says so.
        self.assertRegex(self.arctally("record", "--", "./prog").stderr, r"\A(.*shows what it waited for\n)?\Z")

    def text(self, *arguments):
        result = self.arctally(*arguments)
        self.assertEqual(result.stderr, "")
        return result.stdout

    def assert_inlined(self, *options):
        report = self.report("--inline", *options)
        self.assertEqual([(row["calls"], row["inlined"]) for name in ("shop::hot", "shop::middle", "first")
                          for row in report.rows(name)], [(1, True), (None, True), (1, False)])
        for figure, share in ((report.total["shop::hot"], 60), (report.total["shop::middle"], 30), (report.share["first"], 0),
                              (report.arc_share["shop::middle", "shop::hot"], 30), (report.arc_share["second", "shop::hot"], 10)):
            self.assertAlmostEqual(figure, share, delta=5)
        self.assert_counts(report, {("shop::middle", "leaf"): 7, ("first", "leaf"): ABSENT, ("first", "shop::middle"): None})


class DebugData(InlinedCase):
    def check_flags(self, *flags):
        self.require_flags(*flags)
        self.record(*flags)
        self.assert_inlined()

    def test_a_library_with_a_separate_debug_file(self):
        self.library(*FILES, "-g", "-Dmain=library_main", "-fno-semantic-interposition", output="lib.so")
        self.command(binutil("objcopy"), "--only-keep-debug", "--compress-debug-sections", "lib.so", "lib.debug")
        self.command(binutil("objcopy"), "--strip-debug", "--add-gnu-debuglink=lib.debug", "lib.so")
        self.build(self.source("int library_main();\nint main() { library_main(); }", "host.cc"), "-Wl,-rpath,.", "./lib.so")
        self.run_program()
        self.assert_inlined()

    def test_lto_inlines_across_files(self):
        self.write("spin.c", '#include "spin.h"\nvoid far_away(void) { SPIN(300); }\n')
        self.build(self.source("void far_away(void);\nint main(void) { far_away(); return 0; }"), "spin.c", "-g", "-flto")
        self.run_program()
        self.assertIs(self.report().calls["far_away"], ABSENT)
        row, = self.report("--inline").rows("far_away")
        self.assertEqual((row["inlined"], row["file"].split("/")[-1]), (True, "spin.c"))
        self.assertGreater(row["total_seconds"], 0.25)

    def test_without_any_the_table_says_once_what_it_would_add(self):
        self.record("-g0")
        self.assertEqual(len(re.findall(r"no debug data for prog: -g", self.text("report"))), 1)
        self.assertNotIn("(inlined)", self.text("report", "-m", "prog"))
        self.record()
        self.assertNotIn("debug data", self.text("report"))

    def test_damage_gives_one_warning_that_names_the_file(self):
        self.build(*FILES, "-g")
        self.run_program()
        self.write("noise", "\x7f" * 4096)
        self.command(binutil("objcopy"), "--update-section", ".debug_info=noise", "prog")
        result = self.arctally("report")
        self.assertRegex(result.stderr, r"\Aarctally: warning: \S+/prog: its debug data is damaged.*\n\Z")
        self.assertRegex(result.stdout, r" 7 .* leaf\(\)")

    def test_a_missing_split_file_is_named(self):
        self.build(*FILES, "-g", "-gsplit-dwarf")
        self.run_program()
        lost, = self.folder.glob("*inlined_second.dwo")
        lost.unlink()
        report = self.report("--inline", warnings=True)
        self.assertEqual([lost.name in text for text in report.warnings], [True])
        self.assertAlmostEqual(report.total["shop::middle"], 30, delta=5)


add_tests(DebugData, DebugData.check_flags, {
    flags: flags.split() for flags in ("-g", "-g1", "-gdwarf-4", "-g -gz", "-g -gsplit-dwarf", "-g -flto", "-g1 -flto", "-g -O0")})


class Stored(InlinedCase):
    def test_record_and_merge_need_the_binary_no_longer(self):
        self.record()
        shutil.move(self.folder / "arctally.data", self.folder / "recorded")
        self.run_program()
        self.arctally("merge", "-o", "merged", "arctally.data")
        self.arctally("snap", "log")
        self.build(self.source("int main(void) { return 0; }"))
        for profile in ("recorded", "merged", "log"):
            self.assert_inlined("-i", profile)
            self.assertRegex(self.arctally("annotate", "-i", profile, "shop::hot").stdout, rf" 0\.[56]\d\d .* {SPINS} +SPIN")
        self.assertIs(self.report("--inline").calls["shop::middle"], ABSENT)

    def test_a_log_gets_each_line_once(self):
        self.record()
        self.arctally("snap", "--count", "3", "--every", "0.01", "log")
        self.arctally("snap", "log")
        self.assertEqual((self.folder / "log").read_bytes().count(b"_ZN4shop6middleEv\0"), 1)

    def test_a_damaged_file_of_lines_is_named_and_passed_over(self):
        self.record()
        (self.folder / "prog").unlink()
        stored, = (path for path in (self.folder / "arctally.data").glob("*.source") if b"shop" in path.read_bytes())
        stored.write_bytes(stored.read_bytes()[:100])
        report = self.report("--inline", warnings=True)
        self.assertEqual([stored.name in text for text in report.warnings], [True])
        self.assert_counts(report, {("first", "leaf"): 7})


class Views(InlinedCase):
    def setUp(self):
        super().setUp()
        self.record()

    def test_machine_formats_keep_their_rows_unless_asked(self):
        report = self.report()
        self.assert_counts(report, {"shop::middle": ABSENT, ("first", "leaf"): 7, "shop::hot": 1})
        self.assertAlmostEqual(report.total["shop::hot"], 20, delta=5)
        for command in (["report", "--csv"], ["export", "-f", "folded"], ["diff", "--json", "arctally.data", "arctally.data"],
                        ["report", "--no-inline"], ["graph", "--no-inline"]):
            self.assertNotIn("shop::middle", self.text(*command))
            self.assertIn("shop::middle", self.text(*command, "--inline"))
        self.assertIn("first();shop::middle()_[i];shop::hot(int)_[i] ", self.text("export", "-f", "folded", "--inline"))

    def test_tables_mark_them_and_leave_out_those_of_std(self):
        table = self.text("report")
        self.assertRegex(table.splitlines()[3], r" 1 +- +prog +shop::hot\(int\) \(partly inlined\)$")
        self.assertRegex(table, r" - +- +prog +shop::middle\(\) \(inlined\)\n")
        self.assertIn(LAMBDA + " (inlined)", table)
        self.assertNotIn("for_each", table)
        self.assertIn("for_each", self.text("report", "--inline"))
        self.assertNotIn("for_each", self.text("report", "--inline", "--fold-std"))
        for command in (["graph"], ["diff", "-a", "arctally.data", "arctally.data"], ["export", "-f", "html"],
                        ["export", "-f", "speedscope"], ["export", "-f", "dot"], ["top", "-b"]):
            self.assertIn("shop::middle() (inlined)", self.text(*command), command)

    def test_graph_has_their_callers_callees_and_lines(self):
        graph = self.text("graph", "shop::middle")
        self.assertRegex(graph, rf" inlined.cc:{line_of('inlined.cc', 'first calls middle')} +first\(\)\n")
        self.assertRegex(graph, rf" 7 .* inlined.h:{CALLS_LEAF} +leaf\(\)\n")
        self.assertRegex(graph, rf" inlined.h:{CALLS_HOT} +shop::hot")
        self.assertIn("for_each", self.text("graph", LAMBDA, "--inline"))
        self.assertIn(LAMBDA, self.text("graph", "std::for_each*"))

    def test_the_hottest_lines(self):
        report = self.report("--by", "line")
        first = report.data["groups"][0]
        self.assertEqual((first["file"], first["line"], first["function"]), (str(SOURCES / "inlined.h"), SPINS, "shop::hot(int)"))
        self.assertAlmostEqual(first["total_seconds"] / report.seconds, 0.6, delta=0.05)
        self.assertAlmostEqual(sum(group["self_seconds"] for group in report.data["groups"]), report.seconds, places=4)
        rows = csv.DictReader(self.text("report", "--by", "line", "--csv").splitlines())
        self.assertEqual([row["calls"] for row in rows if row["name"].endswith(f"inlined.h:{CALLS_LEAF}")], ["7"])
        self.assertRegex(self.text("report", "--by", "line", "-n", "1"), rf" inlined.h +{SPINS} +shop::hot")

    def test_annotate_takes_an_inlined_function_or_a_file(self):
        for name in ("shop::middle", "inlined.h", "sources/inlined.h"):
            text = self.text("annotate", name)
            self.assertRegex(text, rf" 7 +{CALLS_LEAF} +leaf\(\);")
            self.assertRegex(text, rf" 0\.(2[5-9]|3[0-5])\d +(\d+ +)?{CALLS_HOT} +hot\(300\);")
            self.assertEqual("// hot spins" in text, name != "shop::middle")
        self.assertIn("no function", self.arctally("annotate", "lined.h", status=1).stderr)

    def test_a_diff_with_debug_data_on_one_side_has_no_inlined_rows(self):
        self.record("-g0")
        self.assertNotIn("inlined)", self.text("diff", "-a"))
        self.assertEqual(json.loads(self.text("diff", "--json", "--inline", "--fail-over", "50", "--min-calls", "9999"))["schema"], 1)

    @needs("go")
    def test_pprof_lists_lines(self):
        self.text("export", "-f", "pprof", "-o", "out.pb.gz")
        self.assertRegex(self.command("go", "tool", "pprof", "-top", "out.pb.gz").stdout, r"shop::middle\(\) \(inline\)")
        self.assertRegex(self.command("go", "tool", "pprof", "-unit=ms", "-list", "shop::hot", "out.pb.gz").stdout,
                         rf" [56]\d\d(\.\d+)?ms +{SPINS}: +SPIN")

    @needs("callgrind_annotate")
    def test_callgrind_annotate_shows_lines(self):
        self.text("export", "-f", "callgrind", "-o", "out.callgrind")
        result = self.command("callgrind_annotate", "--auto=yes", "--threshold=100", "out.callgrind")
        self.assertEqual(result.stderr, "")
        self.assertAlmostEqual(float(re.search(r"\( ?([\d.]+)%\) +SPIN\(ms\); // hot", result.stdout)[1]), 60, delta=5)
        self.assertRegex(result.stdout, r"// middle calls leaf\n.*=> .*:leaf\(\) \(7x\)")
        self.assertRegex(result.stdout, r"// middle calls hot\n.*=> .*:shop::hot\(int\) \(inlined\)")


@native_only
class Names(ProgramTest):
    def test_own_code_leads_where_real_std_functions_fill_the_table(self):
        self.build(self.source("""#include <map>
            #include <string>
            void lookup(std::map<std::string, int> &words, int i) { words[std::to_string(i % 5000)]++; }
            int main() { std::map<std::string, int> words; for (int i = 0; i < 400000; i++) lookup(words, i); }
            """, "p.cc"), "-O0", "-g")
        self.run_program()
        self.assertRegex(self.arctally("report").stdout.splitlines()[3], r"^ *(9\d|100)\.\d  lookup\(")

    def check_name(self, file, text, flags, title, typed):
        self.require_flags(*flags[1:])
        self.build(self.write(file, text), *flags)
        self.run_program()
        self.assertIn(title, self.arctally("report").stdout)
        self.assertTrue(self.arctally("graph", typed).stdout.startswith(title))
        row, = self.report("-f", typed).data["functions"]
        self.assertEqual(row["source_name"], title)
        self.assertNotEqual(row["name"], title)


add_tests(Names, Names.check_name, {
    "lambda": ("p.cc", "int main() {\nauto f = [](int x) { return x; };\nreturn f(0); }", ["-O0"],
               "main::{lambda at p.cc:2}", "{lambda at p.cc:2}"),
    "openmp": ("p.c", "volatile int v;\nint main(void) {\n#pragma omp parallel\nv = 1;\n}", ["-O2", "-fopenmp"],
               "main [OpenMP region at p.c:3]", "main [OpenMP region]"),
    "fortran": ("p.f90", "module grid\ncontains\nsubroutine relax\nend subroutine\nend module\n"
                "program p\nuse grid\ncall relax\nend program\n", ["-O0"], "grid::relax", "grid::relax"),
    "coroutine": ("p.cc", """#include <coroutine>
        struct task { struct promise_type { task get_return_object() { return {}; } void return_void() {}
            std::suspend_never initial_suspend() { return {}; } std::suspend_never final_suspend() noexcept { return {}; }
            void unhandled_exception() {} }; };
        task fetch(int) { co_return; }
        int main() { fetch(1); }""", ["-std=c++20", "-O0"], "fetch(int) [coroutine body]", "fetch [coroutine body]"),
})
