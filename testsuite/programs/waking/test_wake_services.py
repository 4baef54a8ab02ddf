"""Waking where it is needed most: stuck threads, replaced files, containers, and many processes at once."""
import os
import pathlib
import signal
import subprocess
import unittest

from harness import add_tests, native_only, root_only
from servant import WakingTest, children_of

may_sample = unittest.skipUnless(os.geteuid() == 0 or int(pathlib.Path("/proc/sys/kernel/perf_event_paranoid").read_text()) <= 2,
                                 "needs perf events")
STEPS = "KEEP void step(void) {}\n"
# The first process hands each request to all three of its workers, the last of which is a grandchild.
WORKERS = STEPS + """static void work(int in, int out) { for (char byte; read(in, &byte, 1) == 1;) step(), write(out, "", 1); _exit(0); }
    int main(void) {
        int to[3][2], from[2];
        char answer;
        pipe(from);
        for (int i = 0; i < 3; i++)
            if (pipe(to[i]), !fork()) {
                for (int j = 0; j <= i; j++) close(to[j][1]);
                if (i == 2 && fork()) wait(NULL), _exit(0);
                if (i == 1) setuid(65534);
                write(from[1], "", 1), work(to[i][0], from[1]);
            }
        for (int i = 0; i < 3; i++) read(from[0], &answer, 1);
        EACH_REQUEST for (int i = 0; i < 3; i++) write(to[i][1], "", 1), read(from[0], &answer, 1);
    }"""


