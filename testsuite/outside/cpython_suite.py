"""CPython's tests of signals, threads and processes, each method in an interpreter of its own."""
import subprocess

from builds import PLAIN, Package
from comparison import PLAIN_ENVIRONMENT, fetch_source
from suite import Test

SUITES = ("test_signal", "test_threading", "test_subprocess", "test_faulthandler")
# What those suites import, beyond the modules that every interpreter has. _ctypes and _testcapi come too.
MODULES = ("array|_contextvars|_heapq|_json|_opcode|_queue|_random|_struct|math|_datetime|binascii|_sha512|unicodedata|"
           "fcntl|grp|_posixsubprocess|resource|select|_socket|termios")
CONFIGURE = f"""
"$SOURCE"/configure -q --without-ensurepip OPT=-DNDEBUG CFLAGS=-O0
{{
    echo '*static*'
    grep -E '^({MODULES}) ' Modules/Setup.stdlib
    grep -o '_ctypes _ctypes/.*' Modules/Setup.stdlib | sed 's/$/ -lffi -DHAVE_FFI_CLOSURE_ALLOC -DHAVE_FFI_PREP_CLOSURE_LOC/'
    echo '*shared*'
    grep '^_testcapi ' Modules/Setup.stdlib
}} >Modules/Setup.local
make Makefile
"""
MAKE = """
make CC="$CC" python pybuilddir.txt Modules/_testcapi$(sed -n 's/^EXT_SUFFIX=[[:space:]]*//p' Makefile)
cp Modules/*.so "$(cat pybuilddir.txt)"
"""
# One test has to reach the limit on descriptors.
# unittest's status is 0 for a test that skips itself, and 77 is the runner's word for that.
RUN = """
ulimit -S -n 1024
"$PROGRAM" -m unittest -v {case} 2>log || {{ status=$?; cat log; exit $status; }}
if grep -q '^OK (skipped' log; then grep -o "skipped ['\\"].*" log; exit 77; fi
"""


def tests() -> list[Test]:
    # The mirror may lack the sources of the newest security update.
    package = Package("cpython", fetch_source("python3.11/bookworm"), CONFIGURE, MAKE, "python")
    cases = subprocess.check_output([package.built(PLAIN), "-E", "-m", "test", "--list-cases", *SUITES], env=PLAIN_ENVIRONMENT, text=True)
    return [Test(f"cpython/{case.removeprefix('test.')}", package.built, package.recipe, RUN.format(case=case)) for case in cases.split()]
