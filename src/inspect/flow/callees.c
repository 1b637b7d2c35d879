/* SPDX-License-Identifier: MIT */
#include "callees.h"

#include <string.h>

#include "parts.h"
#include "state.h"
#include "util/text.h"

enum { MAX_STUB_INSTRUCTIONS = 6, MAX_STUB_HOPS = 2 };

/* A function that this list lacks can cost an answer, but not make one wrong. */
static bool never_returns(const char *name)
{
    static const char *const names[] = {"abort",
                                        "exit",
                                        "_exit",
                                        "_Exit",
                                        "quick_exit",
                                        "pthread_exit",
                                        "thrd_exit",
                                        "longjmp",
                                        "_longjmp",
                                        "siglongjmp",
                                        "__longjmp_chk",
                                        "__assert_fail",
                                        "__assert_perror_fail",
                                        "__stack_chk_fail",
                                        "__chk_fail",
                                        "__fortify_fail",
                                        "_Unwind_Resume",
                                        "__cxa_throw",
                                        "__cxa_rethrow",
                                        "__cxa_bad_cast",
                                        "__cxa_bad_typeid",
                                        "__cxa_call_unexpected",
                                        "__cxa_call_terminate",
                                        "__cxa_throw_bad_array_new_length",
                                        "__clang_call_terminate",
                                        "_ZSt9terminatev",
                                        "_gfortran_abort",
                                        "_gfortran_exit_i4",
                                        "_gfortran_exit_i8",
                                        "_gfortran_os_error",
                                        "_gfortran_os_error_at",
                                        "_gfortran_runtime_error",
                                        "_gfortran_runtime_error_at",
                                        "_gfortran_stop_numeric",
                                        "_gfortran_stop_string",
                                        "_gfortran_error_stop_numeric",
                                        "_gfortran_error_stop_string"};
    if (text_is_among(name, names, COUNT_OF(names)))
        return true;
    if (!starts_with(name, "_ZSt"))
        return false;
    name += strlen("_ZSt");
    name += strspn(name, "0123456789");
    return starts_with(name, "__throw_") || starts_with(name, "__glibcxx_assert_fail")
           || starts_with(name, "rethrow_exception");
}

struct meaning meaning_of(const char *name)
{
    static const struct {
        const char *acquire, *release;
        enum flow_lock_kind kind;
    } locks[] = {{"GOMP_critical_start", "GOMP_critical_end", FLOW_CRITICAL},
                 {"GOMP_critical_name_start", "GOMP_critical_name_end", FLOW_NAMED_CRITICAL},
                 {"GOMP_atomic_start", "GOMP_atomic_end", FLOW_ATOMIC},
                 {"omp_set_lock", "omp_unset_lock", FLOW_LOCK},
                 {"omp_set_lock_", "omp_unset_lock_", FLOW_LOCK},
                 {"omp_set_nest_lock", "omp_unset_nest_lock", FLOW_NEST_LOCK},
                 {"omp_set_nest_lock_", "omp_unset_nest_lock_", FLOW_FORTRAN_NEST_LOCK},
                 {"__cxa_guard_acquire", "__cxa_guard_release", FLOW_GUARD},
                 {"__cxa_guard_acquire", "__cxa_guard_abort", FLOW_GUARD}};
    static const char *const returning_twice[] = {"setjmp", "_setjmp",    "__sigsetjmp",
                                                  "vfork",  "getcontext", "swapcontext"};
    for (size_t i = 0; i < COUNT_OF(locks); i++) {
        if (strcmp(name, locks[i].acquire) == 0)
            return (struct meaning){ACTION_ACQUIRE, locks[i].kind};
        if (strcmp(name, locks[i].release) == 0)
            return (struct meaning){ACTION_RELEASE, locks[i].kind};
    }
    if (same_text(name, "omp_init_lock") || same_text(name, "omp_init_lock_"))
        return (struct meaning){ACTION_INITIALIZE, FLOW_LOCK};
    if (text_is_among(name, returning_twice, COUNT_OF(returning_twice)))
        return (struct meaning){.action = ACTION_RETURN_TWICE};
    return (struct meaning){.action = never_returns(name) ? ACTION_NO_RETURN : ACTION_NONE};
}

static struct callee *new_callee(struct flow *flow, uint64_t entry, const char *name)
{
    struct callee *callee = arena_allocate(&flow->arena, 1, sizeof *callee);
    callee->entry = entry;
    callee->name = arena_copy(&flow->arena, name);
    if (name)
        callee->meaning = meaning_of(name);
    return callee;
}

