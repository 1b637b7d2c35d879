/* SPDX-License-Identifier: MIT */
#include "library.h"

#include "state.h"

/* The two highest bits of an MPICH handle say that it is built in, as complete requests are. */
#define MPICH_KIND_MASK UINT64_C(0xc0000000)
#define MPICH_BUILT_IN UINT64_C(0x40000000)

struct library library;

bool library_is_mpi(const struct loaded_file *file)
{
    return loaded_find(file, "PMPI_Send", NULL) && loaded_find(file, "PMPI_Group_free", NULL);
}

static bool is_named(const char *name, const char *start, const char *end)
{
    size_t length = strlen(name);
    return strncmp(name, start, strlen(start)) == 0 && length >= strlen(start) + strlen(end)
           && strcmp(name + length - strlen(end), end) == 0;
}

/* A soname is the promise of an ABI.  Symbols are not: MPICH 5 has those of two. */
static enum mpi_abi_id abi_of(const struct loaded_file *file)
{
    const char *name = loaded_soname(file);
    if (loaded_find(file, "ompi_mpi_comm_world", NULL))
        return is_named(name, "libmpi", ".so.40") || is_named(name, "libmpi", ".so.20")
                   ? ABI_OPEN_MPI
                   : ABI_UNKNOWN;
    if (is_named(name, "libmpi_abi.", ""))
        return strcmp(name, "libmpi_abi.so.1") == 0 ? ABI_STANDARD : ABI_UNKNOWN;
    return is_named(name, "libmpi", ".so.12") ? ABI_MPICH : ABI_UNKNOWN;
}

/* A copy relocation moves a library's variable into the program. */
static uint64_t find_variable(const struct loaded *loaded, const struct loaded_file *file,
                              const char *name)
{
    void *copy = loaded_find(&loaded->files[0], name, NULL);
    return (uintptr_t)(copy ? copy : loaded_find(file, name, NULL));
}

static bool find_queries(const struct loaded_file *file, struct queries *ask)
{
#define FIND(member, name) (ask->member = loaded_find(file, "PMPI_" name, NULL))
    return FIND(initialized, "Initialized") && FIND(finalized, "Finalized")
           && FIND(query_thread, "Query_thread") && FIND(comm_rank, "Comm_rank")
           && FIND(comm_size, "Comm_size") && FIND(comm_test_inter, "Comm_test_inter")
           && FIND(comm_group, "Comm_group") && FIND(comm_remote_group, "Comm_remote_group")
           && FIND(group_size, "Group_size") && FIND(group_free, "Group_free")
           && FIND(group_translate_ranks, "Group_translate_ranks")
           && FIND(test_cancelled, "Test_cancelled");
#undef FIND
}

static void describe(const struct loaded *loaded, const struct loaded_file *file)
{
    static const char *const names[] = {[ABI_OPEN_MPI] = "Open MPI",
                                        [ABI_MPICH] = "an MPI with MPICH's ABI",
                                        [ABI_STANDARD] = "an MPI with the standard ABI"};
    enum mpi_abi_id id = library.abi_id;
    struct mpi_abi abi = library.abi = mpi_abi_of(id);
    library.handle_mask = abi.handle_is_int ? UINT32_MAX : UINT64_MAX;
    library.world = abi.comm_world;
    library.self = abi.comm_self;
    library.no_communicator = abi.comm_null;
    records.may_end_early = id != ABI_OPEN_MPI;
    records.no_request = abi.request_null;
    records.complete_mask = id == ABI_MPICH ? MPICH_KIND_MASK : UINT64_MAX;
    records.complete_value = id == ABI_MPICH ? MPICH_BUILT_IN : 0;
    if (id == ABI_OPEN_MPI) {
        library.world = find_variable(loaded, file, "ompi_mpi_comm_world");
        library.self = find_variable(loaded, file, "ompi_mpi_comm_self");
        library.no_communicator = find_variable(loaded, file, "ompi_mpi_comm_null");
        records.no_request = find_variable(loaded, file, "ompi_request_null");
        records.complete_value = find_variable(loaded, file, "ompi_request_empty");
    }
    memcpy(records.abi, names[id], strlen(names[id]) + 1);
    records.handle_size = abi.handle_is_int ? sizeof(int) : sizeof(void *);
}

bool library_adopt(const struct loaded *loaded, const struct loaded_file *file)
{
    library.abi_id = abi_of(file);
    if (library.abi_id == ABI_UNKNOWN || !find_queries(file, &library.ask))
        return false;
    describe(loaded, file);
    /* MPICH once had its Fortran in the same file, where it calls the C functions directly. */
    if (loaded_find(file, "pmpi_send_", NULL))
        doubt(DOUBT_BYPASSED);
    return true;
}
