#include "target.h"

#include <string.h>

enum {
    /* No supported system has smaller pages, so one mapped byte makes the block readable. */
    BLOCK_SIZE = 4096,
    /* When this many are kept (32 MB), the cache starts over. */
    MAX_PAGES = 8192,
};

/* In the page index: the tool cannot read this page whole. */
#define NO_PAGE UINT64_MAX

void gompd_memory_drop_pages(struct gompd_memory *memory)
{
    while (memory->pages_allocated)
        gompd_free(memory->pages[--memory->pages_allocated]);
    gompd_free(memory->pages);
    gompd_map_clear(&memory->page_index);
    memory->pages = NULL;
    memory->pages_capacity = 0;
    memory->last_page = 0;
    memory->pages_used = 0;
}

void gompd_target_hold(struct gompd_target *target, bool bulk)
{
    struct gompd_memory *memory = &target->memory;
    memory->hold += memory->holds++ == 0;
    memory->bulk_holds += bulk;
}

void gompd_target_release(struct gompd_target *target, bool bulk)
{
    struct gompd_memory *memory = &target->memory;
    memory->holds--;
    if (bulk && --memory->bulk_holds == 0)
        gompd_memory_drop_pages(memory);
}

static ompd_rc_t ask_tool(const struct gompd_target *target, ompd_addr_t address, size_t size,
                          void *bytes)
{
    ompd_address_t where = {OMPD_SEGMENT_UNSPECIFIED, address};
    ompd_rc_t rc =
        gompd_tool.standard.read_memory(target->facts.context, NULL, &where, size, bytes);
    return rc == ompd_rc_ok || rc == ompd_rc_nomem ? rc : ompd_rc_device_read_error;
}

/* How much of `size` lies in the same aligned unit as `address`. */
static size_t part_within(size_t unit, ompd_addr_t address, size_t size)
{
    size_t room = unit - address % unit;
    return size < room ? size : room;
}

/* ---- Lines ---- */

static struct gompd_line *line_slot(struct gompd_memory *memory, ompd_addr_t start)
{
    uint64_t hash = start / GOMPD_LINE_SIZE * UINT64_C(0x9e3779b97f4a7c15);
    return &memory->lines[hash >> (64 - GOMPD_LINE_BITS)];
}

static uint64_t byte_mask(size_t offset, size_t size)
{
    return UINT64_MAX >> (GOMPD_LINE_SIZE - size) << offset;
}

static bool recall(struct gompd_memory *memory, ompd_addr_t address, size_t size, uint8_t *bytes)
{
    if (!memory->holds)
        return false;
    for (size_t part; size; address += part, bytes += part, size -= part) {
        size_t offset = address % GOMPD_LINE_SIZE;
        part = part_within(GOMPD_LINE_SIZE, address, size);
        const struct gompd_line *line = line_slot(memory, address - offset);
        if (line->hold != memory->hold || line->address != address - offset
            || (byte_mask(offset, part) & ~line->valid))
            return false;
        memcpy(bytes, line->bytes + offset, part);
    }
    return true;
}

static void remember(struct gompd_memory *memory, ompd_addr_t address, size_t size,
                     const uint8_t *bytes)
{
    for (size_t part; size; address += part, bytes += part, size -= part) {
        size_t offset = address % GOMPD_LINE_SIZE;
        part = part_within(GOMPD_LINE_SIZE, address, size);
        struct gompd_line *line = line_slot(memory, address - offset);
        if (line->hold != memory->hold || line->address != address - offset)
            *line = (struct gompd_line){.hold = memory->hold, .address = address - offset};
        line->valid |= byte_mask(offset, part);
        memcpy(line->bytes + offset, bytes, part);
    }
}

static ompd_rc_t read_exactly(struct gompd_target *target, ompd_addr_t address, size_t size,
                              uint8_t *bytes)
{
    if (recall(&target->memory, address, size, bytes))
        return ompd_rc_ok;
    TRY(ask_tool(target, address, size, bytes));
    remember(&target->memory, address, size, bytes);
    return ompd_rc_ok;
}

/* ---- Pages ---- */

static ompd_rc_t load_page(struct gompd_target *target, ompd_addr_t start, uint64_t *index)
{
    struct gompd_memory *memory = &target->memory;
    if (memory->page_index.count == MAX_PAGES) {
        gompd_map_clear(&memory->page_index);
        memory->pages_used = 0;
    }
    if (memory->pages_used == memory->pages_allocated) {
        TRY(gompd_reserve(&memory->pages, &memory->pages_capacity, memory->pages_used + 1,
                          sizeof *memory->pages));
        TRY(gompd_alloc(BLOCK_SIZE, 1, &memory->pages[memory->pages_allocated]));
        memory->pages_allocated++;
    }
    ompd_rc_t rc = ask_tool(target, start, BLOCK_SIZE, memory->pages[memory->pages_used]);
    *index = rc == ompd_rc_ok ? memory->pages_used : NO_PAGE;
    TRY(gompd_map_put(&memory->page_index, start, *index));
    memory->pages_used += rc == ompd_rc_ok;
    return ompd_rc_ok;
}

static ompd_rc_t find_page(struct gompd_target *target, ompd_addr_t start, uint64_t *index)
{
    struct gompd_memory *memory = &target->memory;
    if (start != memory->last_page) {
        memory->last_page = 0;
        if (!gompd_map_get(&memory->page_index, start, &memory->last_index))
            TRY(load_page(target, start, &memory->last_index));
        memory->last_page = start;
    }
    *index = memory->last_index;
    return ompd_rc_ok;
}

