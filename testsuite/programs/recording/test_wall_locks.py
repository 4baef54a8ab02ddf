"""What `record --wall` calls a futex, and who it says holds a lock. Each wait lasts until the profile shows it."""
import json
import re
import subprocess
import time

from harness import ProgramTest, add_tests, native_only, short_name

DEADLINE_SECONDS = 120


def facts_of(data):
    """Each is (waiter, kind, object), or (waiter, holder, whether that is an estimate)."""
    names = {function["id"]: short_name(function["name"]) for function in data.get("functions", [])}
    facts = set()
    for wait in data.get("waits", []):
        for waiter in (names[row["function"]] for row in wait["waiters"]):
            facts.add((waiter, wait["kind"], wait["object"]))
            facts |= {(waiter, short_name(frame["name"]), hold["estimated"]) for hold in wait["holds"] for frame in hold["stack"]}
    return facts


@native_only
class HeldWaitTest(ProgramTest):
    def build_locks(self, *options):
        self.build("locks.cc", "-std=c++20", "-g", "-pthread", *options)
        trial = self.run_program("wrappers", status=None, env={"ARCTALLY_DIR": "trial"})
        if "Enable multithreading" in trial.stderr:
            self.skipTest("this toolchain's static C++ library cannot start threads")

    def record_until(self, expected, *arguments, waiter="main", patterns=()):
        """Also waits for the waiter's report to have the patterns. Returns all the facts of the finished profile."""
        recorder = self.start("arctally", "record", "--wall", "./prog", *arguments, stdin=subprocess.PIPE)
        deadline = time.monotonic() + DEADLINE_SECONDS
        while True:
            time.sleep(0.2)
            facts = facts_of(json.loads(self.arctally("report", "--wall", "--json", status=None).stdout or "{}"))
            self.text = self.arctally("report", "--wall", "-f", waiter, env={"COLUMNS": "300"}, status=None).stdout
            unmatched = [pattern for pattern in patterns if not re.search(pattern, self.text)]
            if (expected <= facts and not unmatched) or time.monotonic() > deadline or recorder.poll() is not None:
                break
        self.assertEqual(unmatched, [], self.text)
        errors = recorder.communicate("", timeout=DEADLINE_SECONDS)[1]
        self.assertEqual(recorder.returncode, 0, errors)
        facts = facts_of(self.report("--wall", warnings=True).data)
        missing = expected - facts
        self.assertEqual(missing, set(), [fact for fact in facts if fact[0] in {waiter for waiter, *_ in missing}])
        return facts


class Futexes(HeldWaitTest):
    def check_kinds(self, *options):
        self.build_locks(*options)
        objects = {"for_latch": "the latch done", "for_atomic": "the atomic level", "for_wide_atomic": "an unnamed atomic",
                   "for_futex": "the futex words+4", "for_barrier": "an unnamed barrier", "for_semaphore": "the semaphore tickets",
                   "for_once": "the once flag once", "for_static": "the static's guard variable for lazy_value()::value",
                   "for_posix_semaphore": "the semaphore slots", "for_posix_barrier": "the barrier meeting"}
        facts = self.record_until({(waiter, "other", name) for waiter, name in objects.items()} |
                                  {("for_future", "condition", "of a future")}, "futexes")
        self.assertEqual({name for _, kind, name in facts if kind == "mutex"} & {"done", "level", "words", "words+4"}, set())

    def test_joins_from_plain_code(self):
        """The second is as glibc 2.43 makes it: on a state of 2, which lies 856 bytes past the thread's ID."""
        self.library(self.source(r"""#include <linux/futex.h>
            static struct { long before[88]; void *next, *previous; int tid; char rest[852]; int state; } descriptor, stranger;
            static void *list[2];
            KEEP void in_old_join(pthread_t thread) { pthread_join(thread, NULL); }
            static inline __attribute__((always_inline)) void await(int *state) {
                for (*state = 2;;) {
            #ifdef __x86_64__
                    long result = SYS_futex;
                    __asm__ volatile("xor %%r10d, %%r10d; mov $-1, %%r9d; syscall" : "+a"(result)
                                     : "D"(state), "S"(FUTEX_WAIT_BITSET), "d"(2) : "rcx", "r9", "r10", "r11", "memory");
            #else
                    __asm__ volatile("mov x0, %0; mov x1, %1; mov x2, 2; mov x3, 0; mov x5, -1; mov x8, %2; svc 0"
                                     : : "r"(state), "i"(FUTEX_WAIT_BITSET), "i"(SYS_futex) : "x0", "x1", "x2", "x3", "x5", "x8", "memory");
            #endif
                }
            }
            KEEP void in_new_join(void) {
                descriptor.next = descriptor.previous = list; list[0] = list[1] = &descriptor.next; descriptor.tid = getpid();
                await(&descriptor.state); }
            KEEP void in_no_join(void) { stranger.next = stranger.previous = list; stranger.tid = getpid(); await(&stranger.state); }
            """, "lib.c"), output="libplain.so", flags=None)
        self.build(self.source("""void in_old_join(pthread_t), in_new_join(void), in_no_join(void);
            KEEP void *for_old(void *first) { in_old_join((pthread_t)first); return NULL; }
            KEEP void *for_new(void *unused) { in_new_join(); return unused; }
            KEEP void *for_none(void *unused) { in_no_join(); return unused; }
            int main(void) { pthread_t thread; pthread_create(&thread, NULL, for_old, (void *)pthread_self());
                             pthread_create(&thread, NULL, for_new, NULL); pthread_create(&thread, NULL, for_none, NULL);
                             return getchar() != EOF; }"""), "./libplain.so")
        self.record_until({("for_old", "join", "a thread"), ("for_new", "join", "a thread"),
                           ("for_none", "other", "the futex stranger+1576")})


