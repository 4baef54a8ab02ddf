"""`arctally build`, and the options that it shares with `arctally flags`."""
import os
import pathlib
import shutil
import signal
import unittest

from build_case import COMPILER, COMPILER_PATH, LIBDIR, BuildTest
from harness import CC, CXX, PLUGIN, SPECS, TARGET, add_tests, binutil, native_only, needs, x86_only

NOTHING = "nothing was compiled with the plugin"
SOURCES = ("-O2", "main.c", "work.c", "-o", "prog")
OTHER_GCC = next((name for name in ("gcc-11", "gcc-13", "aarch64-linux-gnu-gcc-12")
                  if shutil.which(name) and name not in COMPILER), None)


class Build(BuildTest):
    def makefile(self, compiler):
        self.write("Makefile", f"override CFLAGS = -O2\nprog: main.o work.o\n\t{compiler} $^ -o $@\n"
                               f"%.o: %.c\n\t{compiler} $(CFLAGS) -c $< -o $@\n")

    def test_a_makefile_that_ignores_flags_then_one_that_is_up_to_date(self):
        self.makefile(pathlib.Path(COMPILER_PATH).name)
        path = {"PATH": f"{pathlib.Path(COMPILER_PATH).parent}:{self.environment['PATH']}"}
        self.assertEqual(self.under_build("make", env=path).stderr, "")
        self.assert_profiles()
        self.assertIn(NOTHING, self.under_build("make", env=path).stderr)

    def test_preprocessing_is_not_compiling(self):
        self.assertIn(NOTHING, self.under_build("sh", "-c", "$CC -MM main.c").stderr)

    @x86_only
    def test_a_32_bit_part_is_not_linked_to_the_runtime(self):
        for flags, is_linked in (("", True), ("-m32", False), ("-m32 -static", False)):
            shown = self.under_build("sh", "-c", f"$CC {flags} -### main.c").stderr
            self.assertEqual("libarctally" in shown, is_linked)

    def test_each_name_of_the_system_compiler(self):
        if os.path.realpath(COMPILER_PATH) != os.path.realpath("/usr/bin/cc"):
            self.skipTest("this is not the system's compiler")
        major = self.command("cc", "-dumpversion").stdout.strip()
        for name in filter(shutil.which, ("cc", f"gcc-{major}", f"{TARGET}-gcc", "c99", "/usr/bin/cc")):
            self.assertEqual(self.under_build(name, *SOURCES).stderr, "")
            self.assert_profiles()

    def compiles_once(self, *flags):
        self.require_flags(*(flag for flag in flags if "arctally" not in flag))
        self.assertEqual(self.under_build("sh", "-c", '$CC "$@"', "sh", *flags, *SOURCES).stderr, "")
        self.assert_profiles()

    def test_the_short_name_is_no_second_plugin(self):
        self.compiles_once("-fplugin=arctally")

    def test_the_inner_options_of_a_nested_build_hold(self):
        done = self.under_build("arctally", "build", "--dormant", "sh", "-c", '$CC "$@"', "sh", *SOURCES)
        self.assertEqual(done.stderr, "")
        self.assert_dormant()

    def test_cxx(self):
        self.under_build("sh", "-c", '$CXX -x c++ "$@"', "sh", *SOURCES, env={"CXX": " ".join(CXX)})
        self.assert_profiles()

    @native_only
    def test_programs_that_the_build_runs_leave_no_profile_unless_asked(self):
        script = "$CC -O2 main.c work.c -o prog && ./prog"
        self.under_build("sh", "-c", script)
        self.assertEqual(self.profiles(), [])
        self.arctally("record", "arctally", "build", "sh", "-c", script)
        self.assert_counts(self.report(), {"step": 14})

    @native_only
    @needs("autoconf")
    def test_configure_then_make_with_and_without(self):
        self.write("configure.ac", "AC_INIT([p], [1])\nAC_PROG_CC\nAC_RUN_IFELSE([AC_LANG_PROGRAM()], [], [exit 1])\n"
                                   "AC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n")
        self.write("Makefile.in", "prog:\n\t@CC@ -O2 main.c work.c -o prog\n")
        self.command("autoconf")
        self.under_build("./configure")
        self.assertEqual(self.profiles(), [])
        self.builds_both_ways(("make", "-B"), ("make", "-B"), "./prog")

    def builds_both_ways(self, first, again, program):
        self.under_build(*first)
        self.assert_profiles(program)
        self.command(*again)
        self.assertFalse(self.is_instrumented(program))

    @needs("cmake")
    def test_cmake_records_a_compiler_that_works_both_ways(self):
        self.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.18)\nproject(p C)\n"
                                     "add_executable(prog main.c work.c)\n")
        self.under_build("cmake", "-B", "out")
        self.builds_both_ways(("make", "-C", "out"), ("make", "-B", "-C", "out"), "out/prog")

    @native_only
    @needs("meson", "ninja")
    def test_meson_records_a_compiler_that_works_both_ways(self):
        self.write("meson.build", "project('p', 'c')\nexecutable('prog', 'main.c', 'work.c')\n")
        self.under_build("meson", "setup", "out")
        self.assertEqual(self.profiles(), [])
        self.builds_both_ways(("ninja", "-C", "out"), ("sh", "-c", "ninja -C out clean && ninja -C out"), "out/prog")

    def leaves_alone(self, compiler):
        script = f"{compiler} -w -g -c main.c && {compiler} -w -g -c work.c"
        self.command("sh", "-c", script)
        plain = (self.folder / "work.o").read_bytes()
        messages = self.under_build("sh", "-c", script).stderr
        self.assertEqual((self.folder / "work.o").read_bytes(), plain)
        self.assertEqual(messages.count(NOTHING), 1)
        return messages

    @needs("clang")
    def test_clang_is_left_alone(self):
        self.leaves_alone("clang")

    @unittest.skipUnless(OTHER_GCC, "needs a second GCC")
    def test_a_gcc_with_no_plugin_is_left_alone_and_named_once(self):
        version = self.command(OTHER_GCC, "-dumpfullversion").stdout.strip()
        self.assertEqual(self.leaves_alone(OTHER_GCC).count(f"no plugin is installed for GCC {version}"), 1)

    def never_gets_a_stale_object(self, command, env):
        def compiled(*prefix):
            done = self.command(*prefix, "sh", "-c", f"{command} -O2 -c work.c", env=env)
            self.assertNotIn(NOTHING, done.stderr)
            return (self.folder / "work.o").read_bytes()

        ways = ((), ("arctally", "build", "--"), ("arctally", "build", "--dormant", "--"))
        objects = [compiled(*way) for way in ways]
        self.assertEqual([b"arctally" in code for code in objects], [False, True, True])
        self.assertEqual(len(set(objects)), 3)
        self.assertEqual([compiled(*way) for way in ways], objects)
        self.assertIn("direct_cache_hit\t3\n", self.command("ccache", "--print-stats").stdout)

    @needs("ccache")
    def test_ccache_as_a_prefix(self):
        self.never_gets_a_stale_object("ccache $CC", {})

    @needs("ccache")
    def test_ccache_under_the_name_of_the_compiler(self):
        compiler = pathlib.Path(COMPILER_PATH)
        (self.folder / "links").mkdir()
        (self.folder / "links" / compiler.name).symlink_to(shutil.which("ccache"))
        self.never_gets_a_stale_object(
            compiler.name, {"PATH": f"{self.folder}/links:{compiler.parent}:{self.environment['PATH']}"})

    def test_status_and_signals_are_passed_on(self):
        env = {"TMPDIR": str(self.folder)}
        self.assertEqual(self.under_build("sh", "-c", "exit 42", status=42, env=env).stderr, "")
        self.under_build("sh", "-c", "kill -USR1 $$", status=-signal.SIGUSR1, env=env)
        self.assertIn("no-such-command", self.under_build("no-such-command", status=127, env=env).stderr)
        child = self.start("arctally", "build", "sh", "-c", "trap 'exit 9' TERM; echo; while :; do sleep 0.05; done",
                           env=env)
        child.stdout.readline()
        child.terminate()
        self.assertEqual(child.wait(), 9)
        self.assertEqual(self.names_in(), ["main.c", "state", "work.c"])

    def test_a_state_folder_that_others_can_write_is_not_used(self):
        (self.folder / "state/arctally").mkdir(parents=True)
        (self.folder / "state/arctally").chmod(0o777)
        self.under_build("sh", "-c", '$CC "$@"', "sh", *SOURCES, env={"HOME": "/nonexistent", "TMPDIR": str(self.folder)})
        self.assertEqual(self.names_in("state/arctally"), [])
        self.assert_profiles()


