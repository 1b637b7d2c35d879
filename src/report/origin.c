/* SPDX-License-Identifier: MIT */
#include "origin.h"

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

static const struct helper_library helpers[] = {
    {"@(libpmix[._-]*|pmix_mca_*.so)", "PMIx", false},
    {"@(libopen-@(pal|rte)[.-]*|mca_*_*.so)", "Open MPI", false},
    {"libmpich*.so*", "MPICH", false},
    {"libmpi[._-]*", "MPI", false},
    {"lib@(pmi|pmi2|pals)[.-]*", "PMI", false},
    {"lib@(ucs|uct|ucp|ucc)[._-]*", "UCX", false},
    {"@(libfabric[.-]*|lib*-fi.so)", "libfabric", false},
    {"libpsm@(2|_infinipath)[.-]*", "PSM", false},
    {"libhcoll[.-]*", "HCOLL", false},
    {"lib?(scipy_)openblas*.so*", "OpenBLAS", false},
    {"libblis?(64|-mt)[._-]*", "BLIS", false},
    {"libmkl_*.so*", "MKL", false},
    {"libfftw3?([flq])_threads[.-]*", "FFTW", false},
    {"libjemalloc[.-]*", "jemalloc", false},
    {"libtcmalloc[._-]*", "tcmalloc", false},
    {"libmimalloc[.-]*", "mimalloc", false},
    {"libnccl[.-]*", "NCCL", false},
    {"lib@(cuda|cudart|nvidia-ml)[.-]*", "CUDA", true},
    {"lib@(amdhip64|hsa-runtime64|hsakmt)[.-]*", "ROCm", true},
    {"libze_@(loader|intel_gpu)[.-]*", "Level Zero", true},
};

static bool is_named(const char *path, const char *pattern)
{
    return text_matches(path ? path_base(path) : "", pattern);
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

const struct helper_library *helper_library_of(const char *path)
{
    for (size_t i = 0; path && i < COUNT_OF(helpers); i++)
        if (is_named(path, helpers[i].pattern))
            return &helpers[i];
    return NULL;
}

bool module_serves_helpers(const char *path)
{
    return is_named(path, "lib@(event|ev|hwloc|numa|ibverbs|rdmacm|mlx5|cxi|drm)[._-]*")
           || helper_library_of(path);
}
