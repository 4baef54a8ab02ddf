"""`record --wall`: waits whose length the program measures itself, and the holders of their locks."""
import json
import os
import re
import shutil
import time

from harness import INCLUDE, SOURCES, ProgramTest, add_tests, native_only, needs, short_name

BUILD = ["waits.c", "-g", "-pthread", INCLUDE]
KINDS = {"for_mutex": ("mutex", "ledger_lock"), "for_rwlock": ("rwlock", "index_lock"), "for_condition": ("condition", "news"),
         "for_read": ("read", "pipe (fd 3)"), "for_write": ("write", "pipe (fd 4)"), "for_join": ("join", "a thread"),
         "for_sleep": ("sleep", ""), "for_poll": ("poll", "pipe (fd 3)"), "for_epoll": ("poll", "eventpoll (fd 5)"),
         "for_child": ("child", "a child process")}


class Waits:
    def __init__(self, data):
        self.data = data
        self.names = {function["id"]: short_name(function["name"]) for function in data["functions"]}
        self.of = {short_name(function["name"]): function["wait_seconds"] for function in data["functions"]}
        self.all = {(wait["kind"], wait["object"]): wait for wait in data["waits"]}

    def by_name(self, cause, role):
        return {self.names[row["function"]]: row["seconds"] for row in self.all[cause][role]}


@native_only
class WallTest(ProgramTest):
    def record(self, *command, output="arctally.data"):
        """Returns the times that the program has printed."""
        self.printed = self.arctally("record", "--wall", "-o", output, "--", *command).stdout
        return {name: float(seconds) for name, seconds in re.findall(r"(?m)^(\w+) ([\d.]+)$", self.printed)}

    def waits(self, *arguments, **options):
        return Waits(self.report("--wall", *arguments, **options).data)

    def assert_near(self, value, expected):
        self.assert_between(value, 0.9 * expected, 1.1 * expected)


