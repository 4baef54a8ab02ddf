"""Each export goes to its real reader, whose figures must be those of the program's construction and
of `report --json`. Times are compared within one profile, so noise does not matter."""
import collections
import gzip
import json
import os
import pathlib
import re
import shutil
import unittest
from xml.etree import ElementTree

from export_programs import ODD_NAMES, SHAPES_ARCS, SHAPES_CALLS, ExportTest
from harness import binutil, needs

FLAMEGRAPH = pathlib.Path(shutil.which("flamegraph.pl") or "/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
SCHEMA = pathlib.Path(os.environ.get("XDG_CACHE_HOME") or pathlib.Path.home() / ".cache",
                      "arctally", "speedscope-1.25.0-schema.json")
SYSTEM_PYTHON = "/usr/bin/python3"
SVG = "{http://www.w3.org/2000/svg}"
ODD_CALLS = {name: number + 1 for number, name in enumerate(ODD_NAMES.values())}


def number(text):
    return int(text.replace(",", "").replace(".", "0"))


NO_UNWIND_DATA = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]


class ReaderTest(ExportTest):
    def reported_times(self):
        """In nanoseconds: the whole, and each function's self and total time."""
        data = self.report(warnings=True).data
        own, total = collections.Counter(), collections.Counter()
        uses = collections.Counter(row["name"] for row in data["functions"])
        for row in data["functions"]:
            name = f"{row['name']} [{row['module']}]" if uses[row["name"]] > 1 else row["name"]
            own[name] += round(row["self_seconds"] * 1e9)
            total[name] += round(row["total_seconds"] * 1e9)
        del total["<outside>"]
        return round(data["cpu_seconds"] * 1e9), +own, +total

    def assert_has(self, found, expected):
        self.assertEqual({key: found.get(key) for key in expected}, dict(expected))

    def assert_stacks_match_report(self, stacks):
        own, total = collections.Counter(), collections.Counter()
        for names, weight in stacks:
            own[names[-1]] += weight
            total.update(dict.fromkeys(names, weight))
        self.assertEqual((sum(own.values()), own, total), self.reported_times())

    def read(self, *command, **options):
        done = self.command(*command, **options)
        self.assertEqual(done.stderr, "")
        return done.stdout


@needs(binutil("gprof"))
class Classic(ReaderTest):
    def test_every_destination_gets_the_file_that_the_program_wrote(self):
        self.profile_shapes()
        (self.folder / "scratch").mkdir()
        for format in ("gmon", "mon"):
            default = self.folder / f"{format}.out"
            written = default.read_bytes()
            default.unlink()
            piped = self.arctally("export", "-f", format, "-o", "-", text=False, errors=None,
                                  env={"TMPDIR": "scratch"})
            self.assertEqual((piped.stdout, default.exists(), self.names_in("scratch")), (written, False, []))
            self.arctally("export", "-f", format)
            self.assertEqual(default.read_bytes(), written)
            self.assertEqual(self.export(format).read_bytes(), written)

    def test_module(self):
        self.profile_shapes()
        self.assert_counts(self.gprof("libwork.so", self.export("gmon", "--module", "libwork.so")),
                           {("<outside>", "library_work"): 2, ("library_work", "twin"): 8})

    def merged(self):
        advice = self.arctally("export", "-f", "gmon", "--merged", "-o", "all").stderr.splitlines()[-1]
        self.assertEqual(advice, f"arctally: read it with: gprof -S all.syms {self.folder}/prog all")
        return self.gprof("-Sall.syms", "prog", "all")

    def test_merged(self):
        self.profile_shapes()
        graph = self.merged()
        self.assert_counts(graph, {"tiny": 12345, "twin": 9, ("main", "library_work"): 2, ("main", "qsort"): 2,
                                   ("library_work", "twin"): 8, ("<outside>", "compare"): 2, ("ping", "pong"): 3})
        own = self.reported_times()[1]
        self.assertAlmostEqual(graph.seconds["heavy"], own["heavy"] / 1e9, delta=0.006)
        self.assertAlmostEqual(graph.seconds["twin"], (own["twin [prog]"] + own["twin [libwork.so]"]) / 1e9,
                               delta=0.012)

    def test_merged_without_samples(self):
        self.profile_without_samples()
        self.assert_counts(self.merged(), {"tiny": 12345, ("library_work", "twin"): 8})

    def test_merged_odd_names(self):
        self.profile_odd_names()
        self.assert_counts(self.merged(), {name.replace(" ", "_"): calls for name, calls in ODD_CALLS.items()})


