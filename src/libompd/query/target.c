/* Opening a target, step by step. */
#include "target.h"

#include <string.h>

void gompd_append(char *text, size_t capacity, const char *more)
{
    size_t length = strlen(text);
    while (*more && length + 1 < capacity)
        text[length++] = *more++;
    text[length] = '\0';
}

ompd_rc_t gompd_refuse(struct gompd_target *target, const char *sentence, const char *detail)
{
    const char *gap = detail ? strstr(sentence, "%s") : NULL;
    target->why[0] = '\0';
    gompd_append(target->why, gap ? (size_t)(gap - sentence) + 1 : GOMPD_SENTENCE_SIZE, sentence);
    if (gap) {
        gompd_append(target->why, GOMPD_SENTENCE_SIZE, detail);
        gompd_append(target->why, GOMPD_SENTENCE_SIZE, gap + 2);
    }
    return ompd_rc_incompatible;
}

ompd_rc_t gompd_refuse_old_release(struct gompd_target *target)
{
    return gompd_refuse(target,
                        "This libgomp is older than GCC 7's; run the program with a newer one, "
                        "which needs no rebuild.",
                        NULL);
}

static ompd_rc_t learn_data_model(struct gompd_target *target)
{
    ompd_device_type_sizes_t sizes = {0};
    TRY(gompd_tool.standard.sizeof_type(target->facts.context, &sizes));
    if ((sizes.sizeof_pointer != 4 && sizes.sizeof_pointer != 8)
        || sizes.sizeof_long != sizes.sizeof_pointer)
        return gompd_refuse(target,
                            "The target's type sizes are not those of a 32-bit or 64-bit Linux "
                            "program, the only kinds that gompd reads.",
                            NULL);
    target->facts.pointer_size = sizes.sizeof_pointer;
    uint64_t probe;
    TRY(gompd_to_host(target, (const uint8_t[]){1, 2, 3, 4, 5, 6, 7, 8}, sizeof probe, &probe));
    target->big_endian = probe == UINT64_C(0x0102030405060708);
    target->plain_byte_order = target->big_endian || probe == UINT64_C(0x0807060504030201);
    return ompd_rc_ok;
}

const struct gompd_arch *gompd_next_arch(const struct gompd_target *target,
                                         const struct gompd_arch *previous)
{
    static const struct gompd_arch *const all[] = {
        &gompd_x86_64, &gompd_i686, &gompd_aarch64, &gompd_ppc64le, &gompd_riscv64, &gompd_s390x,
    };
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        if (!previous && all[i]->pointer_size == target->facts.pointer_size
            && all[i]->big_endian == target->big_endian)
            return all[i];
        if (all[i] == previous)
            previous = NULL;
    }
    return NULL;
}

static ompd_rc_t examine(struct gompd_target *target, const char *module)
{
    uint64_t tls_offset;
    TRY(learn_data_model(target));
    TRY(gompd_symbols_open(target, module));
    TRY(gompd_threads_open(target));
    TRY(gompd_layout_choose(target));
    TRY(gompd_layout_check_code(target, &tls_offset));
    TRY(gompd_threads_place_state(target, tls_offset));
    TRY(gompd_layout_check_team(target));
    return gompd_globals_find(target);
}

ompd_rc_t gompd_target_open(ompd_address_space_context_t *context, const char *module,
                            char why[GOMPD_SENTENCE_SIZE], struct gompd_target **target)
{
    struct gompd_target *opened;
    TRY(gompd_alloc(1, sizeof *opened, &opened));
    opened->facts.context = context;
    opened->why = why;
    why[0] = '\0';
    gompd_target_hold(opened, false);
    ompd_rc_t rc = examine(opened, module);
    gompd_target_release(opened, false);
    opened->why = NULL;
    if (rc == ompd_rc_ok)
        *target = opened;
    else
        gompd_target_close(opened);
    return rc;
}

static ompd_rc_t examine_bare(struct gompd_target *target, const char *architecture)
{
    TRY(learn_data_model(target));
    while ((target->arch = gompd_next_arch(target, target->arch)))
        if (strcmp(target->arch->name, architecture) == 0)
            return ompd_rc_ok;
    return ompd_rc_unsupported;
}

ompd_rc_t gompd_target_open_bare(ompd_address_space_context_t *context, const char *architecture,
                                 struct gompd_target **target)
{
    char why[GOMPD_SENTENCE_SIZE];
    struct gompd_target *opened;
    TRY(gompd_alloc(1, sizeof *opened, &opened));
    opened->facts.context = context;
    opened->why = why;
    ompd_rc_t rc = examine_bare(opened, architecture);
    opened->why = NULL;
    if (rc == ompd_rc_ok)
        *target = opened;
    else
        gompd_target_close(opened);
    return rc == ompd_rc_incompatible ? ompd_rc_unsupported : rc;
}

void gompd_target_close(struct gompd_target *target)
{
    if (!target)
        return;
    gompd_threads_close(&target->threads);
    gompd_symbols_close(&target->symbols);
    gompd_memory_drop_pages(&target->memory);
    gompd_free(target);
}

const struct gompd_facts *gompd_facts(const struct gompd_target *target)
{
    return &target->facts;
}
