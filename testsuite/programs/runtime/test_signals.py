"""Sampling does a program no harm, whatever that does with its signals, stacks and code."""
from harness import HERE, ProgramTest, add_tests, native_only, needs, x86_only

SMALL_STACK = """
    KEEP void handle(int number) { volatile char scratch[2800]; scratch[0] = 1; SPIN(100); scratch[2799] = 1; }
    void set_up(size_t size)
    {
        char *guarded = mmap(NULL, 1 << 17, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        mprotect(guarded, 1 << 16, PROT_NONE);
        if (sigaltstack(&(stack_t){.ss_sp = guarded + (1 << 16), .ss_size = size}, NULL)) exit(77);
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_ONSTACK}, NULL);
    }"""


class AlternateStacks(ProgramTest):
    def small_stack(self, main, *arguments, **how):
        self.library(self.source(SMALL_STACK, "small.c"), "-Wl,-z,now", output="small.so", **how)
        self.build(self.source("void set_up(size_t); KEEP void work(void) { SPIN(200); }" + main), "./small.so")
        if self.run_program(*arguments, status=None).returncode == 77:
            self.skipTest("the kernel refuses so small a stack")
        self.run_program(*arguments)

    @native_only
    def check_busy_handler(self, how):
        self.small_stack("int main(void) { set_up(8192); work(); raise(SIGUSR1); return 0; }", **how)
        report = self.report()
        self.assert_between(report.total["work"], 58, 75)
        self.assert_between(report.share["<unsampled>"], 25, 42)

    @x86_only
    def test_a_stack_with_no_room_for_a_signal(self):
        self.small_stack("int main(void) { stack_t now; set_up(2048); work(); sigaltstack(NULL, &now); return now.ss_size != 2048; }",
                         flags=None)
        self.assertGreater(self.report().total["work"], 90)

    @native_only
    def check_way_out_of_a_handler(self, statement):
        """The stack has room for the handler, and for no signal on top of that."""
        self.source(f"""
            #include <setjmp.h>
            static struct {{ char below[16384], stack[16384]; }} memory;
            static sigjmp_buf masked;
            static jmp_buf bare;
            static void handle(int number)
            {{
                sigset_t old;
                volatile char *rest = __builtin_alloca((char *)&old - memory.stack - 1200);
                rest[0] = 0;
                sigprocmask(SIG_BLOCK, NULL, &old);
                SPIN(20);
                {statement};
                SPIN(20);
            }}
            KEEP void after(void) {{ SPIN(200); }}
            int main(void)
            {{
                sigaltstack(&(stack_t){{.ss_sp = memory.stack, .ss_size = sizeof memory.stack}}, NULL);
                sigaction(SIGUSR1, &(struct sigaction){{.sa_handler = handle, .sa_flags = SA_ONSTACK}}, NULL);
                if (!sigsetjmp(masked, 1) && !setjmp(bare)) raise(SIGUSR1);
                after();
                return memory.below[16383] || memcmp(memory.below, memory.below + 1, 16383);
            }}""")
        self.assert_same_as_plain("p.c", "-Wl,-z,now")
        self.assertGreater(self.report().total["after"], 50)

    def test_a_stack_that_no_handler_uses_may_be_gone(self):
        self.assert_same_as_plain(self.source("""
            KEEP void work(void) { SPIN(100); }
            int main(void)
            {
                stack_t stack = {.ss_sp = mmap(NULL, 1 << 16, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), .ss_size = 1 << 16};
                sigaltstack(&stack, NULL);
                munmap(stack.ss_sp, stack.ss_size);
                work();
                return 0;
            }"""))
        self.assertGreater(self.report().total["work"], 80)

    def test_the_program_reads_back_what_it_has_set(self):
        self.source("""
            static char own[32768];
            static void handle(int number) {}
            int main(void)
            {
                stack_t before;
                struct sigaction action;
                sigaltstack(&(stack_t){.ss_sp = own, .ss_size = sizeof own}, &before);
                sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_ONSTACK}, NULL);
                SPIN(20);
                sigaction(SIGUSR1, NULL, &action);
                printf("%d %d ", before.ss_flags, !sigisemptyset(&action.sa_mask));
                sigaction(SIGURG, NULL, &action);
                printf("%d", action.sa_handler == SIG_DFL);
            }""")
        self.assertEqual(self.assert_same_as_plain("p.c"), "2 0 1")

    def test_a_thread_keeps_our_stack_beside_glibcs_handlers_and_a_crash_handler(self):
        self.build(self.source("""
            #include "lib/base/basics.h"
            static int has_stack(void) { stack_t now; raw_syscall(SYS_sigaltstack, 0, (long)&now, 0, 0, 0, 0); return now.ss_size > 0; }
            static void *run(void *unused) { SPIN(50); printf("%d", has_stack()); return unused; }
            int main(void)
            {
                pthread_t thread;
                sigaction(SIGSEGV, &(struct sigaction){.sa_handler = _exit, .sa_flags = SA_ONSTACK}, NULL);
                return pthread_create(&thread, NULL, run, NULL) || pthread_join(thread, NULL);
            }"""), f"-I{HERE.parent.parent}", "-pthread")
        self.assertEqual(self.run_program().stdout, "1")

    def check_onstack_without_a_stack(self, how, size):
        self.library(self.source(f"""
            KEEP void handle(int number) {{ volatile char big[{size}]; for (int i = sizeof big; i--;) big[i] = 1; }}
            void set_up(void) {{ sigaction(SIGUSR1, &(struct sigaction){{.sa_handler = handle, .sa_flags = SA_ONSTACK}}, 0); }}
            """, "big.c"), output="big.so", **how)
        self.source("""
            void set_up(void);
            static void *run(void *unused) { SPIN(20); raise(SIGUSR1); return unused; }
            int main(void)
            {
                pthread_t thread;
                set_up();
                raise(SIGUSR1);
                return pthread_create(&thread, NULL, run, NULL) || pthread_join(thread, NULL);
            }""")
        self.assert_same_as_plain("p.c", "./big.so", "-pthread")


