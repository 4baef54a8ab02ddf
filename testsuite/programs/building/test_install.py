"""From a release tarball to a working installation, and back."""
import pathlib
import shlex
import shutil

from harness import CC, CXX, HERE, SOURCES, ProgramTest, native_only

TOP = HERE.parent.parent


@native_only
class Install(ProgramTest):
    def configure(self, source, *options, **more):
        return self.command(source / "configure", f"CC={shlex.join(CC)}", f"CXX={shlex.join(CXX)}", *options, **more)

    def files_under(self, folder):
        return [path for path in (self.folder / folder).rglob("*") if not path.is_dir()]

    def test_a_tarball_installs_and_works_without_its_source(self):
        self.configure(TOP)
        self.command("make", "dist")
        [tarball] = self.folder.glob("arctally-*.tar.gz")
        self.command("tar", "xzf", tarball)
        source = self.folder / tarball.name.removesuffix(".tar.gz")
        prefix = self.folder / "prefix"
        self.configure(source, f"--prefix={prefix}", "CFLAGS=-O0", "CXXFLAGS=-O0", cwd=source)
        self.command("make", "-j2", "install", f"DESTDIR={self.folder}/staged", cwd=source)
        shutil.copytree(f"{self.folder}/staged{prefix}", prefix)

        gcc_folder = self.command(*CC, "-print-file-name=plugin").stdout.strip()
        short_name_folder = self.folder / "plugins"
        shutil.copytree(f"{self.folder}/staged{gcc_folder}", short_name_folder, symlinks=True)
        self.command("make", "uninstall", f"DESTDIR={self.folder}/staged", cwd=source)
        self.assertEqual(self.files_under("staged"), [])
        shutil.rmtree(source)

        self.environment["PATH"] = f"{prefix}/bin:{self.environment['PATH']}"
        for flags in (self.arctally("flags").stdout, self.arctally("flags", "--plugin").stdout,
                      f"-iplugindir={short_name_folder} -fplugin=arctally"):
            self.assertIn(str(self.folder), flags)
            self.command(*CC, "-O2", *flags.split(), SOURCES / "simple.c", "-o", "prog")
            self.assertEqual(self.run_program().stderr, "")
            self.assert_counts(self.report(), {"work": 10})

        self.environment["XDG_STATE_HOME"] = str(self.folder / "state")
        self.arctally("build", "--dormant", "--", *CC, "-O2", SOURCES / "simple.c", "-o", "prog")
        self.arctally("record", "./prog", "3")
        self.assert_counts(self.report(), {"work": 3})
        for name in ("pkgconfig/arctally.pc", "cmake/arctally/arctallyConfig.cmake", "rpm/macros.d/macros.arctally"):
            text = (prefix / "lib" / name).read_text()
            self.assertIn(f"{prefix}/", text)
            self.assertNotRegex(text, r"@\w+@|/staged?/")

    def test_a_missing_header_is_named_with_its_package(self):
        for header, package in (("libelf.h", "libelf-dev"), ("elfutils/libdwelf.h", "libdw-dev"), ("gmp.h", "libgmp-dev")):
            shadow = self.folder / package / header
            shadow.parent.mkdir(parents=True)
            shadow.write_text("#error missing\n")
            errors = self.configure(TOP, f"CPPFLAGS=-I{self.folder / package}", status=1).stderr
            self.assertRegex(errors, f"{pathlib.Path(header).name}.* missing; install {package} ")
