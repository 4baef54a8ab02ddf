"""The lcov export, against gcov's counts and lcov's own reader."""
import re

from blocks_case import BLOCKS, BlocksTest
from harness import CC, SOURCES, binutil, native_only, needs

COVERED = ["-O0", "-g", BLOCKS]
PROGRAM = """int rejected;
static inline __attribute__((always_inline)) void drain(int count) { while (count--) rejected++; }
void complain(void)
{
    rejected++;
}
int validate(int length, int kind)
{
    if (length < 0) {
        complain();
        return -1;
    }
    if (kind > 9) {
        complain();
        return -1;
    }
    return 0;
}
void never_called(void)
{
    rejected = 0;
}
int main(void)
{
    for (int kind = 0; kind < 12; kind++)
        validate(3, kind);
    drain(40);
    return 0;
}
"""
NESTED = """#include <string>
int unused() { return 1; }
inline __attribute__((always_inline)) int inlined(int n)
{ return n - 1; }
int main(int count, char **words)
{
    auto add = [](int a, int b) { return a + b; };
    struct Local {
        static int never() { return 2; }
    };
    std::string name = words[0];
    return count > 5 ? add(1, Local::never()) : inlined(count);
}
"""


class Coverage(BlocksTest):
    def setUp(self):
        super().setUp()
        self.write("p.c", PROGRAM)

    def export(self, *arguments):
        """Returns the counts of each file's lines and functions, by line number and by name."""
        self.arctally("export", "-f", "lcov", "-o", "out.info", *arguments)
        return {re.search(r"SF:.*/(.*)", record)[1]: {**{int(line): int(count) for line, count in re.findall(r"\nDA:(\d+),(\d+)", record)},
                                                      **{name: int(count) for count, name in re.findall(r"FNDA:(\d+),(.*)", record)}}
                for record in (self.folder / "out.info").read_text().split("end_of_record")[:-1]}

    def test_functions_have_their_entries(self):
        self.build("p.c", *COVERED)
        self.run_program()
        self.assertEqual({name: count for name, count in self.export()["p.c"].items() if isinstance(name, str)},
                         {"main": 1, "validate": 12, "complain": 2, "never_called": 0})

    @native_only
    @needs("gcov")
    def test_lines_are_gcovs(self):
        if CC != ["gcc"]:
            self.skipTest("needs the compiler that gcov belongs to")
        self.build("p.c", "-O0", "--coverage", output="judge", flags=None)
        self.run_program(program="./judge")
        listing = self.command("gcov", "-t", "judge-p.gcda").stdout
        expected = {int(line): int(count.replace("#####", "0")) for count, line in re.findall(r"(?m)^ *([#\d]+)\*?: *(\d+):", listing)}
        self.build("p.c", *COVERED)
        self.run_program()
        found = self.export()["p.c"]
        self.assertEqual({line: found.get(line) for line in expected}, expected)

    def test_optimized_code_is_refused(self):
        self.write("q.c", "int other(int n) { return n + 1; }")
        self.write("r.c", '__attribute__((optimize("O2"))) int other(int n) { return n + 1; }')
        self.build("-c", "q.c", "-g", BLOCKS, output="q.o")
        for arguments in ["-O2"], ["-Og"], ["q.o"], ["r.c"]:
            self.build("p.c", *COVERED, *arguments)
            self.run_program()
            self.assertIn("-O0", self.arctally("export", "-f", "lcov", "-o", "out.info", status=1).stderr)
            self.assertNotIn("out.info", self.names_in())

    def test_code_that_never_ran_is_uncovered(self):
        self.environment["LD"] = binutil("ld")
        for name in "used", "spare", "loose", "shared":
            value = "1" if name == "used" else "elsewhere()"
            self.write(f"{name}.c", f"extern int elsewhere(void);\nint {name}(void)\n{{\n    return {value};\n}}\n")
            self.build("-c", "-fPIC", f"{name}.c", *COVERED, output=f"{name}.o")
        self.write("left.cc", "#include <string>\nextern thread_local int other;\nstd::string text;\nint left() { return other; }\n")
        self.build("-c", "left.cc", *COVERED, output="left.o")
        self.command(binutil("ar"), "rc", "all.a", "used.o", "spare.o", "left.o")
        self.library("shared.o", output="shared.so")
        self.build("p.c", *COVERED, output="tool")
        self.write("m.c", "int used(void);\nint main(void) { return used() - 1; }\n")
        self.build("m.c", "all.a", *COVERED)
        self.run_program()
        self.assertEqual(set(self.export()), {"m.c", "used.c"})
        found = self.export("prog", "tool", "shared.so", "all.a", "loose.o")
        for name, count in ("used", 1), ("spare", 0), ("loose", 0), ("shared", 0):
            self.assertEqual((found[f"{name}.c"][name], found[f"{name}.c"][4]), (count, count))
        self.assertEqual((found["m.c"]["main"], found["left.cc"][4], found["p.c"]["validate"], set(found["p.c"].values())), (1, 0, 0, {0}))

    def test_a_file_that_cannot_be_counted_is_refused(self):
        self.environment["LD"] = binutil("ld")
        self.build("p.c", *COVERED)
        self.run_program()
        self.build("p.c", "-g", output="plain", flags=None)
        self.build("p.c", "-g", BLOCKS, output="optimized")
        self.build("p.c", "-O0", BLOCKS, output="bare")
        for file, words in ("plain", "blocks"), ("optimized", "-O0"), ("bare", "-g"), ("p.c", "no binary"), ("absent", "cannot read"):
            self.assertRegex(self.arctally("export", "-f", "lcov", file, status=1).stderr, f"{file}: .*{words}")
        self.arctally("export", "-f", "dot", "prog", status=2)

    def test_no_function_that_never_ran_reaches_a_line_that_did(self):
        """lcov 2.2 and later reject that. They end a function where the next one starts, and pass over lambdas."""
        self.write("n.cc", NESTED)
        self.build("n.cc", *COVERED)
        self.run_program()
        counts = self.export()["n.cc"]
        self.assertEqual({name: count for name, count in counts.items() if isinstance(name, str)},
                         {"_Z6unusedv": 0, "_Z7inlinedi": 1, "main": 1, "main::{lambda(int; int)#1}::operator()(int; int) const": 0})
        self.assertEqual((counts[4], counts[9]), (1, 0))
        self.assertIn("\nFN:4,_Z7inlinedi\n", (self.folder / "out.info").read_text())

    @needs("genhtml")
    def test_genhtml_has_no_complaint(self):
        self.write("n.cc", NESTED)
        for arguments in ["p.c"], ["n.cc"], [str(SOURCES / "blocks_flow.cc"), "-pthread"]:
            self.build(*arguments, *COVERED)
            self.run_program()
            self.export()
            # lcov 2 says that it works out where functions end, since the records that lcov 1 can read don't tell.
            errors = self.command("genhtml", "-q", "out.info", "-o", "pages").stderr
            self.assertEqual(re.sub(r".*derive function end lines.*\n.*\n", "", errors), "")
