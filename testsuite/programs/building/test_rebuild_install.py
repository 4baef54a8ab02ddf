"""The output folder of `arctally rebuild` as a repository, with the real apt and dpkg in a root of their own."""
import os
import shutil

from harness import needs
from tiny_packages import VERSION, DebianTest

# No real machine of ours has it, so it is foreign on all of them.
FOREIGN = "riscv64"
SHARED_FILE = "usr/share/tiny/made-by"
SETTINGS = """Dir::State::status "{root}/var/lib/dpkg/status";
APT::Architectures {{ "{native}"; "{foreign}"; }};
DPkg::Options {{ "--root={root}"; "--force-not-root"; "--force-bad-path"; "--log=/dev/null"; }};
"""


class Installation(DebianTest):
    def open_root(self, *packages):
        """Installs the archive's `packages`, and leaves the environment in which to run apt as `in_root`."""
        root = self.folder / "root"
        self.native = self.command("dpkg", "--print-architecture").stdout.strip()
        for folder in ("var/lib/dpkg/updates", "../bin"):
            (root / folder).mkdir(parents=True)
        self.write("root/var/lib/dpkg/status", "")
        self.write("root/var/lib/dpkg/arch", f"{self.native}\n{FOREIGN}\n")
        self.write("bin/sudo", '#!/bin/sh\nexec "$@"\n').chmod(0o755)
        self.index_archive(SETTINGS.format(root=root, native=self.native, foreign=FOREIGN))
        self.in_root = {"DPKG_ADMINDIR": f"{root}/var/lib/dpkg", "PATH": f"{self.folder}/bin:{os.environ['PATH']}"}
        self.apt("update")
        self.apt("install", *packages)

    def apt(self, *arguments):
        done = self.command("apt-get", "--yes", *arguments, env=self.in_root)
        self.assertNotRegex(done.stderr, "(?m)^[WE]: ")

    def upgrade(self, output="out"):
        shutil.copy(self.folder / output / "arctally.sources", self.folder / "apt/etc/sources.list.d")
        self.apt("update")
        self.apt("upgrade")

    def installed(self):
        text = self.command("dpkg-query", "--show", "--showformat=${db:Status-Abbrev}${binary:Package} ${Version}\n",
                            env=self.in_root).stdout
        return dict(line.split()[1:] for line in text.splitlines() if line.startswith("ii"))

    def test_apt_upgrade_brings_them_in_and_one_command_goes_back(self):
        debug = ("mkdir -p debian/debug/DEBIAN && dpkg-gencontrol -Pdebian/debug -DPackage=tiny-dbgsym "
                 "-DDepends='tiny (= $${binary:Version})' && dpkg-deb --build debian/debug .. && rm -r debian/debug")
        self.package(folder="pool/tiny", install=f"$(if $(ARCHIVE),,{debug})")
        self.publish("tiny")
        self.add_to_archive("tiny-data", "all", "Source: tiny\n")
        self.add_to_archive("user", "all", "Depends: tiny\n")
        self.open_root("user")
        before = self.installed()
        self.rebuild("tiny", output="o ut%41#", env={"TMPDIR": str(self.folder)})
        self.upgrade("o ut%41#")
        self.apt("install", "tiny-dbgsym")
        self.assertEqual(self.installed(), {**before, "tiny": VERSION, "tiny-dbgsym": VERSION})
        self.assert_dormant_and_named("root/usr/bin/tiny")

        self.arctally("rebuild", "--restore", env=self.in_root)
        self.apt("upgrade")
        self.assertEqual(self.installed(), before)
        self.assertEqual(self.command("apt-mark", "showauto").stdout.split(), ["tiny", "tiny-data"])

    def test_the_suffix_of_earlier_releases_is_restored_too(self):
        self.archive(fields="Section: misc")
        self.open_root("tiny")
        self.rebuild("--suffix=+b+arctally1", "tiny")
        self.upgrade()
        self.assertEqual(self.installed(), {"tiny": "1.0+b+arctally1"})
        self.arctally("rebuild", "--restore", env=self.in_root)
        self.assertEqual(self.installed(), {"tiny": "1.0"})

    def test_a_package_that_the_archive_lacks_is_named_and_stays(self):
        self.package("mine", fields="Section: misc")
        (self.folder / "pool").mkdir()
        self.add_to_archive("user", "all")
        self.open_root("user")
        self.rebuild("./mine")
        self.upgrade()
        self.apt("install", "mine")
        self.assertIn("nothing to put in place of mine:", self.arctally("rebuild", "--restore", env=self.in_root, status=1).stderr)
        self.assertEqual(self.installed()["mine"], VERSION)

    @needs("fakeroot")
    def test_companions_that_are_tied_to_a_version_stay_installed(self):
        self.package(folder="pool/tiny", fields="Depends: tiny-data (= ${binary:Version})",
                     install="chmod 2755 debian/tmp/usr/bin/tiny")
        self.publish("tiny")
        self.add_to_archive("tiny-data", "all", "Source: tiny\n")
        self.add_to_archive("tiny-doc", "all", "Source: tiny\nDepends: tiny (= 1.0)\n")
        self.open_root("tiny-doc")
        self.rebuild("tiny")
        self.upgrade()
        self.assertEqual(self.installed(), {"tiny": VERSION, "tiny-data": "1.0", "tiny-doc": "1.0"})
        self.assertRegex(self.command("dpkg-deb", "--contents", self.built()).stdout, r"-rwxr-sr-x root/root .*/tiny\n")

    @needs("fakeroot")
    def test_a_package_of_another_architecture_stays_installed(self):
        self.package(folder="pool/tiny", fields="Multi-Arch: same",
                     install=f"mkdir -p debian/tmp/usr/share/tiny && echo $(if $(ARCHIVE),archive,us) >debian/tmp/{SHARED_FILE}")
        self.publish("tiny")
        self.add_to_archive("tiny", FOREIGN, "Multi-Arch: same\n", {SHARED_FILE: "archive\n", "usr/lib/foreign": "its own\n"})
        self.add_to_archive("tiny-tools", FOREIGN, "Source: tiny\nDepends: tiny (= 1.0)\n")
        self.open_root("tiny", f"tiny-tools:{FOREIGN}")
        self.assertIn(f"tiny:{FOREIGN} is the archive's plain package", self.rebuild("tiny").stderr)
        self.upgrade()
        self.assertEqual({name.removesuffix(f":{self.native}"): version for name, version in self.installed().items()},
                         {"tiny": VERSION, f"tiny:{FOREIGN}": VERSION, f"tiny-tools:{FOREIGN}": "1.0"})
        self.assertEqual((self.folder / "root/usr/lib/foreign").read_text(), "its own\n")
        self.arctally("rebuild", "--restore", env=self.in_root)
        self.assertEqual(set(self.installed().values()), {"1.0"})
