/* SPDX-License-Identifier: MIT */
#include "mpi_calls.h"

#include <string.h>

#include "util/numbers.h"
#include "util/text.h"

static const struct mpi_call calls[] = {
#define MPI_CALL(name, class, ...) {"MPI_" #name, CALL_##class, __VA_ARGS__},
#include "mpi_calls.def"
#undef MPI_CALL
};

const struct mpi_call *mpi_call_find(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(calls); i++) {
        size_t length = strlen(calls[i].name);
        if (strncmp(name, calls[i].name, length) == 0
            && (!name[length] || (calls[i].traits & HAS_LARGE && strcmp(name + length, "_c") == 0)))
            return &calls[i];
    }
    return NULL;
}

const struct mpi_call *mpi_call_of_binding(const char *symbol)
{
    static const char ending[] = "?(_f|_f08|_f08ts)?(_large)?(_|__)";
    if (symbol[0] == 'p' || symbol[0] == 'P')
        symbol++;
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        size_t length = strlen(calls[i].name);
        if (strncasecmp(symbol, calls[i].name, length) == 0
            && text_matches(symbol + length, ending))
            return &calls[i];
    }
    return NULL;
}
