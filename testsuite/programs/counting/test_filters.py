"""Choosing what to count: rules as arguments and in files, and the filter that a report writes."""
import re

from harness import CC, FC, PLUGIN, SOURCES, SPECS, UNCOUNTED, ProgramTest, add_tests, needs
from test_source_mode import SHAPES, SOURCE

ARGUMENT = "-fplugin-arg-arctally-"
MAIN = """
    #include "keep.h"
    int tiny(int), big(int), vendored(int);
    __attribute__((noinline)) static int cloned(int x, int unused, int factor) { return tiny(x) * factor; }
    int main(void) {
        int (*volatile pointer)(int) = tiny, n = 0;
        for (int i = 0; i < 1000; i++)
            n += tiny(i) + pointer(i) + cloned(i, i, 3);
        for (int i = 0; i < 10; i++)
            n += big(i) + vendored(i);
        return n == 0;
    }"""
PARTS = """
    #include "keep.h"
    static volatile int sink;
    __attribute__((noinline)) static int leaf(int x) { return sink = x; }
    KEEP int tiny(int x) { return x % 100 ? x : leaf(x); }
    #define TEN(step) step step step step step step step step step step
    KEEP int big(int x) { TEN(TEN(sink += x;)) return leaf(x); }"""
VENDORED = "int big(int); __attribute__((noipa)) int vendored(int x) { return big(x) + 1; }"
FILES = ["main.c", "parts.c", "vendor/lib/code.c"]
ALL = {"main": 1, "tiny": 3000, "cloned": 1000, "leaf": 50, "big": 20, "vendored": 10}


class Case(ProgramTest):
    def setUp(self):
        super().setUp()
        (self.folder / "vendor/lib").mkdir(parents=True)
        for name, text in zip(FILES, (MAIN, PARTS, VENDORED)):
            self.write(name, text)

    def profile(self, *arguments, **options):
        self.assertEqual(self.build(*arguments, **options).stderr, "")
        self.run_program()
        return self.report()


