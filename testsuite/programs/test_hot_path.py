"""The instructions that a call gains, as callgrind counts them. Raise a figure only for a reason."""
import re

from harness import PLUGIN, ProgramTest, native_only, needs, x86_only

CALLS = 100000


@native_only
@x86_only
@needs("valgrind")
class HotPath(ProgramTest):
    def instructions_per_call(self, program, kind):
        counts = []
        for calls in CALLS, 2 * CALLS:
            self.command("valgrind", "-q", "--tool=callgrind", "--callgrind-out-file=callgrind.out", program, kind, calls,
                         env={"ARCTALLY_SIGNAL": "none", "ARCTALLY_CLASSIC": "off", "ARCTALLY_DIR": f"{kind}{calls}"})
            counts.append(int(re.search(r"^(?:summary|totals): (\d+)", (self.folder / "callgrind.out").read_text(), re.M)[1]))
        return round((counts[1] - counts[0]) / CALLS)

    def test_instructions_added_to_each_kind_of_call(self):
        for name, flags in ("plain", None), ("ours", PLUGIN):
            self.build("hot_path.c", "-DOTHER", "-c", output="other.o", flags=flags)
            self.build("hot_path.c", "other.o", output=name, flags=flags)
        limits = {"static": 1, "external": 10, "cached": 13, "table": 27}
        for kind, limit in limits.items():
            with self.subTest(kind):
                self.assert_between(self.instructions_per_call("./ours", kind) - self.instructions_per_call("./plain", kind), 1, limit)
