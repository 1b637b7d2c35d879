/* SPDX-License-Identifier: MIT */
#include "library_call.h"

#include "util/text.h"

const struct report_frame *library_call_find(struct symbolizer *symbolizer, struct flow *flow,
                                             const struct report_frame *inner, ompd_addr_t within,
                                             ompd_addr_t return_address)
{
    struct report *report = symbolizer->snapshot->report;
    struct flow_callee callee;
    if (inner->origin != ORIGIN_SYSTEM || (inner->function && !starts_with(inner->function, "__"))
        || !flow_callee(flow, return_address, &callee) || !callee.name || !callee.entry
        || callee.entry == flow_function_entry(flow, within))
        return NULL;
    if (symbolizer_entry(symbolizer, callee.entry)->origin != ORIGIN_SYSTEM)
        return NULL;
    struct report_frame *gone = symbolizer_gone(symbolizer, callee.entry);
    /* Of a C function's several names, the imported one is what the source says. */
    if (!starts_with(callee.name, "_Z"))
        gone->function = report_copy(report, callee.name);
    return gone;
}
