"""Blocks mode's count of the work in the C library's string, memory and allocation functions."""
import pathlib
import re
import unittest

from blocks_case import BLOCKS, BlocksTest
from harness import EMULATOR, INCLUDE, IS_X86, PLUGIN, SPECS, aarch64_only, add_tests, native_only, needs, short_name, x86_only

HAS_AVX2 = " avx2" in pathlib.Path("/proc/cpuinfo").read_text()
FUNCTIONS = 42  # in library_calls.c
FILLER = "static volatile long sink; KEEP void rest(void) { for (long i = 0; i < 3000000; i++) sink += i; }\n"


class WorkTest(BlocksTest):
    def work(self, *arguments, key="library_instructions"):
        return {short_name(row["name"]): row[key] for row in self.report(*arguments).data["functions"] if row[key]}


class Weights(WorkTest):
    def compare_with_callgrind(self, size):
        self.build("library_calls.c", "-fno-builtin", "-Wl,-z,now", flags=None, output="plain")
        self.command("valgrind", "-q", "--tool=callgrind", "--compress-strings=no", "--callgrind-out-file=out", "./plain", size)
        theirs = {name: sum(map(int, re.findall(r"calls=.*\n\S+ (\d+)", costs))) for name, costs in
                  re.findall(r"\nfn=(of_\w+)\n((?:.+\n)*)", (self.folder / "out").read_text())}
        self.build("library_calls.c", "-fno-builtin", BLOCKS)
        self.run_program(size)
        ours = self.work()
        self.assertEqual((len(theirs), ours.keys()), (FUNCTIONS, theirs.keys()))
        self.assertEqual([name for name, count in theirs.items() if abs(ours[name] - count) > max(1200, count / 4)], [])

    @native_only
    @x86_only
    @needs("valgrind")
    @unittest.skipUnless(HAS_AVX2, "the weights are those of AVX2")
    def test_each_function_is_near_callgrind(self):
        if "2.36" not in self.command("ldd", "--version").stdout:
            self.skipTest("the weights are those of glibc 2.36")
        for size in 20, 1500:
            self.compare_with_callgrind(size)

    def check_allocations(self, *options):
        self.require_flags(*options)
        self.build(self.source("""#define TIMES(name, call) KEEP void name(void) { for (int i = 0; i < 1000; i++) free(call); }
            TIMES(small, malloc(32)) TIMES(large, malloc(2000)) TIMES(aligned, aligned_alloc(16, 32))
            TIMES(resized, realloc(NULL, 32)) TIMES(of_array, reallocarray(NULL, 4, 8))
            TIMES(nothing, NULL)
            KEEP void together(void) {
                static void *blocks[1000];
                for (int i = 0; i < 1000; i++) blocks[i] = malloc(32);
                for (int i = 0; i < 1000; i++) free(blocks[i]); }
            int main(void) { small(); large(); aligned(); resized(); of_array(); together(); nothing(); }
            """), BLOCKS, "-fno-builtin", *options)
        self.run_program()
        work = self.work()
        self.assertEqual({work[name] for name in ("aligned", "resized", "of_array", "together")}, {work["small"]})
        self.assert_between(work["large"] / work["small"], 1.5, 2.5)  # callgrind has 2.35
        self.assertEqual(work["nothing"], 4000)  # as callgrind has

    def check_link(self, flags, *options):
        self.require_flags(*options)
        if re.search("-static|FORTIFY", "".join(options)) and not IS_X86:
            self.skipTest("here the C library calls many of its own functions through no slot")
        self.build("library_calls.c", "-fno-builtin", BLOCKS, *options, flags=flags)
        works = []
        for size in 2000, 20000:
            self.run_program(size)
            works.append({name: work for name, work in self.work().items() if name.startswith("of_")})
        self.assertEqual(len(works[0]), FUNCTIONS - ("-static" in "".join(options)))  # memmem has no slot there
        self.assertEqual([name for name, work in works[0].items() if not 7 < works[1][name] / work < 11], [])


add_tests(Weights, Weights.check_link, {
    "work follows the bytes": (SPECS,), "with the plugin alone": (PLUGIN,), "bound at once": (SPECS, "-Wl,-z,now"),
    "with no PLT": (SPECS, "-fno-plt"), "not position-independent": (SPECS, "-fno-pie", "-no-pie"),
    "fortified": (SPECS, "-D_FORTIFY_SOURCE=2"), "static": (SPECS, "-static"), "static PIE": (SPECS, "-static-pie")})
