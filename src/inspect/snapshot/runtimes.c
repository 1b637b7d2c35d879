/* SPDX-License-Identifier: MIT */
#include "runtimes.h"

#include <string.h>

#include "memory.h"
#include "util/hash.h"
#include "util/text.h"

enum { MAX_FILES = 1 << 16 };

static bool get_module(const struct session *session, uint64_t index, inspect_module_t *module)
{
    *module = (inspect_module_t){0};
    return index < MAX_FILES && ASK_HOST(session, get_module, index, module);
}

static uint64_t hash_files(const struct session *session)
{
    uint64_t hash = 0;
    inspect_module_t module;
    for (uint64_t i = 0; get_module(session, i, &module); i++) {
        hash = hash_number(hash_number(hash, module.start), module.end);
        hash = hash_number(hash_text(hash, module.path), module.modified_ns);
    }
    return hash;
}

static void list_files(struct session *session)
{
    inspect_module_t module;
    for (uint64_t i = 0; get_module(session, i, &module); i++)
        if (module.path)
            VECTOR_ADD(session->files,
                       (struct loaded_file){.start = module.start,
                                            .end = module.end,
                                            .path = text_copy(module.path),
                                            .modified_ns = module.modified_ns,
                                            .origin = origin_of_module(module.path)});
    VECTOR_SORT(session->files);
    ompd_addr_t reach = 0;
    FOR_EACH (file, session->files)
        file->reach = reach = MAX(reach, file->end);
}

/* One file can lie in a gap between another's segments, so the last to start is the one. */
const struct loaded_file *file_at(const struct session *session, ompd_addr_t address)
{
    const struct loaded_file *file = VECTOR_FLOOR(session->files, address);
    if (!file || address >= file->reach)
        return NULL;
    while (address >= file->end)
        file--;
    return file;
}

static bool defines(const struct session *session, const struct loaded_file *file, const char *name)
{
    ompd_addr_t address = symbol_in(session, file, name);
    return address && address >= file->start && address < file->end;
}

static void open_libgomp(struct session *session, const struct loaded_file *file,
                         struct runtime *runtime)
{
    ompd_address_space_context_t *context = (ompd_address_space_context_t *)session;
    runtime->info = (gompd_runtime_info_t){.size = sizeof runtime->info};
    if (gompd_process_initialize_module(context, runtime->path, &runtime->handle) == ompd_rc_ok) {
        gompd_get_runtime_info(runtime->handle, &runtime->info);
        return;
    }
    runtime->handle = NULL;
    /* Without the file's symbols, libompd would advise linking the libgomp that is there. */
    if (!defines(session, file, "omp_get_thread_num") && module_is_libgomp(file->path))
        return;
    const char *sentence;
    if (gompd_explain_incompatible(context, runtime->path, &sentence) == ompd_rc_ok)
        runtime->refusal = (char *)sentence;
}

static void examine_file(struct session *session, const struct loaded_file *file)
{
    /* The name counts too, so that a libgomp whose file is missing is refused and not overlooked.
       A static link keeps only what it uses, and always uses gomp_global_icv. */
    struct runtime runtime = {.path = file->path,
                              .is_libgomp = !defines(session, file, "__kmpc_fork_call")};
    if (runtime.is_libgomp) {
        if (!module_is_libgomp(file->path) && !defines(session, file, "GOMP_PLUGIN_fatal")
            && !defines(session, file, "gomp_global_icv"))
            return;
        open_libgomp(session, file, &runtime);
    }
    VECTOR_ADD(session->runtimes, runtime);
}

static const struct runtime *find_refused(const struct session *session)
{
    FOR_EACH (runtime, session->runtimes)
        if (runtime->is_libgomp && !runtime->handle)
            return runtime;
    return NULL;
}

/* A launcher has MPI's support libraries, but not its functions.  A profiling tool has them only
   under their other names. */
static const struct loaded_file *find_mpi_library(const struct session *session)
{
    ompd_addr_t address = symbol_in(session, NULL, "PMPI_Comm_rank");
    return address ? file_at(session, address) : NULL;
}

void runtimes_find(struct session *session, bool reuse)
{
    uint64_t hash = hash_files(session);
    if (reuse && hash == session->files_hash && !find_refused(session))
        return;
    runtimes_release(session);
    list_files(session);
    FOR_EACH (file, session->files)
        examine_file(session, file);
    session->mpi_library = find_mpi_library(session);
    session->files_hash = hash;
}

void runtimes_release(struct session *session)
{
    FOR_EACH (runtime, session->runtimes) {
        if (runtime->handle)
            ompd_rel_address_space_handle(runtime->handle);
        free(runtime->refusal);
    }
    FOR_EACH (file, session->files)
        free(file->path);
    free(session->runtimes.items);
    free(session->files.items);
    memset(&session->runtimes, 0, sizeof session->runtimes);
    session->mpi_library = NULL;
    memset(&session->files, 0, sizeof session->files);
}

bool runtimes_have_libgomp(const struct session *session)
{
    FOR_EACH (runtime, session->runtimes)
        if (runtime->is_libgomp)
            return true;
    return false;
}

bool runtimes_have_other(const struct session *session)
{
    FOR_EACH (runtime, session->runtimes)
        if (!runtime->is_libgomp)
            return true;
    return false;
}

report_index_t runtimes_other_at(const struct session *session, ompd_addr_t address)
{
    const struct loaded_file *file = file_at(session, address);
    FOR_EACH (runtime, session->runtimes)
        if (file && file->origin == ORIGIN_OPENMP && runtime->path == file->path
            && !runtime->is_libgomp)
            return (report_index_t)(runtime - session->runtimes.items);
    return REPORT_NONE;
}

bool runtimes_check(const struct session *session, struct failure *failure)
{
    FOR_EACH (runtime, session->runtimes)
        if (runtime->handle)
            return true;
    const struct runtime *refused = find_refused(session);
    if (refused)
        return failure_set(failure, FAILURE_OTHER, "%s",
                           refused->refusal
                               ? refused->refusal
                               : "Its libgomp cannot be read. Check that the file on disk "
                                 "is the one that the program loaded.");
    if (session->runtimes.count || session->mpi_library)
        return true;
    return failure_set(failure, FAILURE_NO_RUNTIME,
                       "No OpenMP runtime is loaded in it. Check that this is the right process; "
                       "a static program must keep its symbols.");
}
