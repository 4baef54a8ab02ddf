"""gmon.out through stock gprof, mon.out through `arctally prof`, and where both are written."""
import re
import struct

from harness import ABSENT, PLUGIN, SOURCES, ProgramTest, add_tests, binutil, native_only

SIMPLE = {("<outside>", "main"): 1, ("main", "work"): 10, ("work", "helper"): 20}


def prof_rows(text):
    """Each name's (seconds, calls), in order."""
    rows = [line.split() for line in text.splitlines()[1:]]
    return {words[-1]: (float(words[1]), int(words[3]) if len(words) == 6 else 0) for words in rows}


class Gmon(ProgramTest):
    def check_time(self, *flags):
        self.build("packed_time.c", *flags)
        self.run_program()
        seconds = self.gprof().seconds
        self.assert_between(seconds["first_busy"], 0.24, 0.36)
        self.assert_between(seconds["second_busy"], 0.06, 0.14)
        self.assertEqual([seconds[name] for name in ("before", "between", "mark_cold")], [0, 0, 0])
        self.assert_between(prof_rows(self.arctally("prof", "-g", "prog").stdout)["first_busy"][0], 0.24, 0.36)

    @native_only
    def test_counts_past_32_bits(self):
        self.build("simple.c")
        self.run_program(2**31 + 5)
        self.assert_counts(self.gprof(), {"helper": 2**32 + 10})
        self.assertEqual(prof_rows(self.arctally("prof", "-g", "prog").stdout)["helper"][1], 2**32 + 10)

    def test_bins_past_65535(self):
        """Ages a real profile: its longest sample is made to stand for 100,000 seconds."""
        self.build("simple.c")
        self.run_program(1, 100)
        self.assertEqual(age_longest_sample(next(self.folder.glob("arctally.data/*.arena")), 100000), 1)
        self.arctally("export", "--format", "gmon")
        self.assert_between(self.gprof().seconds["busy"], 100000, 100000.2)

    def test_line_mode_finds_the_call_site(self):
        self.build("simple.c", "-g", "-O0")
        self.run_program()
        lines = self.command(binutil("gprof"), "-b", "-q", "-l", "prog").stdout
        line = 1 + next(number for number, text in enumerate((SOURCES / "simple.c").read_text().splitlines()) if "n = work(n)" in text)
        self.assertRegex(lines, rf"10/10 +main \(simple.c:{line} ")

    def test_each_library_has_its_own_pair(self):
        self.library("module.c", output="libmodule.so", flags=PLUGIN)
        self.build("module_user.c", "./libmodule.so", flags=PLUGIN)
        self.run_program()
        self.assert_counts(self.gprof("libmodule.so", "arctally.data/libmodule.so.gmon.out"),
                           {("<outside>", "entry"): 23, ("call_back", "entry"): 1, ("entry", "inner"): 24})
        self.assert_counts(self.gprof(), {("<outside>", "callback"): 4})
        table = self.arctally("prof", "-m", "arctally.data/libmodule.so.mon.out", "libmodule.so").stdout
        self.assertEqual(prof_rows(table)["entry"][1], 24)

    def test_a_stripped_program_reads_with_its_debug_file(self):
        self.build("simple.c", "-g")
        self.command(binutil("objcopy"), "--only-keep-debug", "prog", "prog.debug")
        self.command(binutil("strip"), "prog")
        self.run_program()
        self.assert_counts(self.report(), SIMPLE)
        self.assert_counts(self.gprof("prog.debug"), SIMPLE)

    def test_prefix_gives_each_process_its_own_counts(self):
        self.build("processes.c")
        self.run_program("racing_forks", 100, env={"GMON_OUT_PREFIX": "part"})
        files = [path.name for path in self.folder.glob("part.*")]
        self.assertEqual(sorted(self.gprof("prog", name).calls["direct"] for name in files), [100, 100, 100, 200])
        self.assertEqual(self.gprof("prog", *files).calls["direct"], 500)
        self.assertNotIn("gmon.out", self.names_in())

    def test_a_prefix_that_cannot_be_used_falls_back(self):
        self.build("simple.c")
        self.run_program(env={"GMON_OUT_PREFIX": "missing/part"})
        self.assert_counts(self.gprof(), SIMPLE)

    def test_profdir(self):
        self.build("simple.c")
        (self.folder / "mon").mkdir()
        self.run_program(env={"PROFDIR": "mon"})
        [name] = self.names_in("mon")
        self.assertRegex(name, r"^\d+\.prog$")
        self.assertEqual(prof_rows(self.arctally("prof", "-m", f"mon/{name}", "prog").stdout)["work"][1], 10)
        self.run_program(env={"PROFDIR": ""})
        self.assertEqual([name for name in self.names_in() if name.endswith(".out")], ["gmon.out"])

    def test_a_program_linked_with_pg_keeps_its_own_gmon(self):
        self.require_flags("-pg")
        self.build("simple.c", "-pg")
        self.run_program()
        self.assert_counts(self.report(), SIMPLE)
        self.assert_counts(self.gprof(), {("main", "work"): 10, ("<outside>", "main"): ABSENT})
        self.assert_counts(self.gprof("prog", "arctally.data/prog.gmon.out"), SIMPLE)

    def test_a_program_that_calls_monstartup_links_and_runs(self):
        self.build("uses_gmon.c")
        self.run_program()
        self.assert_counts(self.report(), {"work": 2})


