"""record --syscalls. Expected counts come from strace, or from the scenes of sources/syscalls.c."""
import os
import shutil
import signal
import subprocess
import time

from harness import PLUGIN, SPECS, add_tests, binutil, native_only, needs, root_only, status_field, x86_only
from syscall_case import SyscallCase, syscall_file

RECORD = ("arctally", "record", "--syscalls")
NOBODY = 65534


@native_only
class Syscalls(SyscallCase):
    def scenes(self, *arguments, **options):
        self.build("syscalls.c", "-pthread", *arguments, **options)

    def record(self, *command, **options):
        return self.command(*RECORD, *command, timeout=60, **options)

    def origins(self, name):
        return {row["function"]: row["calls"] for row in self.report().data["syscalls_by_function"] if row["name"] == name}

    def start_waiting(self, scene):
        child = self.start(*RECORD, "./prog", scene, stdin=subprocess.PIPE)
        return child, int(child.stdout.readline())

    def strace(self, *command, **options):
        self.command("strace", "-f", "-c", "-U", "name,calls,errors", "-o", "strace.out", *command, **options)
        rows = [line.split() + ["0"] for line in (self.folder / "strace.out").read_text().splitlines()[2:-2]]
        return {row[0]: (int(row[1]), int(row[2])) for row in rows}

    @needs("strace")
    def check_against_strace(self, flags, command, racy):
        self.scenes(*flags, flags=None)
        expected = self.strace(*command)
        self.record(*command)
        found = self.syscalls()
        for name in racy:
            expected.pop(name, None)
            found.pop(name, None)
        self.assertEqual(found, expected)

    @needs("strace")
    def test_the_runtimes_calls_count_as_for_strace(self):
        self.scenes()
        # Without ticks, and into a profile that is in the same state for both.
        settings = {"ARCTALLY_SIGNAL": "none", "ARCTALLY_CLASSIC": "off"}
        self.command("arctally", "record", "-o", "other", "true")
        expected = self.strace("./prog", "basic", env={**settings, "ARCTALLY_DIR": str(self.folder / "other")})
        self.record("./prog", "basic", env=settings)
        self.assertEqual(self.syscalls(), expected)

    def check_origins(self, flags, extra, strips):
        self.require_flags(*extra)
        self.scenes(*extra, flags=flags)
        if strips:
            self.command(binutil("strip"), "prog")
        self.record("./prog", "tree")
        self.assertEqual(self.origins("write"), {"print_lines": 10})
        self.assertEqual(self.origins("chdir"), {"miss_files": 17})
        self.assertEqual(self.syscalls()["chdir"], (17, 17))
        self.assertEqual(self.origins("getpgid").get("work"), 400)
        self.assertEqual(self.origins("getsid"), {"on_signal": 2})
        self.assertEqual(self.origins("clock_gettime").get("read_cpu_clock"), 2)
        self.assertEqual(self.origins("execve"), {"<outside>": 1, "tree": 1, "exec_basic": 1})
        self.assertEqual(set(self.origins("timer_create")), {"<arctally>"})
        rows = self.report().data["syscalls_by_function"]
        self.assertEqual([row for row in rows if row["function"] == "<unknown>"], [])
        self.assertEqual(sum(row["calls"] for row in rows if row["function"] == "leave_by_tail_call"), 2)
        self.assertEqual({row["name"] for row in rows if row["function"] == "work"}, {"getpgid"})
        self.assertGreaterEqual(sum(row["seconds"] for row in rows if row["function"] == "nap"), 0.1)
        self.assertRegex(self.arctally("report").stdout, r" 17 +17 .* chdir +prog +miss_files\n")

    def test_a_library_loaded_later(self):
        self.library(self.write("late.c", "#include <unistd.h>\nint late(void) { return getsid(0) > 0; }"), output="late.so")
        self.build(self.write("host.c", '#include <dlfcn.h>\nint main(void) { return '
                              '!((int (*)(void))dlsym(dlopen("./late.so", RTLD_NOW), "late"))(); }'), "-ldl", flags=None)
        self.record("./prog")
        self.assertEqual(self.origins("getsid"), {"late": 1})

    def test_tail_calls_across_modules(self):
        self.library(self.write("tail.c", '#include "keep.h"\n#include <unistd.h>\n'
                                "KEEP static int last(void) { return getsid(0); }\nint first(void) { return last(); }"),
                     output="tail.so")
        self.build(self.write("user.c", "int first(void);\nint main(void) { return first() < 0; }"), "./tail.so")
        self.record("./prog")
        self.assertEqual(self.origins("getsid"), {"last": 1})

    @x86_only
    def test_unknown_and_32_bit_numbers_get_no_name(self):
        self.scenes()
        if self.run_program("odd_numbers", status=None).returncode:
            self.skipTest("this kernel takes no 32-bit calls")
        self.record("./prog", "odd_numbers")
        found = self.syscalls()
        self.assertEqual([found.get(name) for name in ("1999", "20 (32-bit)", "writev")], [(1, 1), (1, 0), None])

    def test_ignored_signals_interrupt_nothing(self):
        self.scenes()
        self.assertEqual(self.record("./prog", "ignored_signals").stdout,
                         "epoll 0\nsigtimedwait timed out\nsleep 0\nwrite 1048576\nhandled 1\n")

    def test_ticks_interrupt_nothing(self):
        self.scenes()
        self.record("-F", 10000, "./prog", "short_waits")
        self.assertEqual(self.syscalls()["clock_nanosleep"], (10000, 0))
        self.assertEqual(set(self.origins("rt_sigreturn")), {"<arctally>"})

    def test_input_output_and_status_pass_through(self):
        result = self.record("sh", "-c", "cat; ls /proc/self/fd; exit 7", input="text\n", status=7)
        self.assertEqual((result.stdout.split(), result.stderr), (["text", "0", "1", "2", "3"], ""))
        self.assertRegex(self.arctally("report").stdout, r"^\S+ s of wall time in \d+ system calls")
        self.assertIn("syscalls:", self.arctally("info").stdout)
        self.record("sh", "-c", "kill -TRAP $$", status=-signal.SIGTRAP)
        self.assertIn("cannot run ./missing", self.record("./missing", status=127).stderr)

    def test_a_stopped_program_stays_stopped(self):
        self.scenes()
        child, pid = self.start_waiting("wait_for_input")
        os.kill(pid, signal.SIGSTOP)
        child.stdin.close()
        time.sleep(0.3)
        self.assertIsNone(child.poll())
        self.wait_until(lambda: status_field(pid, "State") in "tT")
        os.kill(pid, signal.SIGCONT)
        self.assertEqual((child.stdout.read(), child.wait(60)), ("done\n", 0))

    def test_a_child_outlives_the_command(self):
        self.scenes()
        child, _ = self.start_waiting("outlive")
        self.assertEqual(child.wait(60), 3)
        self.assertEqual(self.syscalls()["chdir"], (7, 7))
        child.stdin.close()
        self.assertEqual(child.stdout.read(), "done\n")
        self.assertIn("goes on recording", child.stderr.read())
        self.wait_until(lambda: self.syscalls(warnings=True)["chdir"] == (9, 9))

    def test_a_killed_recorder_loses_nothing(self):
        self.scenes()
        child, _ = self.start_waiting("wait_for_input")
        os.killpg(child.pid, signal.SIGKILL)
        self.wait_until(lambda: self.syscalls(warnings=True).get("chdir") == (7, 7))

    def test_a_killed_tracer_leaves_its_counts_and_the_program(self):
        self.scenes()
        child, pid = self.start_waiting("wait_for_input")
        self.wait_until(lambda: self.syscalls().get("chdir") == (7, 7))
        tracer = int(status_field(pid, "TracerPid"))
        self.assertNotEqual(tracer, 0)  # kill() would take 0 for our own process group
        os.kill(tracer, signal.SIGKILL)
        self.assertEqual((child.communicate("x", timeout=60)[0], child.returncode), ("done\n", 0))
        self.assertIn("latest system calls are missing", self.report(warnings=True).warnings[0])
        self.assertEqual(self.syscalls(warnings=True)["chdir"], (7, 7))

    def test_joining_folding_rotation_and_merging(self):
        self.scenes()
        children = [self.start(*RECORD, "./prog", "basic", env={"ARCTALLY_DIR": "all"}) for _ in range(10)]
        self.assertEqual([child.wait(60) for child in children], [0] * 10)
        self.record("-o", "all", "./prog", "basic")
        self.assertIn("arctally.total", self.names_in("all.old"))
        self.arctally("merge", "-o", "all", "all", "all.old")
        self.assertEqual([self.syscalls("-i", name)["chdir"] for name in ("all.old", "all")], [(70, 70), (77, 77)])
        self.arctally("record", "-o", "all", "./prog", "basic")
        self.assertEqual(self.syscalls("-i", "all"), {})

    def check_forbidden(self, *wrapper):
        self.scenes()
        self.scenes(flags=None, output="plain")
        if wrapper[0] != "./plain" and not shutil.which(wrapper[0]):
            self.skipTest(f"needs {wrapper[0]}")
        self.assertIn("tracing is forbidden", self.command(*wrapper, *RECORD, "./prog", "basic").stderr)
        self.arctally("merge", "-o", "sum", "arctally.data")
        report = self.report("-i", "sum", warnings=True)
        self.assertIn("tracing is forbidden", report.warnings[0])
        self.assertEqual((report.calls["nap"], report.data["syscalls"]), (1, []))

    def test_a_child_may_ask_for_its_own_tracer(self):
        self.scenes()
        self.assertIn("not traced further", self.record("./prog", "ask_for_tracer").stderr)

    @root_only
    def test_no_privileges_are_needed_and_none_are_lost(self):
        if os.statvfs(self.folder).f_flag & os.ST_NOSUID:
            self.skipTest("the file system ignores set-id bits")
        self.scenes(flags=None)
        self.folder.chmod(0o777)
        shutil.copy(shutil.which("arctally"), self.folder)
        os.chown(self.folder / "prog", NOBODY - 1, -1)
        (self.folder / "prog").chmod(0o4755)
        result = self.command("./arctally", *RECORD[1:], "sh", "-c", "./prog print_user; true", user=NOBODY)
        self.assertEqual(result.stdout, f"{NOBODY - 1}\n")
        self.assertIn("set-id", result.stderr)
        self.assertEqual(self.syscalls(warnings=True)["execve"], (1, 0))


