"""A machine that won't have a profile: the program runs on, the user's files stay as they are, and
what is missing is said."""
import os
import re
import resource
import shlex
import shutil
import struct

from harness import EMULATOR, PLUGIN, ProgramTest, add_tests, binutil, native_only, root_only
from syscall_case import SyscallCase, syscall_file

NOBODY = 65534
LOST_CALLS = "process is missing|call counts are missing|calls are missing|had to share counters"
LOST_ARCS = LOST_CALLS + "|indirect calls"


def crowd_calls(threads):
    return {"direct": 100 * threads, ("work_together", "pointed_at"): threads}


class Hostile(ProgramTest):
    def setUp(self):
        super().setUp()
        self.build("hostile.c", "-pthread")

    def survive(self, *arguments, **options):
        result = self.run_program(*arguments, **options)
        self.assertEqual(result.stdout, "done\n")
        return result.stderr

    def limited(self, kind, limit, *arguments):
        return self.survive(*arguments, preexec_fn=lambda: resource.setrlimit(kind, (limit, limit)))

    def assert_exact_or_warned(self, threads, cause):
        """Only a warning that is about calls, and that names the cause, excuses a miscount."""
        self.assertTrue(cause)
        report = self.report(warnings=True)
        self.assertLessEqual(report.calls.get("direct", 0), 100 * threads)
        for key, count in crowd_calls(threads).items():
            if (report.arcs if isinstance(key, tuple) else report.calls)[key] != count:
                excuses = [text for text in report.warnings if re.search(LOST_ARCS if isinstance(key, tuple) else LOST_CALLS, text)]
                self.assertIn(cause, " ".join(excuses), report.warnings)
        return report

    def on_own_disk(self, mount_options, script):
        """Runs the script in a small file system, and copies what it leaves there to the folder."""
        self.require("unshare", "-rm")
        (self.folder / "disk").mkdir()
        script = script.replace("PROG", shlex.join([*EMULATOR, "../prog"]))
        return self.command("unshare", "-rm", "sh", "-ec",
                            f"mount -t tmpfs -o {mount_options} none disk; cd disk; {script}; cp -r . ..")

    def check_full_disk(self, free_kilobytes):
        result = self.on_own_disk("size=512k", f"head -c {512 - free_kilobytes}k /dev/zero >filler; PROG crowd 100")
        self.assertEqual(result.stdout, "done\n")
        self.assertNotEqual(self.assert_exact_or_warned(100, "No space").warnings, [])

    def test_a_read_only_disk(self):
        result = self.on_own_disk("ro", "PROG crowd 4")
        self.assertEqual(result.stdout, "done\n")
        self.assertRegex(result.stderr, "^arctally: .*arctally.data: Read-only file system\n$")

    def check_file_size_limit(self, limit):
        self.limited(resource.RLIMIT_FSIZE, limit, "crowd", 100)
        self.assertNotEqual(self.assert_exact_or_warned(100, "too large").warnings, [])

    def test_a_file_size_limit_with_stderr_in_a_file(self):
        with open(self.folder / "errors", "w") as errors:
            self.survive("crowd", 2, stderr=errors, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)))

    def test_a_file_size_limit_lowered_later(self):
        self.survive("lowered_file_size", 20)
        self.assertIn("could not be written", self.assert_exact_or_warned(20, "too large").warnings[0])
        self.assertEqual(self.report(warnings=True).calls["direct"], 2000)

    def test_counts_kept_in_memory_are_saved_at_exit(self):
        self.limited(resource.RLIMIT_FSIZE, 32768, "crowd", 200)
        self.assertEqual(self.report(warnings=True).calls["direct"], 20000)

    @native_only
    def test_an_address_space_limit(self):
        for megabytes in (6, 8, 16):
            self.limited(resource.RLIMIT_AS, megabytes << 20, "crowd", 4)
            self.assert_exact_or_warned(4, "memory")

    def test_no_descriptors_left(self):
        self.survive("no_descriptors", 20)
        self.assert_counts(self.report(warnings=True), crowd_calls(20))

    @native_only
    def test_no_descriptors_from_the_start(self):
        self.assertIn("Too many open files", self.limited(resource.RLIMIT_NOFILE, 4, "crowd", 2))
        self.assertIn("Too many open files", self.report(warnings=True).warnings[0])

    @native_only
    def test_no_timers_left(self):
        self.limited(resource.RLIMIT_SIGPENDING, 0, "crowd", 4)
        report = self.report(warnings=True)
        self.assert_counts(report, crowd_calls(4))
        self.assertIn("no timer", report.warnings[0])

    def test_a_deleted_profile_directory(self):
        self.assertEqual(self.survive("profile_deleted", 4), "")
        self.assertNotIn("arctally.data", self.names_in())
        self.assert_counts(self.gprof(), {"direct": 400})

    def test_nothing_goes_to_descriptor_2_after_start_up(self):
        self.survive("stderr_reused", 4)
        self.assertEqual((self.folder / "data").read_text(), "")

    def test_symbolic_links_are_not_followed(self):
        victim = self.write("victim", "precious")
        (self.folder / "gmon.out").symlink_to("victim")
        (self.folder / "mon.out").symlink_to("absent")
        self.survive("crowd", 2)
        self.assertIn("could not be written", self.report(warnings=True).warnings[0])

        shutil.rmtree(self.folder / "arctally.data")
        (self.folder / "folder").mkdir()
        (self.folder / "arctally.data").symlink_to("folder")
        self.assertIn("symbolic link", self.survive("crowd", 2))
        self.assertEqual((victim.read_text(), self.names_in("folder")), ("precious", []))
        self.assertNotIn("absent", self.names_in())

    def test_the_users_files_in_the_way_stay(self):
        self.survive("crowd", 1)
        notes = self.write("arctally.data/notes", "mine")
        self.survive("crowd", 2)
        older_notes = self.write("arctally.data.old/notes", "mine too")
        self.survive("crowd", 3)
        self.assertEqual((notes.read_text(), older_notes.read_text()), ("mine", "mine too"))
        self.assertEqual([self.report("-i", name).calls["direct"] for name in ("arctally.data", "arctally.data.old")],
                         [300, 200])

    def test_a_file_in_place_of_the_directory_stays(self):
        blocker = self.write("arctally.data", "mine")
        self.assertIn("Not a directory", self.survive("crowd", 2))
        self.assertEqual(blocker.read_text(), "mine")

    def test_bad_settings_are_named(self):
        for name, value in (("ARCTALLY_SIGNAL", "KILL"), ("ARCTALLY_RATE", "fast"), ("ARCTALLY_CLASSIC", "maybe")):
            self.assertRegex(self.survive("crowd", 1, env={name: value}), f"ignoring {name}.* {value}\n")
            self.assertEqual(self.report().calls["direct"], 100)

    def test_records_that_were_stripped_away_are_reported(self):
        self.command(binutil("objcopy"), "-R", ".arctally.records", "prog")
        self.assertIn("has been removed", self.survive("crowd", 1))
        self.assertIn("modules whose calls are missing", self.report(warnings=True).warnings[0])

    @root_only
    @native_only
    def test_a_set_id_program_writes_nothing(self):
        self.build("hostile.c", "-pthread", flags=PLUGIN)
        self.folder.chmod(0o777)
        (self.folder / "prog").chmod(0o4755)
        if os.statvfs(self.folder).f_flag & os.ST_NOSUID:
            self.skipTest("the file system ignores set-id bits")
        self.assertIn("set-id", self.survive("crowd", 1, user=NOBODY, env={"ARCTALLY_DIR": "chosen", "PROFDIR": "."}))
        self.assertEqual(self.names_in(), ["prog"])


