AC_INIT([arctally], [0.2.0])
AC_PREREQ([2.69])
AC_CONFIG_SRCDIR([include/arctally.h])

dnl CC and CXX name the compiler whose programs are to be profiled. The runtime is built with it. The
dnl command and the plugin run on this machine, so they are built with it only if it can do that.
AC_ARG_VAR([CC], [the GCC whose programs are to be profiled; may be a cross compiler])
AC_ARG_VAR([CXX], [the g++ that goes with CC])
AC_ARG_VAR([FC], [the gfortran that goes with CC; only the tests use it])
AC_ARG_VAR([TOOL_CC], [the C compiler for the arctally command (default: CC if it can, else cc)])
AC_ARG_VAR([PLUGIN_CXX], [the C++ compiler for the plugin (default: CXX if it can, else g++)])
AC_ARG_VAR([CFLAGS], [C compiler flags])
AC_ARG_VAR([CXXFLAGS], [C++ compiler flags])
AC_ARG_VAR([CPPFLAGS], [preprocessor flags])
AC_ARG_VAR([LDFLAGS], [linker flags])
AC_ARG_VAR([EMULATOR], [runs a cross compiler's programs in the tests, as in "qemu-aarch64 -L DIR"])
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AC_ARG_ENABLE([short-name],
  [AS_HELP_STRING([--disable-short-name], [put no link for -fplugin=arctally in GCC's own folder])])

: "${CC:=${host_alias:+$host_alias-}gcc}" "${CFLAGS=-O2 -g}" "${CXXFLAGS=-O2}"
: "${CXX:=$(echo "$CC" | sed 's|gcc\(@<:@^/@:>@*\)$|g++\1|; s|^cc$|c++|')}"
: "${FC:=$(echo "$CC" | sed 's|gcc\(@<:@^/@:>@*\)$|gfortran\1|; s|^cc$|gfortran|')}"
AS_IF([test "x$enable_werror" = xyes], [WERROR=-Werror])

dnl ARCTALLY_TRY(COMMAND): runs it, with its output in config.log.
AC_DEFUN([ARCTALLY_TRY], [{ echo "$1"; $1; } >&AS_MESSAGE_LOG_FD 2>&1])

AC_MSG_CHECKING([the compiler to profile with])
AS_IF([$CC -dM -E - </dev/null 2>/dev/null | grep __clang__ >/dev/null ||
       ! GCC_VERSION=$($CC -dumpfullversion 2>/dev/null)],
  [AC_MSG_ERROR([$CC is not GCC; install the package gcc, or name one with CC=])])
gcc_major=${GCC_VERSION%%.*}
gcc_target=$($CC -dumpmachine)
ARCH=${gcc_target%%-*}
AC_MSG_RESULT([GCC $GCC_VERSION for $gcc_target])
AS_IF([test "$gcc_major" -lt 11], [AC_MSG_ERROR([arctally needs GCC 11 or later])])
AS_CASE([$gcc_target], [x86_64-*linux-gnu|aarch64-*linux-gnu|x86_64-*-linux|aarch64-*-linux], [],
  [AC_MSG_ERROR([arctally supports Linux with glibc on x86-64 and AArch64, not $gcc_target])])
AS_IF([test "$ARCH" = "$(uname -m)"], [cross_suffix=], [cross_suffix=-$gcc_target])
PKG_CONFIG_NAME=arctally${cross_suffix:+-$ARCH}

AC_MSG_CHECKING([for GCC's plugin headers])
GCC_PLUGIN_DIR=$($CC -print-file-name=plugin)
AS_IF([test -f "$GCC_PLUGIN_DIR/include/gcc-plugin.h"], [AC_MSG_RESULT([$GCC_PLUGIN_DIR/include])],
  [AC_MSG_ERROR([gcc-plugin.h is missing; install gcc-$gcc_major-plugin-dev$cross_suffix (Debian) or gcc-plugin-devel (Fedora)])])
AS_IF([test "x$enable_short_name" != xno], [SHORT_NAME_DIR=$GCC_PLUGIN_DIR])

AC_MSG_CHECKING([for a C++ compiler that can build the plugin])
echo 'int main() { return 0; }' >conftest.cc
echo '#include "gcc-plugin.h"' >conftest-plugin.cc
problem='no C++ compiler works; install g++ (Debian) or gcc-c++ (Fedora)'
for compiler in "${PLUGIN_CXX:-$CXX}" "${PLUGIN_CXX:-g++}" ''; do
  AS_IF([test -z "$compiler"], [AC_MSG_ERROR([$problem])])
  AS_IF([ARCTALLY_TRY([$compiler $CXXFLAGS $LDFLAGS conftest.cc -o conftest]) && ARCTALLY_TRY([./conftest])],
    [problem='gmp.h, which gcc-plugin.h needs, is missing; install libgmp-dev (Debian) or gmp-devel (Fedora)'],
    [continue])
  AS_IF([ARCTALLY_TRY([$compiler $CPPFLAGS -isystem $GCC_PLUGIN_DIR/include -fsyntax-only conftest-plugin.cc])],
    [break])
done
PLUGIN_CXX=$compiler
AC_MSG_RESULT([$PLUGIN_CXX])

dnl ARCTALLY_NEED(HEADER, EXPRESSION, LIBRARIES, DEBIAN-PACKAGE, FEDORA-PACKAGE): succeeds if $compiler
dnl builds a program with those that runs here, and otherwise sets $problem. HAVE_DECL_BASENAME keeps
dnl libiberty from declaring a basename of its own.
AC_DEFUN([ARCTALLY_NEED], [{
  printf '%s\n' '#define HAVE_DECL_BASENAME 1' '#include <$1>' 'char *__cxa_demangle(const char *, char *, void *, int *);' 'int main(void) { return !($2); }' >conftest.c
  problem='$1, or $3, is missing; install $4 (Debian) or $5 (Fedora)'
  ARCTALLY_TRY([$compiler $CPPFLAGS $CFLAGS $LDFLAGS conftest.c -o conftest $3]) && ARCTALLY_TRY([./conftest])
}])

AC_MSG_CHECKING([for a C compiler with libelf, libdw, libiberty, zlib and ncursesw])
for compiler in "${TOOL_CC:-$CC}" "${TOOL_CC:-cc}" ''; do
  AS_IF([test -z "$compiler"], [AC_MSG_ERROR([$problem])])
  AS_IF([ARCTALLY_NEED([argp.h], [__cxa_demangle("_Z1fv", 0, 0, 0)], [-lsupc++], [libc6-dev and g++], [glibc-devel and libstdc++-static]) &&
         { ARCTALLY_NEED([libiberty/demangle.h], [cplus_demangle_v3("_Z1fv", DMGL_NO_RECURSE_LIMIT)], [-liberty], [libiberty-dev], [binutils-devel]) ||
           ARCTALLY_NEED([demangle.h], [cplus_demangle_v3("_Z1fv", DMGL_NO_RECURSE_LIMIT)], [-liberty], [libiberty-dev], [binutils-devel]); } &&
         ARCTALLY_NEED([libelf.h], [elf_version(EV_CURRENT)], [-lelf], [libelf-dev], [elfutils-libelf-devel]) &&
         ARCTALLY_NEED([elfutils/libdwelf.h], [dwarf_errmsg(1)], [-ldw], [libdw-dev], [elfutils-devel]) &&
         ARCTALLY_NEED([zlib.h], [zlibVersion()], [-lz], [zlib1g-dev], [zlib-devel]) &&
         ARCTALLY_NEED([curses.h], [curses_version()], [-lncursesw], [libncurses-dev], [ncurses-devel])],
    [break])
done
TOOL_CC=$compiler
AC_MSG_RESULT([$TOOL_CC])

AC_MSG_CHECKING([for CUnit])
AS_IF([ARCTALLY_NEED([CUnit/Basic.h], [CU_initialize_registry() == CUE_SUCCESS], [-lcunit], [libcunit1-dev], [CUnit-devel])],
  [AC_MSG_RESULT([yes])],
  [AC_MSG_RESULT([no])
   AC_MSG_WARN([only 'make check' needs this: $problem])])
rm -f conftest*

AC_CHECK_PROG([PYTHON], [python3], [python3], [python3])
OBJCOPY=$($CC -print-prog-name=objcopy)
AR=$($CC -print-prog-name=ar)

AC_SUBST([AR])
AC_SUBST([ARCH])
AC_SUBST([GCC_PLUGIN_DIR])
AC_SUBST([GCC_VERSION])
AC_SUBST([OBJCOPY])
AC_SUBST([PKG_CONFIG_NAME])
AC_SUBST([SHORT_NAME_DIR])
AC_SUBST([WERROR])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
