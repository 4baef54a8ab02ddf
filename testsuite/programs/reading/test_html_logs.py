"""The HTML page of a snapshot log."""
import random
import re
import subprocess

from export_programs import ODD_NAMES
from harness import EMULATOR
from page_case import in_each_browser
from snap_logs import PREFIX, names, retime, snapshot


class Logs:
    def legend(self, plot):
        return dict(zip(self.page.texts(f"#plot-{plot} li .name"), self.page.texts(f"#plot-{plot} li b")))

    def serve(self, *build):
        """Returns a function that gives the program each of its orders, with a snapshot after each."""
        self.build(*build)
        server = self.start(*EMULATOR, "./prog", stdin=subprocess.PIPE)

        def give(orders, snaps=True):
            for order in orders:
                print(order, file=server.stdin, flush=True)
                server.stdout.readline()
                if snaps:
                    self.arctally("snap", "log")
        return give

    def pick(self, spans):
        self.page.open(self.folder / "out.html", f"#range={spans}")

    def test_bursts_are_explained_and_all_views_follow(self):
        self.serve("page_bursts.c", "-g")("sssbsshss")
        retime(self.folder / "log", [1] * 8)
        page = self.open("-i", "log")
        self.assertIn("burst", self.legend("time"))
        page.call("focus", "#plots")
        for steps, number, cause in (3, 4, "burst"), (3, 7, "through_helper"):
            page.press(*["ArrowRight"] * steps)
            self.assertRegex(page.text("#moment"), f"^Snapshot {number},")
            self.assertEqual(next(iter(page.rows("#rises"))), cause)
            (row,) = self.report("-i", "log", "--from", number - 1, "--to", number).rows(cause)
            self.assert_shows(page.rows("#functions")[cause]["Total"], row["total_seconds"])
            self.assert_shows(self.frame(cause), row["total_seconds"])
        page.call("mouse.move", *page.point("#plot-time svg", across=0.1))
        page.call("mouse.move", *page.point("#plot-time li"))
        self.assertRegex(page.text("#moment"), "^Snapshot 7,")
        colours = page.each("#plots li", "[e.querySelector('.name').textContent, e.firstChild.style.background]")
        self.assertEqual(len({colour for name, colour in colours if name == "helper"}), 1)
        self.assertEqual([name for name, _ in colours].count("helper"), 2)
        self.assert_accessible()

        page.drag("#plot-calls svg", 0.99, 0.3)
        first, last = map(int, page.evaluate("new URLSearchParams(location.hash.slice(1)).get('range')").split("-"))
        self.assertEqual((first in (3, 4, 5), last), (True, 9))
        self.assertEqual(page.rows("#functions")["steady_0"]["Calls"], str(last - first + 1))
        options = page.text("#moment").split(" · ")[-1].split()
        self.assertEqual(options, ["--from", str(first - 1), "--to", "9"])
        self.assert_shows(page.text("#summary"), self.report("-i", "log", *options).seconds)
        self.search("steady_*")
        self.assertRegex(page.text("#matches"), "^10 functions match")

    def test_intervals_with_a_reset_or_a_pause_are_partial(self):
        give = self.serve("page_bursts.c")
        give("ss")
        self.assertEqual(self.open("-i", "log").texts("#warnings li"), [])
        self.arctally("ctl", "reset")
        give("ss")
        self.arctally("ctl", "off")
        give("s", snaps=False)
        self.arctally("ctl", "on")
        give("ss")
        self.arctally("ctl", "off")
        give("ss")
        self.arctally("ctl", "on")
        give("sb")
        page = self.open("-i", "log")
        self.assertRegex(page.text("#warnings li"), "partial.*: 5; the first ends at snapshot 3")
        self.assertEqual(page.each("#plot-time .partial", "e.getAttribute('d').split('Z').length - 1"), [5])
        page.call("focus", "#plots")
        reasons = []
        for _ in range(2, 11):
            page.press("ArrowRight")
            reasons += re.findall(r"^Snapshot (\d+),.*partial: .* (again|off)", page.text("#moment"))
        self.assertEqual(reasons, [("3", "again"), ("5", "off"), ("7", "off"), ("8", "off"), ("9", "off")])

    def test_a_burst_is_named_after_the_programs_own_function(self):
        self.serve("page_async.cc", "-g", "-O0", "-pthread")("s" * 20 + "bs")
        self.export("html", "-i", "log")
        self.pick("21-21")
        self.assertEqual(list(self.page.rows("#rises")), ["crunch"])

    def test_a_burst_after_a_quiet_time_is_not_named_after_its_callers(self):
        give = self.serve("page_bursts.c", "-g")
        give("s")
        self.arctally("snap", "log")
        give("h")
        retime(self.folder / "log", [100, 1])
        self.export("html", "-i", "log")
        self.pick("3-3")
        self.assertEqual(next(iter(self.page.rows("#rises"))), "helper")
        self.assertEqual({"main", "_start"} & self.page.rows("#rises").keys(), set())

    def test_nothing_rises_in_a_steady_log_but_a_true_burst(self):
        """Each snapshot has 50 samples, drawn among 12 functions. The last has 25 more of the first."""
        generator, sums, records = random.Random(1), [0] * 12, []
        for number in range(1, 14):
            for key in generator.choices(range(12), k=50) + [0] * 25 * (number == 13):
                sums[key] += 10
            records.append(snapshot(number, number, {}, [(key, 0, ms, ms) for key, ms in enumerate(sums, 1)]))
        page = self.open_log(names(*(b"f%d" % key for key in range(12))), *records)
        page.call("focus", "#plots")
        rises = []
        for _ in range(2, 14):
            page.press("ArrowRight")
            rises.append((list(page.rows("#rises")), len(page.texts("#no-rises:not([hidden])"))))
        self.assertEqual(rises, [([], 1)] * 11 + [(["f0"], 0)])

    def open_log(self, *records):
        (self.folder / "log").write_bytes(PREFIX + b"".join(records))
        return self.open("-i", "log")

    def test_the_rates_of_a_flat_log(self):
        odd = next(iter(ODD_NAMES))
        page = self.open_log(
            names(b"work", odd), snapshot(1, 0, {1: 5}),
            snapshot(2, 2, {1: 205, 2: 40}, [(1, 0, 1000, 1500), (2, 3, 500, 500)]),
            snapshot(3, 3, {1: 605, 2: 40}, [(1, 0, 1900, 2400), (2, 3, 500, 500)]),
            snapshot(4, 4, {2: 7}, [(2, 3, 100, 100)], epoch=2))
        rows = page.rows("#functions")
        self.assertEqual({name: row["Calls"] for name, row in rows.items()}, {"work": "605", odd.decode(): "47"})
        self.assert_shows(rows["work"]["Total"], 2.4)
        page.click("#plot-calls svg", across=0.9)
        self.assertRegex(page.text("#moment"), "Snapshot 4, from .*:03.0 to 2026-01-01 00:00:04.0 UTC · partial: counts started again")
        page.click("#plot-calls svg", across=0.2)
        self.assertEqual([self.legend(plot) for plot in ("calls", "time", "cpus")],
                         [{"work": "100", odd.decode(): "20"}, {"work": "50%", odd.decode(): "25%"}, {"cpu 0": "50%", "cpu 3": "25%"}])
        self.assertEqual(page.evaluate("typeof injected"), "undefined")

    def test_a_long_log_and_a_lone_snapshot(self):
        page = self.open_log(names(b"work"), *(snapshot(n, n, {1: 3 * n}) for n in range(1, 1802)))
        page.call("focus", "#plots")
        page.press("End")
        self.assertIn("Snapshots 1799 to 1801", page.text("#moment"))
        self.assertEqual(self.legend("calls"), {"work": "3"})
        self.assertEqual(self.open("-i", "log", "--to", "1").texts("#no-intervals:not([hidden])"), ["A plot needs two snapshots."])


in_each_browser(globals(), Logs)
