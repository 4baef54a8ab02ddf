"""arctally top, piped and in tmux. The program works only when it is told to, so no figure rests on timing."""
import contextlib
import os
import pathlib
import re
import shutil
import signal
import subprocess
import time

from harness import EMULATOR, ProgramTest, add_tests, native_only, needs

PATIENCE = 30
HOSTILE = "漢字\x1b[31m\x1b]0;x\x07\né%s"


def rows_in(text):
    """Each function's cells, by heading, in the order shown."""
    lines = text.splitlines()
    start = next((i for i, line in enumerate(lines) if "calls/s" in line.split() and "function" in line), None)
    if start is None:
        return {}
    headings = lines[start].split()
    rows = [dict(zip(headings, line.split(None, len(headings) - 1))) for line in lines[start + 1:]
            if re.match(r" *[-~>\d]", line)]
    return {row["function"]: row for row in rows if "function" in row}


def calls_in(text, name):
    return rows_in(text).get(name, {}).get("calls")


def states_in_session(session):
    states = set()
    for path in pathlib.Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            fields = path.read_bytes().rpartition(b")")[2].decode().split()
            if int(fields[3]) == session:
                states.add(fields[0])
    return states


class TopTest(ProgramTest):
    def launch(self, name="prog", **options):
        if not (self.folder / name).exists():
            self.build("obedient.c", output=name)
        self.program = self.start(*EMULATOR, f"./{name}", stdin=subprocess.PIPE, **options)
        self.assertEqual(self.program.stdout.readline(), "ready\n")

    def tell(self, order):
        print(order, file=self.program.stdin, flush=True)
        self.assertEqual(self.program.stdout.readline(), "ready\n")

    def end_program(self):
        self.program.stdin.close()
        self.assertEqual(self.program.wait(), 0)


