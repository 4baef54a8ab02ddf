"""Shared libraries: what names are bound to, and addresses that are used again."""
import shutil

from harness import ABSENT, CC, EMULATOR, PLUGIN, SOURCES, SPECS, ProgramTest, add_tests, binutil, native_only, needs

CALLS = {("main", "entry"): 23, ("call_back", "entry"): 1, ("entry", "inner"): 24, ("entry", "replaceable"): 24,
         ("call_back", "callback"): 4, ("<outside>", "entry"): ABSENT, ("<outside>", "replaceable"): ABSENT}


class Binding(ProgramTest):
    def check_link(self, *flags):
        self.require_flags(*flags)
        self.library("module.c", *(flag for flag in flags if "pie" not in flag), output="libmodule.so")
        self.build("module_user.c", "./libmodule.so", *flags)
        for arguments in ([], ["_exit"]):
            self.run_program(*arguments)
            self.assert_counts(self.report(), CALLS)

    def module_of_callee(self, name):
        report = self.report()
        return [(row["module"], row["calls"]) for row in report.rows(name)]

    def test_the_executable_interposes(self):
        self.library("module.c", output="libmodule.so")
        self.build("module_user.c", "./libmodule.so", "-DREPLACE")
        self.run_program("_exit")
        self.assertEqual(self.module_of_callee("replaceable"), [("prog", 24)])

    @native_only
    def test_a_preloaded_plain_library_interposes(self):
        self.library("module.c", output="libmodule.so")
        self.write("preload.c", "int replaceable(int x) { return 5; }")
        self.library("preload.c", output="preload.so", flags=None)
        self.build("module_user.c", "./libmodule.so")
        self.run_program("_exit", env={"LD_PRELOAD": "./preload.so"})
        self.assertEqual(self.module_of_callee("replaceable"), [("preload.so", 24)])

    def check_early_resolver(self, linker):
        self.require_flags(f"-fuse-ld={linker}")
        self.library("module.c", "-Wl,-z,now", output="libmodule.so")
        self.library("ifunc_library.c", f"-fuse-ld={linker}", output="libifunc.so")
        self.build("module_user.c", "-Wl,--no-as-needed", "./libifunc.so", "./libmodule.so")
        self.run_program()
        self.assert_counts(self.report(), {("entry", "chosen"): 24})

    def test_wrap(self):
        self.build("module_user.c", "module.c", "-DWRAP", "-Wl,--wrap=entry")
        self.run_program()
        self.assert_counts(self.report(), {("main", "__wrap_entry"): 23, ("__wrap_entry", "entry"): 24, "entry": 24})

    def test_a_weak_function_that_is_overridden(self):
        self.write("weak.c", "int puts(const char *); __attribute__((weak)) int entry(int x) { return puts(\"\") + 1; }")
        self.build("module_user.c", "weak.c", "module.c")
        self.run_program()
        self.assert_counts(self.report(), CALLS)

    def test_a_plain_host_that_is_not_pie(self):
        self.library("module.c", output="libmodule.so", flags=PLUGIN)
        self.build("module_user.c", "./libmodule.so", "-fno-pie", "-no-pie", flags=None)
        self.run_program()
        self.assert_counts(self.report(), {("<outside>", "entry"): 23, ("call_back", "entry"): 1,
                                           ("call_back", "callback"): 4})

    def test_two_statics_of_one_name_stay_two(self):
        self.write("other.c", """
            __attribute__((noipa)) static int helper(int x) { return x; }
            __attribute__((constructor)) static void other(void) { helper(1); }""")
        for options in ([], ["-flto"]):
            self.build("simple.c", "other.c", *options)
            self.run_program()
            self.assertEqual(self.module_of_callee("helper"), [("prog", 20), ("prog", 1)])

    def test_a_rebuild_with_the_same_code_and_other_names(self):
        for name in ("before", "after"):
            self.build("simple.c", f"-Dhelper={name}", "-Wl,--build-id=none")
            for _ in range(2):
                self.run_program()
                self.assert_counts(self.report(), {name: 20})

    def test_pie_objects_in_a_library(self):
        self.write("hidden.c", "static int n; int entry(int x) { return x + ++n; }")
        self.build("-c", "-fPIE", "hidden.c", output="hidden.o")
        self.library("hidden.o", output="libhidden.so")
        self.assertNotIn("STATIC_TLS", self.command(binutil("readelf"), "-d", "libhidden.so").stdout)

    @native_only
    @needs("libtool")
    def test_lto_through_libtool(self):
        libtool = ["libtool", "--quiet", "--tag=CC"]
        compiler = [*CC, "-O2", "-flto", SPECS]
        self.command(*libtool, "--mode=compile", *compiler, "-c", SOURCES / "module.c")
        # This libtool was set up for the system's compiler, and links with that.
        if shutil.which(CC[0]) != shutil.which("gcc"):
            self.skipTest("libtool would link with another compiler")
        self.command(*libtool, "--mode=link", *compiler, "module.lo", "-rpath", "/unused", "-o", "libmodule.la")
        self.build("module_user.c", "-L.libs", "-lmodule")
        self.run_program(env={"LD_LIBRARY_PATH": ".libs"})
        self.assert_counts(self.report(), CALLS)


