"""`record --heap` and `report --heap`. The figures follow from each program's construction."""
import ctypes.util
import json
import re
import signal

from harness import CXX, EMULATOR, INCLUDE, PLUGIN, SOURCES, SPECS, add_tests, native_only, needs, short_name
from servant import WakingTest

ON = {"ARCTALLY_HEAP": "on"}
MARKED = {found[1]: number for number, line in enumerate((SOURCES / "heap_users.cc").read_text().splitlines(), 1)
          if (found := re.search(r"; // (holds the peak|leaks)$", line))}
LEAKER = """void *volatile kept;
    KEEP void load(void) { for (int i = 0; i < 5000; i++) kept = malloc(2000); }
    KEEP void serve(void) { for (int i = 0; i < 1000; i++) { free(kept = malloc(5000));
        kept = malloc(1000); } }
    """


class HeapTest(WakingTest):
    def heap(self, key, *arguments, **options):
        rows = self.report(*arguments, **options).data["functions"]
        return {short_name(row["name"]): row[key] for row in rows if row[key]}

    def assert_near(self, value, expected, share=0.06):
        self.assert_between(value, expected * (1 - share), expected * (1 + share))

    def run_source(self, text, *arguments, name="p.c", **options):
        self.build(self.source("#include <errno.h>\nvoid *volatile kept;\n" + text, name), "-g", "-w", "-pthread", INCLUDE, *arguments)
        return self.run_program(env=ON, **options)


class Allocators(HeapTest):
    def check_allocator(self, flags, options, preloaded=None):
        self.write("probe.cc", "int main() {}")
        if self.command(*CXX, "probe.cc", *(word for word in options if "plugin" not in word), status=None).returncode or (
                preloaded and (EMULATOR or not ctypes.util.find_library(preloaded))):
            self.skipTest("needs that allocator")
        self.build("heap_users.cc", "-g", "-std=c++17", *options, flags=flags)
        runner = ["env", f"LD_PRELOAD={ctypes.util.find_library(preloaded)}"] if preloaded else EMULATOR
        self.arctally("record", "--heap", *runner, "./prog")
        allocations, sizes = self.heap("allocations"), self.heap("allocated_bytes")
        self.assertEqual((allocations["main"], sizes["main"]), (300000 + 4001 + 8000 + 12, 30_000_000 + 40_096_000 + 8_000_000 + 6556))
        self.assert_near(allocations["churn"], 300000)
        self.assert_near(self.heap("temporaries")["churn"], 300000)
        peak, leaked = self.heap("peak_bytes"), self.heap("leaked_bytes")
        self.assert_near(peak["hoard"], 40_096_000)
        self.assert_near(leaked["leak"], 8_000_000)
        self.assertEqual(({"churn", "leak"} & peak.keys(), {"churn", "hoard", "every_kind"} & leaked.keys()), (set(), set()))

    def test_an_unknown_allocator_gives_a_warning_and_no_zeros(self):
        self.run_source("""static char room[1 << 20]; static size_t used;
            void *malloc(size_t size) { return room + (used += size / 16 * 16 + 16) - size / 16 * 16 - 16; }
            void free(void *block) {}
            int main(void) { kept = malloc(10); }""", "-fno-builtin")
        report = self.report(warnings=True)
        self.assertRegex("".join(report.warnings), "allocator that could not be seen")
        self.assertNotIn("allocations", report.data)
        self.assertIn("could not be seen", self.arctally("report", "--heap", status=1).stderr)

    def test_it_is_off_by_default(self):
        self.build("heap_users.cc", "-std=c++17")
        self.run_program()
        self.assertIn("record --heap", self.arctally("report", "--heap", status=1).stderr)


add_tests(Allocators, Allocators.check_allocator, {
    "glibc": (SPECS, []), "the plugin alone": (PLUGIN, []), "static": (SPECS, ["-static"]), "static PIE": (SPECS, ["-static-pie"]),
    "blocks mode": (SPECS, ["-fplugin-arg-arctally-mode=blocks"]), "dormant": (SPECS, ["-fplugin-arg-arctally-dormant"]),
    **{f"{name} linked": (SPECS, [f"-l{name}"]) for name in ("jemalloc", "tcmalloc_minimal", "mimalloc")},
    **{f"{name} preloaded": (SPECS, [], name) for name in ("jemalloc", "tcmalloc_minimal", "mimalloc")},
    **{f"{name} in the executable": (SPECS, [f"-l:lib{name}.a"]) for name in ("jemalloc_pic", "tcmalloc_minimal")},
    "static with jemalloc": (SPECS, ["-static", "-ljemalloc"])})


