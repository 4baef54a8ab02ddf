"""Exports that keep time. Orders come from sources/timeline.c, whose phases each take 120 ms of CPU time, so a busy
machine stretches them but changes neither their order nor their samples."""
import collections
import itertools
import json

from export_programs import ODD_NAMES, ExportTest
from harness import HERE, INCLUDE, native_only
from timeline_viewers import FirefoxProfiler, needs_firefox_profiler, needs_perfetto, perfetto_tracks

RIGHT = '"]}\\<b>?\ufffd'
PHASES = {"prog": ["load", "parse", "store"], "left": ["left_first", "left_second", "left_first"], RIGHT: ["right_only", "rehash"]}
ALL_PHASES = {phase for phases in PHASES.values() for phase in phases}
STEP = 'job > step "2" {'


def phases_in(names):
    return [name for name, _ in itertools.groupby(name for name in names if name in ALL_PHASES)]


def named(slices, name):
    return [one for one in slices if one.stack[-1] == name]


def middle_of(slices):
    return sum((one.start + one.end) / 2 * (one.end - one.start) for one in slices) / length_of(slices)


def length_of(slices):
    return sum(one.end - one.start for one in slices)


@native_only
class TimelineTest(ExportTest):
    def record(self, *options):
        self.build("timeline.c", "-g", "-pthread", INCLUDE)
        self.arctally("record", *options, "./prog")

    def assert_is_a_phase_long(self, milliseconds):
        self.assert_between(milliseconds, 60, 200)


@needs_perfetto
class Perfetto(TimelineTest):
    def tracks(self, *options):
        return perfetto_tracks(self, self.export("timeline", *options))

    def marks(self, tracks, thread, kind):
        (slices,) = (slices for name, slices in tracks.items() if name.startswith(thread + " ") and name.endswith(kind))
        return slices[1:]

    def check_threads(self, *options):
        self.record(*options)
        tracks = self.tracks()
        self.assertEqual({name: phases_in(one.stack[-1] for one in tracks[name]) for name in PHASES}, PHASES)
        self.assert_is_a_phase_long(length_of(named(tracks["prog"], "parse")))
        self.assertEqual({one.stack[-2] for one in named(tracks["prog"], "parse")}, {"main"})

        regions = self.marks(tracks, "prog", "regions")
        self.assertEqual({tuple(one.stack[1:]) for one in regions}, {("job",), ("job", STEP)})
        load, parse, store = (middle_of(named(tracks["prog"], name)) for name in PHASES["prog"])
        self.assertTrue(regions[0].start < load < named(regions, STEP)[0].start < parse < regions[-1].end < store)

        (call,) = named(self.marks(tracks, RIGHT, "slow calls"), "handle")
        self.assert_between(middle_of(named(tracks[RIGHT], "rehash")), call.start, call.end)
        return tracks["prog"]

    def test_threads_regions_and_a_slow_call(self):
        self.assertEqual(named(self.check_threads(), "[asleep]"), [])

    def test_waits_among_them(self):
        main = self.check_threads("--wall")
        sleep = [one for one in named(main, "[asleep]") if "nap" in one.stack]
        self.assertGreater(length_of(sleep), 200)
        self.assert_between(middle_of(sleep), middle_of(named(main, "parse")), middle_of(named(main, "store")))

    def test_filters(self):
        self.record()

        def phases(*options):
            return {one.stack[-1] for slices in self.tracks(*options).values() for one in slices} & {*ALL_PHASES, "handle"}
        self.assertEqual(phases("--focus", "left"), set(PHASES["left"]))
        self.assertEqual(phases("--ignore", "right", "--ignore", "parse"), {"load", "store", *PHASES["left"]})
        after_parse = named(self.tracks()["prog"], "parse")[-1].end + 100
        self.assertEqual(phases("--thread", "prog", "--since", f"{after_parse / 1000:.3f}"), {"store"})

    def test_odd_names(self):
        self.profile_odd_names()
        self.assertLessEqual(set(ODD_NAMES.values()), {one.stack[-1] for one in self.tracks()["prog"]})