class Seeing(WallTest):
    def check_kinds(self, *options):
        self.build(*BUILD, *options)
        measured = self.record("./prog", "kinds")
        waits = self.waits()
        for name, cause in KINDS.items():
            self.assert_near(waits.of[name], measured[name])
            self.assert_near(waits.by_name(cause, "waiters")[name], measured[name])
        self.assertGreater(waits.of["main"], 0.9 * sum(measured.values()))
        self.assert_near(waits.by_name(KINDS["for_mutex"], "holders")["keep_ledger"], measured["for_mutex"])
        self.assert_near(waits.by_name(KINDS["for_rwlock"], "holders")["keep_index"], measured["for_rwlock"])
        first, partner, child = sorted(waits.data["threads"], key=lambda thread: -thread["life_seconds"])
        self.assert_near(waits.data["elapsed_seconds"], sum(measured.values()))
        self.assert_near(sum(first["parts"].values()), sum(measured.values()))
        self.assert_near(sum(partner["parts"].values()), sum(list(measured.values())[:6]))
        self.assert_near(child["parts"]["sleep"], measured["for_child"])
        line = next(number for number, text in enumerate((SOURCES / "waits.c").read_text().splitlines(), 1) if "with the ledger" in text)
        self.assertIn(f"keep_ledger at waits.c:{line} held it, asleep", self.waits("-f", "for_mutex").data["answer"])

    def test_timed_waits_keep_their_kind_after_a_stop(self):
        self.build(self.source("""#include <linux/futex.h>
            #include <poll.h>
            static pthread_mutex_t lock; static pthread_cond_t news; static int ends[2], word;
            static struct timespec hour = {3600};
            KEEP void *for_condition(void *none) { pthread_mutex_lock(&lock);
                for (;;) pthread_cond_timedwait(&news, &lock, &(struct timespec){time(NULL) + 3600}); }
            KEEP void *for_futex(void *none) { for (;;) syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &hour); }
            KEEP void *for_poll(void *none) { for (;;) poll(&(struct pollfd){ends[0], POLLIN}, 1, 3600000); }
            KEEP void *for_sleep(void *none) { for (;;) sleep(3600); }
            KEEP void *for_raw_sleep(void *none) { for (;;) syscall(SYS_nanosleep, &hour, &(struct timespec){0}); }
            int main(void) {
                void *(*waiters[])(void *) = {for_condition, for_futex, for_poll, for_sleep, for_raw_sleep};
                pipe(ends);
                for (int i = 0; i < 5; i++) pthread_create(&(pthread_t){0}, NULL, waiters[i], NULL);
                for (int i = 0; i < 3; i++) {
                    usleep(100000);
                    system("kill -STOP $PPID; until grep -q '^State:.T' /proc/$PPID/status; do :; done; kill -CONT $PPID");
                }
                sleep(2);
            }"""), "-g", "-pthread", "-w")
        self.record("./prog")
        waits = self.waits()
        expected = {"for_condition": ("condition", "news"), "for_futex": ("other", "the futex word"), "for_poll": ("poll", "pipe (fd 3)"),
                    "for_sleep": ("sleep", ""), "for_raw_sleep": ("sleep", "")}
        longest = {name: max(waits.all, key=lambda cause, name=name: waits.by_name(cause, "waiters").get(name, 0)) for name in expected}
        self.assertEqual(longest, expected)

    def test_a_holder_that_runs_has_its_stack(self):
        self.build(*BUILD)
        self.record("./prog", "busy")
        waits, lock = self.waits(), ("mutex", self.printed.strip())
        holders = waits.by_name(lock, "holders")
        self.assertGreater(holders["compute_inside"], 0.7 * waits.all[lock]["seconds"])
        self.assertNotIn("compute_outside", holders)
        self.assertRegex(self.arctally("report", "--wall").stdout, rf"(?s)mutex {lock[1]}\n.* update at .*running\n +compute_inside at")

    def test_brief_waits_add_up_and_idle_threads_do_not_drown_them(self):
        self.build(*BUILD)
        measured = self.record("./prog", "brief")
        waits = self.waits()
        first = next(thread for thread in waits.data["threads"] if thread["tid"] == thread["pid"])
        # The program's own figure takes in the system call, and the wait for a CPU after it.
        self.assert_between(waits.of["back_off"], 0.85 * measured["back_off"] - first["parts"].get("cpu", 0), 1.1 * measured["back_off"])
        self.assertNotIn("keep_house", waits.data["answer"])

    def test_threads_that_wait_for_a_cpu(self):
        self.build(self.source("""KEEP void *crunch(void *unused) { SPIN(300); return unused; }
            int main(void) { cpu_set_t one = {0}; CPU_SET(sched_getcpu(), &one); sched_setaffinity(0, sizeof one, &one);
                             pthread_t other; pthread_create(&other, NULL, crunch, NULL);
                             crunch(NULL); return pthread_join(other, NULL); }"""))
        self.record("./prog")
        waits = self.waits()
        self.assertGreater(waits.by_name(("cpu", ""), "waiters")["crunch"], 0.5)
        for thread in waits.data["threads"]:
            self.assert_near(thread["parts"]["running"], 0.3)
        self.assertIn("for a CPU", waits.data["answer"])

    def test_descriptors_have_their_peers(self):
        self.build(*BUILD)
        self.record("./prog", "sockets")
        self.assertLessEqual({("read", f"TCP socket to 127.0.0.1:{self.printed.strip()}"), ("read", "Unix socket door")},
                             self.waits().all.keys())
        self.record("sh", "-c", "./prog sleep | cat")
        self.assertIn(("read", "pipe (peer prog)"), self.waits().all)

    def test_a_peer_that_starts_its_program_late_is_named_by_that(self):
        self.build(*BUILD)
        self.record("sh", "-c", "(sleep 0.05; exec ./prog sleep) | cat")
        self.assertIn(("read", "pipe (peer prog)"), self.waits().all)

    def test_an_orphan_is_followed(self):
        self.build(*BUILD)
        measured = self.record("./prog", "orphan")
        waits = self.waits(warnings=True)
        if "left its parent" in "".join(waits.data["warnings"]):
            self.skipTest("Yama hides orphans")
        self.assert_near(waits.of["for_poll"], measured["for_poll"])

    def check_plain_library(self, *options):
        """The buffer is full of return addresses from the calls before."""
        self.library(self.source("""KEEP int dive(int (*next)(), int depth) { return depth ? next(next, depth - 1) + 1 : 0; }
            KEEP int doze(int size) { volatile char fixed[3000] __attribute__((aligned(64))), varying[size];
                                      return usleep(400000) + (fixed[0] = 0) + (varying[0] = 0); }
            int serve(int size) { return dive(dive, 200) + doze(size) - 200; }""", "lib.c"), *options, output="libplain.so", flags=None)
        self.build(self.source("int serve(int); KEEP int ask(int size) { return serve(size) * 2; }"
                               "int main(void) { return ask(100) + ask(5000); }"), "./libplain.so")
        self.record("./prog")
        waits = self.waits()
        self.assertEqual({name for name in ("main", "ask", "serve", "doze", "dive") if waits.of.get(name, 0) > 0.7},
                         {"main", "ask", "serve", "doze"})
        self.assertEqual(waits.of.get("dive", 0), 0)

    def test_a_process_that_forbids_looking_keeps_its_cpu_profile(self):
        self.build(*BUILD)
        # Root may look anyway, unless it gives that up.
        prefix = ["setpriv", "--bounding-set=-sys_ptrace"] if os.geteuid() == 0 else []
        if prefix and not shutil.which("setpriv"):
            self.skipTest("needs setpriv")
        self.assertRegex(self.command(*prefix, "arctally", "record", "--wall", "./prog", "hidden").stderr, "not dumpable.*record as root")
        self.assert_counts(self.report(warnings=True), {"compute_inside": 1, "for_sleep": 1})
        self.assert_near(self.waits(warnings=True).data["threads"][0]["life_seconds"], 0.4)

    def test_plain_record_suggests_it(self):
        self.build(*BUILD)
        self.assertRegex(self.arctally("record", "./prog", "sleep", "sleep").stderr, r"^[^\n]*record --wall[^\n]*\n$")
        self.assertIn("record --wall", self.arctally("report", "--wall", status=1).stderr)
        self.assertNotIn("wait_seconds", self.arctally("report", "--json").stdout)


