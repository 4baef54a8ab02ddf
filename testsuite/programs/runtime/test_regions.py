"""Benchmark suites: regions, labels, ranks and the gate on call counts."""
import json
import os
import unittest

from harness import ABSENT, CC, EMULATOR, INCLUDE, SOURCES, SPECS, native_only, needs
from servant import INVALID, NO_REGION, OK, ServantTest

NONE = "<no region>"


class RegionTest(ServantTest):
    def groups(self, kind, *arguments, **options):
        return {group["name"]: group for group in self.report("--by", kind, *arguments, **options).data["groups"]}

    def calls_by(self, kind, function, *arguments, **options):
        return {name: group["calls"] for name, group in self.groups(kind, "-f", function, *arguments, **options).items()
                if group["calls"]}


class Regions(RegionTest):
    def test_nested_and_repeated_regions(self):
        servant = self.servant()
        self.assertEqual(servant.tell("end", "begin", "work 2", "begin outer", "work 10", "begin inner", "work 200", "end"),
                         [NO_REGION, INVALID, 0, OK, 0, OK, 0, OK])
        servant.tell("work 10", "end", "work 2", "begin inner", "work 3000", "end", "begin outer", "work 40000")
        servant.kill()
        self.assertEqual(self.calls_by("region", "leaf", cut_short=True),
                         {NONE: 4, "outer": 40020, "outer > inner": 200, "inner": 3000})
        self.assert_work(self.report(cut_short=True), 43224)
        for pattern, calls in ("outer", 40220), ("inner", 3200), ("outer > inner", 200), ("*", 43220):
            self.assert_work(self.report("--region", pattern, cut_short=True), calls)
        self.arctally("export", "--format", "gmon", "--region", "inner", "-o", "inner.gmon")
        self.assert_work(self.gprof("prog", "inner.gmon"), 3200)
        self.assertIn("no such region", self.arctally("report", "--region", "other", status=1).stderr)
        self.assertEqual(len(self.calls_by("thread", "leaf", cut_short=True)), 1)

    def test_time(self):
        servant = self.servant()
        servant.tell("burn 100", "begin outer", "burn 200", "begin inner", "burn 400", "end", "end")
        groups = self.groups("region")
        self.assert_between(groups["outer"]["self_seconds"], 0.15, 0.25)
        self.assert_between(groups["outer"]["total_seconds"], 0.55, 0.65)
        self.assertGreater(self.report("--region", "inner").total["main"], 90)

    def test_threads_and_children_follow_the_main_thread_unless_they_have_their_own(self):
        servant = self.servant()
        for _ in range(40):
            servant.tell("thread 2", "begin first", "thread 10", "apart 200", "end", "begin second",
                         "fork", "work 3000", "begin child", "work 40000", "leave", "end")
        servant.finish()
        self.assertEqual(self.calls_by("region", "leaf"),
                         {NONE: 80, "first": 560, "apart": 8000, "second": 120000, "second > child": 1600000})

    def test_no_call_is_lost_among_running_threads(self):
        servant = self.servant()
        servant.tell("spin 1", *["begin a", "begin b", "end", "end"] * 200, "spin 0")
        report = self.report()
        self.assert_work(report, 100 * report.arcs["spin", "work"])
        self.assertEqual(report.arcs["<outside>", "leaf"], ABSENT)

    def test_off_and_reset_apply_to_regions(self):
        servant = self.servant()
        servant.tell("begin gone", "work 2", "end", "begin kept", "work 2")
        self.ctl("reset")
        servant.tell("work 10", "off", "work 200", "end", "begin later", "work 200", "on", "work 3000", "end")
        self.assertEqual(self.calls_by("region", "leaf"), {"kept": 10, "later": 3000})

    def test_many_rounds_take_no_more_space(self):
        servant = self.servant()
        sizes = []
        for _ in range(2):
            servant.tell(*["begin a", "work 2", "end"] * 500)
            sizes.append(sum(path.stat().st_blocks for path in (self.folder / "arctally.data").glob("*.arena")))
        self.assertLess(sizes[1] - sizes[0], 64)

    def test_names_stay_text(self):
        self.servant().tell('begin \x1b[31m"a",<b>\x1f\x1e', "work 2", "end")
        self.assertEqual(self.calls_by("region", "leaf"), {'\x1b[31m"a",<b> \x1e': 2})
        self.assertNotIn("\x1b", self.arctally("report", "--by", "region").stdout)

    def test_labels_add_up_and_survive_folding_and_merging(self):
        self.build_servant()
        for round in range(12):
            self.arctally("record", "--label", f"label{round % 2}", "--", *EMULATOR, "./prog",
                          input="work 10\nbegin part\nwork 200\nend\n")
        self.assertIn("arctally.total", self.names_in("arctally.data"))
        expected = {"label0": 60, "label0 > part": 1200, "label1": 60, "label1 > part": 1200}
        self.assertEqual(self.calls_by("region", "leaf"), expected)
        self.arctally("merge", "-o", "merged", "arctally.data")
        self.assertEqual(self.calls_by("region", "leaf", "-i", "merged"), expected)

    @native_only
    @unittest.skipUnless(os.path.exists("/usr/include/benchmark/benchmark.h") and "/" not in CC[0], "needs Google Benchmark")
    def test_google_benchmark(self):
        built = self.build("google_benchmark.cc", "-Wall", "-Wextra", INCLUDE, "-lbenchmark", "-pthread")
        self.assertEqual(built.stderr, "")
        self.run_program()
        self.assertEqual(self.calls_by("region", "step"), {"BM_steps/3": 300, "BM_steps/50": 5000, "BM_threaded/threads:3": 21000})
        self.assertEqual(self.calls_by("region", "prepare"), {NONE: 10})


