"""Control from inside: arctally.h, moncontrol and dormant programs."""
import errno
import pathlib
import re

from harness import CC, CXX, INCLUDE, PLUGIN, SPECS, add_tests, binutil, native_only, root_only
from servant import (ALREADY, FAILED, INVALID, NOT_FOUND, NOT_STARTED, OK, STATE_DORMANT, STATE_OFF, STATE_ON,
                     STATE_STOPPED, STATE_UNAVAILABLE, UNAVAILABLE, ServantTest)

DORMANT = "-fplugin-arg-arctally-dormant"
EVERY_CALL = ["on", "off", "reset", "dump", "snapshot s", "query leaf", "begin r", "end", "stop"]


class Api(ServantTest):
    def check_switching(self, flags, *arguments):
        self.require_flags(*arguments)
        self.build_servant(INCLUDE, *arguments, flags=flags)
        servant = self.servant()
        self.assertEqual(servant.tell("state", "on", "work 2", "reset", "work 10", "off", "off", "state", "work 200"),
                         [STATE_ON, ALREADY, 0, OK, 0, OK, ALREADY, STATE_OFF, 0])
        self.assertEqual(servant.tell("on", "thread 3000", "query leaf", "query odd", "query nobody", "query"),
                         [OK, 0, 3010, 1505, NOT_FOUND, INVALID])
        servant.tell("moncontrol 0", "work 200", "moncontrol 0", "moncontrol 1", "work 40000")
        servant.kill()
        report = self.report(cut_short=True)
        self.assert_work(report, 43010)
        self.assertEqual([name for name, calls in report.calls.items() if "arctally" in name and calls], [])

    def test_dump_and_snapshot(self):
        servant = self.servant()
        self.assertEqual(servant.tell("work 10", "dump", "snapshot first", "work 200", "snapshot first", "errno", "snapshot"),
                         [0, OK, OK, 0, FAILED, errno.EEXIST, INVALID])
        self.assert_work(self.gprof(), 10)
        self.assert_work(self.report("-i", "first"), 10)
        self.assert_work(self.report(), 210)

    def test_a_child_starts_in_its_parents_state_and_has_its_own(self):
        servant = self.servant()
        servant.tell("work 10", "off", "fork")
        self.assertEqual(servant.tell("work 200", "on", "work 3000", "query leaf"), [0, OK, 0, 3000])
        servant.tell("reset", "work 40000", "leave", "work 200")
        self.assert_work(self.report(), 40010)

    def test_start_moves_a_running_profile(self):
        servant = self.servant()
        servant.tell("work 10", "fork", "work 2", "leave")
        self.assertEqual(servant.tell("start prog/no", "errno", "work 10", "start new/one", "start other"),
                         [FAILED, errno.ENOTDIR, 0, OK, ALREADY])
        servant.tell("work 200", "thread 3000", "fork", "work 40000", "leave", "burn 200")
        servant.finish()
        self.assert_work(self.report(), 22)
        report = self.report("-i", "new/one")
        self.assert_work(report, 43200)
        self.assertGreater(report.share["burn"], 30)
        self.assert_work(self.gprof("prog", "new/one/gmon.out"), 43200)

    @native_only
    def test_stop_gives_back_timers_the_signal_and_memory(self):
        servant = self.servant(ARCTALLY_SIGNAL="PROF")
        proc = pathlib.Path(f"/proc/{servant.pid}")

        def held():
            caught = int(re.search(r"SigCgt:\s*(\w+)", (proc / "status").read_text())[1], 16) >> 26 & 1
            resident = re.search(r"\.arena\n(?:.*\n)*?Rss: +(\d+)", (proc / "smaps").read_text())[1]
            return (proc / "timers").read_text().count("ClockID:"), caught, int(resident)

        if not (proc / "timers").exists():
            self.skipTest("the kernel does not list timers")
        servant.tell("work 10", *["thread 2"] * 20)
        timers, caught, resident = held()
        self.assertEqual((timers, caught), (21, 1))
        self.assertEqual(servant.tell("stop"), [OK])
        self.assertEqual(held()[:2], (0, 0))
        self.assertLess(held()[2], resident / 2)
        self.assert_work(self.gprof(), 50)
        self.assertEqual(servant.tell("work 200", "thread 200", "state", *EVERY_CALL),
                         [0, 0, STATE_STOPPED] + [NOT_STARTED] * len(EVERY_CALL))
        self.ctl("on")
        self.assertIn("arctally_stop", self.ctl("on", "--pid", servant.pid, status=1).stderr)
        self.assertEqual(held()[0], 0)
        self.assertEqual(servant.tell("work 200", "start", "work 3000", "state"), [0, OK, 0, STATE_ON])
        self.assertEqual(held()[:2], (1, 1))
        self.assert_work(self.report(), 3050)

    @native_only
    def test_start_and_stop_among_running_threads(self):
        servant = self.servant()
        servant.tell("spin 1")
        for round in range(30):
            lap = "lap 100" if round == 29 else "lap 0"
            self.assertEqual(servant.tell(f"start round{round}", "burn 2", lap, "stop"), [OK, 0, 0, OK])
        servant.tell("spin 0")
        self.assertEqual(servant.finish(), "")
        for round in range(30):
            self.assertEqual(self.report("-i", f"round{round}").calls["burn"], 1)
        self.assertGreater(self.report("-i", "round29").total["spin"], 5)

    def test_without_the_plugin(self):
        self.build_servant(INCLUDE, flags=None)
        servant = self.servant()
        self.assertEqual(servant.tell("state", "start here", *EVERY_CALL),
                         [STATE_UNAVAILABLE] + [UNAVAILABLE] * (1 + len(EVERY_CALL)))
        self.assertEqual((servant.finish(), self.names_in()), ("", ["prog"]))

    def test_the_header_is_clean_in_every_language(self):
        self.write("use.c", "#include <arctally.h>\n#include <dlfcn.h>\nint main(void) { return arctally_on() != ARCTALLY_UNAVAILABLE; }\n")
        for compiler, *flags in ([CC, "-std=c89"], [CC, "-std=c11", "-O2", "-flto"], [CC, "-static"],
                                 [CXX, "-xc++", "-std=c++98"],
                                 [CXX, "-xc++", "-std=c++17", "-Wold-style-cast", "-Wzero-as-null-pointer-constant"]):
            built = self.command(*compiler, *flags, INCLUDE, "-Wall", "-Wextra", "-pedantic", "-Wconversion", "-Wshadow",
                                 "use.c", "-o", "prog")
            self.assertEqual(built.stderr, "")
            self.run_program()


