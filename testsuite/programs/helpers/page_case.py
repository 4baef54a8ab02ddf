"""Opens HTML pages in a browser. Each test class stands once for Chromium and once for Firefox."""
import functools
import re

from browser import PROGRAMS, Browser, why_missing
from export_programs import ExportTest

UNITS = {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1, "B": 1, "kB": 1e3, "MB": 1e6, "GB": 1e9, None: 1}


@functools.cache
def shared_browser(name):
    """It ends with this process, when its input closes."""
    return Browser(name)


def number(text):
    """The first figure in a cell, with a time in seconds."""
    sign, digits, unit = re.search(r"([−+]?)([\d,.]+)(?: (ns|µs|ms|s|[kMG]?B)\b)?", text).groups()
    return float(digits.replace(",", "")) * UNITS[unit] * (-1 if sign == "−" else 1)


class PageTest(ExportTest):
    browser_name = None

    def setUp(self):
        if why_missing(self.browser_name):
            self.skipTest(why_missing(self.browser_name))
        super().setUp()
        self.page = shared_browser(self.browser_name)
        self.page.call("complaints")
        self.addCleanup(lambda: self.assertEqual(self.page.call("complaints"), []))

    def open(self, *options, path=None, width=1280):
        self.page.resize(width, 900)
        self.page.open(path or self.export("html", *options))
        return self.page

    def search(self, text):
        self.page.call("focus", "#theme")
        self.page.press("/")
        self.page.type(text)

    def frame(self, name):
        """Points at a frame, and returns its figures."""
        self.page.call("mouse.move", *self.page.point(".frame .own", name))
        return self.page.text("#frame-figures")

    def assert_shows(self, text, value):
        """A time or a size has three digits."""
        is_rounded = re.search(r"\d (ns|µs|ms|s|[kMG]B)\b", text)
        self.assertAlmostEqual(number(text), value, delta=abs(value) * 0.006 if is_rounded else 0, msg=text)

    def assert_accessible(self):
        for _ in "light", "dark":
            self.assertEqual(self.page.serious_faults(), [])
            self.page.click("#theme")


def in_each_browser(namespace, *mixins):
    for mixin in mixins:
        for name in PROGRAMS:
            title = mixin.__name__ + name.title()
            namespace[title] = type(title, (mixin, PageTest), {"browser_name": name, "__module__": mixin.__module__})
