"""Uses the HTML page by mouse and by keyboard, and checks its figures against the command's."""
import json
import re

from export_programs import ODD_NAMES
from harness import EMULATOR, INCLUDE
from page_case import in_each_browser, number

INDEX = "shop::inventory::warehouse_management::Index::"


class Shop:
    def profile(self, *flags, name="arctally.data"):
        self.build("page_shop.cc", "-g", "-std=c++17", "-pthread", INCLUDE, *flags)
        self.arctally("record", "-o", name, *EMULATOR, "./prog")

    def row(self, name, *options):
        return self.report("--inline", *options).rows(name)[0]

    def test_names_figures_and_source(self):
        self.profile()
        page = self.open()
        rows = page.rows("#functions")
        for label, name in (INDEX + "slow_score", "slow_score"), ("checksum (inlined)", "checksum"), ("main", "main"):
            (row,) = (row for row in self.report("--inline").data["functions"] if re.search(rf"(^|::){name}(\(|$)", row["name"]))
            self.assert_shows(rows[label]["Self"], row["self_seconds"])
            self.assert_shows(rows[label]["Total"], row["total_seconds"])
        self.assertEqual((rows["parse_body"]["Calls"], rows["checksum (inlined)"]["Calls"]), ("4", "–"))
        self.assertEqual(rows["step_3"]["Total"][0] == "~", self.row("step_3")["total_samples"] < 10)
        self.assertLessEqual({INDEX + "quick_scan", INDEX + "store(int)"}, rows.keys())
        self.assertEqual([name for name in rows if name.startswith("std::map<") or "operator()" in name and "Slow" not in name], [])
        self.assertEqual(page.each("#details-name", "e.offsetHeight < 50 && e.textContent"), [INDEX + "slow_score"])
        self.assertEqual(page.texts(".frame.inlined .own")[0], "checksum")
        self.assert_shows(self.frame("parse_header"), self.row("parse_header")["total_seconds"])

        (line,) = page.each("#source tr[aria-current]", "[...e.cells].map((cell) => cell.textContent)")
        (group,) = (group for group in self.report("--by", "line").data["groups"] if group["name"].endswith(f"shop.cc:{line[3]}"))
        self.assert_shows(line[0], group["total_seconds"])
        self.assert_shows(line[2], group["calls"])
        self.assertIn("</script><script>window.injected", line[4])
        self.assertEqual(page.evaluate("[typeof injected, document.scripts.length]"), ["undefined", 3])
        self.assert_accessible()
        self.assertNotIn("SCORE_MS", self.export("html", "--no-source").read_text())

        for width in 400, 1024:
            page.resize(width, 800)
            self.assertEqual(page.each("html, #functions, #callers, #callees", "e.scrollWidth - e.clientWidth"), [0] * 4)
            self.assertEqual(set(page.each("#functions .own", "e.offsetWidth > 20 && e.scrollWidth <= e.clientWidth + 1")), {True})
            page.click("#functions td button", "parse_body")
            self.assertEqual(page.each("#callers td", "((box) => box.top > 0 && box.bottom < innerHeight)"
                                       "(e.getBoundingClientRect())")[0], True)

    def test_callers_add_up_and_graph_explains_its_own(self):
        self.profile()
        page = self.open()
        for name, word in ("by_price", "<outside>"), ("parse_body", "recursive"):
            page.click("#functions td button", name)
            times = [number(row["CPU time"]) for row in page.rows("#callers").values() if row["CPU time"] != "–"]
            self.assertAlmostEqual(sum(times), self.row(name)["total_seconds"], delta=0.001)
            self.assertIn(word, page.text("#details-notes"))
            self.assertRegex(self.arctally("graph", name).stdout, rf"(?m)^(it is )?{word}")
        self.assertEqual({name: row["Calls"] for name, row in page.rows("#callers").items()}, {"main": "1", "parse_body": "3"})

    def test_inverting_folding_and_filters(self):
        self.profile("-O0")
        page = self.open()
        for switch, name, before, after in ("foldRecursion", "parse_body", 3, 1), ("foldStd", "for_each", 1, 0):
            self.assertGreaterEqual(page.texts(".frame .own").count(name), before)
            page.click(f"#{switch}")
            self.assertEqual(page.texts(".frame .own").count(name), after)
        page.click("#invert")
        self.assertEqual(page.each(".frame", "e.offsetTop == 19 && e.textContent")[1], INDEX + "slow_score")
        self.assert_shows(self.frame("restock"), self.row("restock")["self_seconds"])

        def choose(kind, start):
            page.open(self.export("html"))
            page.call("select", f"#{kind}", next(value for value in page.each(f"#{kind} option", "e.value") if re.match(start, value)))
            return page.rows("#functions")

        for kind, name, inside in (("thread", "restocker", "restock"), ("region", "parsing", "parse_body"),
                                   ("module", "libc", "clock_gettime")):
            rows, report = choose(kind, name), self.report("--inline", f"--{kind}", name + "*")
            self.assertNotIn("step_3", rows)
            self.assertEqual(sum(number(row["Calls"]) for label, row in rows.items() if label.startswith(inside) and row["Calls"] != "–"),
                             report.calls[inside])
            self.assert_shows(page.text("#summary"), report.seconds)
        child = min(self.report("--by", "process").data["groups"], key=lambda group: group["self_seconds"])
        self.assertEqual(choose("process", re.escape(child["name"]))["step_348"]["Calls"], "1")
        self.assert_shows(page.text("#summary"), child["self_seconds"])

    def test_searching_and_the_address(self):
        self.profile()
        page = self.open()
        for text, names in (("checksum ", ["checksum (inlined)"]), ("parse_*", ["parse_body", "parse_header"]),
                            ("Index::slow_score", [INDEX + "slow_score"]), ("step_3", ["step_3", "step_348"])):
            self.search(text)
            self.assertEqual(list(page.rows("#functions")), names)
            self.assertRegex(page.text("#matches"), f"^{len(names)} function")
        page.click(".frame .own", "restock")
        self.assertEqual(page.each(".frame.has-match", "1"), [])
        page.press("/", "Enter")
        self.assertEqual((page.text("#details-name"), page.texts(".frame.has-match")), ("step_3", ["step_3"]))
        page.click("#next-match")
        page.click("#functions th button", "Calls")
        page.click("#theme")

        def shown():
            return [page.texts(".frame"), page.rows("#functions"), page.each("[aria-sort], #details-name, #theme", "e.textContent"),
                    page.each("#search", "e.value")]

        last = shown()
        self.assertEqual(last[2], ["Light theme", "Calls", "step_348"])
        page.reload()
        self.assertEqual(shown(), last)
        for _ in range(3):
            page.back()
        self.assertEqual(shown()[2], ["Dark theme", "Self", "step_3"])
        page.click("#functions td button", "step_348")
        page.press("Escape")
        self.assertIn("restock", page.texts(".frame"))

    def test_keyboard(self):
        self.profile()
        page = self.open()

        def tab_to(name):
            for _ in range(60):
                page.press("Tab")
                if page.evaluate("document.activeElement.id || document.activeElement.textContent") == name:
                    return
            self.fail(f"Tab does not reach {name}")

        tab_to("flame")
        while page.text("#frame-name") != INDEX + "slow_score":
            self.assertNotIn("clock_gettime", page.text("#frame-name"))
            page.press("ArrowDown")
        page.press("ArrowRight", "Enter")
        neighbour = page.text("#frame-name")
        self.assertEqual((page.text("#details-name"), INDEX + "slow_score" in page.texts(".frame")), (neighbour, False))
        page.press("Backspace")
        self.assertEqual(page.text("#frame-name"), "main")
        tab_to("Calls")
        page.press("Enter")
        names = list(page.rows("#functions"))
        tab_to(names[0])
        page.press(*["ArrowDown"] * names.index("parse_body"), "Enter")
        tab_to("main")
        page.press("Enter")
        self.assertEqual(page.evaluate("[document.activeElement.id, document.activeElement.textContent]"), ["details-name", "main"])

    def test_two_profiles_compared(self):
        self.profile(name="old")
        self.profile("-DSLOWER", name="new")
        self.arctally("diff", "old", "new", "--format", "html", "-o", "diff.html")
        change = json.loads(self.arctally("diff", "old", "new", "--json").stdout)["functions"][0]
        page = self.open(path=self.folder / "diff.html")
        name, row = next(iter(page.rows("#functions").items()))
        self.assertEqual(name, INDEX + "slow_score")
        self.assert_shows(row["Self change"], change["self_seconds_change"])
        self.assertIn(name, page.texts(".frame.grew"))
        self.assert_shows(self.frame("slow_score").split(", ")[1], change["total_seconds_change"])
        self.assert_accessible()


