#include "module.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "debug.h"
#include "rules.h"
#include "source.h"
#include "symbols.h"
#include "types.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"
#include "util/vector.h"
#include "variables.h"

enum {
    SMALLEST_PAGE = 4096,
    NOTES_SIZE_LIMIT = 4096,
    DYNAMIC_SIZE_LIMIT = 16384,
    COMPARED_SIZE_LIMIT = 1 << 20, /* of each constant segment */
    COPY_SIZE_LIMIT = 256 << 20
};

static struct build_id read_build_id(const struct reader *reader, const struct headers *headers,
                                     bool in_memory, uint64_t bias)
{
    struct build_id id = {0};
    FOR_EACH (segment, headers->segments) {
        if (segment->p_type != PT_NOTE)
            continue;
        uint64_t position = in_memory ? bias + segment->p_vaddr : segment->p_offset;
        uint64_t end = position + MIN(segment->p_filesz, NOTES_SIZE_LIMIT);
        struct note note;
        while (note_next(reader, headers->big_endian, &position, end, &note)) {
            if (note.type == NT_GNU_BUILD_ID && strcmp(note.owner, "GNU") == 0
                && note.size <= sizeof id.bytes
                && reader_get(reader, note.position, note.size, id.bytes)) {
                id.size = note.size;
                return id;
            }
        }
    }
    return id;
}

static bool is_loadable(const struct headers *headers)
{
    return (headers->type == ET_EXEC || headers->type == ET_DYN) && headers_find(headers, PT_LOAD);
}

/* The address, in the file's terms, of its first byte. */
static uint64_t link_address(const struct headers *headers)
{
    const GElf_Phdr *first = headers_find(headers, PT_LOAD);
    return first->p_vaddr - first->p_offset;
}

/* Takes over `headers`. */
static void set_layout(struct module *module, struct headers *headers, uint64_t bias)
{
    headers_release(&module->headers);
    module->headers = *headers;
    *headers = (struct headers){0};
    module->bias = bias;
    module->start = bias + link_address(&module->headers);
    module->end = module->start;
    FOR_EACH (segment, module->headers.segments)
        if (segment->p_type == PT_LOAD)
            module->end = MAX(module->end, bias + segment->p_vaddr + segment->p_memsz);
}

static struct module *new_blank(const char *path, uint64_t start, const struct debug_search *search)
{
    struct module *module = allocate(1, sizeof *module);
    module->path = text_copy(path);
    module->start = module->end = start;
    module->search = search;
    return module;
}

struct module *module_new(const char *path, uint64_t start, const struct reader *memory,
                          const struct debug_search *search)
{
    struct module *module = NULL;
    struct headers headers;
    enum headers_result result = headers_read(memory, start, &headers);
    if (result == HEADERS_ABSENT) {
        module = new_blank(path, start, search);
    } else if (result == HEADERS_OK && is_loadable(&headers)) {
        module = new_blank(path, start, search);
        set_layout(module, &headers, start - link_address(&headers));
        module->build_id = read_build_id(memory, &module->headers, true, module->bias);
    }
    headers_release(&headers);
    return module;
}

struct module *module_new_linked(const char *path, uint64_t bias, uint64_t dynamic,
                                 const struct reader *memory, const struct debug_search *search)
{
    /* A library is nearly always linked at 0, so that it starts at its bias. */
    struct module *module = module_new(path, bias, memory, search);
    if (!module || module->bias != bias) {
        module_free(module);
        module = new_blank(path, bias, search);
    }
    module->bias = bias;
    module->dynamic = dynamic;
    return module;
}

void module_free(struct module *module)
{
    if (!module)
        return;
    frame_rules_free(module->rules);
    static_index_free(module->statics);
    type_index_free(module->types);
    source_index_free(module->source);
    symbols_free(module->symbols);
    debug_info_free(module->debug);
    elf_end(module->elf);
    headers_release(&module->headers);
    free(module->copy);
    free(module->rejected);
    free(module->file);
    free(module->path);
    free(module);
}

/* A file on trial, placed at `bias`. */
struct candidate {
    struct reader file;
    const struct reader *memory;
    struct headers headers;
    struct build_id build_id;
    uint64_t bias;
};

/* Only loaded segments count, so that a stripped copy matches an unstripped one. */
static bool same_segments(const struct headers *a, const struct headers *b)
{
    if (a->machine != b->machine || a->entry != b->entry || a->segments.count != b->segments.count)
        return false;
    for (size_t i = 0; i < a->segments.count; i++)
        if (a->segments.items[i].p_type == PT_LOAD
            && memcmp(&a->segments.items[i], &b->segments.items[i], sizeof(GElf_Phdr)) != 0)
            return false;
    return true;
}

