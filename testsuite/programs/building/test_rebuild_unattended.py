"""`arctally rebuild` with nobody watching: hangs, signals, full disks and several builds at once."""
import os
import signal

from harness import add_tests, root_only
from tiny_packages import UNDER_ARCTALLY, DebianTest


class Unattended(DebianTest):
    def hang(self, name="held"):
        """A server that has left the build's session and ignores SIGTERM holds the lock `name`."""
        return (f"setsid --fork flock {self.folder}/{name} sh -c 'trap \"\" TERM; touch {self.folder}/{name}.on; sleep 600'; "
                "sleep 600")

    def assert_all_ended(self, name="held"):
        self.assertIn(f"{name}.on", self.names_in())
        self.command("flock", "--nonblock", name, "true")

    def test_a_timeout_ends_all_of_a_build_and_the_rest_go_on(self):
        self.package("stuck", test=UNDER_ARCTALLY.format(self.hang(), "true"))
        self.package()
        done = self.rebuild("--timeout", "0.4m", "stuck", "tiny", status=1)
        self.assertEqual([row[-1] for row in done.rows.values()], [
            "failed: dpkg-buildpackage timed out after 24 s; see out/stuck.log; the plain build passes, so the fault is "
            "arctally's", "built"])
        self.assert_all_ended()

    def test_a_server_does_not_outlive_a_build_that_passes(self):
        self.package(test=self.hang().replace("; sleep 600'; sleep 600", f"; sleep 600'; until [ -e {self.folder}/held.on ]; do :; done"))
        self.rebuild("tiny")
        self.assert_all_ended()

    def test_two_builds_at_once(self):
        for name, other in ("one", "two"), ("two", "one"):
            self.package(name, test=f"touch {self.folder}/{name}.on; until [ -e {self.folder}/{other}.on ]; do sleep 0.1; done")
        self.package("three", test="echo options: $(DEB_BUILD_OPTIONS)")
        done = self.rebuild("-j", "2", "--timeout", "5m", "one", "two", "three")
        self.assertEqual([(name, row[-1]) for name, row in done.rows.items()],
                         [("one", "built"), ("two", "built"), ("three", "built")])
        self.assertRegex(done.stderr, r"(?s)\[1/3\] \w+: built.*\[2/3\] \w+: built.*\[3/3\] \w+: built")
        self.assertIn(f"options: parallel={(len(os.sched_getaffinity(0)) + 1) // 2}\n", self.log("three"))

    def test_tests_can_be_left_out_for_some_sources(self):
        self.package("slow", test="false")
        self.package()
        self.rebuild("--no-tests=slow,other", "--profile-tests", "slow", "tiny")
        self.assertIn("\ntests have run\n", self.log())

    def interruption(self, number, reaches_group):
        self.package()
        self.package("stuck", test=f"test -e {self.folder}/mended || {{ {self.hang()}; }}")
        self.package("last")
        command = ["-o", "out", "tiny", "stuck", "last"]
        child = self.start("env", "--default-signal", "arctally", "rebuild", *command)
        self.await_file("held.on", child)
        self.assertIn("another arctally is rebuilding it", self.rebuild("stuck", status=1).stderr)
        (os.killpg if reaches_group else os.kill)(child.pid, number)
        child.communicate()
        self.assertEqual(child.returncode, -number)
        self.assert_all_ended()
        if number != signal.SIGKILL:
            self.assertEqual([row["result"] for row in self.results().values()], ["built", "interrupted", "not started"])
            self.assertEqual(self.names_in("out"), ["Packages", "Release", "arctally.sources", "results.json", "stuck.log",
                                                    "tiny.done", "tiny.log", self.built().name])
        self.write("mended", "")
        self.assertEqual([row[-1] for row in self.rebuild(*command, output=None).rows.values()],
                         ["built earlier", "built", "built"])

    @root_only
    def test_a_full_disk_leaves_nothing_and_the_command_resumes(self):
        self.require("unshare", "--mount")
        self.package()
        self.package("big", install="head -c 3M /dev/urandom >debian/tmp/usr/data")
        (self.folder / "out").mkdir()
        done = self.command("unshare", "--mount", "sh", "-ec", """mount -t tmpfs -o size=2M none out
            arctally rebuild -o out big tiny || ls -A out >left
            mount -o remount,size=64M out
            arctally rebuild -o out big tiny""")
        self.assertRegex(done.stdout, r"(?s)big .* failed: the disk is full.*tiny .* built\n.*big .* built\n.* built earlier\n")
        self.assertEqual([name for name in (self.folder / "left").read_text().split() if "big" in name or name[0] == "."],
                         ["big.log"])


add_tests(Unattended, Unattended.interruption, {
    "Ctrl-C": (signal.SIGINT, True),
    "SIGTERM": (signal.SIGTERM, False),
    "SIGKILL": (signal.SIGKILL, False),
})
