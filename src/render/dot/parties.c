/* SPDX-License-Identifier: MIT */
#include "parties.h"

#include "colors.h"
#include "render/common/describe.h"

static void add_party(struct writer *out, const struct job_party *party, size_t number)
{
    static const char *const fills[] = {[PARTY_CAUSE] = FAULT_FILL,
                                        [PARTY_VICTIM] = BLOCKED_FILL,
                                        [PARTY_WAITING] = BLOCKED_FILL,
                                        [PARTY_BUSY] = ACTIVE_FILL};
    fprintf(out->stream, "job_%zu [fillcolor=\"%s\", label=\"", number, fills[party->role]);
    writer_wrap(out, 2);
    describe_sentence(out, party->text);
    writer_end(out);
    fputs("\"];\n", out->stream);
    FOR_EACH (awaited, party->awaits)
        fprintf(out->stream, "job_%zu -> job_%u [color=\"" WAIT_COLOR "\", label=\"waits for\"];\n",
                number, *awaited);
}

void dot_parties(struct writer *out, const struct job_report *job)
{
    fputs("subgraph cluster_job {\npenwidth=2; label=\"", out->stream);
    writer_wrap(out, 2);
    describe_verdict(out, job->verdict);
    writer_add(out, ": ");
    describe_sentence(out, job->summary);
    writer_end(out);
    fputs("\";\n", out->stream);
    for (size_t i = 0; i < job->parties.count; i++)
        add_party(out, &job->parties.items[i], i);
    /* Graphviz leaves out a cluster that is empty, caption and all. */
    if (!job->parties.count)
        fputs("job_0 [style=invis, label=\"\", height=0];\n", out->stream);
    fputs("}\n", out->stream);
}