@needs("callgrind_annotate")
class Callgrind(ReaderTest):
    LINE = re.compile(r" *([\d,.]+) (?:\([ \d.]+%\))? +([<*]) +\S*?:(.*?)(?: \(([\d,]+)x\))? \[[^][]*\]$")

    def annotate(self, inclusive):
        text = self.read("callgrind_annotate", "--auto=no", "--threshold=100", "--tree=caller",
                         f"--inclusive={inclusive}", self.export("callgrind"))
        times, calls, arcs, callers = collections.Counter(), collections.Counter(), {}, []
        for cost, mark, name, count in (match.groups() for match in map(self.LINE.match, text.splitlines()) if match):
            if mark == "<":
                callers.append((name, number(count)))
                continue
            times[name] += number(cost)
            calls[name] += sum(count for _, count in callers)
            arcs.update({(caller, name): count for caller, count in callers})
            callers = []
        return +times, calls, arcs

    def test_times_and_calls(self):
        self.profile_shapes()
        whole, own, total = self.reported_times()
        times, calls, arcs = self.annotate("no")
        self.assertEqual((sum(times.values()), times), (whole, own))
        self.assert_has(calls, SHAPES_CALLS)
        self.assert_has(arcs, SHAPES_ARCS)
        self.assert_has(self.annotate("yes")[0], total)

    def test_cut_off_stacks(self):
        self.build("export_deep.c", *NO_UNWIND_DATA)
        self.run_program()
        total = self.reported_times()[2]
        self.assertIn("<cut-off>", total)
        times, calls, _ = self.annotate("yes")
        self.assertEqual((times["descend"], calls["descend"]), (total["descend"], 20000))

    def test_without_samples(self):
        self.profile_without_samples()
        self.assert_has(self.annotate("no")[1], SHAPES_CALLS)

    def test_odd_names(self):
        self.profile_odd_names()
        self.assert_has(self.annotate("no")[1], ODD_CALLS)


@needs("go")
class Pprof(ReaderTest):
    def top(self, *options):
        text = self.read("go", "tool", "pprof", "-top", "-nodefraction=0", *options, self.export("pprof", "--no-inline"))
        rows = re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+% +(.*)$", text, re.MULTILINE)
        return (+collections.Counter({name: int(flat) for flat, _, name in rows}),
                +collections.Counter({name: int(cumulative) for _, cumulative, name in rows}))

    def test_times_and_calls(self):
        self.profile_shapes()
        self.assertEqual(self.top("-unit=ns"), self.reported_times()[1:])
        self.assert_has(self.top("-sample_index=calls")[0], SHAPES_CALLS)

    def test_without_samples(self):
        self.profile_without_samples()
        self.assert_has(self.top("-sample_index=calls")[0], SHAPES_CALLS)

    def test_odd_names(self):
        self.profile_odd_names()
        self.assert_has(self.top("-sample_index=calls")[0], ODD_CALLS)

    def test_several_gzip_blocks(self):
        self.profile_wide(2000)
        self.assertGreater(len(gzip.decompress(self.export("pprof").read_bytes())), 1 << 16)
        self.assert_has(self.top("-sample_index=calls")[0], {"hot": 1000000, **{f"f{n}": 1 for n in range(2000)}})


