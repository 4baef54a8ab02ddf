"""Which version `arctally rebuild` builds, and where the result sorts. dpkg, apt and rpm are the judges.

Each source lacks a build dependency, so the command names the version and builds nothing."""
import hashlib

from harness import add_tests, needs
from tiny_packages import CHANGELOG, DebianTest, RebuildTest

DEBIAN_STABLE, UBUNTU = "Origin: Debian\nSuite: stable\n", "Origin: Ubuntu\nSuite: noble\n"
BACKPORTS = "Origin: Debian Backports\nSuite: stable-backports\nNotAutomatic: yes\nButAutomaticUpgrades: yes\n"
# Each version, and the updates that may follow it.
DEBIAN_UPDATES = {
    "1.0-1": "1.0-1+deb12u1 1.0-1.1 1.0-1.1~deb12u1 1.0-2 1.0-2~deb12u1 1.0-2~bpo12+1 1.0.1-0+deb12u1 1.0+dfsg-1 1.0+really0.9-1 1:0.9-1",
    "2:1.0-1": "2:1.0-1+deb12u1 2:1.0-1.1 2:1.0-2 3:0.1-1",
    "1.0-1.1": "1.0-1.1+deb12u1 1.0-1.2 1.0-2",
    "1.0-1+deb12u1": "1.0-1+deb12u2 1.0-1+deb12u10 1.0-1+deb13u1 1.0-1.1 1.0-2",
    "1.0-1~deb12u1": "1.0-1~deb12u2 1.0-1",
    "1.0-1~bpo12+1": "1.0-1~bpo12+2 1.0-1~deb12u1 1.0-1",
    "1.0~rc1-1": "1.0~rc1-1+deb12u1 1.0~rc2-1 1.0-1",
    "1.0": "1.0+deb12u1 1.0+nmu1 1.0.1 1.1",
    "1.0+nmu1": "1.0+nmu1+deb12u1 1.0+nmu2 1.1",
    "1.0+dfsg": "1.0+dfsg+b1 1.0+dfsg+deb12u1 1.0+dfsg1 1.0+dfsg.1 1.1",
    "1.0a": "1.0a+deb12u1 1.0a1 1.0b",
}
UBUNTU_UPDATES = {
    "1.0-1": "1.0-1build1 1.0-1build0.24.04.1 1.0-1ubuntu0.1 1.0-1ubuntu0.1~esm1 1.0-1ubuntu1 "
             "1.0-1ubuntu1~24.04.1 1.0-1+esm1 1.0-1fakesync1",
    "1:1.0-1build1": "1:1.0-1build2 1:1.0-1build1.1 1:1.0-1ubuntu0.1 1:1.0-1build1+esm1",
    "1.0-0ubuntu1": "1.0-0ubuntu1.1 1.0-0ubuntu1+esm1 1.0-0ubuntu2 1.0-1",
    "1.0-1ubuntu0.1": "1.0-1ubuntu0.2 1.0-1ubuntu0.1+esm1 1.0-1ubuntu1",
    "1.0-1ubuntu0.1~esm1": "1.0-1ubuntu0.1~esm2 1.0-1ubuntu0.1",
    "1.0-1ubuntu0.1+esm1": "1.0-1ubuntu0.1+esm2 1.0-1ubuntu0.2",
    "1.0-1ubuntu1~24.04": "1.0-1ubuntu1~24.04.1 1.0-1ubuntu1",
    "1.0-1+deb12u1": "1.0-1+deb12u1build0.24.04.1 1.0-1+deb12u1ubuntu0.1",
    "1.0": "1.0build1 1.0ubuntu0.1 1.0ubuntu1 1.0+esm1",
    "1.0+dfsg": "1.0+dfsgbuild1 1.0+dfsgubuntu0.1",
}
RPM_UPDATES = {
    "3": "3.1 4 3.fc40",
    "3.fc40": "3.fc40.1 3.fc41 3.1.fc40 4.fc40 10.fc40",
    "3.fc40.1": "3.fc40.2 3.fc40.1.1 4.fc40",
    "0.1.rc1.fc40": "0.2.rc1.fc40 0.1.rc2.fc40 1.fc40",
    "3.el9": "3.el9_2 3.el9_2.1 3.el9.1 3.el9.0.1 3.el9.next 4.el9",
    "3.el9_2": "3.el9_2.1 3.el9_3 3.el9_10",
    "3.el9_2.1": "3.el9_2.2 3.el9_3",
}


