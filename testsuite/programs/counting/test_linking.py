"""What links and runs plain does so instrumented, and the counts follow what the linker and loader did."""
import struct

from harness import CC, PLUGIN, UNCOUNTED, ProgramTest, add_tests, binutil, native_only, needs, x86_only

BARE = r"""
__asm__(".globl _start\n_start: call begin\n mov %eax, %edi\n mov $60, %eax\n syscall");
__attribute__((noipa)) int seven(void) { return 7; }
int (*volatile pointer)(void) = seven;
int begin(void) { return pointer() + seven(); }
"""


class Builds(ProgramTest):
    @x86_only
    def test_a_program_with_no_thread_pointer(self):
        self.write("p.c", BARE)
        for options in ([], ["-fplugin-arg-arctally-dormant"], ["-O0"]):
            self.build("p.c", "-static", "-nostdlib", "-fno-stack-protector", *options, flags=PLUGIN)
            self.run_program(status=14)

    def test_parts_whose_symbols_were_made_local(self):
        self.source("KEEP static void inner(void) {}\nvoid (*volatile pointer)(void) = inner;\n"
                    "void api(void) { inner(); pointer(); }", "part.c")
        self.source("void one(void), two(void);\nint main(void) { for (int i = 0; i < 50; i++) one(), two(); return 0; }")
        for options in ([], ["-fplugin-arg-arctally-dormant"]):
            for name in "one", "two":
                self.build("part.c", "-c", f"-Dapi={name}", f"-Dinner=in_{name}", *options, flags=PLUGIN, output="part.o")
                self.command(binutil("ld"), "-r", "--force-group-allocation", "part.o", "-o", "whole.o")
                self.command(binutil("objcopy"), "-G", name, "whole.o", f"{name}.o")
            self.build("p.c", "one.o", "two.o")
            self.assertEqual(self.run_program().stderr, "")
            self.assert_counts(self.report(), {"main": 1, "one": 50, ("one", "in_one"): 100, ("two", "in_two"): 100})

    def test_freestanding_code_stays_plain_and_the_build_says_so_once(self):
        self.write("a.c", "int ticks; int entry(void) { return ++ticks; }")
        self.write("b.c", "int other(void) { return 1; }")
        self.command(*CC, "-O2", "-g0", "-ffreestanding", "-c", "a.c", "-o", "plain.o")
        script = "$CC -O2 -g0 -ffreestanding -c a.c && $CC -O2 -ffreestanding -c b.c"
        errors = self.arctally("build", "--", "sh", "-c", script, env={"CC": CC[-1]}).stderr
        self.assertEqual(errors.count("freestanding"), 1, errors)
        self.assertEqual((self.folder / "a.o").read_bytes(), (self.folder / "plain.o").read_bytes())

    def test_freestanding_code_on_request(self):
        self.assertEqual(self.build("simple.c", "-ffreestanding", "-fplugin-arg-arctally-hosted").stderr, "")
        self.run_program(status=None)
        self.assert_counts(self.report(), {"helper": 20})

    def check_other_libc(self, *compiler):
        self.write("p.c", "int main(void) { return 5; }")
        errors = self.arctally("build", "--", *compiler, "-O2", "p.c", "-o", "prog").stderr
        self.assertEqual(errors.count("not glibc"), 1, errors)
        self.assertEqual(self.run_program(status=5).stderr, "")

    @native_only
    @needs("musl-gcc")
    def test_musl(self):
        if "gcc-12" not in self.command("realpath", self.command("which", CC[-1]).stdout.strip()).stdout:
            self.skipTest("musl-gcc runs another compiler")
        self.check_other_libc("musl-gcc")
        self.check_other_libc("musl-gcc", "-static")

    def check_linker(self, linker, *options):
        self.require_flags(f"-fuse-ld={linker}", *options)
        self.source("""
            template <class T> KEEP T *next(T *at) { return at + 1; }
            KEEP int rare(int x) { return x * 11 + 3; }
            KEEP int often(int x) { return x * 11 + 3; }
            int never_used(int x) { return puts("unused") + x; }
            volatile long sink;
            int main()
            {
                int whole[1];
                unsigned natural[1];
                for (int i = 0; i < 2; i++) sink = rare(i) + (long)next(whole);
                for (int i = 0; i < 900; i++) sink = often(i) + (long)next(natural);
            }""", "p.cc")
        self.build("p.cc", "-ffunction-sections", "-fdata-sections", "-fno-ipa-icf", f"-fuse-ld={linker}", *options)
        self.run_program()
        report = self.report()
        self.assert_counts(report, {"rare": 2, "often": 900, "next<int>": 2})
        self.assertNotIn("never_used", self.command(binutil("nm"), "prog").stdout)

    @native_only
    @needs("tcc")
    def test_tcc_links_a_dormant_object(self):
        self.source("int twice(int x) { return 2 * x; }", "twice.c")
        self.source("int twice(int); int main(void) { return twice(6); }")
        self.build("twice.c", "-c", "-g", "-fPIC", "-fplugin-arg-arctally-dormant", output="twice.o")
        self.command("tcc", "-shared", "twice.o", "-o", "twice.so")
        self.command("tcc", "p.c", "./twice.so", "-Wl,-rpath=.", "-o", "prog")
        self.run_program(status=12)

    def test_the_api_in_a_program_without_records(self):
        self.source("""
            #include <arctally.h>
            int main(void) { arctally_region_begin("r"); arctally_region_end(); return 6; }""")
        self.build("p.c")
        self.command(binutil("objcopy"), "--remove-section", ".arctally.records", "prog")
        self.assertIn("not counting", self.run_program(status=6).stderr)


