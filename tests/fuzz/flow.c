/* Fuzzes the flow analysis.  The input is a shared library as it lies in memory: headers, code,
   imports and unwind tables.  The seeds are tests/programs/holders, built for each architecture. */
#include <elf.h>
#include <string.h>

#include "inspect/flow/flow.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { BASE = 0x10000, MAX_BYTES = 1 << 16, MAX_PLACES = 256 };

struct input {
    const uint8_t *data;
    size_t size;
};

static ompd_rc_t read_memory(void *context, ompd_addr_t address, uint64_t size, void *buffer)
{
    const struct input *input = context;
    if (address - BASE > input->size || size > input->size - (address - BASE))
        return ompd_rc_error;
    memcpy(buffer, input->data + (address - BASE), size);
    return ompd_rc_ok;
}

/* A thread is named by where it is, and has its stack in the input too. */
static ompd_rc_t get_frame(void *context, gompd_lwp_t lwp, uint64_t index, gompd_frame_t *frame)
{
    (void)index;
    frame->pc = lwp;
    frame->sp = BASE + ((const struct input *)context)->size / 2;
    return ompd_rc_ok;
}

static ompd_rc_t get_frame_register(void *context, gompd_lwp_t lwp, uint64_t index,
                                    ompd_word_t number, uint64_t *value)
{
    (void)context;
    *value = lwp + index + (uint64_t)number;
    return ompd_rc_ok;
}

static void ask_about(struct flow *flow, uint64_t pc, uint64_t last_entry)
{
    for (uint64_t index = 0; index < 2; index++) {
        struct flow_lock locks[FLOW_MAX_LOCKS];
        if (flow_locks(flow, pc, index, locks) > FLOW_MAX_LOCKS)
            abort();
        struct flow_argument arguments[FLOW_ARGUMENT_COUNT];
        bool is_followed = flow_arguments(flow, pc, index, index ? last_entry : 0, arguments);
        for (size_t i = 0; i < FLOW_ARGUMENT_COUNT; i++)
            if (arguments[i].size
                && (!is_followed || arguments[i].size % 4 || arguments[i].size > 8))
                abort();
    }
    struct flow_callee callee;
    uint64_t constant;
    if (flow_callee(flow, pc, &callee))
        flow_constant_argument(flow, pc, 0, &constant);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < sizeof(Elf64_Ehdr) || size > MAX_BYTES)
        return 0;
    bool is_arm = data[offsetof(Elf64_Ehdr, e_machine)] == EM_AARCH64;
    struct input input = {data, size};
    char path[] = "fuzzed.so";
    struct loaded_file file = {
        .start = BASE, .end = BASE + size, .reach = BASE + size, .path = path};
    struct session session = {.host = {.context = &input,
                                       .read_memory = read_memory,
                                       .get_frame = get_frame,
                                       .get_frame_register = get_frame_register},
                              .pointer_size = 8,
                              .files = {&file, 1, 1}};
    memcpy(session.architecture, is_arm ? "aarch64" : "x86_64\0", sizeof "aarch64");

    struct flow *flow = flow_open(&session);
    uint64_t last_entry = 0;
    for (uint64_t pc = BASE; pc < file.end; pc += 4 * (1 + size / 4 / MAX_PLACES)) {
        ask_about(flow, pc, last_entry);
        last_entry = flow_function_entry(flow, pc);
    }
    flow_unsets_are_paired(flow);
    if (flow_complaint(flow))
        abort();
    flow_close(flow);
    return 0;
}