class DebianVersions(DebianTest):
    def source_at(self, version, folder):
        self.package(folder=folder, build_depends="no-such-tool")
        self.write(f"{folder}/debian/source/format", "1.0\n")
        self.write(f"{folder}/debian/changelog", CHANGELOG.format(name="tiny").replace("1.0", version))

    @staticmethod
    def control(name, version):
        source = version.split("+b")[0].removesuffix("arctally1")
        return (f"Package: {name}\nSource: tiny ({source})\nVersion: {version}\nArchitecture: all\n"
                "Maintainer: Tests <tests@localhost>\nDescription: a test\n")

    def suite(self, name, release, version, packages=("tiny",)):
        """Lists an archive with these packages of the source `tiny`."""
        self.source_at(version.split("+b")[0], f"{name}/tiny")
        pool = self.folder / name
        self.command("dpkg-source", "--build", "tiny", cwd=pool)
        for package in packages:
            (pool / f"made/{package}/DEBIAN").mkdir(parents=True)
            self.write(f"{name}/made/{package}/DEBIAN/control", self.control(package, version))
            self.command("dpkg-deb", "-Znone", "--root-owner-group", "--build", f"made/{package}", ".", cwd=pool)
        release += "Date: Mon, 01 Jan 2024 00:00:00 UTC\nSHA256:\n"
        for index in ("Packages", "Sources"):
            data = self.write(f"{name}/{index}", self.command(f"dpkg-scan{index.lower()}", ".", cwd=pool).stdout).read_bytes()
            release += f" {hashlib.sha256(data).hexdigest()} {len(data)} {index}\n"
        self.write(f"{name}/Release", release)
        self.write(f"apt/etc/sources.list.d/{name}.list", f"deb [trusted=yes] copy:{pool} ./\n")

    def install(self, version, name="tiny", selection="install"):
        self.write("apt/status", f"{self.control(name, version)}Status: {selection} ok installed\n")

    def versions(self, *arguments):
        self.rebuild(*arguments, status=1)
        for row in self.results().values():
            self.assertIn("missing build dependencies", row["reason"])
        return {name: row["version"] for name, row in self.results().items()}

    def assert_between_versions(self, original, rebuilt, updates):
        for low, high in [(original, rebuilt)] + [(rebuilt, update) for update in updates]:
            self.command("dpkg", "--compare-versions", low, "lt", high)

    def assert_builds(self, original, name="tiny"):
        [rebuilt] = self.versions(name).values()
        self.assert_between_versions(original, rebuilt, [f"{original}+deb12u1"])

    def check_order(self, releases, tables, more=""):
        for number, release in enumerate(releases):
            self.suite(f"suite{number}", release, "0.1")
        self.command("apt-get", "update")
        rows = [row for table in tables for row in table.items()]
        for number, (version, _) in enumerate(rows):
            self.source_at(version, f"source{number}")
        rebuilt = self.versions(*(f"./source{number}" for number in range(len(rows))))
        for number, (version, updates) in enumerate(rows):
            self.assert_between_versions(version, rebuilt[f"source{number}"], updates.split() + [version + end for end in more.split()])

    def check_only_debian_stable_keeps_its_suffix(self, *releases):
        for number, release in enumerate(releases):
            self.suite(f"suite{number}", release, "1.0-1")
        self.assert_between_versions("1.0-1", self.versions("tiny")["tiny"], ["1.0-1+b1", "1.0-1build1"])

    def check_a_binary_upload(self, listed, installed):
        self.suite("stable", DEBIAN_STABLE, listed)
        self.install(installed)
        self.assert_between_versions("1.0-1+b9", self.versions("tiny")["tiny"], ["1.0-1+b10", "1.0-1+deb12u1", "1.0-1.1"])

    def with_backports(self):
        self.suite("stable", DEBIAN_STABLE, "1.0-1", ["tiny", "libtiny1"])
        self.suite("backports", BACKPORTS, "2.0-1~bpo12+1", ["tiny", "libtiny2"])

    def check_backports(self, installed, name, expected):
        self.with_backports()
        if installed:
            self.install(*installed)
        self.assert_builds(expected, name)

    def test_a_preferred_release_and_a_pin_count(self):
        self.with_backports()
        settings = self.write("apt/etc/apt.conf.d/release", 'APT::Default-Release "stable-backports";\n')
        self.assert_builds("2.0-1~bpo12+1")
        settings.unlink()
        self.write("apt/etc/preferences", "Package: *\nPin: release a=stable-backports\nPin-Priority: 600\n")
        self.assert_builds("2.0-1~bpo12+1")

    def test_an_earlier_rebuild_of_a_backport_does_not_count(self):
        self.with_backports()
        self.suite("ours", "Origin: arctally\n", "2.0-1~bpo12+1+b+arctally1")
        self.assert_builds("1.0-1")

    def check_a_pending_update(self, version, selection, expected):
        self.suite("noble", UBUNTU, "1.0-1")
        self.suite("security", "Origin: Ubuntu\nSuite: noble-security\n", "1.0-1ubuntu0.1")
        self.install(version, selection=selection)
        self.assertEqual(self.versions("tiny"), {"tiny": f"{expected}arctally1"})

    def test_an_installed_version_without_a_source_is_named(self):
        self.suite("stable", DEBIAN_STABLE, "1.0-1")
        self.install("3.0-1")
        self.assertIn("'3.0-1'", self.rebuild("tiny", status=1).rows["tiny"][-1])


