"""`arctally snap`, and the reports on its log."""
import csv
import datetime
import fcntl
import io
import json
import os
import pathlib
import re
import shutil
import signal
import subprocess

from harness import ABSENT, EMULATOR, HERE, native_only
from snap_logs import MARKER, SnapTest, names, snapshot


class Taking(SnapTest):
    def wait_for_snapshots(self, count):
        log = self.folder / "log"
        self.wait_until(lambda: log.exists() and log.read_bytes().count(MARKER) > count + 1)

    def test_every_interval_is_exact_without_the_profile(self):
        self.serve()
        amounts = [5, 0, 700, 31]
        before = datetime.datetime.now(datetime.timezone.utc) - datetime.timedelta(milliseconds=1)
        for amount in amounts:
            self.order(f"work {amount}")
            self.assertEqual(self.snap().stderr, "")
        self.server.kill()
        shutil.rmtree(self.folder / "arctally.data")
        (self.folder / "prog").unlink()

        self.assert_counts(self.logged(), {"work": 736, "main": 1, "puts": 5})
        for start in range(5):
            for end in range(max(start, 1), 5):
                self.assertEqual(self.logged("--from", start, "--to", end).calls["work"], sum(amounts[start:end]) or ABSENT)
        groups = self.groups("snapshot", "-f", "work")
        self.assertEqual([(group["snapshot"], group["calls"]) for group in groups], list(enumerate(amounts, 1)))
        times = [datetime.datetime.strptime(group["time"], "%Y-%m-%dT%H:%M:%S.%f%z") for group in groups]
        times = [before, *times, datetime.datetime.now(datetime.timezone.utc)]
        self.assertEqual(times, sorted(times))
        self.assertRegex(self.arctally("report", "-i", "log", "--uncalled").stdout, "never_called")
        self.assertEqual((self.folder / "log").read_bytes().count(b"never_called"), 1)

    @native_only
    def test_time_by_cpu(self):
        cpus = sorted(os.sched_getaffinity(0))
        if len(cpus) < 2:
            self.skipTest("needs two CPUs")
        self.serve()
        self.order(f"first {cpus[0]}")
        self.snap()
        self.order(f"second {cpus[1]}")
        self.stop_server()
        self.snap()
        for name, cpu, seconds in (("first", cpus[0], 0.3), ("second", cpus[1], 0.15)):
            [group] = self.groups("cpu", "-f", name)
            self.assertEqual(group["cpu"], cpu)
            self.assertAlmostEqual(group["total_seconds"], seconds, delta=0.06)
            self.assertEqual([group], self.report("--by", "cpu", "-f", name).data["groups"])
        self.assertEqual(self.logged("--from", 1).rows("first")[0]["total_seconds"], 0)
        log, profile = self.logged(), self.report()
        self.assertLessEqual(set(profile.data), set(log.data))
        self.assertEqual(log.seconds, profile.seconds)
        for name in ("main", "first", "second"):
            self.assertEqual({**log.rows(name)[0], "id": 0}, {**profile.rows(name)[0], "id": 0})

    def test_a_module_loaded_later_extends_the_table(self):
        self.library("module.c", output="libmodule.so")
        self.serve()
        self.snap()
        self.order("load ./libmodule.so")
        self.snap("--count", 2, "--every", 0.01)
        self.assertEqual(self.logged("--to", 1).calls["inner"], ABSENT)
        self.assertEqual([(row["module"], row["calls"]) for row in self.logged().rows("inner")], [("libmodule.so", 1)])
        self.assertEqual((self.folder / "log").read_bytes().count(b"address_of_inner"), 1)

    def test_imports_that_are_resolved_late_count_once(self):
        self.serve("-Wl,-z,lazy", "-U_FORTIFY_SOURCE")
        for amount in (500, 20):
            self.order(f"fill {amount}")
            self.snap()
        self.stop_server()
        self.snap()
        self.assert_counts(self.logged(), {"fill": 520, "memset": 520, "time": 520})
        self.assertEqual(self.logged().seconds, self.report().seconds)

    def test_a_new_run_starts_afresh(self):
        self.build("simple.c")
        for count in (100, 7, 200):
            self.run_program(count)
            self.snap()
        self.snap()
        self.assertEqual([(group["calls"], group["afresh"]) for group in self.groups("snapshot", "-f", "work")],
                         [(100, False), (7, True), (200, True), (0, False)])

    def test_another_build_is_refused(self):
        def run(program_id, library_id, program="prog", **options):
            self.library("module.c", f"-Wl,--build-id=0x{library_id}", output="libmodule.so")
            self.build("module_loader.c", f"-Wl,--build-id=0x{program_id}", output=program)
            self.run_program(1, "./libmodule.so", program=f"./{program}", **options)

        def check(pattern):
            self.assertRegex(self.refusal("snap", "log"), f"log: .*another build.*{pattern}")
            self.assertEqual((self.folder / "log").read_bytes(), contents)

        run("aaaa0001", "bbbb0001")
        self.snap()
        contents = (self.folder / "log").read_bytes()
        run("aaaa0001", "bbbb0002", env={"ARCTALLY_DIR": "arctally.data"})
        check("libmodule.so with ID bbbb0001.* libmodule.so with ID bbbb0002")
        run("aaaa0002", "bbbb0001")
        check("prog with ID aaaa0001.* prog with ID aaaa0002")
        run("aaaa0003", "bbbb0001", "other")
        check("prog with ID aaaa0001.* other with ID aaaa0003")

    def test_it_goes_on_until_interrupted_or_the_end(self):
        self.serve()
        for number in (signal.SIGINT, signal.SIGTERM, None):
            (self.folder / "log").unlink(missing_ok=True)
            snapper = self.start("arctally", "snap", "--every", "0.02", "log",
                                 preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
            self.wait_for_snapshots(3)
            if number:
                os.killpg(snapper.pid, number)
            else:
                self.order("work 9")
                self.server.kill()
            self.assertEqual((snapper.communicate(timeout=60), snapper.returncode), (("", ""), 0))
            self.assertEqual(self.logged(cut_short=not number).calls["work"], ABSENT if number else 9)

    def test_a_recorded_run_goes_on_between_its_programs(self):
        self.build("snap_server.c")
        run = f"echo work 9 | {' '.join(EMULATOR)} ./prog"
        recorder = self.start("arctally", "record", "sh", "-c", f"{run}; read line; {run}", stdin=subprocess.PIPE)
        recorder.stdout.readline()
        snapper = self.start("arctally", "snap", "--every", "0.02", "log")
        self.wait_for_snapshots(5)
        recorder.communicate("\n")
        self.assertEqual(snapper.wait(60), 0)
        self.assertEqual(self.logged().calls["work"], 18)

    def test_writers_do_not_mix(self):
        self.serve()
        snappers = [self.start("arctally", "snap", "--every", "0.001", "--count", 25, "log") for _ in range(3)]
        sent = 0
        while any(snapper.poll() is None for snapper in snappers):
            self.order("work 10")
            sent += 10
        self.assertEqual([(snapper.stderr.read(), snapper.returncode) for snapper in snappers], [("", 0)] * 3)
        self.snap()
        self.assertEqual([group["snapshot"] for group in self.groups("snapshot")], list(range(1, 77)))
        self.assertEqual(self.logged().calls["work"], sent)
        self.assertEqual((self.folder / "log").read_bytes().count(b"never_called"), 1)

    def test_memory_stays_flat_and_the_log_can_be_rotated(self):
        def memory():
            """It rises and falls within a snapshot, and the lock keeps those out."""
            with open(self.folder / "log") as log:
                fcntl.flock(log, fcntl.LOCK_EX)
                return int(re.search(r"VmData:\s*(\d+)", pathlib.Path(f"/proc/{snapper.pid}/status").read_text())[1])

        self.serve()
        self.order("work 4")
        snapper = self.start("arctally", "snap", "--every", "0.001", "log")
        self.wait_for_snapshots(10)
        early = memory()
        self.wait_for_snapshots(200)
        self.assertLessEqual(memory(), early)
        with open(self.folder / "log") as log:
            fcntl.flock(log, fcntl.LOCK_EX)
            (self.folder / "log").rename(self.folder / "log.1")
        self.wait_for_snapshots(2)
        self.stop_server()
        self.assertEqual(snapper.wait(60), 0)
        self.assertEqual([self.report("-i", name).calls["work"] for name in ("log", "log.1")], [4, 4])

    def test_failures_change_nothing(self):
        self.assertIn("no such profile", self.refusal("snap", "log"))
        self.assertEqual(self.names_in(), [])
        self.build("simple.c")
        self.run_program(env={"ARCTALLY_SIGNAL": "none"})  # A sample's names would not fit under the limit below.
        self.write("notes", "x\n")
        os.mkfifo(self.folder / "pipe")
        for name in ("notes", "prog", "gmon.out", "arctally.data/arctally.header"):
            contents = (self.folder / name).read_bytes()
            self.assertIn(f"{name}: not a snapshot log", self.refusal("snap", name))
            self.assertEqual((self.folder / name).read_bytes(), contents)
        for name in ("pipe", "arctally.data", "missing/log"):
            self.assertIn(name, self.refusal("snap", name))
        result = self.command("sh", "-c", "ulimit -f 8; arctally snap --every 0.001 --count 500 log", status=1)
        self.assertIn("log: cannot write", result.stderr)
        self.assertEqual(self.logged().calls["main"], 1)

    def test_misuse(self):
        for words in ("snap", "snap a b", "snap -", "snap --count 0 log", "report --from 3 --to 2", "report --to 0",
                      "report --from x", *(f"snap --every {value} log" for value in ("0", "-1", "nan", "inf", "1s"))):
            self.refusal(*words.split(), status=2)
        self.assertEqual(self.names_in(), [])


class Reading(SnapTest):
    def setUp(self):
        super().setUp()
        self.write_log(names(b"outer", b"inner"),
                       snapshot(1, 0, {1: 1, 2: 100}, [(1, 0, 100, 300), (2, 0, 200, 200)]),
                       snapshot(2, 2, {1: 1, 2: 99}, [(1, 0, 100, 300), (2, 0, 200, 200)]),
                       snapshot(3, 2.5, {1: 1, 2: 150}, [(1, 0, 100, 300), (2, 0, 200, 200), (2, 3, 400, 400)]),
                       snapshot(4, 4, {2: 20}, [(2, 0, 100, 100)], epoch=2))

    def test_counts_that_fall(self):
        self.assertEqual([group["calls"] for group in self.groups("snapshot")], [101, 0, 50, 20])
        report = self.logged("--from", 2)
        self.assertEqual((report.calls["inner"], report.seconds, report.data["elapsed_seconds"]), (70, 0.5, 2))

    def test_text_csv_and_filters(self):
        text = self.arctally("report", "-i", "log", "--from", 1, "--by", "snapshot").stdout
        self.assertIn("From snapshot 1 to 4: 4.000 s", text)
        self.assertRegex(text, r" 0 +2 at 2026-01-01T00:00:02.000Z\n.* 50 +3 at .*\n.* 20 +4 at .* \(afresh\)\n")
        table = self.arctally("report", "-i", "log", "--csv", "--by", "snapshot", "--sort", "self", "-n", 2).stdout
        self.assertEqual([(row["snapshot"], row["elapsed_seconds"], row["self_seconds"])
                          for row in csv.DictReader(io.StringIO(table))], [("3", "0.5", "0.4"), ("1", "0.0", "0.3")])
        self.assertEqual({group["cpu"]: group["self_seconds"] for group in self.groups("cpu")}, {0: 0.4, 3: 0.4})
        self.assertEqual([(group["name"], group["calls"], group["total_seconds"]) for group in self.groups("module")],
                         [("prog", 171, 0.8)])
        self.assertEqual([row["name"] for row in self.logged("-f", "out*", "-m", "prog").data["functions"]], ["outer"])

    def test_a_total_that_needs_stacks_is_marked(self):
        self.write_log(names(b"f1", b"f2", b"leaf"),
                       snapshot(1, 0, {}, [(1, 0, 0, 100), (2, 0, 0, 200), (3, 0, 300, 300)]))
        report = self.logged("--by", "cpu", "-f", "f?", warnings=True)
        self.assertEqual(report.data["groups"][0]["total_seconds"], 0.2)
        self.assertIn("lower bound", report.warnings[0])

    def test_other_commands(self):
        for words in ("graph", "info", "annotate inner", "export -f dot", "export -f gmon", "report --fold-std",
                      "report --by thread", "report -t 1", "diff"):
            self.assertRegex(self.refusal(*words.split(), "-i", "log"), "log: .*snapshot log")
        self.assertIn("snapshot log", self.refusal("merge", "-o", "sum", "log", "log"))
        self.assertIn("no snapshot 9; the last is 4", self.refusal("report", "-i", "log", "--from", 9))
        for words in ("--by snapshot", "--from 1"):
            self.assertIn("arctally snap", self.refusal("report", "-i", HERE / "fixtures/format-1", *words.split()))
        self.assertEqual(self.names_in(), ["log"])

        (self.folder / "log").rename(self.folder / "old")
        self.write_log(names(b"inner"), snapshot(1, 0, {1: 4321}))
        self.assertRegex(self.arctally("diff", "old", "log").stdout, r"\+4151 .*inner")
        self.assertTrue(json.loads(self.arctally("diff", "--json", "old", "log").stdout))

    def test_log_version_1(self):
        """Of snap_server: `work 10`, `first 0`; a snapshot; `work 200`, `second 1`, a library; a snapshot."""
        shutil.copy(HERE / "fixtures/format-1.log", self.folder / "log")
        self.assert_counts(self.logged(), {"work": 210, "first": 1, "second": 1, "inner": 1})
        self.assert_counts(self.logged("--from", 1), {"work": 200, "first": 0})
        [group] = self.groups("cpu", "-f", "second")
        self.assertEqual(group["cpu"], 1)
        self.assertAlmostEqual(group["total_seconds"], 0.15, delta=0.03)
