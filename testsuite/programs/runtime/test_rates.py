"""Sampling above the kernel's tick, and record --repeat. Expected figures come from the programs' own CPU clocks."""
import re

from harness import ProgramTest, add_tests, native_only, needs

BUSY = "KEEP void busy(int ms) { SPIN(ms); }\n"
HAS_EVENT = """#include <fcntl.h>
    static int has_event(void) { static char maps[1 << 16];
        int fd = open("/proc/self/maps", O_RDONLY); ssize_t size = 0;
        for (ssize_t more; (more = read(fd, maps + size, sizeof maps - 1 - size)) > 0;) size += more;
        maps[size] = 0; close(fd);
        return strstr(maps, "[perf_event]") != NULL; }
    """


@native_only
class Rates(ProgramTest):
    def record(self, *arguments, **options):
        result = self.arctally("record", *arguments, **options)
        if "no perf event" in result.stderr:
            self.skipTest("this system gives no perf event")
        return result

    def require_events(self):
        self.build(self.source("int main(void) { return 0; }", "empty.c"), output="empty")
        self.record("-F", 10000, "-o", "probe", "./empty")

    def samples(self, name):
        return self.report().rows(name)[0]["total_samples"]

    def test_the_rate_that_was_asked_for(self):
        self.build(self.source(BUSY + "int main(void) { busy(600); }"))
        self.record("-F", 4000, "./prog")
        self.assert_between(self.samples("busy"), 1800, 2500)

    def test_the_event_rests_while_the_thread_lives_in_the_kernel(self):
        """The program sees the event's page among its mappings, and stays in the kernel until that has gone."""
        self.require_events()
        self.build(self.source(BUSY + HAS_EVENT + """#include <sys/random.h>
            int main(void) { static char bytes[1 << 20];
                if (!has_event()) return 2;
                while (has_event()) if (getrandom(bytes, sizeof bytes, 0) < 0 || clock() > 10 * CLOCKS_PER_SEC) return 3;
                for (int i = 0; i < 100; i++) if (getrandom(bytes, sizeof bytes, 0) < 0 || has_event()) return 4;
                busy(600); }"""))
        self.record("-F", 4000, "./prog")
        self.assert_between(self.samples("busy"), 1700, 2500)

    def test_a_fast_start_ends(self):
        self.require_events()
        self.build(self.source(BUSY + "KEEP void first(void) { SPIN(20); } int main(void) { first(); busy(1000); }"))
        self.record("./prog")
        self.assert_between(self.samples("first"), 100, 210)
        self.assertLess(self.samples("busy"), 600)

    def test_no_time_is_blind_after_a_fast_start(self):
        """The program sees the event's page leave its mappings. Each run has an even chance of a sample in what follows."""
        self.require_events()
        self.build(self.source(BUSY + HAS_EVENT + """KEEP void afterwards(void) { SPIN(2); }
            int main(void) { while (has_event()) for (volatile int i = 0; i < 100000; i++) {} afterwards(); }"""))
        self.record("--repeat", 40, "./prog")
        self.assert_between(self.report().rows("afterwards")[0]["total_seconds"], 0.008, 0.2)

    @needs("strace")
    def test_new_threads_take_no_descriptor_by_default(self):
        self.build(self.source("""KEEP void *nothing(void *unused) { return unused; }
            KEEP void *start_threads(void *unused) {
                for (int i = 0; i < 20; i++) { pthread_t thread; pthread_create(&thread, 0, nothing, 0); pthread_join(thread, 0); }
                return unused;
            }
            int main(void) { pthread_t thread; pthread_create(&thread, 0, start_threads, 0); pthread_join(thread, 0); }"""), "-pthread")
        self.require("strace", "-o", "/dev/null")
        self.command("strace", "-f", "-e", "trace=perf_event_open", "-o", "calls", "./prog", env={"ARCTALLY_RATE": "auto"})
        self.assertLessEqual((self.folder / "calls").read_text().count("perf_event_open("), 2)

    def test_time_in_the_kernel_goes_to_its_caller(self):
        """The rounds differ in length, since equal ones can keep step with the kernel's tick."""
        self.build(self.source(BUSY + """#include <fcntl.h>
            KEEP void fill(int fd) { static char bytes[1 << 21]; if (read(fd, bytes, rand() % sizeof bytes) < 0) abort(); }
            static double now(void) { struct timespec t; clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t); return t.tv_sec + t.tv_nsec / 1e9; }
            int main(void) {
                int fd = open("/dev/urandom", O_RDONLY);
                double in_kernel = 0;
                while (in_kernel < 0.6) { double start = now(); fill(fd); in_kernel += now() - start; busy(1 + rand() % 3); }
                printf("%f %f", in_kernel, now() - in_kernel);
            }"""))
        in_kernel, outside = map(float, self.record("-F", 5000, "./prog").stdout.split())
        report = self.report()
        self.assert_between(report.rows("busy")[0]["total_seconds"], 0.8 * outside, 1.2 * outside)
        self.assert_between(report.rows("fill")[0]["total_seconds"], 0.5 * in_kernel, 1.2 * in_kernel)

    def check_harmless(self, body):
        self.build(self.source(BUSY + """#include <errno.h>
            #include <fcntl.h>
            #include <poll.h>
            #include <sys/resource.h>
            #include <ucontext.h>
            static volatile int signals;
            static void count(int signal) { signals++; }
            int main(int argc, char **argv) { if (argc > 1) { busy(30); return 0; } busy(5); """ + body + "}"))
        self.require_events()
        self.arctally("record", "-F", 10000, "./prog")

    def test_a_forbidden_event_is_reported_with_the_true_rate(self):
        self.build("syscalls.c", "-pthread", flags=None, output="plain")
        self.build(self.source(BUSY + "int main(void) { busy(300); }"))
        warning = self.command("./plain", "forbid", "kill", "arctally", "record", "-F", 10000, "./prog").stderr
        rate = re.search(r"true rate was (\d+) samples a second, not the 10000 asked for.*--repeat", warning)
        self.assertAlmostEqual(int(rate[1]), self.report(warnings=True).rows("busy")[0]["total_samples"] / 0.3, delta=30)

    def test_repeat(self):
        self.build(self.source(BUSY + """int main(int argc, char **argv) {
            sigset_t blocked;
            sigprocmask(SIG_BLOCK, 0, &blocked);
            busy(1);
            getppid();
            return argc > 1 || sigismember(&blocked, SIGTERM); }"""))
        for options in (), ("--wall", "--syscalls"):
            self.arctally("record", "--repeat", 12, *options, "./prog")
            self.assertEqual(self.report().calls["busy"], 12)
        self.assertEqual(self.report().rows("main")[0]["calls"], 12)
        self.assertEqual([row["calls"] for row in self.report().data["syscalls"] if row["name"] == "getppid"], [12])
        self.arctally("record", "--repeat", 12, "./prog", "fail", status=1)
        self.assertEqual(self.report().calls["busy"], 1)
        self.arctally("record", "--repeat", 0, "./prog", status=2)


