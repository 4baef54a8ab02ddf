"""A small project, for the tests of `arctally build` and of the files for other build tools."""
import shlex
import shutil

from harness import CC, PLUGIN, ProgramTest, binutil

LIBDIR = PLUGIN.removeprefix("-fplugin=").removesuffix("/arctally/arctally.so")
COMPILER = shlex.join(CC)
COMPILER_PATH = shutil.which(CC[0])

MAIN = "int work(int); int main(void) { int n = 0; for (int i = 0; i < 7; i++) n = work(n); return n != 14; }\n"
WORK = """__attribute__((noipa)) static int step(int x) { return x + 1; }
__attribute__((noipa)) int work(int x) { return step(step(x)); }
"""
COUNTS = {("main", "work"): 7, ("work", "step"): 14, "work": 7, "step": 14}


class BuildTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.environment = {name: value for name, value in self.environment.items() if not name.startswith("CCACHE_")}
        self.environment.update(XDG_STATE_HOME=str(self.folder / "state"), CCACHE_DIR=str(self.folder / "cache"),
                                CC=COMPILER)
        self.write("main.c", MAIN)
        self.write("work.c", WORK)

    def under_build(self, *command, options=(), **more):
        return self.arctally("build", *options, "--", *command, **more)

    def is_instrumented(self, file):
        return "arctally" in self.command(binutil("readelf"), "-SW", file).stdout

    def profiles(self):
        return [path for name in ("arctally.data", "gmon.out", "mon.out") for path in self.folder.rglob(name)]

    def assert_profiles(self, program="./prog", counts=COUNTS):
        self.assertEqual(self.run_program(program=program).stderr, "")
        self.assert_counts(self.report(), counts)

    def assert_dormant(self, program="./prog"):
        self.assertNotIn("libarctally", self.command(binutil("readelf"), "-d", program).stdout)
        self.assertEqual(self.run_program(program=program).stderr, "")
        self.assertEqual(self.profiles(), [])
        self.run_program(program=program, env={"ARCTALLY_DIR": "woken"})
        self.assert_counts(self.report("-i", "woken"), COUNTS)
