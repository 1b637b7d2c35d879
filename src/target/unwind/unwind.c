#include "unwind.h"

#include <string.h>

#include "report/origin.h"
#include "target/elf/rules.h"
#include "util/text.h"

enum {
    THREAD_FRAME_LIMIT = 1 << 19, /* more than an overflowed 8 MiB stack can hold */
    TARGET_FRAME_LIMIT = 1 << 22,
    SIGNAL_FRAME_LIMIT = 64,
    SEARCHED_FRAME_LIMIT = 256,
    RED_ZONE = 288 /* the most that a leaf function may use below its stack pointer */
};

enum step { STEP_CALLER, STEP_OUTERMOST, STEP_CUT };

struct cursor {
    struct target *target;
    struct reader memory;
    struct frame_registers registers;
    uint64_t pc;
    bool interrupted;
    unsigned signal_frames;
};

static uint64_t cursor_sp(const struct cursor *cursor)
{
    return cursor->registers.value[cursor->target->arch->sp];
}

/* A return address may lie past the end of the function that made the call. */
static uint64_t cursor_instruction(const struct cursor *cursor)
{
    return cursor->interrupted ? cursor->pc : cursor->pc - 1;
}

static void set_register(struct frame_registers *registers, int slot, bool known, uint64_t value)
{
    registers->value[slot] = value;
    registers->known = known ? registers->known | BIT(slot) : registers->known & ~BIT(slot);
}

static void cursor_set(struct cursor *cursor, const struct registers *registers)
{
    cursor->pc = registers->general.pc;
    cursor->interrupted = true;
    cursor->registers.known = registers->general.known & (BIT(FRAME_LINK_SLOT) - 1);
    memcpy(cursor->registers.value, registers->general.value, FRAME_LINK_SLOT * sizeof(uint64_t));
    set_register(&cursor->registers, FRAME_LINK_SLOT, registers->link, registers->link);
}

static bool cursor_start(struct cursor *cursor, struct target *target, const struct thread *thread)
{
    *cursor = (struct cursor){.target = target, .memory = target_memory(target)};
    cursor_set(cursor, &thread->registers);
    return cursor->registers.known & BIT(target->arch->sp);
}

/* Its CFA is 0 if `rule` is NULL or cannot be followed. */
static struct frame_context context_of(const struct cursor *cursor, const struct frame_rule *rule)
{
    struct frame_context context = {.memory = &cursor->memory,
                                    .word_size = cursor->target->arch->word_size,
                                    .big_endian = target_is_big_endian(cursor->target),
                                    .registers = &cursor->registers,
                                    .return_column = (uint64_t)cursor->target->arch->return_column};
    bool is_value;
    if (rule)
        expression_evaluate(&context, rule->cfa, rule->cfa_count, &context.cfa, &is_value);
    return context;
}

static const struct frame_rule *rule_of(const struct cursor *cursor)
{
    struct module *module = target_module(cursor->target, cursor_instruction(cursor));
    if (!module)
        return NULL;
    module->was_needed |= !module->binary->elf;
    return frame_rule_at(module->binary, cursor_instruction(cursor) - module->bias);
}

static bool recover(const struct frame_context *context, const struct register_rule *saved,
                    uint64_t *value)
{
    bool is_value = false;
    *value = context->cfa + saved->offset;
    if (saved->operations
        && !expression_evaluate(context, saved->operations, saved->count, value, &is_value))
        return false;
    return is_value || frame_read_word(context, *value, value);
}

static uint64_t without_signature(const struct target *target, uint64_t address)
{
    return address
           & ~(target->signature_bits ? target->signature_bits : target->arch->signature_bits);
}

static enum step step_by_rule(struct cursor *cursor, const struct frame_rule *rule)
{
    const struct arch *arch = cursor->target->arch;
    struct frame_context context = context_of(cursor, rule);
    if (!context.cfa)
        return STEP_CUT;

