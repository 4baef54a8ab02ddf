"""The files for pkg-config, CMake and rpmbuild, each given to its tool."""
from build_case import COUNTS, LIBDIR, BuildTest
from harness import CC, add_tests, native_only, needs

USES_HEADER = "#include <arctally.h>\nint main(void) { return arctally_reset() != ARCTALLY_UNAVAILABLE; }\n"

SPEC_FILE = """{top}
Name: demo
Version: 1
Release: 1
Summary: A test
License: MIT
%description
A test.
%build
cd %{{_sourcedir}}
{build} main.c work.c -o %{{_builddir}}/prog
%install
install -D prog %{{buildroot}}/usr/bin/prog
%files
/usr/bin/prog
"""


@native_only
class BuildTools(BuildTest):
    def setUp(self):
        super().setUp()
        self.environment.update(PKG_CONFIG_PATH=f"{LIBDIR}/pkgconfig", CMAKE_PREFIX_PATH=f"{LIBDIR}/..")
        self.write("header.c", USES_HEADER)

    def pkg_config(self, *options):
        return self.command("pkg-config", *options, "arctally").stdout.split()

    @needs("pkg-config")
    def test_pkg_config(self):
        self.command(*CC, "-O2", "-flto", *self.pkg_config("--cflags"), "-c", "main.c", "work.c")
        self.command(*CC, "main.o", "work.o", *self.pkg_config("--libs"), "-o", "prog")
        self.assert_profiles()
        self.command(*CC, *self.pkg_config("--cflags-only-I"), "header.c", "-o", "header")
        self.run_program(program="./header")

    @needs("meson", "ninja", "pkg-config")
    def test_a_meson_dependency(self):
        self.write("meson.build", "project('p', 'c')\n"
                                  "executable('prog', 'main.c', 'work.c', dependencies: dependency('arctally'))\n")
        self.command("meson", "setup", "out")
        self.command("ninja", "-C", "out")
        self.assert_profiles("out/prog")

    def cmake(self, text, **options):
        self.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.10)\nproject(p C)\n"
                                     "find_package(arctally 0.1 REQUIRED)\n" + text)
        configured = self.command("cmake", "-B", "out", **options)
        self.command("cmake", "--build", "out")
        return configured

    @needs("cmake")
    def test_cmake_instruments_the_named_targets_alone(self):
        self.cmake("""add_library(work STATIC work.c)
            add_executable(prog main.c)
            target_link_libraries(prog work)
            add_executable(part main.c)
            target_link_libraries(part work -static)
            arctally_instrument(prog work)
            add_executable(dormant main.c work.c)
            arctally_instrument(dormant DORMANT PLUGIN_ARGS runtime=%s)
            add_executable(header header.c)
            target_link_libraries(header arctally::header)
            """ % f"{LIBDIR}/arctally/{self.command('uname', '-m').stdout.strip()}/libarctally.so.2")
        self.assert_dormant("out/dormant")
        self.assert_profiles("out/prog", COUNTS)
        self.assert_profiles("out/part", {("<outside>", "work"): 7, "step": 14})
        self.run_program(program="out/header")

    @needs("cmake", "clang")
    def test_cmake_leaves_clang_alone_and_says_so(self):
        done = self.cmake("add_executable(header header.c)\narctally_instrument(header)\n", env={"CC": "clang"})
        self.assertIn("header is not instrumented", done.stderr)
        self.run_program(program="out/header")

    @needs("rpmbuild", "rpm2archive")
    def rpm(self, top, build):
        self.write("demo.spec", SPEC_FILE.format(top=top, build=build))
        self.command("rpmbuild", "-bb", f"--load={LIBDIR}/rpm/macros.d/macros.arctally",
                     f"--define=_topdir {self.folder}/rpm", f"--define=_sourcedir {self.folder}",
                     f"--define=_dbpath {self.folder}/database", "demo.spec")
        [package] = self.folder.glob("rpm/RPMS/*/demo-1-1.*.rpm")
        self.assertNotIn("arctally", self.command("rpm", f"--dbpath={self.folder}/database", "-qpR", package).stdout)
        self.command("sh", "-c", 'rpm2archive - <"$0" | tar xz', package)
        self.assert_dormant("usr/bin/prog")


add_tests(BuildTools, BuildTools.rpm, {
    "rpm instrument": ("%arctally_instrument", "$CC %{optflags} %{?build_ldflags}"),
    "rpm build": ("", "%arctally_build $CC -O2")})
