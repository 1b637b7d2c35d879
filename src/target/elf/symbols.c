#include "symbols.h"

#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <string.h>

#include "debug.h"
#include "util/hash.h"
#include "util/vector.h"

enum {
    HIDDEN_VERSION = 0x8000,
    OVERLAP_LIMIT = 32, /* how many symbols may start inside one that covers an address */
    GNU_HASH_HEADER_WORDS = 4
};

struct symbols {
    VECTOR(struct symbol) all;
    /* C++ names are most of a large table, and seldom asked for: they have their own index. */
    struct map by_name[2];
    bool indexed[2];
    VECTOR(struct placed {
        uint64_t address;
        const struct symbol *symbol;
    })
    by_address;
    bool placed;
    Dwfl *compressed; /* owns the names from .gnu_debugdata */
};

static void add(struct module *module, const GElf_Sym *entry, const char *name, bool old_version)
{
    int type = GELF_ST_TYPE(entry->st_info);
    if (entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS || type == STT_SECTION
        || type == STT_FILE || type == STT_TLS || !name[0] || name[0] == '$')
        return;
    const char *version = strchrnul(name, '@');
    struct symbol symbol = {module->bias + entry->st_value, entry->st_size, name,
                            (uint32_t)(version - name), SYMBOL_GLOBAL};
    if (old_version || (version[0] && version[1] != '@'))
        symbol.rank = SYMBOL_OLD_VERSION;
    else if (GELF_ST_BIND(entry->st_info) == STB_LOCAL)
        symbol.rank = SYMBOL_LOCAL;
    VECTOR_ADD(module->symbols->all, symbol);
}

/* `versions` may be NULL. */
static void add_table(struct module *module, Elf_Data *entries, const Elf_Data *names,
                      Elf_Data *versions)
{
    if (!entries || !names || !names->d_buf || !names->d_size
        || ((const char *)names->d_buf)[names->d_size - 1])
        return;
    GElf_Sym entry;
    for (int i = 0; gelf_getsym(entries, i, &entry); i++) {
        GElf_Versym version = 0;
        gelf_getversym(versions, i, &version);
        if (entry.st_name < names->d_size)
            add(module, &entry, (const char *)names->d_buf + entry.st_name,
                version & HIDDEN_VERSION);
    }
}

static bool add_full_table(struct module *module, Elf *elf)
{
    Elf_Scn *section = elf_find_section(elf, ".symtab");
    GElf_Shdr header;
    if (!section || !gelf_getshdr(section, &header))
        return false;
    add_table(module, elf_getdata(section, NULL),
              elf_getdata(elf_getscn(elf, header.sh_link), NULL), NULL);
    return true;
}

/* In a copy from memory, the loader may have added the bias to `address`. */
static Elf_Data *loaded_data(const struct module *module, uint64_t address, uint64_t size,
                             Elf_Type type)
{
    if (module->copy && address >= module->start && address < module->end)
        address -= module->bias;
    FOR_EACH (segment, module->headers.segments) {
        uint64_t at = address - segment->p_vaddr;
        if (address && segment->p_type == PT_LOAD && at < segment->p_filesz)
            return elf_getdata_rawchunk(module->elf, (int64_t)(segment->p_offset + at),
                                        MIN(size, segment->p_filesz - at), type);
    }
    return NULL;
}