add_tests(Api, Api.check_switching, {
    "switching": (SPECS,), "switching with one flag": (PLUGIN,), "switching at -O0": (SPECS, "-O0"),
    "switching with LTO": (SPECS, "-flto"), "switching in a static link": (SPECS, "-static"),
    "switching without a PLT": (PLUGIN, "-fPIC", "-fno-plt")})


class Dormant(ServantTest):
    def check_waking(self, flags, *arguments):
        self.require_flags(*arguments)
        self.build_servant(INCLUDE, DORMANT, *arguments, flags=flags)
        servant = self.servant(ARCTALLY_DIR="", ARCTALLY_DIRT="x")
        self.assertEqual(servant.tell("work 10", "moncontrol 1", "state", *EVERY_CALL),
                         [0, 0, STATE_DORMANT] + [NOT_STARTED] * len(EVERY_CALL))
        self.assertEqual(servant.tell("start prog/no", "state"), [FAILED, STATE_DORMANT])
        self.assertEqual(self.names_in(), ["prog"])
        self.assertEqual(servant.tell("start here", "start", "work 200", "thread 3000", "state", "modules"),
                         [OK, ALREADY, 0, 0, STATE_ON, 1])
        self.assertEqual(servant.finish(), "")
        self.assert_work(self.report("-i", "here"), 3200)
        self.servant(ARCTALLY_DIR="there").tell("work 10")
        self.assert_work(self.report("-i", "there"), 10)

    def test_the_environment_makes_any_program_dormant(self):
        servant = self.servant(ARCTALLY_START="dormant")
        self.assertEqual((servant.tell("work 10", "state"), self.names_in()), ([0, STATE_DORMANT], ["prog"]))
        servant.tell("start here", "work 200")
        self.assertEqual(servant.finish(), "")
        self.assert_work(self.report("-i", "here"), 200)
        self.servant(ARCTALLY_START="dormant", ARCTALLY_DIR="there").tell("work 10")
        self.assert_work(self.report("-i", "there"), 10)

    @native_only
    @root_only
    def test_a_test_suite_that_changes_user_sees_no_message(self):
        self.build_servant(INCLUDE, DORMANT, "-static", flags=SPECS)
        self.folder.chmod(0o755)
        profile = {"ARCTALLY_DIR": "profile"}
        self.assertIn("counting in memory", self.run_program(env=profile, user=65534).stderr)
        self.assertEqual(self.run_program(env={**profile, "ARCTALLY_MESSAGES": "off"}, user=65534).stderr, "")
        (self.folder / "prog").chmod(0o4755)
        self.assertEqual(self.run_program(env=profile, user=65534).stderr, "")
        self.assertEqual(self.names_in(), ["prog"])

    def test_where_the_runtime_is_not_installed(self):
        self.build_servant(INCLUDE, DORMANT, "-fplugin-arg-arctally-runtime=/nowhere/libarctally.so.2", flags=PLUGIN)
        self.assertNotIn("libarctally", self.command(binutil("readelf"), "-d", "prog").stdout)
        servant = self.servant()
        self.assertEqual(servant.tell("work 10", "start here"), [0, UNAVAILABLE])
        self.assertEqual((servant.finish(), self.names_in()), ("", ["prog"]))

    def test_libraries_wake_with_the_program(self):
        for name in "early", "late":
            self.write(f"{name}.c", f"volatile int {name}_sink;\nvoid {name}(void) {{ {name}_sink++; }}\n")
            self.library(f"{name}.c", DORMANT, output=f"lib{name}.so", flags=PLUGIN)
        self.write("host.c", """#include <arctally.h>
            #include <dlfcn.h>
            void early(void);
            int main(void) {
                early();
                arctally_start(0);
                early();
                ((void (*)(void))dlsym(dlopen("./liblate.so", RTLD_NOW), "late"))();
                return 0;
            }""")
        for extra, calls in ([DORMANT], 1), ([], 2):
            self.build("host.c", INCLUDE, *extra, "./libearly.so", flags=PLUGIN)
            self.assertEqual(self.run_program().stderr, "")
            self.assert_counts(self.report(), {("main", "early"): calls, "early": calls, ("main", "late"): 1})

    def test_calls_of_constructors_before_the_program_wakes_a_library(self):
        self.write("early.c", """#include <stdlib.h>
            __attribute__((noipa)) void step(void) {}
            __attribute__((constructor)) static void begin(void) { for (int n = atoi(getenv("STEPS")); n--;) step(); }""")
        self.library("early.c", DORMANT, output="libearly.so", flags=PLUGIN)
        self.write("host.c", "void step(void); int main(void) { step(); return 0; }")
        for flags, environment in (SPECS, {}), (PLUGIN, {"ARCTALLY_DIR": "all"}):
            self.build("host.c", "./libearly.so", flags=flags)
            self.run_program(env={"STEPS": "1000", **environment})
            self.assert_counts(self.report("-i", environment.get("ARCTALLY_DIR", "arctally.data")), {"step": 1001})
        self.run_program(env={"STEPS": "1000"})
        self.assertIn("lack some calls of their constructors", self.arctally("report").stderr)

    def check_sleeping(self, *options):
        """Threads would fight over the own counters of a module that has hooks."""
        self.build("sleeper.c", INCLUDE, DORMANT, "-fplugin-arg-arctally-mode=blocks", "-pthread", "-fPIE", "-pie", *options, flags=PLUGIN)
        sections = self.command(binutil("readelf"), "-SW", "prog").stdout
        address, size = re.search(r" arctally_counters +NOBITS +(\w+) \w+ (\w+)", sections).groups()
        for cause in "thread", "entries":
            self.run_program(cause, address, size, f"{cause}.data")
            self.assert_counts(self.report("-i", f"{cause}.data"),
                               {("work", "nearby"): 100, ("work", "external"): 100, ("work", "even"): 50,
                                ("work", "odd"): 50, "external": 100})


add_tests(Dormant, Dormant.check_sleeping, {f"sleeping at {level}": (level,) for level in ("-O0", "-O2", "-Os")})
add_tests(Dormant, Dormant.check_waking, {
    "waking": (PLUGIN,), "waking with the runtime linked": (SPECS,), "waking with LTO": (PLUGIN, "-flto"),
    "waking with collected sections": (PLUGIN, "-ffunction-sections", "-Wl,--gc-sections", "-s"),
    "waking with lld": (PLUGIN, "-fuse-ld=lld", "-Wl,--gc-sections"),
    "waking with gold": (PLUGIN, "-fuse-ld=gold", "-Wl,--gc-sections"), "waking in a static link": (SPECS, "-static")})
