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
/* Or its threads library, or its loader. */
bool module_is_c_library(const char *path);

#endif
