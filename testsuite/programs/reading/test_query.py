"""One recording gives one answer, however it is stored and asked."""
import json
import random
import subprocess

from harness import ABSENT, EMULATOR, INCLUDE, ProgramTest, add_tests, native_only

# Each byte of its input is a round, in which each worker runs once. It answers when all are done.
WORKERS = """#include <arctally.h>
    #include <semaphore.h>
    #include <sys/prctl.h>
    static sem_t go[3], done;
    KEEP void leaf(void) { SPIN(4); }
    KEEP void parse(int n) { while (n--) leaf(); __asm__(""); }
    static inline __attribute__((always_inline)) void note(void) { leaf(); }
    KEEP void store(int n) { while (n--) note(); __asm__(""); }
    static void *work(void *argument) {
        long n = (long)argument;
        prctl(PR_SET_NAME, (const char *[]){"alpha", "beta", "gamma"}[n]);
        for (;; sem_post(&done)) {
            sem_wait(&go[n]);
            arctally_thread_region_begin("reading"), parse(n + 1), arctally_region_end();
            arctally_thread_region_begin("writing"), store(5), arctally_region_end();
        }
    }
    int main(void) {
        for (long n = 0; n < 3; n++) sem_init(&go[n], 0, 0), pthread_create(&(pthread_t){0}, NULL, work, (void *)n);
        for (char byte; read(0, &byte, 1) == 1; (void)!write(1, "\\n", 1)) {
            for (int n = 0; n < 3; n++) sem_post(&go[n]), sem_wait(&done);
        }
    }"""


