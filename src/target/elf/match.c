#include "match.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

enum {
    DYNAMIC_SIZE_LIMIT = 16384,
    COMPARED_SIZE_LIMIT = 1 << 20, /* of each constant segment */
    COPY_SIZE_LIMIT = 256 << 20
};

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
        uint64_t end = MIN(segment->p_filesz, is_code ? PAGE_BYTES : COMPARED_SIZE_LIMIT);
        for (uint64_t at = is_first ? headers_end : 0; at < end; at += PAGE_BYTES) {
            uint8_t loaded[PAGE_BYTES];
            uint8_t stored[PAGE_BYTES];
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
        loaded = headers_build_id(&candidate->headers, candidate->memory, true, candidate->bias);
    if (loaded.size)
        return loaded.size == candidate->build_id.size
               && memcmp(loaded.bytes, candidate->build_id.bytes, loaded.size) == 0;
    const GElf_Phdr *dynamic = headers_find(&candidate->headers, PT_DYNAMIC);
    if (module->dynamic && (!dynamic || candidate->bias + dynamic->p_vaddr != module->dynamic))
        return false;
    return same_constants(candidate)
           && same_dynamic(candidate, !has_layout && dynamic && !module->lacks_evidence);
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
    if (!headers_are_loadable(&candidate->headers) || !is_whole(&candidate->headers, file_size))
        return false;
    candidate->bias =
        module->dynamic ? module->bias : module->start - headers_link_address(&candidate->headers);
    candidate->build_id = headers_build_id(&candidate->headers, &candidate->file, false, 0);
    return matches(module, candidate);
}

static void attach(struct module *module, struct binary *fresh, const struct debug_search *search)
{
    fresh->headers = headers_copy(&module->headers);
    fresh->identity.build_id = module->build_id;
    debug_find_files(fresh, search, module->path, module->file);
    module->binary = binary_share(fresh);
}

static void adopt(struct module *module, const struct candidate *candidate, Elf *elf,
                  const struct stat *status, const struct debug_search *search)
{
    module_set_layout(module, &candidate->headers, candidate->bias);
    module->is_proven = module->build_id.size > 0;
    module->build_id = candidate->build_id;
    struct binary *fresh = allocate(1, sizeof *fresh);
    fresh->elf = elf;
    fresh->identity.device = status->st_dev;
    fresh->identity.inode = status->st_ino;
    fresh->identity.modified_ns =
        (uint64_t)status->st_mtim.tv_sec * NS_PER_SECOND + (uint64_t)status->st_mtim.tv_nsec;
    attach(module, fresh, search);
}

bool match_file(struct module *module, char *file, const struct reader *memory,
                const struct debug_search *search)
{
    int fd = module->binary ? -1 : open_regular(file);
    if (fd < 0) {
        free(file);
        return false;
    }
    struct candidate candidate = {.file = reader_of_file(&fd), .memory = memory};
    struct stat status;
    Elf *elf = NULL;
    if (headers_read(&candidate.file, 0, &candidate.headers) == HEADERS_OK
        && fstat(fd, &status) == 0 && place_and_match(module, &candidate, (uint64_t)status.st_size))
        elf = elf_from_fd(fd);
    else
        close(fd);
    if (elf) {
        module->file = file;
        adopt(module, &candidate, elf, &status, search);
    } else if (!module->rejected) {
        module->rejected = file;
    } else {
        free(file);
    }
    headers_release(&candidate.headers);
    return elf;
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

static void copy_segments(struct binary *binary, const struct module *module,
                          const struct reader *memory)
{
    size_t size = sizeof(Elf64_Ehdr);
    FOR_EACH (segment, module->headers.segments)
        if (segment->p_type == PT_LOAD)
            size = MAX(size, segment->p_offset + segment->p_filesz);

    char *copy = allocate(size, 1);
    FOR_EACH (segment, module->headers.segments) {
        if (segment->p_type == PT_LOAD
            && !reader_get(memory, module->bias + segment->p_vaddr, segment->p_filesz,
                           copy + segment->p_offset)) {
            free(copy);
            return;
        }
    }
    drop_sections(copy, module->headers.word_size);
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory(copy, size);
    /* Damaged segments may not cover the header, and libelf would crash on what it then opens. */
    if (elf_kind(elf) != ELF_K_ELF) {
        elf_end(elf);
        free(copy);
        return;
    }
    binary->elf = elf;
    binary->copy = copy;
    binary->copy_bias = module->bias;
}

void match_finish(struct module *module, const struct reader *memory,
                  const struct debug_search *search)
{
    if (module->binary)
        return;
    struct binary *fresh = allocate(1, sizeof *fresh);
    if (module->headers.segments.count && is_whole(&module->headers, COPY_SIZE_LIMIT))
        copy_segments(fresh, module, memory);
    attach(module, fresh, search);
}