add_tests(Syscalls, Syscalls.check_against_strace, {
    "strace agrees on a program": ((), ("./prog", "basic"), ()),
    "strace agrees on a static program": (("-static",), ("./prog", "basic"), ()),
    "strace agrees on a tree": ((), ("./prog", "tree"), ("futex", "rt_sigprocmask")),
    "strace agrees on a command from PATH": ((), ("ls", "-l", "prog"), ()),
})
add_tests(Syscalls, Syscalls.check_origins, {
    "origins": (SPECS, (), False),
    "origins with the plugin alone at O0": (PLUGIN, ("-O0",), False),
    "origins in a stripped static program": (SPECS, ("-static",), True),
})
add_tests(Syscalls, Syscalls.check_forbidden, {
    "seccomp refuses": ("./plain", "forbid", "fail"),
    "seccomp kills": ("./plain", "forbid", "kill"),
    "already traced": ("strace", "-f", "-o", "/dev/null"),
})


class SyscallMaps(SyscallCase):
    def test_names_come_from_the_saved_map_alone(self):
        counts = [(64, "_Z3sayv", 5, 1), (1, "main", 2, 0)]
        self.write_profile("arm", syscall_file({64: "write"}, counts))
        self.write_profile("bare", syscall_file(None, counts))
        self.assertEqual(self.syscalls("-i", "arm"), {"write": (5, 1), "1": (2, 0)})
        self.assertEqual(self.syscalls("-i", "bare"), {"64": (5, 1), "1": (2, 0)})
        self.assertRegex(self.arctally("report", "-i", "arm").stdout, r"write +app +say\(\)")

    def test_machines_merge_by_name_in_any_order(self):
        self.write_profile("a", syscall_file({64: "write", 63: "read"}, [(64, "f", 5, 1), (63, "g", 1, 0)]))
        self.write_profile("b", syscall_file({1: "write", 64: "semget"}, [(1, "f", 2, 0), (64, "f", 3, 3)]))
        self.write_profile("c", syscall_file({63: "read", 64: "write"}, [(63, "e", 1, 0)]))
        self.arctally("merge", "-o", "one", "a", "b", "c")
        self.arctally("merge", "-o", "two", "c", "b")
        self.arctally("merge", "-o", "two", "two", "a")
        self.assertEqual(self.syscalls("-i", "one"), {"write": (7, 1), "read": (2, 0), "semget": (3, 3)})
        self.command("diff", "-r", "one", "two")