class Promises(HeapTest):
    def test_the_program_gets_the_same_blocks_and_errno(self):
        self.build(self.source("""#include <errno.h>
            #include <malloc.h>
            int main(void) {
                static char *blocks[500]; char *first = malloc(1); long sum = 0;
                for (int i = 0; i < 20000; i++) {
                    char **at = &blocks[i * 7919 % 500];
                    errno = 5;
                    if (i % 3) *at = realloc(*at, i % 900 + 1); else { free(*at); *at = calloc(i % 50 + 1, 8); }
                    sum = sum * 31 + (*at - first) + errno + malloc_usable_size(*at);
                }
                printf("%ld %p", sum, realloc(first, -1ul / 2)); printf(" %d\\n", errno);
            }"""), "-w", "-fwrapv")
        self.assertEqual(self.run_program(env=ON).stdout, self.run_program().stdout)

    def test_a_failed_realloc_keeps_its_block_and_a_thrown_new_counts_nothing(self):
        self.run_source("""KEEP void holds() { kept = malloc(70000); kept = realloc(kept, -1ul / 2); }
            KEEP void shrinks() { kept = realloc(kept = malloc(900000), 50); }
            KEEP void throws() { try { kept = new char[-1ul / 4]; } catch (...) {} }
            int main() { throws(); holds(); shrinks(); }""", name="p.cc")
        leaked = self.heap("leaked_bytes")
        self.assertEqual((leaked["holds"], leaked["shrinks"], leaked.get("throws")), (70000, 50, None))
        self.assertLess(self.heap("allocated_bytes")["throws"], 1000)

    def test_threads_free_each_other_s_blocks(self):
        self.run_source("""static void *_Atomic slots[64];
            KEEP void *swap(void *unused) { for (int i = 0; i < 200000; i++)
                free(__atomic_exchange_n(&slots[i % 64], malloc(100), __ATOMIC_ACQ_REL)); }
            int main(void) { pthread_t threads[4];
                for (int i = 0; i < 4; i++) pthread_create(&threads[i], 0, swap, 0);
                for (int i = 0; i < 4; i++) pthread_join(threads[i], 0);
                for (int i = 0; i < 64; i++) free(slots[i]); }""")
        self.assertEqual((self.heap("allocations")["swap"], self.heap("leaked_bytes").get("swap")), (800000, None))
        self.assertEqual([group["allocations"] for group in self.report("--by", "thread").data["groups"]].count(200000), 4)

    def test_temporaries_neither_inflate_the_peak_nor_hide_a_leak(self):
        self.run_source("""KEEP void churn() { delete[] (char *)(kept = new char[65536]); }
            KEEP void leak() { kept = new char[1000]; }
            int main() { for (int i = 0; i < 500000; i++) { churn(); if (i % 100 == 0) leak(); } }""", name="p.cc")
        peak, leaked = self.heap("peak_bytes"), self.heap("leaked_bytes")
        self.assert_near(leaked["leak"], 5_000_000)
        self.assert_near(peak["main"], 5_065_536)
        self.assertEqual((peak.get("churn", 65536), leaked.get("churn")), (65536, None))

    def test_short_threads_weigh_no_more_than_they_hold(self):
        self.run_source("""KEEP void *brief(void *unused) { for (int i = 0; i < 10; i++) kept = malloc(1000); }
            int main(void) { pthread_t thread;
                for (int i = 0; i < 4000; i++) { pthread_create(&thread, 0, brief, 0); pthread_join(thread, 0); } }""")
        self.assert_near(self.heap("leaked_bytes", warnings=bool(EMULATOR))["brief"], 40_000_000)

    def test_a_library_that_takes_another_s_place_gets_its_own(self):
        self.source("""void *volatile kept; KEEP void WORK(void) { for (int i = 0; i < 100000; i++) free(kept = malloc(100)); }
            void enter(void) { WORK(); __asm__ volatile(""); }""", "library.c")
        for name in "first", "other":
            self.library("library.c", f"-DWORK={name}", output=f"{name}.so", flags=None)
        self.run_source("""#include <dlfcn.h>
            int main(void) { for (volatile int i = 0; i < 2; i++) { void *library = dlopen(i ? "./other.so" : "./first.so", RTLD_NOW);
                ((void (*)(void))dlsym(library, "enter"))(); dlclose(library); } }""")
        for key, each in ("allocations", 1), ("allocated_bytes", 100):
            for name in "first", "other":
                self.assert_near(self.heap(key).get(name, 0), 100000 * each)

    def test_an_array_of_variable_length_hides_no_caller(self):
        """The array makes up for the callers' frames, and still holds the other's return address."""
        self.run_source("""KEEP void *note(int room) { char array[room]; __asm__ volatile("" : : "r"(array)); return kept = malloc(1000); }
            KEEP void tidy(void) { volatile char more[256]; more[0] = 0; free(note(16 + more[0])); }
            KEEP void leaky(void) { note(16 + *(volatile int *)&errno * 0 + 256); __asm__ volatile(""); }
            void (*volatile steps[])(void) = {tidy, leaky};
            int main(void) { for (int i = 0; i < 100000; i++) steps[i & 1](); }""")
        self.assertNotIn("tidy", self.heap("leaked_bytes"))
        self.assert_near(self.heap("allocations")["leaky"], 50000, 0.15)

    @native_only
    def test_sampling_goes_on_after_a_handler_has_jumped_out(self):
        """The allocator is one that can be left at any point."""
        self.source("""#include <stddef.h>
            static char room[1 << 28], *next = room;
            void *malloc(size_t size) { return size == 4096 ? room : (next += size + 15 & -16ul) - (size + 15 & -16ul); }
            void free(void *block) {}
            void *calloc(size_t count, size_t size) { return malloc(count * size); }
            void *realloc(void *block, size_t size) { return __builtin_memmove(malloc(size), block ? block : room, size); }""", "bump.c")
        self.library("bump.c", "-fno-builtin", "-w", output="bump.so", flags=None)
        self.run_source("""#include <setjmp.h>
            #include <sys/time.h>
            static sigjmp_buf out; static volatile int jumps;
            static void jump(int signal) { siglongjmp(out, 1); }
            KEEP void after(void) { for (int i = 0; i < 20000; i++) kept = malloc(1000); }
            int main(void) {
                signal(SIGALRM, jump); sigsetjmp(out, 1);
                if (jumps++ < 40) for (setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 500}}, 0);;) free(kept = malloc(4096));
                after();
            }""", "./bump.so")
        self.assert_near(self.heap("leaked_bytes", warnings=True)["after"], 20_000_000)

    def test_long_stacks_that_differ_only_far_out_are_told_apart(self):
        self.run_source("""KEEP void down(int depth) { if (depth) down(depth - 1); else kept = malloc(1000); kept = 0; }
            KEEP void first(void) { for (int i = 0; i < 100; i++) down(80); }
            KEEP void second(void) { for (int i = 0; i < 20000; i++) down(80); }
            int main(void) { first(); second(); kept = 0; }""")
        self.assert_near(self.heap("leaked_bytes")["second"], 20_000_000)

    @native_only
    def test_a_fiber_where_a_larger_one_was_is_not_read_past_its_top(self):
        self.run_source("""#include <ucontext.h>
            static ucontext_t back, fiber; static size_t size;
            KEEP void inner(void) { volatile char room[size]; room[0] = 1; for (int i = 0; i < 100; i++) free(kept = malloc(5000)); }
            KEEP void outer(void) { inner(); kept = 0; }
            int main(void) { char *stack = mmap(0, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
                for (size_t top = 1 << 20; top >= 1 << 19; top /= 2) {
                    size = top - 200000; mprotect(stack + top, (1 << 20) - top, PROT_NONE);
                    getcontext(&fiber); fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = top}; fiber.uc_link = &back;
                    makecontext(&fiber, outer, 0); swapcontext(&back, &fiber); } }""")
        self.assertEqual(self.heap("allocations")["inner"], 200)

    @native_only
    def test_many_threads_make_a_peak_together(self):
        self.run_source("""static pthread_barrier_t all;
            KEEP void *connection(void *unused) { void *block = kept = malloc(20000); pthread_barrier_wait(&all); free(block); }
            int main(void) { pthread_t threads[400]; free(kept = malloc(4000000)); pthread_barrier_init(&all, 0, 400);
                for (int i = 0; i < 400; i++) pthread_create(&threads[i], 0, connection, 0);
                for (int i = 0; i < 400; i++) pthread_join(threads[i], 0); }""")
        self.assert_near(self.heap("peak_bytes")["connection"], 8_000_000)

    def test_a_deep_recursion_keeps_its_callers(self):
        self.run_source("""KEEP void down(int depth) { kept = malloc(3000); if (depth) down(depth - 1); kept = 0; }
            int main(void) { down(50000); }""")
        self.assertEqual(self.heap("allocations")["main"], 50001)

    def test_a_child_s_free_leaves_its_parent_s_block(self):
        self.run_source("""KEEP void before(void) { kept = malloc(70000); }
            KEEP void in_child(void) { free(kept); kept = malloc(30000); }
            int main(void) { before(); if (!fork()) { in_child(); _exit(0); } wait(0); }""")
        leaked = self.heap("leaked_bytes")
        self.assertEqual((leaked["before"], leaked["in_child"]), (70000, 30000))

    def test_a_killed_process_shows_who_held_the_memory(self):
        self.run_source(LEAKER + "int main(void) { load(); raise(SIGKILL); }", status=-signal.SIGKILL)
        self.assert_near(self.heap("leaked_bytes", cut_short=True)["load"], 10_000_000)

    def test_the_profile_does_not_grow_with_the_allocations(self):
        sizes = []
        self.environment["ARCTALLY_SIGNAL"] = "none"  # samples of time do grow with the run
        for count in 100_000, 10_000_000:
            self.run_source(f"int main(void) {{ for (int i = 0; i < {count}; i++) free(kept = malloc(50)); }}")
            sizes.append(sum(path.stat().st_size for path in (self.folder / "arctally.data").iterdir()))
        self.assertLess(sizes[1], 2 * sizes[0])

    @native_only
    @needs("valgrind")
    def test_the_totals_are_dhat_s(self):
        text = """int main(int argc, char **argv) { char *line = 0; size_t size = 0;
            FILE *file = fopen("p.c", "r"); while (getline(&line, &size, file) > 0) asprintf(&argv[0], "%s", line);
            fclose(file); }"""
        self.run_source(text)
        self.build("p.c", "-w", flags=None, output="plain")
        said = self.command("valgrind", "--tool=dhat", "./plain").stderr.replace(",", "")
        data = self.report().data
        self.assertIn(f" {data['allocated_bytes']} bytes in {data['allocations']} blocks", said)


