/* libdw parses these tables only from a file, which a debugger's host does not give, and knows
   nothing of GCC's table of landing pads.
   SPDX-License-Identifier: MIT */
#include "parts.h"

#include <dwarf.h>

enum { MAX_UNWIND_ENTRIES = 1 << 21, MAX_LANDINGS = 1 << 16, MAX_AUGMENTATION = 8 };

struct cursor {
    struct flow *flow;
    uint64_t at;
    bool failed; /* from then on, each read gives 0 */
};

static uint64_t take(struct cursor *cursor, size_t size)
{
    uint64_t number = 0;
    cursor->failed = cursor->failed || !code_read_number(cursor->flow, cursor->at, size, &number);
    cursor->at += size;
    return number;
}

static uint64_t take_leb128(struct cursor *cursor, bool is_signed)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 63; shift += 7) {
        uint64_t byte = take(cursor, 1);
        number |= (byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && byte & 0x40 ? number | ~UINT64_C(0) << (shift + 7) : number;
    }
    cursor->failed = true;
    return 0;
}

/* `encoding` is a DW_EH_PE_*.  An indirect pointer is not followed, as none is needed. */
static uint64_t take_encoded(struct cursor *cursor, uint64_t encoding)
{
    static const uint8_t sizes[8] = {[DW_EH_PE_absptr] = WORD_BYTES,
                                     [DW_EH_PE_udata2] = 2,
                                     [DW_EH_PE_udata4] = 4,
                                     [DW_EH_PE_udata8] = 8};
    uint64_t place = cursor->at;
    bool is_signed = encoding & DW_EH_PE_signed;
    unsigned size = sizes[encoding & 7];
    uint64_t number =
        size ? widen(take(cursor, size), size, is_signed) : take_leb128(cursor, is_signed);
    cursor->failed |=
        (!size && (encoding & 7) != DW_EH_PE_uleb128) || (encoding & 0x70) > DW_EH_PE_pcrel;
    return number && encoding & DW_EH_PE_pcrel ? place + number : number;
}

/* What a CIE says of the records that share it. */
struct common {
    bool is_augmented;
    uint64_t address_encoding;
    uint64_t landings_encoding;
};

static bool read_common(struct flow *flow, uint64_t address, struct common *common)
{
    struct cursor cursor = {.flow = flow, .at = address + 8};
    *common = (struct common){.landings_encoding = DW_EH_PE_omit};
    uint64_t version = take(&cursor, 1);
    if (version != 1 && version != 3)
        return false;
    char letters[MAX_AUGMENTATION];
    size_t count = 0;
    while ((letters[count] = (char)take(&cursor, 1)))
        if (++count == sizeof letters)
            return false;
    for (int i = 0; i < 3; i++) /* two alignments, and the return address's column */
        take_leb128(&cursor, false);
    for (size_t i = 0; i < count; i++) {
        if (letters[i] == 'z') {
            common->is_augmented = true;
            take_leb128(&cursor, false);
        } else if (letters[i] == 'R') {
            common->address_encoding = take(&cursor, 1);
        } else if (letters[i] == 'L') {
            common->landings_encoding = take(&cursor, 1);
        } else if (letters[i] == 'P') {
            take_encoded(&cursor, take(&cursor, 1));
        }
    }
    return !cursor.failed;
}

static bool read_landings(struct flow *flow, uint64_t address, struct part *part)
{
    struct cursor cursor = {.flow = flow, .at = address};
    uint64_t encoding = take(&cursor, 1);
    uint64_t pads = encoding == DW_EH_PE_omit ? part->code.start : take_encoded(&cursor, encoding);
    if (take(&cursor, 1) != DW_EH_PE_omit)
        take_leb128(&cursor, false); /* where the types are */
    encoding = take(&cursor, 1);
    uint64_t size = take_leb128(&cursor, false);
    uint64_t start = cursor.at;
    for (size_t i = 0; cursor.at - start < size && !cursor.failed; i++) {
        struct landing landing = {.calls.start =
                                      part->code.start + take_encoded(&cursor, encoding)};
        landing.calls.end = landing.calls.start + take_encoded(&cursor, encoding);
        uint64_t pad = take_encoded(&cursor, encoding);
        take_leb128(&cursor, false); /* the action */
        landing.pad = pads + pad;
        if (pad)
            LIST_ADD(&flow->arena, part->landings, landing);
        cursor.failed |= i == MAX_LANDINGS || !code_spend(flow, 1);
    }
    VECTOR_SORT(part->landings);
    return !cursor.failed;
}

/* Whether the rules define a frame before any code could have made one.  A part that would start
   with a landing pad starts with a nop. */
static bool starts_in_frame(struct cursor *cursor, const struct part *part)
{
    enum { OPERATION_MASK = 0xc0, TOGGLE_SIGNING = 0x2d };
    uint64_t operation = cursor->at < part->record.end ? take(cursor, 1) : DW_CFA_nop;
    struct instruction first;
    if (operation == (DW_CFA_advance_loc | 1) && cursor->at < part->record.end
        && code_decode(cursor->flow, part->code.start, &first) && first.is_padding)
        operation = take(cursor, 1);
    return (operation & OPERATION_MASK) == DW_CFA_offset || operation == TOGGLE_SIGNING
           || (operation >= DW_CFA_def_cfa && operation <= DW_CFA_expression);
}

/* Sets the record's extent even if it is a CIE, for which it gives false.  `landings` is set to the
   address of the table of landing pads, or 0. */
