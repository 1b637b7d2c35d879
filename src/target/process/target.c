#include "target.h"

#include <stdlib.h>
#include <string.h>

#include "agent/crash/parked.h"
#include "util/hash.h"
#include "util/text.h"

enum { NESTED_MODULE_LIMIT = 64 /* within the gaps of one other */ };

void target_init(struct target *target, struct target_settings settings)
{
    *target = (struct target){.settings = settings, .search.directory = settings.debug_directory};
}

void target_release(struct target *target)
{
    target_forget_threads(target);
    target_forget_warnings(target);
    FOR_EACH (placed, target->modules)
        module_free(placed->module);
    pages_clear(&target->pages);
    free(target->threads.items);
    free(target->mappings.items);
    free(target->modules.items);
    free(target->module_names.items);
    map_clear(&target->last_by_name, NULL);
    free(target->warnings.items);
    free(target->search.root);
    free(target->program);
    free(target->host);
    free(target->name);
    arena_release(&target->lock_names);
}

bool target_is_big_endian(const struct target *target)
{
    return target->process.flags & INSPECT_PROCESS_BIG_ENDIAN;
}

static const uint8_t *page_at(struct target *target, uint64_t address)
{
    const uint8_t *kept = pages_find(&target->pages, address);
    if (kept)
        return kept;
    if (target->mode == READ_CACHED && target->spare_pages == 0)
        return pages_borrow(&target->pages, &target->source, address);
    if (target->mode == READ_CACHED)
        target->spare_pages--;
    if (target->mode == READ_COPIED) {
        const struct mapping *mapping = target_mapping(target, address);
        if (!mapping || (mapping->access & PF_W))
            return NULL;
    }
    return pages_keep(&target->pages, &target->source, address);
}

/* For what no whole page gives.  A core may hold part of one; and an import, once it is bound,
   stays as it was during the stop. */
static bool may_read_source(const struct target *target, uint64_t address, size_t size)
{
    if (target->mode != READ_COPIED)
        return target->mode != READ_KEPT;
    const struct module *module = target_module(target, address);
    return module && module_is_import_slot(module, address, size);
}

/* Opening a runtime takes a thousand small reads of code and symbols, each a system call unless
   the file serves it. */
static size_t read_from_file(const struct target *target, uint64_t address, size_t size,
                             void *buffer)
{
    /* Ruling out every module is slow, and most reads are of stacks and the heap. */
    const struct mapping *mapping = target_mapping(target, address);
    struct module *module =
        mapping && mapping->access & PF_W ? NULL : target_module(target, address);
    return module && module->is_proven ? module_read(module, address, size, buffer) : 0;
}

static size_t read_memory(void *source, uint64_t address, size_t size, void *buffer)
{
    struct target *target = source;
    size_t done = target->mode == READ_DIRECT ? read_from_file(target, address, size, buffer) : 0;
    while (target->mode != READ_DIRECT && done < size) {
        uint64_t at = address + done;
        const uint8_t *page = page_at(target, PAGE_START(at));
        if (!page)
            break;
        size_t count = MIN(size - done, PAGE_BYTES - at % PAGE_BYTES);
        memcpy((char *)buffer + done, page + at % PAGE_BYTES, count);
        done += count;
    }
    if (done < size && may_read_source(target, address + done, size - done))
        done += target->source.read(target->source.source, address + done, size - done,
                                    (char *)buffer + done);
    return done;
}

struct reader target_memory(struct target *target)
{
    return (struct reader){read_memory, target};
}

bool target_read_word(struct target *target, uint64_t address, uint64_t *value)
{
    uint8_t bytes[sizeof *value];
    size_t size = target->arch->word_size;
    if (read_memory(target, address, size, bytes) != size)
        return false;
    *value = decode_unsigned(bytes, size, target_is_big_endian(target));
    return true;
}

char *target_read_string(struct target *target, uint64_t address, size_t limit)
{
    char *text = allocate(limit, 1);
    if (memchr(text, '\0', read_memory(target, address, limit, text)))
        return text;
    free(text);
    return NULL;
}

struct thread *target_thread(const struct target *target, uint64_t lwp)
{
    struct thread *thread = VECTOR_FLOOR(target->threads, lwp);
    return thread && thread->lwp == lwp ? thread : NULL;
}

const struct mapping *target_mapping(const struct target *target, uint64_t address)
{
    const struct mapping *mapping = VECTOR_FLOOR(target->mappings, address);
    return mapping && address < mapping->end ? mapping : NULL;
}

struct module *target_module(const struct target *target, uint64_t address)
{
    const struct placed_module *placed = VECTOR_FLOOR(target->modules, address);
    size_t count = placed ? (size_t)(placed - target->modules.items) + 1 : 0;
    for (size_t i = 0; i < MIN(count, NESTED_MODULE_LIMIT); i++)
        if (module_holds((placed - i)->module, address))
            return (placed - i)->module;
    return NULL;
}

