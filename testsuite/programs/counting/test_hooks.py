"""A hook changes nothing that the program relies on."""
import os
import pathlib
import unittest

from harness import CC, PLUGIN, UNCOUNTED, ProgramTest, aarch64_only, add_tests, binutil, native_only, needs_sve, x86_only

needs_avx2 = unittest.skipUnless("avx2" in pathlib.Path("/proc/cpuinfo").read_text(), "needs AVX2")

RED_ZONE = """
KEEP unsigned shuffle(const int *restrict from, int count, int rounds)
{
    int kept[16];
    unsigned sum = 0;
    for (int i = 0; i < count; i++) kept[i] = from[i] * 5;
    for (int i = 0; i < rounds; i++) sum = sum * 33 + kept[i * 5 % 16];
    return sum;
}
int numbers[16] = {2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53};
int main(void) { printf("%u\\n", shuffle(numbers, 16, 16)); }
"""


class Vectors(ProgramTest):
    @x86_only
    @needs_avx2
    def test_vzeroupper_is_no_call(self):
        self.assert_same_as_plain(self.source(RED_ZONE), "-O3", "-mavx2")
        self.assert_counts(self.report(), {"shuffle": 1, "<unknown>": UNCOUNTED})

    @x86_only
    @unittest.skipUnless(os.environ.get("FAULTY_PLUGIN"), "needs the plugin that 'make check' builds")
    def test_the_verifier_catches_a_hook_on_vzeroupper(self):
        arguments = [self.source(RED_ZONE), "-O3", "-mavx2", "-c"]
        faulty = "-fplugin=" + os.environ["FAULTY_PLUGIN"]
        self.assertRegex(self.build(*arguments, flags=faulty, status=1).stderr, "a hook in .shuffle. overwrites.*red zone")
        del self.environment["ARCTALLY_VERIFY"]
        self.build(*arguments, flags=faulty)

    def test_the_verifier_lets_a_hook_use_what_only_a_return_clears(self):
        self.build(self.source("""void first(void);
            int either(int (*last)(void), int skips) { if (skips) return 0; first(); return last(); }"""),
                   "-O2", "-fzero-call-used-regs=all", "-c")

    @aarch64_only
    def test_streaming_mode_and_its_registers_outlast_a_slow_path(self):
        self.source(r"""
            static long look(long (*self)(), double given)
            {
                long state;
                __asm__ volatile("mrs %0, s3_3_c4_c2_2" : "=r"(state));
                return (state & 1) + 10 * (long)given;
            }
            long (*volatile pointer)(long (*)(), double) = look;
            volatile double seven = 7;
            int main(void)
            {
                __asm__ volatile(".inst 0xd503437f" ::: "memory");
                long seen = pointer(0, seven);
                __asm__ volatile(".inst 0xd503427f" ::: "memory");
                printf("%ld", seen);
            }""")
        self.build("p.c", output="plain", flags=None)
        if self.run_program(program="./plain", status=None).returncode:
            self.skipTest("needs SME")
        self.assertEqual(self.assert_same_as_plain("p.c"), "71")

    @aarch64_only
    @needs_sve
    def test_a_frame_that_holds_sve_vectors_is_walked(self):
        self.source("""
            #include <arm_sve.h>
            KEEP void leaf(void) { SPIN(1200); }
            KEEP void twice(double *numbers)
            {
                svfloat64_t kept = svld1(svptrue_b64(), numbers);
                leaf();
                svst1(svptrue_b64(), numbers, svadd_x(svptrue_b64(), kept, kept));
            }
            int main(void) { static double numbers[32]; twice(numbers); return 0; }""")
        self.build("p.c", "-march=armv8.2-a+sve")
        self.assertIn("bregx", self.command(binutil("readelf"), "-wf", "prog").stdout)
        self.run_program()
        self.assert_between(self.report().total["main"], 85, 100.001)


