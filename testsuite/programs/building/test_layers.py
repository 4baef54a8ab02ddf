"""scripts/layers.py, on small trees that each break one rule."""
import sys

from harness import HERE, ProgramTest

SCRIPT = HERE.parent.parent / "scripts" / "layers.py"


class Layers(ProgramTest):
    def faults(self, includes):
        """`includes` gives each file's path, and the names that it includes."""
        for name, headers in includes.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            self.write(name, "".join(f'#include "{header}"\n' for header in headers))
        result = self.command(sys.executable, SCRIPT, self.folder, status=None)
        self.assertEqual(result.returncode, 1 if result.stderr else 0)
        return result.stderr.splitlines()

    def test_includes_in_order_pass(self):
        self.assertEqual(self.faults({
            "lib/base/text.h": [],
            "runtime/core/state.h": ["lib/base/text.h"],
            "runtime/core/state.c": ["state.h"],
            "runtime/time/sampler.h": ["runtime/core/state.h"],
            "runtime/start.c": ["runtime/time/sampler.h", "runtime/core/state.h"],
        }), [])

    def test_a_cycle_through_sources_and_their_headers_fails(self):
        [fault] = self.faults({
            **{f"runtime/core/{name}.h": [] for name in "abc"},
            "runtime/core/a.c": ["a.h", "b.h"],
            "runtime/core/b.c": ["b.h", "runtime/core/c.h"],
            "runtime/core/c.c": ["c.h", "a.h"],
        })
        self.assertIn(fault.replace("runtime/core/", ""),
                      [f"a cycle: {' -> '.join(order)}" for order in ("abca", "bcab", "cabc")])

    def test_an_include_of_a_later_folder_fails(self):
        self.assertEqual(self.faults({"runtime/core/state.c": ["runtime/time/sampler.h"], "runtime/time/sampler.h": []}),
                         ["runtime/core/state.c includes runtime/time/sampler.h, against the order of the folders"])

    def test_no_folder_may_include_the_top_of_its_tree(self):
        self.assertEqual(self.faults({"runtime/control/dump.c": ["runtime/start.h"], "runtime/start.h": []}),
                         ["runtime/control/dump.c includes runtime/start.h, against the order of the folders"])

    def test_only_lib_is_shared_between_trees(self):
        self.assertEqual(self.faults({"lib/store/load.c": ["runtime/core/state.h"], "tool/cmd/main.c": ["runtime/core/state.h"],
                                      "runtime/core/state.h": []}),
                         [f"{path} includes runtime/core/state.h, against the order of the folders"
                          for path in ("lib/store/load.c", "tool/cmd/main.c")])

    def test_a_crowded_folder_fails(self):
        self.assertEqual(self.faults({f"tool/view/{number}.c": [] for number in range(23)}), ["tool/view has more than 22 C files"])