class Folded(ReaderTest):
    def stacks(self):
        lines = (line.rsplit(" ", 1) for line in self.arctally("export", "-f", "folded").stdout.splitlines())
        return [(names.split(";"), int(weight)) for names, weight in lines]

    def test_stacks(self):
        self.profile_shapes()
        stacks = self.stacks()
        self.assert_stacks_match_report(stacks)
        self.assertEqual(len({tuple(names) for names, _ in stacks}), len(stacks))
        self.assertIn(["main", "library_work", "twin [libwork.so]"], [names[-3:] for names, _ in stacks])

    def test_cut_off_stacks(self):
        self.build("export_deep.c", *NO_UNWIND_DATA)
        self.run_program()
        self.assert_stacks_match_report(self.stacks())

    def test_without_samples(self):
        self.profile_without_samples()
        self.assertEqual([names for names, _ in self.stacks() if names != ["<unsampled>"]], [])

    @unittest.skipUnless(FLAMEGRAPH.exists(), "needs flamegraph.pl")
    def test_flamegraph_with_odd_names(self):
        self.profile_odd_names()
        picture = self.read("perl", FLAMEGRAPH, "--countname=ns", self.export("folded"))
        titles = (title.text for title in ElementTree.fromstring(picture).iter(SVG + "title"))
        times = {match[1]: number(match[2]) for title in titles
                 if (match := re.match(r"(.*) \(([\d,]+) ns, ", title))}
        whole, _, total = self.reported_times()
        self.assert_has(times, {"all": whole, "main": total["main"], "größe_日本語_😀": total["größe_日本語_😀"],
                                "two?lines:and_12": total["two\nlines;and 12"]})


class Speedscope(ReaderTest):
    def stacks(self):
        data = json.loads(self.export("speedscope", "--no-inline").read_bytes())
        frames = dict(enumerate(frame["name"] for frame in data["shared"]["frames"]))
        [profile] = data["profiles"]
        self.assertEqual(len(profile["samples"]), len(profile["weights"]))
        self.assertEqual(sum(profile["weights"]), profile["endValue"] - profile["startValue"])
        return [([frames[index] for index in sample], weight)
                for sample, weight in zip(profile["samples"], profile["weights"])]

    def test_stacks(self):
        self.profile_shapes()
        self.assert_stacks_match_report(self.stacks())

    def test_odd_names(self):
        self.profile_odd_names()
        self.assertLessEqual(set(ODD_CALLS), {names[-1] for names, _ in self.stacks()})

    @needs(SYSTEM_PYTHON)
    @unittest.skipUnless(SCHEMA.exists(), "needs the schema: run scripts/fetch-speedscope")
    def test_schema(self):
        if self.command(SYSTEM_PYTHON, "-c", "import jsonschema", status=None).returncode:
            self.skipTest("needs python3-jsonschema")
        validate = (SYSTEM_PYTHON, "-m", "jsonschema", "-i", "out.speedscope", SCHEMA)
        for make_profile in (self.profile_odd_names, self.profile_without_samples):
            make_profile()
            path = self.export("speedscope")
            self.command(*validate)
        path.write_text(path.read_text().replace('"weights"', '"other"'))
        self.command(*validate, status=1)