add_tests(Rates, Rates.check_harmless, {
    "no wait is interrupted": ("for (int i = 0; i < 2000; i++) { for (volatile int j = 0; j < 20000; j++) {} if (usleep(1)) return 1; }",),
    "no descriptor is left": ("return dup(0) != 3;",),
    "a full queue of signals": ("setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0, 0}); busy(50);",),
    "SIGIO seems untouched": ("struct sigaction old; sigaction(SIGIO, 0, &old); return old.sa_handler != SIG_DFL;",),
    "a handler for SIGIO is not called": ("""if (signal(SIGIO, count) != SIG_DFL) return 1;
        setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0, 0}); busy(50); return signals;""",),
    "SIGIO still kills": ("""int status; if (!fork()) { busy(5); raise(SIGIO); _exit(0); }
        wait(&status); return WTERMSIG(status) != SIGIO;""",),
    "a SIGIO from a pipe still kills": ("""int status, ends[2];
        if (!fork()) { if (pipe(ends)) _exit(1); fcntl(ends[0], F_SETOWN, getpid());
                       fcntl(ends[0], F_SETFL, O_ASYNC); _exit(write(ends[1], "", 1)); }
        wait(&status); return WTERMSIG(status) != SIGIO;""",),
    "asking about SIGIO with a full queue": ("""setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0, 0});
        for (int i = 0; i < 100000; i++) sigaction(SIGIO, 0, &(struct sigaction){0});""",),
    "no SIGIO is left pending": ("""sigset_t all; sigfillset(&all); sigprocmask(SIG_BLOCK, &all, 0);
        setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0, 0}); busy(30); sigpending(&all); return sigismember(&all, SIGIO);""",),
    "a queue that the program has filled": ("""sigset_t one; sigemptyset(&one); sigaddset(&one, SIGRTMIN); sigprocmask(SIG_BLOCK, &one, 0);
        setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){3000, 3000});
        while (sigqueue(getpid(), SIGRTMIN, (union sigval){0}) == 0) {} busy(50);""",),
    "a queue that empties before the handler runs": ("""sigset_t one; sigemptyset(&one); sigaddset(&one, SIGRTMIN);
        sigprocmask(SIG_BLOCK, &one, 0); setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){3000, 3000});
        static ucontext_t context; static volatile int step; getcontext(&context);
        if (step++ == 0) { sigaddset(&context.uc_sigmask, SIGIO); setcontext(&context); }
        if (step == 2) {
            while (sigqueue(getpid(), SIGRTMIN, (union sigval){0}) == 0) {} busy(5);
            while (sigtimedwait(&one, 0, &(struct timespec){0}) > 0) {}
            sigdelset(&context.uc_sigmask, SIGIO); setcontext(&context);
        }""",),
    "fork and exec": ("""for (int i = 0; i < 20; i++) { int status = 0; if (!fork()) { busy(2); execl("/bin/true", "true", (char *)0); }
        wait(&status); if (status) return 1; } execl(argv[0], argv[0], "again", (char *)0); return 1;""",),
})
