"""A seccomp filter never punishes a program for a system call of ours."""
from harness import SOURCES, SPECS, PLUGIN, ProgramTest, add_tests, native_only, needs, x86_only

PRELUDE = f"""
    #include "{SOURCES}/sandbox.h"
    KEEP void step(void) {{}}
    KEEP void other(void) {{}}
    KEEP void inside(void) {{ CHURN(); }}
    void (*volatile targets[])(void) = {{step, other}};
    KEEP void work(void) {{ inside(); for (int i = 0; i < 1000; i++) targets[i % 2](); }}
    """
NOTHING = "ALLOW(exit_group), KILL_THE_REST"
INSTALL = f'#include "{SOURCES}/sandbox.h"\n'


@native_only
class Sandbox(ProgramTest):
    def run_both(self, text, *arguments, **options):
        self.assert_same_as_plain(self.source(PRELUDE + text), *arguments, **options)
        return self.report(warnings=True)

    def assert_exact(self, report, works=1):
        self.assert_counts(report, {"work": works, ("work", "step"): 500 * works, ("work", "other"): 500 * works})
        self.assertEqual([text for text in report.warnings if "seccomp" not in text and "gmon.out" not in text], [])

    def assert_untimed(self, report):
        self.assertRegex(" ".join(report.warnings), "unsampled under the program's seccomp filter")
        self.assertEqual(sum(row["self_seconds"] for row in report.rows("inside")), 0)

    def assert_timed(self, report):
        self.assertNotRegex(" ".join(report.warnings), "seccomp")
        self.assertGreater(sum(row["self_seconds"] for row in report.rows("inside")), 0.02)

    def check_route(self, install, *arguments):
        """The filter is installed by plain code, and allows nothing but the end."""
        self.build("-c", "-fPIC", *arguments, self.source(INSTALL + f"int confine(void) {{ return {install}; }}", "plain.c"),
                   output="plain.o", flags=None)
        report = self.run_both("int confine(void); int main(void) { if (confine()) return 1; work(); return 0; }",
                               "plain.o", *arguments)
        self.assert_exact(report)
        self.assert_untimed(report)
        self.assertEqual([name for name in self.names_in() if name.startswith(".")], [])

    def test_one_flag(self):
        report = self.run_both(f"int main(void) {{ if (CONFINE({NOTHING})) return 1; work(); return 0; }}", flags=PLUGIN)
        self.assert_exact(report)

    @x86_only
    def test_a_system_call_instruction_in_instrumented_code(self):
        report = self.run_both(f"""
            KEEP long raw(long number, long first, long second, long third)
            {{
                register long fourth __asm__("r10") = 0, fifth __asm__("r8") = 0;
                __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second), "d"(third), "r"(fourth), "r"(fifth)
                                 : "rcx", "r11", "memory");
                return number;
            }}
            int main(void)
            {{
                struct sock_filter rules[] = {{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), {NOTHING}}};
                struct sock_fprog filter = {{sizeof rules / sizeof *rules, rules}};
                if (raw(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1, 0) || raw(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, (long)&filter)) return 1;
                work();
                return 0;
            }}""")
        self.assert_exact(report)

    def check_library(self, main, *link):
        self.library(self.source(INSTALL + f"""
            __attribute__((constructor)) static void confine(void)
            {{ if (CONFINE(ALLOW(munmap), ALLOW(close), {NOTHING})) abort(); }}""", "jail.c"), output="jail.so", flags=None)
        return self.run_both(f"int main(void) {{ {main} work(); return 0; }}", *link)

    def test_the_constructor_of_a_library_that_is_loaded_later(self):
        self.assert_exact(self.check_library('if (!dlopen("./jail.so", RTLD_NOW | RTLD_DEEPBIND)) return 1;'))

    def test_a_filter_from_before_the_start_leaves_the_program_unprofiled(self):
        self.library(self.source(INSTALL + f"__attribute__((constructor)) static void confine(void) "
                                 f"{{ if (CONFINE({NOTHING})) abort(); }}", "jail.c"), output="jail.so", flags=None)
        self.assert_same_as_plain(self.source(PRELUDE + "int main(void) { work(); return 0; }"),
                                  "-Wl,--no-as-needed", "./jail.so")

    def test_libseccomp(self):
        self.require_flags("-l:libseccomp.so.2")
        report = self.run_both("""
            void *seccomp_init(unsigned);
            int seccomp_rule_add(void *, unsigned, int, unsigned, ...), seccomp_load(void *);
            int main(void)
            {
                void *rules = seccomp_init(SECCOMP_RET_KILL_PROCESS);
                if (seccomp_rule_add(rules, SECCOMP_RET_ALLOW, SYS_exit_group, 0) ||
                    seccomp_rule_add(rules, SECCOMP_RET_ALLOW, SYS_brk, 0) ||
                    seccomp_rule_add(rules, SECCOMP_RET_ALLOW, SYS_rt_sigreturn, 0) || seccomp_load(rules)) return 1;
                work();
                return 0;
            }""", "-l:libseccomp.so.2")
        self.assert_exact(report)
        self.assert_timed(report)

    def test_strict_mode(self):
        report = self.run_both("int main(void) { prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT); work(); syscall(SYS_exit, 0); }")
        self.assert_exact(report)
        self.assert_timed(report)

    def test_time_and_stacks_go_on_where_the_filter_allows(self):
        report = self.run_both("int main(void) { if (CONFINE(KILL(socket), KILL(prctl), KILL(getcpu), ALLOW_THE_REST)) return 1;"
                               "work(); return 0; }")
        self.assert_exact(report)
        self.assertEqual(report.warnings, [])
        self.assertGreater(report.arc_share["work", "inside"], 80)
        self.assertEqual(self.gprof().calls["step"], 500)

    def test_a_filter_that_looks_at_arguments(self):
        report = self.run_both("""
            #include <fcntl.h>
            int main(void)
            {
                if (CONFINE(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 3),
                            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
                            BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_WRONLY | O_RDWR | O_CREAT, 0, 1),
                            KILL_THE_REST, ALLOW_THE_REST)) return 1;
                work();
                return 0;
            }""")
        self.assert_exact(report)
        self.assert_timed(report)
        self.assertNotIn("gmon.out", self.names_in())

    def test_a_filter_that_traps_sees_none_of_our_calls(self):
        self.assert_exact(self.run_both("""
            static void trapped(int number) { _exit(3); }
            int main(void)
            {
                signal(SIGSYS, trapped);
                if (CONFINE(ALLOW(exit_group), ALLOW(rt_sigreturn), ANSWER(SECCOMP_RET_TRAP))) return 1;
                work();
                return 0;
            }"""))

    def test_a_stricter_filter_after_a_milder_one(self):
        report = self.run_both(f"""
            int main(void)
            {{
                if (CONFINE(ALLOW(prctl), ALLOW(rt_sigreturn), {NOTHING}) || CONFINE({NOTHING})) return 1;
                work();
                return 0;
            }}""")
        self.assert_exact(report)

    def check_no_filter(self, attempt):
        report = self.run_both(f"int main(void) {{ NO_NEW_PRIVILEGES(); {attempt}; work(); return 0; }}")
        self.assertEqual(report.warnings, [])
        self.assert_timed(report)

    def test_threads_that_start_in_the_sandbox_count_exactly(self):
        report = self.run_both(f"""
            static void *run(void *unused) {{ for (int i = 0; i < 20000; i++) targets[i % 2](); return unused; }}
            int main(void)
            {{
                pthread_t threads[8];
                if (CONFINE(ALLOW_THREADS, {NOTHING})) return 1;
                for (int round = 0; round < 250; round++) {{
                    for (int i = 0; i < 8; i++) pthread_create(&threads[i], NULL, run, NULL);
                    for (int i = 0; i < 8; i++) pthread_join(threads[i], NULL);
                }}
                work();
                return 0;
            }}""", "-pthread")
        self.assert_exact(report)
        self.assert_counts(report, {("run", "step"): 20_000_000, ("run", "other"): 20_000_000})

    def test_a_filter_for_all_threads_while_they_run(self):
        self.build(self.source(PRELUDE + f"""
            static int started, is_confined, ended;
            static void *run(void *unused)
            {{
                __atomic_fetch_add(&started, 1, __ATOMIC_SEQ_CST);
                while (!__atomic_load_n(&is_confined, __ATOMIC_SEQ_CST)) {{}}
                for (int i = 0; i < 30000000; i++) __asm__ volatile("");
                step();
                __atomic_fetch_add(&ended, 1, __ATOMIC_SEQ_CST);
                for (;;) {{}}
            }}
            int main(void)
            {{
                pthread_t thread;
                for (int i = 0; i < 3; i++) pthread_create(&thread, NULL, run, NULL);
                while (__atomic_load_n(&started, __ATOMIC_SEQ_CST) < 3) {{}}
                if (CONFINE_ALL({NOTHING})) return 1;
                __atomic_store_n(&is_confined, 1, __ATOMIC_SEQ_CST);
                while (__atomic_load_n(&ended, __ATOMIC_SEQ_CST) < 3) {{}}
                return 0;
            }}"""), "-pthread")
        for _ in range(10):
            self.run_program(env={"ARCTALLY_DIR": "profile"})
        self.assert_counts(self.report("-i", "profile", warnings=True), {("run", "step"): 30})

    def test_a_filter_of_one_thread_leaves_the_others_their_time(self):
        report = self.run_both("""
            static void *run(void *unused) { if (CONFINE(ALLOW_THREADS, KILL_THE_REST)) abort(); CHURN(); return unused; }
            int main(void)
            {
                pthread_t thread;
                pthread_create(&thread, NULL, run, NULL);
                pthread_join(thread, NULL);
                work();
                return 0;
            }""", "-pthread")
        self.assert_exact(report)
        self.assertRegex(" ".join(report.warnings), "seccomp filter.*: 1")
        self.assertGreater(report.share["inside"], 20)

    def test_children_that_are_forked_in_the_sandbox(self):
        self.assert_exact(self.run_both(f"""
            int main(void)
            {{
                if (CONFINE(ALLOW(clone), ALLOW(set_robust_list), ALLOW(rt_sigprocmask), ALLOW(wait4), {NOTHING})) return 1;
                int status = 0, child = fork();
                work();
                if (!child) _exit(0);
                return wait(&status) < 0 || status;
            }}"""), works=2)

    def test_a_filter_of_a_child_of_vfork_is_not_the_parents(self):
        report = self.run_both(f"""
            int main(void)
            {{
                int status = 0;
                if (!vfork()) _exit(CONFINE({NOTHING}));
                wait(&status);
                work();
                return status;
            }}""")
        self.assertEqual(report.warnings, [])
        self.assert_timed(report)

    def check_exec(self, statement):
        report = self.run_both(f"""
            #include <spawn.h>
            #define JAIL() CONFINE(KILL(timer_create), KILL(flock), KILL(getcpu), KILL(uname), ALLOW_THE_REST)
            int main(int count, char **words)
            {{
                char *again[] = {{words[0], "again", NULL}}, *own[] = {{"A=b", NULL}};
                int status = 1;
                if (count > 1) return work(), 0;
                {statement};
                wait(&status);
                return status != 0;
            }}""")
        self.assert_exact(report)
        self.assert_untimed(report)

    def test_the_child_of_another_thread_is_not_held_to_the_filter(self):
        report = self.run_both("""
            static void *run(void *unused) { if (CONFINE(KILL(openat), KILL(timer_create), ALLOW_THE_REST)) abort(); return unused; }
            int main(int count, char **words)
            {
                pthread_t thread;
                if (count > 1) return work(), 0;
                pthread_create(&thread, NULL, run, NULL);
                pthread_join(thread, NULL);
                return execl(words[0], words[0], "again", NULL);
            }""", "-pthread")
        self.assert_exact(report)
        self.assert_timed(report)

    @x86_only
    def check_own_instruction(self, *options):
        self.build("-c", *options, self.source(INSTALL + f"""
            static long call(long number, long a, long b, long c)
            {{
                __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
                return number;
            }}
            int confine(void) {{ return NO_NEW_PRIVILEGES() || call(SYS_seccomp, 1, 0, (long)FILTER({NOTHING})); }}
            """, "plain.c"), output="plain.o", flags=None)
        report = self.run_both("int confine(void); int main(void) { if (confine()) return 1; work(); return 0; }", "plain.o")
        self.assert_exact(report)
        self.assert_untimed(report)

    @needs("systemd-analyze")
    def test_an_ordinary_service_is_profiled_in_full(self):
        def calls_of(group):
            names = [line.strip() for line in self.command("systemd-analyze", "syscall-filter", group).stdout.splitlines()[1:]]
            return {call for name in names if name and name[0] != "#" for call in (calls_of(name) if name[0] == "@" else [name])}

        rules = "".join(f"#ifdef SYS_{call}\nALLOW({call}),\n#endif\n" for call in sorted(calls_of("@system-service")))
        self.build(self.source(INSTALL + f"""
            static struct sock_filter code[] = {{LOAD_NUMBER,\n{rules} KILL_THE_REST}};
            int main(int count, char **words)
            {{
                return NO_NEW_PRIVILEGES() ||
                       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){{sizeof code / sizeof *code, code}}) ||
                       execv(words[1], words + 1);
            }}""", "service.c"), output="service", flags=None)
        self.build(self.source(PRELUDE + """
            static void *run(void *unused) { work(); return unused; }
            int main(void)
            {
                pthread_t thread;
                mlockall(MCL_CURRENT | MCL_FUTURE);
                pthread_create(&thread, NULL, run, NULL);
                pthread_join(thread, NULL);
                if (!fork()) work(), exit(0);
                return wait(NULL) < 0;
            }"""), "-pthread", flags=SPECS)
        for _ in range(2):
            self.command("./service", "./prog")
        report = self.report()
        self.assert_exact(report, works=2)
        self.assert_timed(report)