add_tests(AlternateStacks, AlternateStacks.check_busy_handler, {
    "a busy handler on a small stack": ({},), "the same from plain code": ({"flags": None},)})
add_tests(AlternateStacks, AlternateStacks.check_way_out_of_a_handler, {
    "a handler that sets its mask": ("sigprocmask(SIG_SETMASK, &old, NULL)",),
    "a handler that jumps out": ("siglongjmp(masked, 1)",), "a handler that jumps out and keeps its mask": ("longjmp(bare, 1)",)})
add_tests(AlternateStacks, AlternateStacks.check_onstack_without_a_stack, {
    "SA_ONSTACK with no such stack": ({}, 3 << 20), "SA_ONSTACK from plain code": ({"flags": None}, 512 << 10)})


class ReservedSignal(ProgramTest):
    def check_unnoticed(self, before, after="0", *options):
        """The program prints `after`, which has to be as in the plain build."""
        self.source(f"""
            #include <aio.h>
            #include <errno.h>
            #include <poll.h>
            #include <sys/signalfd.h>
            static sigset_t all, none;
            static unsigned long every = -1, mask, action[4];
            static volatile int seen;
            static void count(int number) {{ seen++; }}
            static void *idle(void *unused) {{ for (;;) pause(); }}
            KEEP void work(void) {{ SPIN(200); }}
            int main(void)
            {{
                pthread_t thread;
                struct timespec brief = {{0, 1000000}};
                memset(&all, -1, sizeof all);
                {before};
                work();
                printf("%lx", (long)({after}));
            }}""")
        self.assert_same_as_plain("p.c", "-pthread", *options)
        self.assertGreater(self.report().total["work"], 80)

    @native_only
    def test_setuid_reaches_every_thread(self):
        self.assert_same_as_plain(self.source("""
            static volatile int is_over;
            static void *run(void *unused) { while (!is_over) {} return unused; }
            int main(void)
            {
                pthread_t thread;
                pthread_create(&thread, NULL, run, NULL);
                for (int i = 0; i < 30; i++) { SPIN(3); if (seteuid(getuid())) return 1; }
                is_over = 1;
                return pthread_join(thread, NULL);
            }"""), "-pthread")

    @native_only
    def test_it_still_kills_if_someone_sends_it(self):
        self.assert_same_as_plain(self.source("""
            int main(void) { syscall(SYS_rt_sigaction, 33, (long[4]){0}, NULL, 8); kill(getpid(), 33); return 0; }"""), status=-33)

    @native_only
    def test_no_tick_outlasts_exec(self):
        self.build(self.source("""
            int main(int count, char **words)
            {
                char next[8];
                SPIN(3);
                sprintf(next, "%d", atoi(words[1]) - 1);
                return atoi(words[1]) ? execl(words[0], words[0], next, NULL) : 0;
            }"""))
        self.run_program(100, env={"ARCTALLY_DIR": "profile"})
        self.assertEqual(self.report("-i", "profile").calls["main"], 101)

    @native_only
    @needs("go")
    def test_a_go_library(self):
        self.write("go.mod", "module library\n")
        self.write("library.go", """package main
import "C"
import "runtime"
//export Collect
func Collect() { go func() { for {} }(); runtime.Gosched(); runtime.GC() }
func main() {}
""")
        self.command("go", "build", "-buildmode=c-shared", "-o", "library.so", "library.go", env={"GOTOOLCHAIN": "local", "GOPROXY": "off"})
        self.source("""
            static void (*volatile collect)(void);
            KEEP void work(void) { SPIN(100); }
            static void *run(void *unused) { while (!collect) {} collect(); work(); collect(); return unused; }
            int main(void)
            {
                pthread_t thread;
                pthread_create(&thread, NULL, run, NULL);
                SPIN(20);
                collect = dlsym(dlopen("./library.so", RTLD_NOW), "Collect");
                return pthread_join(thread, NULL);
            }""")
        self.assert_same_as_plain("p.c", "-pthread")
        self.assert_between(self.report().rows("work")[0]["total_seconds"], 0.05, 0.15)


