"""The arctally command: help, output formats, record, and profiles that are not right."""
import csv
import io
import os
import shutil
import signal
import struct

from harness import EMULATOR, HERE, GprofOutput, ProgramTest, add_tests


class Usage(ProgramTest):
    def test_help_has_examples_for_every_command(self):
        listing = self.arctally("--help").stdout.split("Examples:\n")[0]
        names = [line.split()[0] for line in listing.splitlines() if line.startswith("  ")]
        self.assertLessEqual({"flags", "record", "report", "graph", "prof", "info", "export"}, set(names))
        for name in names:
            self.assertIn("Example", self.arctally(name, "--help").stdout)
        self.assertRegex(self.arctally("--version").stdout, r"^arctally \d+\.\d+\.\d+\n$")

    def test_misuse(self):
        for words in ("", "frobnicate", "--frobnicate", "report --frobnicate", "report --sort size", "report -n -1",
                      "report -n 2x", "report --json --csv", "record", "record -F 0 true", "export", "info extra"):
            result = self.arctally(*words.split(), status=2)
            self.assertEqual(result.stdout, "")
            self.assertNotEqual(result.stderr, "")


class Output(ProgramTest):
    def csv_rows(self, *options):
        return list(csv.DictReader(io.StringIO(self.arctally("report", "--csv", *options).stdout)))

    def test_sorting_and_limit(self):
        self.build("simple.c")
        self.run_program(1000, 100)
        self.assertEqual(self.csv_rows()[0]["name"], "busy")
        self.assertEqual([(row["name"], row["calls"]) for row in self.csv_rows("--sort", "calls", "-n", "2")],
                         [("helper", "2000"), ("work", "1000")])
        names = [row["name"] for row in self.csv_rows("--sort", "name")]
        self.assertEqual(names, sorted(names))

    def test_the_table_fits_and_names_are_demangled(self):
        self.build(HERE / "counts" / "classes.cc")
        self.run_program()
        self.assertIn("through_member(Right&, long (Right::*)())", self.arctally("report").stdout)
        for width in (40, 60, 80):
            table = self.arctally("report", env={"COLUMNS": str(width)}).stdout
            self.assertLessEqual(max(map(len, table.splitlines())), width)
            self.assertRegex(table, r" 37 .*Both::poke")

    def test_odd_names_stay_text(self):
        program = '=a,"b"\x1b[31m\né'
        self.build("simple.c", output=program)
        self.run_program(program=f"./{program}")
        self.assertEqual(self.report().rows("work")[0]["module"], program)
        self.assertIn("'" + program, [row["module"] for row in self.csv_rows()])
        for command in ("report", "info"):
            self.assertNotIn("\x1b", self.arctally(command).stdout)

    def test_a_suggested_command_is_quoted(self):
        program = "it's $(my) app"
        self.build("simple.c", output=program)
        self.run_program(program=f"./{program}")
        advice = self.arctally("export", "--format", "gmon", "--merged", "-o", "a;b").stderr.split("with: gprof")[1]
        self.assertEqual(self.command("sh", "-c", "printf '%s\\n'" + advice).stdout.splitlines(),
                         ["-S", "a;b.syms", str(self.folder / program), "a;b"])

    def test_graph_shows_cycles(self):
        self.build(HERE / "counts" / "direct.c")
        self.run_program()
        graph = self.arctally("graph").stdout
        self.assertRegex(graph, r" 1\+11 +<cycle 1 as a whole>")
        self.assertRegex(graph, r" 1\+176 +fibonacci \[")
        self.assertIn("is_odd <cycle 1>", graph)
        self.assertEqual(GprofOutput(graph).arcs["is_even", "is_odd"], 6)

    def test_the_profile_needs_no_binary(self):
        self.build("simple.c", "-Wl,--build-id=0x0123456789abcdef")
        self.run_program(10, 50)
        before = self.report().data
        (self.folder / "prog").unlink()
        shutil.move(self.folder / "arctally.data", self.folder / "moved")
        self.assertEqual(self.report("-i", "moved").data, before)
        self.assertRegex(self.arctally("info", "-i", "moved").stdout, r"instrumented +5 .* 0123456789abcdef .*/prog\n")

    def test_a_failed_write_is_reported_and_leaves_the_old_file(self):
        self.build("simple.c")
        self.run_program()
        self.assertIn("No space", self.arctally("report", "-o", "/dev/full", status=1).stderr)
        self.write("out", "old")
        self.command("sh", "-c", "ulimit -f 0; arctally report -o out", status=1)
        self.assertEqual((self.folder / "out").read_text(), "old")
        self.assertEqual([name for name in self.names_in() if name.startswith(".")], [])

    def test_a_descriptor_is_written_to_and_not_replaced(self):
        self.build("simple.c")
        self.run_program()
        report = self.arctally("report").stdout
        for target in "/dev/stdout >>log", "/dev/stderr 2>>log", "/dev/fd/3 3>>log", "/proc/self/fd/1 >>log":
            log = self.write("log", "earlier\n")
            self.command("sh", "-c", f"arctally report -o {target}")
            self.assertEqual(log.read_text(), "earlier\n" + report, target)
        self.assertIn("/dev/fd/99: cannot write", self.arctally("report", "-o", "/dev/fd/99", status=1).stderr)
        self.assertRegex(self.arctally("prof", "--output", "-", "prog").stdout, " main\n")


