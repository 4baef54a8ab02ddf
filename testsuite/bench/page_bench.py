"""Times the HTML page of a profile with 100,000 functions, as many stacks and a million arcs, in each browser that is here.

Fails past 10 MB, 2 s until it is usable, or 100 ms for a zoom or a search. Then times a drag over a timeline of 64 threads and
a million samples, which also has 100 ms. A time runs until the next frame is painted, and is the median of five."""
import argparse
import pathlib
import statistics
import subprocess
import sys
from typing import Callable

from measure import print_table
from report_bench import SAMPLE_NS, write_profile

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parent.parent / "programs/helpers"))
from browser import PROGRAMS, Browser, why_missing
from page_case import number

FUNCTIONS = 100_000
LIMITS = {"usable": 2000, "zoom": 100, "search": 100}
TIMED_FUNCTIONS, THREADS, SAMPLES, DRAG_LIMIT = 2000, 64, 1_000_000, 100
PAINTED = "await new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def milliseconds_of(browser: Browser, action: str) -> float:
    return browser.evaluate(f"""(async () => {{
        const start = performance.now(); {action}; {PAINTED}; return performance.now() - start; }})()""")


def measure(browser: Browser, page: pathlib.Path) -> dict[str, float]:
    browser.open(page)
    usable = browser.evaluate(f"(async () => {{ {PAINTED}; return performance.now(); }})()")
    zooms = [milliseconds_of(browser, f"document.querySelectorAll('.frame')[{index}].click()") for index in (3, 0)]
    searches = [milliseconds_of(browser, f"search.value = '{text}'; search.dispatchEvent(new Event('input'))")
                for text in ("f", "123", "f*7")]
    assert browser.text("#matches").split()[0] == "10,000", browser.text("#matches")
    return {"usable": usable, "zoom": max(zooms), "search": max(searches)}


def measure_drag(browser: Browser, page: pathlib.Path) -> dict[str, float]:
    browser.open(page)
    usable = browser.evaluate(f"(async () => {{ {PAINTED}; return performance.now(); }})()")
    drags = []
    for start, end in (0.05, 0.95), (0.4, 0.5):
        (left, y), (right, _) = (browser.point(".lane canvas", across=across) for across in (start, end))
        browser.call("mouse.move", left, y)
        browser.call("mouse.down")
        browser.call("mouse.move", right, y)
        browser.settle()
        drags.append(milliseconds_of(browser, f"dispatchEvent(new PointerEvent('pointerup', {{ clientX: {right} }}))"))
        browser.call("mouse.up")
        share = number(browser.text("#summary")) / (SAMPLES * SAMPLE_NS / 1e9)
        assert abs(share - (end - start)) < 0.01 and len(browser.texts(".lane canvas")) == THREADS, share
    return {"usable": usable, "drag": max(drags)}


def time_page(title: str, profile: pathlib.Path, measure_once: Callable[[Browser, pathlib.Path], dict[str, float]],
              keys: list[str]) -> tuple[float, dict[str, float]]:
    """Returns the page's megabytes, and for each key the median of the slower browser."""
    page = profile.with_suffix(".html")
    subprocess.run(["arctally", "export", "-i", profile, "-f", "html", "-o", page], check=True)
    megabytes = page.stat().st_size / 1e6
    rows, worst = [["browser", "MB", *(f"{key}, ms" for key in keys)]], dict.fromkeys(keys, 0.0)
    for name in PROGRAMS:
        if why_missing(name):
            print(f"SKIPPED {name}: {why_missing(name)}")
            continue
        browser = Browser(name)
        browser.resize(1280, 900)
        runs = [measure_once(browser, page) for _ in range(5)]
        browser.close()
        medians = {key: statistics.median(run[key] for run in runs) for key in keys}
        rows.append([name, f"{megabytes:.1f}", *(f"{value:.0f}" for value in medians.values())])
        worst = {key: max(worst[key], medians[key]) for key in keys}
    print_table(title, rows)
    return megabytes, worst


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=pathlib.Path, required=True, help="a folder for the profiles and the pages")
    work = parser.parse_args().work.resolve()

    write_profile(work / "profile", FUNCTIONS)
    megabytes, times = time_page("The HTML page of a large profile", work / "profile", measure, list(LIMITS))
    write_profile(work / "timeline", TIMED_FUNCTIONS, THREADS, SAMPLES)
    _, timeline = time_page("The HTML page of a long timeline", work / "timeline", measure_drag, ["usable", "drag"])
    sys.exit(megabytes >= 10 or any(times[key] > limit for key, limit in LIMITS.items()) or timeline["drag"] > DRAG_LIMIT)


if __name__ == "__main__":
    main()
