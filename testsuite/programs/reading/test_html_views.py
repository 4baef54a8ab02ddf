"""The HTML page's timeline, heap, hottest lines and waits, and what its header says of its scope."""
import json
import os
import re

from harness import INCLUDE, native_only
from page_case import in_each_browser, number


def hot_lines(page):
    """By their places, the figure and the source text."""
    return {place: (figure, text) for place, text, figure in page.each(
        "#hot-lines tbody tr", "[...e.querySelectorAll('.place, code, td.share')].map((part) => part.textContent)")}


class Timeline:
    def record(self, *options):
        self.build("timeline.c", "-g", "-pthread", INCLUDE)
        self.arctally("record", *options, "./prog")
        return self.open()

    def assert_follows_stretch(self, column, key):
        """The page rounds each stamp to a microsecond."""
        options = self.page.text("#stretch").split()
        report = self.report("--inline", *options, warnings=True)
        shown = {name: number(row[column]) for name, row in self.page.rows("#functions").items()}
        for name in "main", "left", "right", "load", "parse", "nap", "store", "left_second":
            expected = report.rows(name)[0][key]
            self.assertAlmostEqual(shown[name], expected, delta=0.006 * expected + 2e-5, msg=name)
        return report

    @native_only
    def test_dragging_narrows_all_views_as_since_and_until_do(self):
        page = self.record("--wall")
        whole = self.report("--inline")
        names = page.texts(".track-name")[:-1]
        self.assertEqual(sorted(name.rsplit(" ", 1)[0] for name in names), ['"]}\\<b>?\ufffd', "left", "prog"])
        self.assertEqual(set(page.texts(".region")), {"job", 'job > step "2" {'})
        has_blue = """e.getContext('2d').getImageData(0, 8, e.width, 1).data
            .filter((blue, i, all) => i % 4 == 2 && blue > all[i - 2] + 100 && all[i - 1] > all[i - 2]).length / e.width"""
        blocked = dict(zip((name.split()[0] for name in names), page.each(".lane canvas", has_blue)))
        self.assertGreater(blocked["prog"], 0.02)
        self.assertLess(blocked["left"], 0.02)

        page.click("#metrics button", "CPU time")
        page.drag(".lane canvas", 0.1, 0.7)
        report = self.assert_follows_stretch("Total", "total_seconds")
        self.assertLess(report.seconds, 0.98 * whole.seconds)
        self.assert_shows(page.text("#summary"), report.seconds)
        self.assert_shows(page.text("#frame-figures"), report.seconds)
        self.assertRegex(page.text("#scope"), r"^Only [\d.]+ s to [\d.]+ s\. Calls are those of the whole run")
        self.assertNotRegex(page.text("#details-figures"), "a call|each call")
        page.click("#metrics button", "Waiting")
        self.assert_follows_stretch("Waiting", "wait_seconds")
        self.assert_accessible()

        page.call("focus", "#tracks")
        page.press("Home")
        first = page.text("#stretch").split()
        page.call("keyboard.down", "Shift")
        page.press("ArrowRight")
        page.call("keyboard.up", "Shift")
        self.assertEqual([float(word) for word in page.text("#stretch").split()[1::2]], [0, 2 * float(first[3])])
        self.assert_follows_stretch("Waiting", "wait_seconds")
        page.press("Escape")
        self.assert_shows(page.text("#summary"), whole.seconds)
        self.assertEqual(page.text("#scope"), "")

    @native_only
    def test_a_slow_call_opens_its_own_flame_graph(self):
        page = self.record()
        report = self.report("--slow", "--inline")
        (call,) = (call for call in report.data["slow_calls"] if call["function"] == report.rows("handle")[0]["id"])
        self.assertIn(report.data["answer"], page.text("#slow-answer"))
        page.click(".lane .slow-call[title^=handle]")
        self.assert_shows(self.frame("handle"), call["cpu_seconds"])
        self.assertEqual({"rehash", "right_only", "main", "left"} & set(page.texts(".frame .own")), {"rehash"})
        self.assertRegex(page.text("#scope"), "^Only one call of handle")
        page.drag(".lane .slow-call[title^=handle]", 0.2, 0.8)
        self.assertRegex(page.text("#scope"), r"^Only [\d.]+ s to")
        page.click("#whole-run")
        self.assertIn("right_only", page.texts(".frame .own"))
        page.call("focus", "#slow-answer")
        page.press("Enter", "Tab", "Enter")
        self.assert_shows(page.rows("#slow-calls")["handle"]["Took"], call["seconds"])
        self.assertNotIn("right_only", page.texts(".frame .own"))
        self.assert_accessible()

    @native_only
    def test_a_slow_call_has_its_wait_for_a_cpu(self):
        """On one CPU, the thread `left` has work for all the time that the call takes."""
        page = self.record("--wall", "taskset", "-c", min(os.sched_getaffinity(0)))
        report = self.report("--slow", "--inline")
        (call,) = (call for call in report.data["slow_calls"] if call["function"] == report.rows("handle")[0]["id"])
        page.click(".lane .slow-call[title^=handle]")
        self.assert_between(number(page.rows("#busy-waits")["cpu"]["Waiting"]), call["cpu_seconds"] / 4, call["seconds"])


