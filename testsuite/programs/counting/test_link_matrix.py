"""Each linker with each kind of link and each mode: what links and runs plain does so instrumented, with the same counts."""
import itertools

from harness import IS_X86, PLUGIN, SPECS, ProgramTest, add_tests, binutil, x86_only

PART = """
    #define KEEP __attribute__((noipa))
    static volatile int sink;
    KEEP static void inner(void) { sink++; }
    static void (*volatile pointer)(void) = inner;
    __attribute__((visibility("hidden"))) KEEP void hidden(void) { inner(); pointer(); }
    void api(void) { hidden(); sink++; }
    """
MAIN = """
    void one(void), two(void), exit(int);
    #ifdef BIG
    char big[3UL << 30];
    #endif
    int main(void) { for (volatile int i = 0; i < 50; i++) one(), two(); return 0; }
    #ifdef OWN_START
    __attribute__((force_align_arg_pointer)) void _start(void)
    {
        volatile int status = main();
        if (OWN_START) exit(status);
        __asm__ volatile("syscall" : : "a"(60), "D"(status));
    }
    #endif
    """
COUNTS = {"main": 1, "one": 50, ("main", "two"): 50, ("two", "hidden_two"): 50, ("hidden_one", "in_one"): 100}
MODES = {"calls": [], "blocks": ["-fplugin-arg-arctally-mode=blocks"], "source": ["-fplugin-arg-arctally-mode=source"],
         "dormant": ["-fplugin-arg-arctally-dormant"]}

# Options for every step, and options for the link.
KINDS = {
    "pie": ([], []),
    "fixed": (["-fno-pie"], ["-no-pie"]),
    "static": (["-fno-pie"], ["-static"]),
    "static_pie": ([], ["-static-pie"]),
    "collected": (["-ffunction-sections", "-fdata-sections"], ["-Wl,--gc-sections"]),
    "large": (["-mcmodel=large", "-fno-pie"], ["-no-pie"]),
}
if IS_X86:
    KINDS.update(medium=(["-mcmodel=medium", "-DBIG"], []), own_start=(["-DOWN_START=1"], ["-nostartfiles"]),
                 static_own_start=(["-DOWN_START=0", "-fno-stack-protector"], ["-static", "-nostartfiles"]))


class LinkMatrix(ProgramTest):
    def compile_all(self, options, flags):
        """Returns the objects as they are, and joined by a partial link with their hidden symbols made local."""
        self.build(self.write("p.c", MAIN), "-c", *options, flags=flags, output="p.o")
        for name in "one", "two":
            self.build(self.write("part.c", PART), "-c", f"-Dapi={name}", f"-Dinner=in_{name}", f"-Dhidden=hidden_{name}",
                       *options, flags=flags, output=f"{name}.o")
            self.command(binutil("ld"), "-r", f"{name}.o", "-o", f"{name}-local.o")
            self.command(binutil("objcopy"), "--localize-hidden", f"{name}-local.o")
        return ["p.o", "one.o", "two.o"], ["one-local.o", "p.o", "two-local.o"]

    def check(self, linker, kind):
        options, link = KINDS[kind]
        link = [f"-fuse-ld={linker}", *link]
        if self.build(*self.compile_all(options, None)[0], *link, flags=None, status=None).returncode or \
                self.run_program(status=None).returncode:
            self.skipTest("the plain build does not work")
        is_static = "static" in kind
        for mode, arguments in MODES.items():
            for number, objects in enumerate(self.compile_all([*options, *arguments], PLUGIN)):
                with self.subTest(mode=mode, objects=objects):
                    profile = f"{mode}-{number}"
                    self.assertEqual(self.build(*objects, *link, flags=SPECS if is_static else None).stderr, "")
                    if mode == "dormant":
                        before = self.names_in()
                        self.assertEqual(self.run_program().stderr, "")
                        self.assertEqual(self.names_in(), before)
                    self.assertEqual(self.run_program(env={"ARCTALLY_DIR": profile}).stderr, "")
                    # Without glibc's start-up code, no constructor of the program runs.
                    if "own_start" not in kind:
                        self.assert_counts(self.report("-i", profile), COUNTS)

    def test_objects_that_were_not_meant_for_a_library_link_into_one(self):
        self.compile_all([], PLUGIN)
        self.build("-shared", "one.o", "two-local.o", output="libparts.so", flags=None)
        self.build("p.o", "./libparts.so", flags=None)
        self.run_program()
        self.assert_counts(self.report(), COUNTS)

    def test_a_library_that_only_the_linker_knows_of(self):
        self.build(self.write("part.c", PART), "-Wl,-shared", output="libpart.so", flags=PLUGIN)
        self.build(self.write("p.c", MAIN), "-Done=api", "-Dtwo=api", "./libpart.so")
        self.run_program()
        self.assert_counts(self.report(), {"api": 100})

    @x86_only
    def test_an_assembler_that_hardens_code(self):
        self.build("simple.c", "-Wa,-mlfence-after-load=yes", "-Wa,--no-warn")
        self.run_program(status=None)
        self.assert_counts(self.report(), {"helper": 20})

    def test_objects_that_are_promised_to_an_executable(self):
        for mode, arguments in MODES.items():
            promised = self.compile_all(["-fplugin-arg-arctally-executable", *arguments], PLUGIN)
            for number, (objects, link) in enumerate(itertools.product(promised, ([], ["-static"]))):
                with self.subTest(mode=mode, objects=objects, link=link):
                    self.build(*objects, *link)
                    self.run_program(env={"ARCTALLY_DIR": f"{mode}-{number}"})
                    self.assert_counts(self.report("-i", f"{mode}-{number}"), COUNTS)

    @x86_only
    def test_an_object_of_another_contract_is_named(self):
        self.compile_all([], PLUGIN)
        self.write("old.s", '.section .arctally.origins,"a"\n.quad 0\n.section .note.GNU-stack,""\n')
        self.build("p.o", "one.o", "two.o", "old.s", flags=None)
        self.assertRegex(self.run_program().stderr, "prog.*rebuild")


add_tests(LinkMatrix, LinkMatrix.check, {f"{linker}_{kind}": (linker, kind)
                                         for linker, kind in itertools.product(("bfd", "gold", "lld", "mold"), KINDS)})
