"""A snapshot log as a source like any other: every command works on an interval of it."""
import gzip
import json
import shutil

from harness import HERE, native_only, needs
from snap_logs import MARKER, SnapTest, names, snapshot

EXPORTS = ("callgrind", "pprof", "folded", "speedscope", "dot", "html", "gmon", "mon")


class Intervals(SnapTest):
    def take_three(self):
        self.serve("-g")
        for orders in (["work 5"], ["work 700", "second 0"], ["work 31"]):
            for order in orders:
                self.order(order)
            self.snap()
        self.stop_server()
        shutil.rmtree(self.folder / "arctally.data")

    def test_every_command(self):
        self.take_three()
        second = ("-i", "log", "--from", 1, "--to", 2)
        report = self.report(*second)
        self.assert_counts(report, {"work": 700, ("main", "work"): 700, ("main", "second"): 1, "main": 0})
        self.assertGreater(report.total["main"], 90)
        self.assertRegex(self.arctally("graph", *second, "work").stdout, r"700 .*snap_server.c:\d+ +main")
        self.assertRegex(self.arctally("annotate", *second, "main").stdout, r" 700 +\d+ +work\(\);")
        self.assertRegex(self.arctally("info", *second).stdout, "interval: +From snapshot 1 to 2")
        self.assertIn("main;second", self.arctally("export", "-f", "folded", *second).stdout)
        for kind in EXPORTS:
            self.arctally("export", "-f", kind, "-o", kind, *second)
        self.assert_counts(self.gprof("prog", "gmon"), {("main", "work"): 700})
        self.assertIn(b"second", gzip.decompress((self.folder / "pprof").read_bytes()))
        self.arctally("merge", "-o", "part", *second[2:], "log")
        merged = self.report("-i", "part")
        self.assertEqual((merged.arcs, merged.seconds), (report.arcs, report.seconds))
        self.assertRegex(self.arctally("diff", "--from", 2, "log", "log", "--all").stdout, r" 31 +0 .*work")

    def test_what_needs_a_running_program_is_refused(self):
        self.take_three()
        for words in ("ctl status", "top", "snap other"):
            self.assertRegex(self.refusal(*words.split(), "-i", "log"), "log: .*snapshot log")

    def test_regions(self):
        self.build(self.source("""#include <arctally.h>
            KEEP void leaf(void) {}
            int main(void) {
                leaf();
                arctally_region_begin("busy");
                for (int i = 0; i < 40; i++) leaf();
                arctally_region_end();
            }"""))
        self.run_program()
        self.snap()
        self.assertEqual({group["name"]: group["calls"] for group in self.groups("region", "-f", "leaf")},
                         {"<no region>": 1, "busy": 40})
        self.assertEqual(self.logged("--region", "busy").calls["leaf"], 40)
        self.assertIn("no such region", self.refusal("report", "-i", "log", "--region", "idle"))

    def test_one_writer_repeats_only_what_changed_and_outlasts_damage(self):
        self.build(self.source("".join(f"KEEP void f{i}(void) {{}}\n" for i in range(500)) +
                               "int main(void) {" + "".join(f"f{i}();" for i in range(500)) + "}"))
        self.run_program()
        self.snap("--count", 5, "--every", 0.001)
        *head, first, second, third, _, last = (self.folder / "log").read_bytes().split(MARKER)
        self.assertLess(len(last), len(first) / 20)
        for records in ([first[:-1], second, third], [first, second[:-1], third]):
            (self.folder / "log").write_bytes(MARKER.join(head + records))
            self.assertEqual({self.logged(warnings=True).calls[f"f{i}"] for i in range(0, 500, 50)}, {1})

    def test_lost_names_are_reported_and_double_nothing(self):
        self.build("simple.c")
        self.run_program(100, env={"ARCTALLY_SIGNAL": "none"})
        self.snap()
        expected = sum(self.logged().calls.counted().values())
        prefix, description, *rest = (self.folder / "log").read_bytes().split(MARKER)
        (self.folder / "log").write_bytes(MARKER.join([prefix, description[:-1], *rest]))
        report = self.logged(warnings=True)
        self.assertIn("its names are lost", " ".join(report.warnings))
        self.assert_between(sum(report.calls.counted().values()), 100, expected)


class EarlierVersions(SnapTest):
    @native_only
    def test_a_flat_log_is_read_but_not_extended(self):
        self.write_log(names(b"old"), snapshot(1, 0, {1: 7}))
        before = (self.folder / "log").read_bytes()
        self.serve()
        self.assertIn("start a new log", self.refusal("snap", "-i", "profile", "log"))
        self.assertEqual((self.folder / "log").read_bytes(), before)
        self.assertEqual([group["calls"] for group in self.groups("snapshot", "-f", "old")], [7])
        self.assertIn("version 1 has no stacks", self.refusal("graph", "-i", "log"))

    def test_fixtures(self):
        """Each is of snap_server: `work 10`; a snapshot; `work 200`, `second 0`; a snapshot."""
        for version in (2, 3):
            shutil.copy(HERE / f"fixtures/format-{version}.log", self.folder / "log")
            self.assert_counts(self.logged(), {"work": 210, "second": 1})
            later = self.logged("--from", 1)
            self.assert_counts(later, {"work": 200, "second": 1})
            self.assertAlmostEqual(later.rows("second")[0]["total_seconds"], 0.15, delta=0.03)
        self.assert_counts(later, {("main", "work"): 200})


class Memory(SnapTest):
    @native_only
    @needs("time")
    def test_threads_cost_little_more_than_their_sum(self):
        """300 threads call 3,000 functions each."""
        def peak(*words):
            self.command(shutil.which("time"), "-o", "kb", "-f", "%M", "arctally", *words)
            return int((self.folder / "kb").read_text())

        calls = "".join(f"f{i}();" for i in range(3000))
        self.build(self.source("".join(f"void f{i}(void) {{}}\n" for i in range(3000)) + """pthread_barrier_t all;
            void *run(void *p) {""" + calls + """pthread_barrier_wait(&all); return p; }
            int main(void) {
                pthread_t threads[300];
                pthread_barrier_init(&all, 0, 300);
                for (int i = 0; i < 300; i++) pthread_create(threads + i, 0, run, 0);
                for (int i = 0; i < 300; i++) pthread_join(threads[i], 0);
            }"""), "-O0", "-pthread")
        self.run_program()
        summed = peak("report")
        self.assertLess(max(peak("report", "--by", "thread"), peak("merge", "-o", "sum", "arctally.data")), summed + 20000)
        groups = json.loads(self.arctally("report", "-i", "sum", "--json", "--by", "thread", "-f", "f*").stdout)["groups"]
        self.assertEqual([group["calls"] for group in groups], [3000] * 300)
