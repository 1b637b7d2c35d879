#include "loaded.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if __ELF_NATIVE_CLASS == 64
#define RELOCATION_SYMBOL ELF64_R_SYM
#else
#define RELOCATION_SYMBOL ELF32_R_SYM
#endif

enum { VERSION_HIDDEN = 0x8000, FIRST_CAPACITY = 64 };

void agent_fail(const char *message, const char *detail)
{
    dprintf(STDERR_FILENO, "gompd-agent: %s %s\n", message, detail);
    abort();
}

void *agent_try_map(size_t size)
{
    int saved_errno = errno;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    errno = saved_errno;
    return memory == MAP_FAILED ? NULL : memory;
}

void *agent_map(size_t size)
{
    void *memory = agent_try_map(size);
    if (!memory)
        agent_fail("out of memory while looking for", "the OpenMP runtime");
    return memory;
}

/* ---- Dynamic sections ---- */

static uintptr_t dynamic_value(const struct loaded_file *file, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = file->dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader adds the bias to some of these in place, depending on the tag and the machine. */
static const void *dynamic_table(const struct loaded_file *file, ElfW(Sxword) tag)
{
    uintptr_t value = dynamic_value(file, tag);
    if (value && (value < file->start || value >= file->end))
        value += file->bias;
    return (const void *)value;
}

static const char *string_at(const struct loaded_file *file, size_t offset)
{
    return (const char *)dynamic_table(file, DT_STRTAB) + offset;
}

const char *loaded_soname(const struct loaded_file *file)
{
    uintptr_t soname = dynamic_value(file, DT_SONAME);
    return soname ? string_at(file, soname) : "";
}

static bool has_version(const struct loaded_file *file, size_t symbol, const char *version)
{
    const ElfW(Versym) *versions = dynamic_table(file, DT_VERSYM);
    if (!versions || versions[symbol] == VER_NDX_GLOBAL)
        return true;
    if (!version)
        return !(versions[symbol] & VERSION_HIDDEN);
    const ElfW(Verdef) *node = dynamic_table(file, DT_VERDEF);
    while (node && node->vd_ndx != (versions[symbol] & ~VERSION_HIDDEN))
        node = node->vd_next ? (const void *)((const char *)node + node->vd_next) : NULL;
    if (!node)
        return false;
    const ElfW(Verdaux) *name = (const void *)((const char *)node + node->vd_aux);
    return strcmp(string_at(file, name->vda_name), version) == 0;
}

static void *definition(const struct loaded_file *file, size_t index, const char *name,
                        const char *version)
{
    const ElfW(Sym) *symbol = (const ElfW(Sym) *)dynamic_table(file, DT_SYMTAB) + index;
    if (symbol->st_shndx == SHN_UNDEF || strcmp(string_at(file, symbol->st_name), name) != 0
        || !has_version(file, index, version))
        return NULL;
    return (void *)(file->bias + symbol->st_value);
}

static uint32_t gnu_hash(const char *name)
{
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    return hash;
}

static void *find_by_gnu_hash(const struct loaded_file *file, const uint32_t *table,
                              const char *name, const char *version)
{
    uint32_t bucket_count = table[0], first_hashed = table[1], filter_words = table[2];
    const uint32_t *buckets = (const uint32_t *)((const ElfW(Addr) *)&table[4] + filter_words);
    const uint32_t *hashes = buckets + bucket_count;

    uint32_t hash = gnu_hash(name);
    uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0;
    for (bool last = index == 0; !last; index++) {
        uint32_t candidate = hashes[index - first_hashed];
        void *found = (candidate | 1) == (hash | 1) ? definition(file, index, name, version) : NULL;
        if (found)
            return found;
        last = candidate & 1;
    }
    return NULL;
}

void *loaded_find(const struct loaded_file *file, const char *name, const char *version)
{
    const uint32_t *gnu = dynamic_table(file, DT_GNU_HASH);
    if (gnu)
        return find_by_gnu_hash(file, gnu, name, version);
    /* The old kind of table is rare enough to use only for its count of symbols. */
    const Elf_Symndx *old = dynamic_table(file, DT_HASH);
    void *found = NULL;
    for (size_t index = 1; old && !found && index < old[1]; index++)
        found = definition(file, index, name, version);
    return found;
}

void loaded_for_each_import(const struct loaded_file *file,
                            void (*visit)(const struct loaded_import *import, void *data),
                            void *data)
{
    bool plt_has_addends = dynamic_value(file, DT_PLTREL) == DT_RELA;
    const struct {
        int start, size;
        size_t stride;
    } tables[] = {
        {DT_JMPREL, DT_PLTRELSZ, plt_has_addends ? sizeof(ElfW(Rela)) : sizeof(ElfW(Rel))},
        {DT_RELA, DT_RELASZ, sizeof(ElfW(Rela))},
        {DT_REL, DT_RELSZ, sizeof(ElfW(Rel))}};
    const ElfW(Sym) *symbols = dynamic_table(file, DT_SYMTAB);
    const char *strings = dynamic_table(file, DT_STRTAB);

    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++) {
        const char *table = dynamic_table(file, tables[i].start);
        size_t size = dynamic_value(file, tables[i].size);
        for (size_t at = 0; at < size; at += tables[i].stride) {
            const ElfW(Rel) *relocation = (const void *)(table + at);
            size_t index = RELOCATION_SYMBOL(relocation->r_info);
            if (index == 0 || symbols[index].st_shndx != SHN_UNDEF)
                continue;
            struct loaded_import import = {.name = strings + symbols[index].st_name,
                                           .slot = (void *)(file->bias + relocation->r_offset),
                                           .is_call = tables[i].start == DT_JMPREL};
            memcpy(&import.bound, import.slot, sizeof import.bound);
            visit(&import, data);
        }
    }
}