class Heap:
    @native_only
    def test_each_metric_has_its_graph_and_lines(self):
        self.build("heap_users.cc", "-g", "-std=c++17")
        self.arctally("record", "--heap", "./prog")
        report, page = self.report("--heap", "--inline"), self.open()
        self.assertEqual(page.text("#answer"), report.data["answer"])
        self.assertEqual(page.texts("#metrics button"), ["CPU time", "Calls", "Heap"])
        self.assert_shows(page.text("#heap-track").replace(",", ""), max(step["bytes"] for step in report.data["heap_curve"]))
        for title, key, name in (("Peak", "peak_bytes", "hoard"), ("Leaked", "leaked_bytes", "leak"),
                                 ("Bytes", "allocated_bytes", "hoard"), ("Allocations", "allocations", "churn"),
                                 ("Temporaries", "temporaries", "churn")):
            (row,) = report.rows(name)
            page.click("#heap-metrics button", title)
            cells = page.rows("#functions")[name]
            self.assertLessEqual(len(cells), 6)
            whole = page.text("#heap-metrics [aria-pressed=true] b")
            for text, value in (cells["Self"], row[f"self_{key}"]), (cells["Total"], row[key]), (self.frame(name), row[key]):
                self.assert_shows(text, value)
                self.assertEqual(text[0], "?")
            self.assert_shows(whole, report.data[key])
            self.assertEqual(whole[0] == "?", title not in ("Bytes", "Allocations"))
            line = max(report.data["heap_lines"], key=lambda line: line[key])
            place, (figure, _) = next(iter(hot_lines(page).items()))
            self.assertEqual(place, f"heap_users.cc:{line['line']}")
            self.assert_shows(figure, line[key])
        self.assert_accessible()

        page.click("#heap-metrics button", "Leaked")
        for start, end in (0.001, 0.3), (0.3, 0.999):
            page.drag("#heap-track svg", start, end)
            self.assert_shows(page.text("#heap-metrics [aria-pressed=true] b"),
                              self.report(*page.text("#stretch").split(), warnings=True).data["leaked_bytes"])

    def test_an_arrow_in_a_region_s_name_nests_nothing(self):
        self.build(self.source("""#include <arctally.h>
            KEEP void work(void) {}
            int main(void) { arctally_region_begin("a"); work(); arctally_region_end();
                arctally_region_begin("a > b"); for (int i = 0; i < 50; i++) work(); arctally_region_end(); }"""), INCLUDE)
        self.run_program()
        self.open().open(self.folder / "out.html", "#metric=calls&region=a")
        self.assert_shows(self.page.rows("#functions")["work"]["Calls"], 1)

    @native_only
    def test_a_range_of_a_log_has_its_own_growth(self):
        self.build(self.source("""void *volatile kept;
            int main(void) { for (int step = 1; step <= 3; step++) {
                for (int i = 0; i < 100 * step; i++) kept = malloc(10000);
                if (system("arctally snap log")) return 1; } }"""), "-g")
        self.run_program(env={"ARCTALLY_HEAP": "on"})
        page = self.open("-i", "log")
        page.open(self.folder / "out.html", "#range=3-3")
        page.click("#metrics button", "Heap")
        page.click("#heap-metrics button", "Leaked")
        self.assert_shows(page.text("#heap-metrics [aria-pressed=true] b"), 3_000_000)

    @native_only
    def test_library_work_is_charged_to_the_programs_own_code(self):
        self.build(self.source("""#include <string.h>
            char text[5000];
            KEEP size_t measure(void) { return strlen(text) + 1; }
            int main(void) { memset(text, 'x', 4999); for (int i = 0; i < 1000; i++) measure(); }"""),
                   "-g", "-fplugin-arg-arctally-mode=blocks")
        self.arctally("record", "./prog")
        self.open().click("#metrics button", "Library")
        (row,) = self.report("--inline").rows("measure")
        self.assertGreater(row["library_instructions"], 0)
        self.assert_shows(self.page.rows("#functions")["measure"]["Self"], row["library_instructions"])


