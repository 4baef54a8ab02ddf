"""Code that a program generates is named from its perf-PID.map."""
import pathlib

from harness import ABSENT, ProgramTest, native_only, x86_only

# The generated function counts its argument down. The program writes its own PID's map as its argument says.
PROGRAM = r"""
    #include <utime.h>
    int main(int count, char **words) {
        static const unsigned char loop[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
        char *code = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), path[64];
        memcpy(code, loop, sizeof loop);
        sprintf(path, "/tmp/perf-%d.map", getpid());
        FILE *map = fopen(path, "w");
        fprintf(map, "%p 6 replaced\nnot a line\n%lx 6 js:<count_down>\nffffffffffffffff 9 beyond\n", code, (long)code);
        fclose(map);
        if (count > 1)
            utime(path, &(struct utimbuf){1000, 1000});
        while (clock() < CLOCKS_PER_SEC / 3)
            for (int i = 0; i < 10; i++, count++)
                ((void (*)(long))code)(2000000);
        printf("%s %d", path, count - 1);
    }
"""


@native_only
@x86_only
class PerfMap(ProgramTest):
    def record(self, *arguments):
        self.build(self.source(PROGRAM))
        path, calls = self.arctally("record", "--", "./prog", *arguments).stdout.split()
        pathlib.Path(path).unlink()
        return int(calls)

    def test_names_time_and_calls_are_kept_in_the_profile(self):
        calls = self.record()
        report = self.report()
        self.assert_counts(report, {("main", "js:<count_down>"): calls, "replaced": ABSENT, "<unknown>": ABSENT})
        self.assertGreater(report.share["js:<count_down>"], 90)

    def test_the_map_of_an_earlier_process_is_not_believed(self):
        self.record("old")
        report = self.report(warnings=True)
        self.assertIs(report.calls["js:<count_down>"], ABSENT)
        self.assertGreater(report.share["<unknown>"], 90)