static bool read_record(struct flow *flow, uint64_t address, struct part *part, uint64_t *landings)
{
    struct cursor cursor = {.flow = flow, .at = address};
    part->record = (struct span){address, address + 4 + take(&cursor, 4)};
    uint64_t distance = take(&cursor, 4);
    struct common common;
    if (!distance || !read_common(flow, address + 4 - distance, &common))
        return false;
    part->code.start = take_encoded(&cursor, common.address_encoding);
    part->code.end = part->code.start + take_encoded(&cursor, common.address_encoding & 0x0f);
    uint64_t rules = common.is_augmented ? take_leb128(&cursor, false) : 0;
    rules += cursor.at;
    *landings = common.landings_encoding == DW_EH_PE_omit
                    ? 0
                    : take_encoded(&cursor, common.landings_encoding);
    cursor.at = rules;
    part->starts_in_frame = starts_in_frame(&cursor, part);
    return !cursor.failed;
}

static void list_from_header(struct flow *flow, struct image *image)
{
    struct cursor cursor = {.flow = flow, .at = image->unwind_header};
    uint64_t version = take(&cursor, 1);
    uint64_t pointer_encoding = take(&cursor, 1);
    uint64_t count_encoding = take(&cursor, 1);
    uint64_t table_encoding = take(&cursor, 1);
    take_encoded(&cursor, pointer_encoding);
    uint64_t count = take_encoded(&cursor, count_encoding);
    if (version != 1 || table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) || cursor.failed
        || count > MAX_UNWIND_ENTRIES || !code_spend(flow, count / 8))
        return;
    LIST_ALLOCATE(&flow->arena, image->unwind_entries, count);
    FOR_EACH (entry, image->unwind_entries) {
        uint64_t pair = take(&cursor, 8);
        entry->start = image->unwind_header + widen(pair, 4, true);
        entry->record = image->unwind_header + widen(pair >> 32, 4, true);
    }
    if (cursor.failed)
        image->unwind_entries.count = 0;
}

/* A static executable has no index of its records.  A symbol of GCC's marks the first, or lies a
   little before it if the linker has merged some. */
static uint64_t first_record(struct flow *flow, const struct image *image)
{
    enum { MAX_DISTANCE = 256 };
    uint64_t mark;
    if (!ASK_HOST(flow->session, lookup_symbol, "__EH_FRAME_BEGIN__", image->file->path, &mark))
        return 0;
    for (uint64_t address = mark; address - mark < MAX_DISTANCE; address += 4) {
        struct part part;
        uint64_t landings;
        if (read_record(flow, address, &part, &landings) && image_is_code(image, part.code.start))
            return address;
    }
    return 0;
}

static void list_from_records(struct flow *flow, struct image *image)
{
    uint64_t address = first_record(flow, image);
    for (size_t i = 0; address && i < MAX_UNWIND_ENTRIES && code_spend(flow, 1); i++) {
        struct part part = {0};
        uint64_t landings;
        bool is_code = read_record(flow, address, &part, &landings);
        if (part.record.end == address + 4)
            break;
        if (is_code)
            LIST_ADD(&flow->arena, image->unwind_entries,
                     (struct unwind_entry){part.code.start, address});
        address = part.record.end;
    }
    VECTOR_SORT(image->unwind_entries);
}

bool parts_list(struct flow *flow, struct image *image)
{
    if (!image->has_unwind_entries && image->unwind_header)
        list_from_header(flow, image);
    else if (!image->has_unwind_entries)
        list_from_records(flow, image);
    image->has_unwind_entries = true;
    return image->unwind_entries.count;
}

static const struct part *part_of(struct flow *flow, struct image *image,
                                  const struct unwind_entry *entry)
{
    struct part *part = map_get(&flow->parts, entry->record);
    if (!part) {
        part = arena_allocate(&flow->arena, 1, sizeof *part);
        map_put(&flow->parts, entry->record, part);
        uint64_t landings;
        if (read_record(flow, entry->record, part, &landings) && part->code.start == entry->start
            && part->code.end > part->code.start
            && (!landings || read_landings(flow, landings, part)))
            part->image = image;
    }
    return part->image ? part : NULL;
}

const struct part *part_at(struct flow *flow, uint64_t address)
{
    struct image *image = image_at(flow, address);
    if (!image || !image_is_code(image, address) || !parts_list(flow, image))
        return NULL;
    const struct unwind_entry *entry = VECTOR_FLOOR(image->unwind_entries, address);
    const struct part *part = entry ? part_of(flow, image, entry) : NULL;
    return part && span_holds(part->code, address) ? part : NULL;
}

/* The compiler puts a .cold part's record right after its function's. */
const struct part *part_head(struct flow *flow, const struct part *part)
{
    if (!part->starts_in_frame)
        return part;
    if (!code_spend(flow, part->image->unwind_entries.count / 64))
        return NULL;
    const struct unwind_entry *before = NULL;
    FOR_EACH (entry, part->image->unwind_entries)
        if (entry->record < part->record.start && (!before || entry->record > before->record))
            before = entry;
    const struct part *head = before ? part_of(flow, part->image, before) : NULL;
    return head && !head->starts_in_frame ? head : NULL;
}

uint64_t part_landing_pad(const struct part *part, uint64_t return_address)
{
    const struct landing *landing = VECTOR_FLOOR(part->landings, return_address - 1);
    return landing && span_holds(landing->calls, return_address - 1) ? landing->pad : 0;
}
