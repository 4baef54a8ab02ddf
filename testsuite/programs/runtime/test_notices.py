"""The runtime sees plain code's calls of the C library, and the program can't tell."""
from harness import PLUGIN, SPECS, ProgramTest, add_tests, native_only

STEP = "KEEP void step(void) {}\n"
CHILD = "static int child(void *unused) { steps(); return 0; } static char stack[1 << 16];"


class Addresses(ProgramTest):
    def check_addresses(self, *options, flags=SPECS):
        self.library(self.source("""
            void *in_data[] = {sigaltstack, _exit};
            void *in_code(void) { return sigaltstack; }
            void *next(void) { return dlsym(RTLD_NEXT, "sigaltstack"); }""", "library.c"), output="early.so", flags=None)
        self.library("library.c", output="late.so", flags=None)
        self.source("""
            extern void *in_data[], *in_code(void);
            int main(void)
            {
                Dl_info info;
                void *own = sigaltstack, *late = dlopen("./late.so", RTLD_LAZY), *libc = dlopen("libc.so.6", RTLD_LAZY);
                void *(*late_code)(void) = dlsym(late, "in_code"), *(*next)(void) = dlsym(late, "next");
                printf("%d%d%d%d ", own == in_data[0], own == in_code(), own == late_code(), in_data[1] == (void *)_exit);
                printf("%d%d ", own == dlsym(RTLD_DEFAULT, "sigaltstack"), dlsym(libc, "_exit") == dlsym(libc, "_Exit"));
                printf("%d%d ", next() == dlsym(libc, "sigaltstack"), dlsym(RTLD_NEXT, "sigaltstack") == next());
                dladdr(next(), &info);
                printf("%s %s %d", strrchr(info.dli_fname, '/'), info.dli_sname, info.dli_saddr == next());
            }""")
        self.assertEqual(self.assert_same_as_plain("p.c", "./early.so", *options, flags=flags), "1111 11 11 /libc.so.6 sigaltstack 1")

    @native_only
    def test_read_only_pages_stay_so(self):
        self.source("""
            int main(int count, char **words)
            {
                char line[512], name[256], access[8];
                if (count > 5) _exit(0);
                for (FILE *maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof line, maps);) {
                    unsigned long start, end;
                    if (sscanf(line, "%lx-%lx %s %*s %*s %*s %s", &start, &end, access, name) == 4 &&
                        (unsigned long)&stdout - start < end - start + (1 << 20) && strstr(name, "libc.so"))
                        printf("%s %lu\\n", access, end - start);
                }
                extern char _DYNAMIC[];
                for (FILE *maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof line, maps);) {
                    unsigned long start, end;
                    if (sscanf(line, "%lx-%lx %s", &start, &end, access) == 3 && (unsigned long)_DYNAMIC - start < end - start)
                        printf("own %s", access);
                }
            }""")
        self.assertRegex(self.assert_same_as_plain("p.c", "-fPIC", "-Wl,-z,now,-z,relro"), "own r--p$")

    @native_only
    def test_an_interposer_still_comes_first_and_is_seen_through(self):
        self.library(self.source("""
            static void (*real)(int);
            __attribute__((constructor)) static void find(void) { real = dlsym(RTLD_NEXT, "_exit"); }
            void _exit(int status) { write(1, "seen", 4); real(status); abort(); }""", "preload.c"), output="preload.so", flags=None)
        self.build(self.source(STEP + "int main(void) { step(); _exit(0); }"), flags=PLUGIN)
        self.assertEqual(self.run_program(env={"LD_PRELOAD": "./preload.so"}).stdout, "seen")
        self.assertEqual(self.report().calls["step"], 1)

    def check_counts(self, *options):
        self.require_flags(*options)
        self.build(self.source("""
            int (*volatile pointer)(const stack_t *, stack_t *) = sigaltstack;
            KEEP void direct(void) { for (int i = 0; i < 3; i++) sigaltstack(NULL, NULL); }
            KEEP void indirect(void) { for (int i = 0; i < 5; i++) pointer(NULL, NULL); }
            int main(void) { direct(); indirect(); return 0; }"""), *options)
        self.run_program()
        self.assert_counts(self.report(), {("direct", "sigaltstack"): 3, ("indirect", "sigaltstack"): 5})

    def test_a_static_program_may_wrap_or_define_the_same_names(self):
        self.write("own.c", "long clone(long a, long b, long c, long d) { return a + b + c + d; }")
        self.write("p.c", """
            long clone(long, long, long, long);
            int prctl(int, ...), printf(const char *, ...);
            int __wrap_prctl(int option) { return 42; }
            int main(void) { printf("%ld %d", clone(1, 2, 17, 4), prctl(0)); }""")
        self.assertEqual(self.assert_same_as_plain("p.c", "own.c", "-static", "-Wl,--wrap=prctl"), "24 42")

    def test_a_static_program_may_have_a_variable_or_a_function_of_such_a_name(self):
        self.write("own.c", "int clone = 42; int prlimit(void) { return 7; }")
        self.write("p.c", 'extern int clone, prlimit(void), printf(const char *, ...);'
                          'int main(void) { printf("%d", ++clone + prlimit()); }')
        self.assertEqual(self.assert_same_as_plain("p.c", "own.c", "-static"), "50")