class Piped(TopTest):
    def watch(self, *options):
        self.top = self.start("arctally", "top", "-d", "0.05", *options)
        return self.block()

    def block(self):
        text = ""
        while not (text.endswith("\n\n") and "function" in text):
            line = self.top.stdout.readline()
            self.assertNotEqual(line, "", text)
            text += line
        return text

    def blocks_until(self, is_last):
        deadline = time.monotonic() + PATIENCE
        blocks = [self.block()]
        while not is_last(blocks[-1]):
            self.assertLess(time.monotonic(), deadline, blocks[-1])
            blocks.append(self.block())
        return blocks

    def while_top_is_stopped(self, action):
        """So that all of the action falls into one interval."""
        self.top.send_signal(signal.SIGSTOP)
        while states_in_session(self.top.pid) - {"T", "Z"}:
            time.sleep(0.01)
        action()
        self.top.send_signal(signal.SIGCONT)

    @staticmethod
    def new_calls(blocks, name):
        return sum(int(rows_in(block).get(name, {}).get("+calls", "0").replace("-", "0")) for block in blocks)

    def test_rates_are_of_the_interval_alone(self):
        self.launch()
        self.tell("c 500")
        first = rows_in(self.watch())["leaf"]
        self.assertEqual((first["calls/s"], first["+calls"], first["calls"]), ("0", "0", "1500"))
        self.tell("c 70000")
        blocks = self.blocks_until(lambda block: calls_in(block, "leaf") == "211500") + [self.block()]
        self.assertEqual((self.new_calls(blocks, "branch"), self.new_calls(blocks, "leaf")), (70000, 210000))
        for block in blocks:
            seconds = float(re.search(r"last ([\d.]+) s", block)[1])
            row = rows_in(block)["leaf"]
            self.assert_between(float(row["calls/s"]), int(row["+calls"]) / (seconds + 0.0051) - 1,
                                int(row["+calls"]) / (seconds - 0.0051) + 1)
        self.assertEqual(rows_in(self.block())["leaf"]["calls/s"], "0")

    @native_only
    def test_shares_are_of_the_interval_alone(self):
        self.launch()
        self.tell("b 300")
        self.assertEqual(rows_in(self.watch())["burn"]["self%"], "0.0")
        self.while_top_is_stopped(lambda: self.tell("b 300"))
        rows = rows_in(self.blocks_until(lambda block: calls_in(block, "burn") == "2")[-1])
        self.assertEqual(next(iter(rows)), "burn")
        self.assert_between(float(rows["burn"]["self%"]), 80, 100)
        self.assert_between(float(rows["around_burn"]["total%"]), 90, 100)
        self.assert_between(float(rows["around_burn"]["self%"].lstrip("~>")), 0, 5)

    def test_sorting_limit_and_count(self):
        self.launch()
        self.tell("c 100")
        output = self.arctally("top", "-d", ".01", "-n", 3, "--sort", "calls", "--limit", 2).stdout
        self.assertEqual(len(re.findall(r" 300 .* leaf\n.* 100 .* branch\n\(and \d+ more\)\n\n", output)), 3)
        self.assertEqual(output.count("running"), 3)
        self.assertEqual(self.arctally("top", "-d", ".01", "-n", 1, "-s", "name", "-o", "out").stdout, "")
        names = list(rows_in((self.folder / "out").read_text()))
        self.assertIn("leaf", names)
        self.assertEqual(names, sorted(names))

    def test_an_order_that_the_run_has_not_recorded(self):
        self.launch()
        for key in "syscalls", "wait", "leaked":
            self.assertIn(f"warning: not sorted by {key}", self.arctally("top", "-d", ".01", "-n", 1, "--sort", key).stdout)
        self.end_program()
        for key in "syscalls", "wait", "leaked":
            refusal = self.arctally("top", "--sort", key, status=1)
            self.assertEqual(refusal.stdout, "")
            self.assertIn(f"arctally.data: it has recorded nothing for --sort {key}", refusal.stderr)

    def test_it_ends_with_the_program(self):
        self.launch()
        self.watch()
        self.tell("c 7")
        self.program.kill()
        self.assertEqual(self.new_calls(self.blocks_until(lambda block: "has ended" in block), "leaf"), 21)
        self.assertEqual((self.top.communicate(timeout=PATIENCE), self.top.returncode), (("", ""), 0))
        output = self.arctally("top", "-d", 3600).stdout
        self.assertIn("the program has ended", output)
        self.assertEqual((rows_in(output)["leaf"]["calls/s"], calls_in(output, "leaf")), ("-", "21"))

    def test_a_recorded_run_goes_on_between_its_programs(self):
        self.build("obedient.c")
        run = f"read line; echo c 7 | {' '.join(EMULATOR)} ./prog"
        recorder = self.start("arctally", "record", "sh", "-c", f"echo; {run}; {run}", stdin=subprocess.PIPE)
        recorder.stdout.readline()
        self.assertIn("no instrumented process", self.watch())
        print(file=recorder.stdin, flush=True)
        self.blocks_until(lambda block: "no instrumented process" in block and calls_in(block, "branch") == "7")
        recorder.communicate("\n")
        self.assertEqual(calls_in(self.blocks_until(lambda block: "has ended" in block)[-1], "branch"), "14")

    @native_only
    def test_exec_is_no_end(self):
        self.launch()
        self.watch("-d", "0.01")
        for _ in range(20):
            self.tell("c 1")
            self.tell("x")
        self.tell("c 1")
        blocks = self.blocks_until(lambda block: calls_in(block, "branch") == "21")
        self.assertNotIn("ended", "".join(blocks))
        self.assertEqual(self.new_calls(blocks, "branch"), 21)

    def test_programs_that_join_the_run_disturb_no_rate(self):
        self.launch()
        self.tell("c 1000")
        self.build("obedient.c", "-Dleaf=other_leaf", "-Dbranch=other_branch", output="other")
        self.watch()
        for _ in range(10):  # enough for the dead ones to be folded
            self.run_program(program="./other", input="c 2\n")
        blocks = self.blocks_until(lambda block: calls_in(block, "other_leaf") == "60")
        self.assertEqual((self.new_calls(blocks, "leaf"), self.new_calls(blocks, "other_leaf")), (0, 60))

    def test_a_reset_gives_no_false_rate(self):
        self.launch()
        self.tell("c 1000")
        self.watch()
        self.while_top_is_stopped(lambda: (self.arctally("ctl", "reset"), self.tell("c 5")))
        blocks = self.blocks_until(lambda block: "were reset" in block)
        self.assertEqual(self.new_calls(blocks, "leaf"), 0)
        self.assertEqual((rows_in(blocks[-1])["leaf"]["calls/s"], calls_in(blocks[-1], "leaf")), ("-", "15"))
        self.tell("c 2")
        self.assertEqual(self.new_calls(self.blocks_until(lambda block: calls_in(block, "leaf") == "21"), "leaf"), 6)

    def test_counts_that_fall_unannounced_give_no_rate(self):
        self.launch()
        self.tell("c 1")
        own = set(self.folder.glob("arctally.data/*.arena"))
        self.run_program(input="c 1000\n")
        self.assertEqual(calls_in(self.watch(), "leaf"), "3003")
        [dead] = set(self.folder.glob("arctally.data/*.arena")) - own
        self.while_top_is_stopped(dead.unlink)
        block = self.blocks_until(lambda block: calls_in(block, "leaf") == "3")[-1]
        self.assertIn("were reset", block)
        self.assertEqual(rows_in(block)["leaf"]["calls/s"], "-")

    def test_it_shows_that_profiling_is_off(self):
        self.launch(env={"ARCTALLY_START": "off"})
        self.assertIn("profiling is off", self.watch())
        self.tell("c 100")
        self.arctally("ctl", "on")
        self.tell("c 4")
        blocks = self.blocks_until(lambda block: calls_in(block, "leaf") == "12" and "is off" not in block)
        self.assertEqual(self.new_calls(blocks, "leaf"), 12)
        self.arctally("ctl", "off")
        self.tell("c 100")
        self.assertEqual(calls_in(self.blocks_until(lambda block: "profiling is off" in block)[-1], "leaf"), "12")

    def test_a_closed_pipe_ends_it_quietly(self):
        self.launch()
        for delay in (0.01, 3600):
            top = self.start("arctally", "top", "-d", delay)
            top.stdout.close()
            self.assertEqual((top.wait(PATIENCE), top.stderr.read()), (0, ""))

    def test_memory_and_descriptors_stay_flat(self):
        def use_after(blocks):
            for _ in range(blocks):
                self.block()
            status = pathlib.Path(f"/proc/{self.top.pid}/status").read_text()
            return int(re.search(r"VmData:\s*(\d+)", status)[1]), len(os.listdir(f"/proc/{self.top.pid}/fd"))

        self.launch()
        self.watch("-d", "0.01")
        early = [use_after(1) for _ in range(10)]
        use_after(150)
        late = [use_after(1) for _ in range(10)]
        self.assertLessEqual(min(memory for memory, _ in late), max(memory for memory, _ in early))
        self.assertLessEqual(max(descriptors for _, descriptors in late), 8)

    def test_names_stay_text(self):
        self.launch(HOSTILE)
        self.assertIn("漢字?[31m?]0;x??é%s", self.watch())

    def test_failures_and_misuse(self):
        self.assertRegex(self.arctally("top", "-i", "nowhere", status=1).stderr, r"^arctally: nowhere: no such profile.*\n$")
        for words in ("-d 0", "-d -1", "-d nan", "-d 1s", "-d 1e99", "--delay=", "-n 0", "-n x", "-s size", "-l -1", "extra"):
            self.assertIn("--help", self.arctally("top", *words.split(), status=2).stderr)
        self.launch()
        self.assertIn("No space", self.arctally("top", "-d", ".01", "-o", "/dev/full", status=1).stderr)
        self.watch()
        shutil.rmtree(self.folder / "arctally.data")
        self.assertRegex(self.top.communicate(timeout=PATIENCE)[1], r"^arctally: arctally.data: .*\n$")
        self.assertEqual(self.top.returncode, 1)


