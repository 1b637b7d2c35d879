#include "display.h"

#include <string.h>

#include "startup.h"
#include "values.h"

enum { GCC_SHOWS_CHUNK = 9, GCC_HAS_OPENMP_5_2 = 16 };

static ompd_rc_t add_boolean(struct gompd_text *text, bool value)
{
    return gompd_text_add(text, value ? "TRUE" : "FALSE");
}

static ompd_rc_t show_boolean(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                              struct gompd_text *text)
{
    ompd_word_t value;
    TRY(gompd_icv_number(owner, icv, &value));
    return add_boolean(text, value != 0);
}

static ompd_rc_t show_capitals(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                               struct gompd_text *text)
{
    size_t start = text->length;
    TRY(gompd_icv_text(owner, icv, text));
    gompd_text_capitalize(text, start);
    return ompd_rc_ok;
}

/* The number of an allocator that OMP_ALLOCATOR describes by traits would tell nothing. */
static ompd_rc_t show_name(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                           struct gompd_text *text)
{
    ompd_word_t value;
    TRY(gompd_icv_number(owner, icv, &value));
    const char *name = gompd_name_of(icv->names, (uint64_t)value);
    return name ? gompd_text_add(text, name) : ompd_rc_unavailable;
}

static ompd_rc_t show_nested(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                             struct gompd_text *text)
{
    if (gompd_has(owner->space->target, F_ICV_NEST_VAR))
        return show_boolean(owner, icv, text);
    ompd_word_t levels;
    TRY(gompd_icv_number(owner, gompd_icv_find(ICV_MAX_ACTIVE_LEVELS), &levels));
    return add_boolean(text, levels > 1);
}

static ompd_rc_t show_version(const struct gompd_icv_owner *owner,
                              const struct gompd_icv *icv __attribute__((unused)),
                              struct gompd_text *text)
{
    int major = gompd_facts(owner->space->target)->gcc_major;
    if (major == GOMPD_UNKNOWN)
        return ompd_rc_unavailable;
    return gompd_text_add(text, major >= GCC_HAS_OPENMP_5_2 ? "202111" : "201511");
}

static ompd_rc_t show_thread_limit(const struct gompd_icv_owner *owner,
                                   const struct gompd_icv *icv __attribute__((unused)),
                                   struct gompd_text *text)
{
    uint64_t limit;
    TRY(gompd_icv_read_member(owner, F_ICV_THREAD_LIMIT_VAR, &limit));
    return gompd_text_add_unsigned(text, limit);
}

/* libgomp displays a size that it could not apply, so neither that nor 0 would be its line. */
static ompd_rc_t show_stacksize(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                                struct gompd_text *text)
{
    struct gompd_space *space = owner->space;
    struct gompd_items set;
    ompd_word_t applied;
    TRY(gompd_startup_get(space->target, &space->startup, GOMPD_SETTING_STACKSIZE, &set));
    TRY(gompd_icv_number(owner, icv, &applied));
    return set.item[0] && !applied ? ompd_rc_unavailable : gompd_icv_text(owner, icv, text);
}

/* A modifier or chunk size that is the default for its kind is left out. */
static ompd_rc_t show_schedule(const struct gompd_icv_owner *owner,
                               const struct gompd_icv *icv __attribute__((unused)),
                               struct gompd_text *text)
{
    struct gompd_run_schedule schedule;
    TRY(gompd_icv_read_schedule(owner, &schedule));
    bool detailed = gompd_facts(owner->space->target)->gcc_at_least >= GCC_SHOWS_CHUNK;
    bool is_static = schedule.kind == GOMPD_KIND_STATIC;
    size_t start = text->length;
    if (detailed && schedule.monotonic != is_static)
        TRY(gompd_text_add(text, schedule.monotonic ? "monotonic:" : "nonmonotonic:"));
    TRY(gompd_text_add(text, schedule.name));
    gompd_text_capitalize(text, start);
    if (!detailed || schedule.kind == GOMPD_KIND_AUTO || schedule.chunk == (is_static ? 0 : 1))
        return ompd_rc_ok;
    TRY(gompd_text_add(text, ","));
    return gompd_text_add_signed(text, schedule.chunk);
}

