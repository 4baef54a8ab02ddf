"""report's groups and filters, graph FUNCTION, annotate and diff."""
import csv
import os
import re
import shutil

from harness import ABSENT, SOURCES, native_only
from report_case import ReportCase, line_of


class Groups(ReportCase):
    def setUp(self):
        super().setUp()
        self.build_threads()

    def run_threads(self):
        self.cpu, self.parent, self.child = map(int, self.run_program().stdout.split())

    def groups(self, kind, *arguments):
        return {group["name"]: group for group in self.json("report", "--by", kind, *arguments)["groups"]}

    def test_modules_and_files(self):
        self.run_threads()
        modules = self.groups("module")
        self.assertEqual(modules["libpart.so"]["calls"], 4 + 4)
        files = self.groups("file", "--function", "step")
        self.assertEqual({os.path.basename(name): group["calls"] for name, group in files.items()},
                         {"report_threads.c": 300 + 20 + 7, "report_library.c": 4})

    @native_only
    def test_a_group_counts_once_per_stack(self):
        self.run_threads()
        # This leaves out the library's constructor.
        [function] = self.report("--focus", "bounce", warnings=True).rows("in_library")
        self.assertGreater(function["total_seconds"], 0.03)
        self.assertAlmostEqual(self.groups("module", "--focus", "bounce")["libpart.so"]["total_seconds"], function["total_seconds"])

    def test_every_grouping_adds_up_in_every_format(self):
        self.run_threads()
        whole = self.json("report")
        for kind in "module", "file", "thread", "cpu", "process":
            data = self.json("report", "--by", kind)
            groups = data.pop("groups")
            self.assertEqual(data.pop("by"), kind)
            self.assertEqual((data.keys(), len(data["functions"])), (whole.keys(), len(whole["functions"])))
            self.assertAlmostEqual(sum(group["self_seconds"] for group in groups), whole["cpu_seconds"])
            self.assertEqual(sum(group["calls"] or 0 for group in groups),
                             0 if kind == "cpu" else sum(row["calls"] or 0 for row in whole["functions"]))
            names = [group["name"] for group in groups]
            rows = csv.DictReader(self.output("report", "--by", kind, "--csv").splitlines())
            self.assertEqual([row["name"] for row in rows], names)
            table = self.output("report", "--by", kind, "--no-inline").splitlines()[3:3 + len(names)]
            self.assertEqual([line.split(None, 5)[5] for line in table], names)

    @native_only
    def test_threads_processes_and_cpus(self):
        self.run_threads()
        threads = self.groups("thread", "-f", "step", "-m", "prog").values()
        self.assertEqual(sorted((group["calls"], group["pid"], group["thread_name"]) for group in threads),
                         [(7, self.child, "prog"), (20, self.parent, "light"), (300, self.parent, "heavy")])
        self.assertEqual({name: group["calls"] for name, group in self.groups("process", "-f", "step").items()},
                         {f"prog (pid {self.parent})": 324, f"prog (pid {self.child})": 7})
        [cpu] = self.groups("cpu", "-f", "work").values()
        self.assertEqual((cpu["name"], cpu["cpu"], cpu["calls"]), (f"cpu {self.cpu}", self.cpu, None))

    def test_threads_that_were_added_up_say_so(self):
        self.run_program(500)
        groups = self.groups("thread", "-f", "step")
        self.assertEqual(sum(group["calls"] for group in groups.values()), 500)
        self.assertLess(len(groups), 500)
        for name, group in groups.items():
            self.assertEqual(name.startswith("several threads"), group["several"])
            self.assertTrue(group["several"] or group["calls"] == 1, group)

    @native_only
    def test_thread_filter(self):
        self.run_threads()
        light, heavy = (self.report("--thread", name, warnings=True) for name in ("light", "h*"))
        self.assert_counts(light, {"step": 20, "work": 1, "main": ABSENT})
        self.assert_counts(self.report("-t", "light", "-t", "heavy", warnings=True), {"step": 320})
        self.assert_counts(self.report("-t", self.child, warnings=True), {"step": 7})
        self.assertGreater(heavy.seconds, light.seconds + 0.1)
        self.assertIn("no thread 'absent'", self.refusal("report", "--thread", "absent"))

    @native_only
    def test_the_exiting_thread_has_its_last_name(self):
        self.build(self.source("""int main(void) {
            pthread_setname_np(pthread_self(), "passing");
            SPIN(30);
            return pthread_setname_np(pthread_self(), "last");
        }"""), "-pthread")
        self.run_program()
        self.assert_counts(self.report("--thread", "last", warnings=True), {"main": 1})

    def test_function_and_module_filters(self):
        self.run_threads()
        self.assertEqual(self.report("--module", "libpart*").calls.counted(), {"in_library": 4, "step": 4})
        self.assertEqual(self.report("-f", "step*", "-f", "bounce", "-m", "prog").calls,
                         {"step": 327, "steps": 3, "bounce": 4})
        self.assertIn("no function matches", self.arctally("report", "-f", "absent").stderr)
        self.assertIn("--by takes", self.refusal("report", "--by", "colour", status=2))