BLOCK, RAW_BLOCK = "sigprocmask(SIG_BLOCK, &all, NULL)", "syscall(SYS_rt_sigprocmask, SIG_BLOCK, &every, NULL, 8)"
add_tests(ReservedSignal, ReservedSignal.check_unnoticed, {
    "sigtimedwait": (BLOCK, "sigtimedwait(&all, NULL, &brief)"),
    "signalfd": (BLOCK, "read(signalfd(-1, &all, SFD_NONBLOCK), &all, sizeof all)"),
    "ppoll": (BLOCK, "ppoll(NULL, 0, &brief, &none)"),
    "a mask that is set past libc": (RAW_BLOCK, "syscall(SYS_rt_sigprocmask, 0, NULL, &mask, 8), mask + sigtimedwait(&all, NULL, &brief)"),
    "a handler for everything": ("for (int i = 1; i < NSIG; i++) signal(i, count)", "seen"),
    "a reset past libc": ("for (int i = 1; i < NSIG; i++) syscall(SYS_rt_sigaction, i, action, NULL, 8)",
                          "syscall(SYS_rt_sigaction, 33, NULL, action, 8), action[0]"),
    "a first thread": ("pthread_create(&thread, NULL, idle, NULL)",),
    "a first thread in a static link": ("pthread_create(&thread, NULL, idle, NULL)", "0", "-static"),
    "a first thread that libc starts": ("static struct aiocb request; aio_read(&request)",)})


