#include "debug.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/file.h"
#include "util/memory.h"
#include "util/numbers.h"
#include "util/text.h"

#define SYSTEM_DEBUG_DIRECTORY "/usr/lib/debug"

struct debug_info {
    Elf *separate;
    Elf *shared; /* what dwz moved out of several debug files */
    bool dwarf_tried;
    Dwarf *dwarf;
    Dwarf *shared_dwarf;
};

/* What a debug file must show: the build id if there is one, else the checksum. */
struct wanted {
    const void *build_id;
    size_t build_id_size;
    uint32_t checksum;
    Elf *found;
};

static uint32_t file_checksum(Elf *elf)
{
    enum { BYTE_VALUES = 256 };
    const uint32_t crc32_polynomial = 0xedb88320;
    uint32_t table[BYTE_VALUES];
    for (uint32_t i = 0; i < BYTE_VALUES; i++) {
        table[i] = i;
        for (int bit = 0; bit < 8; bit++)
            table[i] = table[i] >> 1 ^ (table[i] & 1 ? crc32_polynomial : 0);
    }
    size_t size = 0;
    const uint8_t *bytes = (const uint8_t *)elf_rawfile(elf, &size);
    uint32_t sum = UINT32_MAX;
    for (size_t i = 0; i < size; i++)
        sum = sum >> 8 ^ table[(uint8_t)(sum ^ bytes[i])];
    return ~sum;
}

static bool is_wanted(const struct wanted *wanted, Elf *elf)
{
    if (!wanted->build_id_size)
        return file_checksum(elf) == wanted->checksum;
    const void *id;
    return dwelf_elf_gnu_build_id(elf, &id) == (ssize_t)wanted->build_id_size
           && memcmp(id, wanted->build_id, wanted->build_id_size) == 0;
}

static void try_fd(struct wanted *wanted, int fd)
{
    Elf *elf = fd < 0 ? NULL : elf_from_fd(fd);
    if (elf && is_wanted(wanted, elf))
        wanted->found = elf;
    else
        elf_end(elf);
}

/* Frees `path`. */
static void try_path(struct wanted *wanted, char *path)
{
    if (!wanted->found)
        try_fd(wanted, open_regular(path));
    free(path);
}

static void try_build_id(struct wanted *wanted, const struct debug_search *search)
{
    if (wanted->build_id_size < 2 || wanted->build_id_size > BUILD_ID_LIMIT)
        return;
    char hex[2 * BUILD_ID_LIMIT + 1];
    for (size_t i = 0; i < wanted->build_id_size; i++)
        sprintf(hex + 2 * i, "%02x", ((const uint8_t *)wanted->build_id)[i]);
    char *name = text_format(".build-id/%.2s/%s.debug", hex, hex + 2);
    if (search->directory)
        try_path(wanted, text_format("%s/%s", search->directory, name));
    if (search->root)
        try_path(wanted, text_format("%s" SYSTEM_DEBUG_DIRECTORY "/%s", search->root, name));
    try_path(wanted, text_format(SYSTEM_DEBUG_DIRECTORY "/%s", name));
    free(name);
}

static void try_link(struct wanted *wanted, const struct module *module, const char *link)
{
    const struct debug_search *search = module->search;
    const char *root = search->root ? search->root : "";
    if (search->directory)
        try_path(wanted, text_format("%s/%s", search->directory, path_base(link)));
    if (link[0] == '/') {
        try_path(wanted, text_format("%s%s", root, link));
        try_path(wanted, text_copy(link));
        return;
    }
    char *known = path_directory(module->path);
    char *found = path_directory(module->file ? module->file : module->path);
    char *rooted = text_format("%s%s", root, known);
    const char *beside[] = {found, rooted, known};
    for (size_t i = 0; i < COUNT_OF(beside); i++) {
        try_path(wanted, text_format("%s/%s", beside[i], link));
        try_path(wanted, text_format("%s/.debug/%s", beside[i], link));
    }
    try_path(wanted, text_format("%s" SYSTEM_DEBUG_DIRECTORY "%s/%s", root, known, link));
    try_path(wanted, text_format(SYSTEM_DEBUG_DIRECTORY "%s/%s", known, link));
    free(rooted);
    free(found);
    free(known);
}

static bool has_dwarf(Elf *elf)
{
    return elf_find_section(elf, ".debug_info") || elf_find_section(elf, ".zdebug_info");
}

