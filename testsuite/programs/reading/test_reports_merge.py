"""merge: the sum, and what it may and may not replace."""
import errno
import fcntl
import resource

from harness import native_only
from report_case import ReportCase


class Merge(ReportCase):
    def setUp(self):
        super().setUp()
        self.build("report_calls.c")
        self.run_program(1, env={"ARCTALLY_DIR": "a"})
        self.run_program(10, env={"ARCTALLY_DIR": "b"})

    def contents(self, name):
        return {path.name: path.read_bytes() for path in (self.folder / name).iterdir()}

    def test_any_order_and_grouping_gives_the_same_bytes(self):
        self.run_program(100, "spin", env={"ARCTALLY_DIR": "b"})
        self.build_threads()
        self.run_program(env={"ARCTALLY_DIR": "c"})
        for arguments in "abc a b c", "cba c b a", "ca c a", "b_ca b ca", "again abc":
            self.arctally("merge", "-o", *arguments.split())
        for name in "cba", "b_ca", "again":
            self.assertEqual(self.contents(name), self.contents("abc"), name)

        merged = self.report("-i", "abc")
        self.assert_counts(merged, {"often": 3 * 111, ("main", "leaf"): 111 + 3, "step": 331})
        self.assertAlmostEqual(merged.seconds, sum(self.report("-i", name).seconds for name in "abc"), delta=0.02)
        threads = self.json("report", "-i", "abc", "--by", "thread", "-f", "seldom")["groups"]
        self.assertEqual(sorted(thread["calls"] for thread in threads), [1, 10, 100])

    @native_only
    def test_heaps_give_the_same_bytes_in_any_order(self):
        self.build(self.source("""void *volatile block;
            int main(int argc, char **argv) {
                for (int i = 0; i < 1000; i++) {
                    block = malloc(10000);
                    if (argc > 1) free(block);
                }
            }"""))
        self.arctally("record", "--heap", "-o", "leaks", "./prog")
        self.arctally("record", "--heap", "-o", "frees", "./prog", "free")
        self.arctally("merge", "-o", "one", "leaks", "frees")
        self.arctally("merge", "-o", "other", "frees", "leaks")
        self.assertEqual(self.contents("one"), self.contents("other"))

    @native_only
    def test_plain_libraries_keep_their_names(self):
        self.library("report_library.c", output="libpart.so", flags=None)
        self.build("report_threads.c", "-pthread", "-L.", "-lpart", f"-Wl,-rpath,{self.folder}")
        self.run_program()
        self.arctally("merge", "-o", "sum", "arctally.data")
        (self.folder / "libpart.so").unlink()
        self.assertGreater(self.report("-i", "sum").total["in_library"], 5)

    def test_losses_are_carried_over(self):
        self.write(f"b/arctally.lost-{errno.ENOSPC}", "")
        self.assertIn("b: at least one process is missing", self.arctally("merge", "-o", "sum", "a", "b").stderr)
        self.assertIn("at least one process is missing", " ".join(self.report("-i", "sum", warnings=True).warnings))

    def test_output_may_be_an_input(self):
        before = self.names_in()
        self.arctally("merge", "-o", "a/", "a", "b")
        self.assert_counts(self.report("-i", "a"), {"seldom": 11})
        self.assertEqual(self.names_in(), before)
        self.run_program(5, env={"ARCTALLY_DIR": "a"})
        self.assert_counts(self.report("-i", "a"), {"seldom": 16})

    def test_a_profile_in_use_is_not_replaced(self):
        with open(self.folder / "a/arctally.header") as header:
            fcntl.flock(header, fcntl.LOCK_SH)  # as a running program does
            self.assertIn("a running program", self.refusal("merge", "-o", "a", "a", "b"))
        self.assert_counts(self.report("-i", "a"), {"seldom": 1})

    def test_what_is_the_users_is_left_alone(self):
        (self.folder / "mine").mkdir()
        (self.folder / "link").symlink_to("b")
        for name in "mine/gmon.out", "a/notes", "file":
            self.write(name, "keep")
        before = self.names_in(), self.contents("mine"), self.contents("a"), self.contents("b")
        for name in "mine", "a", "file", "link", "link/", ".":
            self.assertIn("left alone", self.refusal("merge", "-o", name, "b"))
        self.assertEqual((self.names_in(), self.contents("mine"), self.contents("a"), self.contents("b")), before)

    def test_a_failure_leaves_nothing(self):
        before = self.names_in(), self.contents("a")
        result = self.arctally("merge", "-o", "a", "a", "b", status=1,
                               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
        self.assertIn("a: cannot write", result.stderr)
        self.write("b/arctally.total", "ARCTALLY")
        self.assertIn("b/arctally.total: the file is cut off", self.refusal("merge", "-o", "sum", "a", "b"))
        self.refusal("merge", "a", "b", status=2)
        self.refusal("merge", "-o", "sum", status=2)
        self.assertEqual((self.names_in(), self.contents("a")), before)
