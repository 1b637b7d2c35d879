#include "bare.h"

#include <stdlib.h>
#include <string.h>

struct bare bare;

static ompd_rc_t alloc_memory(ompd_size_t size, void **memory)
{
    if (bare.allocations_left-- == 0)
        return ompd_rc_nomem;
    bare.blocks++;
    *memory = malloc(size);
    return ompd_rc_ok;
}

static ompd_rc_t free_memory(void *memory)
{
    bare.blocks--;
    free(memory);
    return ompd_rc_ok;
}

static ompd_rc_t read_memory(ompd_address_space_context_t *context, ompd_thread_context_t *thread,
                             const ompd_address_t *where, ompd_size_t size, void *bytes)
{
    (void)context;
    (void)thread;
    uint64_t offset = where->address - BARE_START;
    uint64_t room = bare.zeros_end - BARE_START;
    bare.reads++;
    if (offset > room || size > room - offset || (bare.largest_read && size > bare.largest_read)) {
        bare.failed_reads++;
        return ompd_rc_error;
    }
    bare.bytes_read += size;
    memset(bytes, 0, size);
    if (offset < BARE_SIZE)
        memcpy(bytes, bare.memory + offset, size < BARE_SIZE - offset ? size : BARE_SIZE - offset);
    return ompd_rc_ok;
}

static ompd_rc_t device_to_host(ompd_address_space_context_t *context, const void *input,
                                ompd_size_t size, ompd_size_t count, void *output)
{
    (void)context;
    bool swaps = bare.target->big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    for (size_t i = 0; i < size * count; i++)
        ((uint8_t *)output)[i] = ((const uint8_t *)input)[swaps ? i ^ (size - 1) : i];
    return ompd_rc_ok;
}

void bare_open(const struct gompd_arch *arch)
{
    gompd_tool.standard = (ompd_callbacks_t){.alloc_memory = alloc_memory,
                                             .free_memory = free_memory,
                                             .read_memory = read_memory,
                                             .device_to_host = device_to_host};
    memset(&bare, 0, sizeof bare);
    bare.zeros_end = BARE_START + BARE_SIZE;
    bare.allocations_left = -1;
    if (gompd_alloc(1, sizeof *bare.target, &bare.target) != ompd_rc_ok)
        abort();
    bare.target->arch = arch;
    bare.target->big_endian = arch->big_endian;
    bare.target->facts.pointer_size = arch->pointer_size;
}

void bare_close(void)
{
    gompd_target_close(bare.target);
    if (bare.blocks)
        abort();
}

void bare_put(ompd_addr_t address, const void *bytes, size_t size)
{
    memcpy(bare.memory + (address - BARE_START), bytes, size);
}

void bare_put_integer(ompd_addr_t address, size_t size, uint64_t value)
{
    for (size_t i = 0; i < size; i++, value >>= 8)
        bare.memory[address - BARE_START + (bare.target->big_endian ? size - 1 - i : i)] = value;
}

ompd_addr_t bare_put_code(ompd_addr_t address, const char *hex)
{
    for (char *end; *(hex += strspn(hex, " ")); hex = end) {
        uint64_t word = strtoull(hex, &end, 16);
        size_t size = (size_t)(end - hex) / 2;
        bare_put_integer(address, size, word);
        address += size;
    }
    return address;
}