static ompd_rc_t read_paged(struct gompd_target *target, ompd_addr_t address, size_t size,
                            uint8_t *bytes)
{
    for (size_t part; size; address += part, bytes += part, size -= part) {
        size_t offset = address % BLOCK_SIZE;
        part = part_within(BLOCK_SIZE, address, size);
        uint64_t index;
        TRY(find_page(target, address - offset, &index));
        if (index == NO_PAGE)
            TRY(read_exactly(target, address, part, bytes));
        else
            memcpy(bytes, target->memory.pages[index] + offset, part);
    }
    return ompd_rc_ok;
}

/* ---- Values ---- */

ompd_rc_t gompd_read_bytes(struct gompd_target *target, ompd_addr_t address, size_t size,
                           void *bytes)
{
    if (!size)
        return ompd_rc_ok;
    /* What cannot be mapped is not asked for: some tools crash on a failed read. */
    ompd_addr_t last = address + size - 1;
    if (address < BLOCK_SIZE || last < address || gompd_wrap(target, last) != last)
        return ompd_rc_device_read_error;
    if (target->memory.bulk_holds)
        return read_paged(target, address, size, bytes);
    return read_exactly(target, address, size, bytes);
}

/* Only fills the cache, so a failure is left for the exact read that follows. */
static void read_rest_of_line(struct gompd_target *target, ompd_addr_t address, size_t needed)
{
    struct gompd_memory *memory = &target->memory;
    uint8_t rest[GOMPD_LINE_SIZE];
    size_t size = part_within(sizeof rest, address, sizeof rest);
    if (memory->holds && !memory->bulk_holds && needed < size
        && !recall(memory, address, needed, rest))
        (void)gompd_read_bytes(target, address, size, rest);
}

ompd_rc_t gompd_read_ahead(struct gompd_target *target, ompd_addr_t address, size_t size,
                           void *bytes)
{
    read_rest_of_line(target, address, size);
    return gompd_read_bytes(target, address, size, bytes);
}

static uint64_t assemble(const uint8_t *bytes, size_t size, bool big_endian)
{
    /* Most of a snapshot's fields have one of these two sizes. */
    bool swap = big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    uint64_t value = 0;
    if (size == sizeof value) {
        memcpy(&value, bytes, sizeof value);
        return swap ? __builtin_bswap64(value) : value;
    }
    uint32_t narrow;
    if (size == sizeof narrow) {
        memcpy(&narrow, bytes, sizeof narrow);
        return swap ? __builtin_bswap32(narrow) : narrow;
    }
    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[big_endian ? i : size - 1 - i];
    return value;
}

ompd_rc_t gompd_to_host(const struct gompd_target *target, const void *bytes, size_t size,
                        uint64_t *value)
{
    union {
        uint8_t u8;
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
    } in, out;
    if (size != 1 && size != 2 && size != 4 && size != 8)
        return ompd_rc_error;
    if (target->memory.bulk_holds && target->plain_byte_order) {
        *value = assemble(bytes, size, target->big_endian);
        return ompd_rc_ok;
    }
    memcpy(&in, bytes, size);
    if (gompd_tool.standard.device_to_host(target->facts.context, &in, size, 1, &out) != ompd_rc_ok)
        return ompd_rc_callback_error;
    *value = size == 1 ? out.u8 : size == 2 ? out.u16 : size == 4 ? out.u32 : out.u64;
    return ompd_rc_ok;
}

/* The bytes in place, if they lie in the page that was read last; else NULL. */
static const uint8_t *peek(const struct gompd_memory *memory, ompd_addr_t address, size_t size)
{
    uint64_t offset = address - memory->last_page;
    if (!memory->last_page || memory->last_index == NO_PAGE || offset >= BLOCK_SIZE
        || size > BLOCK_SIZE - offset)
        return NULL;
    return memory->pages[memory->last_index] + offset;
}

ompd_rc_t gompd_read_integer(struct gompd_target *target, ompd_addr_t address, size_t size,
                             uint64_t *value)
{
    const uint8_t *cached = peek(&target->memory, address, size);
    if (cached)
        return gompd_to_host(target, cached, size, value);
    uint8_t bytes[sizeof *value];
    if (size > sizeof bytes)
        return ompd_rc_error;
    TRY(gompd_read_bytes(target, address, size, bytes));
    return gompd_to_host(target, bytes, size, value);
}

ompd_rc_t gompd_read_code(struct gompd_target *target, ompd_addr_t address, size_t size,
                          uint64_t *value)
{
    read_rest_of_line(target, address, size);
    return gompd_read_integer(target, address, size, value);
}

ompd_rc_t gompd_read_pointer(struct gompd_target *target, ompd_addr_t array, uint64_t index,
                             ompd_addr_t *value)
{
    size_t size = target->facts.pointer_size;
    ompd_addr_t address;
    if (__builtin_mul_overflow(index, size, &address)
        || __builtin_add_overflow(address, array, &address))
        return ompd_rc_device_read_error;
    return gompd_read_integer(target, address, size, value);
}

ompd_rc_t gompd_read_string(struct gompd_target *target, ompd_addr_t address, char *text,
                            size_t capacity)
{
    for (size_t i = 0; i < capacity; i++) {
        ompd_rc_t rc = gompd_read_ahead(target, address + i, 1, &text[i]);
        if (rc != ompd_rc_ok)
            text[i] = '\0';
        if (!text[i])
            return rc;
    }
    if (capacity)
        text[capacity - 1] = '\0';
    return ompd_rc_incomplete;
}
