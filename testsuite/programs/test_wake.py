"""Waking a dormant process that is running, and putting it back to sleep."""
import os
import pathlib
import random
import signal
import subprocess
import time

from harness import INCLUDE, PLUGIN, TARGET, add_tests, native_only, needs, root_only, x86_only
from servant import ALREADY, DORMANT, STATE_DORMANT, STATE_ON, STATE_STOPPED, Servant, ServantTest, is_code_as_in_file


@native_only
@x86_only
class Waking(ServantTest):
    def dormant_servant(self, *arguments):
        self.build_servant(*arguments, flags=self.arctally("flags", "--dormant", "--target", TARGET).stdout.strip())
        return self.servant()

    def wake(self, process, directory="profile", **options):
        return self.ctl("wake", "--pid", process.pid, "-o", directory, **options)

    def sleep(self, process, **options):
        return self.ctl("sleep", "--pid", process.pid, **options)

    def check_counts(self, *arguments):
        self.require_flags(*arguments)
        servant = self.dormant_servant(*arguments)
        self.assertEqual(servant.tell("work 10", "state"), [0, STATE_DORMANT])
        self.wake(servant)
        self.assertEqual(servant.tell("work 200", "thread 3000", "state", "start"), [0, 0, STATE_ON, ALREADY])
        self.assertFalse(is_code_as_in_file(servant.pid, "prog")[0])
        self.sleep(servant)
        self.assertEqual(is_code_as_in_file(servant.pid, "prog"), (True, 0))
        self.assertEqual(servant.tell("work 40000", "state"), [0, STATE_STOPPED])
        self.assert_work(self.report("-i", "profile"), 3200)

        self.wake(servant)
        servant.tell("work 4", "burn 200")
        self.sleep(servant)
        self.wake(servant, "other")
        servant.tell("work 60")
        self.assertEqual(servant.finish(), "")
        report = self.report("-i", "profile")
        self.assert_work(report, 3204)
        self.assertGreater(report.total["burn"], 50)
        self.assert_work(self.report("-i", "other"), 60)

    def test_children_follow_only_while_it_is_awake(self):
        servant = self.dormant_servant()
        for _ in range(2):
            self.wake(servant)
            servant.tell("system")
            self.sleep(servant)
            servant.tell("system")
        self.assert_counts(self.report("-i", "profile"), {"leaf": 14})

    def test_threads_that_never_leave_a_function(self):
        servant = self.dormant_servant()
        servant.tell("spin 1")
        for _ in range(20):
            self.wake(servant)
            self.sleep(servant)
        servant.tell("spin 0")
        report = self.report("-i", "profile")
        self.assertGreater(report.arcs["spin", "work"], 0)
        self.assertEqual(servant.finish(), "")

    def test_a_plain_program_with_a_dormant_library(self):
        self.library("servant.c", DORMANT, INCLUDE, "-Dmain=serve", output="libservant.so", flags=PLUGIN)
        self.build(self.source("int serve(void); int main(void) { return serve(); }"), "./libservant.so", flags=None)
        servant = self.servant()
        self.wake(servant)
        servant.tell("work 200")
        self.sleep(servant)
        self.assertEqual(is_code_as_in_file(servant.pid, "libservant.so"), (True, 0))
        self.assert_work(self.report("-i", "profile"), 200)

    def blocker(self, call):
        self.build("blocker.c", DORMANT, "-pthread", flags=PLUGIN)
        child = self.start("./prog", call, stdin=subprocess.PIPE)
        self.assertEqual(child.stdout.readline(), "ready\n")
        return child

    def check_blocked(self, call):
        """Only epoll_wait starts its time over."""
        child = self.blocker(call)
        time.sleep(0.5)
        started = time.monotonic()
        self.wake(child)
        self.sleep(child)
        taken = time.monotonic() - started
        result, seconds = child.stdout.readline().split()
        self.assertEqual(result, "0")
        self.assert_between(float(seconds), 0.99, 1.3 + taken + (call == "epoll"))

    def test_sleeps_that_follow_work_are_never_cut_short(self):
        """The thread has a timer, and waking takes long enough for a tick."""
        self.build(self.source("""#include <poll.h>
            KEEP void work(void) { SPIN(1); }
            int main(void) { puts("ready"); fflush(stdout); while (work(), poll(NULL, 0, 5) == 0) continue; return 1; }"""),
                   DORMANT, flags=PLUGIN)
        child = self.start("./prog")
        child.stdout.readline()
        for _ in range(150):
            self.wake(child)
            self.sleep(child)
        self.assertIsNone(child.poll())
        self.assertGreater(self.report("-i", "profile").calls["work"], 0)

    def test_a_wait_with_a_mask_of_its_own_leaves_the_thread_s(self):
        self.build(self.source("""#include <poll.h>
            int main(void) {
                sigset_t own, waiting;
                sigemptyset(&own), sigaddset(&own, SIGUSR1), sigemptyset(&waiting), sigaddset(&waiting, SIGUSR2);
                sigprocmask(SIG_SETMASK, &own, NULL);
                puts("ready"), fflush(stdout);
                int result = ppoll(&(struct pollfd){0, POLLIN}, 1, NULL, &waiting);
                sigprocmask(SIG_SETMASK, NULL, &own);
                printf("%d %d %d %d", result, sigismember(&own, SIGUSR1), sigismember(&own, SIGUSR2), sigismember(&own, SIGINT));
            }"""), DORMANT, flags=PLUGIN)
        child = self.start("./prog", stdin=subprocess.PIPE)
        child.stdout.readline()
        self.wake(child)
        self.sleep(child)
        self.assertEqual(child.communicate("go")[0], "1 1 0 0")

    def test_a_signal_still_ends_a_wait(self):
        self.build("blocker.c", DORMANT, "-pthread", flags=PLUGIN)
        for _ in range(3):
            child = self.start("./prog", "pause", stdin=subprocess.PIPE)
            child.stdout.readline()
            waker = self.start("arctally", "ctl", "wake", "--pid", child.pid)
            while "libarctally" not in pathlib.Path(f"/proc/{child.pid}/maps").read_text():
                self.assertIn(waker.poll(), (None, 0))
            child.send_signal(signal.SIGUSR1)
            self.assertEqual(waker.wait(), 0)
            self.assertEqual(child.communicate(timeout=20)[0].split()[0], "0")

    def test_a_signal_ends_a_wait_though_the_runtime_has_returned(self):
        self.build("late_signal.c", DORMANT, flags=PLUGIN)
        child = self.start("./prog", stdin=subprocess.PIPE)
        if child.stdout.readline() != "ready\n":
            self.skipTest("needs seccomp's notifications")
        while not pathlib.Path(f"/proc/{child.pid}/syscall").read_text().startswith("34 "):  # pause
            time.sleep(0.001)
        self.wake(child)
        self.assertEqual(child.communicate(timeout=20)[0], "interrupted\n")

    def test_the_command_is_killed_at_any_moment(self):
        child = self.blocker("compute")
        started = time.monotonic()
        self.wake(child)
        longest, moments = time.monotonic() - started, random.Random(1)
        for attempt in range(150):
            command = self.start("arctally", "ctl", ("sleep", "wake")[attempt % 2], "--pid", child.pid, "-i", "profile")
            time.sleep(moments.uniform(0, longest))
            command.kill()
            command.communicate()
        self.wake(child, status=None)
        self.sleep(child)
        self.assertTrue(is_code_as_in_file(child.pid, "prog")[0])
        child.send_signal(signal.SIGUSR1)
        self.assertEqual(child.communicate()[0].split()[0], "0")

    def test_record_twice(self):
        servant = self.dormant_servant()
        for calls, ending in (200, signal.SIGINT), (60, signal.SIGTERM):
            recorder = self.start("arctally", "record", "-p", servant.pid)
            while servant.tell("state") != [STATE_ON]:
                self.assertIsNone(recorder.poll())
                time.sleep(0.01)
            while is_code_as_in_file(servant.pid, "prog")[0]:
                time.sleep(0.01)
            servant.tell(f"work {calls}")
            recorder.send_signal(ending)
            self.assertEqual((recorder.communicate()[1], recorder.returncode), ("", 0))
            self.assert_work(self.report(), calls)
            self.assert_work(self.gprof(), calls)
            self.assertTrue(is_code_as_in_file(servant.pid, "prog")[0])
        self.assert_work(self.report("-i", "arctally.data.old"), 200)

    def test_record_for_a_time_with_waits(self):
        servant = self.dormant_servant()
        self.arctally("record", "-p", servant.pid, "--duration", 0.5, "--wall")
        report = self.report("--wall").data
        self.assert_between(sum(wait["seconds"] for wait in report["waits"] if wait["kind"] == "read"), 0.4, 1.5)
        self.assertEqual(servant.tell("state"), [STATE_STOPPED])

    def test_record_ends_with_the_process(self):
        servant = self.dormant_servant()
        recorder = self.start("arctally", "record", "-p", servant.pid)
        while is_code_as_in_file(servant.pid, "prog")[0]:
            time.sleep(0.01)
        servant.tell("work 200")
        servant.finish()
        self.assertEqual((recorder.communicate()[1], recorder.returncode), ("", 0))
        self.assert_work(self.report(), 200)

    def assert_refused(self, done, cause):
        self.assertRegex(done.stderr, f"^arctally: [^\n]*{cause}[^\n]*\n$")

    def test_refusals(self):
        servant = self.dormant_servant()
        self.assert_refused(self.sleep(servant, status=1), "is not awake")
        self.assertNotIn("libarctally", pathlib.Path(f"/proc/{servant.pid}/maps").read_text())
        self.assert_refused(self.wake(self.start("sleep", "60"), status=1), "has no dormant code")
        self.assert_refused(self.ctl("wake", "--pid", 2**31 - 1, status=1), "there is no process")
        self.assertEqual(self.names_in(), ["prog"])
        self.assert_refused(self.wake(servant, "prog/no", status=1), "prog/no: Not a directory")
        os.kill(servant.pid, signal.SIGSTOP)
        os.waitid(os.P_PID, servant.pid, os.WSTOPPED)
        self.assert_refused(self.wake(servant, status=1), "is stopped")
        os.kill(servant.pid, signal.SIGCONT)
        self.wake(servant)
        self.assert_refused(self.wake(servant, status=1), "is awake already")
        self.assertIn("needs --pid", self.ctl("wake", status=2).stderr)
        for words in ("--duration", 1, "true"), ("-p", 1, "true"), ("-p", 1, "--syscalls"), ("-p", 1, "--duration", 0):
            self.arctally("record", *words, status=2)

    def test_where_the_runtime_is_not_installed(self):
        self.build_servant(INCLUDE, DORMANT, "-fplugin-arg-arctally-runtime=/nowhere/libarctally.so.2", flags=PLUGIN)
        servant = self.servant()
        self.assert_refused(self.wake(servant, status=1), "cannot load /nowhere/libarctally.so.2")
        self.assertEqual((servant.tell("work 10"), servant.finish()), ([0], ""))

    @needs("strace")
    def test_a_process_that_is_being_debugged(self):
        self.dormant_servant().finish()
        traced = Servant(self.start("strace", "-D", "-o", os.devnull, "./prog", stdin=subprocess.PIPE))
        traced.tell("work 2")
        self.assert_refused(self.wake(traced, status=1), "cannot attach")

    @root_only
    def test_a_process_in_a_chroot_that_we_cannot_see(self):
        self.require("unshare", "--mount")
        self.build_servant(DORMANT, INCLUDE, flags=PLUGIN)
        script = 'mkdir root; mount --rbind / root; exec chroot root "$PWD/prog"'
        servant = Servant(self.start("unshare", "--mount", "sh", "-ec", script, stdin=subprocess.PIPE))
        servant.tell("work 2")
        self.wake(servant)
        servant.tell("work 200")
        self.assertEqual(servant.finish(), "")
        self.assert_work(self.report("-i", "profile"), 200)

    @root_only
    def test_other_users(self):
        """Root's process is closed to another user, and another user's is open to root."""
        servant = self.dormant_servant("-static")
        self.folder.chmod(0o755)
        self.command("cp", self.command("sh", "-c", "command -v arctally").stdout.strip(), "tool")
        self.assert_refused(self.command("./tool", "ctl", "wake", "--pid", servant.pid, user=65534, status=1), "cannot attach")
        self.assertEqual(servant.tell("state"), [STATE_DORMANT])
        other = Servant(self.start("./prog", stdin=subprocess.PIPE, user=65534))
        other.tell("work 2")
        self.wake(other)
        other.tell("work 200")
        self.assert_work(self.report("-i", "profile"), 200)


add_tests(Waking, Waking.check_counts, {f"counts with {options}": options.split() for options in (
    "-O2", "-O0", "-static", "-s -fno-plt -fcf-protection=full", "-no-pie -flto", "-fuse-ld=lld -Wl,--gc-sections")})
add_tests(Waking, Waking.check_blocked, {f"blocked in {call}": (call,) for call in (
    "nanosleep", "poll", "select", "epoll", "condition", "read", "wait", "write")})
