"""What `arctally record` does with a command that it can't run."""
import os

from harness import EMULATOR, ProgramTest


class Record(ProgramTest):
    def test_a_command_that_cannot_run_leaves_the_profiles(self):
        self.write("main.c", "__attribute__((noipa)) void f(void) {} int main(int n, char **v) { while (n--) f(); }")
        self.build("main.c")
        self.arctally("record", *EMULATOR, "./prog")
        self.arctally("record", *EMULATOR, "./prog", "twice")
        search = {"PATH": f"{self.folder}:{os.environ['PATH']}"}
        for name, status in ("./porg", 127), ("porg", 127), ("", 127), ("./main.c", 126), ("main.c", 126), ("/", 126):
            self.assertIn(f"cannot run {name}: ", self.arctally("record", name, env=search, status=status).stderr)
        self.assertEqual(self.report().calls["f"], 2)
        self.assertEqual(self.report("-i", "arctally.data.old").calls["f"], 1)

    def test_the_search_goes_on_past_a_file_that_cannot_run(self):
        (self.folder / "first").mkdir()
        self.write("first/script", "")
        self.write("script", "exit 7\n").chmod(0o755)
        self.arctally("record", "script", env={"PATH": f"first::{os.environ['PATH']}"}, status=7)