class HostileSyscalls(SyscallCase):
    SOUND = syscall_file({1: "write"}, [(1, "main", 5, 1)])

    def check_damage(self, contents, cause):
        self.write_profile("arctally.data", contents)
        for command in ("report", "report --json", "report -o out", "info", "merge -o out arctally.data"):
            result = self.arctally(*command.split(), status=1)
            self.assertRegex(result.stderr, f"^arctally: arctally.data/0123456789abcdef.syscalls: .*{cause}.*\n$")
            self.assertEqual((result.stdout, self.names_in()), ("", ["arctally.data"]))

    def test_any_byte_may_be_wrong(self):
        for at in range(len(self.SOUND)):
            self.write_profile("arctally.data", overwritten(at, b"\xff"))
            self.assertIn(self.arctally("report", status=None).returncode, (0, 1), at)

    def test_names_stay_text(self):
        name = '\x1b[31m"\n'
        self.write_profile("arctally.data", syscall_file({1: name}, [(1, name, 5, 1)]))
        self.assertEqual(self.syscalls(), {name: (5, 1)})
        self.assertNotIn("\x1b", self.arctally("report").stdout)


def overwritten(at, data):
    return HostileSyscalls.SOUND[:at] + data + HostileSyscalls.SOUND[at + len(data):]


add_tests(HostileSyscalls, HostileSyscalls.check_damage, {
    "empty": (b"", "empty"),
    "cut off": (HostileSyscalls.SOUND[:-3], "cut off"),
    "foreign": (overwritten(0, b"PERFILE2"), "not an arctally file"),
    "newer": (overwritten(8, struct.pack("<I", 99)), "version 99, newer"),
    "huge": (overwritten(16, struct.pack("<Q", 2**40)), "limit"),
    "unended names": (HostileSyscalls.SOUND[:-1] + b"x", "malformed"),
    "a symbol out of range": (overwritten(112, struct.pack("<I", 1000)), "out of range"),
    "a name out of range": (overwritten(156, struct.pack("<I", 1000)), "out of range"),
    "too many errors": (syscall_file({}, [(1, "main", 1, 2)]), "more errors than calls"),
})
add_tests(Hostile, Hostile.check_full_disk, {f"a disk with {size} KB free": (size,) for size in (0, 8, 24, 64, 256)})
add_tests(Hostile, Hostile.check_file_size_limit, {f"a file size limit of {size}": (size,) for size in (0, 1000, 20000, 100000)})
