"""The packages that scripts/rebuild-packages builds, and how to read and try each."""
import dataclasses

# Each finds the name of a test that passed.
AUTOMAKE = r"^PASS: (.*)"
CTEST = r"Test +#\d+: (\S+) \.* +Passed"
MESON = r"^ *\d+/\d+ (.*?) +OK +[\d.]+s"
ZTST = r"^Running test: (.*)\n(?:(?!Running test: ).*\n)*?Test successful\."
COMPARISON = r"^cmp (.*)"  # make stops at one that fails


@dataclasses.dataclass(frozen=True)
class Package:
    source: str  # as apt knows it
    passes: str  # None if it has no tests
    binary: str  # a pattern for a file in the built packages
    function: str  # called once, by running that program or by loading that library
    arguments: tuple = ()  # for the program
    symbol: str = None  # if it differs from the function's name
    results: str = None  # a pattern for files in the build tree, if the log does not name the tests
    fallback: str = None  # the source to take where a mirror lacks the newest
    lto: bool = False
    rpm: bool = False


PACKAGES = {
    "bzip2": Package("bzip2", COMPARISON, "libbz2.so.1.0", "BZ2_bzlibVersion"),
    "xz-utils": Package("xz-utils", AUTOMAKE, "liblzma.so.5", "lzma_version_string"),
    "json-c": Package("json-c", CTEST, "libjson-c.so.5", "json_c_version"),
    "tinyxml2": Package("tinyxml2", CTEST, "libtinyxml2.so.9", "tinyxml2::XMLDocument::ErrorIDToName",
                        symbol="_ZN8tinyxml211XMLDocument13ErrorIDToNameENS_8XMLErrorE"),
    "pcre2": Package("pcre2=10.42-1", AUTOMAKE, "libpcre2-8.so.0", "pcre2_config_8"),
    "dav1d": Package("dav1d", MESON, "libdav1d.so.6", "dav1d_version", fallback="dav1d/bookworm"),
    # Its build ignores failed tests. check.log has their totals, and the .sum file their names.
    "libffi": Package("libffi", AUTOMAKE, "libffi.so.8", "ffi_get_struct_offsets", results="build/testsuite/*.sum"),
    "libgc": Package("libgc", AUTOMAKE, "libgc.so.1", "GC_get_version"),
    "zsh": Package("zsh", ZTST, "bin/zsh", "zsh_main", arguments=("-fc", "true")),
    "lbfgsb": Package("lbfgsb", None, "*driver1_77", "main"),
    "libgc-lto": Package("libgc", AUTOMAKE, "libgc.so.1", "GC_get_version", lto=True),
    "bzip2-rpm": Package("bzip2", COMPARISON, "libbz2.so.1.0", "BZ2_bzlibVersion", rpm=True),
}
