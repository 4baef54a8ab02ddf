"""System calls under filters, in logs and in the gate. sources/syscall_labels.c gives the expected counts."""
import subprocess

from harness import native_only
from syscall_case import SyscallCase


@native_only
class SyscallMetric(SyscallCase):
    def setUp(self):
        super().setUp()
        self.build("syscall_labels.c", "-pthread")

    def record(self, *arguments):
        self.arctally("record", "--syscalls", *arguments)

    def asked(self, *arguments):
        found = self.syscalls(*arguments, warnings=True)
        return found.get("getppid", (0, 0))[0], found.get("chdir", (0, 0))[1]

    def until_asked(self, count):
        self.wait_until(lambda: self.arctally("info", status=None).returncode == 0 and self.asked()[0] == count)

    def test_a_directory_its_merge_and_its_log_answer_alike(self):
        self.record("./prog", 100)
        self.arctally("merge", "-o", "sum", "arctally.data")
        self.arctally("snap", "log")
        for source in "arctally.data", "sum", "log":
            for filters, expected in (((), (135, 3)), (("--thread", "worker"), (30, 0)), (("--region", "load"), (100, 3)),
                                      (("--focus", "miss"), (0, 3)), (("--ignore", "load"), (35, 0)), (("-f", "work"), (30, 0))):
                self.assertEqual(self.asked("-i", source, *filters), expected, (source, filters))
            report = self.report("-i", source)
            self.assertEqual([report.rows(name)[0]["syscalls"] for name in ("ask", "miss", "load")], [135, 3, 103])
            for label, expected in ("region", {"load": 100, "<no region>": 35}), ("thread", {"worker": 30, "prog": 105}):
                groups = self.report("-i", source, "--by", label, "-f", "ask").data["groups"]
                self.assertEqual({group["name"].split(" (")[0]: group["syscalls"] for group in groups}, expected)

    def test_top_sorts_by_them(self):
        program = self.start("arctally", "record", "--syscalls", "./prog", 100, "wait", stdin=subprocess.PIPE)
        self.until_asked(135)
        top = self.start("arctally", "top", "--sort", "syscalls", "-d", 0.05)
        shares = []
        while len(set(shares)) < 3:
            program.stdin.write("x")
            program.stdin.flush()
            program.stdout.readline()
            while "function" not in (headings := top.stdout.readline()):
                self.assertNotEqual(headings, "")
            rows = list(iter(lambda: top.stdout.readline().split(), []))
            shares = [float(row[headings.split().index("syscalls%")].replace("-", "0")) for row in rows]
        self.assertEqual(shares, sorted(shares, reverse=True))

    def test_stacks_are_exported(self):
        self.record("./prog", 100)
        lines = self.arctally("export", "--format", "folded", "--metric", "syscalls").stdout.splitlines()
        self.assertEqual([line.split()[-1] for line in lines if ";main;load;ask;" in line], ["100"])

    def test_call_graphs_have_them(self):
        self.record("./prog", 100)
        self.assertRegex(self.arctally("export", "--format", "dot").stdout, r'label="load\\n[^"]*\\n103 syscalls"')
        text = self.arctally("export", "--format", "callgrind").stdout
        self.assertRegex(text, rf"events: ns syscalls\nsummary: \d+ {self.report().data['syscall_count']}\n")
        self.assertRegex(text, r"\ncalls=1 \d+\n\d+ \d+ 103\n")

    def test_the_gate(self):
        for name, times in ("first", 100), ("same", 100), ("more", 110):
            self.record("-o", name, "./prog", times)
        gate = ("diff", "--metric", "syscalls", "--region", "load", "--fail-over", 2, "first")
        self.arctally(*gate, "same")
        failure = self.arctally(*gate, "more", status=1).stderr
        self.assertRegex(failure, r"region load: 103 to 113(.*\n)*.*ask: 100 to 110")
        self.assertNotIn("sampled", failure)
        self.arctally("record", "-o", "untraced", "./prog", 100)
        self.assertIn("record --syscalls", self.arctally(*gate, "untraced", status=None).stderr)

    def test_intervals_and_resets(self):
        child = self.start("arctally", "record", "--syscalls", "./prog", 100, "stay", stdin=subprocess.PIPE)
        for count in 135, 142:
            self.until_asked(count)
            self.arctally("snap", "log")
            child.stdin.write("x")
            child.stdin.flush()
            child.stdout.readline()
        self.assertEqual(self.asked("-i", "log", "--from", 1), (7, 0))
        self.until_asked(149)
        self.arctally("ctl", "reset")
        child.communicate("xx", timeout=60)
        self.assertEqual(self.asked(), (14, 0))