add_tests(Weights, x86_only(Weights.check_allocations), {
    "an allocation weighs by its size alone": ("-Wl,-z,now",), "in a static link too": ("-static",)})


class Harmless(WorkTest):
    def test_addresses_results_and_errno_stay(self):
        self.source("""#include <errno.h>
            void *(*volatile copy)(void *, const void *, size_t) = memcpy;
            int main(void) {
                Dl_info info;
                char *page = mmap(0, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *end = page + 4096;
                mprotect(end, 4096, PROT_NONE);
                printf("%d %d %d ", dlsym(RTLD_DEFAULT, "strlen") == strlen, dlsym(RTLD_DEFAULT, "memcpy") == copy,
                       dlsym(RTLD_DEFAULT, "malloc") == malloc);
                printf("%s ", dladdr(malloc, &info) ? strrchr(info.dli_fname, '/') : "none");
                memset(page, 'x', 4096);
                errno = 77;
                for (int n = 1; n < 300; n++) {
                    end[-1] = 'y';
                    printf("%d %d %d %d", strncmp(end - n, page, 1000) > 0, strncmp(end - n, end - n, n), strncasecmp(end - n, page, n) > 0,
                           memchr(end - n, 'y', 100000) == end - 1);
                    free(realloc(calloc(n, 100), 10 * n));
                }
                printf(" %d\\n", errno);
            }""")
        self.build("p.c", "-fno-builtin", "-w", flags=None, output="plain")
        self.build("p.c", "-fno-builtin", "-w", BLOCKS)
        self.assertEqual(self.run_program().stdout, self.run_program(program="./plain").stdout)
        self.assertIn("main", self.work())

    def test_calls_through_pointers_keep_their_callee(self):
        self.build(self.source("""void *(*volatile take)(size_t) = malloc; void (*volatile give)(void *) = free;
            int main(void) { for (int i = 0; i < 5000; i++) give(take(10)); }"""), BLOCKS)
        self.run_program()
        self.assert_counts(self.report(), {("main", "malloc"): 5000, ("main", "free"): 5000})

    def test_addresses_that_were_kept_earlier_still_compare_equal(self):
        self.library(self.source("""void **kept, *also;
            __attribute__((constructor)) static void keep(void) {
                kept = malloc(16); kept[0] = free; kept[1] = also = strcmp; }""", "early.c"),
                     output="libearly.so", flags=None)
        check = """extern void **kept, *also; static char text[9] = "text"; volatile size_t sink;
            int check(void) { sink = strlen(text); return kept[0] != free || kept[1] != strcmp || also != strcmp; }"""
        self.build(self.source(check + "int main(void) { return check(); }"), BLOCKS, "./libearly.so", "-w")
        self.run_program()
        self.assertIn("check", self.work())
        self.library(self.source(check, "late.c"), BLOCKS, "./libearly.so", "-w", output="late.so", flags=PLUGIN)
        self.build(self.source("""int main(void) { void *volatile mine = free;
            int (*check)(void) = dlsym(dlopen("./late.so", RTLD_LAZY), "check");
            return check() || mine != free; }"""), "-Wl,--no-as-needed", "./libearly.so", "-w", flags=None)
        self.run_program()
        self.assertIn("check", self.work())

    def test_a_late_start_leaves_a_lazy_call_in_its_own_scope(self):
        self.library(self.source("size_t strlen(const char *text) { return 42; }", "own.c"), "-fno-builtin", output="own.so", flags=None)
        self.library(self.source("int ask(const char *text) { return strlen(text); }", "ask.c"), "-Wl,-z,lazy,--no-as-needed", "./own.so",
                     output="ask.so", flags=None)
        self.library(self.source("int one(void) { return 1; }", "late.c"), BLOCKS, output="late.so", flags=PLUGIN)
        self.build(self.source("""int main(void) { int (*ask)(char *) = dlsym(dlopen("./ask.so", RTLD_LAZY | RTLD_DEEPBIND), "ask");
            return !dlopen("./late.so", RTLD_NOW) || ask("x") != 42; }"""), flags=None)
        self.run_program()

    @native_only
    def test_a_plain_thread_s_earlier_filter_is_not_met(self):
        self.library(self.source("int one(void) { return 1; }", "late.c"), BLOCKS, output="late.so", flags=PLUGIN)
        self.build(self.source("""#include <linux/filter.h>
            #include <linux/seccomp.h>
            #include <sys/prctl.h>
            static _Atomic int step; static char text[9] = "text"; volatile size_t sink;
            static void *boxed(void *unused) {
                struct sock_filter kill_all = BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS);
                free(malloc(1)); prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); prctl(PR_SET_SECCOMP, 2, &(struct sock_fprog){1, &kill_all});
                for (step = 1; step == 1;) {}
                sink = strlen(text); free(malloc(1));
                for (step = 3;;) {} }
            int main(void) { pthread_t thread; pthread_create(&thread, 0, boxed, 0);
                while (!step) {}
                if (!dlopen("./late.so", RTLD_NOW)) return 1;
                for (step = 2; step == 2;) {} }"""), "-pthread", "-fno-builtin", flags=None)
        self.run_program()

    def test_sites_that_take_each_other_s_place_keep_their_own_sums(self):
        """Their addresses differ only in the page, and there are enough of them for the table to grow."""
        functions = "".join(f"KEEP __attribute__((aligned(4096))) void f{n}(void) {{ sink = strlen(text); }}\n" for n in range(40))
        calls = "".join(f"if (i < {100 * (n + 1)}) f{n}();" for n in range(40))
        self.build(self.source("static char text[] = \"short\"; static volatile size_t sink;\n" + functions +
                               f"int main(void) {{ for (int i = 0; i < 4000; i++) {{ {calls} }} }}"), BLOCKS, "-fno-builtin", "-Wl,-z,now")
        self.run_program()
        work = self.work()
        self.assertEqual([work[f"f{n}"] for n in range(40)], [work["f0"] * (n + 1) for n in range(40)])

    def test_callers_shares_do_not_depend_on_which_sites_take_each_other_s_place(self):
        shares = []
        for alignment in 64, 1 << 17:
            self.build(self.source("""static char text[] = "short"; static volatile size_t sink;
                #define SCAN(name) KEEP __attribute__((aligned(%d))) void name(void) { sink = strlen(text); }
                SCAN(one) SCAN(two)
                KEEP void first(void) { one(); two(); sink++; }
                KEEP void second(void) { two(); one(); sink++; }
                int main(void) { for (int i = 0; i < 100000; i++) i %% 3 ? first() : second(); }""" % alignment),
                       BLOCKS, "-fno-builtin", "-Wl,-z,now")
            self.run_program()
            shares.append(self.work(key="total_library_instructions")["first"])
        self.assertEqual(*shares)

    @aarch64_only
    def test_strlen_leaves_the_registers_that_rawmemchr_counts_on(self):
        self.build(self.source("""static char text[] = "short";
            int main(void) {
                for (long i = 0; i < 100000; i++) {
                    register long x0 __asm__("x0") = (long)text, x14 __asm__("x14") = i, x15 __asm__("x15") = ~i;
                    __asm__ volatile("bl strlen" : "+r"(x0), "+r"(x14), "+r"(x15) : : "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8",
                                     "x9", "x10", "x11", "x12", "x13", "x16", "x17", "x18", "x30", "cc", "memory");
                    if (x0 != 5 || x14 != i || x15 != ~i) return 1;
                }
            }"""), BLOCKS, "-Wl,-z,now")
        self.run_program()
        self.assertGreater(self.work()["main"], 100000)

    def test_strings_that_end_with_their_page_weigh_as_others_do(self):
        self.build(self.source("""#define COMPARE { int order = strcmp(a, b) | strncmp(a, b, 99); if (order) abort(); }
            KEEP void at_end(const char *a, const char *b) COMPARE
            KEEP void at_start(const char *a, const char *b) COMPARE
            int main(void) {
                long size = sysconf(_SC_PAGESIZE);
                char *page = mmap(0, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
                mprotect(page + size, size, PROT_NONE);
                for (int length = 0; length < 70; length++) {
                    char *last = memset(page + size - 1 - length, 'x', length), *first = memset(page, 'x', length);
                    at_end(last, first), at_end(first, last), at_start(first, first), at_start(first, first);
                }
            }"""), BLOCKS, "-fno-builtin", "-Wl,-z,now")
        self.run_program()
        self.assertEqual(self.work()["at_end"], self.work()["at_start"])

    def test_blocks_that_differ_early_weigh_the_same_anywhere(self):
        self.build(self.source("""#define COMPARE { if (!memcmp(a, b, 1000)) abort(); }
            KEEP void across(const char *a, const char *b) COMPARE
            KEEP void within(const char *a, const char *b) COMPARE
            KEEP void at_once(const char *a, const char *b) COMPARE
            KEEP void at_last(const char *a, const char *b) COMPARE
            static _Alignas(4096) char a[8192], b[8192];
            #define DIFFER(function, start, at) (b[start + at] = 1, function(a + start, b + start), b[start + at] = 0)
            int main(void) {
                for (int at = 0; at < 32; at++)
                    DIFFER(across, 4090, at), DIFFER(within, 0, at), DIFFER(at_once, 0, 0), DIFFER(at_last, 0, 999);
            }"""), BLOCKS, "-fno-builtin", "-Wl,-z,now")
        self.run_program()
        work = self.work()
        self.assertEqual((work["across"], work["within"]), (work["at_once"],) * 2)
        self.assertGreater(work["at_last"], 5 * work["at_once"])  # it takes 32 vectors, and not one

    @native_only
    def test_handlers_forks_and_tiny_fibers_add_up_exactly(self):
        self.build(self.source("""#include <sys/time.h>
            #include <ucontext.h>
            static char text[2001], stack[4096]; static volatile size_t sink; static ucontext_t back, fiber;
            KEEP void one(void) { sink = strlen(text); }
            KEEP void many(void) { for (int i = 0; i < 300000; i++) sink = strlen(text); }
            KEEP void in_fiber(void) { for (int i = 0; i < 1000; i++) sink = strlen(text); }
            KEEP void in_child(void) { for (int i = 0; i < 1000; i++) sink = strlen(text); }
            int main(void) {
                memset(text, 'x', 2000);
                one();
                getcontext(&fiber); fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack}; fiber.uc_link = &back;
                makecontext(&fiber, in_fiber, 0); swapcontext(&back, &fiber);
                signal(SIGALRM, (void (*)(int))one); setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, 0);
                for (int i = 0; i < 3; i++) if (!fork()) { in_child(); _exit(0); }
                many();
                while (wait(0) > 0) {}
                signal(SIGALRM, SIG_IGN);
            }"""), BLOCKS, "-fno-builtin", "-w", "-Wl,-z,now")
        self.run_program()
        work, calls = self.work(), self.report().calls["one"]
        each = work["many"] // 300000
        self.assertEqual([work[name] for name in ("one", "many", "in_fiber", "in_child")], [each * n for n in (calls, 300000, 1000, 3000)])

    def test_a_jump_out_of_a_function_that_calls_others_loses_no_later_work(self):
        self.build(self.source("""#include <setjmp.h>
            #include <sys/mman.h>
            static sigjmp_buf back; static char text[2001]; static volatile size_t sink;
            static void leave(int number) { siglongjmp(back, 1); }
            #define SCANS(name) KEEP void name(void) { volatile char room[512]; room[0] = 0; \\
                for (int i = 0; i < 1000; i++) sink = strlen(text); }
            SCANS(before) SCANS(after)
            int main(void) {
                memset(text, 'x', 2000); before(); signal(SIGSEGV, leave);
                if (!sigsetjmp(back, 1)) sink = (size_t)strstr(mmap(0, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), "abc");
                after();
            }"""), BLOCKS, "-fno-builtin", "-w")
        self.run_program()
        work = {row["name"]: row["library_instructions"] for row in self.report(warnings=True).data["functions"]}
        self.assertEqual((work["after"], work["after"] > 100000), (work["before"], True))


