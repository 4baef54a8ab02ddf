"""Uses the HTML export in Chromium, by mouse and by keyboard."""
import json
import re

from browser import CHROMIUM, Browser
from export_programs import ODD_NAMES, ExportTest
from harness import needs
from snap_logs import PREFIX, names as names_record, snapshot

ROW_HEIGHT = 19


@needs(CHROMIUM)
class Page(ExportTest):
    def open(self, path=None):
        path = path or self.export("html")
        self.page = Browser(self.folder, height=1200)
        self.addCleanup(self.page.close)
        self.addCleanup(self.assert_quiet, path)
        self.page.open(path)
        self.page.settle()
        return self.page

    def assert_quiet(self, path):
        self.assertEqual(self.page.events_named("Runtime.exceptionThrown"), [])
        log = (event["entry"] for event in self.page.events_named("Log.entryAdded"))
        self.assertEqual([entry["text"] for entry in log if entry["level"] == "error"], [])
        requests = self.page.events_named("Network.requestWillBeSent")
        self.assertEqual([event["request"]["url"] for event in requests], [path.as_uri()])

    def column(self, table, number):
        return self.page.texts(f"#{table} td:nth-child({number})")

    def calls_in(self, table):
        return dict(zip(self.column(table, 1), self.column(table, 3 if table == "functions" else 2)))

    def focused(self):
        return self.page.evaluate("document.activeElement.id || document.activeElement.textContent")

    def tab_to(self, name):
        for _ in range(40):
            self.page.press("Tab")
            if self.focused() == name:
                return
        self.fail(f"Tab does not reach {name}")

    def pixel(self, x, row):
        return self.page.evaluate(f"""[...document.getElementById("flame-canvas").getContext("2d")
            .getImageData({x}, {row * ROW_HEIGHT + 3}, 1, 1).data]""")

    def row_of(self, name):
        stacks = (line.rsplit(" ", 1)[0].split(";") for line in self.export("folded").read_text().splitlines())
        return next(stack.index(name) for stack in stacks if name in stack) + 1

    def test_mouse(self):
        self.profile_shapes()
        report, page, row = self.report(), self.open(), self.row_of("heavy")
        self.assertEqual(page.text("#title"), "prog")
        self.assertEqual(self.column("functions", 1)[0], "heavy")
        self.assertAlmostEqual(float(self.column("functions", 4)[0].split()[-1][:-1]), report.share["heavy"], delta=0.06)

        page.click("#functions th:nth-child(3) button")
        self.assertEqual(list(self.calls_in("functions").items())[0], ("tiny", "12,345"))
        page.click("#functions th:nth-child(1) button")
        names = self.column("functions", 1)
        self.assertEqual(names, sorted(names, key=str.lower))
        page.click("#functions th:nth-child(1) button")
        self.assertEqual(self.column("functions", 1), names[::-1])

        for name, total in zip(self.column("functions", 1), self.column("functions", 5)):
            if name in ("heavy", "tail_callee", "ping", "main"):
                self.assertEqual(total.startswith("~"), report.rows(name)[0]["total_samples"] < 10)

        page.click(f"#functions tbody tr:nth-child({names[::-1].index('ping') + 1})")
        self.assertEqual(self.calls_in("callers"), {"main": "1", "pong": "2"})
        self.assertEqual(self.calls_in("callees")["pong"], "3")
        page.click("#callers tbody tr")
        self.assertEqual((page.text("#details-name"), self.calls_in("callees")["tiny"]), ("main", "12,345"))

        self.assertNotEqual(self.pixel(200, row), self.pixel(1000, row))
        page.click("#flame-canvas", 100, row * ROW_HEIGHT + 8)
        self.assertEqual((page.text("#frame-name"), page.text("#details-name")), ("heavy", "heavy"))
        self.assertEqual(self.pixel(200, row), self.pixel(1000, row))
        page.click("#reset")
        self.assertNotEqual(self.pixel(200, row), self.pixel(1000, row))

    def test_keyboard(self):
        self.profile_shapes()
        report, page, row = self.report(), self.open(), self.row_of("heavy")
        self.tab_to("flame")
        page.press(*["ArrowDown"] * row)
        self.assertEqual(page.text("#frame-name"), "heavy")
        page.press("ArrowRight", "Enter")
        neighbour = page.text("#frame-name")
        self.assertNotEqual(neighbour, "heavy")
        self.assertEqual(page.text("#details-name"), neighbour)
        page.press("ArrowLeft")
        self.assertEqual(page.text("#frame-name"), neighbour)
        page.press("Backspace")
        self.assertEqual(page.text("#frame-name"), "main")
        page.press("Escape")
        self.assertEqual(page.text("#frame-name"), "all")

        self.tab_to("Calls")
        page.press("Enter")
        self.tab_to("tiny")
        page.press("ArrowDown", "Enter")
        self.assertEqual(page.text("#details-name"), self.column("functions", 1)[1])

        unmarked = self.pixel(200, row)
        page.press("/")
        page.type("HEAV")
        self.assertEqual(self.column("functions", 1), ["heavy"])
        self.assertNotEqual(self.pixel(200, row), unmarked)
        page.press("/", "Backspace", "Escape")
        page.type("recursive")
        share = re.fullmatch(r"1 function matches, (.*)% of the time", page.text("#matches"))[1]
        self.assertAlmostEqual(float(share), report.total["recursive"], delta=0.06)
        page.press("Enter")
        self.assertEqual(self.calls_in("callers"), {"main": "1", "recursive": "5"})
        self.tab_to("Callers")
        page.press("Enter")
        self.tab_to("main")
        page.press("Enter")
        self.assertEqual((page.text("#details-name"), self.focused()), ("main", "details-name"))

    def test_odd_names_and_themes(self):
        self.profile_odd_names()
        page = self.open()
        for number, symbol in enumerate(ODD_NAMES):
            name = symbol.decode(errors="replace")
            self.assertEqual(self.calls_in("functions")[name], str(number + 1))
            page.click(f"#functions tbody tr:nth-child({self.column('functions', 1).index(name) + 1})")
            self.assertEqual(page.text("#details-name"), name)
        page.press("/")
        page.type("<script>")
        self.assertEqual(len(self.column("functions", 1)), 1)
        self.assertEqual(page.evaluate("[typeof injected, document.scripts.length, document.images.length]"),
                         ["undefined", 2, 0])

        def is_dark():
            background = page.evaluate("getComputedStyle(document.body).backgroundColor")
            return [int(re.findall(r"\d+", background)[0]) < 128, self.pixel(600, 0)[0] < 128]

        page.prefer("light")
        self.assertEqual(is_dark(), [False, False])
        page.prefer("dark")
        self.assertEqual(is_dark(), [True, True])
        page.click("#theme")
        self.assertEqual(is_dark(), [False, False])

    def test_many_functions_and_no_samples(self):
        self.profile_wide(250)
        page = self.open()
        self.assertEqual(self.calls_in("functions")["hot"], "1,000,000")
        self.assertEqual(len(self.column("functions", 1)), 100)
        page.click("#functions .more")
        self.assertEqual(len(self.column("functions", 1)), 200)
        page.press("End", "ArrowDown")
        self.assertLessEqual({f"f{number}" for number in range(250)}, set(self.column("functions", 1)))
        self.assertEqual(page.evaluate("document.getElementById('no-samples').hidden"), self.report(warnings=True).seconds > 0)

    def open_log(self, *records):
        (self.folder / "log").write_bytes(PREFIX + b"".join(records))
        return self.open(self.export("html", "-i", "log"))

    def legend(self, plot):
        return dict(zip(self.page.texts(f"#{plot} li span"), self.page.texts(f"#{plot} li b")))

    def test_plots_of_a_snapshot_log(self):
        odd = next(iter(ODD_NAMES))
        page = self.open_log(
            names_record(b"work", odd), snapshot(1, 0, {1: 5}),
            snapshot(2, 2, {1: 205, 2: 40}, [(1, 0, 1000, 1000), (2, 3, 500, 500)]),
            snapshot(3, 3, {1: 605, 2: 40}, [(1, 0, 1900, 1900), (2, 3, 500, 500)]),
            snapshot(4, 4, {2: 7}, [(2, 3, 100, 100)], epoch=2))
        self.assertEqual(self.calls_in("functions"), {"work": "605", odd.decode(): "47"})
        self.assertRegex(page.text("#moment"), "Snapshot 4 .* 2026-01-01 00:00:04.0 UTC · counts started again")
        page.click("#plot-calls svg", 20, 20)
        self.assertEqual(self.legend("plot-calls"), {"all": "120", "work": "100", odd.decode(): "20"})
        self.assertEqual(self.legend("plot-time"), {"all": "75%", "work": "50%", odd.decode(): "25%"})
        self.assertEqual(self.legend("plot-cpus"), {"all": "75%", "cpu 0": "50%", "cpu 3": "25%"})
        page.press("ArrowRight")
        self.assertEqual((self.legend("plot-calls")["work"], self.legend("plot-cpus")["cpu 0"]), ("400", "90%"))
        self.assertEqual(page.texts("#plot-calls .y-axis span"), ["400", "200", "0"])
        self.assertEqual(page.evaluate("""[[25, 75], [60, 0], [90, 100], [25, 0]].map(([x, y]) =>
            document.querySelector("#plot-calls .series").isPointInStroke(new DOMPoint(x, y)))"""),
                         [True, True, True, False])
        self.assertEqual(page.evaluate("[typeof injected, document.scripts.length]"), ["undefined", 2])

    def test_a_long_snapshot_log_and_a_lone_snapshot(self):
        page = self.open_log(names_record(b"work"), *(snapshot(n, n, {1: 3 * n}) for n in range(1, 1802)))
        self.assertIn("Snapshots 1799 to 1801", page.text("#moment"))
        self.assertEqual(self.legend("plot-calls"), {"all": "3", "work": "3"})
        page.open(self.export("html", "-i", "log", "--to", "1"))
        self.assertEqual(page.texts("#no-intervals:not([hidden])"), ["A plot needs two snapshots."])

    def test_warnings(self):
        self.build("export_deep.c")
        (self.folder / "gmon.out").mkdir()  # so that there is something to warn of
        self.run_program()
        warnings, page = self.report(warnings=True).warnings, self.open()
        self.assertTrue(warnings)
        self.assertEqual(page.texts("#warnings:not([hidden]) li"), warnings)

    def test_drawing_does_not_grow_with_the_profile(self):
        self.profile_wide(1)
        path = self.export("html")
        before, data, after = re.split(r'(?<=type="application/json">)(.*?)(?=</script>)', path.read_text(), flags=re.DOTALL)
        count = 200000
        trunk = [[index, index, 0, 0] for index in range(500)]
        crown = [[len(trunk) + index // 4, index % 20000, 1000, 1] for index in range(count)]
        nodes = [[-1, -1, 0, 0], *trunk, *crown]
        functions = [[f"f{index}", "prog", "", 0, 1, 10000, 10, 1, 10000, 10] for index in range(20000)]
        large = {**json.loads(data), "time": count * 1000, "functions": functions, "arcs": [], "nodes": nodes}
        path.write_text(before + json.dumps(large) + after)
        page = self.open(path)
        self.assertEqual(page.text("#frame-name"), "f499")
        page.evaluate("""{ window.drawn = 0; const context = CanvasRenderingContext2D.prototype, fill = context.fillRect;
            context.fillRect = function (...box) { drawn++; fill.apply(this, box); }; }""")
        page.press("/")
        page.type("f1999")
        self.assertIn("11 functions match", page.text("#matches"))
        self.assert_between(page.evaluate("drawn"), 100, count / 20)
