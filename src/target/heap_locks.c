#include "heap_locks.h"

#include <dwarf.h>

#include "report/origin.h"
#include "target/elf/dies.h"
#include "target/elf/lock_paths.h"
#include "target/elf/types.h"
#include "target/unwind/unwind.h"

enum { THREAD_LIMIT = 64, MODULE_LIMIT = 16 };

/* The stacks are as they were during the stop.  The heap was not copied. */
static size_t read_kept_or_live(void *data, uint64_t address, size_t size, void *buffer)
{
    struct target *target = data;
    struct reader kept = target_memory(target);
    return reader_get(&kept, address, size, buffer)
               ? size
               : target->source.read(target->source.source, address, size, buffer);
}

/* Only the modules whose code is on some stack: a large process has hundreds of others. */
static bool search_statics(struct target *target, size_t threads, struct lock_search *search)
{
    struct map searched = {0};
    bool goes_on = true;
    for (size_t i = 0; i < threads; i++) {
        struct thread *thread = &target->threads.items[i];
        unwind_thread(target, thread);
        FOR_EACH (frame, thread->frames) {
            const struct module *module = target_module(target, frame->pc);
            if (goes_on && module && searched.count < MODULE_LIMIT
                && map_add(&searched, module->start)
                && origin_of_module(module->path) == ORIGIN_PROGRAM)
                goes_on =
                    variables_each_static(module->binary, module->bias, lock_paths_search, search);
        }
    }
    map_clear(&searched, NULL);
    return goes_on;
}

void heap_locks_find(struct target *target, size_t count, const uint64_t *addresses,
                     const char **names)
{
    struct reader memory = {read_kept_or_live, target};
    struct lock_search search = {.target = {.memory = &memory,
                                            .word_size = target->arch->word_size,
                                            .big_endian = target_is_big_endian(target),
                                            .registers = &(struct frame_registers){0}},
                                 .count = count,
                                 .addresses = addresses,
                                 .names = allocate(count, sizeof *search.names)};
    /* The variables that live longest come first, since they are the ones that own a lock. */
    size_t threads = MIN(target->threads.count, THREAD_LIMIT);
    bool goes_on = search_statics(target, threads, &search);
    for (size_t i = 0; goes_on && i < threads; i++)
        goes_on = unwind_each_local(target, &target->threads.items[i], lock_paths_search, &search,
                                    &(uint64_t){0});
    lock_paths_finish(&search);

    arena_release(&target->lock_names);
    target->lock_names = (struct arena){0};
    for (size_t i = 0; i < count; i++) {
        names[i] = arena_copy(&target->lock_names, search.names[i]);
        free(search.names[i]);
    }
    free(search.names);
}

struct guard_search {
    struct target *target;
    uint64_t lock;
    inspect_guard_t *guard;
};

static bool try_guard(const struct variable *variable, void *data)
{
    struct guard_search *search = data;
    Dwarf_Die die = variable->die;
    Dwarf_Die type;
    Dwarf_Die member;
    if (variable->is_value || dwarf_tag(&die) != DW_TAG_variable || !die_type(&die, &type))
        return true;
    struct shape shape = lock_types_shape(type, false);
    if (shape.kind != SHAPE_STRUCT)
        return true;
    EACH_CHILD (member, &shape.type) {
        uint64_t offset;
        uint64_t size;
        uint64_t value;
        if (!member_place(&member, &type, &offset, &size))
            continue;
        enum shape_kind kind = lock_types_shape(type, false).kind;
        if ((kind == SHAPE_POINTER || kind == SHAPE_REFERENCE)
            && target_read_word(search->target, variable->location + offset, &value)
            && value == search->lock) {
            search->guard->type = dwarf_diename(&shape.type);
            die_number(&die, DW_AT_decl_line, &search->guard->line);
            return false;
        }
    }
    return true;
}

bool heap_locks_find_guard(struct target *target, struct thread *thread, uint64_t lock,
                           inspect_guard_t *guard)
{
    struct guard_search search = {target, lock, guard};
    return !unwind_each_local(target, thread, try_guard, &search, &guard->pc);
}
