#include "target.h"

#include <elf.h>
#include <string.h>

enum {
    MAX_MODULES = 16384,
    MAX_NAMESPACES = 16,
    MAX_DYNAMIC_ENTRIES = 2048,
    MAX_HASH_CHAIN = 4096,
    MAX_STRINGS_SIZE = 1 << 25,
    HIDDEN_VERSION = 0x8000,
};

/* Members of <link.h>'s structs, counted in pointers. */
enum { DEBUG_MAP = 1, DEBUG_LDBASE = 4, DEBUG_NEXT = 5 };
enum { MAP_ADDR, MAP_NAME, MAP_LD, MAP_NEXT, MAP_PREV, MAP_WORDS };

/* Up to MAP_WORDS integers of one size, with one read. */
static ompd_rc_t read_words(struct gompd_target *target, ompd_addr_t address, size_t size,
                            size_t count, uint64_t *words)
{
    uint8_t bytes[MAP_WORDS * sizeof *words];
    TRY(gompd_read_ahead(target, address, count * size, bytes));
    for (size_t i = 0; i < count; i++)
        TRY(gompd_to_host(target, bytes + i * size, size, &words[i]));
    return ompd_rc_ok;
}

static ompd_rc_t list_namespace(struct gompd_target *target, ompd_addr_t r_debug,
                                struct gompd_modules *modules)
{
    ompd_addr_t entry;
    TRY(gompd_read_pointer(target, r_debug, DEBUG_MAP, &entry));
    for (ompd_addr_t previous = 0; entry;) {
        uint64_t map[MAP_WORDS];
        TRY(read_words(target, entry, target->facts.pointer_size, MAP_WORDS, map));
        if (map[MAP_PREV] != previous || modules->count == MAX_MODULES)
            return ompd_rc_error;
        TRY(gompd_reserve(&modules->items, &modules->capacity, modules->count + 1,
                          sizeof *modules->items));
        modules->items[modules->count++] = (struct gompd_loaded){
            .base = map[MAP_ADDR], .name = map[MAP_NAME], .dynamic = map[MAP_LD]};
        previous = entry;
        entry = map[MAP_NEXT];
    }
    return ompd_rc_ok;
}

ompd_rc_t gompd_modules_list(struct gompd_target *target, ompd_addr_t r_debug,
                             struct gompd_modules *modules)
{
    modules->count = 0;
    for (int i = 0; r_debug && i < MAX_NAMESPACES; i++) {
        uint64_t version;
        TRY(list_namespace(target, r_debug, modules));
        TRY(gompd_read_integer(target, r_debug, 4, &version));
        if (version < 2) /* dlmopen was never used */
            break;
        TRY(gompd_read_pointer(target, r_debug, DEBUG_NEXT, &r_debug));
    }
    return ompd_rc_ok;
}

struct gompd_loaded *gompd_module_at(const struct gompd_modules *modules, ompd_addr_t address)
{
    struct gompd_loaded *nearest = NULL;
    for (size_t i = 0; i < modules->count; i++) {
        struct gompd_loaded *module = &modules->items[i];
        if (module->base <= address && (!nearest || module->base > nearest->base))
            nearest = module;
    }
    return nearest;
}

bool gompd_module_precedes_linker(struct gompd_target *target, ompd_addr_t r_debug,
                                  const struct gompd_modules *modules,
                                  const struct gompd_loaded *module)
{
    ompd_addr_t base;
    if (gompd_read_pointer(target, r_debug, DEBUG_LDBASE, &base) != ompd_rc_ok || !base)
        return false;
    for (size_t i = 0; i < modules->count; i++)
        if (modules->items[i].base == base)
            return module < &modules->items[i];
    return false;
}

static ompd_rc_t parse_hash_table(struct gompd_target *target, struct gompd_loaded *module,
                                  ompd_addr_t table)
{
    enum { BUCKET_COUNT, FIRST_HASHED, BLOOM_WORDS, BLOOM_SHIFT, HEADER_WORDS };
    uint64_t header[HEADER_WORDS];
    TRY(read_words(target, table, 4, HEADER_WORDS, header));
    module->bucket_count = header[BUCKET_COUNT];
    module->first_hashed = header[FIRST_HASHED];
    module->buckets =
        table + HEADER_WORDS * sizeof(uint32_t) + header[BLOOM_WORDS] * target->facts.pointer_size;
    return ompd_rc_ok;
}

/* One read for a usual dynamic section, as a process may have thousands.  It only fills the cache,
   so a failure is left for the reads that follow. */
static void prefetch_dynamic(struct gompd_target *target, ompd_addr_t dynamic)
{
    enum { USUAL_SIZE = 512, SMALLEST_PAGE = 4096 };
    uint8_t bytes[USUAL_SIZE];
    size_t room = SMALLEST_PAGE - dynamic % SMALLEST_PAGE;
    (void)gompd_read_bytes(target, dynamic, room < sizeof bytes ? room : sizeof bytes, bytes);
}