/* Until its first call, a slot points back into its own PLT, where no function starts. */
static uint64_t bound_entry(struct flow *flow, const struct image *image, uint64_t slot)
{
    uint64_t entry;
    if (!code_read_number(flow, slot, WORD_BYTES, &entry))
        return 0;
    if (!image_is_code(image, entry))
        return entry;
    const struct part *part = part_at(flow, entry);
    return part && part->code.start == entry && !part->starts_in_frame ? entry : 0;
}

const struct callee *callee_through(struct flow *flow, uint64_t slot)
{
    const struct image *image = image_at(flow, slot);
    const struct import *import = image ? image_import(image, slot) : NULL;
    if (!import)
        return NULL;
    struct callee *callee = map_get(&flow->imports, slot);
    if (!callee) {
        char name[IMPORT_NAME_SIZE];
        bool has_name = image_import_name(flow, image, import, name, NULL);
        callee = new_callee(flow, bound_entry(flow, image, slot), has_name ? name : NULL);
        callee->is_import = true;
        map_put(&flow->imports, slot, callee);
    }
    return callee;
}

/* If the code at `address` is the linker's, and only jumps on, gives where to: the `slot` that it
   reads, or else a `target` that was too far for a branch. */
static bool follow_stub(struct flow *flow, uint64_t address, uint64_t *slot, uint64_t *target)
{
    const struct machine *machine = flow->machine;
    uint64_t scratch = machine->linker_scratch | BIT(REGISTER_SCRATCH);
    uint64_t loaded_from[REGISTER_COUNT] = {0};
    struct state state;
    state_enter(&state, machine);
    struct instruction instruction = {.control = CONTROL_NEXT};
    for (size_t count = 0; instruction.control == CONTROL_NEXT; count++) {
        if (count == MAX_STUB_INSTRUCTIONS || !code_decode(flow, address, &instruction)
            || instruction.clobbered)
            return false;
        address += instruction.size;
        for (size_t i = 0; i < instruction.effect_count; i++) {
            const struct effect *effect = &instruction.effects[i];
            if (effect->kind == EFFECT_STORE || effect->reg < 0 || !(scratch & BIT(effect->reg)))
                return false;
            struct value sum = state_sum(&state, machine, &effect->sum);
            bool is_load = effect->kind == EFFECT_LOAD;
            loaded_from[effect->reg] = is_load && value_is(sum, SYMBOL_ZERO) ? sum.offset : 0;
            state.registers[effect->reg] = is_load ? state_unknown(&state) : sum;
        }
    }
    if (instruction.control != CONTROL_JUMP || instruction.target_register < 0)
        return false;
    struct value value = state.registers[instruction.target_register];
    *slot = loaded_from[instruction.target_register];
    *target = value_is(value, SYMBOL_ZERO) ? value.offset : 0;
    return true;
}

static struct callee *local_callee(struct flow *flow, uint64_t entry)
{
    /* libgomp gives most of its functions a second name. */
    static const char alias[] = "gomp_ialias_";
    gompd_symbol_t symbol = {.size = sizeof symbol};
    if (!ASK_HOST(flow->session, get_symbol, entry, &symbol) || symbol.start != entry)
        return new_callee(flow, entry, NULL);
    symbol.name[sizeof symbol.name - 1] = '\0';
    symbol.name[strcspn(symbol.name, "@")] = '\0';
    return new_callee(flow, entry,
                      symbol.name + (starts_with(symbol.name, alias) ? strlen(alias) : 0));
}

const struct callee *callee_at(struct flow *flow, uint64_t address)
{
    const struct callee *callee = map_get(&flow->callees, address);
    if (callee)
        return callee;
    uint64_t entry = address;
    uint64_t slot = 0;
    uint64_t target;
    for (size_t hops = 0; hops < MAX_STUB_HOPS && follow_stub(flow, entry, &slot, &target);
         hops++) {
        callee = callee_through(flow, slot);
        if (!target)
            break;
        entry = target;
    }
    if (!callee) {
        struct callee *local = local_callee(flow, entry);
        /* The slot of an indirect function, such as a static program's memcpy, has no name. */
        if (slot && !local->name)
            *local = (struct callee){.is_import = true};
        callee = local;
    }
    map_put(&flow->callees, address, (void *)callee);
    return callee;
}

const struct callee *callee_of_reference(struct flow *flow, const struct image *image,
                                         const struct reference *reference)
{
    if (reference->is_branch)
        return image_is_code(image, reference->target) ? callee_at(flow, reference->target) : NULL;
    return image_import(image, reference->target) ? callee_through(flow, reference->target) : NULL;
}
