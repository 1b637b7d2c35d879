#include "host.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "heap_locks.h"
#include "report/origin.h"
#include "target/elf/source.h"
#include "target/elf/types.h"
#include "target/elf/variables.h"
#include "target/unwind/unwind.h"
#include "util/numbers.h"
#include "util/text.h"

static ompd_rc_t available_if(bool found)
{
    return found ? ompd_rc_ok : ompd_rc_unavailable;
}

static ompd_rc_t get_process(void *context, inspect_process_t *process)
{
    const struct target *target = context;
    *process = target->process;
    process->program = target->program;
    process->host = target->host;
    process->pointer_size = target->arch->word_size;
    process->architecture = target->arch->name;
    return ompd_rc_ok;
}

static ompd_rc_t get_thread(void *context, uint64_t index, inspect_thread_t *thread)
{
    const struct target *target = context;
    if (index >= target->threads.count)
        return ompd_rc_unavailable;
    const struct thread *found = &target->threads.items[index];
    thread->lwp = found->lwp;
    thread->flags = found->flags;
    thread->inner_lwp = found->inner_lwp;
    return ompd_rc_ok;
}

static ompd_rc_t get_module(void *context, uint64_t index, inspect_module_t *module)
{
    const struct target *target = context;
    if (index >= target->modules.count)
        return ompd_rc_unavailable;
    const struct module *found = target->modules.items[index].module;
    module->path = found->path;
    module->start = found->start;
    module->end = found->end;
    module->modified_ns = found->is_later_copy ? 0 : found->binary->identity.modified_ns;
    return ompd_rc_ok;
}

static ompd_rc_t get_build(void *context, ompd_addr_t start, inspect_build_t *build)
{
    struct target *target = context;
    const struct module *module = target_module(target, start);
    if (!module || !module->headers.segments.count)
        return ompd_rc_unavailable;
    /* A core may lack the page that has it. */
    const struct build_id *id =
        module->build_id.size ? &module->build_id : &module->binary->identity.build_id;
    free(target->name);
    target->name = text_hex(id->bytes, id->size);
    *build = (inspect_build_t){.bias = module->bias, .id = id->size ? target->name : NULL};
    return ompd_rc_ok;
}

static ompd_rc_t read_memory(void *context, ompd_addr_t address, uint64_t size, void *buffer)
{
    struct reader memory = target_memory(context);
    return reader_get(&memory, address, size, buffer) ? ompd_rc_ok : ompd_rc_error;
}

static ompd_rc_t lookup_symbol(void *context, const char *name, const char *module,
                               ompd_addr_t *address)
{
    return available_if(target_find_symbol(context, name, module, address));
}

static ompd_rc_t get_registers(void *context, gompd_lwp_t lwp, gompd_registers_t *registers)
{
    const struct thread *thread = target_thread(context, lwp);
    if (!thread || !thread->registers.general.size)
        return ompd_rc_unavailable;
    *registers = thread->registers.general;
    return ompd_rc_ok;
}

static ompd_rc_t get_frame(void *context, gompd_lwp_t lwp, uint64_t index, gompd_frame_t *frame)
{
    struct thread *thread = target_thread(context, lwp);
    if (!thread || !thread->registers.general.size)
        return ompd_rc_unavailable;
    unwind_thread(context, thread);
    if (index >= thread->frames.count)
        return thread->frames_cut ? ompd_rc_error : ompd_rc_unavailable;
    const struct frame *found = &thread->frames.items[index];
    frame->pc = found->pc;
    frame->sp = found->sp;
    frame->flags = found->interrupted ? GOMPD_FRAME_INTERRUPTED : 0;
    return ompd_rc_ok;
}

static ompd_rc_t get_frame_register(void *context, gompd_lwp_t lwp, uint64_t index, int64_t number,
                                    uint64_t *value)
{
    struct thread *thread = target_thread(context, lwp);
    return available_if(thread && unwind_register(context, thread, index, (uint64_t)number, value));
}

static ompd_rc_t get_signal_mask(void *context, gompd_lwp_t lwp, uint64_t *mask)
{
    const struct thread *thread = target_thread(context, lwp);
    *mask = thread ? thread->signal_mask : 0;
    return available_if(*mask);
}

