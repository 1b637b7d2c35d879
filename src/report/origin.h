/* Whose code a loaded file holds.
   SPDX-License-Identifier: MIT */
#ifndef REPORT_ORIGIN_H
#define REPORT_ORIGIN_H

#include <stdbool.h>

enum origin {
    ORIGIN_UNKNOWN, /* only while a stored report is read */
    ORIGIN_PROGRAM, /* the user's, or any library that is not one of the following */
    ORIGIN_OPENMP,  /* an OpenMP runtime's, or what gompd preloads */
    ORIGIN_SYSTEM,  /* the C library's, the loader's or a language's runtime library's */
    ORIGIN_MPI,
    ORIGIN_PYTHON /* the interpreter's */
};

/* These go by the file's name.  `path` may be NULL. */
enum origin origin_of_module(const char *path);
bool module_is_libgomp(const char *path);
/* libpthread and the loader count too. */
bool module_is_c_library(const char *path);

/* A library that starts threads for its own work.  None of those that start threads to run the
   program's code is one: libstdc++, TBB, Python, or glibc with its timers and notifications. */
struct helper_library {
    const char *pattern;
    const char *name;
    bool calls_back; /* its threads also call functions that the program has registered */
};

/* NULL for any other module. */
const struct helper_library *helper_library_of(const char *path);
/* Whether it is such a library, or one that their threads are known to use. */
bool module_serves_helpers(const char *path);

#endif
