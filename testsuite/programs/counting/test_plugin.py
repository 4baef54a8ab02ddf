"""What the plugin does to a build, and what it says when it can't."""
import pathlib
import re
import shutil

from harness import ABSENT, CC, PLUGIN, SOURCES, SPECS, ProgramTest, add_tests, binutil, native_only, needs, x86_only

LOADER = pathlib.Path(PLUGIN.split("=", 1)[1])


class Diagnostics(ProgramTest):
    def refusal(self, *flags):
        errors = self.command(*CC, *flags, "-c", SOURCES / "simple.c", status=1).stderr
        self.assertNotIn("internal compiler error", errors)
        return errors

    def test_an_unknown_argument(self):
        for flags in (PLUGIN, SPECS):
            self.assertRegex(self.refusal(flags, "-fplugin-arg-arctally-fast"), "unknown option.*arctally-fast.*takes only")
        self.assertIn("needs a file", self.refusal(PLUGIN, "-fplugin-arg-arctally-runtime"))

    def test_a_compiler_that_it_was_not_built_for(self):
        shutil.copy(LOADER, self.folder)
        (self.folder / "x86_64").mkdir()
        self.write("x86_64/gcc-4.9.0.so", "")
        self.assertRegex(self.refusal("-fplugin=./arctally.so"), "not built for this compiler.*gcc-4.9.0.*configure")

    def test_lto_without_the_plugin_at_link_time_says_so(self):
        self.build("-flto", "-c", "simple.c", output="simple.o", flags=PLUGIN)
        self.assertIn("not instrumented", self.build("-flto", "simple.o", flags=None).stderr)
        self.assertEqual(self.build("-flto", "simple.o").stderr, "")

    def test_a_static_link_without_the_runtime_says_so(self):
        self.require_flags("-static")
        self.assertEqual(self.build("-static", "simple.c", flags=PLUGIN).stderr, "")
        self.assertIn("$(arctally flags)", self.run_program().stderr)

    def test_a_missing_runtime_says_so(self):
        self.build("observer.c", "-pthread", "-fplugin-arg-arctally-runtime=/nowhere/runtime.so", flags=PLUGIN)
        result = self.run_program(status=42)
        self.assertEqual(result.stderr, "arctally: not profiling: cannot load /nowhere/runtime.so\n")
        self.assertIn("errno: 0\ndlerror: 0\n", result.stdout)

    @x86_only
    def test_code_that_cannot_be_instrumented_says_so_and_compiles(self):
        self.write("small.c", "int f(int x) { return x + 1; }")
        for option in ("-m32", "-ffixed-r11"):
            self.assertIn("does not instrument", self.build("-Werror", option, "-c", "small.c").stderr)