class Listings(ReportCase):
    def test_uncalled(self):
        self.run_calls(3)
        self.assertEqual(self.report("--uncalled").calls, {"never": 0, "busy": 0, "rare": 0})
        self.assertRegex(self.output("report", "--uncalled"),
                         r"(?s)^3 instrumented functions were never called.*prog +report_calls.c +\d+  never\n")

    @native_only
    def test_few_samples_are_marked(self):
        self.build("report_calls.c")
        for rate, is_rough in (10, True), (250, False):
            self.arctally("record", "-F", rate, "./prog", 1, "spin")
            table = self.output("report", "-f", "busy")
            [busy] = self.report().rows("busy")
            self.assertEqual(0 < busy["total_samples"] < 10, is_rough)
            self.assertEqual(table.splitlines()[3].split()[3].startswith("~"), is_rough)
            self.assertEqual("~ rests on fewer than 10 samples" in table, "~" in table.splitlines()[3])


class Templates(ReportCase):
    def setUp(self):
        super().setUp()
        self.build("report_std.cc", "-O0")
        self.run_program()

    def test_fold_std(self):
        whole, folded = self.report(), self.report("--fold-std")
        self.assertTrue(any("std::for_each<" in row["name"] for row in whole.data["functions"]))
        names = [row["name"] for row in folded.data["functions"]]
        self.assertEqual([name for name in names if re.search("std::|__gnu_cxx::", name) and
                          not re.search(r"app::(filled<int>|visit|search)\(", name)], [])
        self.assert_counts(folded, {"app::filled<int>": 2, ("<outside>", "app::Visitor::operator"): 5})
        self.assertEqual(folded.seconds, whole.seconds)
        self.assertAlmostEqual(sum(row["self_seconds"] for row in folded.data["functions"]), whole.seconds)
        self.assertAlmostEqual(folded.total["app::search"], whole.total["app::search"])
        self.assertGreater(folded.share["app::search"], 0.8 * folded.total["app::search"])
        self.assertLess(whole.share["app::search"], 0.5 * whole.total["app::search"])

    def test_names_match_in_short_forms(self):
        for name, calls in {"app::label": [1, 2], "app::label(double)": [2], "app::filled": [2],
                            "app::filled<int>": [2], "app::Visitor::operator()": [5], "app::vis*": [1]}.items():
            found = re.findall(r"^calls (\d+),", self.output("graph", name), re.M)
            self.assertEqual(sorted(map(int, found)), calls, name)


