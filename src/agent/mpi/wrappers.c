/* SPDX-License-Identifier: MIT */
#include "wrappers.h"

#include <string.h>

#include "collectives.h"
#include "completions.h"
#include "lifetimes.h"
#include "messages.h"

static void *functions[ID_COUNT];
/* Not constant, so that a core file has them. */
static char names[ID_COUNT][RECORDS_CALL_NAME_SIZE];

INLINE uint32_t flags_of(const struct call *call)
{
    unsigned traits = call->is.traits;
    bool is_buffered =
        call->base == ID_Bsend || call->base == ID_Ibsend || call->base == ID_Bsend_init;
    bool is_collective = call->is.class == CALL_COLLECTIVE || traits & STARTS_COLLECTIVE;
    /* No other receive can have what MPI_Mprobe finds, so that counts as received. */
    return (call->base == ID_Probe ? REQUEST_PROBE : 0) | (is_buffered ? REQUEST_COMPLETE : 0)
           | (is_collective ? REQUEST_COLLECTIVE : 0)
           | (traits & IS_SYNCHRONOUS ? REQUEST_SYNCHRONOUS : 0)
           | (traits & IS_PERSISTENT ? REQUEST_PERSISTENT | REQUEST_INACTIVE : 0);
}

/* A macro, so that even without optimization a wrapper holds only its own recorder. */
#define RECORDER(id, class, destination, source, request, traits)                                  \
    ((id) == ID_Init || (id) == ID_Init_thread                    ? record_init(&call, a)          \
     : (id) == ID_Finalize                                        ? record_finalize(&call, a)      \
     : (id) == ID_Comm_set_name                                   ? record_set_name(&call, a)      \
     : (id) == ID_Comm_free || (id) == ID_Comm_disconnect         ? record_comm_free(&call, a)     \
     : (id) == ID_Start || (id) == ID_Startall                    ? record_start(&call, a)         \
     : (id) == ID_Cancel || (id) == ID_Request_free               ? record_release(&call, a)       \
     : (id) == ID_Wait || (id) == ID_Waitall                      ? record_all(&call, a)           \
     : (id) == ID_Test || (id) == ID_Testall                      ? record_all(&call, a)           \
     : (id) == ID_Waitany || (id) == ID_Testany                   ? record_any(&call, a)           \
     : (id) == ID_Waitsome || (id) == ID_Testsome                 ? record_some(&call, a)          \
     : (id) == ID_Improbe                                         ? record_improbe(&call, a)       \
     : (destination) + (source) > 0 && (request) > 0              ? record_request(&call, a)       \
     : (destination) + (source) > 0 && (id) != ID_Iprobe          ? record_message(&call, a)       \
     : MAKES_COMMUNICATOR & (traits)                              ? record_making(&call, a)        \
     : (class) == CALL_COLLECTIVE || STARTS_COLLECTIVE & (traits) ? record_collective(&call, a)    \
                                                                  : forward(&call, a))

/* The compiler knows all of `call` but its function, and leaves only the work that it needs. */
#define GIVEN(position) a##position
#define GIVEN_NONE
#define WRAPPER(name, base, class, count, communicator, destination, source, root, request,        \
                traits)                                                                            \
    static int recorded_MPI_##name(WORDS_##count(PARAMETER))                                       \
    {                                                                                              \
        word a[MAX_ARGUMENTS + 1] = {0, WORDS_##count(GIVEN)};                                     \
        struct call call = {                                                                       \
            functions[ID_##name],                                                                  \
            ID_##name,                                                                             \
            ID_##base,                                                                             \
            0,                                                                                     \
            {NULL, class, count, communicator, destination, source, root, request, traits}};       \
        call.flags = flags_of(&call);                                                              \
        return RECORDER(ID_##base, class, destination, source, request, traits);                   \
    }
#define MPI_CALL(name, class, ...)                                                                 \
    WRAPPER(name, name, CALL_##class, __VA_ARGS__)                                                 \
    WRAPPER(name##_c, name, CALL_##class, __VA_ARGS__)
#include "report/mpi_calls.def"
#undef MPI_CALL

/* A switch, since a table would have to be relocated in every process. */
const void *wrapper_of(enum call_id id)
{
    switch (id) {
#define MPI_CALL(name, class, count, communicator, destination, source, root, request, traits)     \
    case ID_##name:                                                                                \
        return recorded_MPI_##name;                                                                \
    case ID_##name##_c:                                                                            \
        return HAS_LARGE & (traits) ? recorded_MPI_##name##_c : NULL;
#include "report/mpi_calls.def"
#undef MPI_CALL
    default:
        return NULL;
    }
}

__attribute__((noinline)) static void bind_call(const struct loaded_file *file, enum call_id id,
                                                const char *symbol)
{
    functions[id] = wrapper_of(id) ? loaded_find(file, symbol, NULL) : NULL;
    memcpy(names[id], symbol + 1, strnlen(symbol + 1, sizeof names[id] - 1));
}

void wrappers_bind(const struct loaded_file *file)
{
#define MPI_CALL(name, ...)                                                                        \
    bind_call(file, ID_##name, "PMPI_" #name);                                                     \
    bind_call(file, ID_##name##_c, "PMPI_" #name "_c");
#include "report/mpi_calls.def"
#undef MPI_CALL
    records.call_names = names[0];
    records.call_count = ID_COUNT;
}

enum call_id wrapped_call(const char *symbol)
{
    const char *name = symbol[0] == 'P' ? symbol + 1 : symbol;
    if (strncmp(name, "MPI_", strlen("MPI_")) != 0)
        return NO_CALL;
    for (enum call_id id = NO_CALL + 1; id < ID_COUNT; id++)
        if (functions[id] && strcmp(names[id], name) == 0)
            return id;
    return NO_CALL;
}