    /* The link register holds the return address only until the frame makes a call. */
    int link = frame_slot(rule->return_column, rule->return_column);
    struct frame_registers caller = cursor->registers;
    caller.known &= arch->preserved | (cursor->interrupted && !arch->call_pushes ? BIT(link) : 0);
    set_register(&caller, arch->sp, true, context.cfa - arch->cfa_bias);
    for (size_t i = 0; i < rule->count; i++) {
        uint64_t value;
        bool known = recover(&context, &rule->saved[i], &value);
        set_register(&caller, rule->saved[i].slot, known, value);
    }
    if (!(caller.known & BIT(link)) || !(caller.known & BIT(arch->sp)))
        return STEP_CUT;

    /* A caller's frame lies above; only an interrupted function may have none of its own yet.
       A signal handler may be on another stack, so there a count prevents a loop. */
    uint64_t sp = caller.value[arch->sp];
    bool is_above = cursor->interrupted ? sp >= cursor_sp(cursor) : sp > cursor_sp(cursor);
    if (rule->is_signal_frame ? ++cursor->signal_frames > SIGNAL_FRAME_LIMIT : !is_above)
        return STEP_CUT;
    cursor->registers = caller;
    cursor->pc = without_signature(cursor->target, caller.value[link]);
    cursor->interrupted = rule->is_signal_frame;
    return cursor->pc || cursor->interrupted ? STEP_CALLER : STEP_CUT;
}

/* After a call through a bad pointer no instruction has run, so the return address is where the
   call left it. */
static enum step step_from_bad_call(struct cursor *cursor)
{
    const struct arch *arch = cursor->target->arch;
    const struct mapping *mapping = target_mapping(cursor->target, cursor->pc);
    if (!cursor->interrupted || (mapping && (mapping->access & PF_X))
        || target_module(cursor->target, cursor->pc))
        return STEP_CUT;
    int link = frame_slot((uint64_t)arch->return_column, (uint64_t)arch->return_column);
    cursor->pc = cursor->registers.known & BIT(link) ? cursor->registers.value[link] : 0;
    if (arch->call_pushes) {
        if (!target_read_word(cursor->target, cursor_sp(cursor), &cursor->pc))
            return STEP_CUT;
        cursor->registers.value[arch->sp] += arch->word_size;
    }
    cursor->interrupted = false;
    return rule_of(cursor) ? STEP_CALLER : STEP_CUT;
}

static bool step_from_trampoline(struct cursor *cursor, const struct trampoline *trampoline)
{
    bool big_endian = target_is_big_endian(cursor->target);
    uint8_t code[sizeof trampoline->code];
    struct registers interrupted = {0};
    if (!reader_get(&cursor->memory, cursor->pc, trampoline->size, code)
        || decode_unsigned(code, trampoline->size, big_endian) != trampoline->code
        || ++cursor->signal_frames > SIGNAL_FRAME_LIMIT
        || !arch_read_context(cursor->target->arch, big_endian, &cursor->memory,
                              cursor_sp(cursor) + trampoline->context, &interrupted))
        return false;
    cursor_set(cursor, &interrupted);
    return true;
}

/* On some architectures the tables do not mark where the kernel starts a thread. */
static bool is_thread_start(const struct target *target, uint64_t instruction)
{
    static const char *const names[] = {"_start", "__libc_start_main", "clone", "__clone",
                                        "clone3", "thread_start"};
    const struct elf_symbol *symbol =
        module_symbol(target_module(target, instruction), instruction);
    for (size_t i = 0; symbol && i < COUNT_OF(names); i++)
        if (symbol->length == strlen(names[i]) && starts_with(symbol->name, names[i]))
            return true;
    return false;
}