class ChosenSignal(ProgramTest):
    def setUp(self):
        super().setUp()
        self.environment["ARCTALLY_SIGNAL"] = "PROF"

    def test_resetting_every_signal_does_not_end_sampling(self):
        self.build(self.source("""
            KEEP void work(void) { SPIN(1200); }
            int main(void) { for (int i = 1; i < 32; i++) signal(i, i % 2 ? SIG_IGN : SIG_DFL); work(); _exit(0); }"""))
        self.run_program()
        self.assert_between(self.report().total["work"], 85, 100.001)

    def test_a_handler_for_it_gets_no_tick_and_the_report_says_so(self):
        self.source("""
            static volatile int seen;
            static void count(int number) { seen++; }
            static void *run(void *unused) { SPIN(150); return unused; }
            int main(void)
            {
                pthread_t thread;
                pthread_create(&thread, NULL, run, NULL);
                SPIN(30);
                signal(SIGPROF, count);
                SPIN(100);
                pthread_join(thread, NULL);
                printf("%d", seen);
                fflush(stdout);
                _exit(0);
            }""")
        self.assertEqual(self.assert_same_as_plain("p.c", "-pthread"), "0")
        report = self.report(warnings=True)
        self.assertRegex(" ".join(report.warnings), "sampling signal")
        self.assertGreater(report.seconds, 0.27)

    def test_plain_code_may_reset_it(self):
        self.library(self.source("void reset(void) { signal(SIGPROF, SIG_DFL); }", "reset.c"), output="reset.so", flags=None)
        self.build(self.source("void reset(void); KEEP void work(void) { SPIN(200); } int main(void) { reset(); work(); return 0; }"),
                   "./reset.so")
        self.run_program()
        self.assertGreater(self.report().total["work"], 80)


class Code(ProgramTest):
    @native_only
    def test_code_that_is_unmapped_for_a_while(self):
        self.library(self.source("""
            #include <link.h>
            static int remap(struct dl_phdr_info *program, size_t size, void *unused)
            {
                const ElfW(Phdr) *header = program->dlpi_phdr;
                while (header->p_type != PT_LOAD || !(header->p_flags & PF_X)) header++;
                size_t start = (program->dlpi_addr + header->p_vaddr) & -(size_t)getpagesize();
                size = program->dlpi_addr + header->p_vaddr + header->p_memsz - start;
                void *copy = memcpy(malloc(size), (void *)start, size);
                munmap((void *)start, size);
                for (volatile int i = 0; i < 100000000; i++) {}
                mmap((void *)start, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
                return !mprotect(memcpy((void *)start, copy, size), size, PROT_READ | PROT_EXEC);
            }
            void move(void) { dl_iterate_phdr(remap, NULL); }""", "move.c"), "-Wl,-z,now", output="move.so", flags=None)
        self.source("void move(void); KEEP void after(void) { SPIN(50); } int main(void) { move(); after(); return 0; }")
        self.assert_same_as_plain("p.c", "./move.so", "-Wl,-z,noseparate-code")
        self.assertGreater(self.report().arc_share["main", "after"], 3)

    @native_only
    def test_a_program_that_is_single_stepped_gets_on(self):
        self.build(self.source("int main(void) { raise(SIGSTOP); for (volatile int i = 0; i < 4000; i++) {} _exit(9); }"))
        self.build(self.source("""
            #include <sys/ptrace.h>
            int main(void)
            {
                int status, steps = 0;
                pid_t child = fork();
                if (!child) ptrace(PTRACE_TRACEME, 0, 0, 0), execl("./prog", "prog", NULL);
                for (int stepping = 0; waitpid(child, &status, 0) > 0 && WIFSTOPPED(status) && steps < 1000000;) {
                    int number = WSTOPSIG(status);
                    steps += stepping |= number == SIGSTOP;
                    ptrace(stepping ? PTRACE_SINGLESTEP : PTRACE_CONT, child, 0, number == 33 ? number : 0);
                }
                kill(child, SIGKILL);
                return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
            }""", "stepper.c"), output="stepper", flags=None)
        self.run_program(program="./stepper", status=9)