add_tests(Gmon, Gmon.check_time, {f"time {flags}": flags.split() for flags in ("-O0", "-O2", "-Os", "-Os -no-pie")})


def age_longest_sample(arena, seconds):
    """Follows docs/format.md. Returns how many frames it changed."""
    data = bytearray(arena.read_bytes())
    frames, at = [], 1024
    while at + 64 <= len(data):
        seal, size, kind = struct.unpack_from("<QQI", data, at)
        if seal and kind == 7:
            frames += range(at + 64, at + 64 + size, 40)
        at += 64 + size
    longest = sorted(frames, key=lambda frame: struct.unpack_from("<Q", data, frame + 8))[-1:]
    for frame in longest:
        struct.pack_into("<Q", data, frame + 8, seconds * 10**9)
    arena.write_bytes(data)
    return len(longest)


class Prof(ProgramTest):
    def setUp(self):
        super().setUp()
        self.build("simple.c", "-fno-toplevel-reorder", output="a.out")
        self.run_program(10, 100, program="./a.out")

    def prof(self, *flags):
        return prof_rows(self.arctally("prof", *flags).stdout)

    def test_orders_and_filters(self):
        self.assertEqual(list(self.prof()), ["busy", "work", "main"])
        self.assertEqual(list(self.prof("-gc")), ["helper", "work", "busy", "main"])
        self.assertEqual(list(self.prof("-gn")), ["busy", "helper", "main", "work"])
        self.assertEqual([name for name in self.prof("-ga") if name != "main"], ["helper", "work", "busy"])
        self.assertEqual(self.prof("-z")["unused"], (0, 0))

    def test_addresses_heading_and_summary(self):
        address = int(re.search(r"(\w+) T work", self.command(binutil("nm"), "a.out").stdout)[1], 16)
        self.assertRegex(self.arctally("prof", "-x").stdout, rf"Address %Time[^\0]* {address:x} .* work\n")
        self.assertRegex(self.arctally("prof", "-o").stdout, rf" {address:o} .* work\n")
        self.assertNotIn("%Time", self.arctally("prof", "-h").stdout)
        self.assertIn("4 counts", self.arctally("prof", "-s").stderr)
        self.assertIn("exclude each other", self.arctally("prof", "-c", "-n", status=2).stderr)

    def test_wider_bins(self):
        address = int(re.search(r"(\w+) T work", self.command(binutil("nm"), "a.out").stdout)[1], 16)
        (self.folder / "mon.out").write_bytes(struct.pack("<5Q2H", address, address + 8, 1, address + 1, 7, 0, 250))
        self.assertEqual(self.prof(), {"work": (2.5, 7)})

    def test_bad_input(self):
        whole = (self.folder / "mon.out").read_bytes()
        for name, contents, cause in [("empty", b"", "empty"), ("cut", whole[:-10], "cut off"),
                                      ("text", b"not a profile at all, " * 9, "not a mon.out")]:
            (self.folder / name).write_bytes(contents)
            self.assertRegex(self.arctally("prof", "-m", name, status=1).stderr, f"{name}: .*{cause}")
        self.assertIn("gprof reads", self.arctally("prof", "-m", "gmon.out", status=1).stderr)
        self.build("packed_time.c", output="other")
        self.assertIn("does not match other", self.arctally("prof", "other", status=1).stderr)
