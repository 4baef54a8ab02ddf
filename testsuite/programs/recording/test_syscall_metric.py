"""System calls under filters, in logs and in the gate. sources/syscall_labels.c gives the expected counts."""
import subprocess
import time

from harness import native_only
from syscall_case import SyscallCase


@native_only
class SyscallMetric(SyscallCase):
    def setUp(self):
        super().setUp()
        self.build("syscall_labels.c", "-pthread")

    def record(self, *arguments):
        self.arctally("record", "--syscalls", *arguments)

    def asked(self, *arguments):
        found = self.syscalls(*arguments, warnings=True)
        return found.get("getppid", (0, 0))[0], found.get("chdir", (0, 0))[1]

    def until_asked(self, count):
        deadline = time.monotonic() + 60
        while self.arctally("info", status=None).returncode or self.asked()[0] != count:
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.05)

    def test_a_directory_its_merge_and_its_log_answer_alike(self):
        self.record("./prog", 100)
        self.arctally("merge", "-o", "sum", "arctally.data")
        self.arctally("snap", "log")
        for source in "arctally.data", "sum", "log":
            for filters, expected in (((), (135, 3)), (("--thread", "worker"), (30, 0)), (("--region", "load"), (100, 3)),
                                      (("--focus", "miss"), (0, 3)), (("--ignore", "load"), (35, 0)), (("-f", "work"), (30, 0))):
                self.assertEqual(self.asked("-i", source, *filters), expected, (source, filters))
            report = self.report("-i", source)
            self.assertEqual([report.rows(name)[0]["syscalls"] for name in ("ask", "miss", "load")], [135, 3, 103])
            for label, expected in ("region", {"load": 100, "<no region>": 35}), ("thread", {"worker": 30, "prog": 105}):
                groups = self.report("-i", source, "--by", label, "-f", "ask").data["groups"]
                self.assertEqual({group["name"].split(" (")[0]: group["syscalls"] for group in groups}, expected)

    def test_stacks_are_exported(self):
        self.record("./prog", 100)
        lines = self.arctally("export", "--format", "folded", "--metric", "syscalls").stdout.splitlines()
        self.assertEqual([line.split()[-1] for line in lines if ";main;load;ask;" in line], ["100"])

    def test_call_graphs_have_them(self):
        self.record("./prog", 100)
        self.assertRegex(self.arctally("export", "--format", "dot").stdout, r'label="load\\n[^"]*\\n103 syscalls"')
        text = self.arctally("export", "--format", "callgrind").stdout
        self.assertRegex(text, rf"events: ns syscalls\nsummary: \d+ {self.report().data['syscall_count']}\n")
        self.assertRegex(text, r"\ncalls=1 \d+\n\d+ \d+ 103\n")

    def test_the_gate(self):
        for name, times in ("first", 100), ("same", 100), ("more", 110):
            self.record("-o", name, "./prog", times)
        gate = ("diff", "--metric", "syscalls", "--region", "load", "--fail-over", 2, "first")
        self.arctally(*gate, "same")
        failure = self.arctally(*gate, "more", status=1).stderr
        self.assertRegex(failure, r"region load: 103 to 113(.*\n)*.*ask: 100 to 110")
        self.assertNotIn("sampled", failure)
        self.arctally("record", "-o", "untraced", "./prog", 100)
        self.assertIn("record --syscalls", self.arctally(*gate, "untraced", status=None).stderr)

    def test_intervals_and_resets(self):
        child = self.start("arctally", "record", "--syscalls", "./prog", 100, "stay", stdin=subprocess.PIPE)
        for count in 135, 142:
            self.until_asked(count)
            self.arctally("snap", "log")
            child.stdin.write("x")
            child.stdin.flush()
            child.stdout.readline()
        self.assertEqual(self.asked("-i", "log", "--from", 1), (7, 0))
        self.until_asked(149)
        self.arctally("ctl", "reset")
        child.communicate("xx", timeout=60)
        self.assertEqual(self.asked(), (14, 0))