static const struct variable {
    const char *name;
    gompd_text_reader *show;
    ompd_icv_id_t icv;
} variables[] = {
    {"_OPENMP=", show_version, ompd_icv_undefined},
    {"OMP_DYNAMIC=", show_boolean, ICV_DYN},
    {"OMP_NESTED=", show_nested, ICV_NEST},
    {"OMP_NUM_THREADS=", gompd_icv_text, ICV_NTHREADS},
    {"OMP_SCHEDULE=", show_schedule, ICV_RUN_SCHED},
    {"OMP_PROC_BIND=", show_capitals, ICV_BIND},
    {"OMP_PLACES=", gompd_icv_text, ICV_PLACE_PARTITION},
    {"OMP_STACKSIZE=", show_stacksize, ICV_STACKSIZE},
    {"OMP_WAIT_POLICY=", show_capitals, ICV_WAIT_POLICY},
    {"OMP_THREAD_LIMIT=", show_thread_limit, ICV_THREAD_LIMIT},
    {"OMP_MAX_ACTIVE_LEVELS=", gompd_icv_text, ICV_MAX_ACTIVE_LEVELS},
    {"OMP_NUM_TEAMS=", gompd_icv_text, ICV_NTEAMS},
    {"OMP_TEAMS_THREAD_LIMIT=", gompd_icv_text, ICV_TEAMS_THREAD_LIMIT},
    {"OMP_CANCELLATION=", show_boolean, ICV_CANCEL},
    {"OMP_DEFAULT_DEVICE=", gompd_icv_text, ICV_DEFAULT_DEVICE},
    {"OMP_MAX_TASK_PRIORITY=", gompd_icv_text, ICV_MAX_TASK_PRIORITY},
    {"OMP_DISPLAY_AFFINITY=", show_boolean, ICV_DISPLAY_AFFINITY},
    {"OMP_AFFINITY_FORMAT=", gompd_icv_text, ICV_AFFINITY_FORMAT},
    {"OMP_ALLOCATOR=", show_name, ICV_DEF_ALLOCATOR},
    {"OMP_TARGET_OFFLOAD=", show_capitals, ICV_TARGET_OFFLOAD},
    {"GOMP_CPU_AFFINITY=", NULL, ompd_icv_undefined}, /* libgomp shows it under OMP_PLACES */
    {"GOMP_STACKSIZE=", show_stacksize, ICV_STACKSIZE},
    {"GOMP_SPINCOUNT=", gompd_icv_text, ICV_GOMP_SPIN_COUNT},
};

static ompd_rc_t add_variable(struct gompd_space *space, const struct variable *variable,
                              struct gompd_text *text)
{
    const struct gompd_icv_owner nobody = {.space = space};
    TRY(gompd_text_add(text, variable->name));
    if (variable->show)
        TRY(variable->show(&nobody, gompd_icv_find(variable->icv), text));
    return gompd_text_add_bytes(text, "", 1);
}

static ompd_rc_t build(struct gompd_space *space, struct gompd_text *text, const char *const **out)
{
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        size_t start = text->length;
        ompd_rc_t rc = add_variable(space, &variables[i], text);
        ATTEMPT(rc);
        if (rc == ompd_rc_ok)
            count++;
        else
            text->length = start;
    }
    const char **vector;
    TRY(gompd_alloc((count + 1) * sizeof *vector + text->length, 1, &vector));
    const char *string = memcpy(vector + count + 1, text->bytes, text->length);
    for (size_t i = 0; i < count; i++, string += strlen(string) + 1)
        vector[i] = string;
    *out = vector;
    return ompd_rc_ok;
}

ompd_rc_t gompd_display_variables(struct gompd_space *space, const char *const **vector)
{
    struct gompd_text text = {0};
    ompd_rc_t rc = build(space, &text, vector);
    gompd_text_clear(&text);
    return rc;
}
