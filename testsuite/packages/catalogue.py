"""The packages that scripts/rebuild-packages builds, and how to read and try each."""
import dataclasses

# Each finds the name of a test that passed.
AUTOMAKE = r"^PASS: (.*)"
CTEST = r"Test +#\d+: (\S+) \.* +Passed"
MESON = r"^ *\d+/\d+ (.*?) +OK +[\d.]+s"
ZTST = r"^Running test: (.*)\n(?:(?!Running test: ).*\n)*?Test successful\."
PROVE = r"^(t/\S+) \.+ *\n(?:(?!t/).*\n)*?ok$"
COMPARISON = r"^cmp (.*)"  # make stops at one that fails
# A test that failed or was skipped. Only a plain build can show whether that is our fault.
DOUBTFUL_TEST = r"^(FAIL|SKIP|XPASS|ERROR): |\*\*\*(Failed|Skipped|Exception)| (FAIL|SKIP|TIMEOUT) +[\d.]+s|^not ok |Test case skipped"


@dataclasses.dataclass(frozen=True)
class Package:
    source: str  # as apt knows it
    passes: str  # None if its build runs no tests
    binary: str  # a pattern for a file in the built packages
    function: str  # called once, by running that program or by loading that library
    arguments: tuple = ()  # for the program
    symbol: str = None  # if it differs from the function's name
    results: str = None  # a pattern for files in the build tree, if the log does not name the tests
    takes_memory: bool = False  # the function's arguments point to zeros, and are not null
    host: tuple = ()  # the command that loads a module, whose path is {binary}
    plain_files: tuple = ()  # patterns for what another compiler or C library builds
    wakes_tests: bool = True
    lto: bool = False
    rpm: bool = False


PACKAGES = {
    "bzip2": Package("bzip2", COMPARISON, "libbz2.so.1.0", "BZ2_bzlibVersion"),
    "xz-utils": Package("xz-utils", AUTOMAKE, "liblzma.so.5", "lzma_version_string"),
    "json-c": Package("json-c", CTEST, "libjson-c.so.5", "json_c_version"),
    "tinyxml2": Package("tinyxml2", CTEST, "libtinyxml2.so.9", "tinyxml2::XMLDocument::ErrorIDToName",
                        symbol="_ZN8tinyxml211XMLDocument13ErrorIDToNameENS_8XMLErrorE"),
    "pcre2": Package("pcre2", AUTOMAKE, "libpcre2-8.so.0", "pcre2_config_8"),
    "dav1d": Package("dav1d", MESON, "libdav1d.so.6", "dav1d_version"),
    # Its build ignores failed tests. check.log has their totals, and the .sum file their names.
    "libffi": Package("libffi", AUTOMAKE, "libffi.so.8", "ffi_get_struct_offsets", results="build/testsuite/*.sum"),
    "libgc": Package("libgc", AUTOMAKE, "libgc.so.1", "GC_get_version"),
    "zsh": Package("zsh", ZTST, "bin/zsh", "zsh_main", arguments=("-fc", "true")),
    "lbfgsb": Package("lbfgsb", None, "*driver1_77", "main"),
    "dash": Package("dash", None, "bin/dash", "main", arguments=("-c", "true")),
    "libsigsegv": Package("libsigsegv", AUTOMAKE, "libsigsegv.so.2", "sigsegv_deinstall_handler"),
    "faketime": Package("faketime", r"^# End (functests/\S+) - OK", "bin/faketime", "main", arguments=("--version",)),
    "popt": Package("popt", AUTOMAKE, "libpopt.so.0", "poptStrerror"),
    "tcc": Package("tcc", r"^-+ (.*) -+$", "bin/tcc", "main", arguments=("-v",), plain_files=("*libtcc1.a",)),
    "luajit": Package("luajit", None, "libluajit-5.1.so.2", "luaL_newstate"),
    "mimalloc": Package("mimalloc", None, "libmimalloc.so.2", "mi_version"),
    "minpack": Package("minpack", None, "libminpack.so.1", "enorm_", takes_memory=True),
    "pugixml": Package("pugixml", CTEST, "libpugixml.so.1", "pugi::get_memory_allocation_function",
                       symbol="_ZN4pugi30get_memory_allocation_functionEv"),
    "wayland": Package("wayland", MESON, "libwayland-server.so.0", "wl_event_loop_create"),
    "libclone-perl": Package("libclone-perl", PROVE, "Clone.so", "XS_Clone_clone",
                             host=("perl", "-I{binary.parents[2]}", "-MClone", "-e", "Clone::clone([])")),
    "python-crcmod": Package("python-crcmod", None, "_crcfunext*.so", "PyInit__crcfunext",
                             host=("env", "PYTHONPATH={binary.parent}", "python3", "-c", "import _crcfunext")),
    # Its tests unwind a program after each of its instructions, and would do so all through the runtime's start.
    "libunwind": Package("libunwind", AUTOMAKE, "libunwind.so.8", "unw_backtrace", wakes_tests=False),
    "mksh": Package("mksh", r"^pass (.*)", "bin/mksh", "main", arguments=("-c", "true"),
                    plain_files=("/bin/lksh", "/usr/lib/klibc/*", "/usr/lib/*-musl/*")),
    "acl": Package("acl", AUTOMAKE, "bin/getfacl", "main", arguments=("--version",)),
    "attr": Package("attr", AUTOMAKE, "bin/getfattr", "main", arguments=("--version",)),
    "diffutils": Package("diffutils", AUTOMAKE, "bin/cmp", "main", arguments=("--version",)),
    "findutils": Package("findutils", AUTOMAKE, "bin/find", "main", arguments=("--version",)),
    "gdbm": Package("gdbm", None, "libgdbm.so.6", "gdbm_strerror"),
    "grep": Package("grep", AUTOMAKE, "bin/grep", "main", arguments=("--version",)),
    "gzip": Package("gzip", AUTOMAKE, "bin/gzip", "main", arguments=("--version",)),
    "hostname": Package("hostname", None, "bin/hostname", "main"),
    "libcap-ng": Package("libcap-ng", AUTOMAKE, "libcap-ng.so.0", "capng_clear"),
    "libcap2": Package("libcap2", r"^(.*) PASS(?:ED)?$", "libcap.so.2", "cap_init"),
    "libgpg-error": Package("libgpg-error", None, "libgpg-error.so.0", "gpg_strsource"),
    "libmd": Package("libmd", AUTOMAKE, "libmd.so.0", "MD5Init", takes_memory=True),
    "lz4": Package("lz4", r"^ *---- (.*) ----$", "liblz4.so.1", "LZ4_versionString"),
    "mawk": Package("mawk", r"^(?!tested )(.*) OK$", "bin/mawk", "main", arguments=("BEGIN {}",)),
    "sed": Package("sed", AUTOMAKE, "bin/sed", "main", arguments=("--version",)),
    "zlib": Package("zlib", r"\*\*\* (zlib .*test) OK", "libz.so.1", "zlibVersion"),
    "libgc-lto": Package("libgc", AUTOMAKE, "libgc.so.1", "GC_get_version", lto=True),
    "bzip2-rpm": Package("bzip2", COMPARISON, "libbz2.so.1.0", "BZ2_bzlibVersion", rpm=True),
}
