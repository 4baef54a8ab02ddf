"""A figure is right, or the report says why it may not be; and no output destroys an input."""
import os

from harness import ProgramTest, add_tests, native_only

BRIEF = """
    KEEP void brief(void)
    {
        struct timespec from, now;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &from);
        do {
            for (volatile int i = 0; i < 5000; i++) {}
            clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
        } while ((now.tv_sec - from.tv_sec) * 1000000000 + now.tv_nsec - from.tv_nsec < 700000);
    }
    /* Prints the time that the kernel's ticks have credited to it. On a busy machine they miss more than their share. */
    void *run(void *unused)
    {
        struct timespec from, now;
        clock_gettime(-4, &from);
        brief();
        clock_gettime(-4, &now);
        dprintf(1, "%ld\\n", now.tv_nsec - from.tv_nsec);
        return unused;
    }
"""


class Time(ProgramTest):
    @native_only
    def check_short_lives(self, body, env=None):
        """Without a tick's weight on a first sample, `brief` would get a tenth of its time."""
        self.build(self.source(BRIEF + "int main(int count, char **words) { if (count > 1) return run(0) != 0;"
                               f"for (int i = 0; i < 1500; i++) {{ {body} }} return 0; }}"), "-pthread")
        child = self.start("./prog", env={"ARCTALLY_CLASSIC": "off", **(env or {})})
        ticked = sum(map(int, child.stdout)) / 1e9
        usage = os.wait4(child.pid, 0)[2]
        child.returncode = 0
        report = self.report()
        self.assert_counts(report, {"brief": 1500})
        self.assert_between(report.rows("brief")[0]["total_seconds"], ticked * 0.7 - 0.1, ticked * 1.3 + 0.1)
        self.assert_between(report.seconds, 1.05, usage.ru_utime + usage.ru_stime + 0.01)

    def chain(self, length):
        links = "".join(f"KEEP void f{i}(void) {{ f{i + 1}(); after++; }}\n" for i in reversed(range(length)))
        self.build("-O0", self.source(f"volatile int after; KEEP void f{length}(void) {{ SPIN(1500); }}\n{links}"
                                      "int main(void) { f0(); return 0; }"))
        self.run_program()
        report = self.report()
        for name in ("main", "f0", f"f{length}"):
            self.assert_between(report.total[name], 80, 100.001)
        return report

    def test_a_stack_of_many_functions_is_whole(self):
        self.assertLess(self.chain(2000).total.get("<cut-off>", 0), 5)

    @native_only
    def test_a_stack_past_the_limit_keeps_both_ends_and_says_so(self):
        self.assertRegex(" ".join(self.chain(9000).data["notes"]), "<cut-off>")
        for kind in ("html", "pprof", "folded", "speedscope", "callgrind"):
            self.arctally("export", "--format", kind, "-o", kind)

    def test_notes_name_the_limits_that_a_run_has_met(self):
        too_long_to_follow = "".join(f"KEEP void hop{i + 1}(void) {{ hop{i}(); }}\n" for i in range(100))
        self.build(self.source("""
            KEEP void leaf(void) { SPIN(300); }
            KEEP void hop0(void) { leaf(); }
            """ + too_long_to_follow + """
            __attribute__((no_instrument_function)) static void *plain(void *unused) { SPIN(300); return unused; }
            int main(int count, char **words)
            {
                pthread_t thread;
                if (count == 1) leaf();
                if (count == 2) hop100();
                if (count == 3) pthread_create(&thread, NULL, plain, NULL), pthread_join(thread, NULL);
                return 0;
            }"""))
        for count, phrase in enumerate((None, "tail calls", "<unsampled>")):
            self.run_program(*["x"] * count)
            notes = [note for note in self.report().data["notes"] if "tail calls" in note or count == 2]
            self.assertEqual([phrase in note for note in notes], [True] if phrase else [], notes)
        self.assertRegex(self.arctally("report").stdout, r"\n\* \d+% of the time is <unsampled>")


