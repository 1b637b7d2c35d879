/* SPDX-License-Identifier: MIT */
#include "callbacks.h"

#include <string.h>

#include "memory.h"
#include "snapshot.h"

enum { API_VERSION = 202011 };

static struct session *session_of(ompd_address_space_context_t *context)
{
    return (struct session *)context;
}

static ompd_rc_t allocate_memory(ompd_size_t size, void **pointer)
{
    *pointer = size <= SIZE_MAX / 2 ? malloc(size ? size : 1) : NULL;
    return *pointer ? ompd_rc_ok : ompd_rc_nomem;
}

static ompd_rc_t release(void *pointer)
{
    free(pointer);
    return ompd_rc_ok;
}

static ompd_rc_t get_sizes(ompd_address_space_context_t *context, ompd_device_type_sizes_t *sizes)
{
    uint8_t pointer = (uint8_t)session_of(context)->pointer_size;
    *sizes = (ompd_device_type_sizes_t){.sizeof_char = 1,
                                        .sizeof_short = 2,
                                        .sizeof_int = 4,
                                        .sizeof_long = pointer,
                                        .sizeof_long_long = 8,
                                        .sizeof_pointer = pointer};
    return ompd_rc_ok;
}

static ompd_rc_t lookup_symbol(ompd_address_space_context_t *context, ompd_thread_context_t *thread,
                               const char *name, ompd_address_t *address, const char *module)
{
    (void)thread;
    *address = (ompd_address_t){0};
    return ASK_HOST(session_of(context), lookup_symbol, name, module, &address->address)
               ? ompd_rc_ok
               : ompd_rc_error;
}

static ompd_rc_t read_memory(ompd_address_space_context_t *context, ompd_thread_context_t *thread,
                             const ompd_address_t *address, ompd_size_t size, void *buffer)
{
    (void)thread;
    return ASK_HOST(session_of(context), read_memory, address->address, size, buffer)
               ? ompd_rc_ok
               : ompd_rc_error;
}

static ompd_rc_t read_string(ompd_address_space_context_t *context, ompd_thread_context_t *thread,
                             const ompd_address_t *address, ompd_size_t size, void *buffer)
{
    (void)thread;
    return session_read_string(session_of(context), address->address, size, buffer);
}

static ompd_rc_t convert(ompd_address_space_context_t *context, const void *input, ompd_size_t size,
                         ompd_size_t count, void *output)
{
    memmove(output, input, size * count);
    session_reorder(session_of(context), output, size, count);
    return ompd_rc_ok;
}

static struct seen_thread *find_thread(ompd_address_space_context_t *context, gompd_lwp_t inner_lwp)
{
    const struct snapshot *snapshot = session_of(context)->snapshot;
    return snapshot ? snapshot_thread(snapshot, inner_lwp) : NULL;
}

static ompd_rc_t get_thread_context(ompd_address_space_context_t *context, ompd_thread_id_t kind,
                                    ompd_size_t size, const void *id,
                                    ompd_thread_context_t **thread)
{
    if (kind != OMPD_THREAD_ID_LWP)
        return ompd_rc_unsupported;
    if (size != sizeof(uint32_t) && size != sizeof(uint64_t))
        return ompd_rc_bad_input;
    gompd_lwp_t lwp = size == sizeof(uint32_t) ? *(const uint32_t *)id : *(const uint64_t *)id;
    *thread = (ompd_thread_context_t *)find_thread(context, lwp);
    return *thread ? ompd_rc_ok : ompd_rc_unavailable;
}

static ompd_rc_t get_registers(ompd_address_space_context_t *context, gompd_lwp_t lwp,
                               gompd_registers_t *registers)
{
    const inspect_host_t *host = &session_of(context)->host;
    const struct seen_thread *thread = find_thread(context, lwp);
    if (!thread || !thread->has_registers)
        return ompd_rc_unavailable;
    return host->get_registers(host->context, thread->lwp, registers);
}

static ompd_rc_t get_frame(ompd_address_space_context_t *context, gompd_lwp_t lwp,
                           ompd_size_t index, gompd_frame_t *frame)
{
    const struct session *session = session_of(context);
    const struct seen_thread *thread = find_thread(context, lwp);
    if (!thread || !session->has_frames || !session->host.get_frame)
        return ompd_rc_unavailable;
    return session->host.get_frame(session->host.context, thread->lwp, index, frame);
}

static ompd_rc_t get_frame_register(ompd_address_space_context_t *context, gompd_lwp_t lwp,
                                    ompd_size_t index, ompd_word_t number, uint64_t *value)
{
    const struct session *session = session_of(context);
    const struct seen_thread *thread = find_thread(context, lwp);
    if (!thread || !session->has_frames || !session->host.get_frame_register)
        return ompd_rc_unavailable;
    return session->host.get_frame_register(session->host.context, thread->lwp, index, number,
                                            value);
}

static ompd_rc_t get_symbol(ompd_address_space_context_t *context, ompd_addr_t address,
                            gompd_symbol_t *symbol)
{
    const inspect_host_t *host = &session_of(context)->host;
    return host->get_symbol ? host->get_symbol(host->context, address, symbol)
                            : ompd_rc_unavailable;
}

static ompd_rc_t get_type_size(ompd_address_space_context_t *context, ompd_addr_t module,
                               const char *type, ompd_size_t *size)
{
    const inspect_host_t *host = &session_of(context)->host;
    return host->get_type_size ? host->get_type_size(host->context, module, type, size)
                               : ompd_rc_unavailable;
}

static ompd_rc_t get_member(ompd_address_space_context_t *context, ompd_addr_t module,
                            const char *type, const char *member, ompd_size_t *offset,
                            ompd_size_t *size)
{
    const inspect_host_t *host = &session_of(context)->host;
    return host->get_member ? host->get_member(host->context, module, type, member, offset, size)
                            : ompd_rc_unavailable;
}

void callbacks_install(void)
{
    static const ompd_callbacks_t standard = {
        .alloc_memory = allocate_memory,
        .free_memory = release,
        .sizeof_type = get_sizes,
        .symbol_addr_lookup = lookup_symbol,
        .read_memory = read_memory,
        .read_string = read_string,
        .device_to_host = convert,
        .host_to_device = convert,
        .get_thread_context_for_thread_id = get_thread_context,
    };
    static const gompd_tool_callbacks_t extended = {
        .size = sizeof extended,
        .get_registers = get_registers,
        .get_frame = get_frame,
        .get_symbol = get_symbol,
        .get_type_size = get_type_size,
        .get_member = get_member,
        .get_frame_register = get_frame_register,
    };
    ompd_initialize(API_VERSION, &standard);
    gompd_set_tool_callbacks(&extended);
}