class Harmless(ProgramTest):
    def dynamic_interface(self, name):
        symbols = self.command(binutil("nm"), "-D", "--defined-only", name).stdout
        tags = self.command(binutil("readelf"), "-d", name).stdout
        return re.findall(r" (\S+)\n", symbols), re.findall(r"\((?:NEEDED|RUNPATH|RPATH|TEXTREL|FLAGS)\).*", tags)

    def check_library_interface(self, linker):
        self.require_flags(f"-fuse-ld={linker}")
        options = ["module.c", f"-fuse-ld={linker}", "-Wl,-z,defs,--fatal-warnings"]
        self.library(*options, output="plain.so", flags=None)
        self.library(*options, output="profiled.so")
        self.assertEqual(self.dynamic_interface("profiled.so"), self.dynamic_interface("plain.so"))

    def test_the_compiled_code_is_the_same_but_for_the_hooks(self):
        def instructions(flags):
            self.build("-S", "-fno-ipa-ra", "simple.c", output="simple.s", flags=flags)
            text = (self.folder / "simple.s").read_text().split(".pushsection")[0].split("\t.ident")[0]
            return [line for line in text.splitlines() if re.match(r"\t(call|jmp|bl?|ret|push|stp)\b", line)
                    and "arctally" not in line]

        self.assertEqual(instructions(PLUGIN), instructions(None))

    def test_flags_given_twice_instrument_once(self):
        self.build("simple.c", SPECS, PLUGIN)
        self.run_program()
        self.assert_counts(self.report(), {"work": 10})

    def test_other_uses_of_the_compiler_still_work(self):
        self.write("data.c", "const int table[] = {1, 2};")
        self.write("header.h", "static inline int f(void) { return 1; }")
        for arguments in (["-E", "simple.c"], ["-fsyntax-only", "simple.c"], ["-c", "data.c"], ["-xc-header", "header.h"],
                          ["-r", "simple.c"], ["-shared", "-nostdlib", "-fPIC", "module.c"]):
            self.assertEqual(self.build(*arguments, output="result").stderr, "")

    def test_functions_that_ask_to_be_left_alone(self):
        self.write("skip.c", """
            __attribute__((noipa)) static int counted(int x) { return x + 1; }
            __attribute__((noipa, no_profile_instrument_function)) int skipped(int x) { return counted(x) + 1; }
            int main(void) { return skipped(0) != 2; }""")
        self.build("skip.c")
        self.run_program()
        self.assert_counts(self.report(), {("<outside>", "counted"): 1, ("main", "skipped"): 1})

    @x86_only
    def test_a_static_function_that_is_called_behind_the_compilers_back(self):
        """As a debugger does, with nothing of use in r11."""
        self.write("hidden.c", """
            __attribute__((noipa)) static int leaf(int x) { return x + 1; }
            __attribute__((noipa)) static int twice(int x) { return leaf(x) + leaf(x); }
            __attribute__((noipa)) static int deep(int x) { return x ? deep(x - 1) * deep(x - 1) % 7 : twice(x); }
            int in_view(int x) { return deep(x); }""")
        self.write("caller.c", """
            int twice(int), deep(int);
            #define CALL(function) ({ __asm__ volatile("xorl %%r11d, %%r11d" ::: "r11"); function(3); })
            int main(void) { return CALL(twice) + CALL(deep) != 8 + 4; }""")
        self.build("-c", "hidden.c", output="hidden.o")
        self.command(binutil("objcopy"), "--globalize-symbol=twice", "--globalize-symbol=deep", "hidden.o")
        self.build("-c", "caller.c", output="caller.o", flags=None)
        self.build("hidden.o", "caller.o")
        self.run_program()
        self.assert_counts(self.report(), {("deep", "deep"): 14, ("deep", "twice"): 8, ("twice", "leaf"): 18})

    def test_the_program_sees_nothing(self):
        def observed(flags):
            self.build("observer.c", "-pthread", flags=flags)
            result = self.run_program(status=42)
            return result.stdout, result.stderr

        plain = observed(None)
        self.assertEqual(observed(PLUGIN), plain)
        self.assertEqual(observed(SPECS), plain)

    def test_the_programs_own_libc_functions_are_not_called(self):
        expected = {"malloc": 5, "calloc": ABSENT, "realloc": ABSENT, "free": 5, "take": 5, "strlen": 5, "open": ABSENT, "write": ABSENT,
                    "getenv": ABSENT}
        self.build("own_libc.c", "-fno-builtin")
        self.run_program()
        self.assert_counts(self.report(), expected)

        # With one flag the loader calls malloc, which main notices; those calls are left out.
        self.build("own_libc.c", "-fno-builtin", flags=PLUGIN)
        self.run_program(status=1)
        self.assert_counts(self.report(), expected)

    def check_sanitizer(self, name):
        self.require_flags(f"-fsanitize={name}")
        for flags in (PLUGIN, SPECS):
            self.build("threads.c", "-pthread", f"-fsanitize={name}", flags=flags)
            self.assertEqual(self.run_program("sixty_four_at_once", 20000).stderr, "")
            self.assert_counts(self.report(), {"direct": 1280000, "pointed_at": 1280000})

    def test_address_sanitizer(self):
        self.check_sanitizer("address")

    def test_thread_sanitizer(self):
        self.check_sanitizer("thread")

    def test_profile_guided_optimization(self):
        for option in ("-fprofile-generate", "-fprofile-use"):
            self.assertEqual(self.build("simple.c", option, "-Werror").stderr, "")
            self.run_program(1000)
            self.assert_counts(self.report(), {("work", "helper"): 2000})

    @native_only
    @needs("valgrind")
    def test_memcheck_finds_nothing(self):
        self.build("processes.c")
        self.command("valgrind", "-q", "--error-exitcode=9", "./prog", "racing_forks", 1000, env={"ARCTALLY_SIGNAL": "none"})
        self.assert_counts(self.report(), {"pointed_at": 5000})


add_tests(Harmless, Harmless.check_library_interface,
          {f"a library exports and needs the same with {linker}": (linker,) for linker in ("bfd", "gold", "lld")})