static struct wanted wanted_for(const struct module *module)
{
    return (struct wanted){.build_id = module->build_id.bytes,
                           .build_id_size = module->build_id.size};
}

static struct debug_info *debug_of(struct module *module)
{
    if (module->debug)
        return module->debug;
    module->debug = allocate(1, sizeof *module->debug);
    if (!has_dwarf(module->elf)) {
        struct wanted wanted = wanted_for(module);
        try_build_id(&wanted, module->search);
        const char *link = module->elf ? dwelf_elf_gnu_debuglink(module->elf, &wanted.checksum) : 0;
        /* A link may bear the name of the stripped file itself, which has the same build id. */
        if (link && strcmp(link, path_base(module->path)) != 0)
            try_link(&wanted, module, link);
        module->debug->separate = wanted.found;
    }
    return module->debug;
}

Elf *debug_file(struct module *module)
{
    return debug_of(module)->separate;
}

/* Sets `*link` to NULL if the debug information stands alone. */
static struct wanted find_shared(const struct module *module, Elf *elf, const char **link)
{
    struct wanted wanted = {0};
    Elf_Scn *section = elf_find_section(elf, ".gnu_debugaltlink");
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    const char *end = data && data->d_buf ? memchr(data->d_buf, '\0', data->d_size) : NULL;
    *link = end ? data->d_buf : NULL;
    if (end) {
        wanted.build_id = end + 1;
        wanted.build_id_size = data->d_size - (size_t)(end + 1 - *link);
        try_build_id(&wanted, module->search);
        try_link(&wanted, module, *link);
    }
    return wanted;
}

Dwarf *debug_dwarf(struct module *module)
{
    struct debug_info *debug = debug_of(module);
    Elf *elf = debug->separate ? debug->separate : module->elf;
    if (debug->dwarf_tried || !elf)
        return debug->dwarf;
    debug->dwarf_tried = true;
    if (!debug->shared) {
        const char *link;
        debug->shared = find_shared(module, elf, &link).found;
        /* Left alone, libdw would take any file of that name, unchecked. */
        if (link && !debug->shared)
            return NULL;
    }
    debug->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    if (debug->dwarf && debug->shared) {
        debug->shared_dwarf = dwarf_begin_elf(debug->shared, DWARF_C_READ, NULL);
        dwarf_setalt(debug->dwarf, debug->shared_dwarf);
    }
    return debug->dwarf;
}

/* The client is loaded only on request: it brings a network library with it. */
static bool download(struct wanted *wanted)
{
    static void *library;
    static void *client;
    if (!library)
        library = dlopen("libdebuginfod.so.1", RTLD_NOW);
    void *(*begin)(void) = library ? dlsym(library, "debuginfod_begin") : NULL;
    int (*find)(void *, const void *, int, char **) =
        library ? dlsym(library, "debuginfod_find_debuginfo") : NULL;
    if (!client && begin)
        client = begin();
    if (!client || !find)
        return false;
    if (wanted->build_id_size)
        try_fd(wanted, find(client, wanted->build_id, (int)wanted->build_id_size, NULL));
    return true;
}

bool debug_fetch(struct module *module)
{
    if (!module->search->debuginfod)
        return true;
    struct debug_info *debug = debug_of(module);
    if (!debug->separate && !has_dwarf(module->elf)) {
        struct wanted wanted = wanted_for(module);
        if (!download(&wanted))
            return false;
        debug->separate = wanted.found;
    }
    if (debug->separate && !debug->shared) {
        const char *link;
        struct wanted wanted = find_shared(module, debug->separate, &link);
        if (link && !wanted.found && !download(&wanted))
            return false;
        debug->shared = wanted.found;
    }
    return true;
}

void debug_each_unit(Dwarf *dwarf, void (*visit)(Dwarf_Die *unit, void *data), void *data)
{
    Dwarf_CU *unit = NULL;
    uint8_t type;
    Dwarf_Die die;
    Dwarf_Die split;
    while (dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, &split) == 0)
        if (die.addr)
            visit(type == DW_UT_skeleton && split.addr ? &split : &die, data);
}

const char *die_string(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

bool die_number(Dwarf_Die *die, unsigned name, uint64_t *value)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), value) == 0;
}

bool die_type(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type);
}

void debug_info_free(struct debug_info *debug)
{
    if (!debug)
        return;
    dwarf_end(debug->dwarf);
    dwarf_end(debug->shared_dwarf);
    elf_end(debug->shared);
    elf_end(debug->separate);
    free(debug);
}
