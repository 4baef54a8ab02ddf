"""What the tests of the analysis commands share."""
import json

from harness import SOURCES, ProgramTest


def line_of(comment):
    """The number of the line of report_calls.c that ends in this comment."""
    lines = (SOURCES / "report_calls.c").read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if line.endswith(f"/* {comment} */")]
    return number


class ReportCase(ProgramTest):
    def run_calls(self, *arguments, options=()):
        self.build("report_calls.c", *options)
        self.run_program(*arguments)

    def build_threads(self):
        self.library("report_library.c", output="libpart.so")
        self.build("report_threads.c", "-pthread", "-L.", "-lpart", f"-Wl,-rpath,{self.folder}")

    def output(self, *arguments, **options):
        return self.arctally(*arguments, **options).stdout

    def json(self, command, *arguments):
        return json.loads(self.output(command, "--json", *arguments))

    def refusal(self, *arguments, status=1):
        result = self.arctally(*arguments, status=status)
        self.assertEqual(result.stdout, "")
        return result.stderr
