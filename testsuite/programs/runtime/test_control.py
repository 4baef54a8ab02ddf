"""Control from outside: `arctally ctl`, ARCTALLY_START and ARCTALLY_TOGGLE."""
import os
import re
import signal

from harness import ABSENT, native_only
from servant import ServantTest


class Ctl(ServantTest):
    def test_only_calls_made_while_on_are_counted(self):
        servant = self.servant()
        servant.tell("work 10")
        for action in "off", "off":
            self.ctl(action)
            servant.tell("work 200", "thread 4000")
        self.assert_work(self.report(), 10)
        for action in "on", "on":
            self.ctl(action)
            servant.tell("work 30000", "thread 500000")
        self.assert_work(self.report(), 1060010)
        self.assertEqual(servant.finish(), "")
        self.assert_work(self.gprof(), 1060010)

    def test_reset_when_on_and_when_off(self):
        servant = self.servant()
        servant.tell("work 10", "thread 20")
        self.ctl("reset")
        servant.tell("work 300")
        self.assert_work(self.report(), 300)
        self.ctl("off")
        self.ctl("reset")
        servant.tell("work 4000")
        self.assert_work(self.report(), 0)
        self.ctl("on")
        servant.tell("work 50000")
        servant.kill()
        self.assert_work(self.report(cut_short=True), 50000)

    def test_time_follows_the_switch(self):
        servant = self.servant(ARCTALLY_START="off")
        servant.tell("burn 600")
        self.assertEqual(self.report().seconds, 0)
        self.ctl("on")
        servant.tell("burn 200")
        self.ctl("off")
        servant.tell("burn 600")
        servant.finish()
        self.assert_between(self.report().seconds, 0.15, 0.35)

    def test_a_stopped_program(self):
        servant = self.servant()
        servant.tell("work 10")
        os.kill(servant.pid, signal.SIGSTOP)
        os.waitpid(servant.pid, os.WUNTRACED)
        self.ctl("off")
        self.ctl("dump")
        self.assert_work(self.gprof(), 10)
        os.kill(servant.pid, signal.SIGCONT)
        servant.tell("work 200")
        self.assert_work(self.report(), 10)

    @native_only
    def test_running_threads_are_cut_at_one_instant(self):
        servant = self.servant(ARCTALLY_START="off")
        servant.tell("spin 1")
        for action in ("on", "off") * 3:
            self.ctl(action)
            servant.tell("lap 5")
        first = self.report()
        servant.tell("spin 0")
        servant.finish()
        last = self.report()
        self.assertEqual(first.arcs, last.arcs)
        self.assertGreater(last.calls["leaf"], 1000)
        # Each of six cuts can fall inside one round of each of two threads.
        self.assertLessEqual(abs(last.calls["leaf"] - last.calls["even"] - last.calls["odd"]), 12)
        self.assertLessEqual(last.arcs.counted().get(("<outside>", "leaf"), 0), 12)

    @native_only
    def test_new_processes_follow_the_run_and_a_new_run_does_not(self):
        servant = self.servant(ARCTALLY_DIR="profile")
        self.ctl("off", "-i", "profile")
        servant.tell("system", "fork", "work 200", "leave")
        self.assertEqual(self.report("-i", "profile").calls["leaf"], ABSENT)
        servant.finish()
        self.servant(ARCTALLY_DIR="profile").tell("work 10")
        self.assert_work(self.report("-i", "profile"), 10)

    @native_only
    def test_on_overrides_the_variable_for_later_programs(self):
        servant = self.servant(ARCTALLY_START="off")
        servant.tell("system")
        self.ctl("on")
        servant.tell("system")
        self.assertEqual(self.report().calls["leaf"], 7)

    @native_only
    def test_reset_covers_ended_programs_and_counts_survive_folding(self):
        servant = self.servant()
        servant.tell(*["system"] * 11)
        self.assertIn("arctally.total", self.names_in("arctally.data"))
        self.ctl("reset")
        servant.tell(*["system"] * 11)
        self.assertEqual(self.report().calls["leaf"], 77)
        self.ctl("off")
        servant.tell(*["system"] * 11)
        self.assertEqual(self.report().calls["leaf"], 77)

    def test_one_process_of_several(self):
        first, second = self.servant(), self.servant()
        [child] = second.tell("fork")
        self.ctl("off", "--pid", child)
        self.assertRegex(self.ctl("status").stdout, r"state: +mixed")
        first.tell("work 10")
        second.tell("work 200", "thread 200", "leave", "work 3000")
        self.assert_work(self.report(), 3010)
        self.ctl("dump", "--pid", first.pid)
        self.assert_work(self.gprof(), 10)
        self.ctl("reset", "--pid", first.pid)
        self.assert_work(self.report(), 3000)

    def test_lanes_of_ended_processes_take_the_new_owners_state(self):
        servant = self.servant()
        servant.tell(*["fork", "work 2", "leave"] * 40)
        self.ctl("off", "--pid", servant.pid)
        servant.tell(*["fork", "work 200", "leave"] * 40)
        self.ctl("on", "--pid", servant.pid)
        servant.tell(*["fork", "work 2", "leave"] * 40)
        self.assert_work(self.report(), 160)

    def test_dump_writes_where_exit_would(self):
        self.servant(ARCTALLY_DIR="profile").tell("work 10")
        self.ctl("dump", "-i", "profile")
        self.assertEqual(self.names_in(), ["profile", "prog"])
        self.assert_work(self.gprof("prog", "profile/gmon.out"), 10)
        self.servant().tell("work 20")
        self.ctl("dump", "-i", self.folder / "arctally.data", cwd="/")
        self.assert_work(self.gprof(), 20)
        self.assertRegex(self.arctally("prof", "prog").stdout, r" 20 .* leaf\n")
        self.assertIn("nowhere/gmon.out: cannot write", self.ctl("dump", "-o", "nowhere", status=1).stderr)

    @native_only
    def test_status(self):
        servant = self.servant()
        servant.tell("work 10", "thread 10", "spin 1")
        self.ctl("off")
        text = self.ctl("status").stdout
        for line in (r"state: +off", r"processes: +1 running", r"threads: +3 running", r"modules: +1 instrumented: prog",
                     r"CPUs: +\d", r"table: +[1-9]\d* of \d+", r"pool: +\d+ of \d+", rf" *{servant.pid} +off +3 .* prog"):
            self.assertRegex(text, re.compile("^" + line, re.M))
        servant.kill()
        self.assertRegex(self.ctl("status").stdout, r"state: +finished")

    @native_only
    def test_a_child_that_has_called_exec_is_one_process(self):
        servant = self.servant()
        [child] = servant.tell("fork")
        servant.tell("work 10", "exec\nwork 200")
        text = self.ctl("status").stdout
        self.assertEqual(sorted(map(int, re.findall(r"^ *(\d+) +on ", text, re.M))), sorted([servant.pid, child]))
        self.assertRegex(text, r"processes: +2 running")
        self.ctl("dump", "--pid", child, "-o", ".")
        self.assert_work(self.gprof(), 200)

    def test_a_library_is_not_dumped_into_a_missing_folder(self):
        self.write("library.c", "void leaf(void) {}")
        self.write("host.c", "void leaf(void); int main(void) { leaf(); }")
        self.library("library.c", output="libleaf.so")
        self.build("host.c", "./libleaf.so", flags=None)
        self.run_program()
        self.assertIn("out: cannot write", self.ctl("dump", "-o", "out", status=1).stderr)
        (self.folder / "out").mkdir()
        self.ctl("dump", "-o", "out")
        self.assertEqual(self.names_in("out"), ["libleaf.so.gmon.out", "libleaf.so.mon.out"])

    def test_every_export_reads_a_running_program(self):
        self.servant().tell("work 10", "burn 50")
        for form in "gmon", "mon", "callgrind", "pprof", "folded", "speedscope", "dot", "html":
            self.arctally("export", "--format", form, "-o", form)
            self.assertGreater((self.folder / form).stat().st_size, 0)
        self.assert_work(self.gprof("prog", "gmon"), 10)

    def test_refusals(self):
        self.assertIn("no such profile", self.ctl("on", status=1).stderr)
        self.ctl("dump", "-i", ".", status=1)
        self.assertEqual(self.names_in(), [])
        servant = self.servant()
        servant.tell("work 10")
        self.assertIn("no running process 1 ", self.ctl("off", "--pid", "1", status=1).stderr)
        for misuse in [], ["of"], ["on", "off"], ["on", "--pid", "0"], ["on", "-o", "."]:
            self.ctl(*misuse, status=2)
        servant.finish()
        self.assertIn("no program is running", self.ctl("reset", status=1).stderr)
        self.assert_work(self.report(), 10)

    def test_wrong_links_in_a_live_arena_are_not_followed(self):
        servant = self.servant()
        servant.tell("work 10", "thread 10")
        self.ctl("off")
        os.kill(servant.pid, signal.SIGSTOP)
        [path] = (self.folder / "arctally.data").glob("*.arena")
        good = path.read_bytes()[:65536]
        words = [at for at in range(16, len(good), 8) if 1024 < int.from_bytes(good[at:at + 8], "little") < 1 << 23]
        self.assertGreater(len(words), 10)
        with open(path, "r+b", buffering=0) as arena:
            for at in words[:60]:
                for wrong in at // 64 * 64 + 64, 1 << 40:
                    os.pwrite(arena.fileno(), good[:at] + wrong.to_bytes(8, "little") + good[at + 8:], 0)
                    for action in "reset", "status":
                        self.assertIn(self.ctl(action, status=None, timeout=60).returncode, (0, 1))
                        # Readers wait while the header has the time stamp of a reset that is under way.
                        self.assertGreater(path.with_name("arctally.header").stat().st_mtime, 2)