class Ranks(RegionTest):
    def test_ranks_stay_apart_when_folded(self):
        self.build_servant()
        for rank in range(80):
            self.run_program(input=f"work {2 * rank + 2}\n", env={"ARCTALLY_DIR": "arctally.data", "PMI_RANK": str(rank)})
        self.assertEqual(self.calls_by("rank", "leaf"), {f"rank {rank}": 2 * rank + 2 for rank in range(80)})
        self.assertEqual(self.groups("rank")["rank 7"]["rank"], 7)
        self.assert_work(self.report("--rank", "0", "--rank", "79"), 162)

    @native_only
    @needs("mpicc", "mpirun")
    @unittest.skipIf("/" in CC[0], "the system's MPI needs the system's compiler")
    def test_open_mpi(self):
        self.command("mpicc", "-O2", SPECS, SOURCES / "ranks.c", "-o", "prog", env={"OMPI_CC": CC[0]})
        launch = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader", "-n", "3", "./prog"]
        for command in launch, ["arctally", "record", "--", *launch]:
            self.command(*command)
            self.assertEqual(self.calls_by("rank", "step"), {"rank 0": 1000, "rank 1": 2000, "rank 2": 3000})
            self.assertEqual(self.gprof().calls["step"], 6000)


class Gate(ServantTest):
    def gate(self, before, after, *arguments, status):
        if not (self.folder / "prog").exists():
            self.build_servant()
        for script in before, after:
            self.run_program(input=script)
        return self.arctally("diff", *arguments, status=status)

    def test_growth_up_to_the_limit_passes(self):
        self.assertEqual(self.gate("work 1000", "work 1100", "--fail-over", "10", status=0).stderr, "")
        self.gate("work 1000", "work 1000", "--fail-over=0", status=0)
        self.gate("work 1000", "work 2", "--fail-over=0%", status=0)

    def test_growth_past_the_limit_names_the_arcs(self):
        result = self.gate("work 1000", "work 1102", "--fail-over", "10", "--json", status=1)
        self.assertIn("  work -> leaf: 1000 to 1102 (+10.2%)\n", result.stderr)
        verdict = json.loads(result.stdout)["fail_over"]
        self.assertFalse(verdict["passed"])
        self.assertEqual({(arc["caller"], arc["callee"], arc["before"], arc["after"]) for arc in verdict["arcs"]},
                         {("work", "leaf", 1000, 1102), ("work", "even", 500, 551), ("work", "odd", 500, 551)})

    def test_one_function_is_enough_unless_its_growth_is_small(self):
        scripts = "work 100000", "work 50000\nwork 50000"
        self.assertIn("  work: 1 to 2 (+100.0%)", self.gate(*scripts, "--fail-over", "5", status=1).stderr)
        self.gate(*scripts, "--fail-over", "5", "--min-calls", "100", status=0)

    def test_misuse(self):
        for arguments in ["--fail-over", "-1"], ["--fail-over", "nan"], ["--fail-over", "5x"], ["--min-calls", "5"]:
            self.arctally("diff", *arguments, status=2)