class Metrics:
    def test_instructions_and_calls(self):
        self.build("blocks_work.c", "-g", INCLUDE, "-fplugin-arg-arctally-mode=blocks")
        for rank, size in enumerate((1000, 3000)):
            self.run_program(size, 50, env={"ARCTALLY_DIR": "arctally.data", "PMI_RANK": str(rank)})
        page = self.open()
        for rank in "", "1":
            page.call("select", "#rank", rank)
            report = self.report("--inline", *(["--rank", rank] if rank else []))
            for metric in "Calls", "Instructions":
                page.click("#metrics button", metric)
                self.assert_shows(page.rows("#functions")["sort"][metric], report.rows("sort")[0][metric.lower()])
                self.assertEqual(number(page.text("#frame-figures")), sum(row[metric.lower()] or 0 for row in report.data["functions"]))
        page.call("select", "#rank", "")
        page.click("#functions td button", "sort")
        self.assertEqual(next(row["Ran"] for row in page.rows("#source").values() if "count < 2" in row["Source"]), "8,196")

    def test_a_lock_has_its_waiters_and_holders(self):
        if EMULATOR:
            self.skipTest("the emulator cannot do this")
        self.build("waits.c", "-g", "-pthread", INCLUDE)
        self.arctally("record", "--wall", "./prog", "busy", "sleep")
        report, page = self.report("--wall"), self.open()
        lock = max((wait for wait in report.data["waits"] if wait["kind"] == "mutex"), key=lambda wait: wait["seconds"])
        self.assertEqual(page.text("#answer"), report.data["answer"])
        page.click("#waits td button", f"mutex {lock['object']}")
        self.assert_shows(page.rows("#waits")[f"mutex {lock['object']}"]["Waiting"], lock["seconds"])
        self.assertRegex(next(iter(page.rows("#waiters"))), "^update at waits.c:")
        self.assertRegex(next(iter(page.rows("#holders"))), "^runningcompute_inside at waits.c:.*update at")
        page.click("#metrics button", "Waiting")
        self.assert_shows(page.rows("#functions")["for_sleep"]["Waiting"], report.rows("for_sleep")[0]["wait_seconds"])
        self.assert_accessible()

    def test_a_waiter_is_named_past_the_wrappers_of_its_lock(self):
        if EMULATOR:
            self.skipTest("the emulator cannot do this")
        self.build(self.write("wrapped.c", """#include <pthread.h>
            #include <unistd.h>
            static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
            void take(void) { pthread_mutex_lock(&mutex); }
            void *visit(void *unused) { take(); pthread_mutex_unlock(&mutex); return unused; }
            int main(void) {
                pthread_t thread;
                take();
                pthread_create(&thread, NULL, visit, NULL);
                usleep(500000);
                pthread_mutex_unlock(&mutex);
                return pthread_join(thread, NULL);
            }"""), "-O0", "-g", "-pthread")
        self.arctally("record", "--wall", "./prog")
        page = self.open()
        page.click("#waits td button", "mutex mutex")
        self.assertEqual(list(page.rows("#waiters")), ["visit at wrapped.c:5"])

    def test_system_calls_are_a_metric(self):
        if EMULATOR:
            self.skipTest("the emulator cannot do this")
        self.build("syscall_labels.c", "-g", "-pthread", INCLUDE)
        self.arctally("record", "--syscalls", "./prog", 100)
        page = self.open()
        page.click("#metrics button", "Syscalls")
        self.assertEqual([number(page.rows("#functions")[name]["Syscalls"].split()[0]) for name in ("ask", "load")], [135, 103])
        page.call("select", "#region", "load")
        self.assertRegex(self.frame("ask"), "^100 ")

    def test_idle_sleepers_do_not_get_the_blame_for_a_mutex(self):
        if EMULATOR:
            self.skipTest("the emulator cannot do this")
        self.build("sleepers.c", "-g", "-pthread")
        self.arctally("record", "--wall", "./prog", 1500)
        page = self.open()
        waits = [name for name in page.rows("#waits") if name != "cpu"]
        self.assertEqual(waits[0], "mutex table_lock")
        self.assertIn("sleep (idle)", waits)
        rows = page.rows("#functions")
        self.assertLess(list(rows).index("work"), list(rows).index("housekeep"))
        self.assertEqual(page.text("#functions [aria-current=true] button"), "work")
        self.assertGreater(number(rows["housekeep"]["Waiting"]), number(rows["work"]["Held up"]))


