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


add_tests(TailCalls, TailCalls.check_chains_and_pointers,
          {f"chains {flags}": flags.split() for flags in ("-O2", "-O2 -g", "-Os", "-O2 -flto", "-O2 -fPIC -fno-plt")})
