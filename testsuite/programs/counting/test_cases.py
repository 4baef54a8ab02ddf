"""Situations in which profilers lose data or break their host. Each folder in cases/ has a build.sh,
perhaps a run.sh, and the figures to expect."""
import shlex
import shutil

from harness import CC, CXX, EMULATOR, HERE, PLUGIN, SPECS, ProgramTest, add_tests

NOT_EMULATED = {"exec-chain", "count-past-32-bits", "small-thread-stacks"}


class Cases(ProgramTest):
    def check(self, case, flags):
        if EMULATOR and case.name in NOT_EMULATED:
            self.skipTest("the emulator cannot do this")
        shutil.copytree(case, self.folder / "work")
        options = {"cwd": self.folder / "work",
                   "env": {"CC": shlex.join(CC), "CXX": shlex.join(CXX), "EMULATOR": shlex.join(EMULATOR),
                           "FLAGS": flags, "ARCTALLY_DIR": str(self.folder / "profile")}}
        self.command("sh", "build.sh", **options)
        if (case / "run.sh").exists():
            self.command("sh", "run.sh", **options)
        else:
            self.run_program(**options)
        expected = (case / "expect").read_text().splitlines()
        self.assert_expectations(self.report("-i", "profile", cut_short=case.name.startswith("killed")), expected)


CASES = sorted(path for path in (HERE / "cases").iterdir() if path.is_dir())
add_tests(Cases, Cases.check, {case.name: (case, SPECS) for case in CASES})
add_tests(Cases, Cases.check, {f"{case.name} with one flag": (case, PLUGIN) for case in CASES
                               if case.name not in ("ifunc-static-link", "count-past-32-bits")})
