"""The runtime takes no memory or disk space that the program has counted on."""
import os

from harness import ProgramTest, add_tests, native_only, needs, root_only

PRELUDE = """
    #include <sys/resource.h>
    KEEP void step(void) {}
    static long kilobytes(const char *label)
    {
        char line[256];
        long found = -1;
        FILE *status = fopen("/proc/self/status", "r");
        while (fgets(line, sizeof line, status))
            if (!strncmp(line, label, strlen(label))) found = atol(line + strlen(label));
        fclose(status);
        return found;
    }
    static void lock_as_a_user(long limit, int flags)
    {
        if (setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){limit, limit}) || (getuid() == 0 && setuid(65534))) exit(77);
        printf("%d", mlockall(flags));
    }
    """
OWN_DATA_KB = 128  # the module's counters and code, and the heap that loading the runtime begins


@native_only
class Memory(ProgramTest):
    def outputs(self, main, *arguments):
        self.source(PRELUDE + main)
        self.build("p.c", "-pthread", output="plain", flags=None)
        self.build("p.c", "-pthread")
        plain = self.run_program(*arguments, program="./plain", status=None)
        if plain.returncode == 77:
            self.skipTest("may not lock 8 MB")
        return [[int(word) for word in done.stdout.split()] for done in (plain, self.run_program(*arguments))]

    def check_locking(self, spare_kb, flags, expected):
        """The program's own mappings come within `spare_kb` of the limit."""
        main = f"""
            int main(int count, char **words)
            {{
                if (count == 1) return printf("%ld", kilobytes("VmSize:")) < 0;
                mmap(NULL, (8192 - {spare_kb} - atol(words[1])) << 10, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
                lock_as_a_user(8 << 20, {flags});
                SPIN(30);
                step();
                printf(" %ld", kilobytes("VmLck:"));
            }}"""
        size = self.outputs(main)[0][0]
        plain, ours = self.outputs(main, size)
        self.assertEqual([plain[0], ours[0]], [expected, expected])
        self.assert_between(ours[1] - plain[1], -OWN_DATA_KB, OWN_DATA_KB)
        self.assertEqual(self.report(warnings=True).calls["step"], 1)

    def test_threads_that_start_later_lock_nothing_of_ours(self):
        plain, ours = self.outputs("""
            void (*volatile target)(void) = step;
            static pthread_barrier_t all;
            static void *run(void *unused) { target(); pthread_barrier_wait(&all); pause(); return unused; }
            int main(void)
            {
                pthread_t thread;
                pthread_attr_t small;
                lock_as_a_user(8 << 20, MCL_CURRENT | MCL_FUTURE);
                pthread_barrier_init(&all, NULL, 31);
                pthread_attr_init(&small);
                pthread_attr_setstacksize(&small, 128 << 10);
                for (int i = 0; i < 30; i++) if (pthread_create(&thread, &small, run, NULL)) return 1;
                pthread_barrier_wait(&all);
                printf(" %ld", kilobytes("VmLck:"));
            }""")
        self.assert_between(ours[1] - plain[1], -OWN_DATA_KB, OWN_DATA_KB)
        self.assertEqual(self.report(warnings=True).arcs["run", "step"], 30)

    def test_threads_fit_under_a_later_limit(self):
        plain, ours = self.outputs("""
            static void *run(void *unused) { step(); pause(); return unused; }
            int main(void)
            {
                pthread_t thread;
                pthread_attr_t small;
                int started = 0;
                setrlimit(RLIMIT_AS, &(struct rlimit){32 << 20, 32 << 20});
                pthread_attr_init(&small);
                pthread_attr_setstacksize(&small, 64 << 10);
                while (started < 250 && pthread_create(&thread, &small, run, NULL) == 0) started++, usleep(200);
                printf("%d", started);
            }""")
        self.assertEqual((plain, ours), ([250], [250]))

    def check_later_limit(self, call):
        plain, ours = self.outputs(f"""
            int main(void)
            {{
                struct rlimit limit = {{32 << 20, 32 << 20}};
                long pieces = 0;
                void *first = NULL;
                printf("%d ", {call});
                while (mmap(NULL, 1 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED) pieces++;
                SPIN(30);
                step();
                getrlimit(RLIMIT_AS, &limit);
                printf("%ld %ld", pieces * 64, limit.rlim_cur);
            }}""")
        self.assertEqual(plain[::2], ours[::2])
        self.assert_between(plain[1] - ours[1], 0, 1536)
        self.assertEqual(self.report(warnings=True).calls["step"], 1)


add_tests(Memory, Memory.check_locking, {
    "mlockall": (4000, "MCL_CURRENT | MCL_FUTURE", 0), "mlockall near the limit": (300, "MCL_CURRENT", 0),
    "mlockall on fault": (300, "MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT", 0), "mlockall past the limit": (-300, "MCL_CURRENT", -1)})
add_tests(Memory, Memory.check_later_limit, {
    "a limit on address space": ("setrlimit(RLIMIT_AS, &limit)",), "a limit by prlimit": ("prlimit(0, RLIMIT_AS, &limit, NULL)",),
    "a limit on data": ("setrlimit(RLIMIT_DATA, &limit)",)})


@native_only
class Disk(ProgramTest):
    @root_only
    @needs("mkfs.btrfs")
    def test_a_full_disk_that_copies_on_write(self):
        if tuple(int(part) for part in os.uname().release.split(".")[:2]) < (6, 17):
            self.skipTest("before Linux 6.17, btrfs needs room even for a file that it writes in place")
        self.build(self.source("""
            #include <fcntl.h>
            KEEP void step(void) {}
            int main(void)
            {
                static char block[4096];
                int filler = open("filler", O_WRONLY | O_CREAT, 0600);
                for (int round = 0; round < 4; round++) {
                    while (write(filler, block, sizeof block) > 0) {}
                    syncfs(filler);
                    step();
                }
                return 0;
            }"""))
        (self.folder / "disk").mkdir()
        self.command("sh", "-ec", "truncate -s 120M image; mkfs.btrfs -q image")
        self.require("unshare", "-m", "sh", "-c", "mount -o loop image disk")
        self.command("unshare", "-m", "sh", "-ec", "mount -o loop image disk; cd disk; ../prog; cp -r arctally.data ..")
        self.assertEqual(self.report(warnings=True).calls["step"], 4)