class Graph(ReportCase):
    def test_callers_with_their_lines(self):
        self.run_calls(6, "spin")
        text = self.output("graph", "leaf")
        self.assertIn("calls 8,", text)
        self.assertRegex(text, r"\n +7 +\S+ +\S+ +main\n")
        self.assertRegex(text, rf"\n +6 +report_calls.c:{line_of('first site')} ")
        self.assertRegex(text, rf"\n +1 +report_calls.c:{line_of('second site')} ")
        self.assertRegex(text, rf"\n +1 .* report_calls.c:{line_of('inlined')} +busy\n")

    @native_only
    def test_callees_with_their_time(self):
        self.run_calls(6, "spin")
        seconds = re.search(rf"\n +1 +~?(\S+) +\S+ +report_calls.c:{line_of('spins')} +busy\n",
                            self.output("graph", "main"))[1]
        self.assert_between(float(seconds), 0.15, 0.6)

    def test_indirect_site(self):
        self.run_calls(10)
        self.assertRegex(self.output("graph", "dispatch"),
                         rf"indirect site at report_calls.c:{line_of('indirect')} \(0x\w+\), 40 calls\n.*\n"
                         r" +30 +75.0 +often\n +10 +25.0 +seldom\n")
        self.assertNotIn("indirect", self.output("graph", "main"))

    def test_unknown_and_uncalled_names(self):
        self.run_calls(1)
        self.assertRegex(self.refusal("graph", "dispach"), "no function 'dispach'; near matches: dispatch")
        self.assertIn("no function 'leaf' in libc*", self.refusal("graph", "-m", "libc*", "leaf"))
        self.assertIn("no callers", self.output("graph", "never"))


class WrittenFilter(ReportCase):
    def test_a_log_gives_the_same_filter(self):
        self.run_calls(5000)
        self.arctally("snap", "log")
        self.arctally("report", "-i", "log", "--write-filter", "logged")
        self.arctally("report", "--write-filter", "hot")
        self.assertIn("exclude function leaf", (self.folder / "hot").read_text())
        self.assertEqual((self.folder / "logged").read_text(), (self.folder / "hot").read_text())

    def test_a_large_namesake_that_never_ran_keeps_the_name_in(self):
        self.write("main.cc", """volatile int sink;
            __attribute__((noipa)) void alone() { sink++; }
            __attribute__((noipa)) static void step() { sink++; }
            int main() { for (int i = 0; i < 5000; i++) { alone(); step(); } }""")
        self.write("large.cc", f"""extern volatile int sink;
            __attribute__((noipa)) static void step() {{ {"sink++;" * 200} }}
            void unused() {{ step(); }}""")
        self.build("main.cc", "large.cc")
        self.run_program()
        self.arctally("report", "--write-filter", "hot")
        self.assertEqual(re.findall(r"exclude function (\S+)", (self.folder / "hot").read_text()), ["alone()"])


