/* A thread's place partition, in the syntax of OMP_PLACES, and the places of a team's threads. */
#include "../runtime/member.h"
#include "values.h"

enum { MAX_PLACES = 1 << 16, MAX_CPU_SET_BYTES = 1 << 13, MAX_LIST_BYTES = 1 << 22 };

struct cpu_run {
    uint64_t first;
    uint64_t length;
    const char *separator;
};

static ompd_rc_t end_run(struct cpu_run *run, struct gompd_text *text)
{
    if (run->length == 0)
        return ompd_rc_ok;
    TRY(gompd_text_add(text, run->separator));
    TRY(gompd_text_add_unsigned(text, run->first));
    if (run->length > 1) {
        TRY(gompd_text_add(text, ":"));
        TRY(gompd_text_add_unsigned(text, run->length));
    }
    *run = (struct cpu_run){.separator = ","};
    return ompd_rc_ok;
}

static ompd_rc_t add_cpus(struct gompd_target *target, ompd_addr_t set, uint64_t bytes,
                          struct gompd_text *text)
{
    uint64_t word_size = gompd_facts(target)->pointer_size;
    uint64_t bits = word_size * 8;
    struct cpu_run run = {.separator = ""};
    for (uint64_t index = 0; index < bytes / word_size; index++) {
        uint64_t word;
        TRY(gompd_read_pointer(target, set, index, &word));
        for (uint64_t bit = 0; bit < bits; bit++) {
            if (!(word >> bit & 1))
                TRY(end_run(&run, text));
            else if (run.length++ == 0)
                run.first = index * bits + bit;
        }
    }
    return end_run(&run, text);
}

/* A thread that libgomp has not bound yet will get every place. */
static ompd_rc_t find_partition(const struct gompd_icv_owner *owner, uint64_t *first,
                                uint64_t *count)
{
    const struct gompd_thread *thread = owner->thread;
    uint64_t total;
    uint64_t place = 0;
    TRY(gompd_global_value(owner->space->target, G_PLACES_LIST_LEN, &total));
    if (thread && total)
        TRY(READ(owner->space, {F_THREAD_PLACE, thread->native.state, &place},
                 {F_STATE_PLACE_PARTITION_OFF, thread->at.address, first},
                 {F_STATE_PLACE_PARTITION_LEN, thread->at.address, count}));
    if (!place) {
        *first = 0;
        *count = total;
    }
    return total <= MAX_PLACES && *first + *count <= total ? ompd_rc_ok : ompd_rc_error;
}

ompd_rc_t gompd_icv_place_count(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                                ompd_word_t *value)
{
    (void)icv;
    uint64_t first;
    return find_partition(owner, &first, (uint64_t *)value);
}

ompd_rc_t gompd_icv_places(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                           struct gompd_text *text)
{
    (void)icv;
    struct gompd_target *target = owner->space->target;
    uint64_t first;
    uint64_t count;
    TRY(find_partition(owner, &first, &count));
    if (count == 0)
        return gompd_text_add(text, "");
    ompd_addr_t places;
    uint64_t bytes;
    TRY(gompd_global_value(target, G_PLACES_LIST, &places));
    TRY(gompd_global_value(target, G_CPUSET_SIZE, &bytes));
    if (bytes > MAX_CPU_SET_BYTES || bytes * count > MAX_LIST_BYTES)
        return ompd_rc_error;
    for (uint64_t i = 0; i < count; i++) {
        ompd_addr_t set;
        TRY(gompd_read_pointer(target, places, first + i, &set));
        TRY(gompd_text_add(text, i ? ",{" : "{"));
        TRY(add_cpus(target, set, bytes, text));
        TRY(gompd_text_add(text, "}"));
    }
    return ompd_rc_ok;
}

/* Unavailable for a thread that is not bound. */
static ompd_rc_t read_member_place(const struct gompd_icv_owner *owner,
                                   const struct gompd_team *team, uint64_t number, uint64_t *place)
{
    struct gompd_member member;
    TRY(gompd_member_read(owner->space, owner->region, team, number, &member));
    if (member.presence != gompd_member_present)
        return ompd_rc_unavailable;
    uint64_t from_one;
    TRY(gompd_getValue(owner->space->target, F_THREAD_PLACE, member.thread.native.state,
                       &from_one));
    *place = from_one - 1;
    return from_one ? ompd_rc_ok : ompd_rc_unavailable;
}

ompd_rc_t gompd_icv_first_place(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                                ompd_word_t *value)
{
    (void)icv;
    struct gompd_team team;
    TRY(gompd_region_team(owner->space, owner->region, &team));
    TRY(read_member_place(owner, &team, 0, (uint64_t *)value));
    return team.size > 1 ? ompd_rc_incomplete : ompd_rc_ok;
}

ompd_rc_t gompd_icv_assigned_places(const struct gompd_icv_owner *owner,
                                    const struct gompd_icv *icv, struct gompd_text *text)
{
    (void)icv;
    struct gompd_team team;
    TRY(gompd_region_team(owner->space, owner->region, &team));
    for (uint64_t number = 0; number < team.size; number++) {
        uint64_t place;
        TRY(read_member_place(owner, &team, number, &place));
        TRY(gompd_text_add(text, number ? "," : ""));
        TRY(gompd_text_add_unsigned(text, place));
    }
    return ompd_rc_ok;
}