add_tests(Build, Build.compiles_once, {
    "lto": ("-flto",), "static": ("-static",), "given the flags": (SPECS,), "given the plugin": (PLUGIN,),
    "static given the flags": ("-static", SPECS)})


class DebugData(BuildTest):
    INLINING = """#define FACTOR 3
        static inline int inner(int value) { return value * value * FACTOR; }
        int main(int argc, char **argv) { return inner(argc); }
        """
    # What each level adds to the one before.
    MARKS = ("DW_TAG_inlined_subroutine", "DW_TAG_base_type", "DW_MACRO_define")

    def level_of(self, file):
        dump = self.command(binutil("readelf"), "--debug-dump=info,macro", file).stdout
        return sum(mark in dump for mark in self.MARKS)

    def check_level(self, flags, level):
        self.write("inlining.c", self.INLINING)
        self.under_build("sh", "-c", f"$CC -O2 {flags} -c inlining.c && $CC -shared inlining.o -o inlining.so")
        self.assertEqual(self.level_of("inlining.so"), level)

    def test_lto_keeps_inlined_calls(self):
        self.write("inlining.c", self.INLINING)
        self.under_build("sh", "-c", "$CC -O2 -flto -c inlining.c && $CC -flto inlining.o -o inlining")
        self.assertGreaterEqual(self.level_of("inlining"), 1)

    def test_the_preprocessor_prints_what_it_would(self):
        command = ("sh", "-c", "echo word | $CC -E -")
        self.assertEqual(self.under_build(*command).stdout, self.command(*command).stdout)

    def test_flags_adds_none(self):
        self.write("inlining.c", self.INLINING)
        self.command(*CC, self.arctally("flags", "--target", TARGET).stdout.strip(), "-O2", "-c", "inlining.c")
        self.assertEqual(self.level_of("inlining.o"), 0)