add_tests(Time, Time.check_short_lives, {
    "short threads": ("pthread_t thread; pthread_create(&thread, 0, run, 0); pthread_join(thread, 0);",),
    "short threads at a low rate": ("pthread_t thread; pthread_create(&thread, 0, run, 0); pthread_join(thread, 0);",
                                    {"ARCTALLY_RATE": "100"}),
    "short children": ("if (!fork()) run(0), _exit(0); wait(0);",),
    "short programs": ('if (!vfork()) execl("./prog", "prog", "once", NULL); wait(0);',)})


class Ends(ProgramTest):
    def end_by(self, statement, status=0):
        self.build(self.source(f"KEEP void step(void) {{}} int main(int count, char **words) {{ step(); "
                               f"if (count > 1) {{ {statement}; }} return 0; }}"))
        self.run_program(env={"ARCTALLY_DIR": "before"})
        self.run_program("x", env={"ARCTALLY_DIR": "after"}, status=status)
        return self.report("-i", "after", warnings=True)

    def check_cut_short(self, statement, status):
        self.assertRegex(" ".join(self.end_by(statement, status).warnings), "cut short.*: 1$")
        self.arctally("merge", "-o", "merged", "after")
        self.arctally("snap", "-i", "after", "after.log")
        for pair in (("before", "after"), ("after", "before"), ("before", "merged"), ("before", "after.log")):
            self.assertIn("incomplete", self.arctally("diff", "--fail-over", 1000, *pair, status=3).stderr)
        self.arctally("diff", "--fail-over", 1000, "--allow-incomplete", "before", "after")

    def check_whole(self, statement):
        self.assertEqual(self.end_by(statement).warnings, [])
        self.arctally("diff", "--fail-over", 1000, "before", "after")

    def test_a_child_of_fork_without_handlers_has_counters_of_its_own(self):
        report = self.end_by("int child = !_Fork(); for (int i = 0; i < 20000000; i++) step(); if (child) _exit(0); wait(0)")
        self.assertEqual((report.calls["step"], report.warnings), (40000001, []))


add_tests(Ends, Ends.check_cut_short, {
    "a kill": ("raise(SIGKILL)", -9), "a killed child": ("if (!fork()) raise(SIGKILL); wait(0)", 0),
    "a kill after a failed exec": ('execl("/nowhere", "x", NULL); raise(SIGKILL)', -9)})
add_tests(Ends, Ends.check_whole, {
    "_exit": ("_exit(0)",), "exec": ('execl("/bin/true", "true", NULL)',), "system": ('system("true")',),
    "a child that calls exec": ('if (!fork()) execl("/bin/true", "true", NULL); wait(0)',),
    "a child of vfork": ("if (!vfork()) _exit(0); wait(0)",)})


class Outputs(ProgramTest):
    def test_no_command_writes_over_what_it_reads(self):
        self.build("-g", self.source("int main(void) { SPIN(20); return 0; }"))
        self.run_program()
        self.arctally("snap", "s.log")
        os.link(self.folder / "s.log", self.folder / "hard")
        os.symlink("s.log", self.folder / "soft")
        os.link(self.folder / "arctally.data/arctally.header", self.folder / "x.syms")
        arena = next(self.folder.glob("arctally.data/*.arena"))

        def contents():
            return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

        before = contents()
        for command in ("report -i s.log -o s.log", "report -i s.log -o hard", "report -i soft --json -o ./s.log",
                        "export -f html -i s.log -o soft", "diff arctally.data s.log -o hard", f"graph -o {arena}",
                        "info -o arctally.data/arctally.total", "export -f gmon -o prog", "annotate main -o p.c",
                        "export -f gmon --merged -o x", "prof --output mon.out prog",
                        "prof --output prog prog", "top -o prog",
                        f"report --write-filter {arena}", "snap arctally.data/arctally.lock"):
            self.assertIn("also an input", self.arctally(*command.split(), status=1).stderr, command)
        with open(self.folder / "s.log", "a") as log:
            self.arctally("report", "-i", "s.log", stdout=log, status=1)
        self.assertEqual(contents(), before)
        self.arctally("export", "-f", "gmon", "-o", "arctally.data/gmon.out")
