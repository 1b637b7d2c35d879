/* SPDX-License-Identifier: MIT */
#include "calls.h"

#include <string.h>

#include "inspect/snapshot/memory.h"

ompd_addr_t call_target(const struct session *session, ompd_addr_t return_address)
{
    enum { X86_CALL = 0xe8, ARM_BL = 0x25, ARM_OFFSET_BITS = 26 };
    const char *architecture = session->architecture;
    FOR_EACH (runtime, session->runtimes)
        if (runtime->info.architecture)
            architecture = runtime->info.architecture;
    uint8_t opcode;
    int32_t word;
    if (!session_read(session, return_address - sizeof word, sizeof word, 1, &word))
        return 0;
    if (strcmp(architecture, "aarch64") == 0 && (uint32_t)word >> ARM_OFFSET_BITS == ARM_BL) {
        int32_t offset =
            (int32_t)((uint32_t)word << (32 - ARM_OFFSET_BITS)) >> (30 - ARM_OFFSET_BITS);
        return return_address - sizeof word + (ompd_addr_t)offset;
    }
    if ((strcmp(architecture, "x86_64") == 0 || strcmp(architecture, "i686") == 0)
        && session_read(session, return_address - sizeof word - 1, 1, 1, &opcode)
        && opcode == X86_CALL)
        return return_address + (ompd_addr_t)word;
    return 0;
}