add_tests(DebugData, DebugData.check_level, {
    f"level {level} with {flags or 'no flag'}": (f"-fPIC {flags}", level)
    for flags, level in (("", 1), ("-gz", 1), ("-pipe", 1), ("-g0", 0), ("-g -g0", 0), ("-flto -g0", 0), ("-g", 2),
                         ("-gdwarf-5", 2), ("-ggdb", 2), ("-flto -g", 2), ("-g3", 3))})


class Options(BuildTest):
    def flags(self, *options):
        return self.arctally("flags", "--target", TARGET, *options).stdout.split()

    def dormant(self, options, flags):
        self.require_flags(*flags)
        self.command(*CC, *self.flags("--dormant", *options), *flags, *SOURCES)
        self.assert_dormant()

    def test_an_argument_reaches_the_link_time_compiler_whatever_it_holds(self):
        runtime = self.folder / 'a b%c|d\\e"{f};.so'
        shutil.copy(f"{LIBDIR}/arctally/{TARGET.split('-')[0]}/libarctally.so.2", runtime)
        self.command(*CC, *self.flags("--dormant", "--plugin-arg", f"runtime={runtime}"), "-flto", *SOURCES)
        self.assertIn(bytes(runtime), (self.folder / "prog").read_bytes())
        self.assert_dormant()

    def test_a_filter_has_its_whole_path_and_its_text_changes_the_flag(self):
        self.write("my.filter", "# one\n")
        shown = self.under_build("sh", "-c", "cd / && $CC -### -c -x c /dev/null",
                                 options=("--plugin-arg", "filter=my.filter")).stderr
        self.assertRegex(shown, f"-fplugin=.*-fplugin-arg-arctally-filter={self.folder}/my.filter")
        before = self.flags("--plugin-arg", "filter=my.filter")
        self.assertEqual(self.flags("--plugin-arg", "filter=my.filter"), before)
        self.write("my.filter", "# two\n")
        self.assertNotEqual(self.flags("--plugin-arg", "filter=my.filter"), before)

    def test_bad_arguments(self):
        for argument in ("", "=x", "-fplugin-arg-arctally-dormant", "a b", "runtime=a\nb"):
            self.assertIn("--plugin-arg", self.arctally("flags", "--plugin-arg", argument, status=2).stderr)
        for path in ("missing", "."):
            self.assertIn(f"{path}: ", self.under_build("true", options=("--plugin-arg", f"filter={path}"), status=1).stderr)
        self.arctally("build", status=2)


add_tests(Options, Options.dormant, {
    "dormant": ((), ()), "dormant lto": ((), ("-flto",)), "dormant static": ((), ("-static",)),
    "dormant plugin alone": (("--plugin",), ())})
