"""file, inside its seccomp sandbox, which kills on any system call that it does not list."""
import shlex

from builds import Package
from comparison import fetch_source
from suite import Test

# Debian's patches leave the generated files older than their sources.
CONFIGURE = """
cp -a "$SOURCE"/. .
find . -exec touch -r configure {} +
./configure -q --enable-libseccomp --disable-shared --disable-dependency-tracking CFLAGS='-O2 -g1'
grep -q 'define HAVE_LIBSECCOMP' config.h || { echo 'error: file needs libseccomp-dev' >&2; exit 1; }
"""
MAKE = """
make -C src CC="$CC"
[ -f magic/magic.mgc ] || make -C magic
"""
FILE = '"$PROGRAM" -m "${PLAIN_PROGRAM%/*}/../magic/magic.mgc"'


def tests() -> list[Test]:
    package = Package("file", fetch_source("file"), CONFIGURE, MAKE, "src/file")

    def test(name: str, script: str, **calls: int) -> Test:
        return Test(f"file/{name}", package.built, package.recipe, script, is_output_compared=True, is_sandboxed=True,
                    calls={"seccomp_load": 1, **calls})

    samples = sorted(map(str, package.source.glob("tests/*.testfile")))
    # Text is slow to classify, so that many samples fall inside the sandbox.
    texts = sorted(map(str, package.source.glob("src/*.[ch]")))
    rules = package.source / "magic" / "Magdir"
    return [
        test("samples", f"{FILE} {shlex.join(samples)}", magic_file=len(samples)),
        test("texts", f"{FILE} {shlex.join(texts)}", magic_file=len(texts), file_ascmagic=len(texts)),
        # Not a program: file copies one with mkstemp, whose occasional getrandom its own sandbox forbids.
        test("pipe", f"cat {shlex.quote(texts[0])} | {FILE} --mime-type -", magic_file=1),
        test("program", f'{FILE} "$PLAIN_PROGRAM"', magic_file=1, file_tryelf=1),
        test("compile", f'"$PROGRAM" -C -m {shlex.quote(str(rules))}; cksum Magdir.mgc', magic_compile=1),
    ]