class Views(HeapTest):
    def profile(self):
        self.build("heap_users.cc", "-g", "-std=c++17")
        self.run_program(env=ON)

    def test_the_report_leads_with_the_answer(self):
        self.profile()
        first, second = self.arctally("report", "--heap").stdout.splitlines()[:2]
        self.assertRegex(first, rf"^the heap peaked at (3[89]|4[012])\.\d MB after \d+\.\d\d s; "
                         rf"(99|100)% .* hoard\(\) at heap_users.cc:{MARKED['holds the peak']}$")
        self.assertRegex(second, rf"^[78]\.\d\d MB was not freed; .* leak\(\) at heap_users.cc:{MARKED['leaks']}$")
        data = self.report("--heap").data
        self.assertEqual((data["answer"], data["heap_lines"][0]["line"]), (first, MARKED["holds the peak"]))
        self.assertEqual((max(step["bytes"] for step in data["heap_curve"]), data["heap_curve"][-1]["bytes"]), (data["peak_bytes"], 0))

    def test_the_curve_shows_what_is_held_while_nothing_is_allocated(self):
        self.run_source("""int main(void) { free(kept = malloc(50000000)); usleep(300000);
            if (!fork()) { kept = malloc(30000000); usleep(300000); _exit(0); }
            wait(0); kept = malloc(10000000); usleep(300000); }""")
        curve = self.report("--heap").data["heap_curve"]
        lasting = [step["bytes"] for step, following in zip(curve, curve[1:]) if following["seconds"] - step["seconds"] > 0.25]
        self.assertEqual([size for size in lasting if size], [30_000_000, 10_000_000])

    def test_other_readers_have_the_metrics(self):
        self.profile()
        whole = self.report().data
        self.assertRegex(self.arctally("annotate", "leak", env={"COLUMNS": "200"}).stdout, r"\?8\.00 MB.*// leaks")
        self.assertRegex(self.arctally("graph", "hoard").stdout, r"peak \?(3[89]|4[012])\.\d MB")
        folded = self.arctally("export", "-f", "folded", "--metric", "bytes").stdout
        self.assertEqual(sum(int(line.split()[-1]) for line in folded.splitlines()), whole["allocated_bytes"])
        self.arctally("merge", "-o", "merged", "arctally.data")
        self.assertEqual(self.heap("peak_bytes", "-i", "merged"), self.heap("peak_bytes"))
        self.arctally("record", "-o", "without", *EMULATOR, "./prog")
        self.arctally("merge", "-o", "mixed", "merged", "without")
        self.assertIn("processes whose allocations were not counted: 1", self.report("-i", "mixed", warnings=True).warnings)

    @needs("go")
    def test_pprof_reads_it_as_a_heap_profile(self):
        self.profile()
        self.arctally("export", "-f", "pprof", "-o", "out.pb.gz")
        for kind, key in ("alloc_objects", "allocations"), ("alloc_space", "allocated_bytes"), ("inuse_space", "leaked_bytes"):
            unit = [] if kind == "alloc_objects" else ["-unit=B"]
            self.assertRegex(self.command("go", "tool", "pprof", "-top", f"-sample_index={kind}", *unit, "out.pb.gz").stdout,
                             rf"of {self.report().data[key]}B? total")
        blocks = re.search(r"of (\d+) total", self.command("go", "tool", "pprof", "-top", "-inuse_objects", "out.pb.gz").stdout)
        self.assert_near(int(blocks[1]), 8000, 0.1)

    def test_the_gate_judges_allocations_per_iteration(self):
        for name, rounds, extra in ("old", 1000, 0), ("longer", 3000, 0), ("worse", 500, 1):
            self.run_source(f"""#include <arctally.h>
                KEEP void step(void) {{ free(kept = malloc(10));
                    if ({extra}) free(kept = malloc(10)); }}
                int main(void) {{ arctally_region_begin("b"); for (int i = 0; i < {rounds}; i++) step();
                    arctally_region_iterations({rounds}); arctally_region_end(); }}""")
            self.arctally("record", "--heap", "-o", name, *EMULATOR, "./prog")
        for metric, amount in ("allocations", 1000), ("bytes", 10000):
            self.arctally("diff", "--fail-over", 2, "--metric", metric, "old", "longer")
            failed = self.arctally("diff", "--json", "--fail-over", 2, "--metric", metric, "old", "worse", status=1)
            verdict = json.loads(failed.stdout)["fail_over"]
            self.assertEqual((verdict["before"], verdict["after"], verdict["lines"][0]["line"]), (amount, 2 * amount, 18), verdict)


