"""Drives a headless browser, with real key and mouse events."""
import json
import os
import pathlib
import shutil
import subprocess

HERE = pathlib.Path(__file__).resolve().parent
NODE_MODULES = pathlib.Path(os.environ.get("XDG_CACHE_HOME") or pathlib.Path.home() / ".cache") / "arctally/node/node_modules"
PROGRAMS = {"chrome": shutil.which("chromium") or shutil.which("chromium-browser"),
            "firefox": shutil.which("firefox-esr") or shutil.which("firefox")}


def why_missing(name):
    if not PROGRAMS[name]:
        return f"needs {name}"
    return "" if shutil.which("node") and NODE_MODULES.exists() else "needs scripts/fetch-node-tools"


class Browser:
    def __init__(self, name):
        self.bridge = subprocess.Popen(["node", HERE / "browser_bridge.cjs", name, PROGRAMS[name]], stdin=subprocess.PIPE,
                                       stdout=subprocess.PIPE, text=True, encoding="utf-8",
                                       env={**os.environ, "NODE_PATH": str(NODE_MODULES)})

    def close(self):
        self.bridge.communicate()

    def call(self, *words):
        print(json.dumps(words), file=self.bridge.stdin, flush=True)
        reply = json.loads(self.bridge.stdout.readline())
        assert "error" not in reply, f"{words}: {reply['error']}"
        return reply.get("result")

    def evaluate(self, expression):
        return self.call("evaluate", expression)

    def settle(self):
        self.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def open(self, path, address=""):
        self.call("goto", "about:blank")
        self.call("goto", path.as_uri() + address)
        self.call("waitForSelector", "[data-ready]")

    def reload(self):
        self.call("reload")
        self.call("waitForSelector", "[data-ready]")

    def back(self):
        self.evaluate("new Promise((done) => { addEventListener('popstate', () => done(), { once: true }); history.back(); })")

    def resize(self, width, height):
        self.call("setViewport", {"width": width, "height": height})
        self.settle()

    def each(self, selector, expression):
        """`expression` is of the element `e`."""
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map((e) => {expression})")

    def texts(self, selector):
        return self.each(selector, "e.textContent")

    def text(self, selector):
        return self.texts(selector)[0]

    def rows(self, holder):
        """By the first cell, the other cells by their headings."""
        headings, *rows = self.each(f"{holder} tr", "[...e.cells].map((cell) => cell.textContent)") or [[]]
        return {cells[0]: dict(zip(headings, cells)) for cells in rows}

    def point(self, selector, text=None, across=0.5):
        """In the first such element whose text starts with `text`."""
        return self.evaluate(f"""{{
            const found = [...document.querySelectorAll({json.dumps(selector)})]
                .find((e) => e.textContent.startsWith({json.dumps(text or "")}));
            found.scrollIntoView({{ block: "nearest" }});
            const box = found.getBoundingClientRect();
            [Math.round(box.x + box.width * {across}), Math.round(box.y + box.height / 2)] }}""")

    def click(self, selector, text=None, across=0.5):
        self.call("mouse.click", *self.point(selector, text, across))

    def drag(self, selector, start, end):
        self.call("mouse.move", *self.point(selector, across=start))
        self.call("mouse.down")
        self.call("mouse.move", *self.point(selector, across=end), {"steps": 3})
        self.call("mouse.up")

    def press(self, *keys):
        for key in keys:
            self.call("keyboard.press", key)

    def type(self, text):
        self.call("keyboard.type", text)

    def serious_faults(self):
        self.evaluate((NODE_MODULES / "axe-core/axe.min.js").read_text() + ";0")
        return self.evaluate("""axe.run().then(({ violations }) => violations
            .filter(({ impact }) => impact === "serious" || impact === "critical")
            .map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`))""")