add_tests(Addresses, Addresses.check_addresses, {"addresses agree": (), "addresses agree when bound at once": ("-Wl,-z,now", "-fno-plt")})
add_tests(Addresses, lambda self: self.check_addresses(flags=PLUGIN), {"addresses agree with one flag": ()})
add_tests(Addresses, Addresses.check_counts, {
    f"calls keep their callee with {' '.join(options)}": options
    for options in (("-pie",), ("-fno-plt",), ("-fno-pie", "-no-pie"), ("-static",), ("-static-pie",))})


@native_only
class PlainCode(ProgramTest):
    def run_plain(self, statement, *options, before="", status=0):
        """Plain code runs the statement, and `steps` makes a million calls."""
        self.build("-c", self.source(f"#include <linux/sched.h>\nvoid steps(void); {before} void plain(void) {{ {statement}; }}",
                                     "plain.c"), output="plain.o", flags=None)
        self.build(self.source(STEP + "void steps(void) { for (int i = 0; i < 20000000; i++) step(); }"
                               "void plain(void); int main(void) { step(); plain(); return 0; }"), "plain.o", *options)
        return self.run_program(status=status)

    def check_end(self, statement, *options):
        self.run_plain(statement, *options)
        self.assertEqual(self.report().calls["step"], 1)

    def check_child(self, statement, *options):
        self.run_plain(f"{statement}; steps(); int status; if (wait(&status) < 0 || status) abort()", *options, before=CHILD)
        self.assertEqual(self.report().calls["step"], 40_000_001)

    def test_a_long_list_reaches_exec(self):
        words = [str(number) for number in range(40)]
        listed = ", ".join(f'"{word}"' for word in words)
        done = self.run_plain(f'execle("/bin/sh", "sh", "-c", "echo $* $A", "sh", {listed}, NULL, (char *[]){{"A=b", NULL}})')
        self.assertEqual(done.stdout.split(), [*words, "b"])

    def test_a_failed_exec_keeps_its_errno_and_is_no_end(self):
        done = self.run_plain('execlp("/nowhere", "x", NULL); dprintf(1, "%m"); raise(SIGKILL)', status=-9)
        self.assertEqual(done.stdout, "No such file or directory")
        self.report(cut_short=True)

    def test_a_killed_child_is_cut_short(self):
        self.run_plain("if (!fork()) raise(SIGKILL); wait(0)")
        self.report(cut_short=True)

    def test_a_child_on_the_same_counters_is_reported(self):
        self.run_plain("clone(child, stack + sizeof stack, CLONE_VM | SIGCHLD, NULL); wait(0)", before=CHILD)
        self.assertRegex(" ".join(self.report(warnings=True).warnings), "raw clone")


LINKS = {"": (), " in a static link": ("-static",)}
add_tests(PlainCode, PlainCode.check_end, {
    f"an end by {name}{link}": (statement, *options) for link, options in LINKS.items() for name, statement in {
        "_exit": "_exit(0)", "_Exit": "_Exit(0)", "quick_exit": "quick_exit(0)", "its number": "syscall(SYS_exit_group, 0)",
        "execv": 'execv("/bin/true", (char *[]){"true", NULL})', "execlp": 'execlp("true", "true", NULL)',
        "a child's exec": 'if (!fork()) execl("/bin/true", "true", NULL); wait(0)',
        "a child of vfork": "if (!vfork()) _exit(0); wait(0)"}.items()})
add_tests(PlainCode, PlainCode.check_child, {
    f"a child of {name}{link}": (statement, *options) for link, options in LINKS.items() for name, statement in {
        "fork": "if (!fork()) steps(), _exit(0)", "_Fork": "if (!_Fork()) steps(), _exit(0)",
        "clone": "clone(child, stack + sizeof stack, SIGCHLD, NULL)",
        "a raw clone": "if (!syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)) steps(), _exit(0)",
        "clone3": "if (!syscall(SYS_clone3, &(struct clone_args){.exit_signal = SIGCHLD}, 64)) steps(), _exit(0)"}.items()})