/* ---- Dependencies ---- */

/* Three bits that stand for a base name.  They rule out most files without reading them. */
static uint64_t name_bits(const char *path)
{
    const char *slash = strrchr(path, '/');
    uint64_t hash = gnu_hash(slash ? slash + 1 : path) * UINT64_C(0x9e3779b97f4a7c15);
    return UINT64_C(1) << (hash >> 58) | UINT64_C(1) << (hash >> 52 & 63)
           | UINT64_C(1) << (hash >> 46 & 63);
}

static bool may_need(const struct loaded_file *file, const struct loaded_file *other)
{
    return !(other->names[0] & ~file->needs) || !(other->names[1] & ~file->needs);
}

static bool answers_to(const struct loaded_file *file, const char *name)
{
    const char *slash = strrchr(file->path, '/');
    if (strcmp(slash && !strchr(name, '/') ? slash + 1 : file->path, name) == 0)
        return true;
    return strcmp(loaded_soname(file), name) == 0;
}

static struct loaded_file *loaded_named(const struct loaded *loaded, const char *name)
{
    uint64_t bits = name_bits(name);
    for (struct loaded_file *file = loaded->files; file < loaded->files + loaded->count; file++)
        if ((file->names[0] == bits || file->names[1] == bits) && answers_to(file, name))
            return file;
    return NULL;
}

/* Steps `entry`, which starts as file->dynamic, past the next DT_NEEDED; NULL after the last. */
static const char *next_needed(const struct loaded_file *file, const ElfW(Dyn) * *entry)
{
    while (*entry && (*entry)->d_tag != DT_NULL) {
        const ElfW(Dyn) *current = (*entry)++;
        if (current->d_tag == DT_NEEDED)
            return string_at(file, current->d_un.d_val);
    }
    return NULL;
}

static bool needs(const struct loaded *loaded, const struct loaded_file *file,
                  const struct loaded_file *other)
{
    const ElfW(Dyn) *entry = file->dynamic;
    for (const char *name; (name = next_needed(file, &entry));)
        if (answers_to(other, name) && loaded_named(loaded, name) == other)
            return true;
    return false;
}

static bool needs_queued(const struct loaded *loaded, const struct loaded_file *file, size_t queued)
{
    for (size_t i = 0; i < queued; i++) {
        const struct loaded_file *other = &loaded->files[loaded->queue[i]];
        if (may_need(file, other) && needs(loaded, file, other))
            return true;
    }
    return false;
}

/* A file is loaded after the first one that needs it, so the root is the earliest to reach it. */
struct loaded_file *loaded_root(struct loaded *loaded, struct loaded_file *file)
{
    size_t queued = 0;
    loaded->queue[queued++] = file - loaded->files;
    for (size_t i = loaded->queue[0]; i-- > 0;)
        if (needs_queued(loaded, &loaded->files[i], queued))
            loaded->queue[queued++] = i;
    return &loaded->files[loaded->queue[queued - 1]];
}

struct loaded_file *loaded_search(struct loaded *loaded, struct loaded_file *root,
                                  bool (*wanted)(const struct loaded_file *file))
{
    for (size_t i = 0; i < loaded->count; i++)
        loaded->files[i].marked = &loaded->files[i] == root;
    size_t queued = 0;
    loaded->queue[queued++] = root - loaded->files;
    for (size_t i = 0; i < queued; i++) {
        struct loaded_file *file = &loaded->files[loaded->queue[i]];
        if (wanted(file))
            return file;
        const ElfW(Dyn) *entry = file->dynamic;
        for (const char *name; (name = next_needed(file, &entry));) {
            struct loaded_file *needed = loaded_named(loaded, name);
            if (needed && !needed->marked) {
                needed->marked = true;
                loaded->queue[queued++] = needed - loaded->files;
            }
        }
    }
    return NULL;
}