add_tests(Builds, Builds.check_linker, {
    "bfd collects garbage": ("bfd", "-Wl,--gc-sections"),
    **{f"{linker} collects garbage and folds": (linker, "-Wl,--gc-sections,--icf=all")
       for linker in ("gold", "lld", "mold")}})

LIBRARY = "KEEP void NAME(void) { SPIN(MILLISECONDS); } void entry(void) { for (int i = 0; i < 4; i++) NAME(); }"


class Loader(ProgramTest):
    def guest(self, name, output, *options, milliseconds=0, **how):
        self.library(self.source(LIBRARY, "guest.c"), f"-DNAME={name}", f"-DMILLISECONDS={milliseconds}", *options,
                     output=output, **how)

    def test_namespaces(self):
        self.guest("in_first", "first.so")
        self.guest("in_second", "second.so")
        self.source("""
            void enter(const char *path) { ((void (*)(void))dlsym(dlmopen(LM_ID_NEWLM, path, RTLD_LAZY), "entry"))(); }
            int main(void) { enter("./first.so"); enter("./second.so"); _exit(0); }""")
        for flags in ({}, {"flags": None}):
            self.build("p.c", **flags)
            self.run_program(env={"ARCTALLY_DIR": f"d{len(flags)}"})
            self.assert_counts(self.report("-i", f"d{len(flags)}", warnings=bool(flags)),
                               {("entry", "in_first"): 4, ("entry", "in_second"): 4, "<unknown>": UNCOUNTED})

    def test_symbol_versions_in_a_killed_program(self):
        self.source("""
            __attribute__((symver("fold@OLD"))) KEEP void fold_old(void) {}
            __attribute__((symver("fold@@NEW"))) KEEP void fold_new(void) { __asm__("nop"); }""", "versions.c")
        self.write("versions.map", "OLD { global: fold; local: *; }; NEW { global: fold; } OLD;")
        self.library("versions.c", "-Wl,--version-script=versions.map", output="versions.so")
        self.source("""
            void fold(void), fold_as_before(void);
            __asm__(".symver fold_as_before, fold@OLD");
            int main(void) { for (int i = 0; i < 30; i++) fold_as_before(); fold(); raise(SIGKILL); }""")
        self.build("p.c", "./versions.so", "-Wl,-z,lazy")
        self.run_program(status=-9)
        report = self.report(warnings=True)
        self.assert_counts(report, {("main", "fold_old"): 30, ("main", "fold_new"): 1})
        self.assertNotIn("guess", " ".join(report.warnings))

    def test_a_binding_in_doubt_is_observed_or_else_called_a_guess(self):
        self.guest("shared_name", "deep.so", "-Wl,-z,lazy", "-fsemantic-interposition")
        self.source("""
            KEEP void shared_name(void) { abort(); }
            int main(int count, char **words)
            {
                ((void (*)(void))dlsym(dlopen("./deep.so", RTLD_LAZY | RTLD_DEEPBIND), "entry"))();
                if (count > 1) raise(SIGKILL);
                _exit(0);
            }""")
        self.build("p.c", "-rdynamic")
        self.run_program()
        self.assertEqual([(row["module"], row["calls"]) for row in self.report().rows("shared_name")], [("deep.so", 4)])
        self.run_program("killed", status=-9)
        self.assertRegex(" ".join(self.report(warnings=True).warnings), "callee is a guess")

    def move_program_headers(self, name):
        """Into a new segment at the end, as patchelf does."""
        image = bytearray((self.folder / name).read_bytes())
        (at,), (count,) = struct.unpack_from("<Q", image, 32), struct.unpack_from("<H", image, 56)
        rows = [row for row in struct.iter_unpack("<IIQQQQQQ", image[at:at + 56 * count]) if row[0] != 6]
        end = -(-max(len(image), *(row[3] + row[6] for row in rows)) // 65536) * 65536
        rows.append((1, 4, end, end, end, 56 * (len(rows) + 1), 56 * (len(rows) + 1), 65536))
        image[at:at + 56 * count] = bytes(56 * count)
        struct.pack_into("<Q", image, 32, end)
        struct.pack_into("<H", image, 56, len(rows))
        (self.folder / name).write_bytes(image.ljust(end, b"\0") + b"".join(struct.pack("<IIQQQQQQ", *row) for row in rows))

    @native_only
    def test_a_plain_library_with_moved_headers_and_a_relative_name(self):
        self.guest("kernel", "plain.so", milliseconds=60, flags=None)
        self.move_program_headers("plain.so")
        self.source("""
            int main(void)
            {
                void (*entry)(void) = dlsym(dlopen("./plain.so", RTLD_NOW), "entry");
                if (chdir("/")) return 1;
                entry();
                return 0;
            }""")
        self.build("p.c")
        self.run_program()
        self.assert_between(self.report().total["kernel"], 85, 100.001)

    def test_programs_that_differ_only_in_names_and_have_no_build_id(self):
        for name, calls in (("one", 1), ("two", 2)):
            self.source(f"static KEEP void {name}(void) {{}} int main(int n, char **v) {{ while (n--) {name}(); }}")
            self.build("p.c", "-Wl,--build-id=none")
            self.run_program(*["x"] * (calls - 1), env={"ARCTALLY_DIR": "d"})
        self.assert_counts(self.report("-i", "d"), {"one": 1, "two": 2})