static enum step cursor_step(struct cursor *cursor)
{
    const struct arch *arch = cursor->target->arch;
    for (size_t i = 0; i < COUNT_OF(arch->trampolines) && arch->trampolines[i].size; i++)
        if (step_from_trampoline(cursor, &arch->trampolines[i]))
            return STEP_CALLER;
    const struct frame_rule *rule = rule_of(cursor);
    if (rule && rule->is_outermost)
        return STEP_OUTERMOST;
    uint64_t instruction = cursor_instruction(cursor);
    bool was_interrupted = cursor->interrupted;
    enum step step = rule ? step_by_rule(cursor, rule) : step_from_bad_call(cursor);
    if (step == STEP_CUT && !was_interrupted && is_thread_start(cursor->target, instruction))
        return STEP_OUTERMOST;
    return step;
}

void unwind_thread(struct target *target, struct thread *thread)
{
    if (thread->unwound)
        return;
    thread->unwound = true;
    struct cursor cursor;
    enum step step = cursor_start(&cursor, target, thread) ? STEP_CALLER : STEP_CUT;
    while (step == STEP_CALLER && thread->frames.count < THREAD_FRAME_LIMIT
           && target->frame_count++ < TARGET_FRAME_LIMIT) {
        VECTOR_ADD(thread->frames,
                   (struct frame){cursor.pc, cursor_sp(&cursor), cursor.interrupted});
        step = cursor_step(&cursor);
    }
    thread->frames_cut = step != STEP_OUTERMOST;
}

bool unwind_register(struct target *target, struct thread *thread, size_t index, uint64_t number,
                     uint64_t *value)
{
    unwind_thread(target, thread);
    if (index >= thread->frames.count || number >= FRAME_LINK_SLOT)
        return false;
    struct cursor cursor;
    cursor_start(&cursor, target, thread);
    for (size_t i = 0; i < index; i++)
        if (cursor_step(&cursor) != STEP_CALLER)
            return false;
    *value = cursor.registers.value[number];
    return cursor.registers.known & BIT(number);
}

static char *name_in_thread(struct target *target, struct thread *thread, uint64_t address)
{
    unwind_thread(target, thread);
    struct cursor cursor;
    cursor_start(&cursor, target, thread);
    for (size_t i = 0; i < thread->frames.count; i++, cursor_step(&cursor)) {
        struct frame_context context = context_of(&cursor, rule_of(&cursor));
        uint64_t instruction = cursor_instruction(&cursor);
        if (address + (cursor.interrupted ? RED_ZONE : 0) < cursor_sp(&cursor)
            || address >= context.cfa)
            continue;
        const struct module *module = target_module(target, instruction);
        char *name =
            variables_name_local(module->binary, instruction - module->bias, &context, address);
        if (name)
            return name;
    }
    return NULL;
}

char *unwind_name_local(struct target *target, uint64_t address)
{
    const struct mapping *stack = target_mapping(target, address);
    if (!stack)
        return NULL;
    FOR_EACH (thread, target->threads) {
        uint64_t sp = thread->registers.general.value[target->arch->sp];
        char *name =
            sp >= stack->start && sp < stack->end ? name_in_thread(target, thread, address) : NULL;
        if (name)
            return name;
    }
    return NULL;
}

bool unwind_each_local(struct target *target, struct thread *thread, variable_visitor_t visit,
                       void *data, uint64_t *pc)
{
    unwind_thread(target, thread);
    size_t count = MIN(thread->frames.count, SEARCHED_FRAME_LIMIT);
    struct cursor *cursors = allocate(count + 1, sizeof *cursors);
    cursor_start(cursors, target, thread);
    for (size_t i = 1; i < count; i++) {
        cursors[i] = cursors[i - 1];
        cursor_step(&cursors[i]);
    }
    bool goes_on = true;
    while (goes_on && count-- > 0) {
        *pc = cursors[count].pc;
        uint64_t instruction = cursor_instruction(&cursors[count]);
        const struct module *module = target_module(target, instruction);
        struct frame_context context = context_of(&cursors[count], rule_of(&cursors[count]));
        if (module && origin_of_module(module->path) == ORIGIN_PROGRAM)
            goes_on = variables_each_local(module->binary, instruction - module->bias, &context,
                                           visit, data);
    }
    free(cursors);
    return goes_on;
}
