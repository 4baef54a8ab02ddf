"""Whatever is replaced keeps its mode, owner, group and ACLs, and no draft of it is more readable."""
import os
import re
import stat

from harness import ProgramTest, add_tests, native_only, needs, root_only
from tiny_packages import DebianTest

PROGRAM = "KEEP void work(void) {}\nint main(int count, char **words) { while (count--) work(); }"
USER, OTHER_USER, GROUP = 65534, 65533, 65532
# What is replaced, and by which command. The profile `input` is there for each.
REPLACEMENTS = {
    "a program's profile": ("arctally.data", "./prog"),
    "a program's gmon.out": ("gmon.out", "./prog"),
    "a program's mon.out": ("mon.out", "./prog"),
    "record": ("p", "arctally record -o p ./prog"),
    "record's gmon.out": ("gmon.out", "arctally record ./prog"),
    "merge": ("p", "arctally merge -o p input"),
    "a total": ("input/arctally.total", "arctally record --label again -o input sh -c 'seq 12 | xargs -n 1 ./prog'"),
    "report": ("r.txt", "arctally report -i input -o r.txt"),
    "export": ("e.txt", "arctally export -i input --format folded -o e.txt"),
    "a classic export": ("e.out", "arctally export -i input --format gmon -o e.out"),
    "snap": ("s.log", "arctally snap -i input s.log"),
}


class PermissionsTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.build(self.source(PROGRAM))

    def shell(self, command, umask=0o022, **options):
        return self.command("sh", "-c", command, umask=umask, **options)

    def permissions(self, name):
        path = self.folder / name
        status = path.stat()
        acls = {key: os.getxattr(path, key) for key in os.listxattr(path) if "posix_acl" in key}
        return oct(stat.S_IMODE(status.st_mode)), status.st_uid, status.st_gid, acls

    def set_acl(self, *arguments):
        if self.command("setfacl", *arguments, status=None).returncode:
            self.skipTest("this file system has no ACLs")


@native_only
class Replacing(PermissionsTest):
    def make(self, command):
        self.shell(f"arctally record -o input ./prog && {command}")

    def assert_kept(self, name, command, **options):
        before = self.permissions(name)
        os.utime(self.folder / name, (0, 0))
        self.shell(command, **options)
        self.assertNotEqual((self.folder / name).stat().st_mtime, 0)
        self.assertEqual(self.permissions(name), before)

    def check_mode(self, name, command):
        self.make(command)
        for mode, umask in (("go=", 0o022), ("g=rX", 0), ("g=rwXs,o=rX" if name == "p" else "g=rwX,o=rX", 0o077)):
            self.command("chmod", mode, name)
            self.assert_kept(name, command, umask=umask)

    @root_only
    def check_owner(self, name, command):
        self.make(command)
        os.chown(self.folder / name, USER, GROUP)
        self.assert_kept(name, command)

    @needs("setfacl")
    def check_acl(self, name, command):
        self.make(command)
        path = self.folder / name
        self.command("chmod", "o=", name)
        self.set_acl("-d", "-m", f"u:{OTHER_USER}:rx", path.parent)
        self.assert_kept(name, command)
        self.set_acl("-m", f"g::-,u:{USER}:rX" + (f",d:u:{USER}:r" if path.is_dir() else ""), name)
        self.assert_kept(name, command)

    @needs("strace")
    def test_a_draft_is_private_from_the_start(self):
        self.require("strace", "-o", "trace")
        for name, command in (REPLACEMENTS[key] for key in ("a program's profile", "a program's gmon.out", "merge", "report")):
            self.make(command)
            self.command("chmod", "o=", name)
            self.shell(f"strace -o trace -y -e trace=%file {command}")
            trace = (self.folder / "trace").read_text()
            # The draft is the one that is renamed to the name, or swapped with it.
            target = rf'"(?:[^"]*/)?{re.escape(name)}"'
            [draft] = re.findall(rf'(?m)^rename[^"]*("[^"]*")[^"]*{target}.* = 0$', trace) or \
                re.findall(rf'(?m)^rename[^"]*{target}[^"]*("[^"]*").*EXCHANGE.* = 0$', trace)
            [mode] = re.findall(rf"(?m)^(?:mkdir|open).*{re.escape(draft)}.*, (0\d+)\) += \d", trace)
            self.assertEqual(int(mode, 8) & 0o077, 0, command)


