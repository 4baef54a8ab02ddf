"""Dormant code: what it holds, how it is woken as it starts, and where it can't be."""
import re

from harness import (ABSENT, HERE, INCLUDE, IS_X86, PLUGIN, ProgramTest, aarch64_only, add_tests, binutil, native_only, needs,
                     needs_sve, x86_only)

DORMANT = "-fplugin-arg-arctally-dormant"
AWAKE = {"ARCTALLY_DIR": "arctally.data"}
CALLS = """
    volatile int sink;
    KEEP void leaf(void) { sink++; }
    KEEP static void near(void) { leaf(); }
    void (*volatile pointer)(void) = leaf;
    KEEP void work(void) { for (int i = 0; i < 1000; i++) near(), pointer(), getpid(); }
    """
WORK = {"leaf": 2000, ("near", "leaf"): 1000, ("work", "near"): 1000, ("work", "leaf"): 1000}


class Pads(ProgramTest):
    def build_dormant(self, text, *options):
        self.build(self.source(text), DORMANT, *options, flags=PLUGIN)

    def run_walked(self, text, function, *options):
        """`main` says WALK(statement). That is a region, which leaves out start-up and exit, where code has no unwind data."""
        self.build_dormant('#include <arctally.h>\n#define WALK(what) arctally_region_begin("walk"); what; arctally_region_end()\n' + text,
                           INCLUDE, *options)
        self.run_program(env=AWAKE)
        report = self.report("--region", "walk")
        self.assertEqual(report.total["<cut-off>"], ABSENT)
        self.assertGreater(report.total[function], 50)
        return report

    def test_functions_hold_nothing_but_pads(self):
        """On AArch64 a pad that leads to the door keeps the return address in x15."""
        def instructions(program):
            listing = self.command(binutil("objdump"), "-d", "--no-show-raw-insn", program).stdout
            bodies = re.findall(r"(?s)<(?:leaf|near|work)>:\n(.*?)\n\n", listing)
            return [line for body in bodies for line in body.splitlines()
                    if not re.search(r"nop|int3|test +\$0x0,%eax|xchg +%ax|\.word|mov\s+(x15, x30|x30, x15)", line)]

        self.build_dormant(CALLS + "int main(void) { work(); }")
        self.build("p.c", "-fno-ipa-ra", output="plain", flags=None)
        self.assertNotRegex("\n".join(instructions("prog")), r"%fs|tpidr|arctally")
        self.assert_between(len(instructions("prog")) - len(instructions("plain")), -4, 1)
        self.assertNotIn("libarctally", self.run_program(env={"LD_DEBUG": "files"}).stderr)

    @aarch64_only
    @needs_sve
    def test_the_door_keeps_scalable_registers(self):
        self.build("scalable_door.c", DORMANT, "-mgeneral-regs-only", f"-I{HERE.parent.parent}", flags=PLUGIN)
        self.assertRegex(self.run_program().stdout, r"^(.*: kept\n)+\Z")

    def test_time_in_stubs_belongs_to_the_program(self):
        """It runs so long that its start and exit, which take 25 ms in an emulator, count for little."""
        self.build_dormant(CALLS.replace(", getpid()", "") + """
            int main(void) { REPEAT_FOR(2000, for (int i = 0; i < 100; i++) work()); }""")
        self.run_program(env=AWAKE)
        report = self.report()
        self.assertGreater(report.total["main"], 95)
        self.assertGreater(report.total["work"], 90)

    def test_time_on_the_way_into_a_library_belongs_to_the_caller(self):
        self.build_dormant("""
            volatile int sink;
            KEEP void work(void) { for (int i = 0; i < 100000; i++) sink = abs(i); }
            int main(void) { REPEAT_FOR(1000, work()); }""", "-fno-builtin")
        self.run_program(env=AWAKE)
        self.assertGreater(self.report().total["work"], 85)

    @x86_only
    def check_every_instruction(self, *flags):
        """The trap flag steps through stubs and the PLT. Its handler spins with signals blocked, so a sample is due as it returns."""
        self.require_flags(*flags)
        self.library(self.source(CALLS, "part.c"), DORMANT, *flags, output="libpart.so", flags=PLUGIN)
        self.run_walked("""
            #include <ucontext.h>
            enum { TRAP_FLAG = 0x100 };
            void work(void);
            static volatile int steps;
            __attribute__((no_instrument_function)) static void step(int number, siginfo_t *info, void *context) {
                SPIN(5);
                if (++steps == 120) ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
            }
            KEEP static void stepped(void) {
                __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | TRAP_FLAG);
                work();
                __asm__ volatile("");
            }
            int main(void) {
                struct sigaction action = {.sa_sigaction = step, .sa_flags = SA_SIGINFO};
                memset(&action.sa_mask, -1, sizeof action.sa_mask);
                sigaction(SIGTRAP, &action, NULL);
                work();
                WALK(stepped());
                return steps != 120;
            }""", "stepped", "-L.", "-lpart", "-Wl,-rpath,$ORIGIN", *flags)

    @aarch64_only
    def test_a_stack_is_walked_from_a_stub_s_slow_path(self):
        """Each target is new to the table, so every call takes the slow path. `go` has no frame."""
        self.run_walked(r"""
            extern const int returns[];
            __asm__(".text\nreturns: .cfi_startproc\n.rept 50000\nret\n.endr\n.cfi_endproc");
            KEEP void go(void (*target)(void)) { target(); }
            KEEP void sweep(void) { for (int i = 0; i < 50000; i++) go((void (*)(void))&returns[i]); }
            int main(void) { WALK(sweep()); }""", "sweep")

    @aarch64_only
    @needs_sve
    def test_a_stack_is_walked_from_a_stub_that_saves_registers(self):
        """A call that passes SVE vectors keeps its target where GCC put it, so its stub saves what it uses."""
        report = self.run_walked("""
            #include <arm_sve.h>
            KEEP svint32_t same(svint32_t vector) { return vector; }
            svint32_t (*volatile pointer)(svint32_t) = same;
            KEEP void repeat(void) { for (int i = 0; i < 20000000; i++) pointer(svdup_s32(i)); }
            int main(void) { WALK(repeat()); }""", "repeat", "-march=armv8.2-a+sve")
        self.assert_counts(report, {("repeat", "<unknown>"): 20000000})

    @native_only
    @needs("strace")
    def test_no_mapping_is_writable_and_executable(self):
        self.build_dormant(CALLS + "int main(void) { work(); }")
        self.command("strace", "-o", "trace", "-e", "mmap,mprotect,mremap", "./prog", env=AWAKE)
        trace = (self.folder / "trace").read_text()
        self.assertIn("MREMAP_FIXED", trace)
        self.assertNotIn("PROT_WRITE|PROT_EXEC", trace)
        self.assert_counts(self.report(), WORK)

    @native_only
    def test_where_code_may_not_be_changed(self):
        self.build(self.source("""#include <sys/prctl.h>
            int main(int argc, char **argv) { return prctl(65 /* PR_SET_MDWE */, 1L, 0L, 0L, 0L) ? 77 : execv(argv[1], argv + 1); }""",
                               "deny.c"), output="deny", flags=None)
        self.build_dormant(CALLS + 'int main(void) { work(); SPIN(300); puts("done"); }')
        done = self.run_program("./prog", program="./deny", env=AWAKE, status=None)
        if done.returncode == 77:
            self.skipTest("this kernel has no PR_SET_MDWE")
        self.assertEqual((done.returncode, done.stdout, done.stderr), (0, "done\n", ""))
        report = self.report(warnings=True)
        self.assertRegex("".join(report.warnings), "^prog stayed dormant.*could not be changed")
        self.assertGreater(report.total["main"], 90)
        self.assert_counts(report, {("work", "near"): ABSENT})

    @native_only
    @needs("gdb")
    def test_a_breakpoint_on_a_pad_stays(self):
        self.build_dormant(CALLS + "int main(void) { work(); }", "-g", "-fcf-protection=none" if IS_X86 else "-mbranch-protection=none")
        session = self.command("gdb", "-nx", "-batch", "-ex", "break *leaf", "-ex", "ignore 1 9999", "-ex", "run",
                               "-ex", "info breakpoints", "./prog", env={**AWAKE, "ARCTALLY_SIGNAL": "none"}).stdout
        self.assertIn("exited normally", session)
        self.assertIn("already hit 2000 times", session)
        report = self.report(warnings=True)
        self.assertIn("part of prog stayed dormant", "".join(report.warnings))
        self.assert_counts(report, {("work", "near"): 1000, ("near", "leaf"): 1000})

    @native_only
    def test_code_that_the_program_writes_is_left_alone(self):
        self.build_dormant(CALLS + """#include <arctally.h>
            int main(void) {
                char *page = (char *)((long)leaf & -getpagesize());
                if (mprotect(page, 1, PROT_READ | PROT_WRITE | PROT_EXEC) || arctally_start(0))
                    return 1;
                *(volatile char *)page = *page;
            }""", INCLUDE)
        self.run_program()
        self.assertIn("prog stayed dormant", self.arctally("report").stderr)

    def test_children_and_libraries_that_come_and_go(self):
        self.library(self.source(CALLS, "part.c"), DORMANT, output="part.so", flags=PLUGIN)
        self.build_dormant("""
            KEEP static int count_mappings(void) {
                FILE *maps = fopen("/proc/self/maps", "r");
                int count = 0;
                for (int c; (c = getc(maps)) != EOF;) count += c == '\\n';
                return fclose(maps), count;
            }
            KEEP static void visit(void) {
                void *part = dlopen("./part.so", RTLD_NOW);
                ((void (*)(void))dlsym(part, "work"))();
                dlclose(part);
            }
            int main(void) {
                if (!fork()) visit(), exit(0);
                wait(NULL);
                for (int i = 0; i < 9; i++) visit();
                int before = count_mappings();
                for (int i = 0; i < 90; i++) visit();
                return count_mappings() > before + 10;
            }""")
        self.run_program(env=AWAKE)
        self.assert_counts(self.report(), {("visit", "work"): 100, **{key: 100 * count for key, count in WORK.items()}})

    def test_beside_code_with_hooks(self):
        self.build(self.source(CALLS, "part.c"), "-c", DORMANT, output="pads.o", flags=PLUGIN)
        self.build(self.source("void work(void); int main(void) { work(); }"), "-c", output="hooks.o", flags=PLUGIN)
        for objects in ("hooks.o", "pads.o"), ("pads.o", "hooks.o"):
            self.build(*objects, flags=PLUGIN)
            self.run_program(env={"ARCTALLY_DIR": objects[0] + ".data"})
            self.assert_counts(self.report("-i", objects[0] + ".data"), {**WORK, "main": 1, ("main", "work"): 1})

    def check_distance(self, gap, *options):
        """The gap lies between the caller and its callees."""
        self.build(self.source(CALLS, "part.c"), "-c", DORMANT, output="part.o", flags=PLUGIN)
        self.write("gap.s", f'.text\n.skip {gap}\n.section .note.GNU-stack,"",%progbits\n')
        self.build_dormant("void work(void); int main(void) { work(); }", "gap.s", "part.o", *options)
        self.run_program(env=AWAKE)
        return self.report(warnings=True)

    @x86_only
    def test_a_large_executable_at_a_low_address(self):
        report = self.check_distance(40 << 20, "-no-pie")
        self.assertEqual(report.warnings, [])
        self.assert_counts(report, {**WORK, ("main", "work"): 1})

    @aarch64_only
    def test_code_beyond_a_branch_s_reach(self):
        """The call that goes through a veneer is counted, and the report says that the rest is not."""
        report = self.check_distance(140 << 20, "-fPIE", "-pie")
        self.assertIn("part of prog stayed dormant", "".join(report.warnings))
        self.assert_counts(report, {("main", "work"): 1})

    def check_interposed(self, *options):
        """The library's own leaf is the likely callee, and not the true one."""
        self.library(self.source(CALLS, "part.c"), DORMANT, *options, output="part.so", flags=PLUGIN)
        self.build_dormant("int mine; void work(void); KEEP void leaf(void) { mine++; } int main(void) { work(); return mine != 2000; }",
                           "./part.so")
        self.run_program(env=AWAKE)
        self.assertEqual({row["module"]: row["calls"] for row in self.report().rows("leaf") if row["calls"]}, {"prog": 2000})

    def check_library(self, *options):
        self.require_flags(*options)
        self.library(self.source(CALLS, "part.c"), DORMANT, *options, output="part.so", flags=PLUGIN)
        self.build_dormant("void work(void); KEEP void tail(void) { work(); } int main(void) { tail(); }", "./part.so", *options)
        self.run_program(env=AWAKE)
        self.assert_counts(self.report(), {**WORK, ("tail", "work"): 1, ("<outside>", "work"): ABSENT})


add_tests(Pads, Pads.check_library, {f"a library with {options}": options.split()
                                     for options in ("-O2", "-fno-plt", "-fno-plt -Wl,--no-relax", "-Wl,-Bsymbolic,-z,now",
                                                     "-fuse-ld=lld")})
add_tests(Pads, Pads.check_every_instruction, {
    f"a stack is walked from every instruction with {flags}": flags.split()
    for flags in ("-fuse-ld=bfd", "-fuse-ld=lld", "-fuse-ld=mold", "-fno-plt", "-fcf-protection=full -Wl,-z,ibtplt")})
add_tests(Pads, Pads.check_interposed, {f"an interposed function with {option}": (option,) for option in ("-fplt", "-fno-plt")})
