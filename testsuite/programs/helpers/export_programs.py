"""The profiles that the tests of `arctally export` start from, and what their construction says."""
from harness import ProgramTest

SHAPES_CALLS = {"main": 1, "heavy": 1, "tiny": 12345, "recursive": 6, "ping": 3, "pong": 3, "tail_caller": 1,
                "tail_callee": 1, "compare": 2, "library_work": 2, "twin [prog]": 1, "twin [libwork.so]": 8}
SHAPES_ARCS = {("main", "tiny"): 12345, ("main", "recursive"): 1, ("recursive", "recursive"): 5, ("main", "ping"): 1,
               ("ping", "pong"): 3, ("pong", "ping"): 2, ("tail_caller", "tail_callee"): 1, ("main", "qsort"): 2,
               ("main", "library_work"): 2, ("library_work", "twin [libwork.so]"): 8}

# Each symbol, and its name in a format that holds only printable text.
ODD_NAMES = {
    b"</script><script>window.injected=1</script><!--": "</script><script>window.injected=1</script><!--",
    b"<img src=x onerror=\"window.injected='1'\">&amp;\\N\\": "<img src=x onerror=\"window.injected='1'\">&amp;\\N\\",
    "größe_日本語_😀".encode(): "größe_日本語_😀",
    b"two\nlines;and 12": "two?lines;and 12",
    b"bad\xff\xc3byte": "bad\ufffd\ufffdbyte",
}


class ExportTest(ProgramTest):
    def profile_shapes(self, **options):
        self.library("export_library.c", output="libwork.so")
        self.build("export_shapes.c", "-L.", "-lwork", "-Wl,-rpath,$ORIGIN")
        self.run_program(**options)

    def profile_without_samples(self):
        self.profile_shapes(env={"ARCTALLY_SIGNAL": "none"})

    def profile_odd_names(self):
        """No assembler takes all of these, so each replaces an identifier of its length after linking."""
        identifiers = [f"odd{number}".ljust(len(symbol), "x") for number, symbol in enumerate(ODD_NAMES)]
        self.build("export_names.c", *(f"-Dname{number}={name}" for number, name in enumerate(identifiers)))
        program = self.folder / "prog"
        for identifier, symbol in zip(identifiers, ODD_NAMES):
            program.write_bytes(program.read_bytes().replace(identifier.encode(), symbol))
        self.run_program()

    def profile_wide(self, count):
        """main calls `count` functions once each, and hot() a million times."""
        names = [f"f{number}" for number in range(count)]
        self.write("wide.c", "".join(f"void {name}(void) {{}}\n" for name in [*names, "hot"]) + "int main(void) {" +
                   "".join(f"{name}();" for name in names) + "for (int i = 0; i < 1000000; i++) hot(); }")
        self.build("wide.c", "-O0")
        self.run_program(env={"ARCTALLY_SIGNAL": "none"})

    def export(self, format, *options):
        path = self.folder / f"out.{format}"
        self.assertEqual(self.arctally("export", "--format", format, "-o", path, *options).stdout, "")
        return path
