#include "rules.h"

#include <dwarf.h>
#include <stdlib.h>

#include "debug.h"
#include "util/memory.h"

struct frame_rules {
    Dwarf_CFI *loaded; /* .eh_frame */
    struct map by_pc;
};

static void add_register(struct frame_rule *rule, uint64_t number)
{
    struct register_rule *saved = &rule->saved[rule->count];
    Dwarf_Op *operations;
    if (dwarf_frame_register(rule->source, (int)number, saved->storage, &operations, &saved->count))
        return;
    if (saved->count == 0) {
        /* libdw says "undefined" with an empty expression, and "unchanged" with none. */
        rule->is_outermost |= operations && number == rule->return_column;
        return;
    }
    bool is_plain = operations[0].atom == DW_OP_call_frame_cfa && saved->count == 2
                    && operations[1].atom == DW_OP_plus_uconst;
    saved->slot = frame_slot(number, rule->return_column);
    saved->operations = is_plain ? NULL : operations;
    saved->offset = is_plain ? operations[1].number : 0;
    rule->count++;
}

static void free_rule(void *rule)
{
    free(((struct frame_rule *)rule)->source);
    free(rule);
}

static struct frame_rule *make_rule(Dwarf_CFI *table, uint64_t address)
{
    Dwarf_Frame *source;
    if (!table || dwarf_cfi_addrframe(table, address, &source) != 0)
        return NULL;
    struct frame_rule *rule = allocate(1, sizeof *rule + FRAME_SLOT_COUNT * sizeof *rule->saved);
    rule->source = source;
    int column = dwarf_frame_info(source, NULL, NULL, &rule->is_signal_frame);
    if (column < 0 || dwarf_frame_cfa(source, &rule->cfa, &rule->cfa_count) != 0) {
        free_rule(rule);
        return NULL;
    }
    rule->return_column = (uint64_t)column;
    for (uint64_t number = 0; number < FRAME_LINK_SLOT; number++)
        add_register(rule, number);
    if (column >= FRAME_LINK_SLOT)
        add_register(rule, rule->return_column);
    return rule;
}

const struct frame_rule *frame_rule_at(struct module *module, uint64_t pc)
{
    if (!module->elf) {
        module->missed = true;
        return NULL;
    }
    if (!module->rules) {
        module->rules = allocate(1, sizeof *module->rules);
        module->rules->loaded = dwarf_getcfi_elf(module->elf);
    }
    struct frame_rule *rule = map_get(&module->rules->by_pc, pc);
    if (rule)
        return rule;
    rule = make_rule(module->rules->loaded, pc - module->bias);
    if (!rule
        && (elf_find_section(module->elf, ".debug_frame")
            || elf_find_section(debug_file(module), ".debug_frame")))
        rule = make_rule(dwarf_getcfi(debug_dwarf(module)), pc - module->bias);
    if (rule)
        map_put(&module->rules->by_pc, pc, rule);
    return rule;
}

void frame_rules_free(struct frame_rules *rules)
{
    if (!rules)
        return;
    map_clear(&rules->by_pc, free_rule);
    dwarf_cfi_end(rules->loaded);
    free(rules);
}