@native_only
class SyscallStacks(SyscallCase):
    def figures(self, *arguments):
        data = self.report(*arguments, warnings=True).data
        return ({row["name"]: row["syscalls"] for row in data["functions"]},
                {(row["name"], row["function"]): row["calls"] for row in data["syscalls_by_function"]})

    def test_the_gate_goes_by_iterations_and_takes_zero(self):
        self.build(self.source("""#include <arctally.h>
            KEEP void work(int calls) { while (calls--) getppid(); }
            int main(int argc, char **argv) {
                arctally_region_begin("hot");
                for (int i = 0; i < atoi(argv[2]); i++) work(atoi(argv[1]));
                arctally_region_iterations(atoi(argv[2]));
                arctally_region_end();
            }"""))
        for name, calls, iterations in ("none", 0, 100), ("one", 1, 100), ("longer", 1, 1000), ("five", 5, 100):
            self.arctally("record", "--syscalls", "-o", name, "./prog", calls, iterations)
        for before, after, status in (("one", "longer", 0), ("longer", "five", 1), ("none", "one", 1), ("one", "none", 0),
                                      ("none", "none", 0)):
            self.arctally("diff", "--metric", "syscalls", "--fail-over", 2, before, after, status=status)

    def test_deep_and_countless_stacks_keep_both_ends(self):
        names = [f"f{i}" for i in range(16)]
        self.build(self.source("".join(f"KEEP void {name}(unsigned, int);" for name in names)
                               + f"void (*const all[])(unsigned, int) = {{{', '.join(names)}}}; volatile int sink;"
                               + "KEEP void bottom(void) { sink += getppid(); }"
                               + "".join(f"""KEEP void {name}(unsigned x, int depth) {{
                                   if (depth) all[x >> 28](x * 1664525 + 1013904223, depth - 1); else bottom();
                                   sink++; }}""" for name in names)
                               + """KEEP void dive(int depth) { if (depth) dive(depth - 1); else sink += getsid(0); sink++; }
                               int main(void) { dive(5000); for (unsigned i = 0; i < 12000; i++) f0(i * 2654435761u, 60); }"""))
        self.assertIn("in place of their middle", self.arctally("record", "--syscalls", "./prog").stderr)
        totals, origins = self.figures()
        self.assertEqual((totals["main"], origins["getppid", "bottom"], origins["getsid", "dive"]), (12001, 12000, 1))

    def test_plain_threads_follow_the_region_and_nothing_counts_while_off(self):
        self.build(self.write("plain.c", "#include <unistd.h>\nvoid *plain(void *unused) { getppid(); return unused; }"),
                   "-c", output="plain.o", flags=None)
        self.build(self.source("""#include <arctally.h>
            void *plain(void *);
            int main(void) {
                pthread_t thread;
                arctally_region_begin("r");
                pthread_create(&thread, 0, plain, 0);
                pthread_join(thread, 0);
                if (!vfork()) _exit(getsid(0) < 0);
                arctally_off();
                getpgid(0);
                arctally_on();
                arctally_region_end();
            }"""), "plain.o", "-pthread")
        self.arctally("record", "--syscalls", "./prog")
        found = self.syscalls("--region", "r")
        self.assertEqual([found.get(name) for name in ("getppid", "getsid", "getpgid")], [(1, 0), (1, 0), None])

    def test_tail_calls_in_a_stripped_static_program_and_under_filters(self):
        self.require_flags("-static")
        program = self.source("""KEEP int left(void) { return getuid(); }
            KEEP int right(void) { return getuid(); }
            KEEP int via(int (*next)(void)) { return next(); }
            int main(void) { for (int i = 0; i < 100; i++) via(i % 2 ? left : right); }""")
        for flags in (), ("-static", "-s"):
            self.build(program, *flags)
            self.arctally("record", "--syscalls", "./prog")
            self.assertEqual(self.figures()[1]["getuid", "via"], 100)
            totals = self.figures("--ignore", "left")[0]
            self.assertEqual((totals.get("left", 0), totals["right"]), (0, 50))
        self.build(self.source("int main(void) { getuid(); }"))
        self.arctally("record", "--syscalls", "-o", "other", "./prog")
        self.assertIn("matches 'left'", self.arctally("diff", "--ignore", "left", "arctally.data", "other").stderr)
