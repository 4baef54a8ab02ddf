"""What the hooks leave out, because it follows from something else, changes no count and harms no program."""
from harness import PLUGIN, ProgramTest, native_only, needs, x86_only


class Economies(ProgramTest):
    def test_a_first_call_that_is_never_reached(self):
        self.build(self.source("""
            #include <setjmp.h>
            static sigjmp_buf again;
            char page[65536] __attribute__((aligned(65536)));
            static void leave(int signal) { siglongjmp(again, signal); }
            KEEP void leaf(void) {}
            KEEP void guarded(void) { page[0] = 1; leaf(); }
            int main(void)
            {
                leaf();
                mprotect(page, sizeof page, PROT_NONE);
                signal(SIGSEGV, leave);
                for (volatile int i = 0; i < 100; i++)
                    if (!sigsetjmp(again, 1))
                        guarded();
            }"""))
        self.run_program()
        self.assert_counts(self.report(), {"guarded": 100, "leaf": 1})

    @x86_only
    def test_the_program_uses_the_block_register_before_a_first_call(self):
        self.assert_same_as_plain(self.source("""
            long table[8] = {1, 2, 3, 4, 5, 6, 7, 8};
            __attribute__((noinline)) static long leaf(long a, long b, long c, long d, long e, long f) { return a + b * c + d * e + f; }
            KEEP long other(long value) { return value; }
            KEEP long crowded(long a, long b, long c, long d, long e, long f)
            {
                long p = table[1] * a, q = table[2] * b, r = table[3] * c, s = table[4] * d, t = table[5] * e, u = table[6] * f;
                return other(leaf(p * q + a * u, q * r + b * t, r * s + c * p, s * t + d * q, t * u + e * r, u * p + f * s)) + 1;
            }
            int main(void) { printf("%ld\\n", crowded(1, 2, 3, 4, 5, 6)); }"""))
        self.assert_counts(self.report(), {("crowded", "leaf"): 1, ("crowded", "other"): 1})

    def test_a_fiber_of_the_executable_resumes_in_a_new_thread(self):
        self.build("-c", self.source("""
            #include <ucontext.h>
            static ucontext_t fiber, back;
            static char stack[1 << 20];
            void body(void);
            void yield(void) { swapcontext(&fiber, &back); }
            static void *resume(void *unused) { swapcontext(&back, &fiber); return unused; }
            int main(void)
            {
                pthread_t thread;
                getcontext(&fiber);
                fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack}, fiber.uc_link = &back;
                makecontext(&fiber, body, 0);
                resume(NULL);
                return pthread_create(&thread, NULL, resume, NULL) || pthread_join(thread, NULL);
            }""", "switch.c"), output="switch.o")
        self.build(self.source("""
            void yield(void);
            KEEP static void leaf(void) {}
            void body(void) { yield(); for (int i = 0; i < 1000; i++) leaf(); }"""), "switch.o")
        self.run_program()
        self.assert_counts(self.report(), {("body", "leaf"): 1000})

    @native_only
    @x86_only
    @needs("gdb")
    def test_the_stack_can_be_walked_from_an_entry_s_slow_path(self):
        self.build("-c", "-fno-omit-frame-pointer", self.source("int middle(void) { return getpid() + getppid(); }", "part.c"),
                   output="part.o", flags=PLUGIN)
        self.build(self.source("""
            int middle(void);
            KEEP int outer(int size) { volatile char room[size]; room[0] = 0; return middle() + room[0]; }
            int main(int count, char **words) { return outer(count) < 0; }"""), "part.o", flags=None)
        session = self.command("gdb", "-nx", "-batch", "-ex", "break *middle", "-ex", "run", "-ex", "break __arctally_arrive",
                               "-ex", "continue", "-ex", "backtrace", "./prog", env={"ARCTALLY_START": "dormant"}).stdout
        self.assertRegex(session, r"(?s)#0 .*arrive.*#1 .*middle.*#2 .*outer.*#3 .*main")
