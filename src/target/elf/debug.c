#include "debug.h"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "util/file.h"
#include "util/text.h"

#define SYSTEM_DEBUG_DIRECTORY "/usr/lib/debug"

/* What a debug file must show: the build id if there is one, else the checksum. */
struct wanted {
    const void *build_id;
    size_t build_id_size;
    uint32_t checksum;
    Elf *found;
};

static bool is_wanted(const struct wanted *wanted, Elf *elf)
{
    if (!wanted->build_id_size) {
        size_t size;
        const char *bytes = elf_rawfile(elf, &size);
        return crc32_z(0, (const Bytef *)bytes, size) == wanted->checksum;
    }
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
    char *hex = text_hex(wanted->build_id, wanted->build_id_size);
    char *name = text_format(".build-id/%.2s/%s.debug", hex, hex + 2);
    if (search->directory)
        try_path(wanted, text_format("%s/%s", search->directory, name));
    if (search->root)
        try_path(wanted, text_format("%s" SYSTEM_DEBUG_DIRECTORY "/%s", search->root, name));
    try_path(wanted, text_format(SYSTEM_DEBUG_DIRECTORY "/%s", name));
    free(name);
    free(hex);
}

/* `path` and `file` are as for debug_find_files. */
static void try_link(struct wanted *wanted, const struct debug_search *search, const char *path,
                     const char *file, const char *link)
{
    const char *root = search->root ? search->root : "";
    if (search->directory)
        try_path(wanted, text_format("%s/%s", search->directory, path_base(link)));
    if (link[0] == '/') {
        try_path(wanted, text_format("%s%s", root, link));
        try_path(wanted, text_copy(link));
        return;
    }
    char *known = path_directory(path);
    char *found = path_directory(file ? file : path);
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

static struct wanted wanted_for(const struct binary *binary)
{
    return (struct wanted){.build_id = binary->identity.build_id.bytes,
                           .build_id_size = binary->identity.build_id.size};
}

/* Gives the name of the supplement, or NULL if the debug information stands alone. */
static const char *want_supplement(const struct binary *binary, struct wanted *wanted)
{
    Elf *elf = binary->debug_file ? binary->debug_file : binary->elf;
    Elf_Data *data = elf_getdata(elf_find_section(elf, ".gnu_debugaltlink"), NULL);
    const char *link = data ? data->d_buf : NULL;
    const char *end = link ? memchr(link, '\0', data->d_size) : NULL;
    if (!end)
        return NULL;
    *wanted = (struct wanted){.build_id = end + 1,
                              .build_id_size = data->d_size - (size_t)(end + 1 - link)};
    return link;
}

void debug_find_files(struct binary *binary, const struct debug_search *search, const char *path,
                      const char *file)
{
    struct wanted wanted = wanted_for(binary);
    if (!has_dwarf(binary->elf)) {
        try_build_id(&wanted, search);
        const char *link =
            binary->elf ? dwelf_elf_gnu_debuglink(binary->elf, &wanted.checksum) : NULL;
        /* A link may bear the name of the stripped file itself, which has the same build id. */
        if (link && strcmp(link, path_base(path)) != 0)
            try_link(&wanted, search, path, file, link);
        binary->debug_file = wanted.found;
    }
    const char *link = want_supplement(binary, &wanted);
    if (link) {
        try_build_id(&wanted, search);
        try_link(&wanted, search, path, file, link);
        binary->supplement = wanted.found;
    }
}

Dwarf *debug_dwarf(struct binary *binary)
{
    Elf *elf = binary->debug_file ? binary->debug_file : binary->elf;
    if (binary->is_dwarf_open || !elf)
        return binary->dwarf;
    binary->is_dwarf_open = true;
    /* Left alone, libdw would take any file of the supplement's name, unchecked. */
    struct wanted wanted;
    if (!binary->supplement && want_supplement(binary, &wanted))
        return NULL;
    binary->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    if (binary->dwarf && binary->supplement) {
        binary->supplement_dwarf = dwarf_begin_elf(binary->supplement, DWARF_C_READ, NULL);
        dwarf_setalt(binary->dwarf, binary->supplement_dwarf);
    }
    return binary->dwarf;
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

bool debug_fetch(struct binary *binary, const struct debug_search *search)
{
    if (binary->is_fetched)
        return true;
    struct wanted wanted = wanted_for(binary);
    if (!binary->debug_file && !has_dwarf(binary->elf)) {
        if (!download(&wanted))
            return false;
        binary->debug_file = wanted.found;
    }
    if (binary->debug_file && !binary->supplement && want_supplement(binary, &wanted)) {
        try_build_id(&wanted, search);
        if (!wanted.found && !download(&wanted))
            return false;
        binary->supplement = wanted.found;
    }
    binary->is_fetched = true;
    return true;
}