/* The table ends with the chain that starts last; a set low bit ends a chain. */
static size_t count_by_gnu_hash(const struct module *module, uint64_t address)
{
    const Elf_Data *data = loaded_data(module, address, UINT64_MAX, ELF_T_BYTE);
    size_t count = data ? data->d_size / 4 : 0;
    if (count < GNU_HASH_HEADER_WORDS)
        return 0;
#define WORD(index)                                                                                \
    decode_unsigned((const char *)data->d_buf + 4 * (index), 4, module->headers.big_endian)
    size_t first_hashed = WORD(1UL);
    size_t buckets = GNU_HASH_HEADER_WORDS + WORD(2UL) * (module->headers.word_size / 4);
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

static size_t count_by_hash(const struct module *module, uint64_t address)
{
    size_t width = module->headers.machine == EM_S390 ? module->headers.word_size : 4;
    const Elf_Data *data = loaded_data(module, address, 2 * width, ELF_T_BYTE);
    if (!data || data->d_size < 2 * width)
        return 0;
    return decode_unsigned((const char *)data->d_buf + width, width, module->headers.big_endian);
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
static void add_exports(struct module *module)
{
    const GElf_Phdr *segment = headers_find(&module->headers, PT_DYNAMIC);
    if (!segment || !module->elf)
        return;
    Elf_Data *dynamic = loaded_data(module, segment->p_vaddr, segment->p_filesz, ELF_T_DYN);
    uint64_t gnu_hash = dynamic_value(dynamic, DT_GNU_HASH);
    size_t count = gnu_hash ? count_by_gnu_hash(module, gnu_hash)
                            : count_by_hash(module, dynamic_value(dynamic, DT_HASH));
    size_t entry_size = gelf_fsize(module->elf, ELF_T_SYM, 1, EV_CURRENT);
    add_table(module,
              loaded_data(module, dynamic_value(dynamic, DT_SYMTAB), count * entry_size, ELF_T_SYM),
              loaded_data(module, dynamic_value(dynamic, DT_STRTAB),
                          dynamic_value(dynamic, DT_STRSZ), ELF_T_BYTE),
              loaded_data(module, dynamic_value(dynamic, DT_VERSYM), count * sizeof(GElf_Versym),
                          ELF_T_HALF));
}

static int find_nothing(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                        const char *file, const char *link, GElf_Word checksum, char **found)
{
    (void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)checksum;
    (void)found;
    return -1;
}

/* Fedora and RHEL leave the names of local functions in a section that libdwfl can unpack. */
static void add_compressed_table(struct module *module)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_nothing};
    if (!module->file || !elf_find_section(module->elf, ".gnu_debugdata"))
        return;
    Dwfl *session = module->symbols->compressed = must_have(dwfl_begin(&callbacks));
    Dwfl_Module *reported = dwfl_report_elf(session, module->path, module->file, -1, 0, true);
    int count = reported ? dwfl_module_getsymtab(reported) : 0;
    for (int i = 0; i < count; i++) {
        GElf_Sym entry;
        GElf_Addr address;
        const char *name = dwfl_module_getsym_info(reported, i, &entry, &address, NULL, NULL, NULL);
        if (name)
            add(module, &entry, name, true);
    }
}

static void symbols_load(struct module *module)
{
    if (module->symbols)
        return;
    module->symbols = allocate(1, sizeof *module->symbols);
    add_exports(module);
    if (!add_full_table(module, module->elf) && !add_full_table(module, debug_file(module)))
        add_compressed_table(module);
}

static bool is_mangled(const char *name)
{
    return name[0] == '_' && name[1] == 'Z';
}

const struct symbol *symbols_find(struct module *module, const char *name)
{
    symbols_load(module);
    struct symbols *symbols = module->symbols;
    bool mangled = is_mangled(name);
    struct map *index = &symbols->by_name[mangled];
    if (!symbols->indexed[mangled]) {
        symbols->indexed[mangled] = true;
        FOR_EACH (symbol, symbols->all) {
            if (is_mangled(symbol->name) != mangled)
                continue;
            uint64_t key = hash_bytes(0, symbol->name, symbol->length);
            const struct symbol *rival = map_get(index, key);
            if (!rival || rival->rank < symbol->rank)
                map_put(index, key, symbol);
        }
    }
    size_t length = strlen(name);
    const struct symbol *found = map_get(index, hash_bytes(0, name, length));
    return found && found->length == length && memcmp(found->name, name, length) == 0 ? found
                                                                                      : NULL;
}

/* Of two names for one thing, the one that a programmer would have written. */
static bool is_better_name(const struct symbol *a, const struct symbol *b)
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

const struct symbol *symbols_covering(struct module *module, uint64_t address)
{
    symbols_load(module);
    struct symbols *symbols = module->symbols;
    if (!symbols->placed) {
        symbols->placed = true;
        FOR_EACH (symbol, symbols->all)
            if (symbol->size)
                VECTOR_ADD(symbols->by_address, (struct placed){symbol->address, symbol});
        VECTOR_SORT(symbols->by_address);
    }
    const struct placed *last = VECTOR_FLOOR(symbols->by_address, address);
    size_t count = last ? (size_t)(last - symbols->by_address.items) + 1 : 0;
    const struct symbol *best = NULL;
    for (size_t i = 0; i < MIN(count, OVERLAP_LIMIT); i++) {
        const struct symbol *symbol = (last - i)->symbol;
        if (best && symbol->address != best->address)
            break;
        if (address - symbol->address < symbol->size && (!best || is_better_name(symbol, best)))
            best = symbol;
    }
    return best;
}

void symbols_free(struct symbols *symbols)
{
    if (!symbols)
        return;
    for (size_t i = 0; i < COUNT_OF(symbols->by_name); i++)
        map_clear(&symbols->by_name[i], NULL);
    dwfl_end(symbols->compressed);
    free(symbols->by_address.items);
    free(symbols->all.items);
    free(symbols);
}
