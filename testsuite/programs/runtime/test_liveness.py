"""Only what is known to be dead is folded or retired, whatever locks are worth on the file system."""
import subprocess

from harness import ProgramTest, add_tests, native_only

WORKER = """
    KEEP void work(void) {}
    int main(int count, char **words)
    {
        if (count > 2 && fork()) return 0;
        if (count > 1) puts("up"), fflush(stdout), getchar();
        for (int i = 0; i < 1000; i++) work();
        return 0;
    }"""
LOCK_MOCK = """
    #include <linux/filter.h>
    #include <linux/seccomp.h>
    #include <sys/prctl.h>
    /* Runs a command in which every flock gives the same errno value. */
    int main(int count, char **words)
    {
        struct sock_filter code[] = {
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_flock, 1, 0),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | atoi(words[1]))};
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code}) || execvp(words[2], words + 2);
    }"""
CONTAINER = ["unshare", "-Urpf", "--mount-proc", "--kill-child"]
ALWAYS_GRANTED, NO_LOCKS = ["./mock", 0], ["./mock", 38]


@native_only
class Liveness(ProgramTest):
    def setUp(self):
        super().setUp()
        self.build(self.source(WORKER))
        self.build(self.source(LOCK_MOCK, "mock.c"), output="mock", flags=None)

    def waiter(self, *command, **options):
        child = self.start(*command, stdin=subprocess.PIPE, **options)
        self.assertEqual(child.stdout.readline(), "up\n")
        return child

    def check_nothing_is_lost(self, first, others, *arguments):
        self.require(*first, *others)
        waiter = self.waiter(*first, "./prog", "wait", *arguments)
        for _ in range(12):
            self.command(*others, "./prog")
        self.command(*others, "arctally", "ctl", "on")
        self.command(*others, "arctally", "snap", "s.log")
        self.assertLess(len(list(self.folder.glob("arctally.data/*.arena"))), 10)
        waiter.communicate("\n")
        self.assert_counts(self.report(), {"work": 13000})
        self.command(*others, "./prog")
        self.assert_counts(self.report(), {"work": 1000})

    def check_a_killed_run_is_replaced(self, *wrapper):
        self.require(*wrapper)
        self.end_child(self.waiter(*wrapper, "./prog", "wait"))
        self.command("flock", next(self.folder.glob("arctally.data/*.arena")), "true")
        self.command(*wrapper, "./prog")
        self.assert_counts(self.report(), {"main": 1})

    def test_an_unknown_fate_is_taken_for_life_and_reported(self):
        self.require(*CONTAINER)
        self.end_child(self.waiter(*CONTAINER, *NO_LOCKS, "./prog", "wait"))
        self.run_program()
        report = self.report(warnings=True)
        self.assert_counts(report, {"main": 2})
        self.assertRegex(" ".join(report.warnings), "may be running still")

    def test_overlayfs(self):
        mount = "mkdir -p lower upper work top && mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work x top"
        self.require("unshare", "-Urm", "sh", "-c", mount)
        self.addCleanup(self.command, "chmod", "-R", "u+rwx", "work")
        script = f"""set -e; {mount}; mkfifo go up; cd top
            ../prog wait <../go >../up & exec 3>../go; read -r line <../up
            for i in 1 2 3 4 5 6 7 8 9 10; do ../prog; done
            arctally ctl on; echo >&3; wait; cp -r arctally.data ../joined
            ../prog wait <../go >../up & read -r line <../up; kill -9 $!; wait; ../prog"""
        self.command("unshare", "-Urm", "sh", "-c", script)
        self.assert_counts(self.report("-i", "joined"), {"work": 11000})
        self.assert_counts(self.report("-i", "upper/arctally.data"), {"main": 1})

    def test_programs_that_start_together_without_locks_retire_one_run(self):
        for _ in range(5):
            self.run_program()
            waiters = [self.start(*NO_LOCKS, "./prog", "wait", stdin=subprocess.PIPE) for _ in range(6)]
            self.assertEqual([waiter.stdout.readline() for waiter in waiters], ["up\n"] * 6)
            for waiter in waiters:
                waiter.communicate("\n")
            self.assert_counts(self.report(), {"work": 6000})
            self.assert_counts(self.report("-i", "arctally.data.old"), {"work": 1000})

    def test_a_late_rank_joins_its_job_and_a_new_job_replaces_it(self):
        for job, rank, calls in ((7, 0, 1000), (7, 1, 2000), (8, 2, 1000), (8, 2, 1000)):
            self.run_program(env={"SLURM_JOB_ID": str(job), "SLURM_PROCID": str(rank)})
            self.assert_counts(self.report(), {"work": calls})


add_tests(Liveness, Liveness.check_nothing_is_lost, {
    "locks that stay on one node": ([], ALWAYS_GRANTED), "no locks at all": (NO_LOCKS, NO_LOCKS),
    "a daemon without locks": (NO_LOCKS, NO_LOCKS, "fork"), "a writer without locks": (NO_LOCKS, []),
    "containers with the same PIDs": (CONTAINER, CONTAINER),
    "such containers without locks": (CONTAINER + ALWAYS_GRANTED, CONTAINER + ALWAYS_GRANTED)})
add_tests(Liveness, Liveness.check_a_killed_run_is_replaced, {
    "a killed run without locks": NO_LOCKS, "a killed container": CONTAINER})
