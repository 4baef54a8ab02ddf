"""Waking a process that has seccomp filters, or gets them later."""
import os
import signal

from harness import SOURCES, add_tests, native_only, root_only
from servant import WakingTest, children_of, is_code_as_in_file

PRELUDE = """#include "sandbox.h"
    #include <sys/socket.h>
    KEEP void step(void) {}
    KEEP void burn(void) { for (volatile long i = 0; i < 50000000; i++) continue; }
    #define BARE ALLOW(read), ALLOW(write), ALLOW(exit_group), ALLOW(futex), KILL_THE_REST
    """
# It fails a call that would make memory executable, or writable and executable at once.
DENIES_EXECUTION = """BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 4),
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])), BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 0, 1),
    ANSWER(SECCOMP_RET_ERRNO | EPERM), ALLOW_THE_REST, ALLOW_THE_REST"""


@native_only
class Sandboxes(WakingTest):
    def confined(self, confinement, **options):
        self.build_dormant(PRELUDE + "int main(void) { if (%s) return 77; EACH_REQUEST step(), burn(); }" % confinement)
        return self.serve(**options)

    @root_only
    def check_counts(self, confinement):
        child = self.confined(confinement)
        for _ in range(2):
            self.wake(child)
            self.ask(child, "xxx")
            self.sleep(child)
            self.ask(child)
        self.assertEqual(is_code_as_in_file(child.pid, "prog"), (True, 0))
        self.assert_ends_well(child)
        report = self.report("-i", "profile")
        self.assert_counts(report, {"step": 6})
        self.assertGreater(report.total["burn"], 80)

    @root_only
    def test_a_filter_that_keeps_us_out(self):
        child = self.confined("CONFINE(BARE)")
        recorder = self.record("-p", child.pid)
        self.ask(child, "x" * 10)
        self.assertIn("its seccomp filter forbids mmap", self.end_recording(recorder))
        self.assert_ends_well(child)
        report = self.report("-i", "profile", warnings=True)
        self.assertRegex("".join(report.warnings), "time but no calls")
        self.assertGreater(report.total["burn"], 80)

    def test_a_kernel_that_forces_no_write(self):
        """With proc_mem.force_override=never, /proc/PID/mem can write only where process_vm_writev can."""
        self.library(self.source("""#include <errno.h>
            #include <sys/uio.h>
            ssize_t pwrite(int fd, const void *bytes, size_t size, off_t at) {
                char link[64], path[64] = "", name[8];
                int pid;
                sprintf(link, "/proc/self/fd/%d", fd), (void)!readlink(link, path, sizeof path - 1);
                if (sscanf(path, "/proc/%d/%7s", &pid, name) != 2) return syscall(SYS_pwrite64, fd, bytes, size, at);
                ssize_t done = process_vm_writev(pid, &(struct iovec){(void *)bytes, size}, 1, &(struct iovec){(void *)at, size}, 1, 0);
                return errno = EIO, done;
            }""", "unforced.c"), output="unforced.so", flags=None)
        child = self.confined("0")
        recorder = self.record("-p", child.pid, runner=["env", "LD_PRELOAD=./unforced.so"])
        self.ask(child, "x" * 10)
        self.assertIn("its code cannot be written to", self.end_recording(recorder))
        self.assert_ends_well(child)
        self.assertRegex("".join(self.report("-i", "profile", warnings=True).warnings), "time but no calls")

    @root_only
    def test_a_filter_that_comes_between_arming_and_the_first_call(self):
        self.build_dormant(PRELUDE + """int main(void) {
            char byte;
            SAY("ready"), syscall(SYS_read, 0, &byte, 1);
            if (CONFINE(BARE)) return 77;
            step(), SAY("done");
            _exit(0);
        }""")
        child = self.serve()
        self.wait_until_blocked(child)
        self.wake(child)
        self.ask(child)
        self.assert_ends_well(child)

    @root_only
    def test_threads_with_filters_of_their_own(self):
        """Both have one filter. The second thread's allows nothing of ours, and it is counted all the same."""
        self.build_dormant(PRELUDE + """#include <semaphore.h>
            static sem_t go, done;
            static void *work(void *unused) { if (!CONFINE(BARE)) for (;;) sem_post(&done), sem_wait(&go), step(), burn(); exit(77); }
            int main(void) {
                sem_init(&go, 0, 0), sem_init(&done, 0, 0), pthread_create(&(pthread_t){0}, NULL, work, NULL), sem_wait(&done);
                if (CONFINE(KILL(reboot), ALLOW_THE_REST)) return 77;
                EACH_REQUEST step(), sem_post(&go), sem_wait(&done);
            }""")
        child = self.serve()
        for _ in range(2):
            self.wake(child)
            self.ask(child, "x" * 5)
            self.sleep(child)
            self.ask(child)
        self.assert_ends_well(child)
        self.assert_counts(self.report("-i", "profile"), {("main", "step"): 10, ("work", "step"): 10})

    @root_only
    def test_a_thread_whose_filters_cannot_be_found_runs_on(self):
        self.build_dormant(PRELUDE + """static void *work(void *unused) {
                syscall(SYS_set_robust_list, 0, 24); EACH_REQUEST step(); exit(0); }
            int main(void) { if (CONFINE(KILL(reboot), ALLOW_THE_REST)) return 77;
                             pthread_create(&(pthread_t){0}, NULL, work, NULL), syscall(SYS_ppoll, 0, 0, 0, 0); }""")
        child = self.serve()
        recorder = self.record("-p", child.pid)
        self.ask(child, "xx")
        self.assertIn("filters of the thread that runs it are unknown", self.end_recording(recorder))
        self.assert_ends_well(child)

    @root_only
    def test_a_thread_that_knocked_for_a_dead_keeper_holds_up_no_other(self):
        self.build_dormant(PRELUDE + """static void *work(void *unused) { step(); return unused; }
            int main(void) {
                pthread_t thread;
                if (CONFINE(KILL(reboot), ALLOW_THE_REST)) return 77;
                pthread_create(&thread, NULL, (void *)pause, NULL);
                EACH_REQUEST if (byte == 't') pthread_create(&thread, NULL, work, NULL), pthread_join(thread, NULL);
            }""")
        child = self.serve()
        recorder = self.record("-p", child.pid)
        self.ask(child)
        self.wait_until(lambda: self.report("-i", "profile", warnings=True).calls.get("read"))
        keeper, = children_of(recorder.pid)
        os.kill(keeper, signal.SIGKILL)
        self.ask(child, "t")
        self.wait_until(lambda: self.sleep(child, status=None).returncode == 0)
        self.ask(child)
        self.wake(child, "second")
        self.ask(child, "xtt")
        self.assert_counts(self.report("-i", "second", warnings=True), {"step": 2})

    @root_only
    def test_a_user_cannot_read_the_filter(self):
        self.folder.chmod(0o777)
        child = self.confined("CONFINE(KILL(reboot), ALLOW_THE_REST)", user=65534, group=65534)
        refusal = self.ctl("wake", "--pid", child.pid, status=1, user=65534, group=65534).stderr
        self.assertRegex(refusal, "seccomp filter, which only root can read")
        self.assertEqual(is_code_as_in_file(child.pid, "prog"), (True, 0))

    def check_one_filter_for_all(self, rule, status):
        """As inside a container, the command has the filter too."""
        self.build_dormant(PRELUDE + "int main(void) { EACH_REQUEST step(); }")
        self.build(self.source('#include "sandbox.h"\nint main(int argc, char **argv) { return CONFINE(%s, ALLOW_THE_REST) || '
                               'execvp(argv[1], argv + 1); }' % rule, "confine.c"), f"-I{SOURCES}", output="confine", flags=None)
        script = """mkfifo in out; ./prog <in >out & exec 3>in 4<out; read line <&4
            arctally ctl wake --pid $! -o profile; status=$?; printf xxx >&3; exec 3>&-; wait $! && exit $status"""
        self.command("./confine", "sh", "-c", script, status=status)
        if not status:
            self.assert_counts(self.report("-i", "profile"), {"step": 3})

    def test_children_of_a_process_that_is_asleep_again(self):
        """As in sshd, each child confines itself."""
        self.build_dormant(PRELUDE + """int main(void) { int status = 0; EACH_REQUEST {
            if (byte == 'f' && !fork()) exit(CONFINE(BARE) || (step(), burn(), 0));
            if (byte == 'f' && (wait(&status), status)) return 1; } }""")
        child = self.serve()
        self.wake(child)
        self.ask(child)
        self.sleep(child)
        self.ask(child, "fff")
        self.assert_ends_well(child)
        self.assertEqual(self.population()[0], 1)


add_tests(Sandboxes, Sandboxes.check_counts, {
    "a filter that kills for a few calls": ("CONFINE(KILL(ptrace), KILL(reboot), ALLOW_THE_REST)",),
    "two filters": ("CONFINE(KILL(ptrace), ALLOW_THE_REST) || CONFINE(KILL(socketpair), ALLOW_THE_REST)",),
    "a filter that allows no timer": ("CONFINE(KILL(timer_create), ALLOW_THE_REST)",),
    "a filter that allows no executable memory": (f"CONFINE({DENIES_EXECUTION})",)})
add_tests(Sandboxes, Sandboxes.check_one_filter_for_all, {
    "a container s filter": ("WHEN(reboot, SECCOMP_RET_ERRNO | EPERM)", 0),
    "a shared filter that would kill": ("KILL(timer_create)", 1)})
