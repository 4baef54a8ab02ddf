"""Waking a process whose dormant libraries come and go."""
import itertools
import os
import pathlib
import signal

from harness import ABSENT, native_only
from servant import REQUESTS, WakingTest, children_of

PLUG = """extern char _end[] __attribute__((visibility("hidden")));
    char *end_of_plug(void) { return _end; }
    KEEP int plug(int number) { return number + 1; }
    """
FILLING = '__asm__(".pushsection .text.%s, \\"ax\\"; .fill 1024, 1, 0xcc; .popsection");'


@native_only
class Unloading(WakingTest):
    """The keeper never writes to what has taken an unloaded library's place, whenever that happens."""

    def setUp(self):
        super().setUp()
        self.library(self.source(FILLING % "hot" + PLUG, "plug.c"), output="plug.so", flags=self.dormant_flags())
        self.library("held_up_keeper.c", output="held_up.so", flags=None)
        self.build("unloading.c", "-pthread", flags=self.dormant_flags())

    def replace_at(self, write, *successor, **environment):
        """Returns whether the keeper has got as far as that write."""
        (self.folder / "asked").unlink(missing_ok=True)
        child = self.serve("./prog", *successor)
        place = child.stdout.readline().strip()
        self.wake(child, env={"LD_PRELOAD": "./held_up.so", "HOLD_UP": f"{place} {write}", **environment})
        self.sleep(child)
        with self.subTest(write=write):
            self.assert_ends_well(child)
        return (self.folder / "asked").exists()

    def replace_at_each_write(self, *successor):
        writes = list(itertools.takewhile(lambda write: self.replace_at(write, *successor), range(200)))
        self.assertGreater(len(writes), 10)

    def test_memory_in_its_place(self):
        self.replace_at_each_write()

    def test_the_same_library_in_its_place(self):
        self.replace_at_each_write("./plug.so")

    def test_another_library_with_its_door_and_pads_at_the_same_places(self):
        """The code of its door has moved, so a pad that is armed as for the first would lead astray."""
        self.library(self.source(FILLING % "unlikely" + PLUG, "other.c"), output="other.so", flags=self.dormant_flags())
        self.assertTrue(self.replace_at(0, "./other.so"))

    def test_a_keeper_that_is_stopped_for_longer_than_its_lease(self):
        for write in 1, 3, 5, 8, 10, 14:
            self.assertTrue(self.replace_at(write, HOLD_UP_LONG="1"))

    def test_a_second_command_leaves_the_first_one_s_hold_alone(self):
        """With a plain program, the library's door is the first that the keeper takes."""
        self.build("unloading.c", "-pthread", flags=None)
        child = self.serve()
        environment = {"LD_PRELOAD": "./held_up.so", "HOLD_UP": f"{child.stdout.readline().strip()} 1", "HOLD_UP_MS": "200"}
        waker = self.start("arctally", "ctl", "wake", "--pid", child.pid, "-o", "profile", env=environment)
        self.wait_until((self.folder / "asked").exists)
        self.sleep(child, status=None)
        self.assertNotRegex(waker.communicate(timeout=60)[1], r": *\n")
        self.assert_ends_well(child)

    def test_a_program_that_unmaps_its_vdso_ends_as_before(self):
        self.build_dormant(r"""int main(void) {
                char line[512], *start, *end;
                dlopen("./plug.so", RTLD_NOW);
                for (FILE *maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof line, maps);)
                    if (strstr(line, "[vdso]") && sscanf(line, "%p-%p", &start, &end) == 2) munmap(start, end - start);
            }""")
        self.run_program()


@native_only
class PlainHost(WakingTest):
    """Only its plugin is dormant."""

    def host(self):
        self.library(self.source("KEEP void leaf(void) {} void plug(void) { leaf(), leaf(); }", "plug.c"), output="plug.so",
                     flags=self.dormant_flags())
        self.build(self.source(REQUESTS + """int main(void) {
                void *library = dlopen("./plug.so", RTLD_NOW);
                EACH_REQUEST {
                    if (byte == 'c') dlclose(library);
                    if (byte == 'o') library = dlopen("./plug.so", RTLD_NOW);
                    if (byte == 'x') ((void (*)(void))dlsym(library, "plug"))();
                    if (byte == 'f' && !fork()) ((void (*)(void))dlsym(library, "plug"))(), exit(0);
                    wait(NULL);
                }
            }"""), flags=None)
        return self.serve()

    def plugs(self, profile="profile", **options):
        return self.report("-i", profile, **options).calls["plug"]

    def test_a_later_wake_finds_the_runtime_of_an_earlier_one(self):
        child = self.host()
        for number in 1, 2, 3:
            self.wake(child, f"run{number}")
            self.ask(child, "x" * number)
            self.sleep(child)
            self.ask(child, "xco")
            self.assertEqual(self.plugs(f"run{number}"), number)
        self.assertEqual(len([line for line in pathlib.Path(f"/proc/{child.pid}/maps").read_text().splitlines()
                              if " r-xp " in line and len(line.split()) == 5]), 2, "the runtime, and the plugin's stubs")
        self.assert_ends_well(child)

    def test_it_falls_asleep_with_no_plugin_loaded(self):
        child = self.host()
        self.wake(child)
        self.ask(child, "xc")
        self.sleep(child)
        self.ask(child, "oxx")
        self.assertEqual(self.plugs(), 1)
        self.wake(child, "again")
        self.ask(child, "xxx")
        self.sleep(child)
        self.assertEqual(self.plugs("again"), 3)
        self.assert_ends_well(child)

    def test_a_plugin_that_is_reloaded_before_its_first_call(self):
        child = self.host()
        self.wake(child)
        self.ask(child, "co")
        self.wait_until(lambda: self.ask(child) or self.plugs(warnings=True) is not ABSENT and self.plugs(warnings=True))
        self.sleep(child)
        self.assertRegex("".join(self.report("-i", "profile", warnings=True).warnings), "lack their first calls")
        self.assert_ends_well(child)

    def test_a_keeper_that_waits_for_a_plugin_can_be_told_to_end(self):
        child = self.host()
        self.wake(child)
        self.ask(child, "c")
        self.sleep(child)
        self.ask(child, "ox")
        self.assertIn("not awake", self.sleep(child, status=1).stderr)
        self.assert_ends_well(child)

    def test_a_child_of_one_that_is_armed_a_second_time(self):
        child = self.host()
        for name in "first", "profile":
            self.wake(child, name)
            self.ask(child, "ff" if name == "profile" else "x")
            self.sleep(child)
            self.ask(child)
        self.assertEqual(self.plugs(warnings=True), 2)
        self.assert_ends_well(child)

    def test_a_keeper_that_was_stopped_hears_of_the_sleep_later(self):
        child = self.host()
        recorder = self.record("-p", child.pid)
        keeper, = children_of(recorder.pid)
        os.kill(keeper, signal.SIGSTOP)
        try:
            self.sleep(child)
        finally:
            os.kill(keeper, signal.SIGCONT)
        recorder.wait(timeout=60)
        self.assertIn("not awake", self.sleep(child, status=1).stderr)
        self.assert_ends_well(child)

    def test_its_normal_end_is_no_crash(self):
        child = self.host()
        self.wake(child)
        self.ask(child, "xcox")
        self.assert_ends_well(child)
        self.assertEqual(self.plugs(), 2)

    def test_a_kill_is_still_reported(self):
        child = self.host()
        self.wake(child)
        self.ask(child, "xcox")
        child.kill()
        child.wait()
        self.assertEqual(self.plugs(cut_short=True), 2)