add_tests(Seeing, Seeing.check_kinds, {f"kinds {options}": options.split() for options in ("-O0", "-O2", "-O2 -static")})
add_tests(Seeing, Seeing.check_plain_library, {f"plain library {options}": options.split() for options in ("-O0", "-O2")})


class Showing(WallTest):
    def setUp(self):
        super().setUp()
        self.build(*BUILD)

    def test_regions_and_switches(self):
        measured = self.record("./prog", "regions")
        inside, everywhere = self.waits("--region", "first"), self.waits()
        self.assert_near(inside.of["for_sleep"], measured["for_sleep"])
        self.assert_near(everywhere.of["for_poll"], measured["for_poll"])
        self.assertEqual((inside.of.get("for_poll", 0), everywhere.of.get("for_epoll", 0)), (0, 0))
        (thread,) = (group for group in self.report("--by", "thread").data["groups"] if group["wait_seconds"])
        self.assertGreater(thread["calls"], 0)

    def test_merge_diff_and_tables(self):
        self.record("./prog", "sleep", output="one")
        self.record("./prog", "sleep", "sleep", output="two")
        one, two = (self.waits("-i", name).of["for_sleep"] for name in ("one", "two"))
        for name, inputs in ("sum", ["one", "two"]), ("other", ["two", "one"]):
            self.arctally("merge", "-o", name, *inputs)
        self.assertEqual(*((self.folder / name / "arctally.total").read_bytes() for name in ("sum", "other")))
        self.assertAlmostEqual(self.waits("-i", "sum").of["for_sleep"], one + two)
        changes = {row["name"]: row["wait_seconds_change"]
                   for row in json.loads(self.arctally("diff", "--json", "one", "two").stdout)["functions"]}
        self.assertAlmostEqual(changes["for_sleep"], two - one)
        self.arctally("diff", "--metric", "wait", "--fail-over", 50, "one", "two", status=1)
        for command in ["report"], ["graph", "for_sleep"], ["annotate", "for_sleep"]:
            self.assertRegex(self.arctally(*command, "-i", "two").stdout, rf"(?s)wait s.* {two:.3f} ")
        self.assertLess(self.report("-i", "two").seconds, 0.1)

    @needs("go")
    def test_exports(self):
        self.record("./prog", "sleep")
        seconds = self.waits().of["for_sleep"]
        folded = self.arctally("export", "-f", "folded", "--metric", "wait").stdout
        self.assertAlmostEqual(sum(map(int, re.findall(r";main;for_sleep;.* (\d+)", folded))) / 1e9, seconds)
        (profile,) = json.loads(self.arctally("export", "-f", "speedscope", "--metric", "wait").stdout)["profiles"]
        self.assert_near(sum(profile["weights"]) / 1e9, seconds)
        self.arctally("export", "-f", "pprof", "-o", "out")
        self.assertRegex(self.command("go", "tool", "pprof", "-top", "-unit=ns", "-sample_index=wait", "out").stdout,
                         rf" {round(seconds * 1e9)}ns .* for_sleep")

    def test_a_live_run_in_top_and_in_a_log(self):
        recorder = self.start("arctally", "record", "--wall", "./prog", *["sleep"] * 1000)
        self.wait_until(lambda: '"wait_seconds": 0.' in self.arctally("report", "--json", status=None).stdout[:200], recorder)
        self.assertRegex(self.arctally("top", "-b", "-n", 2, "-d", 0.7, "-s", "wait").stdout, r"(?s)wait%.* 100\.0 [^\n]*for_sleep")
        self.arctally("snap", "--every", 1, "--count", 2, "log")
        interval = self.waits("-i", "log", "--from", 1, "--to", 2)
        self.assert_between(interval.data["elapsed_seconds"], 0.5, 2.5)
        self.assert_near(interval.of["for_sleep"], interval.data["elapsed_seconds"])
        self.arctally("ctl", "reset")
        time.sleep(0.6)
        self.assertLess(self.waits().data["elapsed_seconds"], self.waits("-i", "log").data["elapsed_seconds"])

    def test_a_damaged_file_is_named(self):
        self.record("./prog", "sleep")
        (file,) = (self.folder / "arctally.data").glob("*.waits")
        file.write_bytes(file.read_bytes()[:-40])
        self.assertIn(file.name, self.arctally("report", status=1).stderr)
