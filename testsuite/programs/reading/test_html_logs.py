"""The HTML page of a snapshot log."""
import subprocess

from export_programs import ODD_NAMES
from harness import EMULATOR
from page_case import in_each_browser
from snap_logs import PREFIX, names, snapshot


class Logs:
    def legend(self, plot):
        return dict(zip(self.page.texts(f"#plot-{plot} li .name"), self.page.texts(f"#plot-{plot} li b")))

    def test_bursts_are_explained_and_all_views_follow(self):
        self.build("page_bursts.c", "-g")
        server = self.start(*EMULATOR, "./prog", stdin=subprocess.PIPE)
        for order in "sssbsshss":
            print(order, file=server.stdin, flush=True)
            server.stdout.readline()
            self.arctally("snap", "log")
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
        self.search("steady_*")
        self.assertRegex(page.text("#matches"), "^10 functions match")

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
        self.assertRegex(page.text("#moment"), "Snapshot 4, .* 2026-01-01 00:00:04.0 UTC · counts started again")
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