class Rules(Case):
    def check(self, rules, excluded, arcs, *options):
        report = self.profile(*FILES, *(ARGUMENT + rule for rule in rules.split()), *options)
        self.assert_counts(report, {**ALL, **dict.fromkeys(excluded.split(), UNCOUNTED), **arcs})

    def test_the_plugin_flag_and_gprof(self):
        expected = {"tiny": UNCOUNTED, ("<outside>", "leaf"): 30, ("big", "leaf"): 20, "cloned": 1000}
        self.assert_counts(self.profile(*FILES, ARGUMENT + "exclude-function=tiny", flags=PLUGIN), expected)
        self.assert_counts(self.gprof(), expected)

    def test_neither_side_of_an_excluded_call_has_a_hook(self):
        self.write("call.c", "int tiny(int); int caller(int x) { return tiny(tiny(x)) + 1; }")

        def code(source, function, *options, flags=SPECS):
            self.build("-S", "-fno-ipa-ra", source, *options, output="code.s", flags=flags)
            text = (self.folder / "code.s").read_text().split(f"\n{function}:")[1].split(".cfi_endproc")[0]
            return [re.sub(r"\.L\d+", "", line) for line in text.splitlines() if re.match(r"\t[a-z]", line)]

        rule = ARGUMENT + "exclude-function=tiny"
        self.assertEqual(code("parts.c", "tiny", rule), code("parts.c", "tiny", flags=None))
        self.write("no_call.c", "int caller(int x) { return x; }")
        entry_hook = len(code("no_call.c", "caller")) - len(code("no_call.c", "caller", flags=None))
        for options in ([], ["-fPIC", "-fno-plt"]):
            self.assertEqual(len(code("call.c", "caller", rule, *options)),
                             len(code("call.c", "caller", *options, flags=None)) + entry_hook)

    def test_lto_takes_the_rules_from_either_step(self):
        rules = [ARGUMENT + "exclude-function=tiny", ARGUMENT + "exclude-file=vendor"]
        for compiling, linking in ((rules, []), ([], rules)):
            self.command(*CC, "-O2", "-flto", SPECS, *compiling, "-c", *FILES)
            self.build("main.o", "parts.o", "code.o", "-flto", "-flto-partition=max", *linking)
            self.run_program()
            self.assert_counts(self.report(), {**ALL, "tiny": UNCOUNTED, "vendored": UNCOUNTED, ("<outside>", "leaf"): 30})

    def test_a_file_built_without_the_filter(self):
        self.build("-c", "main.c", output="main.o")
        report = self.profile("main.o", *FILES[1:], ARGUMENT + "exclude-function=tiny")
        self.assert_counts(report, {**ALL, "tiny": UNCOUNTED})

    def test_an_excluded_function_is_not_merged_with_a_counted_one(self):
        self.write("same.c", """
            static volatile int sink;
            __attribute__((noinline)) static void left(void) { sink++; }
            __attribute__((noinline)) static void right(void) { sink++; }
            int main(void) { left(); right(); right(); }""")
        for name, expected in {"left": {"left": UNCOUNTED, "right": 2}, "right": {"left": 1, "right": UNCOUNTED}}.items():
            self.assert_counts(self.profile("same.c", ARGUMENT + "exclude-function=" + name), expected)

    def test_cxx_names(self):
        self.write("rules", """
            exclude function shapes::twice
            exclude function shapes::Square::Square
            exclude function shapes::Square::area() const
            exclude function shapes::Square::scaled(int const\\*) const
            exclude function _ZN6shapes4cubeEi
            exclude system-headers""")
        report = self.profile(*SHAPES, SOURCE, ARGUMENT + "filter=rules")
        self.assert_counts(report, {
            "shapes::twice<int>": UNCOUNTED, "shapes::Square::Square": UNCOUNTED, "shapes::Square::area": UNCOUNTED,
            "shapes::cube": UNCOUNTED,
            "shapes::Square::scaled": 10, "shapes::Square::~Square": 22, ("main", "shapes::Square::edge"): 10})
        self.assertEqual([row["name"] for row in report.data["functions"]
                          if row["calls"] and re.search(r"std::(vector|map|_Rb_tree<|sort)", row["name"])], [])

    @needs(FC[0])
    def test_fortran(self):
        self.write("sums.f90", """
            program sums
              do i = 1, 5
                call kept(i); call dropped(i)
              end do
            end program
            subroutine kept(i); end subroutine
            subroutine dropped(i); end subroutine""")
        self.assert_counts(self.profile("sums.f90", SOURCE, ARGUMENT + "exclude-function=dropped_"),
                           {"kept_": 5, "dropped_": UNCOUNTED})

    def test_other_uses_of_the_compiler_take_the_arguments(self):
        self.write("empty.S", "")
        for arguments in (["-E", "main.c"], ["-fsyntax-only", "main.c"], ["-c", "empty.S"], ["-c", "-save-temps", "main.c"]):
            self.assertEqual(self.build(*arguments, SOURCE, ARGUMENT + "exclude-function=tiny").stderr, "")


CASES = {
    "a function": ("exclude-function=tiny", "tiny", {("<outside>", "leaf"): 30, ("big", "leaf"): 20}),
    "a glob and a clone": ("exclude-function=c?on*", "cloned", {("<outside>", "tiny"): 1000, ("main", "tiny"): 2000}),
    "a folder": ("exclude-file=vendor/", "vendored", {("<outside>", "big"): 10, ("main", "big"): 10}),
    "a file": ("exclude-file=part?.c", "tiny big leaf", {("main", "vendored"): 10}),
    "only some files": ("include-file=main.c include-file=parts.c", "vendored", {("cloned", "tiny"): 1000}),
    "only some functions": ("include-function=big include-function=leaf", "main tiny cloned vendored",
                            {("<outside>", "big"): 20, ("big", "leaf"): 20}),
    "size": ("exclude-smaller-than=12", "tiny cloned leaf vendored", {("main", "big"): 10, ("<outside>", "big"): 10}),
    "the last rule wins": ("exclude-function=* include-file=parts.c include-function=main exclude-function=big",
                           "cloned big vendored", {("main", "tiny"): 2000, ("tiny", "leaf"): 30}),
}
add_tests(Rules, Rules.check, {f"{name} {level}": (*case, level) for name, case in CASES.items() for level in ("-O2", "-flto")})


