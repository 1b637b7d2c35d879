#include "module.h"

#include <string.h>

#include "util/text.h"

void module_set_layout(struct module *module, const struct headers *headers, uint64_t bias)
{
    headers_release(&module->headers);
    module->headers = headers_copy(headers);
    module->bias = bias;
    module->start = bias + headers_link_address(&module->headers);
    module->end = module->start;
    FOR_EACH (segment, module->headers.segments)
        if (segment->p_type == PT_LOAD)
            module->end = MAX(module->end, bias + segment->p_vaddr + segment->p_memsz);
}

static struct module *new_blank(const char *path, uint64_t start)
{
    struct module *module = allocate(1, sizeof *module);
    module->path = text_copy(path);
    module->start = module->end = start;
    return module;
}

struct module *module_new(const char *path, uint64_t start, const struct reader *memory)
{
    struct module *module = NULL;
    struct headers headers;
    enum headers_result result = headers_read(memory, start, &headers);
    if (result == HEADERS_ABSENT) {
        module = new_blank(path, start);
    } else if (result == HEADERS_OK && headers_are_loadable(&headers)) {
        module = new_blank(path, start);
        module_set_layout(module, &headers, start - headers_link_address(&headers));
        module->build_id = headers_build_id(&module->headers, memory, true, module->bias);
    }
    headers_release(&headers);
    return module;
}

struct module *module_new_linked(const char *path, uint64_t bias, uint64_t dynamic,
                                 const struct reader *memory)
{
    /* A library is nearly always linked at 0, so that it starts at its bias. */
    struct module *module = module_new(path, bias, memory);
    if (!module || module->bias != bias) {
        module_free(module);
        module = new_blank(path, bias);
    }
    module->bias = bias;
    module->dynamic = dynamic;
    return module;
}

void module_free(struct module *module)
{
    if (!module)
        return;
    binary_release(module->binary);
    headers_release(&module->headers);
    free(module->rejected);
    free(module->file);
    free(module->path);
    free(module);
}

bool module_holds(const struct module *module, uint64_t address)
{
    if (address < module->start || address >= module->end)
        return false;
    FOR_EACH (segment, module->headers.segments) {
        uint64_t before = segment->p_vaddr % PAGE_BYTES;
        if (segment->p_type == PT_LOAD
            && address - module->bias - (segment->p_vaddr - before)
                   < roundup(before + segment->p_memsz, PAGE_BYTES))
            return true;
    }
    return module->headers.segments.count == 0;
}

const struct elf_symbol *module_symbol(const struct module *module, uint64_t address)
{
    return module ? symbols_covering(module->binary, address - module->bias) : NULL;
}

size_t module_read(struct module *module, uint64_t address, size_t size, void *buffer)
{
    size_t file_size;
    const char *bytes = elf_rawfile(module->binary->elf, &file_size);
    if (!bytes) {
        module->was_needed = true;
        return 0;
    }
    FOR_EACH (segment, module->headers.segments) {
        /* Whole pages are mapped, so a segment shows the file's bytes on both its sides. */
        uint64_t before = segment->p_vaddr % PAGE_BYTES;
        uint64_t at = address - module->bias - (segment->p_vaddr - before);
        uint64_t length = roundup(before + segment->p_filesz, PAGE_BYTES);
        uint64_t offset = segment->p_offset - before + at;
        if (segment->p_type != PT_LOAD || (segment->p_flags & PF_W) || at >= length
            || offset >= file_size)
            continue;
        size = MIN(size, MIN(length - at, file_size - offset));
        memcpy(buffer, bytes + offset, size);
        return size;
    }
    return 0;
}

bool module_is_import_slot(const struct module *module, uint64_t address, size_t size)
{
    static const char *const tables[] = {".got.plt", ".got", ".dynamic"};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        GElf_Shdr table;
        if (gelf_getshdr(elf_find_section(module->binary->elf, tables[i]), &table)
            && size <= table.sh_size
            && address - module->bias - table.sh_addr <= table.sh_size - size)
            return true;
    }
    return false;
}
