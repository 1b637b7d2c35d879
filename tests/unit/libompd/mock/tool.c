/* The callbacks.  They count their calls, and fail on request. */
#include "mock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { POISON = 0xa5, MAX_ALLOCATION = 64 << 20 };

struct mock_tool mock_tool;

static ompd_rc_t alloc_memory(ompd_size_t size, void **memory)
{
    /* So much, for so small a target, means that a size in it was believed. */
    if (size > MAX_ALLOCATION)
        abort();
    if (++mock_tool.allocations == mock_tool.failing_allocation || !(*memory = malloc(size)))
        return ompd_rc_nomem;
    memset(*memory, POISON, size);
    mock_tool.blocks++;
    return ompd_rc_ok;
}

static ompd_rc_t free_memory(void *memory)
{
    free(memory);
    mock_tool.blocks--;
    return ompd_rc_ok;
}

static ompd_rc_t sizeof_type(mock_t *mock, ompd_device_type_sizes_t *sizes)
{
    if (!mock)
        return ompd_rc_stale_handle;
    *sizes = (ompd_device_type_sizes_t){1, 2, 4, mock->word, 8, mock->word};
    return ompd_rc_ok;
}

static ompd_rc_t look_up(mock_t *mock, ompd_thread_context_t *thread, const char *name,
                         ompd_address_t *address, const char *file)
{
    (void)thread;
    (void)file;
    mock_tool.lookups++;
    *address = (ompd_address_t){OMPD_SEGMENT_UNSPECIFIED, mock_symbol(mock, name)};
    return address->address ? ompd_rc_ok : ompd_rc_error;
}

static ompd_rc_t read_memory(mock_t *mock, ompd_thread_context_t *thread,
                             const ompd_address_t *where, ompd_size_t size, void *buffer)
{
    (void)thread;
    uint64_t offset = where->address - mock->base;
    bool mapped = offset <= MOCK_SIZE && size <= MOCK_SIZE - offset;
    mock_tool.unmapped_reads += !mapped;
    if (++mock_tool.reads == mock_tool.failing_read || !mapped) {
        memset(buffer, POISON, size);
        return ompd_rc_device_read_error;
    }
    memcpy(buffer, mock->memory + offset, size);
    return ompd_rc_ok;
}

static ompd_rc_t read_string(mock_t *mock, ompd_thread_context_t *thread,
                             const ompd_address_t *where, ompd_size_t size, void *buffer)
{
    char *text = buffer;
    for (ompd_size_t i = 0; i < size; i++) {
        TRY(read_memory(mock, thread, &(ompd_address_t){.address = where->address + i}, 1,
                        &text[i]));
        if (!text[i])
            return ompd_rc_ok;
    }
    return ompd_rc_incomplete;
}

static ompd_rc_t convert(mock_t *mock, const void *input, ompd_size_t unit, ompd_size_t count,
                         void *output)
{
    bool swaps = (mock->options.machine == MOCK_S390X) != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    const uint8_t *from = input;
    uint8_t *to = output;
    for (; count--; from += unit, to += unit)
        for (size_t i = 0; i < unit; i++)
            to[i] = from[swaps ? unit - 1 - i : i];
    return ompd_rc_ok;
}

static ompd_rc_t get_thread_context(mock_t *mock, ompd_thread_id_t kind, ompd_size_t size,
                                    const void *id, ompd_thread_context_t **context)
{
    (void)mock;
    (void)kind;
    (void)size;
    (void)id;
    (void)context;
    return ompd_rc_unsupported;
}

/* Without print_string or write_memory, which the library must not need. */
const ompd_callbacks_t mock_callbacks = {
    .alloc_memory = alloc_memory,
    .free_memory = free_memory,
    .sizeof_type = sizeof_type,
    .symbol_addr_lookup = look_up,
    .read_memory = read_memory,
    .read_string = read_string,
    .device_to_host = convert,
    .host_to_device = convert,
    .get_thread_context_for_thread_id = get_thread_context,
};

static ompd_rc_t write_memory(mock_t *mock, ompd_thread_context_t *thread,
                              const ompd_address_t *where, ompd_size_t size, const void *buffer)
{
    (void)thread;
    memcpy(mock_bytes(mock, where->address), buffer, size);
    return ompd_rc_ok;
}

ompd_callbacks_t mock_writing_callbacks(void)
{
    ompd_callbacks_t callbacks = mock_callbacks;
    callbacks.write_memory = write_memory;
    return callbacks;
}

/* ---- The extension.  A thread sleeps in libgomp or runs in the program. ---- */

enum { PROGRAM_END = 0x500000, RBX = 3 };

