"""report --slow, --since and --until. The programs measure their own slow calls with the kernel's clocks."""
import json
import signal
import subprocess

from harness import HERE, ProgramTest, add_tests, native_only

PERIOD = 0.004


class TimeCase(ProgramTest):
    def slow_calls(self, *arguments):
        data = json.loads(self.arctally("report", "--slow", "--json", *arguments).stdout)
        names = {row["id"]: row["name"] for row in data["functions"]}
        return [{**call, "function": names[call["function"]]} for call in data["slow_calls"]], data["answer"]


@native_only
class SlowCalls(TimeCase):
    def check_planted(self, milliseconds, flags):
        self.build("slow_calls.cc", "-pthread", *flags)
        lines = self.arctally("record", "-F", 1000, "./prog", milliseconds).stdout.splitlines()
        if self.report(warnings=True).warnings:
            self.skipTest("this system gives no perf event, and the kernel's ticks can miss a thread on a busy machine")
        calls, _ = self.slow_calls()
        self.assertEqual(len(lines), 10)
        for name, tid, *figures in map(str.split, lines):
            _, used, elapsed = map(float, figures)
            found = [call for call in calls if (call["function"], call["tid"]) == (name, int(tid))]
            self.assertEqual(len(found), 1, (name, calls))
            self.assertAlmostEqual(found[0]["cpu_seconds"], used, delta=2 * PERIOD)
            self.assert_between(found[0]["seconds"], used - 2 * PERIOD, elapsed + 2 * PERIOD)
            self.assertEqual(found[0]["mostly"]["function"], "grind")
        self.assertFalse({call["function"] for call in calls} & {"main", "make_calls(Shape*, int)"})

    def test_quick_calls_are_never_taken_for_one(self):
        self.build(self.source("""#include <arctally.h>
            KEEP void quick(void) { for (volatile int i = 0; i < 50; i++) {} }
            KEEP static void by_tail(void) { for (volatile int i = 0; i < 50; i++) {} }
            KEEP void jump(void) { by_tail(); }
            KEEP int compare(const void *a, const void *b) { quick(); return 1; }
            void (*volatile pointers[])(void) = {quick, jump};
            int main(void) {
                static char bytes[200000];
                for (int i = 0; i < 3000000; i++) quick();
                for (int kind = 0; kind < 2; kind++) for (int i = 0; i < 3000000; i++) pointers[kind]();
                qsort(bytes, sizeof bytes, 1, compare);
            }"""))
        self.arctally("record", "./prog")
        for name in "quick", "by_tail", "jump", "compare":
            self.assertNotIn("longest call", self.arctally("graph", name).stdout)
        self.assertEqual(self.slow_calls()[0], [])

    def test_quick_calls_in_the_kernel_are_never_taken_for_one(self):
        self.build(self.source("""KEEP void map(void) {
                munmap(mmap(0, 1 << 18, 3, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0), 1 << 18);
            }
            KEEP void nap(void) { usleep(50); }
            static double now(void) { struct timespec t; clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t); return t.tv_sec + t.tv_nsec / 1e9; }
            int main(void) {
                double longest = 0;
                for (int i = 0; i < 16000; i++) {
                    double start = now();
                    i < 8000 ? map() : nap();
                    if (now() - start > longest) longest = now() - start;
                }
                printf("%f", longest);
            }"""))
        longest = float(self.run_program().stdout)
        self.assertEqual([call for call in self.slow_calls()[0] if call["cpu_seconds"] > longest + 2 * PERIOD], [])

    def test_the_answer_names_the_handler_and_not_the_loop_or_a_helper(self):
        self.build(self.source("""KEEP void release(int size) { if (size) SPIN(size); }
            KEEP void drop(int i) { if (i % 1000 == 0) release(i == 3000 ? 100 : 0); __asm__ volatile(""); }
            KEEP void store(int i) {}
            void (*volatile commands[])(int) = {drop, store, store};
            KEEP void dispatch(int i) { commands[i % 3](i); __asm__ volatile(""); }
            KEEP void run(int count) { for (int i = 0; i < count; i++) dispatch(i); if (count) SPIN(200); }
            int main(void) { for (int i = 0; i < 6; i++) run(i == 5 ? 6000 : 0); }"""))
        self.arctally("record", "./prog")
        self.assertRegex(self.slow_calls()[1], r"^1 of 2000 calls of drop took .* in release")

    def test_calls_that_are_all_long_do_not_stand_out_and_have_percentiles(self):
        self.build(self.source("""KEEP void step(int ms) { SPIN(ms); }
            int main(void) { for (int i = 0; i < 20; i++) step(i == 7 ? 300 : 40); }"""))
        self.run_program()
        calls, answer = self.slow_calls()
        self.assertEqual([call["function"] for call in calls], ["step"])
        self.assertRegex(answer, r"^1 of 20 calls of step took .*% of .* in its own code")
        self.assertRegex(self.arctally("graph", "step").stdout, r"longest call .*; p90 .*; median ")

    def test_a_call_that_blocks(self):
        self.build(self.source("""KEEP void fetch(int naps, int length) { while (naps--) usleep(length); }
            KEEP void serve(int i) { fetch(i == 50 ? 1 : i == 90 ? 100 : 0, i == 50 ? 400000 : 2000); getppid(); }
            int main(void) { usleep(100000); for (int i = 0; i < 100; i++) serve(i); }"""))
        self.arctally("record", "--wall", "./prog")
        calls, answer = self.slow_calls("--wall", "-f", "serve")
        self.assertEqual([(call["seconds"] > 0.1, call["mostly"].get("kind")) for call in calls], [(True, "sleep")] * 2)
        self.assertRegex(answer, r"^1 of 100 calls of serve took .* asleep, in fetch")

    def test_a_kill_a_merge_and_a_reset(self):
        self.build(self.source("""KEEP void step(int ms) { if (ms) SPIN(ms); if (ms == 200) puts(""), fflush(stdout), getchar(); }
            int main(void) { for (int i = 0; i < 100; i++) step(i == 20 ? 200 : i == 60 ? 100 : 0);
                             puts(""); fflush(stdout); pause(); }"""))
        child = self.start("./prog", stdin=subprocess.PIPE)
        child.stdout.readline()
        self.assertIn("step has so far taken", self.slow_calls()[1])
        self.arctally("ctl", "reset")
        child.stdin.close()
        child.stdout.readline()
        child.send_signal(signal.SIGKILL)
        child.wait(60)
        calls, _ = self.slow_calls()
        self.assertEqual([call["cpu_seconds"] < 0.15 for call in calls], [True])
        self.arctally("merge", "-o", "sum", "arctally.data")
        self.assertEqual(self.slow_calls("-i", "sum")[0], calls)

    def test_compaction_keeps_the_slowest(self):
        self.build(self.source("""KEEP void step(int ms) { if (ms) SPIN(ms); }
            int main(int argc, char **argv) { for (int i = 0; i < 100; i++) step(i == 5 && argc > 1 ? 150 : 0); }"""))
        self.arctally("record", "sh", "-c", "./prog slow; for i in 1 2 3 4 5 6 7 8 9 10 11 12; do ./prog; done")
        self.assertIn("arctally.total", self.names_in("arctally.data"))
        self.assertRegex(self.slow_calls()[1], "^1 of 1300 calls of step")