void target_add_module(struct target *target, struct module *module)
{
    const struct placed_module *before = VECTOR_FLOOR(target->modules, module->start);
    size_t index = before ? (size_t)(before - target->modules.items) + 1 : 0;
    VECTOR_RESERVE(target->modules, 1);
    struct placed_module *place = target->modules.items + index;
    memmove(place + 1, place, (target->modules.count++ - index) * sizeof *place);
    *place = (struct placed_module){module->start, module};
    target->module_names.count = 0;
}

bool target_is_loaded(const struct target *target, const file_mappings_t *files,
                      const struct module *module)
{
    const GElf_Phdr *first = headers_find(&module->headers, PT_LOAD);
    const GElf_Phdr *last = NULL;
    FOR_EACH (segment, module->headers.segments)
        if (segment->p_type == PT_LOAD && segment->p_filesz)
            last = segment;
    if (!last)
        return false;
    uint64_t address = module->bias + last->p_vaddr;
    if (last == first) {
        const struct mapping *only = target_mapping(target, address);
        return !only || (only->access & PF_X);
    }
    const struct file_mapping *file = VECTOR_FLOOR(*files, address);
    return file && address < file->end && file->start != module->start
           && file->offset + (address - file->start) == last->p_offset
           && strcmp(file->path, module->path) == 0;
}

void target_finish_modules(struct target *target)
{
    binary_sweep();
    FOR_EACH (placed, target->modules) {
        if (target->settings.debuginfod && !debug_fetch(placed->module->binary, &target->search)) {
            target_warn(target, false,
                        "--debuginfod needs libdebuginfod.so.1, which cannot be loaded. Install it "
                        "(Debian and Ubuntu: libdebuginfod1). conda-forge has only a dummy, so use "
                        "the bundle in place of an ompstack that was built for conda.");
            return;
        }
    }
}

static void add_module_name(struct target *target, const char *name, const struct module *module)
{
    uint64_t key = hash_text(0, name);
    struct module_name entry = {name, module, map_get_index(&target->last_by_name, key)};
    map_put_index(&target->last_by_name, key, VECTOR_ADD(target->module_names, entry));
}

/* Each module goes by its path, its base name and the empty name.  They are searched from the last
   one added: the executable comes first, as for the loader, and libraries are mapped downwards. */
static void index_module_names(struct target *target)
{
    map_clear(&target->last_by_name, NULL);
    for (size_t i = 0; i <= target->modules.count; i++) {
        const struct module *module =
            i < target->modules.count ? target->modules.items[i].module : target->executable;
        if (module) {
            add_module_name(target, module->path, module);
            add_module_name(target, path_base(module->path), module);
            add_module_name(target, "", module);
        }
    }
}

bool target_find_symbol(struct target *target, const char *name, const char *module,
                        uint64_t *address)
{
    if (target->module_names.count == 0)
        index_module_names(target);
    const char *wanted = module ? module : "";
    const struct elf_symbol *best = NULL;
    int32_t index = map_get_index(&target->last_by_name, hash_text(0, wanted));
    while (index >= 0 && !(best && best->rank == SYMBOL_GLOBAL)) {
        const struct module_name *entry = &target->module_names.items[index];
        const struct elf_symbol *symbol =
            same_text(entry->name, wanted) ? symbols_find(entry->module->binary, name) : NULL;
        if (symbol && (!best || symbol->rank > best->rank)) {
            best = symbol;
            *address = entry->module->bias + symbol->address;
        }
        index = entry->previous;
    }
    return best;
}

void target_unpark_threads(struct target *target)
{
    const struct arch *arch = target->arch;
    uint64_t mark = arch->word_size == 4 ? (uint32_t)PARKED_MARK : PARKED_MARK;
    FOR_EACH (thread, target->threads) {
        const uint64_t *value = thread->registers.general.value; /* 0 where it is not known */
        if (value[arch->syscall_arguments[PARKED_MARK_ARGUMENT]] == mark)
            arch_read_context(arch, target_is_big_endian(target), &target->source,
                              value[arch->syscall_arguments[PARKED_CONTEXT_ARGUMENT]],
                              &thread->registers);
    }
}

void target_forget_threads(struct target *target)
{
    FOR_EACH (thread, target->threads)
        free(thread->frames.items);
    target->threads.count = 0;
    target->frame_count = 0;
}

void target_forget_warnings(struct target *target)
{
    FOR_EACH (warning, target->warnings)
        free(warning->sentence);
    target->warnings.count = 0;
}

void target_warn(struct target *target, bool partial, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    VECTOR_ADD(target->warnings, (struct warning){text_vformat(format, arguments), partial});
    va_end(arguments);
}

uint64_t target_auxv_value(const struct target *target, const uint8_t *auxv, size_t size,
                           uint64_t type)
{
    size_t word = target->arch->word_size;
    for (size_t at = 0; at + 2 * word <= size; at += 2 * word)
        if (decode_unsigned(auxv + at, word, target_is_big_endian(target)) == type)
            return decode_unsigned(auxv + at + word, word, target_is_big_endian(target));
    return 0;
}

bool strip_deleted_mark(char *path)
{
    static const char mark[] = " (deleted)";
    size_t length = strlen(path);
    if (length < strlen(mark) || strcmp(path + length - strlen(mark), mark) != 0)
        return false;
    path[length - strlen(mark)] = '\0';
    return true;
}