static const struct mock_sleeper *find_sleeper(const mock_t *mock, gompd_lwp_t lwp)
{
    for (size_t i = 0; i < mock->sleeper_count; i++)
        if (mock->sleepers[i].lwp == lwp)
            return &mock->sleepers[i];
    return NULL;
}

static const struct mock_stack *find_stack(const mock_t *mock, gompd_lwp_t lwp)
{
    for (size_t i = 0; i < mock->stack_count; i++)
        if (mock->stacks[i].lwp == lwp)
            return &mock->stacks[i];
    return NULL;
}

static ompd_rc_t get_registers(mock_t *mock, gompd_lwp_t lwp, gompd_registers_t *registers)
{
    enum { FUTEX_WAIT_PRIVATE = 128, RESTART = -512 };
    const struct mock_sleeper *sleeper = find_sleeper(mock, lwp);
    bool wide = mock->word == 8;
    registers->pc = sleeper ? mock->syscall_return : MOCK_PROGRAM;
    registers->syscall = !sleeper ? GOMPD_NO_SYSCALL : wide ? 202 : 240;
    registers->known = UINT64_MAX;
    registers->value[0] = (uint64_t)RESTART;
    if (sleeper) {
        registers->value[wide ? 5 : 3] = sleeper->word;
        registers->value[wide ? 4 : 1] = FUTEX_WAIT_PRIVATE;
        registers->value[wide ? 1 : 2] = sleeper->expected;
    }
    return mock->options.machine == MOCK_S390X ? ompd_rc_unavailable : ompd_rc_ok;
}

static ompd_rc_t get_frame(mock_t *mock, gompd_lwp_t lwp, ompd_size_t index, gompd_frame_t *frame)
{
    const struct mock_stack *stack = find_stack(mock, lwp);
    frame->sp = MOCK_FRAME_SP(index);
    if (stack) {
        frame->pc = index < stack->depth ? stack->frames[index].pc : 0;
        return frame->pc ? ompd_rc_ok : ompd_rc_unavailable;
    }
    frame->pc = index == 0 && find_sleeper(mock, lwp) ? mock->syscall_return : MOCK_PROGRAM;
    /* The unwinding breaks off, so nothing follows from what is missing. */
    return index < 2 ? ompd_rc_ok : ompd_rc_error;
}

static ompd_rc_t get_frame_register(mock_t *mock, gompd_lwp_t lwp, ompd_size_t index,
                                    ompd_word_t number, uint64_t *value)
{
    const struct mock_stack *stack = find_stack(mock, lwp);
    if (!stack || index >= stack->depth || number != RBX)
        return ompd_rc_unavailable;
    *value = stack->frames[index].rbx;
    return ompd_rc_ok;
}

static ompd_rc_t get_symbol(mock_t *mock, ompd_addr_t address, gompd_symbol_t *symbol)
{
    for (size_t i = 0; i < mock->function_count; i++) {
        const struct mock_function *function = &mock->functions[i];
        if (address - function->start < MOCK_FUNCTION_SIZE
            && strncmp(function->name, "gomp_", strlen("gomp_")) != 0) {
            symbol->start = function->start;
            snprintf(symbol->name, sizeof symbol->name, "%s", function->name);
        }
    }
    const ompd_addr_t files[][2] = {
        {MOCK_PROGRAM, PROGRAM_END},
        {mock->code, mock->thread_lists},
        {mock->program_text, mock->program_text + MOCK_MAX_FUNCTIONS * MOCK_FUNCTION_SIZE},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        symbol->module_start = files[i][0];
        symbol->module_end = files[i][1];
        if (address >= symbol->module_start && address < symbol->module_end)
            return ompd_rc_ok;
    }
    return ompd_rc_unavailable;
}

static ompd_rc_t get_member(mock_t *mock, ompd_addr_t module, const char *type, const char *member,
                            ompd_size_t *offset, ompd_size_t *size)
{
    bool has_types = mock->options.typed && module >= mock->code && module <= mock->code_end;
    return has_types && mock_find_member(mock, type, member, offset, size) ? ompd_rc_ok
                                                                           : ompd_rc_unavailable;
}

static ompd_rc_t get_type_size(mock_t *mock, ompd_addr_t module, const char *type,
                               ompd_size_t *size)
{
    ompd_size_t offset;
    return get_member(mock, module, type, "", &offset, size);
}

const gompd_tool_callbacks_t mock_tool_callbacks = {
    .size = sizeof mock_tool_callbacks,
    .get_registers = get_registers,
    .get_frame = get_frame,
    .get_symbol = get_symbol,
    .get_type_size = get_type_size,
    .get_member = get_member,
    .get_frame_register = get_frame_register,
};

const gompd_tool_callbacks_t mock_no_tool_callbacks = {.size = sizeof mock_no_tool_callbacks};
