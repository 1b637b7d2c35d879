#include "rules.h"

#include <dwarf.h>
#include <string.h>

#include "debug.h"

enum { OPERATIONS_PER_REGISTER = 3 /* what dwarf_frame_register wants room for */ };

/* A rule whose operations still lie in libdw's memory, or in `storage`. */
struct draft {
    struct frame_rule rule;
    struct register_rule saved[FRAME_SLOT_COUNT];
    Dwarf_Op storage[FRAME_SLOT_COUNT][OPERATIONS_PER_REGISTER];
};

static void add_register(struct draft *draft, Dwarf_Frame *frame, uint64_t number)
{
    struct frame_rule *rule = &draft->rule;
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_frame_register(frame, (int)number, draft->storage[rule->count], &operations, &count))
        return;
    if (count == 0) {
        /* libdw says "undefined" with an empty expression, and "unchanged" with none. */
        rule->is_outermost |= operations && number == rule->return_column;
        return;
    }
    struct register_rule saved = {.slot = frame_slot(number, rule->return_column)};
    if (count == 2 && operations[0].atom == DW_OP_call_frame_cfa
        && operations[1].atom == DW_OP_plus_uconst) {
        saved.offset = operations[1].number;
    } else {
        saved.operations = operations;
        saved.count = count;
    }
    draft->saved[rule->count++] = saved;
}

/* One allocation of just the size needed, since a profile meets very many rules. */
static struct frame_rule *finish(const struct draft *draft)
{
    size_t saved_size = draft->rule.count * sizeof *draft->saved;
    size_t operation_count = draft->rule.cfa_count;
    for (size_t i = 0; i < draft->rule.count; i++)
        operation_count += draft->saved[i].count;
    struct frame_rule *rule =
        allocate(1, sizeof *rule + saved_size + operation_count * sizeof(Dwarf_Op));
    *rule = draft->rule;
    rule->saved = memcpy(rule + 1, draft->saved, saved_size);

    Dwarf_Op *next = (Dwarf_Op *)(rule->saved + rule->count);
    rule->cfa = memcpy(next, rule->cfa, rule->cfa_count * sizeof *next);
    next += rule->cfa_count;
    for (struct register_rule *saved = rule->saved; saved < rule->saved + rule->count; saved++) {
        if (saved->operations)
            saved->operations = memcpy(next, saved->operations, saved->count * sizeof *next);
        next += saved->count;
    }
    return rule;
}

static struct frame_rule *make_rule(Dwarf_CFI *table, uint64_t address)
{
    Dwarf_Frame *frame;
    if (!table || dwarf_cfi_addrframe(table, address, &frame) != 0)
        return NULL;
    struct draft draft = {0};
    struct frame_rule *rule = NULL;
    int column = dwarf_frame_info(frame, NULL, NULL, &draft.rule.is_signal_frame);
    if (column >= 0 && dwarf_frame_cfa(frame, &draft.rule.cfa, &draft.rule.cfa_count) == 0
        && draft.rule.cfa_count) {
        draft.rule.return_column = (uint64_t)column;
        for (uint64_t number = 0; number < FRAME_LINK_SLOT; number++)
            add_register(&draft, frame, number);
        if (column >= FRAME_LINK_SLOT)
            add_register(&draft, frame, draft.rule.return_column);
        rule = finish(&draft);
    }
    free(frame);
    return rule;
}

const struct frame_rule *frame_rule_at(struct binary *binary, uint64_t address)
{
    struct frame_rule *rule = map_get(&binary->rules, address);
    if (rule || !binary->elf)
        return rule;
    if (!binary->eh_frame)
        binary->eh_frame = dwarf_getcfi_elf(binary->elf);
    rule = make_rule(binary->eh_frame, address);
    if (!rule
        && (elf_find_section(binary->elf, ".debug_frame")
            || elf_find_section(binary->debug_file, ".debug_frame")))
        rule = make_rule(dwarf_getcfi(debug_dwarf(binary)), address);
    if (rule)
        map_put(&binary->rules, address, rule);
    return rule;
}
