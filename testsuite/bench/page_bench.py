"""Times the HTML page of a profile with 100,000 functions, as many stacks and a million arcs, in each browser that is here.

Fails past 10 MB, 2 s until it is usable, or 100 ms for a zoom or a search. A time runs until the next frame is painted, and
is the median of five."""
import argparse
import pathlib
import statistics
import subprocess
import sys

from measure import print_table
from report_bench import write_profile

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parent.parent / "programs/helpers"))
from browser import PROGRAMS, Browser, why_missing

FUNCTIONS = 100_000
LIMITS = {"usable": 2000, "zoom": 100, "search": 100}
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=pathlib.Path, required=True, help="a folder for the profile and the page")
    work = parser.parse_args().work.resolve()

    page = work / "page.html"
    write_profile(work / "profile", FUNCTIONS)
    subprocess.run(["arctally", "export", "-i", work / "profile", "-f", "html", "-o", page], check=True)
    megabytes = page.stat().st_size / 1e6
    rows, is_within = [["browser", "MB", *(f"{name}, ms" for name in LIMITS)]], megabytes < 10
    for name in PROGRAMS:
        if why_missing(name):
            print(f"SKIPPED {name}: {why_missing(name)}")
            continue
        browser = Browser(name)
        browser.resize(1280, 900)
        runs = [measure(browser, page) for _ in range(5)]
        browser.close()
        medians = {key: statistics.median(run[key] for run in runs) for key in LIMITS}
        rows.append([name, f"{megabytes:.1f}", *(f"{value:.0f}" for value in medians.values())])
        is_within &= all(medians[key] <= limit for key, limit in LIMITS.items())
    print_table("The HTML page of a large profile", rows)
    sys.exit(not is_within)


if __name__ == "__main__":
    main()