class Rebinding(ProgramTest):
    def check_rebound(self, *link):
        self.require_flags(*(word for word in link if word.startswith("-fuse-ld")))
        self.source("""
            int level;
            __attribute__((noinline)) int measure(void) { if (level < 0) puts("broken"); return level; }
            int main(void) { for (level = 0; level < 4; level++) printf("%d ", measure()); return 0; }""")
        self.source("int __wrap_measure(void) { return getppid() > 0 ? 9 : 8; }", "wrapper.c")
        self.source("int measure(void) { return getppid() > 0 ? 9 : 8; }", "other.c")
        self.assert_same_as_plain(*link)
        self.assert_counts(self.report(), {("main", "printf"): 4})

    @x86_only
    def test_assembler_padding_hides_no_callee(self):
        functions = "".join(f"KEEP int f{i}(long a) {{ {'sink = a;' * i} return getppid(); }}" for i in range(48))
        calls = "".join(f"f{i}(1);" for i in range(48))
        self.source(f"volatile long sink; {functions} int main(void) {{ {calls} return 0; }}")
        for options in ("-mbranches-within-32B-boundaries,-malign-branch-prefix-size=0",
                        "-malign-branch-boundary=32,-malign-branch=call+jmp+indirect",
                        "-mlfence-before-indirect-branch=all"):
            self.build("p.c", f"-Wa,{options}")
            self.run_program()
            self.assert_counts(self.report(), {"getppid": 48, "<unknown>": UNCOUNTED})


add_tests(Rebinding, Rebinding.check_rebound, {
    "a second definition": ("other.c", "p.c", "-Wl,--allow-multiple-definition"),
    **{f"wrap with {linker}": ("p.c", "wrapper.c", f"-fuse-ld={linker}", "-Wl,--wrap=measure")
       for linker in ("bfd", "gold", "lld")}})


class OwnStacks(ProgramTest):
    def check_painted_stack(self, *options):
        self.source("""
            static void *run(void *result) { puts("ran"); return result; }
            int main(void)
            {
                enum { SIZE = 1 << 20 };
                pthread_attr_t attributes;
                pthread_t thread;
                pthread_attr_init(&attributes);
                pthread_attr_setstack(&attributes, memset(aligned_alloc(65536, SIZE), 0x5a, SIZE), SIZE);
                return pthread_create(&thread, &attributes, run, NULL) || pthread_join(thread, NULL);
            }""")
        self.command(*CC, "-O2", PLUGIN, *options, "p.c", "-pthread", "-o", "prog")
        self.assertEqual(self.run_program().stdout, "ran\n")


add_tests(OwnStacks, OwnStacks.check_painted_stack, {
    "profiling": (), "dormant": ("-fplugin-arg-arctally-dormant",),
    "with no runtime": ("-fplugin-arg-arctally-runtime=/nowhere",)})


@x86_only
class Gotos(ProgramTest):
    def check_generated_code(self, *options):
        """The goto leads to code that comes back to a label, with r11 overwritten."""
        self.source(""".text; .globl generated; generated: xor %r11d, %r11d; jmp *resume(%rip)
            .section .note.GNU-stack, "", @progbits\n""", "generated.s")
        self.build(self.source("""extern char generated[]; void *resume; void *volatile steps[3]; volatile int sum;
            KEEP void add(void) { sum++; }
            KEEP void run(void) {
                steps[0] = generated; steps[1] = &&end; steps[2] = resume = &&again;
                goto *steps[sum & 2];
                again: add(); goto *steps[sum == 100];
                end: add();
            }
            int main(void) { run(); }"""), "generated.s", *options)
        self.run_program()
        self.assert_counts(self.report(), {("run", "add"): 101})


add_tests(Gotos, Gotos.check_generated_code, {"calls": (), "blocks": ("-fplugin-arg-arctally-mode=blocks",)})


class OwnFunctions(ProgramTest):
    @native_only
    def test_the_hooks_own_function_has_no_row(self):
        self.source("""static KEEP void __arctally_load(void) { for (volatile int i = 0; i < 100000000; i++) {} }
            void caller(void) { __arctally_load(); __asm__ volatile(""); }""", "load.c")
        self.build("-c", "load.c", flags=None, output="load.o")
        self.build(self.source("void caller(void); int main(void) { caller(); }"), "load.o")
        self.run_program()
        report = self.report()
        self.assertEqual(report.rows("__arctally_load"), [])
        self.assertGreater(report.share["caller"], 50)
