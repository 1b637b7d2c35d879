#include "symbols.h"

#include <elfutils/libdwelf.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util/hash.h"

enum {
    HIDDEN_VERSION = 0x8000,
    OVERLAP_LIMIT = 32, /* how many symbols may start inside one that covers an address */
    MAX_SEARCHES = 32,
    GNU_HASH_HEADER_WORDS = 4
};

struct placed_symbol {
    uint64_t address;
    const struct elf_symbol *symbol;
};

static void add(struct binary *binary, const GElf_Sym *entry, const char *name, bool old_version)
{
    int type = GELF_ST_TYPE(entry->st_info);
    if (entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS || type == STT_SECTION
        || type == STT_FILE || type == STT_TLS || !name[0] || name[0] == '$')
        return;
    const char *version = strchrnul(name, '@');
    struct elf_symbol symbol = {entry->st_value, entry->st_size, name, (uint32_t)(version - name),
                                SYMBOL_GLOBAL};
    if (old_version || (version[0] && version[1] != '@'))
        symbol.rank = SYMBOL_OLD_VERSION;
    else if (GELF_ST_BIND(entry->st_info) == STB_LOCAL)
        symbol.rank = SYMBOL_LOCAL;
    VECTOR_ADD(binary->symbols, symbol);
}

static bool is_sound(const struct symbol_table *table)
{
    const Elf_Data *names = table->names;
    return table->entries && names && names->d_buf && names->d_size
           && !((const char *)names->d_buf)[names->d_size - 1];
}

static void add_table(struct binary *binary, const struct symbol_table *table)
{
    if (!is_sound(table))
        return;
    const Elf_Data *names = table->names;
    GElf_Sym entry;
    for (int i = 0; gelf_getsym(table->entries, i, &entry); i++) {
        GElf_Versym version = 0;
        gelf_getversym(table->versions, i, &version);
        if (entry.st_name < names->d_size)
            add(binary, &entry, (const char *)names->d_buf + entry.st_name,
                version & HIDDEN_VERSION);
    }
}

static bool find_full_table(struct binary *binary, Elf *elf)
{
    Elf_Scn *section = elf_find_section(elf, ".symtab");
    GElf_Shdr header;
    if (!section || !gelf_getshdr(section, &header))
        return false;
    binary->full_table =
        (struct symbol_table){.entries = elf_getdata(section, NULL),
                              .names = elf_getdata(elf_getscn(elf, header.sh_link), NULL)};
    return true;
}

/* In a copy from memory, the loader may have added the bias to `address`. */
static Elf_Data *loaded_data(const struct binary *binary, uint64_t address, uint64_t size,
                             Elf_Type type)
{
    FOR_EACH (segment, binary->headers.segments) {
        uint64_t at = address - binary->copy_bias - segment->p_vaddr;
        if (at >= segment->p_filesz)
            at = address - segment->p_vaddr;
        if (address && segment->p_type == PT_LOAD && at < segment->p_filesz)
            return elf_getdata_rawchunk(binary->elf, (int64_t)(segment->p_offset + at),
                                        MIN(size, segment->p_filesz - at), type);
    }
    return NULL;
}

/* The table ends with the chain that starts last; a set low bit ends a chain. */
static size_t count_by_gnu_hash(const struct binary *binary, uint64_t address)
{
    const Elf_Data *data = loaded_data(binary, address, UINT64_MAX, ELF_T_BYTE);
    size_t count = data ? data->d_size / 4 : 0;
    if (count < GNU_HASH_HEADER_WORDS)
        return 0;
#define WORD(index)                                                                                \
    decode_unsigned((const char *)data->d_buf + 4 * (index), 4, binary->headers.big_endian)
    size_t first_hashed = WORD(1UL);
    size_t buckets = GNU_HASH_HEADER_WORDS + WORD(2UL) * (binary->headers.word_size / 4);
    size_t chains = buckets + WORD(0UL);
    size_t last = 0;
    for (size_t i = buckets; i < MIN(chains, count); i++)
        last = MAX(last, WORD(i));
    for (; last >= first_hashed && chains + last - first_hashed < count; last++)
        if (WORD(chains + last - first_hashed) & 1)
            return last + 1;
#undef WORD
    return first_hashed;
}

static size_t count_by_hash(const struct binary *binary, uint64_t address)
{
    size_t width = binary->headers.machine == EM_S390 ? binary->headers.word_size : 4;
    const Elf_Data *data = loaded_data(binary, address, 2 * width, ELF_T_BYTE);
    if (!data || data->d_size < 2 * width)
        return 0;
    return decode_unsigned((const char *)data->d_buf + width, width, binary->headers.big_endian);
}

static uint64_t dynamic_value(Elf_Data *dynamic, int64_t tag)
{
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(dynamic, i, &entry) && entry.d_tag != DT_NULL; i++)
        if (entry.d_tag == tag)
            return entry.d_un.d_val;
    return 0;
}

