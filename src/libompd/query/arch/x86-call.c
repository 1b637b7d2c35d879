/* The x86 call that ends at a return address. */
#include "../target.h"
#include "x86.h"

enum {
    DIRECT_CALL_SIZE = 5,
    MAX_CALL_SIZE = 7, /* without prefixes */
    /* Decoding from any byte falls into step with the real instructions well within this. */
    RUN_UP = 48,
    STARTS_TRIED = 16,
    REX_B = 0x41,
};

/* The last instruction, if decoding from `pc` on ends exactly at `end` with a call. */
static bool decodes_to_call(struct gompd_target *target, ompd_addr_t pc, ompd_addr_t end,
                            struct gompd_x86 *insn)
{
    for (; pc < end; pc = insn->next)
        if (gompd_x86_decode(target, pc, insn) != ompd_rc_ok)
            return false;
    return pc == end && gompd_x86_is_call(insn);
}

/* Instructions cannot be read backwards.  Where the last bytes could be either of two calls, the
   code before them decides. */
static ompd_rc_t find_instruction(struct gompd_target *target, ompd_addr_t end,
                                  struct gompd_x86 *call)
{
    uint8_t tail[MAX_CALL_SIZE];
    struct gompd_x86 insn;
    int readings = 0;
    TRY(gompd_read_bytes(target, end - sizeof tail, sizeof tail, tail));
    for (size_t size = 2; size <= sizeof tail; size++) {
        uint8_t first = tail[sizeof tail - size];
        bool names_high_register = size == 3 && first == REX_B;
        if ((first == 0xff || names_high_register || (first == 0xe8 && size == DIRECT_CALL_SIZE))
            && gompd_x86_decode(target, end - size, &insn) == ompd_rc_ok && insn.next == end
            && gompd_x86_is_call(&insn)) {
            *call = insn;
            readings++;
        }
    }
    if (readings < 2)
        return readings ? ompd_rc_ok : ompd_rc_unavailable;
    bool found = false;
    for (size_t back = RUN_UP; back > RUN_UP - STARTS_TRIED; back--) {
        if (!decodes_to_call(target, end - back, end, &insn))
            continue;
        if (found
            && (insn.opcode != call->opcode || insn.in_memory != call->in_memory
                || insn.base != call->base))
            return ompd_rc_unavailable;
        *call = insn;
        found = true;
    }
    return found ? ompd_rc_ok : ompd_rc_unavailable;
}

/* The GOT slot that an indirect call or jump goes through; 0 if it goes through none. */
static ompd_rc_t find_slot(struct gompd_target *target, const struct gompd_x86 *insn,
                           ompd_addr_t *slot)
{
    *slot = 0;
    if (!insn->in_memory || insn->index != X86_NONE)
        return ompd_rc_ok;
    if (insn->base == X86_NONE) {
        *slot = gompd_wrap(target, insn->displacement);
    } else if (target->facts.pointer_size == 4 && insn->base == X86_BX && insn->reg == 4) {
        /* In i686's PLT, ebx points to the file's GOT. */
        struct gompd_loaded *file = gompd_module_at(&target->symbols.modules, insn->next);
        if (!file)
            return ompd_rc_unavailable;
        TRY(gompd_module_parse(target, file));
        *slot = gompd_wrap(target, file->plt_got + insn->displacement);
    }
    return ompd_rc_ok;
}

/* With -fno-plt, i686 code calls through slots below the GOT address that a register holds. */
static bool is_below_got(const struct gompd_target *target, const struct gompd_x86 *insn)
{
    return target->facts.pointer_size == 4 && insn->in_memory && insn->base != X86_BP
           && (int64_t)insn->displacement < 0;
}

static ompd_rc_t pass_stub(struct gompd_target *target, ompd_addr_t *callee)
{
    struct gompd_x86 insn;
    ompd_addr_t slot = 0;
    ompd_rc_t rc = gompd_x86_decode(target, *callee, &insn);
    if (rc == ompd_rc_ok && gompd_x86_is_nop(&insn))
        rc = gompd_x86_decode(target, insn.next, &insn);
    TRY(gompd_optional(rc));
    if (rc == ompd_rc_ok && insn.opcode == 0xff && (insn.reg & 7) == 4)
        TRY(find_slot(target, &insn, &slot));
    return slot ? gompd_read_pointer(target, slot, 0, callee) : ompd_rc_ok;
}

ompd_rc_t gompd_x86_find_call(struct gompd_target *target, ompd_addr_t return_address,
                              struct gompd_call *call)
{
    struct gompd_x86 insn = {0};
    TRY(find_instruction(target, return_address, &insn));
    ompd_addr_t callee = 0;
    ompd_addr_t slot = 0;
    ompd_rc_t rc = ompd_rc_ok;
    if (insn.opcode == 0xe8) {
        callee = gompd_wrap(target, return_address + insn.immediate);
        rc = pass_stub(target, &callee);
    } else {
        TRY(find_slot(target, &insn, &slot));
        if (slot)
            rc = gompd_read_pointer(target, slot, 0, &callee);
    }
    if (rc == ompd_rc_nomem)
        return rc;
    bool through_pointer = insn.opcode != 0xe8 && !slot && !is_below_got(target, &insn);
    bool kept = through_pointer && !insn.in_memory && target->arch->preserved >> insn.base & 1;
    *call = (struct gompd_call){.through_pointer = through_pointer,
                                .callee = rc == ompd_rc_ok ? callee : 0,
                                .pointer_register =
                                    kept ? (int)gompd_x86_dwarf_number(target, insn.base) : -1};
    return ompd_rc_ok;
}
