/* Both architectures are read as 64-bit and little-endian, whatever the tool's own order is.
   SPDX-License-Identifier: MIT */
#include "image.h"

#include <elf.h>
#include <string.h>

#include "inspect/snapshot/runtimes.h"

enum { MAX_SEGMENTS = 64, MAX_DYNAMIC_ENTRIES = 4096, MAX_RELOCATIONS = 1 << 20 };

#define FIELD(bytes, type, member)                                                                 \
    decode_unsigned((bytes) + offsetof(type, member), sizeof(((type *)0)->member), false)

static void add_imports(struct flow *flow, struct image *image, uint64_t table, uint64_t size,
                        uint64_t first)
{
    uint64_t count = size / sizeof(Elf64_Rela);
    for (uint64_t i = first; i < count; i++) {
        uint8_t bytes[sizeof(Elf64_Rela)];
        if (i - first == MAX_RELOCATIONS || !code_spend(flow, 1)
            || !code_read(flow, table + i * sizeof bytes, sizeof bytes, bytes)) {
            image->imports_are_whole = false;
            return;
        }
        uint64_t info = FIELD(bytes, Elf64_Rela, r_info);
        bool is_for_plt = ELF64_R_TYPE(info) == flow->machine->jump_slot_relocation;
        if (ELF64_R_SYM(info))
            LIST_ADD(&flow->arena, image->imports,
                     (struct import){.slot = image->bias + FIELD(bytes, Elf64_Rela, r_offset),
                                     .symbol = (uint32_t)ELF64_R_SYM(info),
                                     .is_for_plt = is_for_plt,
                                     .is_in_data = !is_for_plt
                                                   && ELF64_R_TYPE(info)
                                                          != flow->machine->data_slot_relocation});
    }
}

/* glibc adds the bias to these in place; other loaders do not, and nor has a file's copy. */
static uint64_t loaded_address(const struct image *image, uint64_t address)
{
    return address < image->file->start ? address + image->bias : address;
}

static void read_dynamic(struct flow *flow, struct image *image, uint64_t address)
{
    uint64_t values[DT_NUM] = {0};
    uint64_t relative_count = 0; /* those come first, and name no symbol */
    for (size_t i = 0;; i++) {
        uint8_t bytes[sizeof(Elf64_Dyn)];
        if (i == MAX_DYNAMIC_ENTRIES
            || !code_read(flow, address + i * sizeof bytes, sizeof bytes, bytes)) {
            image->imports_are_whole = false;
            return;
        }
        uint64_t tag = FIELD(bytes, Elf64_Dyn, d_tag);
        if (tag == DT_NULL)
            break;
        if (tag < DT_NUM)
            values[tag] = FIELD(bytes, Elf64_Dyn, d_un);
        else if (tag == DT_RELACOUNT)
            relative_count = FIELD(bytes, Elf64_Dyn, d_un);
    }
    image->symbols = loaded_address(image, values[DT_SYMTAB]);
    image->strings.start = loaded_address(image, values[DT_STRTAB]);
    image->strings.end = image->strings.start + values[DT_STRSZ];
    add_imports(flow, image, loaded_address(image, values[DT_RELA]), values[DT_RELASZ],
                relative_count);
    add_imports(flow, image, loaded_address(image, values[DT_JMPREL]), values[DT_PLTRELSZ], 0);
    VECTOR_SORT(image->imports);
}

static bool read_headers(struct flow *flow, struct image *image)
{
    uint8_t header[sizeof(Elf64_Ehdr)];
    uint64_t start = image->file->start;
    if (!code_read(flow, start, sizeof header, header) || memcmp(header, ELFMAG, SELFMAG) != 0
        || header[EI_CLASS] != ELFCLASS64 || header[EI_DATA] != ELFDATA2LSB
        || FIELD(header, Elf64_Ehdr, e_machine) != flow->machine->elf_machine)
        return false;
    uint8_t segments[MAX_SEGMENTS][sizeof(Elf64_Phdr)];
    size_t count = FIELD(header, Elf64_Ehdr, e_phnum);
    if (count > MAX_SEGMENTS
        || !code_read(flow, start + FIELD(header, Elf64_Ehdr, e_phoff), count * sizeof *segments,
                      segments))
        return false;
    for (size_t i = count; i-- > 0;)
        if (FIELD(segments[i], Elf64_Phdr, p_type) == PT_LOAD)
            image->bias = start - FIELD(segments[i], Elf64_Phdr, p_vaddr)
                          + FIELD(segments[i], Elf64_Phdr, p_offset);

    uint64_t dynamic = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t type = FIELD(segments[i], Elf64_Phdr, p_type);
        uint64_t flags = FIELD(segments[i], Elf64_Phdr, p_flags);
        struct span span = {.start = image->bias + FIELD(segments[i], Elf64_Phdr, p_vaddr)};
        span.end = span.start + FIELD(segments[i], Elf64_Phdr, p_memsz);
        if (type == PT_LOAD && flags & PF_X)
            LIST_ADD(&flow->arena, image->code, span);
        if ((type == PT_LOAD && !(flags & PF_W)) || type == PT_GNU_RELRO)
            LIST_ADD(&flow->arena, image->constants, span);
        if (type == PT_GNU_EH_FRAME)
            image->unwind_header = span.start;
        if (type == PT_DYNAMIC)
            dynamic = span.start;
    }
    image->imports_are_whole = true;
    if (dynamic)
        read_dynamic(flow, image, dynamic);
    return true;
}

struct image *image_at(struct flow *flow, uint64_t address)
{
    const struct loaded_file *file = file_at(flow->session, address);
    if (!file)
        return NULL;
    struct image *image = map_get(&flow->images, file->start);
    if (!image) {
        image = arena_allocate(&flow->arena, 1, sizeof *image);
        map_put(&flow->images, file->start, image);
        image->file = file;
        if (!read_headers(flow, image))
            image->file = NULL;
    }
    return image->file ? image : NULL;
}

bool image_is_code(const struct image *image, uint64_t address)
{
    FOR_EACH (span, image->code)
        if (span_holds(*span, address))
            return true;
    return false;
}

bool image_is_constant(const struct image *image, uint64_t address)
{
    FOR_EACH (span, image->constants)
        if (span_holds(*span, address))
            return true;
    return false;
}

const struct import *image_import(const struct image *image, uint64_t slot)
{
    const struct import *import = VECTOR_FLOOR(image->imports, slot);
    return import && import->slot == slot && !import->is_in_data ? import : NULL;
}

bool image_import_name(struct flow *flow, const struct image *image, const struct import *import,
                       char name[IMPORT_NAME_SIZE], bool *address_is_taken)
{
    uint8_t symbol[sizeof(Elf64_Sym)];
    if (!code_read(flow, image->symbols + import->symbol * sizeof symbol, sizeof symbol, symbol))
        return false;
    if (address_is_taken)
        *address_is_taken = FIELD(symbol, Elf64_Sym, st_value) != 0;
    uint64_t start = image->strings.start + FIELD(symbol, Elf64_Sym, st_name);
    if (!span_holds(image->strings, start))
        return false;
    size_t size = MIN(image->strings.end - start, IMPORT_NAME_SIZE - 1);
    name[size] = '\0';
    return code_read(flow, start, size, name);
}