add_tests(DebianVersions, DebianVersions.check_order, {
    "order on Debian stable": ([DEBIAN_STABLE, BACKPORTS], [DEBIAN_UPDATES]),
    "order on Ubuntu": ([UBUNTU], [DEBIAN_UPDATES, UBUNTU_UPDATES], "+b1")})
add_tests(DebianVersions, DebianVersions.check_only_debian_stable_keeps_its_suffix, {
    "order on Debian testing": (DEBIAN_STABLE, "Origin: Debian\nSuite: testing\n"),
    "order on a derivative": (DEBIAN_STABLE, "Origin: Other\nSuite: stable\n")})
add_tests(DebianVersions, DebianVersions.check_a_binary_upload, {
    "a listed binary upload": ("1.0-1+b9", "1.0-1+b2"), "an installed binary upload": ("1.0-1", "1.0-1+b9"),
    "a rebuilt binary upload": ("1.0-1", "1.0-1+b9arctally1")})
add_tests(DebianVersions, DebianVersions.check_backports, {
    "no backport unasked": (None, "tiny", "1.0-1"),
    "no backport of a library": (["1.0-1", "libtiny1"], "libtiny1", "1.0-1"),
    "a package that only the backport has": (["1.0-1"], "libtiny2", "2.0-1~bpo12+1"),
    "an installed backport": (["2.0-1~bpo12+1", "libtiny2"], "tiny", "2.0-1~bpo12+1"),
    "a rebuilt backport": (["2.0-1~bpo12+1+b+arctally1"], "tiny", "2.0-1~bpo12+1")})
add_tests(DebianVersions, DebianVersions.check_a_pending_update, {
    "a pending update": ("1.0-1", "install", "1.0-1ubuntu0.1"),
    "an update that the old suffix hides": ("1.0-1+b+arctally1", "install", "1.0-1ubuntu0.1"),
    "a held package": ("1.0-1", "hold", "1.0-1")})


@needs("rpmbuild", "rpmspec")
class RpmVersions(RebuildTest):
    def test_order(self):
        self.environment["HOME"] = str(self.folder)
        for release in RPM_UPDATES:
            (self.folder / release).mkdir()
            self.write(f"{release}/tiny.spec", f"Name: tiny\nVersion: 1.0\nRelease: {release}\nSummary: a test\nLicense: MIT\n"
                                               "BuildRequires: no-such-tool\n%description\n")
        self.rebuild(*(f"./{release}" for release in RPM_UPDATES), status=1)
        for (release, updates), row in zip(RPM_UPDATES.items(), self.results().values()):
            for low, high in [(f"1.0-{release}", row["version"])] + [(row["version"], f"1.0-{update}") for update in updates.split()]:
                self.assertEqual(self.command("rpm", "--eval", f'%[v"{low}" < v"{high}"]').stdout, "1\n", (low, high))