static ompd_rc_t get_symbol(void *context, ompd_addr_t address, gompd_symbol_t *symbol)
{
    struct module *module = target_module(context, address);
    if (!module)
        return ompd_rc_unavailable;
    symbol->module_start = module->start;
    symbol->module_end = module->end;
    const struct elf_symbol *found = module_symbol(module, address);
    /* A name that does not fit keeps its end, which tells an outlined body. */
    size_t length = found ? MIN(found->length, sizeof symbol->name - 1) : 0;
    symbol->start = found ? module->bias + found->address : 0;
    if (found)
        memcpy(symbol->name, found->name + found->length - length, length);
    symbol->name[length] = '\0';
    return ompd_rc_ok;
}

static ompd_rc_t get_whole_name(void *context, ompd_addr_t address, const char **name)
{
    struct target *target = context;
    const struct elf_symbol *found = module_symbol(target_module(target, address), address);
    free(target->name);
    *name = target->name = found ? text_format("%.*s", (int)found->length, found->name) : NULL;
    return available_if(*name);
}

static ompd_rc_t get_type_size(void *context, ompd_addr_t module_address, const char *type,
                               ompd_size_t *size)
{
    struct module *module = target_module(context, module_address);
    return available_if(module && types_size(module->binary, type, size));
}

static ompd_rc_t get_member(void *context, ompd_addr_t module_address, const char *type,
                            const char *member, ompd_size_t *offset, ompd_size_t *size)
{
    struct module *module = target_module(context, module_address);
    return available_if(module && types_member(module->binary, type, member, offset, size));
}

static ompd_rc_t get_mapping(void *context, ompd_addr_t address, inspect_mapping_t *mapping)
{
    const struct mapping *found = target_mapping(context, address);
    if (!found)
        return ompd_rc_unavailable;
    mapping->start = found->start;
    mapping->end = found->end;
    mapping->flags = (found->access ? 0 : INSPECT_MAPPING_NO_ACCESS)
                     | (found->is_private ? INSPECT_MAPPING_PRIVATE : 0);
    return ompd_rc_ok;
}

static ompd_rc_t get_location(void *context, ompd_addr_t pc, uint64_t depth,
                              inspect_location_t *location)
{
    const struct target *target = context;
    struct module *module = target_module(target, pc);
    /* Reading the C library's debug information, or Python's, takes longer than all the rest of a
       report. */
    enum origin origin = origin_of_module(module ? module->path : NULL);
    if (!target->settings.library_lines && (origin == ORIGIN_SYSTEM || origin == ORIGIN_PYTHON))
        return ompd_rc_unavailable;
    return available_if(module
                        && source_locate(module->binary, pc - module->bias, depth, location));
}

static ompd_rc_t get_variable(void *context, ompd_addr_t address, const char **name)
{
    struct target *target = context;
    struct module *module = target_module(target, address);
    free(target->name);
    target->name = module ? variables_name_static(module->binary, address - module->bias)
                          : unwind_name_local(target, address);
    *name = target->name;
    return available_if(*name);
}

static ompd_rc_t find_lock_paths(void *context, uint64_t count, const ompd_addr_t *addresses,
                                 const char **names)
{
    heap_locks_find(context, count, addresses, names);
    return ompd_rc_ok;
}

static ompd_rc_t find_guard(void *context, gompd_lwp_t lwp, ompd_addr_t lock,
                            inspect_guard_t *guard)
{
    struct thread *thread = target_thread(context, lwp);
    return available_if(thread && heap_locks_find_guard(context, thread, lock, guard));
}

static ompd_rc_t get_warning(void *context, uint64_t index, const char **sentence,
                             uint64_t *partial)
{
    const struct target *target = context;
    if (index >= target->warnings.count)
        return ompd_rc_unavailable;
    const struct warning *warning = &target->warnings.items[index];
    *sentence = warning->sentence;
    *partial = warning->partial;
    return ompd_rc_ok;
}

inspect_host_t target_host(struct target *target)
{
    return (inspect_host_t){.context = target,
                            .get_process = get_process,
                            .get_thread = get_thread,
                            .get_module = get_module,
                            .get_build = get_build,
                            .read_memory = read_memory,
                            .lookup_symbol = lookup_symbol,
                            .get_registers = get_registers,
                            .get_frame = get_frame,
                            .get_frame_register = get_frame_register,
                            .get_signal_mask = get_signal_mask,
                            .get_symbol = get_symbol,
                            .get_whole_name = get_whole_name,
                            .get_type_size = get_type_size,
                            .get_member = get_member,
                            .get_mapping = get_mapping,
                            .get_location = get_location,
                            .get_variable = get_variable,
                            .find_lock_paths = find_lock_paths,
                            .find_guard = find_guard,
                            .get_warning = get_warning};
}