@needs_firefox_profiler
class Firefox(TimelineTest):
    def test_threads_waits_regions_and_a_slow_call(self):
        self.record("--wall")
        viewer = FirefoxProfiler(self, self.export("timeline"))
        self.assertEqual({name: set(viewer.totals(name)) & ALL_PHASES for name in viewer.threads},
                         {name: set(phases) for name, phases in PHASES.items()})
        main = viewer.totals("prog")
        self.assert_is_a_phase_long(main["parse"])
        self.assertGreater(min(main["nap"], main["[asleep]"]), 200)
        self.assertLessEqual({("Region", "job"), ("Region", STEP)}, set(viewer.markers("prog")))

        viewer.run("zoom", "push", viewer.markers(RIGHT)["Slow call", "handle"]["handle"])
        during_call = viewer.totals(RIGHT)
        self.assert_is_a_phase_long(during_call["rehash"])
        self.assertLess(during_call.get("right_only", 0), 60)

    def test_odd_names(self):
        self.profile_odd_names()
        self.assertLessEqual(set(ODD_NAMES.values()), set(FirefoxProfiler(self, self.export("timeline")).totals("prog")))


class Speedscope(TimelineTest):
    def profiles(self, *options):
        """Each one's stacks with their weights, by its name."""
        data = json.loads(self.export("speedscope", "--no-inline", *options).read_bytes())
        names = [frame["name"] for frame in data["shared"]["frames"]]
        return {profile["name"].split(" (tid ")[0]: [([names[index] for index in sample], weight)
                                                     for sample, weight in zip(profile["samples"], profile["weights"])]
                for profile in data["profiles"]}

    def assert_adds_up_as_folded(self, profiles, *options, rounding=0):
        sums = collections.Counter()
        for stack, weight in itertools.chain(*profiles.values()):
            sums[";".join(stack)] += weight
        lines = self.export("folded", *options).read_text().splitlines()
        folded = {stack: int(weight) for stack, weight in (line.rsplit(" ", 1) for line in lines)}
        # Each thread's part of a stack's time is rounded by itself.
        self.assertEqual({stack for stack in {*sums, *folded} if abs(sums[stack] - folded.get(stack, 0)) > rounding}, set())

    def test_one_thread_follows_another(self):
        self.record()
        profiles = self.profiles()
        (samples,) = profiles.values()
        self.assertIn(phases_in(name for stack, _ in samples for name in stack)[:8],
                      [sum(order, []) for order in itertools.permutations(PHASES.values())])
        self.assert_adds_up_as_folded(profiles)

    def test_a_profile_for_each_thread(self):
        self.record("--wall")
        profiles = self.profiles("--by", "thread")
        self.assertEqual({thread: phases_in(name for stack, _ in profiles[thread] for name in stack) for thread in PHASES}, PHASES)
        for options in (), ("--metric", "wait"), ("--focus", "left"), ("--since", "0.1"):
            self.assert_adds_up_as_folded(self.profiles("--by", "thread", *options), *options, rounding=1000)

    def test_time_with_no_stamp_is_kept(self):
        self.profile_without_samples()
        self.assert_adds_up_as_folded(self.profiles())
        self.assertLessEqual(set(self.profiles("--by", "thread")), {"<no time stamp>", "prog"})


class Refusals(TimelineTest):
    def refusal(self, *arguments, status=1):
        errors = self.arctally("export", "-o", "out", *arguments, status=status).stderr
        self.assertFalse((self.folder / "out").exists())
        return errors

    def test_sources_with_no_stamps(self):
        for source in "format-1", "format-3.log":
            path = HERE / "fixtures" / source
            self.assertIn("no time stamps", self.refusal("-f", "timeline", "-i", path))
            self.assertIn("no time stamps", self.refusal("-f", "speedscope", "--by", "thread", "-i", path))
            self.assertEqual(len(json.loads(self.export("speedscope", "-i", path).read_bytes())["profiles"]), 1)

    def test_a_profile_with_no_samples(self):
        self.profile_without_samples()
        self.assertIn("no samples", self.refusal("-f", "timeline"))

    def test_options_of_other_formats(self):
        self.assertIn("is for speedscope", self.refusal("-f", "folded", "--by", "thread", status=2))
        self.assertIn("--metric", self.refusal("-f", "timeline", "--metric", "wait", status=2))