/* As far as the memory is there.  Code is left out, since debuggers and probes patch it. */
static bool same_constants(const struct candidate *candidate)
{
    const struct headers *headers = &candidate->headers;
    uint64_t headers_end = headers->segments_offset + headers->segments.count * sizeof(Elf64_Phdr);
    FOR_EACH (segment, headers->segments) {
        bool is_first = segment->p_offset == 0;
        bool is_code = segment->p_flags & PF_X;
        if (segment->p_type != PT_LOAD || (segment->p_flags & PF_W) || (is_code && !is_first))
            continue;
        uint64_t end = MIN(segment->p_filesz, is_code ? SMALLEST_PAGE : COMPARED_SIZE_LIMIT);
        for (uint64_t at = is_first ? headers_end : 0; at < end; at += SMALLEST_PAGE) {
            uint8_t loaded[SMALLEST_PAGE];
            uint8_t stored[SMALLEST_PAGE];
            size_t size = candidate->memory->read(candidate->memory->source,
                                                  candidate->bias + segment->p_vaddr + at,
                                                  MIN(end - at, sizeof loaded), loaded);
            if (size == 0)
                break;
            if (!reader_get(&candidate->file, segment->p_offset + at, size, stored)
                || memcmp(loaded, stored, size) != 0)
                return false;
        }
    }
    return true;
}

/* The loader adds the bias to some entries, fills in DT_DEBUG, and does as it likes with those of
   one architecture.  All else is as in the file. */
static bool same_dynamic(const struct candidate *candidate, bool must_be_there)
{
    const struct headers *headers = &candidate->headers;
    const GElf_Phdr *segment = headers_find(headers, PT_DYNAMIC);
    uint8_t loaded[DYNAMIC_SIZE_LIMIT];
    uint8_t stored[DYNAMIC_SIZE_LIMIT];
    size_t size = segment ? MIN(segment->p_filesz, sizeof loaded) : 0;
    if (!segment
        || !reader_get(candidate->memory, candidate->bias + segment->p_vaddr, size, loaded))
        return !must_be_there;
    if (!reader_get(&candidate->file, segment->p_offset, size, stored))
        return false;
    size_t word = headers->word_size;
    for (size_t at = 0; at + 2 * word <= size; at += 2 * word) {
        uint64_t is = decode_unsigned(loaded + at + word, word, headers->big_endian);
        uint64_t was = decode_unsigned(stored + at + word, word, headers->big_endian);
        if (memcmp(loaded + at, stored + at, word) != 0)
            return false;
        uint64_t tag = decode_unsigned(stored + at, word, headers->big_endian);
        if (is != was && is != was + candidate->bias && tag != DT_DEBUG && tag < DT_LOPROC)
            return false;
    }
    return true;
}

static bool matches(const struct module *module, const struct candidate *candidate)
{
    bool has_layout = module->headers.segments.count > 0;
    if (has_layout && !same_segments(&module->headers, &candidate->headers))
        return false;
    if (module->entry && candidate->bias + candidate->headers.entry != module->entry)
        return false;
    struct build_id loaded = module->build_id;
    if (!loaded.size)
        loaded = read_build_id(candidate->memory, &candidate->headers, true, candidate->bias);
    if (loaded.size)
        return loaded.size == candidate->build_id.size
               && memcmp(loaded.bytes, candidate->build_id.bytes, loaded.size) == 0;
    const GElf_Phdr *dynamic = headers_find(&candidate->headers, PT_DYNAMIC);
    if (module->dynamic && (!dynamic || candidate->bias + dynamic->p_vaddr != module->dynamic))
        return false;
    return same_constants(candidate) && same_dynamic(candidate, !has_layout && dynamic);
}

static bool is_whole(const struct headers *headers, uint64_t file_size)
{
    FOR_EACH (segment, headers->segments)
        if (segment->p_type == PT_LOAD
            && (segment->p_offset > file_size || segment->p_filesz > file_size - segment->p_offset))
            return false;
    return true;
}

static bool place_and_match(const struct module *module, struct candidate *candidate,
                            uint64_t file_size)
{
    if (!is_loadable(&candidate->headers) || !is_whole(&candidate->headers, file_size))
        return false;
    candidate->bias =
        module->dynamic ? module->bias : module->start - link_address(&candidate->headers);
    candidate->build_id = read_build_id(&candidate->file, &candidate->headers, false, 0);
    return matches(module, candidate);
}