class Holders(HeldWaitTest):
    def check_kinds(self, *options):
        self.build_locks(*options)
        named = ["inheriting", "robust", "timed", "recursive"]
        facts = self.record_until({(f"for_{lock}", "mutex", lock) for lock in named} |
                                  {(f"for_{lock}", f"hold_{lock}", False) for lock in [*named, "across"]} |
                                  {("for_shared", "rwlock", "shared"), ("for_shared", "hold_shared", True)}, "locks",
                                  waiter="for_shared", patterns=[r"hold_shared\(\) at locks.cc:\d+ held it, .*by estimate"])
        self.assertEqual({name for waiter, name, _ in facts if waiter == "for_shared" and name.startswith(("hold_", "stand_by"))},
                         {"hold_shared"})

    def test_a_reader_that_runs(self):
        self.build_locks()
        facts = self.record_until({("for_busy", "hold_busy", True), ("for_busy", "compute", True)}, "running reader")
        self.assertNotIn(("for_busy", "stand_by", True), facts)

    def check_wrappers(self, *options):
        self.build_locks(*options)
        self.record_until({("for_front", "hold_front", False)}, "wrappers", waiter="for_front", patterns=[
            r"mutex +front, in for_front\(\) at locks.cc", r"hold_front\(\) at locks.cc:\d+ held it",
            r"descend<1>.*\n +\.\.\.\n +hold_front\(\) at locks.cc"])
        self.assertNotRegex(self.text, "Door|Visit")

    def test_a_holder_that_runs_a_hundred_calls_below_the_lock(self):
        self.build_locks()
        self.record_until({("for_back", "compute", False)}, "deep", waiter="for_back",
                          patterns=[r"running\n +compute\(\).*\n(.*descend.*\n){3} +\.\.\.\n +hold_back\(\)"])


class LateName(HeldWaitTest):
    def test_a_name_given_after_the_last_look(self):
        self.build(self.source("""#include <poll.h>
            KEEP void *for_input(void *name) {
                while (poll(&(struct pollfd){0, POLLIN, 0}, 1, 0) == 0) usleep(20000);
                pthread_setname_np(pthread_self(), name); return NULL; }
            int main(void) { pthread_t thread; pthread_create(&thread, NULL, for_input, "late"); return pthread_join(thread, NULL); }"""))
        self.record_until({("main", "join", "a thread"), ("for_input", "sleep", "")})
        self.assertEqual({thread["thread_name"] for thread in self.report("--wall", warnings=True).data["threads"]}, {"prog", "late"})


class ThreadNames(ProgramTest):
    def check_names(self, *options):
        self.build(self.source("""#include <sys/prctl.h>
            KEEP void *by_library(void *name) { return (void *)(long)pthread_setname_np(pthread_self(), name); }
            KEEP void *by_prctl(void *name) { return (void *)(long)prctl(PR_SET_NAME, name); }
            KEEP void *by_number(void *name) { return (void *)syscall(SYS_prctl, PR_SET_NAME, name); }
            KEEP void *in_vain(void *name) { by_library("kept"); return by_library(name); }
            KEEP void *by_child(void *name) { by_library("parent");
                                              if (!vfork()) _exit(prctl(PR_SET_NAME, name));
                                              return (void *)(long)(wait(NULL) < 0); }
            static void run(void *(*function)(void *), char *name) {
                pthread_t thread; void *result;
                pthread_create(&thread, NULL, function, name); pthread_join(thread, &result); printf("%ld ", (long)result); }
            int main(void) { run(by_library, "one"); run(by_prctl, "two, which is too long"); run(by_number, "three");
                             run(in_vain, "four, which is too long"); run(by_child, "child"); }"""), *options)
        self.assertEqual(self.run_program().stdout, "0 0 0 34 0 ")
        names = {group.get("thread_name") for group in self.report("--by", "thread", warnings=True).data["groups"]}
        self.assertLessEqual({"one", "two, which is t", "three", "kept", "parent"}, names)


BUILDS = {options: options.split() for options in ("-O0", "-O2", "-O2 -static")}
add_tests(Futexes, Futexes.check_kinds, BUILDS)
add_tests(Holders, Holders.check_kinds, {f"kinds {name}": options for name, options in BUILDS.items()})
add_tests(Holders, Holders.check_wrappers, {f"wrappers {name}": options for name, options in BUILDS.items()})
add_tests(ThreadNames, ThreadNames.check_names, {"dynamic": [], "static": ["-static"]})