add_tests(Binding, Binding.check_link, {f"link {flags}": flags.split() for flags in (
    "-Wl,-z,lazy", "-Wl,-z,now", "-fno-plt", "-fno-pie -no-pie", "-Wl,-Bsymbolic-functions", "-Wl,--hash-style=sysv",
    "-fuse-ld=gold", "-fuse-ld=lld", "-fuse-ld=lld -fno-pie -no-pie", "-flto", "-s", "-Wl,--build-id=none")})
add_tests(Binding, Binding.check_early_resolver, {f"resolver before relocation {name}": (name,) for name in ("bfd", "lld")})


class Loading(ProgramTest):
    def check_reuse(self, first_flags, second_flags):
        self.library("module.c", "-DNAME=first", "-DSTEP=1", output="one.so", flags=first_flags)
        self.library("module.c", "-DNAME=other", "-DSTEP=2", output="two.so", flags=second_flags)
        self.build("module_loader.c")
        result = self.run_program(300, "./one.so", "./two.so")
        if first_flags == second_flags and not EMULATOR:
            self.assertEqual(result.stdout, "reused\n")
        self.assert_counts(self.report(), {("invoke", "first"): 300, ("invoke", "other"): 600, "first": 300, "other": 600})
        self.assertLess(sum(path.stat().st_size for path in self.folder.glob("arctally.data/*.arena")), 500000)

    def test_a_plain_library_that_has_changed_is_refused_by_name(self):
        self.library("module.c", output="plain.so", flags=None)
        self.build("module_loader.c")
        self.run_program(1, "./plain.so")
        self.library("module.c", "-DNAME=wrong", "-DSTEP=2", output="plain.so", flags=None)
        report = self.report(warnings=True)
        self.assertRegex(report.warnings[0], "plain.so: not the build that was profiled")
        self.assertEqual(report.calls["wrong"], ABSENT)

    def test_a_stripped_plain_library_is_named_from_its_debug_file(self):
        self.library("module.c", "-Wl,--build-id=0xabcdef01", output="plain.so", flags=None)
        (self.folder / "debug/.build-id/ab").mkdir(parents=True)
        self.command(binutil("objcopy"), "--only-keep-debug", "plain.so", "debug/.build-id/ab/cdef01.debug")
        self.command(binutil("strip"), "plain.so")
        self.build("module_loader.c")
        self.run_program(1, "./plain.so")
        self.assertEqual(self.report().calls["inner"], ABSENT)
        self.environment["ARCTALLY_DEBUG_DIR"] = "debug"
        self.assertEqual(self.report().calls["inner"], 1)

    @native_only
    @needs("/usr/bin/python3")
    def test_an_extension_under_the_systems_python(self):
        self.library("python_extension.c", output="extension.so", flags=PLUGIN)
        script = ("import ctypes, threading\n"
                  "compute = ctypes.CDLL('./extension.so').compute\n"
                  "threads = [threading.Thread(target=lambda: [compute(i) for i in range(500)]) for _ in range(4)]\n"
                  "[thread.start() for thread in threads]")
        self.assertEqual(self.command("/usr/bin/python3", "-c", script).stderr, "")
        self.assert_counts(self.report(), {("<outside>", "compute"): 2000, ("compute", "triple"): 2000})


add_tests(Loading, Loading.check_reuse, {"reuse by instrumented": (PLUGIN, PLUGIN), "reuse by plain": (None, None),
                                         "reuse by both": (PLUGIN, None)})