class Callers:
    """Counts by caller. page_callers.c says what the right figures are."""

    def profile(self):
        if EMULATOR:
            self.skipTest("the emulator cannot do this")
        self.build("page_callers.c", "-g", "-O1", "-pthread", INCLUDE, "-fplugin-arg-arctally-mode=blocks")
        self.arctally("record", "./prog")
        self.open().click("#metrics button", "Instructions")
        return self.page

    def choose(self, kind, name):
        self.page.open(self.folder / "out.html", "#metric=instructions")
        self.page.call("select", f"#{kind}", next(value for value in self.page.each(f"#{kind} option", "e.value") if name in value))
        self.page.click("#functions td button", "helper")

    def assert_total(self, text, row):
        self.assertEqual((number(text), "?" in text), (row["total_instructions"], "estimated_instructions" in row), text)

    def test_a_helpers_instructions_go_to_who_needs_them_and_are_marked(self):
        page = self.profile()
        report = self.report("--inline")
        rows = page.rows("#functions")
        for name in "seldom", "often", "helper", "three_lines":
            self.assert_total(rows[name]["Total"], report.rows(name)[0])
        (seldom,) = report.rows("seldom")
        self.assertGreater(seldom["total_instructions"], 0.9 * report.data["instructions"])
        self.assertEqual([rows[name]["Total"][0] == "?" for name in ("seldom", "helper")], [True, False])
        self.assert_total(self.frame("seldom"), seldom)
        self.assertEqual(self.frame("helper")[0], "?")
        self.assertIn("? is estimated", page.text("#marks"))
        page.click("#functions td button", "seldom")
        self.assert_total(page.text("#details-figures").split("total instructions")[1], seldom)
        page.click("#functions td button", "helper")
        name, caller = next(iter(page.rows("#callers").items()))
        self.assertEqual((name, caller["Calls"], caller["Instructions"][0], number(caller["Instructions"])),
                         ("seldom", "10", "?", seldom["total_instructions"] - seldom["instructions"]))
        self.assert_accessible()

    def test_a_thread_or_a_region_has_only_its_own_chains(self):
        page = self.profile()
        for kind, name, caller in ("thread", "worker", "aside"), ("region", "small", "often"):
            self.choose(kind, name)
            report = self.report("--inline", f"--{kind}", name + "*")
            self.assertEqual({"seldom", "often", "aside"} & set(page.texts(".frame .own")), {caller})
            self.assertEqual(list(page.rows("#callers")), [caller])
            self.assertEqual(self.frame("helper").split()[0], f"{report.rows('helper')[0]['instructions']:,}")
            self.assert_total(self.frame(caller), report.rows(caller)[0])
            self.assertEqual(number(self.frame("inlined")), report.rows("inlined")[0]["instructions"])

    def test_each_caller_has_its_share_of_calls(self):
        page = self.profile()
        page.click("#metrics button", "Calls")
        report = self.report("--inline")
        for caller, calls in ("three_lines", 1200000), ("one_line", 500000):
            self.assertEqual(report.arcs[caller, "tick"], calls)
            page.click(".frame .own", caller)
            self.assertEqual(self.frame("tick").split()[0], f"{calls:,}")
            page.press("Escape")

    def test_lines_have_their_executions_in_a_thread_or_a_region(self):
        page = self.profile()
        for kind, name, rounds in ("thread", "worker", 700), ("region", "small", 200000):
            self.choose(kind, name)
            (line,) = (row for row in page.each("#source tbody tr", "[...e.cells].map((cell) => cell.textContent)") if "a round" in row[3])
            (group,) = (group for group in self.report("--by", "line", f"--{kind}", name + "*").data["groups"]
                        if group["line"] == int(line[2]))
            self.assertEqual((page.texts("#source th")[1], number(line[1]), group["executions"]), ("Ran", rounds, rounds))


