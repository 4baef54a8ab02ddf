"""Functions that leave by a tail call keep their callees' time."""
import re

from harness import ProgramTest, add_tests, native_only

COMMON = """
    volatile int after;
    KEEP void work(int ms) { SPIN(ms); }
"""


class TailCalls(ProgramTest):
    def profile(self, text, *flags, options=()):
        self.build(self.source(COMMON + text), *flags)
        self.run_program()
        return self.report(*options)

    def assert_totals(self, report, expected, estimated=()):
        for name, share in expected.items():
            self.assertAlmostEqual(report.total[name], share, delta=6, msg=name)
        self.assertEqual({row["name"] for row in report.data["functions"] if "estimated_seconds" in row}, set(estimated))
        self.assertAlmostEqual(sum(report.share.values()), 100, places=2)
        self.assertEqual([note for note in report.data["notes"] if "tail" in note], [])

    def check_chains_and_pointers(self, *flags):
        self.require_flags(*flags)
        report = self.profile("""
            KEEP void third(void) { work(300); }
            void (*volatile next)(void) = third;
            KEEP void second(void) { next(); }
            KEEP void first(void) { second(); }
            KEEP void other(void) { work(100); }
            void (*volatile start)(void) = first;
            int main(void) { start(); other(); work(100); return after; }
            """, *flags)
        self.assert_totals(report, {"first": 60, "second": 60, "third": 60, "other": 20, "work": 100})
        self.assertAlmostEqual(report.arc_share["main", "work"], 20, delta=6)
        self.assertAlmostEqual(report.arc_share["second", "third"], 60, delta=6)

    def test_several_ways_share_by_their_counts_and_are_marked(self):
        report = self.profile("""
            KEEP void often(void) { work(10); }
            KEEP void seldom(void) { work(10); }
            KEEP void choose(int i) { if (i % 4) often(); else seldom(); }
            int main(void) { for (int i = 0; i < 40; i++) choose(i); return after; }
            """)
        self.assert_totals(report, {"choose": 100, "often": 75, "seldom": 25}, ["often", "seldom"])
        table = self.arctally("report").stdout
        self.assertEqual(re.findall(r"\?\d.* (\w+)$", table, re.M), ["often", "seldom"])
        self.assertIn("? is estimated", table)
        self.assertRegex(self.arctally("graph", "work").stdout, r" 30 +\?0\.\d+ .* often\n")

    def test_a_pointer_that_is_handed_on_is_matched_by_its_count(self):
        report = self.profile("""
            static volatile int milliseconds;
            KEEP void often(void) { work(milliseconds); }
            KEEP void seldom(void) { work(milliseconds); }
            KEEP void run(void (*callback)(void)) { callback(); after++; }
            KEEP void protect(void (*callback)(void)) { run(callback); after++; }
            int main(void) {
                milliseconds = 20;
                for (volatile int i = 0; i < 7; i++) protect(often);
                milliseconds = 280;
                for (volatile int i = 0; i < 2; i++) protect(seldom);
                return !after;
            }""")
        self.assert_totals(report, {"run": 100, "seldom": 80, "often": 20}, ["seldom", "often"])

    def test_an_ordinary_call_is_no_way(self):
        self.assert_totals(self.profile("""
            KEEP void stays(void) { work(100); after++; }
            KEEP void leaves(void) { work(300); }
            void (*volatile both[])(void) = {stays, leaves};
            int main(void) { for (volatile int i = 0; i < 2; i++) both[i](); return 0; }
            """), {"stays": 25, "leaves": 75})

    def test_a_cycle(self):
        self.assert_totals(self.profile("""
            void odd(int);
            KEEP void even(int n) { if (n) odd(n - 1); else work(300); }
            KEEP void odd(int n) { even(n - 1); }
            int main(void) { odd(1001); return after; }
            """), {"odd": 100, "even": 100})

    def test_from_plain_code(self):
        self.assert_totals(self.profile("""
            KEEP void *finish(void) { SPIN(300); return 0; }
            KEEP void *start(void *unused) { return finish(); }
            int main(void) { pthread_t t; pthread_create(&t, 0, start, 0); pthread_join(t, 0); work(100); return after; }
            """, "-pthread"), {"start": 75, "finish": 75})

    @native_only
    def test_into_plain_code_that_goes_on_by_its_own(self):
        self.write("plain.c", '#include "keep.h"\n#include "spin.h"\n'
                   "KEEP static void inner(void) { SPIN(300); }\nvoid outer(void) { inner(); }\n")
        self.library("plain.c", output="plain.so", flags=None)
        self.assert_totals(self.profile("""
            void outer(void);
            KEEP void wrapper(void) { outer(); }
            int main(void) { wrapper(); work(100); return after; }
            """, "./plain.so"), {"wrapper": 75, "inner": 75})

    def test_an_inlined_function_that_makes_the_call(self):
        self.assert_totals(self.profile("""
            static inline __attribute__((always_inline)) void helper(void) { work(300); }
            KEEP void leaves(void) { helper(); }
            int main(void) { leaves(); work(100); return after; }
            """, "-g", options=["--inline"]), {"leaves": 75, "helper": 75})

    def test_a_threaded_interpreter(self):
        handlers = "".join(f"KEEP void op{i}(unsigned n) {{ after += {i}; if (n) table[n * 2654435761u >> 25](n - 1); }}\n"
                           for i in range(128))
        report = self.profile("void (*table[128])(unsigned);\n" + handlers + f"""
            KEEP void run(void) {{ table[0](30000000); }}
            void (*table[128])(unsigned) = {{{", ".join(f"op{i}" for i in range(128))}}};
            int main(void) {{ run(); return !after; }}
            """)
        self.assertGreater(report.total["run"], 90)