add_tests(Sandbox, Sandbox.check_route, {
    "prctl": (f"CONFINE({NOTHING})",),
    "seccomp": (f"CONFINE_ALL({NOTHING})",),
    "prctl by its number": (f"NO_NEW_PRIVILEGES() || syscall(SYS_prctl, PR_SET_SECCOMP, 2, FILTER({NOTHING}))",),
    "without a PLT": (f"CONFINE({NOTHING})", "-fno-plt"),
    "bound at once": (f"CONFINE({NOTHING})", "-Wl,-z,now"),
    "by dlsym": (f'NO_NEW_PRIVILEGES() || ((int (*)())dlsym(dlopen("libc.so.6", RTLD_NOW), "prctl"))'
                 f"(PR_SET_SECCOMP, 2L, FILTER({NOTHING}))",),
    "in a static link": (f"CONFINE({NOTHING})", "-static"),
    "in a static PIE": (f"CONFINE_ALL({NOTHING})", "-static-pie")})
add_tests(Sandbox, Sandbox.check_exec, {
    "the filter is known after a shell's exec": ('JAIL(); execl("/bin/sh", "sh", "-c", "exec $0 again", words[0], NULL)',),
    "the filter is known after execve": ("JAIL(); execve(words[0], again, own)",),
    "the filter is known after execle": ('JAIL(); execle(words[0], "a", "b", "c", "d", "e", "f", "g", "h", NULL, own)',),
    "the filter is known after posix_spawn": ("JAIL(); posix_spawn(NULL, words[0], NULL, NULL, again, own)",),
    "the filter is known after vfork": ("if (!vfork()) JAIL(), execv(words[0], again), _exit(1)",)})
add_tests(Sandbox, Sandbox.check_no_filter, {
    "no new privileges alone": ("",),
    "a filter that the kernel refuses": ("prctl(PR_SET_SECCOMP, 2, FILTER(KILL_THE_REST, LOAD_NUMBER))",),
    "a probe for features": ("syscall(SYS_seccomp, 1, SECCOMP_FILTER_FLAG_TSYNC, NULL), syscall(SYS_seccomp, 0, 1, NULL)",)})
add_tests(Sandbox, Sandbox.check_own_instruction, {
    "an instruction in plain code": (), "the same in a function": ("-fno-inline", "-O1"), "the same unoptimized": ("-O0",)})
