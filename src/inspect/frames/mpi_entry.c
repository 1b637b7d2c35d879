/* SPDX-License-Identifier: MIT */
#include "mpi_entry.h"

#include "inspect/snapshot/memory.h"
#include "util/text.h"

static bool has_mpi_name(const char *name)
{
    return text_matches(name, "@(?(P)MPI?(X)|?(p)mpi)_*");
}

/* By its PMPI_ name, which is the library's own.  The MPI_ name may be a profiling tool's. */
static ompd_addr_t entry_of(const struct session *session, const char *name)
{
    char *own_name = text_format("P%s", name);
    ompd_addr_t entry = symbol_in(session, session->mpi_library, own_name);
    free(own_name);
    return entry;
}

/* For a call through a variable, or from a function that has left by a tail call too: the one
   function, of those that wait, whose code leads to the frame. */
static const char *find_by_code(const struct session *session, struct flow *flow, gompd_lwp_t lwp,
                                uint64_t index)
{
    static const char *const names[] = {"MPI_Wait", "MPI_Waitall", "MPI_Waitany", "MPI_Waitsome",
                                        "MPI_Finalize"};
    const char *found = NULL;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct flow_argument arguments[FLOW_ARGUMENT_COUNT];
        ompd_addr_t entry = entry_of(session, names[i]);
        if (!entry || !flow_arguments(flow, lwp, index, entry, arguments))
            continue;
        if (found)
            return NULL;
        found = names[i];
    }
    return found;
}

const struct report_frame *mpi_entry_find(struct symbolizer *symbolizer, struct flow *flow,
                                          gompd_lwp_t lwp, uint64_t index,
                                          const struct report_frame *inner,
                                          const struct report_frame *outer)
{
    const struct snapshot *snapshot = symbolizer->snapshot;
    const struct session *session = snapshot->session;
    bool is_users_call = outer->origin == ORIGIN_PROGRAM || outer->origin == ORIGIN_PYTHON
                         || (outer->origin == ORIGIN_MPI && has_mpi_name(outer->function));
    if (!session->mpi_library || !same_text(inner->module, session->mpi_library->path)
        || same_text(inner->module, outer->module) || !is_users_call
        || has_mpi_name(inner->function))
        return NULL;

    struct flow_callee callee;
    const char *name = flow_callee(flow, outer->pc, &callee) && has_mpi_name(callee.name)
                           ? callee.name + (callee.name[0] == 'P' ? 1 : 0)
                           : find_by_code(session, flow, lwp, index);
    ompd_addr_t entry = name ? entry_of(session, name) : 0;
    if (!entry)
        return NULL;
    struct report_frame *frame = symbolizer_gone(symbolizer, entry);
    frame->function = report_copy(snapshot->report, name);
    return frame;
}
