#include "headers.h"

#include <stdlib.h>
#include <string.h>

#include "util/file.h"

enum {
    LOADED_SEGMENT_LIMIT = 256,
    CORE_SEGMENT_LIMIT = 1 << 20, /* 16 times the kernel's default for mappings */
    NOTES_SIZE_LIMIT = 4096,      /* of a loaded file */
    NOTE_HEADER_SIZE = 12,
    NOTE_ALIGNMENT = 4
};

/* A member of an ELF struct that lies in `bytes`, in the class and byte order of `headers`. */
#define MEMBER_OF(type, member, bytes, headers)                                                    \
    decode_unsigned((bytes) + offsetof(type, member), sizeof(((type *)0)->member),                 \
                    (headers)->big_endian)
#define MEMBER(type, member, bytes, headers)                                                       \
    ((headers)->word_size == 8 ? MEMBER_OF(Elf64_##type, member, bytes, headers)                   \
                               : MEMBER_OF(Elf32_##type, member, bytes, headers))
#define SIZE_OF(type, headers)                                                                     \
    ((headers)->word_size == 8 ? sizeof(Elf64_##type) : sizeof(Elf32_##type))

static size_t read_file(void *fd, uint64_t position, size_t size, void *buffer)
{
    return read_at(*(const int *)fd, position, size, buffer);
}

struct reader reader_of_file(int *fd)
{
    return (struct reader){read_file, fd};
}

bool reader_get(const struct reader *reader, uint64_t position, size_t size, void *buffer)
{
    return reader->read(reader->source, position, size, buffer) == size;
}

static GElf_Phdr decode_segment(const struct headers *headers, const uint8_t *bytes)
{
    return (GElf_Phdr){.p_type = (uint32_t)MEMBER(Phdr, p_type, bytes, headers),
                       .p_flags = (uint32_t)MEMBER(Phdr, p_flags, bytes, headers),
                       .p_offset = MEMBER(Phdr, p_offset, bytes, headers),
                       .p_vaddr = MEMBER(Phdr, p_vaddr, bytes, headers),
                       .p_filesz = MEMBER(Phdr, p_filesz, bytes, headers),
                       .p_memsz = MEMBER(Phdr, p_memsz, bytes, headers)};
}

static enum headers_result read_segments(const struct reader *reader, uint64_t base, size_t count,
                                         struct headers *headers)
{
    if (count > (headers->type == ET_CORE ? CORE_SEGMENT_LIMIT : LOADED_SEGMENT_LIMIT))
        return HEADERS_DAMAGED;
    size_t size = SIZE_OF(Phdr, headers);
    uint8_t *bytes = allocate(count, size);
    bool whole = reader_get(reader, base + headers->segments_offset, count * size, bytes);
    for (size_t i = 0; whole && i < count; i++)
        VECTOR_ADD(headers->segments, decode_segment(headers, bytes + i * size));
    free(bytes);
    return whole ? HEADERS_OK : HEADERS_CUT;
}

enum headers_result headers_read(const struct reader *reader, uint64_t base,
                                 struct headers *headers)
{
    *headers = (struct headers){0};
    uint8_t bytes[sizeof(Elf64_Ehdr)];
    size_t size = reader->read(reader->source, base, sizeof bytes, bytes);
    if (size == 0)
        return HEADERS_ABSENT;
    if (size < SELFMAG || memcmp(bytes, ELFMAG, SELFMAG) != 0)
        return HEADERS_NOT_ELF;
    if (size < sizeof bytes)
        return HEADERS_CUT;

    headers->word_size = bytes[EI_CLASS] == ELFCLASS64 ? 8 : 4;
    headers->big_endian = bytes[EI_DATA] == ELFDATA2MSB;
    headers->type = (unsigned)MEMBER(Ehdr, e_type, bytes, headers);
    headers->machine = (unsigned)MEMBER(Ehdr, e_machine, bytes, headers);
    headers->section_count = (unsigned)MEMBER(Ehdr, e_shnum, bytes, headers);
    headers->sections_end = MEMBER(Ehdr, e_shoff, bytes, headers)
                            + (uint64_t)headers->section_count * SIZE_OF(Shdr, headers);
    headers->entry = MEMBER(Ehdr, e_entry, bytes, headers);
    headers->segments_offset = MEMBER(Ehdr, e_phoff, bytes, headers);
    if (MEMBER(Ehdr, e_phentsize, bytes, headers) != SIZE_OF(Phdr, headers))
        return HEADERS_DAMAGED;

    size_t count = MEMBER(Ehdr, e_phnum, bytes, headers);
    if (count == PN_XNUM) {
        uint8_t section[sizeof(Elf64_Shdr)];
        if (!reader_get(reader, base + MEMBER(Ehdr, e_shoff, bytes, headers),
                        SIZE_OF(Shdr, headers), section))
            return HEADERS_CUT;
        count = MEMBER(Shdr, sh_info, section, headers);
    }
    return read_segments(reader, base, count, headers);
}

struct headers headers_copy(const struct headers *headers)
{
    struct headers copy = *headers;
    memset(&copy.segments, 0, sizeof copy.segments);
    FOR_EACH (segment, headers->segments)
        VECTOR_ADD(copy.segments, *segment);
    return copy;
}

void headers_release(struct headers *headers)
{
    free(headers->segments.items);
    *headers = (struct headers){0};
}

const GElf_Phdr *headers_find(const struct headers *headers, unsigned type)
{
    FOR_EACH (segment, headers->segments)
        if (segment->p_type == type)
            return segment;
    return NULL;
}

bool note_next(const struct reader *reader, bool big_endian, uint64_t *position, uint64_t end,
               struct note *note)
{
    uint8_t bytes[NOTE_HEADER_SIZE + sizeof note->owner] = {0};
    if (*position >= end
        || reader->read(reader->source, *position, sizeof bytes, bytes) < NOTE_HEADER_SIZE)
        return false;
    uint64_t owner_size = decode_unsigned(bytes, 4, big_endian);
    uint64_t size = decode_unsigned(bytes + 4, 4, big_endian);
    uint64_t start = NOTE_HEADER_SIZE + roundup(owner_size, NOTE_ALIGNMENT);
    if (owner_size == 0 || start + size > end - *position)
        return false;
    *note = (struct note){.type = (uint32_t)decode_unsigned(bytes + 8, 4, big_endian),
                          .size = (uint32_t)size,
                          .position = *position + start};
    if (owner_size < sizeof note->owner)
        memcpy(note->owner, bytes + NOTE_HEADER_SIZE, owner_size);
    *position += MIN(start + roundup(size, NOTE_ALIGNMENT), end - *position);
    return true;
}

struct build_id headers_build_id(const struct headers *headers, const struct reader *reader,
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

bool headers_are_loadable(const struct headers *headers)
{
    return (headers->type == ET_EXEC || headers->type == ET_DYN) && headers_find(headers, PT_LOAD);
}

uint64_t headers_link_address(const struct headers *headers)
{
    const GElf_Phdr *first = headers_find(headers, PT_LOAD);
    return first->p_vaddr - first->p_offset;
}