class Charging(WorkTest):
    PROGRAM = """#include <arctally.h>
        #include <string>
        #include <thread>
        #include <vector>
        static std::string text(100000, '1');
        KEEP void scans(int n) { int x; for (int i = 0; i < n; i++) sscanf(text.c_str(), "%2d", &x); }
        KEEP void inserts(int n) { std::string s = text; for (int i = 0; i < n; i++) s.insert(0, 1, 'x'); }
        KEEP void shifts(int n) { std::vector<char> v(100000); for (int i = 0; i < n; i++) v.insert(v.begin(), 2, 'x'); }
        int main() {
            arctally_region_begin("one"); scans(1000); arctally_region_end();
            arctally_region_begin("two"); scans(2000); inserts(1000); arctally_region_end();
            std::thread(shifts, 3000).join();
        }"""

    def setUp(self):
        super().setUp()
        self.build(self.source(self.PROGRAM, "p.cc"), BLOCKS, "-g", "-pthread", INCLUDE)
        self.run_program()

    def test_work_inside_libraries_goes_to_the_program_s_own_lines(self):
        lines = {group["line"]: group["library_instructions"] for group in self.report("--by", "line").data["groups"]
                 if group["file"].endswith("p.cc") and group["library_instructions"] > 1e6}
        expected = {**({19: 3000} if IS_X86 else {}), 20: 1000, 21: 3000}  # sscanf measures its text through a slot only there
        self.assertEqual(lines.keys(), expected.keys())
        for line, calls in expected.items():
            self.assert_between(lines[line] / calls / 100000, 0.07, 0.11)

    @x86_only
    def test_regions_and_threads_have_their_own(self):
        self.assert_between(self.work("--region", "two")["scans"] / self.work("--region", "one")["scans"], 1.99, 2.01)
        self.assertNotIn("inserts", self.work("--region", "one"))
        report = self.report("--by", "thread").data
        self.assertEqual(sum(group["library_instructions"] for group in report["groups"]), report["library_instructions"])

    def test_every_run_gives_the_same_figures(self):
        first = self.work()
        for _ in range(3):
            self.run_program()
            self.assertEqual(self.work(), first)


