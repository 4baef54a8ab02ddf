"""Instrumented code can be patched and debugged as plain code can."""
from harness import PLUGIN, ProgramTest, add_tests, native_only, needs, x86_only

STUBBED = r"""
    #include <stdint.h>
    static KEEP int sensor(int channel) { return channel * 1000 + getpid() % 2; }
    KEEP int scale(int value) { return value * 2; }
    KEEP int sample(void) { return scale(sensor(1)) + scale(0) + 1; }
    static KEEP int fake(int channel) { return (int)write(1, "", 0) + 21; }
    int main(void)
    {
        unsigned char *code = (unsigned char *)sensor, saved[5];
        int32_t distance = (char *)fake - (char *)code - 5;
        if (mprotect((void *)((uintptr_t)code & -4096), 8192, PROT_READ | PROT_WRITE | PROT_EXEC)) return 1;
        memcpy(saved, code, 5), code[0] = 0xe9, memcpy(code + 1, &distance, 4);
        int stubbed = sample();
        memcpy(code, saved, 5);
        printf("%d %d\n", stubbed, sample() > 2000);
    }
    """
RECURSIVE = """
    volatile int sink;
    __attribute__((noinline)) static void descend(int depth) { if (depth) descend(depth - 1), descend(depth - 1); sink++; }
    __attribute__((noinline)) static void busy(void) { getpid(); sink++; descend(sink - sink); sink++; }
    int main(void) { descend(3); busy(); descend(1); puts("done"); return 0; }
    """


@native_only
class Patching(ProgramTest):
    @x86_only
    def check_stub(self, *options):
        self.build(self.source(STUBBED), *options, flags=PLUGIN)
        self.assertEqual(self.run_program(env={"ARCTALLY_DIR": "profile"}).stdout, "43 1\n")

    def debug(self, *commands):
        self.build(self.source(RECURSIVE), "-g", "-fno-ipa-cp", "-fno-partial-inlining")
        return self.command("gdb", "-nx", "-batch", *(word for command in commands for word in ("-ex", command)), "./prog").stdout

    @needs("gdb")
    def test_a_breakpoint_at_the_start_is_hit_by_every_call(self):
        self.assertIn("already hit 19 times", self.debug("break *descend", "ignore 1 9999", "run", "info breakpoints"))

    @needs("gdb")
    def test_a_function_can_be_left_early(self):
        session = self.debug("break busy", "run", "break getpid", "continue", "finish", "delete", "return", "continue")
        self.assertRegex(session, r"done\n.*exited normally")
        self.assert_counts(self.report(), {"busy": 1, ("main", "descend"): 2, "descend": 18})

    @needs("gdb")
    def check_arguments(self, *options):
        self.build(self.source("""volatile long sum; KEEP void add(long amount)
            {
                sum += amount;
            }
            int main(void) { add(11); add(22); add(33); }"""), "-g", *options, flags=PLUGIN)
        session = self.command("gdb", "-nx", "-batch", "-ex", "break add if amount == 22", "-ex", "run",
                               "-ex", "print sum", "./prog").stdout
        self.assertRegex(session, r"add \(amount=(amount@entry=)?22\)(?s:.*)= 11\n")


add_tests(Patching, Patching.check_arguments,
          {f"a_breakpoint_sees_the_arguments {level} {mode}": (level, f"-fplugin-arg-arctally-{mode}")
           for level, mode in (("-O0", "mode=optimized"), ("-O0", "mode=blocks"), ("-O2", "mode=optimized"), ("-O2", "mode=blocks"),
                               ("-O2", "dormant"))})
add_tests(Patching, Patching.check_stub,
          {f"a_jump_over_a_function {level} {mode}": (level, f"-fplugin-arg-arctally-{mode}")
           for level in ("-O0", "-O2") for mode in ("mode=optimized", "mode=blocks", "dormant")})