class Annotate(ReportCase):
    def annotate(self, *arguments):
        """Each line's number maps to its total seconds, its calls and its text."""
        result = self.arctally("annotate", *arguments)
        heading, *rows = [row for row in result.stdout.splitlines()[3:] if not row.startswith(("~", "> "))]
        own, total, calls, line = (heading.index(word) + len(word) for word in ("self s", "total s", "calls", "line"))
        self.errors = result.stderr
        return {int(row[calls:line].replace("-", "0")): (float(row[own:total].strip(" ~>") or 0),
                                                         int(row[total:calls].strip() or 0), row[line + 2:])
                for row in rows}

    def check_time(self, *options):
        self.run_calls(2, "spin", options=options)
        lines = self.annotate("busy")
        self.assertEqual(self.errors, "")
        self.assert_between(lines[line_of("inlined")][0], 0.1, 0.4)
        self.assert_between(lines[line_of("cold spin")][0], 0.04, 0.2)
        self.assertEqual(lines[line_of("cold call")][1], 1)
        self.assertEqual(lines[line_of("last")][2], "    sink++; /* last */")
        self.assertEqual(min(lines), line_of("inlined") - 2)

    @native_only
    def test_inlined_and_cold_code(self):
        self.check_time("-g")

    @native_only
    def test_link_time_optimization(self):
        self.check_time("-g", "-flto")

    @native_only
    def test_older_and_split_dwarf(self):
        self.check_time("-gdwarf-4")
        self.check_time("-g", "-gsplit-dwarf")

    def test_without_debug_information(self):
        self.run_calls(9)
        self.assertEqual(self.annotate("main")[line_of("first site")][1:], (9, "        leaf(); /* first site */"))
        self.assertIn("needs a build with -g", self.errors)

    def test_moved_source_and_binary(self):
        self.build(shutil.copy(SOURCES / "report_calls.c", self.folder / "app.c"), "-g")
        self.run_program(9)
        (self.folder / "moved").mkdir()
        for name in "app.c", "prog":
            (self.folder / name).rename(self.folder / "moved" / name)
        self.assertEqual(self.annotate("main")[line_of("first site")][1:], (9, ""))
        self.assertRegex(self.errors, r"(?s)prog: .*--binary.*app.c: cannot find the source")
        lines = self.annotate("--binary", "moved/prog", "--source-dir", "moved", "main")
        self.assertIn("first site", lines[line_of("first site")][2])

    def test_many_functions_of_a_large_file(self):
        """A copy of the file for each function would take 400 MB."""
        functions = "".join(f"void part{number}(void) {{}}\n" for number in range(100))
        source = self.write("large.c", f"/* {'x' * 1000} */\n" * 4000 + functions + "int main(void) { return 0; }")
        self.build(source, "-g", "-fno-ipa-icf")
        self.run_program(env={"ARCTALLY_SIGNAL": "none"})
        text = self.command("sh", "-c", "ulimit -v 200000; arctally annotate 'part*'").stdout
        self.assertEqual(sorted(re.findall(r"void part.*\n", text)), sorted(functions.splitlines(True)))
        source.unlink()
        self.assertEqual(self.arctally("annotate", "part*").stderr.count("cannot find the source"), 1)

    def test_another_build_is_refused(self):
        self.run_calls(1, options=["-g"])
        self.build("report_calls.c", "-g", "-DREBUILT")
        self.assertIn("prog: not the build that was profiled", self.refusal("annotate", "main", "-o", "out"))
        self.assertNotIn("out", self.names_in())
        self.refusal("annotate", status=2)


class Diff(ReportCase):
    def changes(self, *arguments):
        return {row["name"]: row for row in self.json("diff", *arguments)["functions"]}

    def test_last_two_runs_across_a_rebuild(self):
        self.run_calls(10)
        self.assertIn("arctally.data.old: no earlier run", self.refusal("diff"))
        self.run_calls(4, options=["-DREBUILT"])
        changes = self.changes()
        expected = {"leaf": -6, "often": -18, "seldom": -6, "main": 0, "added": 1, "removed": -1}
        self.assertEqual({name: changes[name]["calls_change"] for name in expected}, expected)
        self.assertEqual((changes["added"]["before"], changes["removed"]["after"]), (None, None))
        self.assertEqual(self.changes("-i", "arctally.data/"), changes)
        self.assertEqual(self.changes("arctally.data", "arctally.data.old")["often"]["calls_change"], 18)
        table = self.output("diff", "--sort", "calls")
        self.assertRegex(table.splitlines()[4], r" 16 +-24 +-60.0 +prog +dispatch$")
        self.assertRegex(table, r"\+1 +new +prog +added\n")
        self.assertIn("no changes", self.output("diff", "arctally.data", "arctally.data"))
        self.refusal("diff", "arctally.data", status=2)

    @native_only
    def test_time_and_a_renamed_executable(self):
        self.run_calls(1)
        self.build("report_calls.c", output="newer")
        self.run_program(1, "spin", program="./newer")
        changes = self.changes()
        self.assertEqual(changes["main"]["calls_change"], 0)
        self.assert_between(changes["main"]["total_seconds_change"], 0.15, 0.6)

    def test_static_functions_of_one_name_stay_apart(self):
        self.build("report_threads.c", "report_library.c", "-pthread")
        self.run_program()
        self.run_program()
        rows = [row for row in self.json("diff")["functions"] if row["name"] == "step"]
        self.assertEqual(sorted((row["before"]["calls"], row["after"]["calls"]) for row in rows), [(4, 4), (327, 327)])