class Regions(WorkTest):
    def test_a_site_s_work_goes_to_no_caller_of_an_earlier_region(self):
        self.build(self.source("""#include <arctally.h>
            static char text[] = "short"; static volatile size_t sink; static pthread_barrier_t turn;
            KEEP void scan(void) { sink = strlen(text); }
            KEEP void early(void) { for (int i = 0; i < 100000; i++) scan(); }
            KEEP void late(void) { for (int i = 0; i < 3; i++) scan(); }
            static void meet(void) { pthread_barrier_wait(&turn); }
            static void *follow(void *unused) { early(); meet(); meet(); late(); return unused; }
            static void *lead(void *unused) { early(); arctally_region_begin("own"); late(); arctally_region_end(); return unused; }
            int main(void) {
                pthread_t thread;
                pthread_create(&thread, NULL, lead, NULL); pthread_join(thread, NULL);
                pthread_barrier_init(&turn, NULL, 2);
                pthread_create(&thread, NULL, follow, NULL);
                early(); meet(); arctally_region_begin("both"); meet(); late();
                pthread_join(thread, NULL); arctally_region_end();
            }"""), BLOCKS, "-fno-builtin", "-pthread", "-Wl,-z,now", INCLUDE)
        self.run_program()
        each = self.work()["scan"] // 300009
        for region, calls in ("own", 3), ("both", 6):
            totals = self.work("--region", region, key="total_library_instructions")
            self.assertEqual((totals.get("early"), totals.get("late")), (None, calls * each))

    def test_a_small_region_after_a_large_one_still_tells_its_callers_apart(self):
        self.build(self.source("""#include <arctally.h>
            static char text[] = "short", large[1 << 20]; static volatile size_t sink;
            KEEP void scan(void) { sink = strlen(text); }
            KEEP void first(void) { for (int i = 0; i < 100; i++) scan(); }
            KEEP void second(void) { for (int i = 0; i < 900; i++) scan(); }
            int main(void) {
                for (int i = 0; i < 2000; i++) memset(large, i, sizeof large);
                arctally_region_begin("small"); first(); second(); arctally_region_end();
            }"""), BLOCKS, "-fno-builtin", "-Wl,-z,now", INCLUDE)
        self.run_program()
        totals = self.work("--region", "small", key="total_library_instructions")
        self.assert_between(totals["second"] / totals["scan"], 0.8, 0.92)

    def test_a_region_s_shares_do_not_depend_on_what_ran_before(self):
        self.build(self.source("""#include <arctally.h>
            #define CHURN(name) KEEP void name(int n) { while (n--) { char *volatile block = new char[40]; delete[] block; } }
            CHURN(before) CHURN(first) CHURN(last)
            int main(int, char **argv) {
                before(atoi(argv[1]));
                arctally_region_begin("small"); first(1000); last(100); arctally_region_end();
            }""", "p.cc"), BLOCKS, INCLUDE, "-Wl,-z,now")
        for rounds in 1, 1000000:
            self.run_program(rounds)
            work = self.work("--region", "small")
            self.assert_between(work["last"] / work["first"], 0.085, 0.115)