@native_only
class PlainTailCalls(ProgramTest):
    """All the spinning is in one function, so each function on the way to it has at least that one's samples."""

    PLAIN = """#include "keep.h"
        #include "spin.h"
        volatile int count;
        KEEP static void inner(void) { SPIN(100); }
        void outer(void) { inner(); }
        void idle(void) { count++; }
        void apply(void (*callback)(void)) { callback(); }
        """
    DECLARATIONS = "void outer(void), idle(void), apply(void (*)(void));\n"

    def profile(self, text, *flags, is_shared=True):
        self.write("plain.c", self.PLAIN)
        if is_shared:
            self.library("plain.c", output="plain.so", flags=None)
        else:
            self.build("plain.c", "-c", output="plain.o", flags=None)
        self.build(self.source(COMMON + self.DECLARATIONS + text), "./plain.so" if is_shared else "plain.o", *flags)
        self.run_program()
        report = self.report()
        self.assertEqual([row["name"] for row in report.data["functions"] if "estimated_seconds" in row], [])
        return report

    def assert_stack(self, *names):
        """The time of the last function is all under this one stack."""
        stacks = [line.rsplit(" ", 1)[0].split(";") for line in self.arctally("export", "-f", "folded").stdout.splitlines()]
        self.assertEqual({tuple(stack[stack.index("main"):stack.index(names[-1]) + 1]) for stack in stacks if names[-1] in stack},
                         {names})

    def check_a_direct_call(self, flags, is_shared):
        report = self.profile("int main(void) { idle(); outer(); idle(); return after; }", *flags, is_shared=is_shared)
        self.assert_stack("main", "outer", "inner")
        self.assertGreaterEqual(report.total["outer"], report.total["inner"])
        self.assert_counts(report, {"outer": 1, "idle": 2})

    def test_after_an_instrumented_tail_call(self):
        self.profile("KEEP void wrapper(void) { outer(); }\nint main(void) { wrapper(); return after; }")
        self.assert_stack("main", "wrapper", "outer", "inner")

    def test_a_pointer_with_one_plain_target(self):
        self.profile("""
            KEEP void own(void) { after = 0; }
            void (*volatile targets[])(void) = {own, outer, own};
            int main(void) { for (volatile int i = 0; i < 3; i++) targets[i](); return after; }
            """)
        self.assert_stack("main", "outer", "inner")

    def test_a_pointer_with_two_plain_targets_blames_neither(self):
        self.profile("""
            void (*volatile targets[])(void) = {idle, outer, idle};
            int main(void) { for (volatile int i = 0; i < 3; i++) targets[i](); return after; }
            """)
        self.assert_stack("main", "inner")

    def test_back_into_instrumented_code(self):
        self.profile("KEEP void callback(void) { work(100); }\nint main(void) { apply(callback); return after; }")
        self.assert_stack("main", "apply", "callback", "work")

    def test_the_call_of_an_excluded_function_is_not_its_neighbours(self):
        self.profile("KEEP void hidden(void) { SPIN(100); }\nint main(void) { idle(); hidden(); return after; }",
                     "-fplugin-arg-arctally-exclude-function=hidden")
        self.assert_stack("main", "hidden")


add_tests(PlainTailCalls, PlainTailCalls.check_a_direct_call, {
    "a call through the PLT": ([], True), "a call through the GOT": (["-fno-plt"], True), "a call within the module": ([], False)})
add_tests(TailCalls, TailCalls.check_chains_and_pointers,
          {f"chains {flags}": flags.split() for flags in ("-O2", "-O2 -g", "-Os", "-O2 -flto", "-O2 -fPIC -fno-plt")})
