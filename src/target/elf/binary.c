#include "binary.h"

#include <search.h>
#include <string.h>
#include <unistd.h>

enum { UNUSED_SWEEP_LIMIT = 8 };

static void *known;                     /* a tree for tsearch, of all that can be shared */
static VECTOR(struct binary *) waiting; /* those with sweeps_left */

static int compare_identities(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct binary_identity));
}

static void free_ranges(void *ranges)
{
    free(((code_ranges_t *)ranges)->items);
    free(ranges);
}

static void binary_free(struct binary *binary)
{
    map_clear(&binary->rules, free);
    dwarf_cfi_end(binary->eh_frame);
    free(binary->statics.items);
    map_clear(&binary->types, free);
    free(binary->last_file);
    free(binary->last_function);
    map_clear(&binary->functions, free_ranges);
    free(binary->units.items);
    free(binary->symbols_by_address.items);
    map_clear(&binary->mangled_names.symbols, NULL);
    map_clear(&binary->plain_names.symbols, NULL);
    elf_end(binary->unpacked_symbols);
    free(binary->symbols.items);
    dwarf_end(binary->dwarf);
    dwarf_end(binary->supplement_dwarf);
    elf_end(binary->supplement);
    elf_end(binary->debug_file);
    elf_end(binary->elf);
    free(binary->copy);
    headers_release(&binary->headers);
    free(binary);
}

static bool can_be_shared(const struct binary *binary)
{
    return binary->elf && (binary->identity.inode || binary->identity.build_id.size);
}

struct binary *binary_share(struct binary *fresh)
{
    elf_rawfile(fresh->elf, &fresh->identity.size);
    elf_rawfile(fresh->debug_file, &fresh->identity.debug_size);
    elf_rawfile(fresh->supplement, &fresh->identity.supplement_size);
    struct binary *binary = fresh;
    if (can_be_shared(fresh))
        binary = *(struct binary **)must_have(tsearch(fresh, &known, compare_identities));
    if (binary != fresh)
        binary_free(fresh);
    binary->users++;
    return binary;
}

void binary_release(struct binary *binary)
{
    if (!binary || --binary->users > 0)
        return;
    if (!can_be_shared(binary)) {
        binary_free(binary);
        return;
    }
    if (!binary->sweeps_left)
        VECTOR_ADD(waiting, binary);
    binary->sweeps_left = UNUSED_SWEEP_LIMIT;
}

void binary_sweep(void)
{
    size_t count = 0;
    FOR_EACH (entry, waiting) {
        struct binary *binary = *entry;
        if (binary->users) {
            binary->sweeps_left = 0;
        } else if (--binary->sweeps_left) {
            waiting.items[count++] = binary;
        } else {
            tdelete(binary, &known, compare_identities);
            binary_free(binary);
        }
    }
    waiting.count = count;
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
