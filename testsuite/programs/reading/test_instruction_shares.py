"""Instructions by caller, and the gate's look at plain code. Expected shares follow from the programs' loops."""
import re

from harness import ProgramTest, native_only, needs

BLOCKS = "-fplugin-arg-arctally-mode=blocks"
LOOP = "static volatile long sum; KEEP void loop(long n) { while (n--) sum += n; }\n"
AFTER = '__asm__ volatile("");'


@native_only
class Shares(ProgramTest):
    def totals(self, *arguments):
        data = self.report(*arguments).data
        return data["instructions"], {row["name"]: row for row in data["functions"]}

    def test_totals_are_exact_along_single_callers_with_no_sample(self):
        self.build(self.source(LOOP + f"""KEEP void inner(int depth) {{ if (depth) inner(depth - 1); else loop(1000); {AFTER} }}
            KEEP void outer(void) {{ inner(5); {AFTER} }}
            KEEP void aside(void) {{ sum++; }}
            int main(void) {{ outer(); aside(); }}"""), "-g", BLOCKS)
        self.run_program(env={"ARCTALLY_SIGNAL": "none"})
        whole, rows = self.totals()
        for name, below in ("inner", ["loop"]), ("outer", ["inner", "loop"]), ("aside", []):
            self.assertEqual(rows[name]["total_instructions"], sum(rows[other]["instructions"] for other in [name, *below]))
            self.assertNotIn("estimated_instructions", rows[name])
        self.assertEqual(rows["main"]["total_instructions"], whole)
        stacks = dict(line.split() for line in self.arctally("export", "-f", "folded", "--metric", "instructions").stdout.splitlines())
        self.assertEqual((int(stacks["main;outer;inner;loop"]), sum(map(int, stacks.values()))), (rows["loop"]["instructions"], whole))

    def helper_with_two_callers(self):
        self.build(self.source(LOOP + f"""#include <arctally.h>
            KEEP void often(void) {{ loop(1); {AFTER} }}
            KEEP void seldom(void) {{ loop(400000000); {AFTER} }}
            int main(void) {{
                arctally_region_begin("small");
                for (int i = 0; i < 10000; i++) often();
                arctally_region_end();
                seldom();
            }}"""), "-g", BLOCKS)
        self.arctally("record", "./prog")

    def test_a_helpers_work_goes_to_who_needs_it_and_not_to_who_calls_most(self):
        self.helper_with_two_callers()
        whole, rows = self.totals()
        self.assertGreater(rows["seldom"]["total_instructions"], 0.9 * whole)
        self.assertTrue(rows["seldom"]["estimated_instructions"])
        self.assertRegex(self.arctally("graph", "loop").stdout, r"\?(9\d|100)\.\d .* seldom\n")
        _, rows = self.totals("--region", "small")
        self.assertEqual(rows["often"]["total_instructions"], rows["often"]["instructions"] + rows["loop"]["instructions"])

    def test_a_filter_of_samples_moves_no_instructions(self):
        def totals(*arguments):
            return {row["name"]: row["total_instructions"] for row in self.report(*arguments, warnings=True).data["functions"]}

        self.helper_with_two_callers()
        whole = totals()
        for arguments in ("--until", "0.001"), ("--ignore", "seldom"), ("--focus", "seldom"):
            part = totals(*arguments)
            self.assertEqual(part, {name: whole[name] for name in part}, arguments)

    def test_time_in_plain_code_draws_no_instructions_to_its_stack(self):
        self.build(self.source(LOOP + f"""#include <string.h>
            static char text[1 << 26];
            KEEP void step(size_t length) {{ sum += (long)strnlen(text, length); }}
            KEEP void waits(void) {{ for (int i = 0; i < 10; i++) step(sizeof text); }}
            KEEP void hurries(void) {{ for (int i = 0; i < 30; i++) step(1); }}
            int main(void) {{ memset(text, 'x', sizeof text); waits(); hurries(); {AFTER} }}"""), "-g", BLOCKS)
        self.arctally("record", "./prog")
        _, rows = self.totals()
        share = (rows["hurries"]["total_instructions"] - rows["hurries"]["instructions"]) / rows["step"]["instructions"]
        self.assertGreater(share, 0.5)

    def test_with_no_sample_each_of_many_callers_has_its_calls_worth(self):
        callers = range(1, 41)
        self.build(self.source("static volatile long sum; KEEP void step(void) { sum++; }\n" + "".join(
            f"KEEP void from_{n}(void) {{ for (int i = 0; i < {n}; i++) step(); {AFTER} }}\n" for n in callers
        ) + f"int main(void) {{ {''.join(f'from_{n}();' for n in callers)} }}"), "-g", BLOCKS)
        self.run_program(env={"ARCTALLY_SIGNAL": "none"})
        _, rows = self.totals()
        each = rows["step"]["instructions"] // sum(callers)
        self.assertEqual([rows[f"from_{n}"]["total_instructions"] - rows[f"from_{n}"]["instructions"] for n in callers],
                         [n * each for n in callers])

    def test_work_follows_the_samples_down_to_functions_that_have_none(self):
        """`rare` runs once for each million rounds, so `seldom` has all of its calls."""
        self.build(self.source(f"""static volatile long sum;
            KEEP void rare(void) {{ sum++; }}
            KEEP void loop(long n) {{ while (n--) if (sum += n, n % 1000000 == 999999) rare(); }}
            KEEP void wrapper(long n) {{ loop(n); {AFTER} }}
            KEEP void often(void) {{ for (int i = 0; i < 99; i++) wrapper(1); }}
            KEEP void seldom(void) {{ wrapper(400000000); {AFTER} }}
            int main(void) {{ often(); seldom(); {AFTER} }}"""), "-g", BLOCKS)
        self.arctally("record", "./prog")
        stacks = [line.split() for line in self.arctally("export", "-f", "folded", "--metric", "instructions").stdout.splitlines()]
        _, rows = self.totals()
        for way, name in ("seldom;wrapper;loop;rare", "rare"), ("often;wrapper", "wrapper"):
            self.assertGreater(sum(int(count) for stack, count in stacks if stack.endswith(way)), 0.9 * rows[name]["instructions"])

    @needs("callgrind_annotate")
    def test_callgrinds_reader_adds_them_up(self):
        self.helper_with_two_callers()
        self.arctally("export", "-f", "callgrind", "-o", "out")
        table = self.command("callgrind_annotate", "--inclusive=yes", "--auto=no", "--threshold=100", "--show=Ir", "--sort=Ir", "out")
        shares = {name: float(share) for share, name in re.findall(r"\( *([\d.]+)%\) .*:(\w+) ", table.stdout)}
        self.assertGreater(min(shares["main"], shares["seldom"]), 90)

    def test_a_failing_gate_shows_the_way_to_the_growth(self):
        self.build(self.source(LOOP + f"""KEEP void parse(long n) {{ loop(n); {AFTER} }}
            int main(int argc, char **argv) {{ parse(1000 * argc); }}"""), "-g", BLOCKS)
        self.arctally("record", "-o", "before", "./prog")
        self.arctally("record", "-o", "after", "./prog", "more")
        self.assertIn("the way there: main > parse > loop", self.arctally("diff", "--fail-over", 2, "before", "after", status=1).stderr)

    def test_the_way_is_the_one_that_grew_and_not_the_busiest(self):
        self.build(self.source(LOOP + f"""KEEP void unchanged(void) {{ for (int i = 0; i < 100; i++) loop(10); {AFTER} }}
            KEEP void grown(int n) {{ while (n--) loop(10); {AFTER} }}
            int main(int argc, char **argv) {{ unchanged(); grown(10 * argc); }}"""), "-g", BLOCKS)
        self.arctally("record", "-o", "before", "./prog", env={"ARCTALLY_SIGNAL": "none"})
        self.arctally("record", "-o", "after", "./prog", "more", env={"ARCTALLY_SIGNAL": "none"})
        self.assertIn("the likely way there: main > grown > loop",
                      self.arctally("diff", "--fail-over", 2, "before", "after", status=1).stderr)

    def test_the_gate_does_not_pass_time_that_has_grown_in_plain_code(self):
        self.library(self.source("void plain(int ms) { if (ms) SPIN(ms); }", "plain.c"), output="libplain.so", flags=None)
        self.build(self.source(LOOP + f"""void plain(int);
            KEEP void step(int ms) {{ plain(ms); {AFTER} }}
            int main(int argc, char **argv) {{ loop(100000); step(argc > 1 ? 800 : 0); }}"""), "-g", BLOCKS, "./libplain.so")
        for name, *arguments in ["quick"], ["slow", "x"], ["again", "x"]:
            self.arctally("record", "-o", name, "./prog", *arguments)
        self.assertRegex(self.arctally("diff", "--fail-over", 2, "quick", "slow", status=1).stderr,
                         r"time in libplain.so, .* most in plain under step\n.*not passed")
        comment = self.arctally("diff", "--fail-over", 2, "--format", "markdown", "quick", "slow", status=1).stdout
        self.assertIn("Failed: work grew", comment)
        self.arctally("diff", "--fail-over", 2, "slow", "again")
        self.arctally("diff", "--fail-over", 2, "slow", "quick")
