/* SPDX-License-Identifier: MIT */
#include "origin.h"

#include <fnmatch.h>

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
    {LIBRARY("libmpi?(ch|fort|cxx|_+([a-z0-9_]))"), ORIGIN_MPI},
    {LIBRARY("lib@(open-pal|open-rte|pmix)"), ORIGIN_MPI},
    {"mca_*_*.so", ORIGIN_MPI},
    {"python*([0-9.])?([dmt])", ORIGIN_PYTHON},
    {"libpython[0-9]*.so*", ORIGIN_PYTHON},
};

enum origin origin_of_module(const char *path)
{
    for (size_t i = 0; path && i < COUNT_OF(modules); i++)
        if (fnmatch(modules[i].pattern, path_base(path), FNM_EXTMATCH) == 0)
            return modules[i].origin;
    return ORIGIN_PROGRAM;
}