class Toggle(ServantTest):
    def toggle(self, servant):
        os.kill(servant.pid, signal.SIGUSR2)
        return servant.child.stderr.readline()

    def test_on_starts_afresh_and_off_writes_the_classic_files(self):
        servant = self.servant(ARCTALLY_TOGGLE="USR2", ARCTALLY_START="off")
        servant.tell("work 10")
        for calls in 200, 3000:
            self.assertEqual(self.toggle(servant), "arctally: profiling is on\n")
            servant.tell(f"work {calls}", "fork", "work 2", "leave")
            self.assertEqual(self.toggle(servant),
                             f"arctally: profiling is off; wrote gmon.out and mon.out in {self.folder}/\n")
            servant.tell("work 40000")
            self.assert_work(self.gprof(), calls + 2)
            self.assertRegex(self.arctally("prof", "prog").stdout, rf" {calls + 2} .* leaf\n")
        self.assertEqual(servant.finish(), "")
        self.assert_work(self.report(), 3002)

    def test_the_signal_follows_ctl(self):
        servant = self.servant(ARCTALLY_TOGGLE="SIGUSR2")
        self.ctl("off")
        self.assertIn("is on", self.toggle(servant))

    def test_without_the_variable_the_signal_is_the_programs(self):
        servant = self.servant()
        os.kill(servant.pid, signal.SIGUSR2)
        self.assertEqual(servant.child.wait(), -signal.SIGUSR2)

    def test_bad_values_are_named(self):
        for name, value in ("ARCTALLY_TOGGLE", "KILL"), ("ARCTALLY_TOGGLE", "33"), ("ARCTALLY_START", "later"):
            servant = self.servant(**{name: value})
            servant.tell("work 10")
            self.assertRegex(servant.finish(), f"^arctally: ignoring {name}, .* not {value}\n$")
            self.assert_work(self.report(), 10)
