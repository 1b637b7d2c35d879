#include "files.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "target/elf/match.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

enum { MODULE_LIMIT = 8192, DYNAMIC_ENTRY_LIMIT = 1024 };

/* The public start of the loader's struct link_map, in words. */
enum { LINK_BIAS, LINK_NAME, LINK_DYNAMIC, LINK_NEXT, LINK_WORDS };

static uint64_t auxv_value(const struct core *core, uint64_t type)
{
    return target_auxv_value(&core->target, core->auxv, core->auxv_size, type);
}

static bool try_file(struct core *core, struct module *module, char *path)
{
    return match_file(module, path, &core->dumped, &core->target.search);
}

static void try_in(struct core *core, struct module *module, const char *directory,
                   const char *name)
{
    try_file(core, module, text_format("%s/%s", directory, name[0] == '/' ? name + 1 : name));
}

static void try_beside(struct core *core, struct module *module, const char *file)
{
    char *directory = path_directory(file);
    try_in(core, module, directory, path_base(module->path));
    free(directory);
}

/* The last of the adjoining mappings of the file that `first` begins. */
static const struct file_mapping *last_mapping(const struct core *core,
                                               const struct file_mapping *first)
{
    const struct file_mapping *end = core->files.items + core->files.count;
    const struct file_mapping *last = first;
    /* In a small file, several segments begin on the first page. */
    while (last + 1 < end && strcmp(last[1].path, first->path) == 0
           && (last[1].offset != 0 || last->offset == 0))
        last++;
    return last;
}

/* A file is checked against its first page or its dynamic section, which lies near its end.  If a
   gap has taken both, only the addresses of the module are known. */
static void note_missing_evidence(const struct core *core, struct module *module)
{
    const struct file_mapping *first = VECTOR_FLOOR(core->files, module->start);
    if (!core->has_gaps || module->headers.segments.count || !first
        || first->start != module->start)
        return;
    uint64_t end = last_mapping(core, first)->end;
    char byte;
    module->lacks_evidence = !reader_get(&core->dumped, end - 1, 1, &byte);
    if (module->lacks_evidence)
        module->end = end;
}

/* Any place will do, since a file is taken only if it matches. */
static void search_for_file(struct core *core, struct module *module)
{
    const struct target *target = &core->target;
    const char *sysroot = target->settings.sysroot;
    if (core->given_executable && !core->given_matches
        && (module->entry || !module->lacks_evidence)) {
        /* A program that was started through the loader is mapped like a library. */
        core->given_matches = try_file(core, module, text_copy(core->given_executable));
        free(module->rejected);
        module->rejected = NULL;
    }
    if (sysroot) {
        for (const char *tail = module->path; tail && *tail && !module->binary;
             tail = strchr(tail + 1, '/'))
            try_in(core, module, sysroot, tail);
        try_file(core, module, text_format("%s/usr%s", sysroot, module->path));
    }
    try_file(core, module, text_copy(module->path));
    if (target->executable && target->executable->file)
        try_beside(core, module, target->executable->file);
    if (core->file.directory)
        try_in(core, module, core->file.directory, path_base(module->path));
}

static void find_file(struct core *core, struct module *module)
{
    const struct target *target = &core->target;
    note_missing_evidence(core, module);
    if (!module->lacks_evidence || target->settings.trust_files)
        search_for_file(core, module);
    match_finish(module, &core->dumped, &target->search);
    module->is_later_copy =
        target->process.time
        && module->binary->identity.modified_ns / NS_PER_SECOND > target->process.time;
}

static bool check_given_executable(const struct core *core, struct failure *failure)
{
    const char *given = core->given_executable;
    if (!given || core->given_matches)
        return true;
    int fd = open_regular(given);
    if (fd < 0)
        return failure_set(failure, FAILURE_OTHER, "cannot open %s: %s. Check the path.", given,
                           errno == ESPIPE ? "it is not a regular file" : strerror(errno));
    close(fd);
    const struct module *program = core->target.executable;
    if (core->has_gaps && (!program || program->lacks_evidence || !core->files.count))
        return true;
    return failure_set(failure, FAILURE_OTHER,
                       "%s does not match the program that dumped %s (%s). Give the very build "
                       "that ran.",
                       given, core->file.name,
                       core->target.program ? core->target.program : "unnamed");
}

static struct module *new_mapped_module(struct core *core, const struct file_mapping *first)
{
    struct module *module = module_new(first->path, first->start, &core->dumped);
    if (module && module->headers.segments.count
        && !target_is_loaded(&core->target, &core->files, module)) {
        module_free(module);
        return NULL;
    }
    return module;
}

/* The mapping of the first page of the file that is mapped at `address`. */
static const struct file_mapping *first_mapping(const struct core *core, uint64_t address)
{
    const struct file_mapping *inside = VECTOR_FLOOR(core->files, address);
    if (!inside || address >= inside->end)
        return NULL;
    const struct file_mapping *first = NULL;
    for (size_t i = (size_t)(inside - core->files.items) + 1; i-- > 0;) {
        const struct file_mapping *file = &core->files.items[i];
        if (strcmp(file->path, inside->path) != 0 || (first && file->offset != 0))
            break;
        if (file->offset == 0)
            first = file;
    }
    return first;
}

