"""Waking a dormant process that is running, and putting it back to sleep."""
import contextlib
import os
import pathlib
import random
import signal
import subprocess
import time

from harness import INCLUDE, PLUGIN, add_tests, native_only, needs, root_only
from servant import ALREADY, DORMANT, STATE_DORMANT, STATE_ON, STATE_STOPPED, Servant, WakingTest, children_of, is_code_as_in_file


@native_only
class Waking(WakingTest):
    def check_counts(self, *arguments):
        self.require_flags(*arguments)
        servant = self.dormant_servant(*arguments)
        self.assertEqual(servant.tell("work 10", "state"), [0, STATE_DORMANT])
        self.wake(servant)
        self.assertEqual(servant.tell("work 200", "thread 3000", "state", "start"), [0, 0, STATE_ON, ALREADY])
        self.assertFalse(is_code_as_in_file(servant.pid, "prog")[0])
        self.sleep(servant)
        self.assertIn("finished", self.ctl("status", "-i", "profile").stdout)
        self.assertEqual(servant.tell("work 40000", "state"), [0, STATE_STOPPED])
        self.assertEqual(is_code_as_in_file(servant.pid, "prog"), (True, 0))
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
            servant.tell("lap 1")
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
        servant.tell("work 2")
        self.assertEqual(is_code_as_in_file(servant.pid, "libservant.so"), (True, 0))
        self.assert_work(self.report("-i", "profile"), 200)

    def blocker(self, call):
        self.build("blocker.c", DORMANT, "-pthread", flags=PLUGIN)
        child = self.start("./prog", call, stdin=subprocess.PIPE)
        self.assertEqual(child.stdout.readline(), "ready\n")
        return child

    def check_blocked(self, call):
        """The thread is not even scheduled, so its call can't notice."""
        child = self.blocker(call)
        status = pathlib.Path(f"/proc/{child.pid}/status")
        self.wait_until_blocked(child)
        turns = status.read_text().split("voluntary_ctxt_switches")[1:]
        self.wake(child)
        self.sleep(child)
        self.assertEqual(status.read_text().split("voluntary_ctxt_switches")[1:], turns)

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
        child = self.blocker("pause")
        self.wake(child)
        child.send_signal(signal.SIGUSR1)
        self.assertEqual(child.communicate(timeout=20)[0].split()[0], "0")

    def check_first_call(self, body, expected, *arguments):
        """The process waits where no pad follows, so the call itself leads to the door."""
        self.build_dormant("""KEEP void leaf(void) {} KEEP static void own(void) {} void (*volatile pointer)(void) = leaf;
            KEEP static int next(void) { char byte; return syscall(SYS_read, 0, &byte, 1) == 1; }
            KEEP static void jump(void) { next(); leaf(); }
            int main(void) { SAY("ready"); %s; return 0; }""" % body, *arguments)
        child = self.serve()
        self.wait_until_blocked(child)
        self.wake(child)
        self.assertEqual(child.communicate("xxx", timeout=60), ("", ""))
        self.assert_counts(self.report("-i", "profile"), expected)

    def test_an_idle_loop_over_the_c_library(self):
        self.build_dormant("int main(void) { EACH_REQUEST getppid(); }")
        child = self.serve()
        self.wake(child)
        self.ask(child, "xxx")
        self.sleep(child)
        self.assert_counts(self.report("-i", "profile"), {("main", "getppid"): 3, ("main", "write"): 3})

    def test_a_library_that_is_loaded_while_it_is_awake(self):
        self.library(self.source("KEEP void inner(void) {} __attribute__((constructor)) void plug(void) { inner(); }", "plug.c"),
                     output="plug.so", flags=self.dormant_flags())
        self.build_dormant('int main(void) { EACH_REQUEST dlclose(dlopen("./plug.so", RTLD_NOW)); }')
        child = self.serve()
        for _ in range(2):
            self.wake(child)
            self.ask(child, "xxx")
            self.sleep(child)
            self.ask(child)
        self.assert_counts(self.report("-i", "profile"), {("plug", "inner"): 6})

    def test_regions_and_start_in_a_process_that_was_woken_from_outside(self):
        servant = self.dormant_servant()
        self.wake(servant)
        self.assertEqual(servant.tell("begin part", "work 20", "end", "work 2"), [0, 0, 0, 0])
        self.sleep(servant)
        self.assertEqual(servant.tell("start own", "work 60"), [0, 0])
        servant.finish()
        self.assert_work(self.report("-i", "profile", "--region", "part"), 20)
        self.assert_work(self.report("-i", "own"), 60)

    def test_a_process_that_woke_at_its_start_is_put_to_sleep(self):
        self.build_servant(flags=self.dormant_flags())
        servant = self.servant(ARCTALLY_DIR="profile")
        servant.tell("work 20")
        self.sleep(servant)
        self.assertIn("finished", self.ctl("status", "-i", "profile").stdout)
        servant.tell("work 400", "system")
        self.wake(servant)
        servant.tell("work 6000")
        self.assert_work(self.report("-i", "profile"), 6020)

    def test_switching_an_idle_process_off(self):
        servant = self.dormant_servant()
        self.wake(servant)
        self.ctl("off", "-i", "profile")
        servant.tell("work 20")
        self.ctl("on", "-i", "profile")
        servant.tell("work 400")
        self.assert_work(self.report("-i", "profile"), 400)

    def test_threads_on_stacks_that_dead_ones_have_left(self):
        """glibc does not clear the words in which the runtime keeps a thread's state."""
        self.build_dormant("""KEEP void leaf(void) {} KEEP void burn(void) { SPIN(100); }
            static void *work(void *unused) { for (int i = 0; i < 100000; i++) leaf(); burn(); return unused; }
            int main(void) { EACH_REQUEST {
                pthread_t threads[2];
                for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, work, NULL);
                for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL); } }""")
        child = self.serve()
        self.wake(child)
        self.ask(child, "xxx")
        self.sleep(child)
        report = self.report("-i", "profile")
        self.assert_counts(report, {"leaf": 600000})
        self.assertEqual(self.population()[1], 7)
        self.assert_between(report.seconds, 0.5, 0.75)

    def test_many_rounds_leave_nothing_behind(self):
        self.build_dormant("KEEP void leaf(void) {} int main(void) { EACH_REQUEST { if (!fork()) leaf(), _exit(0); wait(NULL); } }")
        child = self.serve()

        def footprint(rounds):
            for _ in range(rounds):
                self.wake(child)
                self.ask(child, "xx")
                self.sleep(child)
                self.ask(child)
            sizes = [path.stat().st_size for path in sorted((self.folder / "profile").glob("*.arena"), key=os.path.getmtime)]
            return [len(pathlib.Path(f"/proc/{child.pid}/{name}").read_text().splitlines()) for name in ("maps", "timers")], \
                os.listdir(f"/proc/{child.pid}/fd"), sizes[-1]

        early, late = footprint(4), footprint(16)
        self.assertEqual(late[:2], early[:2])
        self.assertLess(late[2], 2 * early[2])
        self.assert_counts(self.report("-i", "profile"), {"leaf": 40})

    def test_the_command_is_killed_at_any_moment(self):
        child = self.blocker("compute")
        started = time.monotonic()
        self.wake(child)
        longest, moments = time.monotonic() - started, random.Random(1)
        for attempt in range(150):
            command = self.start("arctally", "ctl", ("sleep", "wake")[attempt % 2], "--pid", child.pid, "-i", "profile")
            time.sleep(moments.uniform(0, longest))
            keepers = children_of(command.pid)
            command.kill()
            for keeper in keepers if attempt % 50 == 1 else ():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(keeper, signal.SIGKILL)
            command.communicate()
        self.wait_until(lambda: self.sleep(child, status=None) and self.wake(child, status=None).returncode == 0)
        self.sleep(child)
        self.wait_until(lambda: is_code_as_in_file(child.pid, "prog")[0])
        child.send_signal(signal.SIGUSR1)
        self.assertEqual(child.communicate()[0].split()[0], "0")

    def test_record_twice(self):
        servant = self.dormant_servant()
        for calls, ending in (200, signal.SIGINT), (60, signal.SIGTERM):
            recorder = self.start("arctally", "record", "-p", servant.pid)
            self.wait_until(lambda: servant.tell("state") == [STATE_ON])
            servant.tell(f"work {calls}")
            recorder.send_signal(ending)
            self.assertEqual((recorder.communicate()[1], recorder.returncode), ("", 0))
            self.assert_work(self.report(), calls)
            self.assert_work(self.gprof(), calls)
        self.assert_work(self.report("-i", "arctally.data.old"), 200)

    def test_a_killed_record_leaves_the_process_asleep(self):
        servant = self.dormant_servant()
        recorder = self.record("-p", servant.pid)
        servant.tell("work 200")
        recorder.kill()
        self.wait_until(lambda: servant.tell("state") == [STATE_STOPPED])
        self.wait_until(lambda: (self.folder / "profile/gmon.out").exists())
        self.assert_work(self.report("-i", "profile"), 200)

    def test_snap_ends_with_the_recording(self):
        servant = self.dormant_servant()
        recorder = self.record("-p", servant.pid)
        servant.tell("work 200")
        snap = self.start("arctally", "snap", "-i", "profile", "--every", 0.05, "log")
        self.wait_until((self.folder / "log").exists)
        self.end_recording(recorder)
        self.assertEqual(snap.wait(timeout=60), 0)
        self.assert_work(self.report("-i", "log"), 200)

    def test_a_rate_and_system_calls(self):
        self.build_dormant("KEEP void ask(void) { getppid(); SPIN(100); } int main(void) { EACH_REQUEST ask(); }")
        child = self.serve()
        recorder = self.record("-p", child.pid, "--syscalls", "--rate", 50)
        self.ask(child, "xxx")
        self.assertIn("as strace does", self.end_recording(recorder))
        self.ask(child)
        self.assert_between(sum(row["self_samples"] for row in self.report("-i", "profile").data["functions"]), 10, 20)
        rows = self.report("-i", "profile").data["syscalls_by_function"]
        self.assertEqual([(row["function"], row["calls"]) for row in rows if row["name"] == "getppid"], [("ask", 3)])
        self.assertEqual({row["function"] for row in rows if row["name"] == "timer_create"}, {"<arctally>"})

    def test_waits_hold_only_the_time_of_the_recording(self):
        servant = self.dormant_servant()
        servant.tell("burn 1000")
        self.wait_until_blocked(servant)
        self.arctally("record", "-p", servant.pid, "--duration", 0.5, "--wall")
        report = self.report("--wall").data
        waited = sum(wait["seconds"] for wait in report["waits"] if wait["kind"] == "read")
        self.assert_between(waited / report["elapsed_seconds"], 0.9, 1.1)
        self.assert_between(report["threads"][0]["life_seconds"] / report["elapsed_seconds"], 0.9, 1.1)
        self.assertEqual((is_code_as_in_file(servant.pid, "prog")[0], servant.tell("state")), (True, [STATE_DORMANT]))

    def test_record_ends_with_the_process(self):
        servant = self.dormant_servant()
        recorder = self.record("-p", servant.pid)
        servant.tell("work 200")
        servant.finish()
        self.assertEqual(recorder.wait(timeout=60), 0)
        self.assert_work(self.report("-i", "profile"), 200)

    def assert_refused(self, done, cause):
        self.assertRegex(done.stderr, f"^arctally: [^\n]*{cause}[^\n]*\n$")

    def test_refusals(self):
        servant = self.dormant_servant()
        self.assert_refused(self.sleep(servant, status=1), "is not awake")
        self.assertEqual(is_code_as_in_file(servant.pid, "prog"), (True, 0))
        self.assert_refused(self.wake(self.start("sleep", "60"), status=1), "has no dormant code")
        self.assert_refused(self.ctl("wake", "--pid", 2**31 - 1, status=1), "there is no process")
        self.assertEqual(self.names_in(), ["prog"])
        self.assert_refused(self.wake(servant, "prog/no", status=1), "prog/no: Not a directory")
        self.wake(servant)
        self.assert_refused(self.wake(servant, status=1), "is awake already")
        self.assertIn("needs --pid", self.ctl("wake", status=2).stderr)
        for words in (("--duration", 1, "true"), ("-p", 1, "true"), ("-p", 1, "--duration", 0),
                      ("--tree",), ("-p", "1,"), ("--all", "-p", 1)):
            self.arctally("record", *words, status=2)

    def assert_counts_exactly(self, servant):
        self.wake(servant)
        servant.tell("work 200")
        self.assert_work(self.report("-i", "profile"), 200)

    def test_where_the_runtime_is_not_installed(self):
        self.build_servant(INCLUDE, DORMANT, "-fplugin-arg-arctally-runtime=/nowhere/libarctally.so.2", flags=PLUGIN)
        self.assert_counts_exactly(self.servant())

    @needs("strace")
    def test_a_process_that_is_being_debugged(self):
        self.dormant_servant().finish()
        traced = Servant(self.start("strace", "-D", "-o", os.devnull, "./prog", stdin=subprocess.PIPE))
        traced.tell("work 2")
        self.assert_counts_exactly(traced)

    def test_a_process_that_is_stopped(self):
        servant = self.dormant_servant()
        os.kill(servant.pid, signal.SIGSTOP)
        os.waitid(os.P_PID, servant.pid, os.WSTOPPED)
        self.wake(servant)
        os.kill(servant.pid, signal.SIGCONT)
        servant.tell("work 200")
        self.assert_work(self.report("-i", "profile"), 200)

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
        self.assert_refused(self.command("./tool", "ctl", "wake", "--pid", servant.pid, user=65534, status=1), "the right to debug")
        self.assertEqual(servant.tell("state"), [STATE_DORMANT])
        other = Servant(self.start("./prog", stdin=subprocess.PIPE, user=65534))
        other.tell("work 2")
        self.assert_counts_exactly(other)
        self.assertEqual({path.stat().st_uid for path in (self.folder / "profile").iterdir()}, {0})

    def test_a_door_of_another_release_is_left_alone(self):
        self.build_dormant("int main(void) { EACH_REQUEST continue; }")
        program = (self.folder / "prog").read_bytes()
        for earlier in b"\2", b"\3":
            (self.folder / "prog").write_bytes(program.replace(b"\4\0\0\0arctally\0", earlier + b"\0\0\0arctally\0"))
            child = self.serve()
            self.assert_refused(self.wake(child, status=1), "another release")
            self.assert_ends_well(child)


add_tests(Waking, Waking.check_counts, {f"counts with {options}": options.split() for options in (
    "-O2", "-O0", "-static", "-s -fno-plt -fcf-protection=full", "-no-pie -flto", "-fuse-ld=lld -Wl,--gc-sections")})
add_tests(Waking, Waking.check_first_call, {
    "the first call is direct": ("while (next()) leaf()", {"leaf": 3, ("main", "leaf"): 3}),
    "the first call is of a static function": ("while (next()) own()", {("main", "own"): 3}),
    "the first call is indirect": ("while (next()) pointer()", {"leaf": 3, ("main", "leaf"): 3}),
    "the first call is a tail call": ("jump()", {"leaf": 1, ("jump", "leaf"): 1}),
    "the first call is in blocks mode": ("while (next()) leaf()", {"leaf": 3, ("main", "leaf"): 3}, "-fplugin-arg-arctally-mode=blocks")})
add_tests(Waking, Waking.check_blocked, {f"blocked in {call}": (call,) for call in (
    "nanosleep", "poll", "select", "epoll", "condition", "read", "wait", "write")})
