AC_PREREQ([2.69])
AC_INIT([gompd], [1.0.0])
AC_CONFIG_SRCDIR([include/gompd.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([build-aux/m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
LT_INIT([disable-static])

AC_ARG_ENABLE([tools],
    [AS_HELP_STRING([--disable-tools],
        [build only libompd and the agent, which need nothing but libc])],
    [], [enable_tools=yes])
AM_CONDITIONAL([BUILD_TOOLS], [test "$enable_tools" = yes])

AC_ARG_ENABLE([werror],
    [AS_HELP_STRING([--enable-werror], [make compiler warnings errors])])
WARNING_CFLAGS="-Wall -Wextra"
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])

AC_ARG_ENABLE([fuzzers],
    [AS_HELP_STRING([--enable-fuzzers], [build the libFuzzer programs, as `./dev fuzz' does])])
AM_CONDITIONAL([BUILD_FUZZERS], [test "$enable_fuzzers" = yes])

dnl GOMPD_FIND_LIBRARY(VARIABLE, FUNCTION, LIBRARY, [IF-MISSING])
dnl Sets VARIABLE, and not LIBS, so that libompd links libc alone.
AC_DEFUN([GOMPD_FIND_LIBRARY], [
    gompd_saved_libs=$LIBS
    LIBS=
    AC_SEARCH_LIBS([$2], [$3], [], [$4])
    AC_SUBST([$1], [$LIBS])
    LIBS=$gompd_saved_libs
])

dnl Both are part of libc from glibc 2.34.
GOMPD_FIND_LIBRARY([DL_LIBS], [dlopen], [dl])
GOMPD_FIND_LIBRARY([THREAD_LIBS], [pthread_create], [pthread])

dnl GOMPD_MISSING(WHAT, DEBIAN-PACKAGES)
dnl Only takes a note, so that one error can name all that is missing.
AC_DEFUN([GOMPD_MISSING], [AS_VAR_APPEND([gompd_missing], ["$as_nl    $1"])
    AS_VAR_APPEND([gompd_packages], [" $2"])])
gompd_missing=
gompd_packages=

PKG_PROG_PKG_CONFIG
AS_IF([test "$enable_tools" = yes], [
    AS_IF([test -z "$PKG_CONFIG"], [GOMPD_MISSING([pkg-config], [pkg-config])])
    PKG_CHECK_MODULES([ELFUTILS], [libdw >= 0.186 libelf zlib], [],
        [GOMPD_MISSING([zlib and elfutils 0.186 or later], [libdw-dev libelf-dev zlib1g-dev])])
    PKG_CHECK_MODULES([YAJL], [yajl >= 2.1], [],
        [GOMPD_MISSING([YAJL 2.1 or later], [libyajl-dev])])
    dnl It is loaded only when a look needs it, so nothing links it.
    PKG_CHECK_MODULES([CAPSTONE], [capstone >= 4 capstone < 6], [],
        [GOMPD_MISSING([Capstone 4 or 5], [libcapstone-dev])])
    PKG_CHECK_VAR([CAPSTONE_LIBDIR], [capstone], [libdir])
    AS_IF([test -n "$CAPSTONE_LIBDIR" && test ! -e "$CAPSTONE_LIBDIR/libcapstone.so"],
        [AC_MSG_WARN([$CAPSTONE_LIBDIR has no shared Capstone, which gompd loads at run time.
Install one, or set CAPSTONE_LIBDIR to its directory.])])
    dnl Likewise, when a file is compressed.
    PKG_CHECK_MODULES([LIBARCHIVE], [libarchive >= 3.3.3], [],
        [GOMPD_MISSING([libarchive 3.3.3 or later], [libarchive-dev])])
    PKG_CHECK_VAR([LIBARCHIVE_LIBDIR], [libarchive], [libdir])
    dnl Spelt so that libtool leaves the static library to the compiler to find.
    GOMPD_FIND_LIBRARY([DEMANGLE_LIBS], [__gcclibcxx_demangle_callback], [:libsupc++.a],
        [GOMPD_MISSING([GCC's libsupc++, to demangle C++ names], [g++])])
])
AS_IF([test -n "$gompd_missing"],
    [AC_MSG_ERROR([ompstack and the debugger commands need:$gompd_missing
As root, on Debian or Ubuntu:
    apt-get install$gompd_packages
Without root, take them from conda-forge (conda and mamba will do too):
    micromamba env create -f $srcdir/environment.yml
    micromamba activate gompd
Then configure again.  --disable-tools builds libompd and the agent without them.])])

dnl Only the tests need Check and pytest; `make check` fails without them, and says so.
PKG_CHECK_MODULES([CHECK], [check >= 0.15], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])

AC_ARG_VAR([PYTHON], [a Python 3 that has pytest, for the tests])
dnl The one beside the compiler comes first, since a conda environment brings both.
gompd_cc=$(command -v "${CC%% *}")
AC_CACHE_CHECK([for a Python with pytest], [ac_cv_path_PYTHON],
    [AC_PATH_PROGS_FEATURE_CHECK([PYTHON], [python3],
        [AS_IF(["$ac_path_PYTHON" -c 'import pytest' 2>/dev/null],
            [ac_cv_path_PYTHON=$ac_path_PYTHON ac_path_PYTHON_found=:])],
        [ac_cv_path_PYTHON=no], [${gompd_cc%/*}:/usr/bin:$PATH])])
dnl Failing that, the system's: a package of pytest that is installed later will be for that one.
AS_IF([test "$ac_cv_path_PYTHON" != no], [PYTHON=$ac_cv_path_PYTHON],
    [test -x /usr/bin/python3], [PYTHON=/usr/bin/python3], [PYTHON=python3])

AC_CONFIG_FILES([Makefile gompd.pc:build-aux/gompd.pc.in])
AC_OUTPUT
