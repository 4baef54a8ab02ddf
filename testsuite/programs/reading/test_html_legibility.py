"""Whether the HTML page can be read: its names, its marks, its narrow frames, and its layout at each width."""
import json

from harness import EMULATOR
from page_case import in_each_browser, number

SCOPE = "storage_engine_of_the_warehouse::second_generation::"
# Whether an element lies wholly within its parent, or within its table's holder.
IS_IN_PARENT = """((a, b) => a.top < b.bottom - 1 && a.left >= b.left - 1 && a.right <= b.right + 1)
    (e.getBoundingClientRect(), e.parentNode.getBoundingClientRect())"""
IS_IN_REACH = """((a, b) => a.width > 0 && a.left >= b.left - 1 && a.right <= b.right + 1 && e.scrollWidth <= e.clientWidth + 1)
    (e.getBoundingClientRect(), e.closest('.scrolling').getBoundingClientRect())"""


class Names:
    def profile(self, *flags, record=()):
        self.build("page_names.cc", "-g", "-O0", "-std=c++17", *flags)
        self.arctally("record", *record, *EMULATOR, "./prog")
        return self.open()

    def test_namesakes_are_told_apart_and_found(self):
        page = self.profile()
        report = self.report("--inline")
        page.click("#metrics button", "Calls")
        rows = page.rows("#functions")
        labels = ["Cache<std::string, int>::lookup", "Cache<int, int>::lookup", "Queue::lookup", "Stack::lookup"]
        self.assertEqual([(name, number(row["Calls"])) for name, row in rows.items() if "lookup" in name],
                         list(zip((SCOPE + label for label in labels),
                                  sorted((row["calls"] for row in report.data["functions"] if "lookup" in row["name"]), reverse=True))))
        self.assertLessEqual({SCOPE + "Stack::push(char)", SCOPE + "Stack::push(std::string const&)"}, rows.keys())
        for width in 400, 1280:
            page.resize(width, 900)
            self.assertEqual(set(page.each("#functions .name > *", f"{IS_IN_PARENT} && e.scrollWidth <= e.clientWidth + 1")), {True})
        shown = page.each(".frame .name", f"[...e.children].filter((e) => {IS_IN_PARENT}).map((e) => e.textContent).join('')")
        self.assertIn("Queue::lookup", [name.removeprefix("second_generation::") for name in shown])

        for text, label in (("Cache<string,int>", labels[0]), ("cache<int, int>::lookup", labels[1]), ("Queue<long>", labels[2]),
                            ("push(string const &)", "Stack::push(std::string const&)")):
            self.search(text)
            self.assertEqual(list(page.rows("#functions")), [SCOPE + label])

        page.click("#metrics button", "CPU time")
        page.click("#foldStd")
        self.search("for_each")
        (row,) = (row for row in report.data["functions"] if "for_each" in row["name"])
        self.assertNotIn("for_each", page.texts(".frame .own"))
        self.assertAlmostEqual(number(page.text("#matches").split(", ")[1]), 100 * row["total_seconds"] / report.seconds, delta=0.1)

    def test_names_and_source_have_room_with_many_metrics(self):
        if EMULATOR:
            self.skipTest("the emulator cannot do this")
        page = self.profile("-fplugin-arg-arctally-mode=blocks", record=("--heap", "--wall"))
        self.search("main")
        page.press("Enter", "Escape")
        self.assertGreater(len(page.texts("header .joined button")), 6)
        for width, for_names, for_source in (1920, 300, 700), (1280, 259, 800), (400, 340, 340):
            page.resize(width, 900)
            for metric in "CPU time", "Instructions":
                page.click("#metrics button", metric)
                self.assertIn("Calls", page.texts("#functions th"))
                self.assertGreater(page.each("#functions td.wide", "e.offsetWidth")[0], for_names, (width, metric))
                self.assertGreater(page.each("#source td.wide", "e.offsetWidth")[0], for_source, (width, metric))
                self.assertEqual(set(page.each(":is(#functions, #callers, #callees, #source) :is(th, td)", IS_IN_REACH)), {True})
                self.assertEqual(page.each("html", "e.scrollWidth - e.clientWidth"), [0])
        self.assert_accessible()


