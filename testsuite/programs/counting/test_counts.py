"""Each program in counts/ starts with a comment that gives its flags and, from its construction, its
counts. They must come back through our report, our graph and stock gprof, however it is compiled."""
import unittest

from harness import EMULATOR, HERE, IS_X86, PLUGIN, SPECS, TARGET, GprofOutput, ProgramTest, add_tests, expected_counts

BLOCKS = "-fplugin-arg-arctally-mode=blocks"


def heading(source):
    return [line.lstrip("/*! ") for line in source.read_text().splitlines() if line.startswith(("/*", " *", "!"))]


def own_flags(source):
    return [word for line in heading(source) if line.startswith("flags ") for word in line.split()[1:]]


class Counts(ProgramTest):
    def check(self, source, flags, *options):
        lines = heading(source)
        self.require_flags(*(option for option in options if not option.startswith("-fplugin")))
        if "-fcompare-debug" in options and self.build(source, *own_flags(source), *options, flags=None, status=None).returncode:
            self.skipTest("this compiler fails -fcompare-debug without the plugin too")
        self.build(source, *own_flags(source), *options, flags=flags)
        self.assertEqual(self.run_program().stderr, "")

        report = self.report()
        self.assert_expectations(report, lines)
        expected = expected_counts(lines)
        graph = self.arctally("graph", "--no-inline").stdout
        for row in report.data["functions"]:
            graph = graph.replace(f" {row.get('source_name', row['name'])} [", f" {row['name']} [")
        self.assert_counts(GprofOutput(graph), expected)

        # gmon.out holds the executable alone, and gprof can't show a name with a dot.
        def is_visible(name):
            return "." not in name and all(row["module"] in ("prog", "") for row in report.rows(name))

        self.assert_counts(self.gprof(), {key: count for key, count in expected.items()
                                          if all(map(is_visible, key if isinstance(key, tuple) else [key]))})

    def check_dormant(self, source, *options):
        """Dormant code leaves no trace while it is asleep, and counts as other code does once it is woken."""
        self.require_flags(*(option for option in options if not option.startswith("-fplugin")))
        options = [option for option in options if option != "-fcompare-debug"]  # some compilers fail it on their own
        flags = self.arctally("flags", "--dormant", "--target", TARGET).stdout.strip()
        asleep = []
        if BLOCKS in options:  # which keeps its hooks
            self.build("lull.c", "-c", BLOCKS, output="lull.o", flags=flags)
            asleep = ["lull.o"]
        self.build(source, *asleep, *own_flags(source), *options, flags=flags)
        files = self.names_in()
        self.assertEqual((self.run_program().stderr, self.names_in()), ("", files))
        if asleep:
            self.build(source, *own_flags(source), *options, flags=flags)
        self.assertEqual(self.run_program(env={"ARCTALLY_DIR": "arctally.data"}).stderr, "")
        self.assert_expectations(self.report(), heading(source))

    @unittest.skipUnless(EMULATOR, "only an emulator delivers signals between whole blocks of instructions")
    def test_signals_between_any_two_instructions(self):
        source = HERE / "counts" / "signals.c"
        self.build(source)
        self.run_program(env={"QEMU_SINGLESTEP": "1", "QEMU_ONE_INSN_PER_TB": "1"})
        self.assert_expectations(self.report(), heading(source))


PROGRAMS = sorted((HERE / "counts").iterdir())
LEVELS = {"O0": (PLUGIN, "-O0"), "O2": (PLUGIN, "-O2", "-g", "-fchecking", "-fcompare-debug"),
          "O3": (SPECS, "-O3", "-fno-pie", "-no-pie"), "Os": (SPECS, "-Os", "-fPIC"), "LTO": (SPECS, "-flto"),
          "blocks": (SPECS, "-g", "-fchecking", BLOCKS)}
add_tests(Counts, Counts.check, {f"{source.stem} {level}": (source, *options)
                                 for source in PROGRAMS for level, options in LEVELS.items()})
add_tests(Counts, Counts.check_dormant, {f"{source.stem} dormant {level}": (source, *options[1:])
                                         for source in PROGRAMS for level, options in LEVELS.items()})

OPTIONS = [
    "-static", "-static-pie", "-fno-plt", "-fno-plt -fPIC -Wl,--no-relax",
    "-flto -ffat-lto-objects", "-fuse-ld=gold -ffunction-sections -Wl,--gc-sections",
    "-fuse-ld=lld -ffunction-sections -fdata-sections -Wl,--gc-sections", "-ffunction-sections -Wl,--gc-sections",
    "-Wl,--build-id=none", "-Wl,-z,noseparate-code", "-fstack-protector-all -fstack-clash-protection",
    "-fpatchable-function-entry=5", "-fzero-call-used-regs=all", "-fno-omit-frame-pointer -fno-ipa-ra",
    "-fno-toplevel-reorder -Og", "-fno-dwarf2-cfi-asm", "-fnon-call-exceptions", "-fsanitize=undefined",
    "-fsanitize=address", "--coverage", "-fprofile-generate",
] + ([
    "-fcf-protection=full", "-masm=intel", "-mcmodel=large", "-mindirect-branch=thunk -fcf-protection=none",
    "-mno-red-zone -mstackrealign",
] if IS_X86 else [
    "-mbranch-protection=standard", "-march=armv8.2-a", "-mcmodel=tiny", "-march=armv8.2-a+sve",
])
add_tests(Counts, Counts.check, {f"{name} {options}": (HERE / "counts" / name, SPECS, *options.split())
                                 for name in ("indirect.c", "classes.cc") for options in OPTIONS})
WOKEN_OPTIONS = [option for option in OPTIONS if "sanitize" not in option and "coverage" not in option and "profile" not in option] + ([
    "-mindirect-branch=thunk -mfunction-return=thunk -fcf-protection=none -fno-plt", "-Wa,-mbranches-within-32B-boundaries",
    "-fcf-protection=full -fno-plt -fPIC"] if IS_X86 else ["-mbranch-protection=bti -mharden-sls=retbr"])
add_tests(Counts, Counts.check_dormant, {f"{name} dormant {options}": (HERE / "counts" / name, *options.split())
                                         for name in ("indirect.c", "classes.cc") for options in WOKEN_OPTIONS})
add_tests(Counts, Counts.check, {f"{name} in LTO partitions": (HERE / "counts" / name, SPECS, "-flto", "-flto-partition=max")
                                 for name in ("direct.c", "indirect.c", "clones.c")})