/* By the dynamic section, since a copy from memory has no section headers. */
static void find_exports(struct binary *binary)
{
    const GElf_Phdr *segment = headers_find(&binary->headers, PT_DYNAMIC);
    if (!segment || !binary->elf)
        return;
    Elf_Data *dynamic = loaded_data(binary, segment->p_vaddr, segment->p_filesz, ELF_T_DYN);
    uint64_t gnu_hash = dynamic_value(dynamic, DT_GNU_HASH);
    size_t count = gnu_hash ? count_by_gnu_hash(binary, gnu_hash)
                            : count_by_hash(binary, dynamic_value(dynamic, DT_HASH));
    size_t entry_size = gelf_fsize(binary->elf, ELF_T_SYM, 1, EV_CURRENT);
    binary->exports =
        (struct symbol_table){.entries = loaded_data(binary, dynamic_value(dynamic, DT_SYMTAB),
                                                     count * entry_size, ELF_T_SYM),
                              .names = loaded_data(binary, dynamic_value(dynamic, DT_STRTAB),
                                                   dynamic_value(dynamic, DT_STRSZ), ELF_T_BYTE),
                              .versions = loaded_data(binary, dynamic_value(dynamic, DT_VERSYM),
                                                      count * sizeof(GElf_Versym), ELF_T_HALF)};
}

/* Fedora and RHEL leave the names of local functions in a section that holds a compressed ELF file.
   libdw unpacks that only from a descriptor. */
static Elf *unpack_symbols(Elf *elf)
{
    const Elf_Data *data = elf_getdata(elf_find_section(elf, ".gnu_debugdata"), NULL);
    int fd = data ? memfd_create("symbols", MFD_CLOEXEC) : -1;
    if (fd < 0)
        return NULL;
    bool is_written = write(fd, data->d_buf, data->d_size) == (ssize_t)data->d_size;
    Elf *unpacked = is_written ? dwelf_elf_begin(fd) : NULL;
    elf_cntl(unpacked, ELF_C_FDDONE);
    close(fd);
    return unpacked;
}

static void find_tables(struct binary *binary)
{
    if (binary->has_tables)
        return;
    binary->has_tables = true;
    find_exports(binary);
    if (find_full_table(binary, binary->elf) || find_full_table(binary, binary->debug_file))
        return;
    binary->unpacked_symbols = unpack_symbols(binary->elf);
    find_full_table(binary, binary->unpacked_symbols);
}

static void load_symbols(struct binary *binary)
{
    if (binary->has_symbols)
        return;
    binary->has_symbols = true;
    find_tables(binary);
    add_table(binary, &binary->exports);
    add_table(binary, &binary->full_table);
}

static bool mentions(const struct symbol_table *table, const char *name)
{
    return is_sound(table) && memmem(table->names->d_buf, table->names->d_size, name, strlen(name));
}

/* Each of a process's hundreds of files is asked for the same few names, which nearly all lack.
   Searching its strings for those is many times cheaper than making an index. */
static bool is_surely_absent(struct binary *binary, const char *name)
{
    if (binary->searches == MAX_SEARCHES)
        return false;
    binary->searches++;
    find_tables(binary);
    return !mentions(&binary->exports, name) && !mentions(&binary->full_table, name);
}

static bool is_mangled(const char *name)
{
    return name[0] == '_' && name[1] == 'Z';
}

const struct elf_symbol *symbols_find(struct binary *binary, const char *name)
{
    /* C++ names are most of a large table, and seldom asked for: they have their own index. */
    struct name_index *index = is_mangled(name) ? &binary->mangled_names : &binary->plain_names;
    if (!index->is_made) {
        if (is_surely_absent(binary, name))
            return NULL;
        load_symbols(binary);
        index->is_made = true;
        FOR_EACH (symbol, binary->symbols) {
            if (is_mangled(symbol->name) != is_mangled(name))
                continue;
            uint64_t key = hash_bytes(0, symbol->name, symbol->length);
            const struct elf_symbol *rival = map_get(&index->symbols, key);
            if (!rival || rival->rank < symbol->rank)
                map_put(&index->symbols, key, symbol);
        }
    }
    size_t length = strlen(name);
    const struct elf_symbol *found = map_get(&index->symbols, hash_bytes(0, name, length));
    return found && found->length == length && memcmp(found->name, name, length) == 0 ? found
                                                                                      : NULL;
}

/* Of two names for one thing, the one that a programmer would have written. */
static bool is_better_name(const struct elf_symbol *a, const struct elf_symbol *b)
{
    bool a_public = a->rank != SYMBOL_LOCAL;
    bool b_public = b->rank != SYMBOL_LOCAL;
    if (a_public != b_public)
        return a_public;
    size_t a_underscores = strspn(a->name, "_");
    size_t b_underscores = strspn(b->name, "_");
    if (a_underscores != b_underscores)
        return a_underscores < b_underscores;
    if (a->rank != b->rank)
        return a->rank > b->rank;
    return a->length != b->length ? a->length < b->length : strcmp(a->name, b->name) < 0;
}

const struct elf_symbol *symbols_covering(struct binary *binary, uint64_t address)
{
    load_symbols(binary);
    if (!binary->symbols_by_address.items) {
        VECTOR_RESERVE(binary->symbols_by_address, binary->symbols.count);
        FOR_EACH (symbol, binary->symbols)
            if (symbol->size)
                VECTOR_ADD(binary->symbols_by_address,
                           (struct placed_symbol){symbol->address, symbol});
        VECTOR_SORT(binary->symbols_by_address);
    }
    const struct placed_symbol *last = VECTOR_FLOOR(binary->symbols_by_address, address);
    size_t count = last ? (size_t)(last - binary->symbols_by_address.items) + 1 : 0;
    const struct elf_symbol *best = NULL;
    for (size_t i = 0; i < MIN(count, OVERLAP_LIMIT); i++) {
        const struct elf_symbol *symbol = (last - i)->symbol;
        if (best && symbol->address != best->address)
            break;
        if (address - symbol->address < symbol->size && (!best || is_better_name(symbol, best)))
            best = symbol;
    }
    return best;
}
