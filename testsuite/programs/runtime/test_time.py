"""Sampled stacks, where they are hard to walk."""
import resource

from harness import EMULATOR, ProgramTest, add_tests, native_only, needs

TURNS = 10**9
# An emulator spends some 50 ms on translating start-up and exit, which must stay a small share.
MILLISECONDS = 1200 if EMULATOR else 300


def children_s_milliseconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (usage.ru_utime + usage.ru_stime)


class Stacks(ProgramTest):
    def scene(self, *arguments, env=None):
        self.build("awkward_stacks.c", "-fomit-frame-pointer")
        self.run_program(*arguments, env=env)
        return self.report()

    def check_whole(self, name, argument, milliseconds, *flags):
        self.require_flags(*flags)
        self.build("awkward_stacks.c", "-fomit-frame-pointer", *flags)
        before = children_s_milliseconds()
        self.run_program(name, argument)
        used = children_s_milliseconds() - before
        report = self.report()
        self.assert_between(report.total[name], 85, 100.001)
        self.assert_between(report.arc_share["main", name], 85, 100.001)
        self.assert_between(report.seconds * 1000, milliseconds - 20, used + 20)
        self.assertLessEqual(max(report.total.values()), 100.001)

    def check_cut_off(self, name, leaf):
        report = self.scene(name, TURNS)
        self.assert_between(report.share[leaf], 85, 100.001)
        self.assert_between(report.total["<cut-off>"], 85, 100.001)

    @native_only
    @needs("valgrind")
    def test_a_walk_that_outlasts_the_period_lets_the_program_finish(self):
        self.build("awkward_stacks.c")
        self.command("valgrind", "-q", "--tool=none", "./prog", "deep", 20000, timeout=120)
        report = self.report()
        self.assert_counts(report, {"descend": 20001})
        self.assert_between(report.total["descend"], 70, 100.001)

    def test_a_fiber_with_no_room_for_a_signal(self):
        self.assert_between(self.scene("on_tiny_stack", MILLISECONDS).total["spin"], 85, 100.001)

    def test_time_with_a_chosen_signal_blocked_is_shown_as_unsampled(self):
        report = self.scene("blocked", MILLISECONDS, env={"ARCTALLY_SIGNAL": "PROF"})
        self.assert_between(report.share["<unsampled>"], 42, 60)
        self.assert_between(report.total["spin"], 40, 58)

    def test_counts_alone(self):
        report = self.scene("through_libc", 50, env={"ARCTALLY_SIGNAL": "none"})
        self.assertEqual((report.seconds, report.calls["spin"]), (0, 1))

    def test_another_signal_and_rate(self):
        report = self.scene("through_libc", 500, env={"ARCTALLY_SIGNAL": "RTMIN+3", "ARCTALLY_RATE": "20"})
        self.assert_between(report.rows("through_libc")[0]["total_samples"], 8, 12)

    def test_exceptions_and_dlclose_at_the_same_time(self):
        self.library("module.c", output="libmodule.so")
        self.build("throwing.cc", "-pthread")
        self.run_program(env={"ARCTALLY_RATE": "10000"})
        report = self.report()
        self.assert_counts(report, {"thrower": 200000})
        self.assertGreater(report.total["catcher"], 20)


add_tests(Stacks, Stacks.check_whole, {
    "through libc": ("through_libc", MILLISECONDS, MILLISECONDS),
    "through a static libc": ("through_libc", MILLISECONDS, MILLISECONDS, "-static"),
    "through a signal frame": ("through_signal", MILLISECONDS, MILLISECONDS),
    "through deep recursion": ("deep", 3000, 2000), "through very deep recursion": ("deep", 20000, 2000)})
add_tests(Stacks, Stacks.check_cut_off, {
    "code with no unwind data": ("no_unwind_data", "no_unwind_data"), "generated code": ("generated", "<unknown>"),
    "code with wrong unwind data": ("wrong_unwind_data", "wrong_unwind_data")})
