/* From glibc 2.42, on Linux 6.13 or later, a thread's guard page lies inside its stack's mapping.
   An older GDB gives up on a mapping at the first page that it cannot read, and the rest of it is
   zeros in the core: the stack, the thread's variables and the C library's record of it. */
#include "lost_stacks.h"

#include <stdlib.h>
#include <string.h>

enum { SAMPLE_SIZE = 4096 };

static bool is_blank(const struct core *core, uint64_t address, size_t size)
{
    static const uint8_t zeros[SAMPLE_SIZE];
    uint8_t bytes[SAMPLE_SIZE];
    return reader_get(&core->dumped, address, size, bytes) && memcmp(bytes, zeros, size) == 0;
}

/* A large frame may be all zeros, but the top of a stack never is. */
static bool is_lost(const struct core *core, uint64_t sp)
{
    const struct extent *extent = VECTOR_FLOOR(core->extents, sp);
    if (!extent || sp - extent->address >= extent->size)
        return false;
    uint64_t end = extent->address + extent->size;
    size_t size = MIN(end - sp, SAMPLE_SIZE);
    return is_blank(core, sp, size) && is_blank(core, end - size, size);
}

void lost_stacks_discard(struct core *core)
{
    struct target *target = &core->target;
    VECTOR(uint64_t) lost = {0};
    FOR_EACH (thread, target->threads) {
        uint64_t sp = thread->registers.general.value[target->arch->sp];
        if (is_lost(core, sp))
            VECTOR_ADD(lost, sp);
    }
    /* Only now, since neighbouring stacks share a mapping. */
    FOR_EACH (sp, lost) {
        struct extent *extent = VECTOR_FLOOR(core->extents, *sp);
        extent->size = MIN(extent->size, *sp - extent->address);
    }
    if (lost.count)
        target_warn(target, true,
                    "%s lacks the stacks of %zu of its %zu threads: the gcore that wrote it could "
                    "not read past the guard pages of glibc 2.42 and later. Take the core with "
                    "GDB 18 or later, let the kernel write it (kill -ABRT), or give ompstack the "
                    "running process.",
                    core->file.name, lost.count, target->threads.count);
    free(lost.items);
}