@needs("tmux")
class Terminal(TopTest):
    def tmux(self, *words):
        return self.command("tmux", "-u", "-S", self.folder / "tmux", "-f", "/dev/null", *words).stdout

    def open_terminal(self, command="arctally top -d 0.05", width=80, height=24):
        """dash, unlike bash, leaves the terminal's modes as a command left them."""
        self.environment.pop("TMUX", None)
        self.environment.update(LC_ALL="C.UTF-8", PS1="prompt ", ENV="")
        self.tmux("new-session", "-d", "-x", width, "-y", height, "sh", "-i")
        self.addCleanup(self.tmux, "kill-server")
        self.see("prompt")
        self.modes = self.terminal_state()
        self.keys(command, "Enter")

    def terminal_state(self):
        device, flags = self.tmux("display", "-p", "#{pane_tty} #{alternate_on}#{cursor_flag}#{keypad_cursor_flag}").split()
        return flags, self.command("stty", "-g", "-F", device).stdout

    def keys(self, *keys):
        self.tmux("send-keys", *keys)

    def see(self, wanted):
        """Waits for a pattern, or for a function of the screen to hold."""
        deadline = time.monotonic() + PATIENCE
        while True:
            screen = self.tmux("capture-pane", "-p")
            if wanted(screen) if callable(wanted) else re.search(wanted, screen):
                return screen
            self.assertLess(time.monotonic(), deadline, screen)
            time.sleep(0.02)

    def assert_restored(self, status):
        self.see(r"prompt\s*$")
        self.assertEqual(self.terminal_state(), self.modes)
        self.keys("echo status $?", "Enter")
        return self.see(f"status {status}\n")

    def test_figures_sorting_pause_and_help(self):
        self.launch()
        self.open_terminal()
        self.see(r"running\nlast [\d.]+ s")
        self.tell("c 1000")
        self.keys("c")
        self.see(r"function\n.* 3000 .* leaf\n.* 1000 .* branch\n(?s:.*)sorted by calls")
        self.keys(">")
        self.see(lambda screen: "sorted by name" in screen and list(rows_in(screen)) == sorted(rows_in(screen)))
        self.keys("<", "<")
        self.see("sorted by rate")
        self.keys("p")
        self.see("PAUSED")
        self.tell("c 1000")
        self.arctally("top", "-d", "0.1", "-n", 2)
        self.keys("h")
        self.see("scroll")
        self.keys("x")
        self.assertEqual(calls_in(self.see("PAUSED"), "leaf"), "3000")
        self.keys("p")
        self.see(lambda screen: calls_in(screen, "leaf") == "6000")
        self.keys("q")
        self.assert_restored(0)

    def test_scrolling_and_resizing(self):
        self.launch()
        self.tell("c 1000")
        self.open_terminal("arctally top -d 3600 -s calls", height=7)
        self.assertEqual(list(rows_in(self.see("rows 1-2 of"))), ["leaf", "branch"])
        self.keys("Down")
        self.assertEqual(next(iter(rows_in(self.see("rows 2-3 of")))), "branch")
        self.keys("End", "Down", "NPage")
        self.see(r"rows \d+-(\d+) of \1\n")
        self.keys("Home", "Up", "NPage")
        self.see("rows 3-4 of")
        self.keys("PPage")
        for width, height, wanted in ((1, 1, r"^.?\n$"), (8, 1, r"^calls/s\n$"),
                                      (12, 2, r"^calls/s.*\n +- .*\n$"), (30, 5, r"leaf\n.*\nq quit"),
                                      (120, 40, r"\+calls +calls +module(?s:.*)rows 1-(\d+) of \1\n$")):
            self.tmux("resize-window", "-x", width, "-y", height)
            self.see(wanted)
        self.keys("q")
        self.assert_restored(0)

    def wide_and_hostile_names(self, locale, module, name):
        self.build("obedient.c", "-Dleaf=" + "漢" * 60, output=HOSTILE)
        self.launch(HOSTILE)
        self.tell("c 1000")
        self.open_terminal(f"LC_ALL={locale} arctally top -s calls", width=100)
        self.see(rf" 3000  {re.escape(module)}  {name}+\.\.\.{name}+\n.* 1000  {re.escape(module)}  branch\n")
        self.assertNotEqual(self.tmux("display", "-p", "#{pane_title}"), "x\n")

    def test_ctrl_z_and_ctrl_c(self):
        self.launch()
        self.open_terminal()
        self.see("q quit")
        self.keys("C-z")
        self.assert_restored(128 + signal.SIGTSTP)
        self.tell("c 9")
        self.keys("fg", "Enter")
        self.see(lambda screen: calls_in(screen, "leaf") == "27")
        self.keys("n")
        self.see("sorted by name")
        self.keys("C-c")
        self.assert_restored(128 + signal.SIGINT)

    def test_a_kill_restores_the_terminal(self):
        self.launch()
        self.open_terminal("sh -c 'echo $$ >pid; exec arctally top'")
        self.see("q quit")
        os.kill(int((self.folder / "pid").read_text()), signal.SIGTERM)
        self.assert_restored(128 + signal.SIGTERM)

    def test_it_ends_when_the_terminal_goes(self):
        self.launch()
        self.open_terminal("trap '' HUP; (arctally top -d 3600; echo $? >part; mv part status); exit")
        self.see("q quit")
        self.tmux("new-window", "sh")
        self.tmux("kill-window", "-t", ":0")
        self.see(lambda screen: (self.folder / "status").exists())
        self.assertEqual((self.folder / "status").read_text(), "0\n")

    def test_an_error_is_left_on_the_restored_terminal(self):
        self.launch()
        self.open_terminal()
        self.see("q quit")
        (self.folder / "arctally.data" / "arctally.total").write_text("not a total")
        self.assertIn("arctally: arctally.data/arctally.total: ", self.assert_restored(1))

    def test_it_outlasts_the_program_and_shows_the_next_run(self):
        self.launch()
        self.tell("c 1000")
        self.open_terminal()
        self.see("running")
        self.end_program()
        self.see("the program has ended")
        self.launch()
        self.tell("c 2")
        self.see(lambda screen: "running" in screen and calls_in(screen, "leaf") == "6")

    def test_the_last_of_a_count_stays_in_sight(self):
        self.launch()
        self.tell("c 5")
        self.open_terminal("arctally top -d 0.05 -n 2")
        self.see(r"leaf(?s:.*)prompt")
        self.assertEqual(calls_in(self.assert_restored(0), "leaf"), "15")

    def plain_text(self, command):
        self.launch()
        self.tell("c 5")
        self.open_terminal(f"{command} -d 0.05 -n 2 -s calls -l 1")
        self.see(r"( 15 .* leaf\n(?s:.*)){2}prompt")
        self.assert_restored(0)


add_tests(Terminal, Terminal.wide_and_hostile_names, {
    "names in UTF-8": ("C.UTF-8", "漢字?[31m?]0;x??é%s", "漢"),
    "names in ASCII": ("C", "???[31m?]0;x???%s", r"\?"),
})
add_tests(Terminal, Terminal.plain_text, {
    "plain on a dumb terminal": ("TERM=dumb arctally top",),
    "plain on an unknown terminal": ("TERM=no-such-kind arctally top",),
    "plain with no TERM": ("env -u TERM arctally top",),
    "plain with no cursor movement": ("TERM=unknown arctally top",),
    "plain with no keyboard": ("</dev/null arctally top",),
    "plain by choice": ("arctally top --batch",),
})
