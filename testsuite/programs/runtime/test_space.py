"""The disk space and memory of threads in a large program follow the counters that they touch."""
import shutil
import signal

from harness import HERE, ProgramTest, native_only

SITES = 40_000
BLOCK = 8 * SITES
THREADS, FEW, PARENT_THREADS = 150, 8, 37  # as in idle_threads.c


@native_only
class Space(ProgramTest):
    def setUp(self):
        super().setUp()
        if self.command("stat", "-fc", "%T", ".").stdout.strip() not in ("ext2/ext3", "xfs", "btrfs", "tmpfs", "overlayfs"):
            self.skipTest("this file system may have no holes")
        calls = 1000
        self.write("large.c", "\n".join([
            "void work(void) {}",
            *(f"static void part{i}(void) {{ {'work();' * calls} }}" for i in range(SITES // calls)),
            "void everything(void) {" + "".join(f"part{i}();" for i in range(SITES // calls)) + "}"]))
        self.build("idle_threads.c", "large.c", "-O0", "-pthread")

    def arena_bytes(self):
        [arena] = (self.folder / "arctally.data").glob("*.arena")
        return arena.stat().st_blocks * 512

    def peak_bytes(self, *command):
        self.build(HERE.parent / "bench" / "workloads" / "peak-memory.c", output="peak", flags=None)
        return int(self.command("./peak", *command).stdout.split()[-1]) * 1024

    def on_full_disk(self, scenario):
        """Runs the program on a file system that it fills. The pipe keeps that mounted until its child has ended too."""
        self.require("unshare", "-rm")
        (self.folder / "disk").mkdir()
        script = f"mount -t tmpfs -o size=32m none disk; cd disk; ../prog {scenario} full | cat; cp -r arctally.data .."
        self.assertEqual(self.command("unshare", "-rm", "sh", "-ec", script, timeout=60).stdout, "done\n")
        return self.report(warnings=True)

    def test_idle_threads_leave_little_on_disk_and_take_little_memory(self):
        for scenario in "joined", "asleep":
            with self.subTest(scenario):
                self.assertLess(self.peak_bytes("./prog", scenario), THREADS * BLOCK / 3)
                self.assertLess(self.arena_bytes(), 2 * BLOCK + THREADS * BLOCK / 10)
                self.assert_counts(self.report(), {("idle", "work"): THREADS, "work": THREADS})

    def test_a_reader_skips_untouched_pages_even_after_a_kill(self):
        self.run_program("killed", status=-signal.SIGKILL)
        self.assertLess(self.peak_bytes(shutil.which("arctally"), "report", "--no-inline"), THREADS * BLOCK / 3)
        self.assert_counts(self.report(cut_short=True), {("idle", "work"): THREADS, "work": THREADS})

    def test_a_disk_that_fills_up_does_not_stop_threads_from_touching_new_counters(self):
        self.assert_counts(self.on_full_disk("wake"), {"work": FEW * (1 + SITES)})

    def test_calls_after_the_space_was_given_back_are_counted(self):
        self.assert_counts(self.on_full_disk("wake_in_exit"), {"work": 1 + SITES, ("idle", "everything"): 1})
        self.assertIn("without counters of their own", self.arctally("report").stdout)

    def test_a_lane_with_holes_is_adopted_when_there_is_room(self):
        # The shell reaps the parent, which the child waits for.
        self.assertEqual(self.command("sh", "-c", "./prog outlive_parent | cat", timeout=60).stdout, "done\n")
        self.assert_counts(self.report(), {"work": PARENT_THREADS + FEW * (1 + SITES)})

    def test_a_lane_with_holes_is_not_adopted_on_a_full_disk(self):
        """The child's threads count in memory instead, and exit adds that to the common counters."""
        self.assert_counts(self.on_full_disk("outlive_parent"), {"work": PARENT_THREADS + FEW * (1 + SITES)})
        self.assertIn("without counters of their own", self.arctally("report").stdout)
