/* MPI_Abort has the launcher kill the process, which so may never come to an exit.  Fortran's and
   other bindings call it by either of its names.
   SPDX-License-Identifier: MIT */
#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <stdlib.h>

#include "exits.h"
#include "preload.h"

/* A communicator is an int in some libraries and a pointer in others. */
typedef int abort_function(intptr_t communicator, int status);

EXPORT abort_function MPI_Abort, PMPI_Abort;

/* An interpreter's module may have loaded the library for itself alone. */
static abort_function *find_next(const char *name)
{
    abort_function *next = dlsym(RTLD_NEXT, name);
    for (const struct link_map *file = _r_debug.r_map; file && !next; file = file->l_next) {
        void *handle = file->l_name[0] && file->l_ld != _DYNAMIC
                           ? dlopen(file->l_name, RTLD_LAZY | RTLD_NOLOAD)
                           : NULL;
        next = handle ? dlsym(handle, name) : NULL;
    }
    return next;
}

static int abort_job(const char *name, intptr_t communicator, int status)
{
    exits_note_abort(status);
    abort_function *next = find_next(name);
    if (!next)
        exit(status);
    return next(communicator, status);
}

int MPI_Abort(intptr_t communicator, int status)
{
    return abort_job("MPI_Abort", communicator, status);
}

int PMPI_Abort(intptr_t communicator, int status)
{
    return abort_job("PMPI_Abort", communicator, status);
}