add_tests(SlowCalls, SlowCalls.check_planted, {
    "10 ms": (10, ()),
    "200 ms": (200, ()),
    "blocks mode": (30, ("-fplugin-arg-arctally-mode=blocks",)),
    "a dormant build": (30, ("-fplugin-arg-arctally-dormant",)),
})


@native_only
class Stretches(TimeCase):
    def test_since_and_until(self):
        self.build(self.source("""KEEP void early(void) { SPIN(100); }
            KEEP void late(void) { SPIN(100); }
            int main(void) {
                struct timespec from, to;
                clock_gettime(CLOCK_MONOTONIC, &from);
                early();
                usleep(500000);
                clock_gettime(CLOCK_MONOTONIC, &to);
                printf("%f", to.tv_sec - from.tv_sec + (to.tv_nsec - from.tv_nsec) / 1e9);
                usleep(500000);
                late();
            }"""))
        middle = self.arctally("record", "--wall", "./prog").stdout
        self.arctally("merge", "-o", "sum", "arctally.data")
        whole = self.report()
        for source in "arctally.data", "sum":
            before, after = (self.report("-i", source, option, middle, warnings=True) for option in ("--until", "--since"))
            self.assertIn("counts have no time", before.warnings[0])
            for part, inside, outside in (before, "early", "late"), (after, "late", "early"):
                self.assertAlmostEqual(part.rows(inside)[0]["total_seconds"], whole.rows(inside)[0]["total_seconds"], places=6)
                self.assertEqual(part.rows(outside)[0]["total_seconds"], 0)
            self.assertAlmostEqual(before.data["wait_seconds"] + after.data["wait_seconds"], whole.data["wait_seconds"], delta=0.02)
            self.assertGreater(min(before.data["wait_seconds"], after.data["wait_seconds"]), 0.2)
        self.assertNotIn("early", self.arctally("export", "-f", "folded", "--since", middle).stdout)

    def test_old_stamps_are_thinned_and_keep_their_time(self):
        self.build(self.source("KEEP void busy(void) { SPIN(4000); } int main(void) { busy(); }"))
        if "no perf event" in self.arctally("record", "-F", 10000, "./prog").stderr:
            self.skipTest("this system gives no perf event")
        whole, stamped = self.report().rows("busy")[0], self.report("--until", 10000, warnings=True)
        self.assertAlmostEqual(stamped.rows("busy")[0]["total_seconds"], whole["total_seconds"], places=6)
        self.assertIn("thinned", stamped.warnings[-1])
        arena, = (self.folder / "arctally.data").glob("*.arena")
        self.assertLess(arena.stat().st_blocks * 512, 1 << 20)

    def test_misuse(self):
        self.build(self.source("int main(void) { SPIN(50); }"))
        self.run_program()
        self.arctally("snap", "log")
        for arguments in ("--since", "x"), ("--since", "-1"), ("--since", 2, "--until", 1), ("--slow", "--by", "thread"):
            self.arctally("report", *arguments, status=2)
        self.assertIn("past its last sample", self.arctally("report", "--since", 10000, status=1).stderr)
        self.assertIn("--from and --to", self.arctally("report", "-i", "log", "--since", 0.01, status=1).stderr)
        self.assertIn("no time stamps", self.arctally("report", "-i", HERE / "fixtures" / "format-1", "--slow", status=1).stderr)