class BadProfiles(ProgramTest):
    def refusal(self, path="arctally.data"):
        results = [self.arctally(command, "-i", path, status=1) for command in ("report", "graph", "info")]
        self.assertEqual([result.stdout for result in results], [""] * 3)
        self.assertEqual(results[0].stderr.count("\n"), 1)
        self.assertIn(path, results[0].stderr)
        return results[0].stderr

    def test_missing_empty_and_foreign(self):
        self.assertIn("no such profile", self.refusal())
        (self.folder / "arctally.data").mkdir()
        self.assertIn("Was the program compiled", self.refusal())
        self.write("arctally.data/notes.txt", "hello")
        self.assertIn("not an arctally profile", self.refusal())
        self.assertIn("not an arctally profile", self.refusal("arctally.data/notes.txt"))
        self.assertIn("empty", self.refusal(self.write("nothing", "").name))
        self.assertIn("gprof reads", self.refusal(self.write("gmon.out", "gmon\1\0\0\0").name))

    def check_damage(self, pattern, change, cause):
        self.build("simple.c")
        for _ in range(10):  # enough for a total
            self.run_program(env={"ARCTALLY_DIR": "arctally.data"})
        victim = next(self.folder.glob(f"arctally.data/{pattern}"))
        contents = change(victim.read_bytes())
        victim.unlink()
        if contents is not None:
            victim.write_bytes(contents)
        self.assertRegex(self.refusal(), f"{victim.name}: .*{cause}")

    def check_huge_claim(self, pattern, offset):
        self.check_damage(pattern, lambda data: data[:offset] + struct.pack("<Q", 2**40) + data[offset + 8:], "limit")
        os.truncate(next(self.folder.glob(f"arctally.data/{pattern}")), 2**40)
        self.assertIn("limit", self.command("sh", "-c", "ulimit -v 100000; arctally report", status=1).stderr)

    def test_a_missing_description(self):
        self.check_damage("*.module", lambda data: None, "missing")


