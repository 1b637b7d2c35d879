/* SPDX-License-Identifier: MIT */
#include "origin.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#include "util/numbers.h"
#include "util/text.h"

/* A library's own name, or that with a release (libc-2.17.so) or a wheel's hash after a dash. */
#define LIBRARY(stem) stem "?(-*([0-9a-f.-])[0-9]*([a-f])).so?(.[0-9]*([0-9.]))"

static const struct {
    const char *pattern;
    enum origin origin;
} modules[] = {
    {"libgomp[.-]*", ORIGIN_OPENMP},
    {"?(lib)gompd-*.so*", ORIGIN_OPENMP},
    {LIBRARY("lib@(omp|iomp5)"), ORIGIN_OPENMP},
    {LIBRARY("lib@(c|m|pthread|rt|dl|gcc_s|stdc++|gfortran)"), ORIGIN_SYSTEM},
    {LIBRARY("ld?(64)"), ORIGIN_SYSTEM},
    {"ld-@(linux|musl)*.so*", ORIGIN_SYSTEM},
    {"@(\\[vdso\\]|linux-vdso*.so*|linux-gate.so*)", ORIGIN_SYSTEM},
    {LIBRARY("libmpi?(ch|chfort|chcxx|fort|cxx)?(_@(cray|gnu|intel|ibm|mt|dbg)*([0-9_]))"),
     ORIGIN_MPI},
    {LIBRARY("libmpi_@(mpifh|cxx|abi|usempi*([a-z0-9_]))"), ORIGIN_MPI},
    {LIBRARY("lib@(open-pal|open-rte|pmix)"), ORIGIN_MPI},
    {"mca_*_*.so", ORIGIN_MPI},
    {"python*([0-9.])?([dmt])", ORIGIN_PYTHON},
    {"libpython[0-9]*.so*", ORIGIN_PYTHON},
};

/* fnmatch recurses for each character, and a damaged core or report may give a name of any size. */
static bool is_named(const char *path, const char *pattern)
{
    const char *name = path ? path_base(path) : "";
    return strlen(name) <= NAME_MAX && fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

enum origin origin_of_module(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(modules); i++)
        if (is_named(path, modules[i].pattern))
            return modules[i].origin;
    return ORIGIN_PROGRAM;
}

bool module_is_libgomp(const char *path)
{
    return is_named(path, "libgomp[.-]*") && !is_named(path, "libgomp-plugin*");
}

bool module_is_c_library(const char *path)
{
    return origin_of_module(path) == ORIGIN_SYSTEM
           && is_named(path, "@(libc|libpthread|ld?(64))[.-]*");
}