ompd_rc_t gompd_module_parse(struct gompd_target *target, struct gompd_loaded *module)
{
    size_t word = target->facts.pointer_size;
    ompd_addr_t hash_table = 0;
    if (!module->parsed)
        prefetch_dynamic(target, module->dynamic);
    for (size_t i = 0; !module->parsed && module->dynamic && i < MAX_DYNAMIC_ENTRIES; i++) {
        uint64_t entry[2];
        TRY(read_words(target, module->dynamic + 2 * word * i, word, 2, entry));
        /* The linker relocates these only where the section is writable. */
        ompd_addr_t address = entry[1] < module->base ? entry[1] + module->base : entry[1];
        if (entry[0] == DT_NULL)
            break;
        if (entry[0] == DT_STRTAB)
            module->strings = address;
        else if (entry[0] == DT_STRSZ)
            module->strings_size = entry[1];
        else if (entry[0] == DT_SYMTAB)
            module->symbols = address;
        else if (entry[0] == DT_VERSYM)
            module->versions = address;
        else if (entry[0] == DT_PLTGOT)
            module->plt_got = address;
        else if (entry[0] == DT_GNU_HASH)
            hash_table = address;
        else if (entry[0] == DT_VERDEFNUM)
            module->version_count = entry[1];
    }
    if (hash_table)
        TRY(parse_hash_table(target, module, hash_table));
    module->parsed = true;
    return ompd_rc_ok;
}

static uint32_t gnu_hash(const char *name)
{
    uint32_t hash = 5381;
    for (; *name; name++)
        hash = hash * 33 + (uint8_t)*name;
    return hash;
}

/* Symbol number `index`, if it is the default definition of `name`. */
static ompd_rc_t match_symbol(struct gompd_target *target, const struct gompd_loaded *module,
                              uint64_t index, const char *name, ompd_addr_t *address)
{
    bool wide = target->facts.pointer_size == 8;
#define MEMBER(member) (wide ? offsetof(Elf64_Sym, member) : offsetof(Elf32_Sym, member))
    size_t size = wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
    uint8_t symbol[sizeof(Elf64_Sym)];
    uint64_t name_offset;
    uint64_t section;
    uint64_t value;
    uint64_t version = 0;
    TRY(gompd_read_bytes(target, module->symbols + index * size, size, symbol));
    TRY(gompd_to_host(target, symbol + MEMBER(st_name), 4, &name_offset));
    TRY(gompd_to_host(target, symbol + MEMBER(st_shndx), 2, &section));
    TRY(gompd_to_host(target, symbol + MEMBER(st_value), target->facts.pointer_size, &value));
#undef MEMBER
    if (module->versions)
        TRY(gompd_read_integer(target, module->versions + index * 2, 2, &version));
    if (section == SHN_UNDEF || (version & HIDDEN_VERSION))
        return ompd_rc_unavailable;

    char found[GOMPD_MAX_SYMBOL];
    ompd_rc_t rc = gompd_read_string(target, module->strings + name_offset, found, sizeof found);
    if (rc == ompd_rc_incomplete || (rc == ompd_rc_ok && strcmp(found, name) != 0))
        return ompd_rc_unavailable;
    TRY(rc);
    *address = gompd_wrap(target, module->base + value);
    return ompd_rc_ok;
}

ompd_rc_t gompd_module_export(struct gompd_target *target, struct gompd_loaded *module,
                              const char *name, ompd_addr_t *address)
{
    TRY(gompd_module_parse(target, module));
    if (!module->bucket_count)
        return ompd_rc_unsupported;
    uint32_t hash = gnu_hash(name);
    ompd_addr_t chains = module->buckets + 4 * module->bucket_count;
    uint64_t index;
    TRY(gompd_read_integer(target, module->buckets + 4 * (hash % module->bucket_count), 4, &index));
    if (!index || index < module->first_hashed)
        return ompd_rc_unavailable;
    for (int i = 0; i < MAX_HASH_CHAIN; i++, index++) {
        /* A link is a symbol's hash, with the low bit marking the chain's end. */
        uint64_t link;
        TRY(read_words(target, chains + 4 * (index - module->first_hashed), 4, 1, &link));
        if ((link | 1) == (hash | 1)) {
            ompd_rc_t rc = match_symbol(target, module, index, name, address);
            if (rc != ompd_rc_unavailable)
                return rc;
        }
        if (link & 1)
            return ompd_rc_unavailable;
    }
    return ompd_rc_error;
}

ompd_rc_t gompd_module_mentions(struct gompd_target *target, struct gompd_loaded *module,
                                const char *text, bool *mentions)
{
    enum { STRIDE = 4096, OVERLAP = 64 };
    TRY(gompd_module_parse(target, module));
    if (!module->strings_size || module->strings_size > MAX_STRINGS_SIZE)
        return ompd_rc_unsupported;
    bool found = false;
    for (uint64_t done = 0; done < module->strings_size && !found; done += STRIDE) {
        char piece[STRIDE + OVERLAP];
        uint64_t left = module->strings_size - done;
        size_t size = left < sizeof piece ? left : sizeof piece;
        TRY(gompd_read_bytes(target, module->strings + done, size, piece));
        found = memmem(piece, size, text, strlen(text)) != NULL;
    }
    *mentions = found;
    return ompd_rc_ok;
}
