"""What changes when the output is a terminal, and the completion of commands typed at one."""
import contextlib
import fcntl
import os
import pathlib
import pty
import re
import signal
import struct
import sys
import termios
import time

from harness import HERE, needs
from report_case import ReportCase

sys.path.append(str(HERE.parent / "bench"))
from report_bench import write_profile

ROOT = HERE.parent.parent


class Terminal(ReportCase):
    def setUp(self):
        super().setUp()
        for name in "NO_COLOR", "PAGER", "LESS":
            self.environment.pop(name, None)
        self.environment["TERM"] = "xterm"
        write_profile(self.folder / "arctally.data", 20)

    def on_terminal(self, *arguments, columns=100, status=0, meanwhile=None, **variables):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        child = self.start("arctally", *arguments, stdout=theirs, stderr=theirs, env=variables)
        os.close(theirs)
        if meanwhile:
            meanwhile(child)
        shown = b""
        with contextlib.suppress(OSError):  # once the other side has closed
            while chunk := os.read(ours, 1 << 16):
                shown += chunk
        self.assertEqual(child.wait(), status, shown)
        return shown.decode().replace("\r\n", "\n")

    def test_colour(self):
        self.assertIn("\033[1mfunction\033[0m", self.on_terminal("report", PAGER=""))
        for shown in (self.on_terminal("report", PAGER="", NO_COLOR="1"), self.on_terminal("report", TERM="dumb"),
                      self.on_terminal("report", "--csv"), self.output("report")):
            self.assertIn("function_000001", shown)
            self.assertNotRegex(shown, r"\033\[\d*m")

    def test_width(self):
        for columns in 40, 60, 80:
            for command in ["report"], ["graph", "*_000001"], ["diff", "-a", "arctally.data", "arctally.data"]:
                shown = self.on_terminal(*command, columns=columns, PAGER="")
                lines = re.sub(r".*\r|\033\[\d*[mK]", "", shown).splitlines()
                self.assert_between(max(map(len, lines)), columns // 2, columns)

    def test_pager(self):
        pager = "sed s/^/paged:/"
        self.assertIn("paged:0.080 s of CPU time", self.on_terminal("report", PAGER=pager))
        self.assertNotIn("paged:", self.on_terminal("report", "--json", PAGER=pager))
        self.assertNotIn("paged:", self.on_terminal("report", "-o", "out", PAGER=pager))
        self.assertNotIn("paged:", self.output("report", env={"PAGER": pager}))
        self.assertIn("cannot run the pager", self.on_terminal("report", PAGER="./absent", status=1))

    def test_less_is_the_default(self):
        self.write("less", '#!/bin/sh\necho "less with $LESS"; cat').chmod(0o755)
        self.assertIn("less with FRX\n0.080 s", self.on_terminal("report", PATH=f"{self.folder}:{os.environ['PATH']}"))

    def test_leaving_the_pager_early_is_no_failure(self):
        write_profile(self.folder / "arctally.data", 5000)
        self.assertRegex(self.on_terminal("report", PAGER="head -n 1"), r"20.000 s of CPU time.*\n\Z")

    def test_progress(self):
        def hold_up(child):
            """Makes the work long on any machine, by stopping it once the profile is open."""
            while child.poll() is None:
                with contextlib.suppress(OSError):
                    if any(link.resolve().name == "arctally.data"
                           for link in pathlib.Path(f"/proc/{child.pid}/fd").iterdir()):
                        break
            child.send_signal(signal.SIGSTOP)
            time.sleep(0.5)
            child.send_signal(signal.SIGCONT)

        write_profile(self.folder / "arctally.data", 40000)
        self.assertRegex(self.on_terminal("report", "-n", "1", PAGER="", meanwhile=hold_up),
                         r"\.\.\. \d+\.\d s\r\033\[K160.000 s of CPU time")
        child = self.start("arctally", "report", "-n", "1")
        hold_up(child)
        self.assertEqual(child.communicate()[1], "")


class Help(ReportCase):
    def complete(self, *words):
        script = 'source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _arctally; echo "${COMPREPLY[@]}"'
        return self.command("bash", "-c", script, "bash", ROOT / "tool/cmd/completion.bash", "arctally", *words).stdout.split()

    @needs("bash")
    def test_completion(self):
        self.run_calls(1)
        self.assertEqual(self.complete("an"), ["annotate"])
        self.assertEqual(self.complete("report", "--fol"), ["--fold-std"])
        self.assertEqual(self.complete("report", "--by", "f"), ["function", "file"])
        self.assertEqual(self.complete("report", "--by", "=", "th"), ["thread"])
        self.assertEqual(self.complete("report", "--by", "r"), ["region", "rank"])
        self.assertEqual(self.complete("diff", self.write("server.log", "").name[:3]), ["server.log"])
        self.assertEqual(self.complete("graph", "disp"), ["dispatch"])
        self.assertEqual(self.complete("diff", "arc"), ["arctally.data"])

    def test_the_manual_has_every_command_and_option(self):
        manual = (ROOT / "man/arctally.1").read_text().replace("\\-", "-")
        commands = re.findall(r"^  (\w+)  +[A-Z]", self.output("--help"), re.M)
        common = manual.split("\n.SH COMMON OPTIONS\n")[1].split("\n.S")[0]
        self.assertIn("merge", commands)
        for command in commands:
            section = manual.split(f"\n.SS {command}\n")[1].split("\n.S")[0]
            options = set(re.findall(r"^ +(?:-\w, )?(--[\w-]+)(?:=|  )", self.output(command, "--help"), re.M))
            self.assertEqual([option for option in options - {"--help", "--usage", "--input", "--output"}
                              if option not in section + common], [], command)