def cpu_seconds(pid):
    return sum(int(path.read_text().split()[0]) for path in pathlib.Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


@native_only
class Services(WakingTest):
    @may_sample
    def check_stuck(self, loop, is_woken):
        self.build_dormant(STEPS + """char queue[8 << 20];
            KEEP void stuck(void) { for (;;) %s; }
            static void *work(void *unused) { stuck(); return unused; }
            int main(void) { pthread_create(&(pthread_t){0}, NULL, work, NULL); EACH_REQUEST step(); }""" % loop)
        child = self.serve()
        self.wait_until(lambda: cpu_seconds(child.pid) > 0.05)
        first = cpu_seconds(child.pid)
        recorder = self.record("-p", child.pid)
        self.ask(child, "x" * is_woken)
        start = cpu_seconds(child.pid)
        self.wait_until(lambda: cpu_seconds(child.pid) > start + 0.6)
        self.end_recording(recorder)
        report = self.report("-i", "profile", warnings=not is_woken)
        self.assert_between(report.seconds, 0.5, cpu_seconds(child.pid) - first)
        self.assertGreater(report.arc_share["work", "stuck"], 90)
        self.assertEqual((self.population()[0], len(report.warnings)), (1, 0 if is_woken else 1))

    def check_upgraded(self, **user):
        def library(version):
            self.library(self.source("KEEP void inner(void) { %s; } void step(void) { inner(), inner(); }" % version, "l.c"), "-g",
                         output="new.so", flags=self.dormant_flags())
            os.rename(self.folder / "new.so", self.folder / "libl.so")

        self.folder.chmod(0o777)
        library("")
        self.build_dormant("void step(void); int main(void) { EACH_REQUEST step(); }", "./libl.so")
        child = self.serve(**user)
        library('__asm__("nop")')
        (self.folder / "prog").unlink()
        for _ in range(2):
            self.wake(child, **user)
            self.ask(child, "xx")
            self.sleep(child, **user)
            self.ask(child)
        self.assert_counts(self.report("-i", "profile"), {"step": 4, ("step", "inner"): 8})

    def test_a_library_that_was_replaced(self):
        self.check_upgraded()

    @root_only
    def test_a_library_that_was_replaced_without_privileges(self):
        self.check_upgraded(user=65534, group=65534)

    def test_a_process_whose_first_thread_has_ended(self):
        self.build_dormant(STEPS + """static void *serve(void *first) {
                pthread_join((pthread_t)first, NULL); EACH_REQUEST step(); exit(0); }
            int main(void) { pthread_create(&(pthread_t){0}, NULL, serve, (void *)pthread_self()); pthread_exit(NULL); }""")
        child = self.serve()
        recorder = self.record("-p", child.pid, "--wall")
        self.ask(child, "xxx")
        self.wait_until(lambda: "pipe" in self.arctally("report", "-i", "profile", "--wall", status=None).stdout)
        self.end_recording(recorder)
        self.assert_counts(self.report("-i", "profile"), {"step": 3})

    @root_only
    def test_a_container_that_shares_no_file(self):
        self.require("unshare", "--mount", "--pid", "--fork")
        self.build_dormant(STEPS + """static inline __attribute__((always_inline)) void digest(void) { SPIN(150); }
            int main(void) { if (chroot("private") || setuid(65534)) return 1; EACH_REQUEST step(), digest(); }""")
        script = "mkdir private; mount -t tmpfs none private; mv prog private; exec private/prog"
        child = self.serve("unshare", "--mount", "--pid", "--fork", "sh", "-ec", script)
        recorder = self.record("-p", *children_of(child.pid))
        self.ask(child, "xx")
        self.end_recording(recorder)
        self.ask(child)
        report = self.report("-i", "profile", "--inline")
        self.assert_counts(report, {"step": 2})
        self.assertGreater(report.total["digest"], 80)

    def assert_workers_counted(self, child, recorder, processes, pid=None):
        self.ask(child, "xxxxx")
        messages = self.end_recording(recorder, pid)
        self.ask(child)
        report = self.report("-i", "profile")
        self.assertEqual((report.calls["step"], self.population()[0]), (15, processes))
        self.assertIn("finished", self.ctl("status", "-i", "profile").stdout)
        self.assertEqual((self.folder / "profile").stat().st_mode & 0o077, 0)
        self.assertEqual({path.stat().st_uid for path in (self.folder / "profile").iterdir()}, {os.geteuid()})
        return messages

    def test_a_tree(self):
        self.build_dormant(WORKERS, "-w")
        child = self.serve()
        self.assert_workers_counted(child, self.record("-p", child.pid, "--tree"), 5)

    def test_a_list_names_what_it_leaves_out(self):
        self.build_dormant(WORKERS, "-w")
        child, plain = self.serve(), self.start("sleep", "600")
        first, second, third = children_of(child.pid)
        pids = ",".join(map(str, [first, second, *children_of(third), plain.pid]))
        messages = self.assert_workers_counted(child, self.record("-p", pids), 3)
        self.assertRegex(messages, rf"left out {plain.pid} \(sleep\): it has no dormant code")

    @root_only
    def test_a_cgroup(self):
        roots = [root for root in ("/sys/fs/cgroup", "/sys/fs/cgroup/unified") if os.access(f"{root}/cgroup.procs", os.W_OK)]
        if not roots:
            self.skipTest("needs cgroups")
        group = pathlib.Path(roots[0], self.folder.name)
        (group / "inner").mkdir(parents=True)
        self.addCleanup(lambda: self.wait_until(lambda: subprocess.call(["rmdir", group / "inner", group], stderr=subprocess.DEVNULL) == 0))
        self.build_dormant(WORKERS, "-w")
        child = self.serve("sh", "-c", f"echo $$ >{group}/inner/cgroup.procs && exec ./prog")
        self.assert_workers_counted(child, self.record("--cgroup", self.folder.name), 5)

    def in_namespace(self):
        """Returns the service, and the words that run a command beside it."""
        self.require("unshare", "--pid", "--fork", "--mount-proc")
        self.build_dormant(WORKERS, "-w")
        child = self.serve("unshare", "--pid", "--fork", "--mount-proc", "./prog")
        return child, ("nsenter", "--pid", "--mount", f"--wd={self.folder}", "--target", *children_of(child.pid))

    @root_only
    def test_all_of_a_namespace(self):
        child, inside = self.in_namespace()
        recorder = self.record("--all", runner=inside)
        self.assert_workers_counted(child, recorder, 5, *children_of(recorder.pid))

    @root_only
    def test_top_of_a_namespace(self):
        child, inside = self.in_namespace()
        top = self.start(*inside, "arctally", "top", "--all", "-d", 0.05, "-s", "calls", env={"TMPDIR": str(self.folder)})
        top.stdout.readline()
        self.ask(child, "xxxxx")
        self.wait_until(lambda: top.stdout.readline().split()[-3:] == ["15", "prog", "step"])
        top.stdout.close()
        self.wait_until(lambda: not list(self.folder.glob("arctally-top-*")))
        self.ask(child)

    def test_programs_that_start_meanwhile(self):
        """The parent is a shell, which has no dormant code."""
        self.build_dormant(STEPS + "int main(void) { EACH_REQUEST step(); }")
        self.library(self.source("void unused(void) {}", "l.c"), output="l.so", flags=self.dormant_flags())
        shell = self.serve("sh", "-c", "echo ready; read line; unset LD_PRELOAD; ./prog; :", env={"LD_PRELOAD": "./l.so"})
        recorder = self.record("-p", shell.pid, "--tree")
        shell.stdin.write("\n")
        shell.stdin.flush()
        self.assertEqual(shell.stdout.readline(), "ready\n")
        self.wait_until(lambda: self.ask(shell) or self.report("-i", "profile", warnings=True).calls.get("step"))
        before = self.report("-i", "profile", warnings=True).calls["step"]
        self.ask(shell, "xxx")
        self.end_recording(recorder)
        self.ask(shell)
        self.assertEqual(self.report("-i", "profile", warnings=True).calls["step"], before + 3)

    def check_daemon(self, detach, has_sleeping_worker=False):
        """With `linger`, the daemon stays inside its fork until its parents have long been gone."""
        self.build_dormant(STEPS + """static int forks;
            __attribute__((no_instrument_function)) static void linger(void) { if (forks++) usleep(500000); }
            static void start_worker(void) { if (!fork()) printf("%d\\n", getpid()), fflush(stdout), close(1), sleep(600), _exit(0); }
            int main(int argc, char **argv) {
                if (argc > 1) { SAY("done"); for (char byte; read(0, &byte, 1) == 1; SAY("done")) step(); return 0; }
                EACH_REQUEST if (byte == 'w') start_worker(); else if (step(), byte == 'd') { """ + detach + " } }")
        child = self.serve()
        recorder = self.record("-p", child.pid, "--tree")
        if has_sleeping_worker:
            print("w", end="", file=child.stdin, flush=True)
            worker = int(min(child.stdout.readline(), child.stdout.readline()))
            self.addCleanup(os.kill, worker, signal.SIGKILL)
            self.ctl("sleep", "--pid", worker)
        self.ask(child, "xd")
        child.wait(timeout=60)
        self.ask(child, "xxx")
        child.stdin.close()
        self.assertEqual(recorder.wait(timeout=60), 0)
        self.assert_counts(self.report("-i", "profile", warnings=has_sleeping_worker), {"step": 5})

    def test_a_process_that_ends_as_it_wakes_draws_in_no_stranger(self):
        """The keeper seldom finds its arena still mapped."""
        self.build_dormant(STEPS + "int main(void) { EACH_REQUEST if (step(), byte == 'q') _exit(0); }")
        for _ in range(10):
            child = self.serve()
            recorder = self.record("-p", child.pid, "--tree")
            stranger = self.serve()
            child.communicate("q", timeout=60)
            self.assertEqual(recorder.wait(timeout=60), 0)
            self.assertEqual(self.population()[0], 1)
            self.assert_ends_well(stranger)

    def test_children_say_nothing_on_the_service_s_standard_error(self):
        self.build_dormant("""int main(int argc, char **argv) {
            if (argc > 1) return 0;
            setenv("ARCTALLY_RATE", "fast", 1);
            EACH_REQUEST if (system("exec ./prog child")) return 1; }""")
        child = self.serve()
        self.wake(child)
        self.ask(child)
        self.assert_ends_well(child)
        self.assert_counts(self.report("-i", "profile"), {"main": 1})

    def test_a_later_recording_has_each_thread_s_first_period(self):
        """No thread runs for as long as two periods of 50 ms."""
        self.build_dormant("""#include <semaphore.h>
            static sem_t go[8], done;
            KEEP void burn(void) { SPIN(70); }
            static void *work(void *turn) { for (;; sem_post(&done)) sem_wait(turn), burn(); }
            int main(void) {
                for (int i = 0; i < 8; i++) pthread_create(&(pthread_t){0}, NULL, work, &go[i]);
                EACH_REQUEST for (int i = 0; i < 8; i++) sem_post(&go[i]), sem_wait(&done);
            }""")
        child = self.serve()
        for _ in range(2):
            recorder = self.record("-p", child.pid, "--rate", 20)
            self.ask(child)
            self.end_recording(recorder)
        self.assert_between(self.report("-i", "profile").seconds, 0.35, 0.9)

    def test_a_directory_that_others_can_use_is_refused(self):
        self.build_dormant(WORKERS, "-w")
        child = self.serve()
        (self.folder / "shared").mkdir()
        (self.folder / "shared").chmod(0o777)
        self.write("shared/notes", "")
        self.assertIn("others have access", self.arctally("record", "-p", child.pid, "--tree", "-o", "shared", status=1).stderr)
        self.assertEqual((self.folder / "shared").stat().st_mode & 0o777, 0o777)


add_tests(Services, Services.check_stuck, {
    "a thread in a loop": ("continue", False),
    "a thread in a loop beside one that is woken": ("continue", True),
    "a thread in the c library": ("memmove(queue, queue + 8, sizeof queue - 8)", False)})


DOUBLE_FORK = "if (fork() || fork()) _exit(0);"
add_tests(Services, Services.check_daemon, {
    "a daemon that lingers in its fork": ("pthread_atfork(0, 0, linger);" + DOUBLE_FORK,),
    "a daemon that lingers beside a sleeping worker": ("pthread_atfork(0, 0, linger);" + DOUBLE_FORK, True),
    "a daemon that calls exec": (DOUBLE_FORK + 'execl("./prog", "prog", "again", NULL);',),
    "a daemon that starts by way of a shell": (DOUBLE_FORK + 'execlp("sh", "sh", "-c", "sleep 0.5; exec ./prog again", NULL);',),
})
