"""Real runs that lose something, and the words in which the report says so."""
import resource
import signal

from harness import IS_X86, PLUGIN, ProgramTest, native_only

NO_GROWTH = " (the profile could not grow: File too large)"
FILE_LIMIT = 32768
THREADS = 500


class WarningCase(ProgramTest):
    def number_after(self, report, text):
        """Returns N from the one warning that reads `text: N`."""
        numbers = [int(number) for words, _, number in (warning.rpartition(": ") for warning in report.warnings) if words == text]
        self.assertEqual(len(numbers), 1, report.warnings)
        return numbers[0]


@native_only
class NoRoom(WarningCase):
    def scene(self, *arguments, status=0):
        self.build("losses.c", "-pthread", "-fplugin-arg-arctally-exclude-function=uncounted_thread")
        self.run_program(*arguments, status=status, env={"ARCTALLY_CLASSIC": "off"},
                         preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (FILE_LIMIT, FILE_LIMIT)))
        return self.report(warnings=True)

    def test_counters_in_memory_die_with_the_process(self):
        report = self.scene("no_disk_then_killed", THREADS, status=-signal.SIGKILL)
        lost = self.number_after(report, "threads whose call counts are missing, since they were kept in memory and the process "
                                         "did not exit" + NO_GROWTH)
        self.assert_between(lost, 1, THREADS)
        self.assertEqual(report.calls.get("direct", 0), 100 * (THREADS - lost))

    def test_tables_in_memory_are_lost_even_at_exit(self):
        report = self.scene("no_disk", THREADS)
        lost = self.number_after(report, "tables of indirect calls or samples that are missing, since they were kept in memory" +
                                 NO_GROWTH)
        self.assertGreater(lost, 0)
        self.assert_counts(report, {"direct": 100 * THREADS, "pointed_at": 100 * THREADS})

    def test_threads_share_counters(self):
        report = self.scene("no_room", THREADS)
        sharing = self.number_after(report, "threads that had to share counters for lack of memory, and may have lost counts")
        self.assert_between(sharing, 1, THREADS)
        self.assert_between(report.calls["direct"], 100 * (THREADS - sharing), 100 * THREADS)

    def test_samples_find_no_room(self):
        report = self.scene("many_stacks", 1500)
        self.assertGreater(self.number_after(report, "samples that are missing for lack of memory"), 0)
        self.assertLess(report.seconds, 1.5)


class BeforeTheRuntime(WarningCase):
    def test_more_indirect_calls_than_a_module_can_hold(self):
        self.build(self.source("KEEP static void target(void) {}\nstatic void (*volatile pointer)(void) = target;\n"
                               "static void early(void) {" + "pointer();" * 300 + 'asm(""); }\n'
                               '__attribute__((section(".preinit_array"), used)) static void (*first)(void) = early;\n'
                               "int main(void) { return 0; }"), flags=PLUGIN)
        self.run_program()
        report = self.report(warnings=True)
        lost = self.number_after(report, "indirect calls whose arc is missing; an instrumented callee has them from <outside>")
        self.assert_between(lost, 1, 299)
        self.assert_counts(report, {"target": 300, ("<outside>", "target"): lost, ("early", "target"): 300 - lost})

    def test_a_library_is_still_asleep(self):
        """A dormant library's constructor runs before the program, which is not dormant, wakes it."""
        self.library(self.source("KEEP void step(void) {}\n__attribute__((constructor)) static void early(void) "
                                 "{ for (int i = 0; i < 3000000; i++) step(); }", "early.c"),
                     "-fplugin-arg-arctally-dormant", output="early.so", flags=PLUGIN)
        self.build(self.source("int main(void) { return 0; }"), "-Wl,--no-as-needed", "./early.so", flags=PLUGIN)
        self.run_program()
        report = self.report(warnings=True)
        self.assertEqual(self.number_after(report, "dormant libraries that lack some calls of their constructors; set ARCTALLY_DIR "
                                                   "to count all"), 1)
        self.assertNotIn("step", report.calls)
        self.run_program(env={"ARCTALLY_DIR": "all"})
        self.assert_counts(self.report("-i", "all"), {"step": 3000000})


class Shortfall(ProgramTest):
    def test_a_function_that_is_patched_to_return_before_its_hook(self):
        instruction = r"\xc3" if IS_X86 else r"\xc0\x03\x5f\xd6"
        self.library(self.source("KEEP void patched(void) {}", "lib.c"), output="lib.so")
        self.build(self.source(f"""void patched(void);
            int main(void) {{
                char *code = dlsym(RTLD_NEXT, "patched");
                patched();
                mprotect((void *)((long)code & -(long)getpagesize()), getpagesize(), PROT_READ | PROT_WRITE | PROT_EXEC);
                memcpy(code, "{instruction}", sizeof "{instruction}" - 1);
                __builtin___clear_cache(code, code + 4);
                for (int i = 0; i < 70; i++)
                    patched();
            }}"""), "./lib.so")
        self.run_program()
        self.assertEqual(self.report(warnings=True).warnings, ["patched was called 70 times more than it was entered; some counts "
                                                               "are lost, or a name is bound to another function"])