class Query(ProgramTest):
    def record(self, rounds=3):
        """Leaves `profile`, and a `log` with a snapshot after each round and one after the end."""
        self.build(self.source(WORKERS), "-g", "-pthread", INCLUDE)
        child = self.start(*EMULATOR, "./prog", stdin=subprocess.PIPE, env={"ARCTALLY_DIR": "profile"})
        for _ in range(rounds):
            child.stdin.write("x")
            child.stdin.flush()
            child.stdout.readline()
            self.arctally("snap", "-i", "profile", "log")
        child.communicate(timeout=60)
        self.arctally("snap", "-i", "profile", "log")

    def answer(self, *question):
        """Calls and milliseconds, by name."""
        data = self.report(*question, warnings=True).data
        rows = data["groups"] if "--by" in question else data["functions"]
        return {row["name"]: (row["calls"] or 0, row["self_seconds"] * 1000, row["total_seconds"] * 1000) for row in rows}

    def assert_same(self, got, expected, question):
        for name in {*got, *expected}:
            for figures in zip(got.get(name, (0, 0, 0)), expected.get(name, (0, 0, 0))):
                self.assertAlmostEqual(*figures, delta=0.01, msg=f"{name} in {question}")

    def test_a_directory_its_merge_and_its_log_agree(self):
        self.record()
        self.arctally("merge", "-o", "merged", "profile")
        chance = random.Random(26)
        choices = [[("--thread", name) for name in ("alpha", "beta", "g*")], [("--region", name) for name in ("reading", "writing")],
                   [("--by", kind) for kind in ("thread", "process", "region", "module", "file", "line", "cpu")],
                   [("--focus", "leaf"), ("--ignore", "work")], [("--fold-std",)], [("--inline",), ("--no-inline",)], [("-m", "prog")]]
        for _ in range(40):
            question = [word for group in choices if chance.random() < 0.5 for word in chance.choice(group)]
            expected = self.answer("-i", "profile", *question)
            for other in "merged", "log":
                self.assert_same(self.answer("-i", other, *question), expected, [other, *question])

    def test_a_log_has_each_thread_s_calls(self):
        self.record()
        for name, calls in ("alpha", 6), ("gamma", 8):
            self.assert_counts(self.report("-i", "log", "--thread", name, "--from", 1, "--to", 3, warnings=True), {"leaf": 2 * calls})

    def test_a_snapshot_s_row_is_its_interval(self):
        self.record()
        for row in self.report("-i", "log", "--by", "snapshot", warnings=True).data["groups"]:
            alone = self.report("-i", "log", "--from", row["snapshot"] - 1, "--to", row["snapshot"], warnings=True)
            self.assertAlmostEqual(row["self_seconds"], alone.seconds, delta=1e-5)
            self.assertEqual(row["calls"], sum(alone.calls.counted().values()))

    def test_compaction_moves_no_count_in_a_log(self):
        """Past 64, ended threads are added up, and their running sums pass to that sum."""
        self.build(self.source("KEEP void leaf(void) {} int main(void) { leaf(); }"))
        for _ in range(9):
            for _ in range(10):
                self.run_program(env={"ARCTALLY_DIR": "profile"})
            self.arctally("snap", "-i", "profile", "log")
        groups = self.report("-i", "log", "--by", "process", "-f", "leaf").data["groups"]
        self.assertEqual(sum(group["calls"] for group in groups), 90)
        self.assertEqual({group["calls"] for group in groups if "pid" in group["name"]}, {1})

    def test_a_log_lists_what_its_profile_lists(self):
        self.build(self.source("KEEP void unused(void) {} int main(void) {}"))
        self.run_program()
        self.arctally("snap", "log")
        self.assertEqual(self.report("-i", "log").calls["unused"], self.report().calls["unused"])
        self.assertIn("unused", self.arctally("report", "-i", "log", "--uncalled").stdout)

    def test_focus_and_ignore_part_the_stacks(self):
        """`note` is inlined, and is no frame in this output."""
        self.record(rounds=5)
        whole, kept, rest = (self.report("-i", "profile", *words, warnings=True)
                             for words in ((), ("--focus", "note"), ("--ignore", "note")))
        self.assertAlmostEqual(kept.seconds + rest.seconds, whole.seconds, delta=1e-5)
        self.assertEqual((round(kept.total["store"]), kept.total["parse"]), (100, ABSENT))
        self.assertAlmostEqual(rest.total["parse"] * rest.seconds, whole.total["parse"] * whole.seconds, delta=1e-3)
        stacks = self.arctally("export", "-i", "log", "-f", "folded", "--focus", "work", "--ignore", "parse").stdout.splitlines()
        self.assertEqual({"work" in stack and "parse" not in stack for stack in stacks}, {True})
        self.assertIn("no function that ran matches 'nothing'", self.arctally("graph", "-i", "log", "--focus", "nothing", status=1).stderr)

    def test_every_reader_chooses_threads(self):
        self.record(rounds=1)
        for words in ("graph", "parse"), ("annotate", "parse"), ("export", "-f", "callgrind"), ("info",):
            alpha, gamma = (self.arctally(*words, "-i", "log", "--thread", name).stdout for name in ("alpha", "gamma"))
            self.assertNotEqual(alpha, gamma)
        changes = json.loads(self.arctally("diff", "--json", "--thread", "beta", "-m", "prog", "profile", "log").stdout)["functions"]
        self.assertEqual({row["module"] for row in changes}, {"prog"})
        self.assertEqual([row["before"]["calls"] for row in changes if row["name"] == "leaf"], [7])

    def test_the_format_and_the_metric_of_a_report(self):
        self.record(rounds=1)
        for new, old in (("--format", "csv"), ("--csv",)), (("--format", "json"), ("--json",)), \
                        (("--metric", "calls"), ("--sort", "calls")):
            self.assertEqual(*(self.arctally("report", "-i", "profile", *words).stdout for words in (new, old)))

    @native_only
    def test_one_diagnosis(self):
        self.build(self.source("""pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
            KEEP void sum(void) { SPIN(50); }
            KEEP void *housekeep(void *unused) { for (;;) usleep(300000); }
            KEEP void *work(void *unused) {
                pthread_mutex_lock(&table_lock); usleep(200000), sum(); pthread_mutex_unlock(&table_lock); return unused; }
            int main(void) {
                pthread_t t[9];
                for (int i = 0; i < 9; i++) pthread_create(t + i, 0, i < 3 ? housekeep : work, 0);
                for (int i = 3; i < 9; i++) pthread_join(t[i], 0);
            }"""), "-g", "-pthread")
        self.arctally("record", "--wall", "-o", "profile", "./prog")
        self.arctally("snap", "-i", "profile", "log")
        answers = {self.report("--wall", "-i", *words.split(), warnings=True).data["answer"]
                   for words in ("profile", "profile --by region", "profile --by module", "log", "log --by thread", "log --by snapshot")}
        self.assertEqual(["table_lock" in answer for answer in answers], [True], answers)
        table = self.arctally("report", "--wall", "-i", "profile", "--by", "region").stdout
        self.assertRegex(table, r"(?s)^[^\n]*table_lock.*<no region>")

    def check_refused(self, *words):
        self.assertRegex(self.arctally(*words, status=2).stderr, "^arctally " + words[0])

    def test_the_help_goes_by_task(self):
        self.assertRegex(self.arctally("--help").stdout, r"Catch regressions:\n  diff .*\n  growth .*\n\n")


add_tests(Query, Query.check_refused, {f"nothing would come of {line}": line.split() for line in (
    "diff -i nothing a b", "diff --no-source", "diff --allow-incomplete", "diff --focus f --fail-over 1", "growth -i nothing 1=a 2=b 3=c",
    "export -f lcov --ignore f", "export -f gmon --fold-std", "report --uncalled --wall", "report --metric calls --sort name",
    "top -i nothing -p 1")})