@needs("dot")
class Dot(ReaderTest):
    def draw(self, *options):
        """The lines of text in the picture: its caption, each function's, and each arc's."""
        graph = ElementTree.fromstring(self.read("dot", "-Tsvg", self.export("dot", *options)))[0]

        def lines(group):
            return [text.text for text in group.findall(SVG + "text")]

        def parts(kind):
            return {group.findtext(SVG + "title"): lines(group) for group in graph if group.get("class") == kind}

        nodes = parts("node")
        return (lines(graph), {name: rest for name, *rest in nodes.values()},
                {tuple(nodes[end][0] for end in key.split("->")): label for key, label in parts("edge").items()})

    @staticmethod
    def calls(labels):
        return {key: int(lines[-1].split()[0]) for key, lines in labels.items() if lines and "call" in lines[-1]}

    def test_times_and_calls(self):
        self.profile_shapes()
        whole, own, total = self.reported_times()
        caption, nodes, arcs = self.draw("--threshold=0", "--no-inline")
        self.assertEqual(len(caption), 1)
        self.assert_has(self.calls(nodes), SHAPES_CALLS)
        self.assert_has(self.calls(arcs), SHAPES_ARCS)
        self.assertEqual(arcs["<outside>", "compare"], ["2 calls"])
        for name in total:
            self.assertEqual(nodes[name][0],
                             f"{100 * total[name] / whole:.1f}% total, {100 * own[name] / whole:.1f}% self")

    def test_a_big_graph_is_pruned_and_says_so(self):
        self.profile_wide(100)
        caption, nodes, arcs = self.draw()
        self.assertEqual(self.calls(arcs), {("<outside>", "main"): 1, ("main", "hot"): 1000000})
        left_out = len(self.draw("--threshold=0")[1]) - len(nodes)
        self.assertGreaterEqual(left_out, 100)
        self.assertIn(f"--threshold 1 leaves out {left_out} functions", caption[1])
        self.assertIn(caption[1], self.arctally("export", "-f", "dot").stderr)

    def test_the_default_threshold_rises_until_the_graph_is_small(self):
        """Each of 60 functions has 1.7% of the calls, and is reached through a chain of three more."""
        self.write("chains.c", "".join(
            f"void d{n}(void) {{}} void c{n}(void) {{ for (int i = 0; i < 1000; i++) d{n}(); }}"
            f"void b{n}(void) {{ c{n}(); }} void a{n}(void) {{ b{n}(); }}" for n in range(60)) +
            "int main(void) {" + "".join(f"a{n}();" for n in range(60)) + "}")
        self.build("chains.c", "-O0")
        self.run_program(env={"ARCTALLY_SIGNAL": "none"})
        self.assertGreater(len(self.draw("--threshold=1")[1]), 240)
        self.assertIn("--threshold 2 leaves out", self.draw()[0][1])

    def test_odd_names(self):
        self.profile_odd_names()
        self.assert_has(self.calls(self.draw()[1]), ODD_CALLS)


class Refusals(ReaderTest):
    def test_misuse(self):
        for options, message in {
            "": "choose a format", "-f svg": "not 'svg'", "-f dot -m prog": "--module is for gmon and mon",
            "-f mon --merged": "--merged is for gmon", "-f gmon --merged -m prog": "takes no --module",
            "-f gmon --merged -o -": "two files", "-f html --threshold 1": "--threshold is for dot",
            "-f dot --threshold 101": "not '101'", "-f dot --threshold nan": "not 'nan'",
        }.items():
            self.assertIn(message, self.arctally("export", *options.split(), status=2).stderr)

    def test_binary_formats_stay_off_a_terminal(self):
        terminal = os.openpty()
        for end in terminal:
            self.addCleanup(os.close, end)
        for options in ("-f pprof", "-f gmon -o -", "-f mon -o -"):
            self.assertIn("is a terminal", self.arctally("export", *options.split(), stdout=terminal[1], status=2).stderr)

    def test_a_failure_leaves_nothing(self):
        self.profile_shapes()
        (self.folder / "folder").mkdir()
        before = self.names_in()
        for options, message in {
            "-f html -i missing -o out": "missing", "-f dot -o missing/out": "missing/out: cannot write",
            "-f gmon --merged -o folder": "folder: cannot write", "-f gmon -m other": "libwork.so",
        }.items():
            self.assertIn(message, self.arctally("export", *options.split(), status=1).stderr)
        too_large = self.command("sh", "-c", "ulimit -f 4; arctally export -f html -o out", status=1)
        self.assertIn("out: cannot write", too_large.stderr)
        self.assertEqual(self.names_in(), before)