DAMAGE = {
    "empty": (lambda data: b"", "empty"),
    "cut off": (lambda data: data[:min(len(data) // 2, 1500)], "cut off"),
    "foreign": (lambda data: b"PERFILE2" + data[8:], "not an arctally file"),
    "newer": (lambda data: data[:8] + struct.pack("<I", 99) + data[12:], "version 99, newer"),
}
add_tests(BadProfiles, BadProfiles.check_damage, {f"{name} {pattern}": (pattern, *damage) for name, damage in DAMAGE.items()
                                                  for pattern in ("*.header", "*.arena", "*.module", "*.total")})
add_tests(BadProfiles, BadProfiles.check_huge_claim,
          {f"huge {pattern}": (pattern, offset) for pattern, offset in (("*.arena", 24), ("*.module", 16), ("*.total", 16))})


class Compatibility(ProgramTest):
    def test_format_version_1(self):
        """Ten runs of `simple 10 20`: some folded into the total, and some still in their arenas."""
        report = self.report("-i", HERE / "fixtures" / "format-1", warnings=True)  # its libc may not be here
        self.assert_counts(report, {("main", "work"): 100, ("work", "helper"): 200, ("<outside>", "main"): 10})
        self.assert_between(report.rows("busy")[0]["total_seconds"], 0.1, 0.3)

    def test_info_gives_the_version_of_the_profile(self):
        for version in 1, 2, 3:
            self.assertRegex(self.arctally("info", "-i", HERE / "fixtures" / f"format-{version}").stdout,
                             f"format: +version {version}\n")

    def test_format_version_2(self):
        """Ten labelled runs of servant.c as ranks 0 and 1. Each works 2 rounds, 1,000 while off, and 10 in a region.
        The last had its system calls traced."""
        fixture = HERE / "fixtures" / "format-2"
        report = self.report("-i", fixture, "--by", "region", "-f", "leaf", warnings=True)
        self.assertEqual({group["name"]: group["calls"] for group in report.data["groups"]}, {"run": 20, "run > part": 100})
        whole = self.report("-i", fixture, warnings=True)
        self.assertEqual([call["calls"] for call in whole.data["syscalls"] if call["name"] == "write"], [7])
        self.assertNotIn("syscall_count", whole.data)  # they have no stacks, and so are no metric
        self.assertEqual([len(whole.rows(row["function"])) for row in whole.data["syscalls_by_function"] if row["name"] == "write"], [1])
        self.assert_counts(self.report("-i", fixture, "--rank", "1", warnings=True), {"leaf": 60, ("work", "odd"): 30})

    def test_waits_and_iterations_of_version_2(self):
        """nap sleeps for 0.4 s, and a region has 50 iterations of one call. The times are those that its release gave."""
        fixture = HERE / "fixtures" / "format-2-waits"
        data = self.report("-i", fixture, "--wall", warnings=True).data
        self.assertEqual((data["elapsed_seconds"], data["looks_per_second"]), (0.398349847, 200.8))
        self.assertEqual({wait["kind"]: wait["seconds"] for wait in data["waits"]}, {"cpu": 0.001847002, "sleep": 0.393386258})
        comparison = self.arctally("diff", "--json", "--metric", "calls", "--fail-over", 1, fixture, fixture).stdout
        self.assertRegex(comparison, r'"iterations": ?50\b')

    def test_format_version_3(self):
        """Blocks mode at -O0: line 5 tests 300 numbers, line 6 takes each third, and line 8 the others."""
        groups = self.report("-i", HERE / "fixtures" / "format-3", "--by", "line", warnings=True).data["groups"]
        runs = {group["line"]: group["executions"] for group in groups}
        self.assertEqual([runs[line] for line in (5, 6, 8)], [300, 100, 200])


class Record(ProgramTest):
    def test_input_output_and_status_pass_through(self):
        result = self.arctally("record", "--", "sh", "-c", "cat; echo oops >&2; exit 7", input="text", status=7)
        self.assertEqual(result.stdout, "text")
        self.assertRegex(result.stderr, "^oops\n.*profile is empty")
        self.arctally("record", "sh", "-c", "kill -SEGV $$", status=-signal.SIGSEGV)
        self.assertIn("cannot run ./missing", self.arctally("record", "./missing", status=127).stderr)

    def test_signals_reach_the_command(self):
        child = self.start("arctally", "record", "sh", "-c", "trap 'exit 5' TERM; echo ready; while :; do sleep 0.05; done")
        child.stdout.readline()
        child.terminate()
        self.assertEqual(child.wait(60), 5)

    def test_it_gathers_a_whole_script_and_keeps_the_last_profile(self):
        self.build("simple.c")
        run = " ".join([*EMULATOR, "./prog"])
        self.assertEqual(self.arctally("record", "-o", "out/", "sh", "-c", f"{run} 3; {run} 4").stderr, "")
        self.assertEqual(self.names_in(), ["out", "prog"])
        self.assert_counts(self.gprof("prog", "out/gmon.out"), {"work": 7})
        self.arctally("record", "-o", "out", "sh", "-c", f"{run} 1")
        self.assertEqual([self.report("-i", name).calls["work"] for name in ("out", "out.old")], [1, 7])

    def test_it_stores_the_names_of_plain_libraries(self):
        self.library("module.c", output="libmodule.so", flags=None)
        self.build("module_loader.c")
        self.arctally("record", *EMULATOR, "./prog", 1, "./libmodule.so")
        (self.folder / "libmodule.so").unlink()
        self.assert_counts(self.report(), {("invoke", "inner"): 1})
