"""The marks of numbers that are only lower bounds. Nothing is sampled here, so every time is zero."""
from report_case import ReportCase

PARTIAL_COUNT = "> before a count: it holds only the calls from instrumented code\n"
NO_SAMPLE = "> before a zero time: it ran, but no sample fell there\n"


class LowerBounds(ReportCase):
    def setUp(self):
        super().setUp()
        self.environment["ARCTALLY_SIGNAL"] = "none"
        self.build(self.source("""
            KEEP void own(void) { getppid(); asm(""); }
            KEEP void rare(void) { asm(""); }
            int main(int count, char **words) {
                for (volatile int i = 0; i < 7; i++) own();
                if (count > 1) rare();
                return 0;
            }"""))
        self.run_program("rare")
        self.run_program()

    def test_the_table_marks_them_and_explains_each_once(self):
        table = self.output("report")
        self.assertRegex(table, r"\n *>0\.0 +>0\.000 +>0\.0 +>0\.000 +>7 .* getppid\n")
        self.assertRegex(table, r"\n *>0\.0 +>0\.000 +>0\.0 +>0\.000 +7 .* own\n")
        self.assertEqual((table.count(PARTIAL_COUNT), table.count(NO_SAMPLE)), (1, 1))

    def test_a_mark_that_is_not_shown_is_not_explained(self):
        self.assertNotIn(PARTIAL_COUNT, self.output("report", "--function", "own"))

    def test_a_plain_modules_sum_is_marked(self):
        table = self.output("report", "--by", "module")
        self.assertRegex(table, r" >7 +libc\.so")
        self.assertRegex(table, r" 8 +prog\n")

    def test_an_arc_to_a_plain_function_is_exact(self):
        graph = self.output("graph", "getppid")
        self.assertIn("calls >7, self >0.000 s (>0.0%), total >0.000 s (>0.0%)\n", graph)
        self.assertRegex(graph, r"\n +7 +>0\.000 .* own\n")
        self.assertEqual((graph.count(PARTIAL_COUNT), graph.count(NO_SAMPLE)), (1, 1))

    def test_what_did_not_run_has_an_exact_zero(self):
        self.assertRegex(self.output("diff"), r"\n *0\.000 .* gone .* rare\n")

    def test_json_and_csv_have_plain_numbers(self):
        self.assertRegex(self.output("report", "--csv"), r"\ngetppid,libc\.so\.6,7,0\.0,0\.0,")
        row, = (row for row in self.json("report")["functions"] if row["name"] == "getppid")
        self.assertEqual((row["calls"], row["self_seconds"], row["total_seconds"]), (7, 0, 0))