class Oddities:
    def test_odd_names_stay_text(self):
        self.profile_odd_names()
        page = self.open()
        for count, symbol in enumerate(ODD_NAMES, 1):
            name = symbol.decode(errors="replace")
            self.assertEqual(page.rows("#functions")[name]["Calls"], str(count))
            page.click("#functions td button", name)
            self.assertEqual(page.text("#details-name"), name)
        self.search("<script>")
        self.assertEqual(len(page.rows("#functions")), 1)
        self.assertEqual(page.evaluate("[typeof injected, document.scripts.length, document.images.length]"), ["undefined", 3, 0])
        page.open(self.folder / "out.html", "#zoom=x.9&fn=1e9&range=5&metric=<b>&sort=-&thread=none&search=[z-a]*")
        self.assertEqual(page.text("#matches"), "No function matches")

    def test_static_functions_of_one_name(self):
        for name, calls in ("one", 3), ("two", 5):
            self.source(f"KEEP static void init(void) {{}} void {name}(void) {{ for (int i = 0; i < {calls}; i++) init(); }}", f"{name}.c")
        self.build(self.source("void one(void), two(void); int main(void) { one(); two(); }"), "one.c", "two.c")
        self.run_program()
        rows = self.open().rows("#functions")
        self.assertEqual((rows["init [one.c]"]["Calls"], rows["init [two.c]"]["Calls"]), ("3", "5"))

    def test_many_functions_and_no_samples(self):
        self.profile_wide(250)
        page = self.open()
        page.click("#metrics button", "Calls")
        self.assertEqual((page.rows("#functions")["hot"]["Calls"], len(page.rows("#functions"))), ("1,000,000", 50))
        page.click("#functions .more")
        page.press(*["End", "ArrowDown"] * 4)
        self.assertLessEqual({f"f{count}" for count in range(250)}, page.rows("#functions").keys())

    def test_warnings_and_a_deep_stack(self):
        self.build("export_deep.c")
        (self.folder / "gmon.out").mkdir()  # so that there is something to warn of
        self.run_program()
        warnings = self.report(warnings=True).warnings
        self.assertTrue(warnings)
        self.assertEqual(self.open().texts("#warnings:not([hidden]) li"), warnings)


in_each_browser(globals(), Shop, Metrics, Callers, Oddities)