class Lines:
    @native_only
    def test_the_hottest_lines_follow_the_metric_and_the_filters(self):
        self.build("page_callers.c", "-g", "-O1", "-pthread", INCLUDE, "-fplugin-arg-arctally-mode=blocks")
        self.arctally("record", "./prog")
        page = self.open()
        for region in "", "small":
            page.call("select", "#region", region)
            groups = self.report("--inline", "--by", "line", *(["--region", region] if region else [])).data["groups"]
            for title, key in ("CPU time", "self_seconds"), ("Calls", "calls"), ("Instructions", "instructions"):
                page.click("#metrics button", title)
                expected = {group["name"].split("/")[-1]: group[key] for group in groups
                            if "page_callers.c:" in group["name"] and group[key]}
                shown = {place: row for place, row in hot_lines(page).items() if place.startswith("page_callers.c:")}
                self.assertEqual(shown.keys(), expected.keys())
                for (place, (figure, _)), value in zip(shown.items(), sorted(expected.values(), reverse=True)):
                    self.assert_shows(figure, expected[place])
                    self.assert_shows(figure, value)
        self.assertTrue(any("a round" in text for _, text in shown.values()))
        self.search("often")
        self.assertEqual(set(page.texts("#hot-lines .own")), {"often"})
        page.click("#hot-lines td button")
        self.assertEqual(page.text("#details-name"), "often")


class Waits:
    @native_only
    def test_a_lock_comes_before_listeners_and_leads_a_comparison(self):
        self.build("page_listeners.c", "-g", "-pthread")
        locks = {}
        for name, milliseconds in ("old", 200), ("new", 900):
            self.arctally("record", "--wall", "-o", name, "./prog", milliseconds)
            (locks[name],) = (wait["seconds"] for wait in self.report("-i", name, "--wall").data["waits"] if wait["kind"] == "mutex")
        page = self.open("-i", "new")
        self.assertEqual(page.text("#wait-name"), "mutex table_lock")
        self.assert_shows(page.rows("#busy-waits")["mutex table_lock"]["Waiting"], locks["new"])
        blocked = sum(wait["seconds"] for wait in self.report("-i", "new", "--wall").data["waits"] if wait["kind"] != "cpu")
        self.assertAlmostEqual(number(page.rows("#busy-waits")["mutex table_lock"]["Waiting"].split()[-1]),
                               100 * locks["new"] / blocked, delta=0.1)
        self.assertLessEqual({"poll", "read"}, {name.split()[0] for name in page.rows("#idle-waits")})
        self.assertEqual({"work", "listen_by_poll", "listen_by_read"} & set(page.texts(".frame .own")), {"work"})
        page.click("#idleWaits")
        self.assert_shows(self.frame("listen_by_poll"), self.report("-i", "new").rows("listen_by_poll")[0]["wait_seconds"])

        self.arctally("diff", "old", "new", "--format", "html", "-o", "diff.html")
        self.open(path=self.folder / "diff.html")
        self.assertEqual(page.text("#answer"),
                         f"Threads waited {locks['new']:.2f} s for the mutex table_lock, against {locks['old']:.2f} s before.")
        name, row = next(iter(page.rows("#busy-waits").items()))
        self.assertEqual(name, "mutex table_lock")
        for column, seconds in ("Before", locks["old"]), ("After", locks["new"]), ("Change", locks["new"] - locks["old"]):
            self.assert_shows(row[column], seconds)
        self.assert_accessible()


class Scope:
    def test_the_header_says_what_is_left_out(self):
        self.build("page_callers.c", "-g", "-O1", "-pthread", INCLUDE)
        self.run_program(env={"PMI_RANK": "3"})
        page = self.open()
        self.assertEqual(page.texts("#scope:not([hidden])"), [])
        page.call("select", "#module", "prog")
        self.assertRegex(page.text("#scope"), "^Only the functions of prog")
        options = "--rank", "3", "--region", "small"
        self.assertEqual(self.open(*options).texts("#scope:not([hidden])"), ["Only rank 3 · region small."])
        calls = sum(row["calls"] or 0 for row in json.loads(self.arctally("report", "--json", *options).stdout)["functions"])
        self.assertEqual(re.search(r"([\d,]+) calls", page.text("#summary"))[1], f"{calls:,}")

    def test_a_reload_keeps_the_place(self):
        self.profile_wide(250)
        page = self.open(width=700)
        page.click("#functions .more")
        name = list(page.rows("#functions"))[80]
        page.click("#functions tbody tr:nth-child(81) button")
        page.evaluate("scrollTo(0, 60)")

        def place():
            return page.evaluate("[scrollY, Math.round(functions.scrollTop), functions.querySelectorAll('tbody tr').length]")

        before = place()
        self.assertEqual((before[0], before[1] > 0, before[2]), (60, True, 100))
        page.reload()
        page.settle()
        self.assertEqual((place(), page.text("#functions [aria-current=true] button")), (before, name))


in_each_browser(globals(), Timeline, Heap, Lines, Waits, Scope)