/* ---- The list ---- */

static void describe_file(struct loaded_file *file)
{
    file->start = UINTPTR_MAX;
    file->end = 0;
    file->dynamic = NULL;
    for (size_t i = 0; i < file->segment_count; i++) {
        const ElfW(Phdr) *segment = &file->segments[i];
        uintptr_t start = file->bias + segment->p_vaddr;
        if (segment->p_type == PT_DYNAMIC)
            file->dynamic = (const void *)start;
        if (segment->p_type == PT_LOAD && start < file->start)
            file->start = start;
        if (segment->p_type == PT_LOAD && start + segment->p_memsz > file->end)
            file->end = start + segment->p_memsz;
    }

    uintptr_t soname = dynamic_value(file, DT_SONAME);
    file->names[0] = name_bits(file->path);
    file->names[1] = soname ? name_bits(string_at(file, soname)) : file->names[0];
    file->needs = 0;
    const ElfW(Dyn) *entry = file->dynamic;
    for (const char *name; (name = next_needed(file, &entry));)
        file->needs |= name_bits(name);
    file->is_new = true;
}

static void grow(struct loaded *loaded)
{
    const size_t each = sizeof *loaded->files + sizeof *loaded->queue;
    struct loaded_file *files = agent_map(2 * loaded->capacity * each);
    memcpy(files, loaded->files, loaded->capacity * sizeof *files);
    if (loaded->capacity > FIRST_CAPACITY)
        munmap(loaded->files, loaded->capacity * each);
    loaded->files = files;
    loaded->capacity *= 2;
    loaded->queue = (size_t *)(files + loaded->capacity);
}

/* Files keep their order, so the list is rewritten in place. */
struct relisting {
    struct loaded *loaded;
    size_t old_count;
    size_t next_old;
};

static int relist_file(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct relisting *relisting = data;
    struct loaded *loaded = relisting->loaded;
    size_t old = relisting->next_old;
    while (old < relisting->old_count && loaded->files[old].segments != info->dlpi_phdr)
        old++;
    relisting->next_old = old + 1;

    if (loaded->count == loaded->capacity)
        grow(loaded);
    struct loaded_file *file = &loaded->files[loaded->count++];
    if (old < relisting->old_count && file != &loaded->files[old])
        *file = loaded->files[old];
    file->path = info->dlpi_name;
    file->bias = info->dlpi_addr;
    file->segments = info->dlpi_phdr;
    file->segment_count = info->dlpi_phnum;
    return 0;
}

/* A new file may lie where an unloaded one did, so the new ones are told by their number: they
   are among the last `added`. */
static void relist(struct loaded *loaded, unsigned long long added)
{
    struct relisting relisting = {loaded, loaded->count, 0};
    loaded->count = 0;
    dl_iterate_phdr(relist_file, &relisting);
    loaded->has_lost |= loaded->count != relisting.old_count + added;
    for (size_t i = added < loaded->count ? loaded->count - added : 0; i < loaded->count; i++)
        describe_file(&loaded->files[i]);
}

struct visit {
    void (*use)(struct loaded *loaded, void *data);
    void *data;
};

/* The loader holds its list's lock, a recursive one, during a callback. */
static int visit_locked(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    static struct loaded_file files[FIRST_CAPACITY];
    static size_t queue[FIRST_CAPACITY];
    static struct loaded loaded = {.files = files, .capacity = FIRST_CAPACITY, .queue = queue};
    static unsigned long long adds;
    static unsigned long long subs;

    if (info->dlpi_adds != adds || info->dlpi_subs != subs)
        relist(&loaded, loaded.count ? info->dlpi_adds - adds : ULLONG_MAX);
    adds = info->dlpi_adds;
    subs = info->dlpi_subs;
    const struct visit *visit = data;
    visit->use(&loaded, visit->data);
    return 1;
}

void loaded_visit(void (*use)(struct loaded *loaded, void *data), void *data)
{
    dl_iterate_phdr(visit_locked, &(struct visit){use, data});
}

/* The newest file is the likeliest to be asked about. */
struct loaded_file *loaded_at(const struct loaded *loaded, const void *address)
{
    for (struct loaded_file *file = loaded->files + loaded->count; file-- > loaded->files;)
        if ((uintptr_t)address >= file->start && (uintptr_t)address < file->end)
            return file;
    return NULL;
}