/* Without its first page, only its file can show that it is no mere data.  Failing that, the loader
   maps a library in several parts, of which one is code.  gcore may not list that part. */
static bool is_loaded(const struct core *core, const struct file_mapping *first,
                      const struct module *module)
{
    if (!module->lacks_evidence || module->binary->elf)
        return target_is_loaded(&core->target, &core->files, module);
    const struct file_mapping *last = last_mapping(core, first);
    for (const struct file_mapping *part = first; part < last; part++) {
        const struct mapping *mapping = target_mapping(&core->target, part->start);
        if (!mapping || (mapping->access & PF_X))
            return true;
    }
    return false;
}

static void add_mapped_modules(struct core *core)
{
    struct target *target = &core->target;
    size_t count = 0;
    FOR_EACH (file, core->files) {
        if (file->offset != 0 || target_module(target, file->start)
            || (target->executable && file->start == target->executable->start))
            continue;
        struct module *module = new_mapped_module(core, file);
        if (module && count++ < MODULE_LIMIT)
            find_file(core, module);
        if (module && count <= MODULE_LIMIT && is_loaded(core, file, module))
            target_add_module(target, module);
        else
            module_free(module);
    }
}

/* Without a list of files, the executable starts on the page of its program headers. */
static struct module *new_executable(struct core *core)
{
    struct target *target = &core->target;
    const struct file_mapping *first = first_mapping(core, auxv_value(core, AT_ENTRY));
    if (first) {
        struct module *module = new_mapped_module(core, first);
        if (module && core->has_gaps && !module->headers.segments.count)
            module->entry = auxv_value(core, AT_ENTRY);
        return module;
    }
    if (!auxv_value(core, AT_PHDR))
        return NULL;
    char *name = target_read_string(target, auxv_value(core, AT_EXECFN), PATH_MAX);
    const char *path = name && name[0]          ? name
                       : core->given_executable ? core->given_executable
                                                : target->program;
    struct module *module =
        module_new(path ? path : "", PAGE_START(auxv_value(core, AT_PHDR)), &core->dumped);
    if (module)
        module->entry = auxv_value(core, AT_ENTRY);
    free(name);
    return module;
}

/* The loader leaves the address of its struct r_debug in the executable's dynamic section. */
static uint64_t find_link_map(struct target *target)
{
    const struct module *executable = target->executable;
    const GElf_Phdr *dynamic = executable ? headers_find(&executable->headers, PT_DYNAMIC) : NULL;
    size_t word = target->arch->word_size;
    for (size_t i = 0; dynamic && i < DYNAMIC_ENTRY_LIMIT; i++) {
        uint64_t at = executable->bias + dynamic->p_vaddr + 2 * i * word;
        uint64_t tag;
        uint64_t address;
        if (!target_read_word(target, at, &tag) || tag == DT_NULL)
            break;
        if (tag == DT_DEBUG && target_read_word(target, at + word, &address)
            && target_read_word(target, address + word, &address))
            return address;
    }
    return 0;
}

static void add_linked_module(struct core *core, const uint64_t link[LINK_WORDS])
{
    struct target *target = &core->target;
    char *name = target_read_string(target, link[LINK_NAME], PATH_MAX);
    /* The kernel's own library has a name but no directory. */
    if (name && strchr(name, '/')) {
        struct module *module =
            module_new_linked(name, link[LINK_BIAS], link[LINK_DYNAMIC], &core->dumped);
        find_file(core, module);
        if (!module->binary->elf)
            module->end = MAX(module->end, link[LINK_DYNAMIC] + 1);
        target_add_module(target, module);
    }
    free(name);
}

static void add_linked_modules(struct core *core)
{
    struct target *target = &core->target;
    uint64_t link[LINK_WORDS] = {[LINK_NEXT] = find_link_map(target)};
    for (size_t count = 0; link[LINK_NEXT] && count < MODULE_LIMIT; count++) {
        uint64_t at = link[LINK_NEXT];
        for (size_t i = 0; i < LINK_WORDS; i++)
            if (!target_read_word(target, at + i * target->arch->word_size, &link[i]))
                return;
        if (link[LINK_DYNAMIC] && !target_module(target, link[LINK_DYNAMIC]))
            add_linked_module(core, link);
    }
}

static void add_vdso(struct core *core)
{
    uint64_t start = auxv_value(core, AT_SYSINFO_EHDR);
    if (!start || target_module(&core->target, start))
        return;
    struct module *module = module_new("[vdso]", start, &core->dumped);
    if (module)
        match_finish(module, &core->dumped, &core->target.search);
    if (module && module->binary->elf)
        target_add_module(&core->target, module);
    else
        module_free(module);
}

bool files_find(struct core *core, struct failure *failure)
{
    struct target *target = &core->target;
    struct module *program = new_executable(core);
    if (program) {
        find_file(core, program);
        target->executable = program;
        target_add_module(target, program);
        free(target->program);
        target->program = text_copy(path_base(program->path));
    }
    add_mapped_modules(core);
    add_vdso(core);
    add_linked_modules(core);
    return check_given_executable(core, failure);
}