class Marks:
    def test_an_estimated_time_is_marked_wherever_it_stands(self):
        self.build(self.source("""
            volatile int after;
            KEEP void work(int ms) { SPIN(ms); }
            KEEP void often(void) { work(10); }
            KEEP void seldom(void) { work(10); }
            KEEP void choose(int i) { if (i % 4) often(); else seldom(); }
            KEEP void plainly(void) { SPIN(100); }
            int main(void) { for (int i = 0; i < 20; i++) choose(i); plainly(); return after; }"""), "-g")
        self.run_program()
        report, page = self.report("--inline"), self.open()
        for name, is_estimated in ("often", True), ("plainly", False):
            (row,) = report.rows(name)
            self.assertEqual("estimated_seconds" in row, is_estimated)
            page.click("#functions td button", "main" if name == "plainly" else "choose")
            texts = [page.rows("#functions")[name]["Total"], self.frame(name), page.rows("#callees")[name]["CPU time"]]
            page.click("#functions td button", name)
            texts += [next(iter(page.rows("#callers").values()))["CPU time"], page.text("#details-figures").split("total ")[1],
                      page.text("#source tr[aria-current] td")]
            for text in texts:
                self.assertEqual(text[0] == "?", is_estimated, texts)
                self.assert_shows(text, row["total_seconds"])
            self.assertEqual(page.texts("#details-figures b")[-1][0] == "?", is_estimated)  # the time of a call
        self.assertIn("tail calls", page.text("#marks"))

    def test_narrow_frames_have_a_sum_and_a_list(self):
        names = [f"f{index}" for index in range(46)]
        loops = [(name, 1000 + index) for index, name in enumerate(names)] + [("hot", 1000000)]
        self.build(self.source("".join(f"void {name}(void) {{}}\n" for name, _ in loops) + "int main(void) {" +
                               "".join(f"for (int i = 0; i < {count}; i++) {name}();" for name, count in loops) + "}"), "-O0")
        self.run_program()
        calls, page = self.report().calls, self.open()
        page.click("#metrics button", "Calls")
        page.call("mouse.move", *page.point(".frame", "46 more"))
        self.assertEqual((page.text("#frame-name"), number(page.text("#frame-figures"))), ("46 more", sum(calls[name] for name in names)))
        page.click(".frame", "46 more")
        self.assertEqual({name: number(row["Calls"]) for name, row in page.rows("#crowd").items()}, {name: calls[name] for name in names})
        self.assertEqual(page.serious_faults(), [])
        page.press("Escape")
        self.assertEqual((page.rows("#crowd"), page.evaluate("document.activeElement.id")), ({}, "flame"))
        page.click(".frame", "46 more")
        page.press("End", "Enter")
        self.assertEqual((page.texts(".frame")[-1], page.text("#details-name"), page.rows("#crowd")), ("f0", "f0", {}))

    def test_a_comparison_says_what_is_new_gone_or_not_counted(self):
        self.write("plain.c", '#include "keep.h"\n#include "spin.h"\nKEEP static void hidden(void) { SPIN(60); }\n'
                   'void library(void) { hidden(); __asm__ volatile(""); }')
        self.build("plain.c", "-c", output="plain.o", flags=None)
        for run, own, calls in ("old", "dropped", 3), ("new", "added", 5):
            self.build(self.source(f"""
                void library(void);
                KEEP void {own}(void) {{}}
                KEEP void kept(void) {{}}
                static inline __attribute__((always_inline)) void holder(void) {{ kept(); }}
                int main(void) {{ for (int i = 0; i < {calls}; i++) {own}(), holder(); library(); }}"""), "-g", "plain.o")
            self.arctally("record", "-o", run, *EMULATOR, "./prog")
        self.arctally("diff", "old", "new", "--format", "html", "-o", "diff.html")
        changes = {row["name"]: row for row in json.loads(self.arctally("diff", "old", "new", "--json").stdout)["functions"]}
        table = self.arctally("diff", "old", "new").stdout
        page = self.open(path=self.folder / "diff.html")
        self.assertEqual(page.texts("#functions th")[1:], ["Self change", "Total change", "Self before", "Self after"])
        self.assertIn(" total, ", self.frame("library"))
        page.click("#metrics button", "Calls")
        rows = page.rows("#functions")
        self.assertEqual([name for name in rows if "#" in name or "[]" in name or "holder" in name], ["holder (inlined)"])
        for name, fate, figures in (("added", " new", ["+5", "0", "5"]), ("dropped", " gone", ["−3", "3", "0"]),
                                    ("kept", "", ["+2", "3", "5"])):
            self.assertRegex(table, rf"(?m){fate} .* {name}$")
            self.assertEqual(list(rows[name + fate].values())[1:], figures)
            self.assertEqual(number(figures[0]), changes[name]["calls_change"])
        self.assertEqual(list(rows["hidden"].values())[1:], ["–"] * 3)
        page.click("#functions td button", "kept")
        self.assertEqual([list(row.values())[1::2] for row in page.rows("#callers").values()], [["5", "+2"]])
        page.click("#functions td button", "dropped")
        self.assertEqual(page.rows("#callers")["main"]["Calls"], "0")


in_each_browser(globals(), Names, Marks)