@native_only
class Services(HeapTest):
    def service(self, **options):
        self.build_dormant(LEAKER + """static void *early[100];
            int main(void) { load(); for (int i = 0; i < 100; i++) early[i] = malloc(50000);
                EACH_REQUEST { if (byte == 'f') for (int i = 0; i < 100; i++) free(early[i]); else serve(); } }""", "-w")
        return self.serve(**options)

    def test_a_running_process_s_leak_is_named_by_its_line(self):
        child = self.service()
        for requests in "xxf", "xxxx":
            recorder = self.record("--heap", "-p", child.pid)
            self.ask(child, requests)
            self.end_recording(recorder)
            data = self.report("-i", "profile", "--heap", "--sort", "leaked").data
            self.assertEqual((data["allocations"], data["heap_lines"][0]["line"]), (2000 * requests.count("x"), 19))
            self.assert_near(data["leaked_bytes"], 1_000_000 * requests.count("x"))
        recorder = self.record("-p", child.pid)
        self.ask(child)
        self.end_recording(recorder)
        self.assertNotIn("allocations", self.report("-i", "profile").data)
        self.assert_ends_well(child)

    def check_waking(self, *options):
        if options and not ctypes.util.find_library(options[0][2:]):
            self.skipTest("needs that allocator")
        self.build_dormant("""void *volatile kept; void *(*volatile take)(size_t); void (*volatile give)(void *);
            static void *busy(void *unused) { for (;;) give(realloc(calloc(1, 24), 48)); }
            KEEP void frees(void) { static void *all[1000];
                for (int i = 0; i < 1000; i++) all[i] = malloc(3000);
                for (int i = 0; i < 1000; i++) give(all[i]); }
            KEEP void leaks(void) { for (int i = 0; i < 1000; i++) kept = take(3000); }
            int main(void) { pthread_t thread; mmap(0, 8ul << 30, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
                take = malloc; give = free; pthread_create(&thread, 0, busy, 0);
                EACH_REQUEST { frees(); leaks(); if (take != malloc || give != free) return 1; } }""", "-w", "-fno-builtin", *options)
        child = self.serve()  # with all addresses below its libraries taken
        for _ in range(2):
            recorder = self.record("--heap", "-p", child.pid)
            self.ask(child)
            self.end_recording(recorder)
            leaked = self.heap("leaked_bytes", "-i", "profile", warnings=True)
            self.assertEqual((leaked["leaks"], leaked.get("frees")), (3_000_000, None))
        self.assert_ends_well(child)

    def test_a_log_shows_whose_live_bytes_grow_and_fall(self):
        child = self.service(env={**ON, "ARCTALLY_DIR": "profile"})
        for requests in "", "xx", "fxx":
            self.ask(child, requests)
            if "f" in requests:
                self.ctl("reset", "-i", "profile")
            self.arctally("snap", "-i", "profile", "log")
        grown = self.heap("leaked_bytes", "-i", "log", "--from", 1, "--to", 3)
        self.assertNotIn("load", grown)
        self.assert_near(grown["serve"], 4_000_000)
        self.assert_near(self.heap("leaked_bytes", "-i", "log", "--from", 1, "--to", 2)["serve"], 2_000_000)
        by_snapshot = [group["leaked_bytes"] for group in self.report("-i", "log", "--by", "snapshot").data["groups"]]
        self.assertEqual([round(size / 1e6) for size in by_snapshot], [10, 2, 2])
        self.assert_near(self.report("-i", "log").data["leaked_bytes"], 14_000_000)
        self.assertRegex(self.arctally("report", "--heap", "-i", "log", "--from", 1).stdout, r"live bytes grew by .* serve at p.c:19")

    def test_top_puts_the_growing_function_first(self):
        child = self.service(env={**ON, "ARCTALLY_DIR": "profile"})
        top = self.start("arctally", "top", "-i", "profile", "--sort", "leaked", "-d", 0.05, "-l", 1)
        self.wait_until(lambda: self.ask(child) or re.search(r"\?[\d.]+ [kM]B .* serve$", top.stdout.readline()))

    def test_since_chooses_live_bytes_by_their_age(self):
        self.run_source(LEAKER + "int main(void) { load(); usleep(600000); serve(); }")
        curve = self.report("--heap").data["heap_curve"]
        start, end = max(zip(curve, curve[1:]), key=lambda pair: pair[1]["seconds"] - pair[0]["seconds"])
        grown = self.heap("leaked_bytes", "--since", (start["seconds"] + end["seconds"]) / 2, warnings=True)
        self.assertNotIn("load", grown)
        self.assert_near(grown["serve"], 1_000_000)


add_tests(Services, Services.check_waking, {
    "pointers that were kept before the waking are seen and stay equal": (),
    **{f"waking with {name}": (f"-l{name}",) for name in ("jemalloc", "tcmalloc_minimal", "mimalloc")}})