bool module_try_file(struct module *module, const char *file, const struct reader *memory)
{
    if (module->elf)
        return true;
    int fd = open_regular(file);
    if (fd < 0)
        return false;
    struct candidate candidate = {.file = reader_of_file(&fd), .memory = memory};
    struct stat status;
    bool is_elf = headers_read(&candidate.file, 0, &candidate.headers) == HEADERS_OK;
    if (is_elf && fstat(fd, &status) == 0
        && place_and_match(module, &candidate, (uint64_t)status.st_size)) {
        module->elf = elf_from_fd(fd);
        module->modified_ns =
            (uint64_t)status.st_mtim.tv_sec * NS_PER_SECOND + (uint64_t)status.st_mtim.tv_nsec;
        module->changed = module->build_id.size ? 0 : status.st_mtime;
    } else {
        close(fd);
    }
    if (module->elf) {
        set_layout(module, &candidate.headers, candidate.bias);
        module->build_id = candidate.build_id;
        module->file = text_copy(file);
    } else if (!module->rejected) {
        module->rejected = text_copy(file);
    }
    headers_release(&candidate.headers);
    return module->elf;
}

/* Section headers are not loaded, so the copy must not claim any. */
static void drop_sections(void *image, size_t word_size)
{
    if (word_size == 8) {
        Elf64_Ehdr *header = image;
        header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    } else {
        Elf32_Ehdr *header = image;
        header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    }
}

bool module_copy_from_memory(struct module *module, const struct reader *memory)
{
    if (module->elf)
        return true;
    if (!module->headers.segments.count || !is_whole(&module->headers, COPY_SIZE_LIMIT))
        return false;
    size_t size = sizeof(Elf64_Ehdr);
    FOR_EACH (segment, module->headers.segments)
        if (segment->p_type == PT_LOAD)
            size = MAX(size, segment->p_offset + segment->p_filesz);

    char *copy = allocate(size, 1);
    bool whole = true;
    FOR_EACH (segment, module->headers.segments)
        if (whole && segment->p_type == PT_LOAD)
            whole = reader_get(memory, module->bias + segment->p_vaddr, segment->p_filesz,
                               copy + segment->p_offset);
    drop_sections(copy, module->headers.word_size);
    elf_version(EV_CURRENT);
    module->elf = whole ? elf_memory(copy, size) : NULL;
    if (module->elf)
        module->copy = copy;
    else
        free(copy);
    return module->elf;
}

bool module_holds(const struct module *module, uint64_t address)
{
    if (address < module->start || address >= module->end)
        return false;
    FOR_EACH (segment, module->headers.segments) {
        uint64_t before = segment->p_vaddr % SMALLEST_PAGE;
        if (segment->p_type == PT_LOAD
            && address - module->bias - (segment->p_vaddr - before)
                   < roundup(before + segment->p_memsz, SMALLEST_PAGE))
            return true;
    }
    return module->headers.segments.count == 0;
}

size_t module_read(struct module *module, uint64_t address, size_t size, void *buffer)
{
    size_t file_size;
    const char *bytes = module->elf ? elf_rawfile(module->elf, &file_size) : NULL;
    if (!bytes) {
        module->missed = true;
        return 0;
    }
    FOR_EACH (segment, module->headers.segments) {
        /* Whole pages are mapped, so a segment shows the file's bytes on both its sides. */
        uint64_t before = segment->p_vaddr % SMALLEST_PAGE;
        uint64_t at = address - module->bias - (segment->p_vaddr - before);
        uint64_t length = roundup(before + segment->p_filesz, SMALLEST_PAGE);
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
    static const char *const tables[] = {".got.plt", ".got"};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        GElf_Shdr table;
        if (gelf_getshdr(elf_find_section(module->elf, tables[i]), &table) && size <= table.sh_size
            && address - module->bias - table.sh_addr <= table.sh_size - size)
            return true;
    }
    return false;
}

bool module_is_c_library(const struct module *module)
{
    static const char *const prefixes[] = {"libc.so", "libc-2.", "libpthread", "ld-", "ld64.so"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(path_base(module->path), prefixes[i]))
            return true;
    return false;
}

Elf *elf_from_fd(int fd)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    /* A process may have more libraries than ompstack may have open files. */
    if (elf && (elf_kind(elf) != ELF_K_ELF || elf_cntl(elf, ELF_C_FDREAD) != 0)) {
        elf_end(elf);
        elf = NULL;
    }
    close(fd);
    return elf;
}

Elf_Scn *elf_find_section(Elf *elf, const char *name)
{
    size_t names;
    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
            continue;
        const char *found = elf_strptr(elf, names, header.sh_name);
        if (found && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}
