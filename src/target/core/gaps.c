#include "gaps.h"

#include <inttypes.h>
#include <stdlib.h>

#include "util/text.h"

const char gaps_causes_of_cut[] =
    "The usual causes are ulimit -c, ProcessSizeMax and ExternalSizeMax in systemd's "
    "coredump.conf, a quota, a full disk and an interrupted copy. Raise the limit, or copy it "
    "again.";

char *gaps_describe_cut(const struct core *core)
{
    if (core->full_size <= core->size)
        return NULL;
    return text_format("%s is cut off: it has %" PRIu64 " of its %" PRIu64 " bytes. %s",
                       core->file.name, core->size, core->full_size, gaps_causes_of_cut);
}

/* Whether the headers promise the memory, be it cut off or not. */
static bool was_dumped(const struct headers *headers, uint64_t address)
{
    FOR_EACH (segment, headers->segments)
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return true;
    return false;
}

/* A core does not record the filter, but some memory is always private and anonymous: a thread's
   descriptor, and the kernel's random bytes on the main stack.  The first is the better test, since
   gcore may take "[stack]" for a file's name.  A stack pointer is none: after an overflow it points
   outside its stack. */
static bool lacks_private_memory(const struct core *core, const struct headers *headers)
{
    const struct target *target = &core->target;
    uint64_t address = target->threads.items[0].registers.thread_pointer;
    if (address && was_dumped(headers, address))
        return false;
    uint64_t other = target->threads.items[target->threads.count - 1].registers.thread_pointer;
    if (!other || other == address)
        other = target_auxv_value(target, core->auxv, core->auxv_size, AT_RANDOM);
    return other && !was_dumped(headers, other);
}

void gaps_find(struct core *core, const struct headers *headers)
{
    char *cut = gaps_describe_cut(core);
    if (cut)
        target_warn(&core->target, true, "%s", cut);
    core->is_filtered = lacks_private_memory(core, headers);
    if (core->is_filtered)
        target_warn(&core->target, true,
                    "%s lacks the program's private memory, with its stacks and libgomp's records, "
                    "as when bit 0 of /proc/PID/coredump_filter is clear. Before the program "
                    "starts, restore the default with: echo 0x33 > /proc/self/coredump_filter",
                    core->file.name);
    core->has_gaps = cut || core->is_filtered;
    free(cut);
}