class Files(Case):
    def refusal(self, argument):
        errors = self.build("-c", "main.c", ARGUMENT + argument, status=1).stderr
        self.assertNotIn("internal compiler error", errors)
        return errors

    def test_a_file_as_editors_save_it(self):
        (self.folder / "my rules").write_bytes(
            b'\xef\xbb\xbfexclude function tiny\r\n\r\n  # a comment\r\n\texclude\tfile  "vendor/*"  # another\r\n'
            b"exclude function \xc2\xa0cloned")
        self.assert_counts(self.profile(*FILES, ARGUMENT + "filter=my rules"),
                           {**ALL, "tiny": UNCOUNTED, "vendored": UNCOUNTED, "cloned": UNCOUNTED})

    def test_a_bad_line_is_named(self):
        for line, cause in {"exlude function f": "a rule is", "tiny": "a rule is", "exclude function": "needs a name",
                            "exclude smaller-than ten": "needs a number", "exclude system-headers too": "no value",
                            "exclude function f, g": "one function"}.items():
            self.write("rules", f"# first\r\n\r\n{line}\r\n")
            self.assertRegex(self.refusal("filter=rules"), f"rules:3: '{line}': .*{cause}")
        self.write("rules", "exclude function \x1b[2J")
        self.assertIn("rules:1: 'exclude function ?[2J'", self.refusal("filter=rules"))

    def test_a_file_that_cannot_be_read_is_named(self):
        (self.folder / "wide").write_text("exclude function f\n", encoding="utf-16")
        for name, cause in {"missing": "No such file", "vendor": "directory", "wide": "UTF-8"}.items():
            self.assertRegex(self.refusal("filter=" + name), f"{name}: cannot read.*{cause}")

    def test_a_bad_argument_is_named(self):
        for argument in ("mode=fast", "mode", "filter", "exclude-function", "exclude-smaller-than=-1", "exclude=f",
                         "exclude-system-headers=no", "dormant=1"):
            self.assertIn(f"'{ARGUMENT}{argument}'", self.refusal(argument))


class Written(Case):
    def round_trip(self, sources, *options):
        """Returns the second report, having checked that it lacks the promised number of calls."""
        before = self.profile(*sources)
        summary = self.arctally("report", "--write-filter", "hot.filter", *options).stdout
        after = self.profile(*sources, ARGUMENT + "filter=hot.filter")
        total, left = sum(before.calls.counted().values()), sum(after.calls.counted().values())
        self.assertIn(f"{100 * (total - left) / total:.1f}% of the calls ({total - left} of {total})", summary)
        return after

    def test_c(self):
        self.assert_counts(self.round_trip(FILES), {**ALL, "tiny": UNCOUNTED, "cloned": UNCOUNTED})

    def test_a_large_function_stays(self):
        self.assert_counts(self.round_trip(FILES, "--min-calls", 20), {**ALL, "tiny": UNCOUNTED, "cloned": UNCOUNTED, "leaf": UNCOUNTED})

    def test_cxx(self):
        after = self.round_trip([*SHAPES, SOURCE], "--min-calls", 10)
        self.assert_counts(after, {"shapes::Square::Square": UNCOUNTED, "shapes::Square::scaled": UNCOUNTED, "main": 1})

    def test_nothing_is_hot(self):
        self.assert_counts(self.round_trip(FILES, "--min-calls", 5000), ALL)

    def test_misuse(self):
        self.profile(SOURCES / "simple.c")
        self.assertIn("--write-filter", self.arctally("report", "--min-calls", 5, status=2).stderr)
        self.assertIn("nowhere/f", self.arctally("report", "--write-filter", "nowhere/f", status=1).stderr)
