"""The instructions that a call gains, as callgrind counts them. Raise a figure only for a reason."""
import re

from harness import HERE, PLUGIN, ProgramTest, native_only, needs, x86_only

CALLS = 100000


@native_only
@x86_only
@needs("valgrind")
class HotPath(ProgramTest):
    def instructions_per_step(self, program, *arguments, steps=CALLS):
        """The last argument is the number of steps. What a run with twice as many adds is past the warm-up."""
        counts = []
        for count in steps, 2 * steps:
            self.command("valgrind", "-q", "--tool=callgrind", "--callgrind-out-file=callgrind.out", program, *arguments, count,
                         env={"ARCTALLY_SIGNAL": "none", "ARCTALLY_CLASSIC": "off", "ARCTALLY_DIR": f"{arguments[-1]}-{count}"})
            counts.append(int(re.search(r"^(?:summary|totals): (\d+)", (self.folder / "callgrind.out").read_text(), re.M)[1]))
        return (counts[1] - counts[0]) / steps

    def added(self, *arguments, **options):
        return (self.instructions_per_step("./ours", *arguments, **options) -
                self.instructions_per_step("./plain", *arguments, **options))

    def check_each_kind(self, limits, *options):
        for name, flags, more in ("plain", None, ()), ("ours", PLUGIN, options):
            self.build("hot_path.c", "-DOTHER", "-c", *more, output="other.o", flags=flags)
            self.build("hot_path.c", "-c", *more, output="main.o", flags=flags)
            self.build("main.o", "other.o", output=name, flags=flags)
        for kind, limit in limits.items():
            with self.subTest(kind):
                self.assert_between(round(self.added(kind)), 1, limit)

    def test_instructions_added_to_each_kind_of_call(self):
        self.check_each_kind({"static": 1, "external": 12, "cached": 14, "table": 32})

    def test_an_executable_needs_fewer(self):
        self.check_each_kind({"static": 1, "external": 8, "cached": 12, "table": 30}, "-fplugin-arg-arctally-executable")

    def test_a_computed_goto_keeps_the_counters_at_hand(self):
        self.check_each_kind({"goto": 2}, "-fplugin-arg-arctally-mode=blocks")

    def test_a_site_with_many_targets_costs_no_more(self):
        """The table grows as calls miss it, so more targets take more calls to warm up."""
        for name, flags in ("plain", None), ("ours", PLUGIN):
            self.build(HERE.parent / "bench" / "workloads" / "indirect-calls.c", output=name, flags=flags)
        for targets in 16, 64, 256:
            with self.subTest(targets):
                self.assert_between(round(self.added(1, targets, steps=64_000) / targets), 1, 31)
