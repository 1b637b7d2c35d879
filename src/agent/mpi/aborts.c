/* SPDX-License-Identifier: MIT */
#include "aborts.h"

#include "library.h"

/* gompd-run.so's, if that is loaded. */
EXPORT __attribute__((weak)) void gompd_run_note_abort(int status);

static int (*real_abort)(word communicator, int status);

const struct loaded_file *aborts_find_library(const struct loaded *loaded, bool *is_new)
{
    const struct loaded_file *file = loaded_at(loaded, (void *)real_abort);
    if (file && !file->is_new)
        return file;
    real_abort = NULL;
    for (file = loaded->files; file < loaded->files + loaded->count; file++) {
        if (file->is_new && library_is_mpi(file)) {
            real_abort = loaded_find(file, "PMPI_Abort", NULL);
            *is_new = true;
            return real_abort ? file : NULL;
        }
    }
    return NULL;
}

bool is_abort(const char *symbol)
{
    return strcmp(symbol, "MPI_Abort") == 0 || strcmp(symbol, "PMPI_Abort") == 0;
}

int watched_abort(word communicator, int status)
{
    if (gompd_run_note_abort)
        gompd_run_note_abort(status);
    return real_abort(communicator, status);
}