for check in (Replacing.check_mode, Replacing.check_owner, Replacing.check_acl):
    add_tests(Replacing, check, {f"{check.__name__[6:]} of {key}": row for key, row in REPLACEMENTS.items()})


@native_only
class Directories(PermissionsTest):
    def assert_runs(self, new, old):
        self.assertEqual([self.report("-i", name).calls["work"] for name in ("arctally.data", "arctally.data.old")], [new, old])

    def as_user(self, command, groups=()):
        self.folder.chmod(0o777)
        self.shell(command, user=USER, group=USER, extra_groups=groups)

    def test_merge_into_an_empty_directory(self):
        self.shell("./prog && mkdir -m 700 p && arctally merge -o p arctally.data")
        self.assertEqual(self.permissions("p")[0], "0o700")

    def check_the_last_run_stays_private(self, notes):
        self.shell(f"./prog && ./prog && touch {notes} && chmod 700 arctally.data && ./prog two")
        self.assertEqual([self.permissions(name)[0] for name in ("arctally.data", "arctally.data.old")], ["0o700"] * 2)
        self.assertTrue((self.folder / notes).exists())
        self.assert_runs(2, 1)

    def test_programs_that_start_together(self):
        self.shell("./prog && chmod 700 arctally.data")
        for _ in range(10):
            self.shell("for i in 1 2 3 4 5 6; do ./prog & done; wait")
            self.assertEqual(self.permissions("arctally.data")[0], "0o700")

    @needs("strace")
    def check_a_failing_call(self, call):
        self.require("strace", "-o", "trace")
        self.shell("./prog && chmod 750 arctally.data && chmod 640 gmon.out")
        self.assertEqual(self.shell(f"strace -o trace -e inject={call}:error=EPERM ./prog two").stderr, "")
        self.assertIn("INJECTED", (self.folder / "trace").read_text())
        self.assertEqual(self.permissions("arctally.data")[0], "0o750")
        self.assertIn(self.permissions("arctally.data.old")[0], ("0o750", "0o700"))
        self.assertIn(self.permissions("gmon.out")[0], ("0o640", "0o600"))
        self.assert_runs(2, 1)

    @root_only
    def test_a_shared_directory_keeps_an_owner_that_the_user_cannot_give(self):
        self.build("-static", "p.c")
        self.shell(f"./prog && chown -R {OTHER_USER}:{GROUP} arctally.data && chmod 2770 arctally.data")
        self.as_user("./prog two", [GROUP])
        self.assertEqual(self.permissions("arctally.data"), ("0o2770", OTHER_USER, GROUP, {}))
        self.assertEqual(self.permissions("arctally.data.old"), ("0o2770", USER, GROUP, {}))
        self.assert_runs(2, 1)

    @root_only
    def test_a_user_runs_after_root(self):
        self.build("-static", "p.c")
        self.shell("./prog")
        self.as_user("./prog two")
        self.assertEqual(self.permissions("arctally.data"), ("0o755", USER, USER, {}))
        self.assert_runs(2, 1)

    @root_only
    def test_a_group_that_cannot_be_kept_passes_its_rights_to_no_other(self):
        self.build("-static", "p.c")
        self.shell(f"./prog && chown {USER}:{GROUP} gmon.out mon.out && chmod 640 gmon.out && chmod 604 mon.out")
        self.as_user("./prog")
        self.assertEqual([self.permissions(name) for name in ("gmon.out", "mon.out")], [("0o600", USER, USER, {})] * 2)


add_tests(Directories, Directories.check_the_last_run_stays_private, {
    f"the last run with {notes}": (notes,) for notes in ("notes", "arctally.data/notes", "arctally.data.old/notes")})
add_tests(Directories, Directories.check_a_failing_call, {
    f"{call} fails": (call,) for call in ("fchmod", "fgetxattr,lgetxattr", "fremovexattr", "renameat2:when=1")})


class Rebuilding(DebianTest):
    def test_the_output_of_a_second_build(self):
        self.package()
        self.rebuild("--profile-tests", "./tiny", umask=0o022)
        paths = [self.built(), *(self.folder / "out" / name for name in (
            "Packages", "Release", "arctally.sources", "results.json", "tiny.log", "tiny.tests.data"))]
        self.command("chmod", "go=", *paths)
        self.assertEqual(self.rebuild("--profile-tests", "--force", "./tiny", umask=0o022).rows["tiny"][-1], "built")
        self.assertEqual([path.name for path in paths if path.stat().st_mode & 0o077], [])