class Verdicts(WorkTest):
    def profile(self, name, body, *arguments):
        self.build(self.source(FILLER + """#include <string>
            static char text[1 << 20];
            KEEP void step(std::string &s, int i) {
                %s
            }
            int main(int, char **argv) { std::string s; rest(); for (int i = 0; i < atoi(argv[1]); i++) step(s, i); }""" % body, "p.cc"),
                   BLOCKS, "-g")
        self.arctally("record", "-o", name, *EMULATOR, "./prog", *(arguments or [20000]))

    def check_gate(self, old, new):
        self.profile("old", old)
        self.profile("new", new)
        verdict = self.json_of("diff", "--fail-over", 2, "old", "new", status=1)["fail_over"]
        self.assertEqual((verdict["lines"][0]["line"], verdict["path"]), (18, "main > step(std::string&, int)"))
        self.arctally("diff", "--fail-over", 2, "new", "old")

    def test_further_calls_of_printf_do_not_pass(self):
        self.profile("old", "text[i] = 1;", 5000)
        self.profile("new", 'snprintf(text, 20, "%d", i);', 5000)
        self.assertIn("calls of snprintf, whose instructions are not counted, grew from 0 to 5000",
                      self.arctally("diff", "--fail-over", 5, "old", "new", status=1).stderr)
        self.arctally("diff", "--fail-over", 20, "old", "new")

    def test_growth_sees_a_line_that_shares_its_sites(self):
        for size in 1000, 2000, 4000:
            self.profile(f"run{size}", """s.append(16, 'x'); std::string copy = s; text[i] = copy[0];
                for (int k = 0; k < 5; k++) text[i] += std::string(100, 1)[9];""", size)
        listed = self.arctally("growth", "--fail", "run1000", "run2000", "run4000", status=1).stdout
        self.assertEqual(re.findall(r"p\.cc:\d+", listed), ["p.cc:18"])

    def test_growth_sees_a_line_with_a_site_of_its_own_beside_much_other_work(self):
        for size in 5000, 10000, 20000:
            self.profile(f"run{size}", """s.insert(0, 1, 'x');
                for (int k = 0; k < 20; k++) { char *volatile block = new char[100]; delete[] block; }""", size)
        listed = self.arctally("growth", "--fail", "run5000", "run10000", "run20000", status=1).stdout
        self.assertEqual(re.findall(r"p\.cc:\d+", listed), ["p.cc:18"])

    def test_the_line_that_calls_unchanged_code_more_often_is_named(self):
        value = """struct Value { char *bytes; KEEP Value() : bytes(strdup("some bytes")) {} KEEP ~Value() { free(bytes); }
                               KEEP Value(const Value &other) : bytes(strdup(other.bytes)) {} };
                Value first;
                %s
                text[i] = first.bytes[0];"""
        self.profile("old", value % "")
        self.profile("new", value % "Value second = first, third = second;")
        verdict = self.json_of("diff", "--fail-over", 2, "old", "new", status=1)["fail_over"]
        self.assertEqual([(row["line"], row["after"]) for row in verdict["calling_lines"]][0], (21, 2 * 20000))
        self.assertIn("p.cc:21 in step", self.arctally("diff", "--fail-over", 2, "old", "new", status=1).stderr)

    def test_a_template_that_the_library_has_too_is_no_loss_of_blocks_mode(self):
        self.profile("old", "s.append(20, 'x');", 100)
        self.profile("new", """std::string (*volatile join)(const char *, const std::string &) = std::operator+;
                s.append(20, i ? 'x' : join("one", s)[0]);""", 100)
        self.assertRegex(self.command("nm", "-C", "prog").stdout, r" W .*std::operator\+")
        self.arctally("diff", "--fail-over", 2, "old", "new")

    def test_it_is_left_out_of_both_sides_if_one_has_none(self):
        self.profile("new", "text[strlen(text)] = 1;", 2000)
        self.arctally("record", "-o", "old", *EMULATOR, "./prog", 2000, env={"ARCTALLY_LIBRARY": "off"})
        self.assertIn("old has no library work", self.arctally("diff", "--fail-over", 0, "old", "new").stderr)

    def test_growth_sees_a_quadratic_copy_and_no_linear_one(self):
        for body, status in ('s.insert(0, "abcd");', 1), ('s.append("abcd"); std::string t(200, 1), u(300, 1); text[i] = t[9] + u[9];', 0):
            for size in 10000, 20000, 40000:
                self.profile(f"run{size}", body, size)
            listed = self.arctally("growth", "--fail", "run10000", "run20000", "run40000", status=status).stdout
            self.assertEqual("p.cc:18" in listed, status)


add_tests(Verdicts, Verdicts.check_gate, {
    "a growing strlen fails": ("text[i + strlen(text + i)] = 1;", "text[strlen(text)] = 1;"),
    "a growing memmove in libstdc++ fails": ('s.insert(s.size(), "abcd");', 's.insert(0, "abcd");'),
    "extra allocations fail": ("s = std::string(10, 1);", "s = std::string(20, 1);"),
})
