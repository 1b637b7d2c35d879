/* SPDX-License-Identifier: MIT */
#include "library.h"

#include <string.h>

#include "memory.h"
#include "util/text.h"

enum { MAX_VARIABLES = 4096, VARIABLE_SIZE = 320 };

/* Which of these a descendant of MPICH exports depends on its age. */
bool mpi_library_is_like_mpich(const struct session *session)
{
    static const char *const symbols[] = {"MPIR_Err_create_code", "MPII_Version_string",
                                          "MPIR_Version_string", "MPIR_Dup_fn"};
    for (size_t i = 0; i < COUNT_OF(symbols); i++)
        if (symbol_in(session, session->mpi_library, symbols[i]))
            return true;
    return false;
}

enum mpi_abi_id mpi_library_abi(const struct session *session)
{
    if (starts_with(path_base(session->mpi_library->path), "libmpi_abi."))
        return ABI_STANDARD;
    if (symbol_in(session, session->mpi_library, "ompi_mpi_communicators"))
        return ABI_OPEN_MPI;
    return mpi_library_is_like_mpich(session) ? ABI_MPICH : ABI_UNKNOWN;
}

enum thread_level mpi_thread_level_at(const struct session *session, ompd_addr_t address)
{
    static const enum thread_level levels[] = {LEVEL_SINGLE, LEVEL_FUNNELED, LEVEL_SERIALIZED,
                                               LEVEL_MULTIPLE};
    uint32_t value;
    return address && session_read(session, address, sizeof value, 1, &value)
                   && value < COUNT_OF(levels)
               ? levels[value]
               : LEVEL_UNKNOWN;
}

enum meaning { MEANS_JOB, MEANS_RANK, MEANS_SIZE, MEANING_COUNT };

/* The best of each meaning comes first.  Slurm's own are left out: ranks that mpirun starts inherit
   those of its daemon. */
static const struct {
    const char *prefix;
    enum meaning meaning;
} variables[] = {
    {"PMIX_NAMESPACE=", MEANS_JOB},
    {"PMI_KVSNAME=", MEANS_JOB},
    {"PALS_APID=", MEANS_JOB},
    {"PMI_JOBID=", MEANS_JOB},
    {"OMPI_COMM_WORLD_RANK=", MEANS_RANK},
    {"PMI_RANK=", MEANS_RANK},
    {"PMIX_RANK=", MEANS_RANK},
    {"OMPI_COMM_WORLD_SIZE=", MEANS_SIZE},
    {"PMI_SIZE=", MEANS_SIZE},
};

static int32_t number_from(const char *digits)
{
    if (!digits || !digits[0] || digits[strspn(digits, "0123456789")])
        return REPORT_NONE;
    uint64_t number = strtoull(digits, NULL, 10);
    return number <= INT32_MAX ? (int32_t)number : REPORT_NONE;
}

/* A program that names `environ` itself has its own copy, and the C library's is then null. */
ompd_addr_t mpi_find_environment(const struct session *session)
{
    FOR_EACH (file, session->files) {
        ompd_addr_t variable = symbol_in(session, file, "__environ");
        if (word_at(session, variable))
            return variable;
    }
    return 0;
}

void mpi_read_environment(const struct session *session, struct report *report)
{
    const char *values[COUNT_OF(variables)] = {0};
    ompd_addr_t array = word_at(session, session->environment);
    for (size_t i = 0; array && i < MAX_VARIABLES; i++) {
        char entry[VARIABLE_SIZE];
        ompd_addr_t address = word_at(session, array + i * session->pointer_size);
        if (!address)
            break;
        if (!string_at(session, address, entry, sizeof entry))
            continue;
        for (size_t j = 0; j < COUNT_OF(variables); j++)
            if (starts_with(entry, variables[j].prefix))
                values[j] = report_copy(report, entry + strlen(variables[j].prefix));
    }
    const char *best[MEANING_COUNT] = {0};
    for (size_t j = 0; j < COUNT_OF(variables); j++)
        if (!best[variables[j].meaning])
            best[variables[j].meaning] = values[j];
    report->mpi->job = best[MEANS_JOB];
    report->mpi->rank = number_from(best[MEANS_RANK]);
    report->mpi->size = number_from(best[MEANS_SIZE]);
}
