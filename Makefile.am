# One non-recursive build.  Each directory lists its own files in a Makemodule.am.

ACLOCAL_AMFLAGS = -I build-aux/m4
ARFLAGS = cr

AM_CPPFLAGS = -include $(top_builddir)/config.h -I$(top_srcdir)/include -I$(top_srcdir)/src \
	-DGOMPD_LIBDIR='"$(libdir)"'
AM_CFLAGS = -std=gnu11 $(WARNING_CFLAGS) -fno-semantic-interposition
AM_LDFLAGS = -Wl,--as-needed

# A shared object must name every library that it needs.
shared_ldflags = $(AM_LDFLAGS) -Wl,-z,defs

bin_PROGRAMS =
check_LTLIBRARIES =
check_PROGRAMS =
lib_LTLIBRARIES =
noinst_LTLIBRARIES =
noinst_PROGRAMS =
pkglib_LTLIBRARIES =
pkginclude_HEADERS = include/gompd.h include/omp-tools.h include/ompd-types.h
CLEANFILES =
EXTRA_DIST =

include src/Makemodule.am
include tests/Makemodule.am
include build-aux/Makemodule.am
