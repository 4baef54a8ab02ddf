"""Threads, processes, and every way for them to end."""
import signal
import subprocess

from harness import EMULATOR, ProgramTest, add_tests, native_only, root_only


def calls_of_work(count):
    return {("work", "direct"): count, ("work", "pointed_at"): count, "pointed_at": count}


class Threads(ProgramTest):
    def setUp(self):
        super().setUp()
        self.build("threads.c", "-pthread")

    def test_thousands_alive_at_exit(self):
        count = 200 if EMULATOR else 3000
        self.run_program("alive_at_exit", count)
        self.assert_counts(self.report(), calls_of_work(10 * count))
        self.assert_counts(self.gprof(), calls_of_work(10 * count))

    def test_cancellation_key_destructors_and_a_main_thread_that_goes_first(self):
        self.run_program("odd_endings", 1000)
        self.assert_counts(self.report(), calls_of_work(3000))
        self.assert_counts(self.gprof(), calls_of_work(3000))


class Processes(ProgramTest):
    def setUp(self):
        super().setUp()
        self.build("processes.c", "-pthread")

    def assert_work(self, count):
        self.assert_counts(self.report(), calls_of_work(count))
        self.assert_counts(self.gprof(), calls_of_work(count))

    def start_waiting(self):
        child = self.start(*EMULATOR, "./prog", "wait_for_input", 100, stdin=subprocess.PIPE)
        self.assertEqual(child.stdout.readline(), "ready\n")
        return child

    def test_forks_that_run_at_once(self):
        self.run_program("racing_forks", 2000000)
        self.assert_work(5 * 2000000)

    @native_only
    def test_forks_after_another_process_has_made_the_store_grow(self):
        self.run_program("forks_after_growth", 1500)
        self.assert_work(1550)

    def test_vfork(self):
        self.run_program("with_vfork", 100)
        self.assert_counts(self.report(), calls_of_work(200))

    @native_only
    def test_spawned_children_in_another_directory_join_the_run(self):
        self.run_program("spawn", 20)
        self.assert_work(2001)
        self.assertEqual(self.names_in("elsewhere"), [])

    @native_only
    def test_a_relative_directory_holds_for_children(self):
        self.run_program("spawn", 2, env={"ARCTALLY_DIR": "deep/er"})
        self.assert_counts(self.report("-i", "deep/er"), calls_of_work(201))
        self.assertEqual((self.names_in(), self.names_in("elsewhere")), (["deep", "elsewhere", "prog"], []))

    def test_a_daemon(self):
        self.run_program("as_daemon", 100)
        self.assert_work(200)

    @root_only
    def test_chroot_and_dropped_privileges(self):
        self.run_program("jailed", 100)
        self.assert_counts(self.report(warnings=True), calls_of_work(100 + 50 * 100 + 500))

    @native_only
    def test_a_child_in_another_pid_namespace(self):
        if self.run_program("in_pid_namespace", 16000000, status=None).returncode == 77:
            self.skipTest("may not create a PID namespace")
        self.assert_work(32000100)

    def test_a_new_run_replaces_the_last(self):
        for count in (1, 2, 3):
            self.run_program("work", count)
        self.assert_work(3)
        self.assert_counts(self.report("-i", "arctally.data.old"), calls_of_work(2))

    def test_a_live_run_is_read_and_joined(self):
        waiting = self.start_waiting()
        self.assert_counts(self.report(), calls_of_work(100))
        self.run_program("work", 5)
        waiting.communicate("\n")
        self.assert_work(205)

    def test_a_pipeline(self):
        run = " ".join([*EMULATOR, "./prog", "wait_for_input"])
        child = self.start("sh", "-c", f"{run} 1 | {run} 10 | (read x; echo; cat)", stdin=subprocess.PIPE)
        child.stdout.readline()
        child.communicate("\n")
        self.assert_work(22)

    def test_many_that_start_at_once(self):
        children = [self.start(*EMULATOR, "./prog", "work", 7, env={"ARCTALLY_DIR": "arctally.data"}) for _ in range(60)]
        self.assertEqual({(child.communicate()[1], child.returncode) for child in children}, {("", 0)})
        self.assert_counts(self.report(), calls_of_work(420))
        self.assert_counts(self.gprof("prog", "arctally.data/gmon.out"), calls_of_work(420))

    def check_death(self, number):
        self.run_program("die", int(number), status=-number if number else 3)
        self.assert_counts(self.report(cut_short=bool(number)), calls_of_work(500))
        self.arctally("export", "--format", "gmon")
        self.arctally("export", "--format", "mon")
        self.assert_counts(self.gprof(), calls_of_work(500))
        self.assertRegex(self.arctally("prof", "-g", "prog").stdout, r" 500 .* direct\n")


add_tests(Processes, Processes.check_death,
          {"death by quick_exit": (0,), **{f"death by {number.name}": (number,) for number in
                                           (signal.SIGABRT, signal.SIGSEGV, signal.SIGTERM, signal.SIGKILL)}})
