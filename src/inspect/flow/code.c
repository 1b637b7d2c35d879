/* SPDX-License-Identifier: MIT */
#include "code.h"

#include <string.h>

enum { PAGE_BYTES = 4096, MAX_SCAN_BYTES = 16 << 20, SCANNED_BYTES_PER_EFFORT = 16 };

bool code_is_readable(struct flow *flow)
{
    const struct machine *machine = flow->machine;
    if (machine && !flow->decoder.last && !flow->lacks_decoder)
        flow->lacks_decoder =
            !decoder_open(&flow->decoder, machine->capstone_arch, machine->capstone_mode);
    return flow->decoder.last;
}

bool code_spend(struct flow *flow, uint64_t effort)
{
    flow->effort -= MIN(flow->effort, effort);
    return flow->effort > 0;
}

/* NULL unless the host has all of it. */
static const uint8_t *page_at(struct flow *flow, uint64_t start)
{
    static uint8_t unreadable;
    uint8_t *page = map_get(&flow->pages, start);
    if (!page) {
        uint8_t bytes[PAGE_BYTES];
        page = code_spend(flow, PAGE_BYTES / SCANNED_BYTES_PER_EFFORT)
                       && ASK_HOST(flow->session, read_memory, start, sizeof bytes, bytes)
                   ? arena_duplicate(&flow->arena, bytes, sizeof bytes, 1)
                   : &unreadable;
        map_put(&flow->pages, start, page);
    }
    return page == &unreadable ? NULL : page;
}

bool code_read(struct flow *flow, uint64_t address, size_t size, void *buffer)
{
    for (size_t done = 0; done < size;) {
        size_t offset = (address + done) % PAGE_BYTES;
        size_t count = MIN(size - done, PAGE_BYTES - offset);
        const uint8_t *page = page_at(flow, address + done - offset);
        /* A host may have only a file's sections, or only the import slots of a writable page. */
        if (page)
            memcpy((char *)buffer + done, page + offset, count);
        else if (!ASK_HOST(flow->session, read_memory, address + done, count,
                           (char *)buffer + done))
            return false;
        done += count;
    }
    return true;
}

bool code_read_number(struct flow *flow, uint64_t address, size_t size, uint64_t *number)
{
    uint8_t bytes[sizeof *number];
    if (size > sizeof bytes || !code_read(flow, address, size, bytes))
        return false;
    *number = decode_unsigned(bytes, size, false);
    return true;
}

bool code_decode(struct flow *flow, uint64_t address, struct instruction *instruction)
{
    uint8_t code[MAX_INSTRUCTION_BYTES];
    size_t size = sizeof code;
    while (size && !code_read(flow, address, size, code))
        size--;
    *instruction = (struct instruction){.address = address, .target_register = REGISTER_NONE};
    return size && code_spend(flow, 1)
           && flow->machine->decode(&flow->decoder, code, size, instruction);
}

bool code_find_references(struct flow *flow, uint64_t start, uint64_t end, references_t *references)
{
    references->count = 0;
    if (end - start > MAX_SCAN_BYTES
        || !code_spend(flow, 1 + (end - start) / SCANNED_BYTES_PER_EFFORT))
        return false;
    uint8_t *code = allocate(end - start, 1);
    bool was_read = code_read(flow, start, end - start, code);
    if (was_read)
        flow->machine->find_references(code, end - start, start, references);
    free(code);
    return was_read;
}
