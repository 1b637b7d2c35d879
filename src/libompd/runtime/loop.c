/* A thread always points to a work share, whose fields may be left from an earlier loop: after the
   loop's end, in a region that has had none, or in a single construct with copyprivate.  So a loop
   is reported only with proof that the record is in use as one. */
#include "loop.h"

#include "construct.h"
#include "member.h"
#include "origin.h"
#include "wait.h"
#include "work_share.h"

/* A work share's mode under a dynamic schedule. */
enum { MODE_OVERSHOOTS = 1, MODE_UNSIGNED_DOWN = 2 };

/* Each section is written out in the source, so a construct with more parts is a loop. */
enum { MAX_SECTIONS = 1 << 16 };

/* Before, a work share without `ordered` had a NULL pointer to its turns. */
enum { GCC_ALWAYS_SETS_TURNS = 9 };

/* What the members that share a record are seen to do. */
struct evidence {
    struct gompd_memo memo;
    uint64_t working; /* in the program's code */
    bool in_loop_call;
    bool in_sections_call;
    bool awaits_turn;
};

struct survey {
    const struct gompd_region *region;
    const struct gompd_team *team;
    ompd_addr_t work_share;
};

static ompd_rc_t survey_member(struct gompd_space *space, const struct survey *survey,
                               uint64_t number, struct evidence *evidence)
{
    struct gompd_member member;
    TRY(gompd_member_read(space, survey->region, survey->team, number, &member));
    struct gompd_position position;
    TRY(gompd_member_position(space, survey->region, &member, &position));
    struct gompd_work_share work_share;
    TRY(gompd_work_share_read(space, &position, &work_share));
    if (work_share.address != survey->work_share)
        return ompd_rc_ok;
    if (member.thread.at.level > position.level) {
        evidence->working += work_share.previous != 0;
        return ompd_rc_ok;
    }

    gompd_wait_info_t wait;
    TRY(gompd_wait_of(space, &member.thread, &wait));
    if (wait.kind == gompd_wait_ordered || wait.kind == gompd_wait_doacross) {
        evidence->in_loop_call = true;
        evidence->awaits_turn |= wait.kind == gompd_wait_ordered;
    } else if (wait.kind != gompd_wait_barrier) {
        /* A task may be one that the member runs at the barrier of a single construct. */
        bool is_own_task =
            !position.level
            || member.thread.task == gompd_team_implicit_task(space, position.team, number);
        evidence->working +=
            work_share.previous && is_own_task && wait.state != ompt_state_overhead;
    } else if (wait.barrier == gompd_barrier_workshare && wait.call_site) {
        enum gompd_entry entry;
        bool indirect;
        TRY(gompd_entry_called(space, wait.call_site, &entry, &indirect));
        evidence->in_loop_call |= entry == GOMPD_ENTRY_LOOP;
        evidence->in_sections_call |= entry == GOMPD_ENTRY_SECTIONS;
    }
    return ompd_rc_ok;
}

static ompd_rc_t build_evidence(struct gompd_space *space, const void *input, void *memo)
{
    const struct survey *survey = input;
    for (uint64_t number = 0; number < survey->team->size; number++)
        ATTEMPT(survey_member(space, survey, number, memo));
    return ompd_rc_ok;
}

static bool is_upward(const struct gompd_work_share *work_share)
{
    return (int64_t)work_share->step > 0;
}

static bool is_plausible(const struct gompd_space *space, const struct gompd_work_share *work_share)
{
    if (!work_share->address || !work_share->step || work_share->schedule < gompd_schedule_static
        || work_share->schedule > gompd_schedule_guided)
        return false;
    /* A 32-bit target lays out a loop over long long otherwise, and does not say so: what is
       read as the end would then be the upper half of the chunk. */
    if (gompd_facts(space->target)->pointer_size < sizeof(uint64_t)
        && (work_share->end == 0 || work_share->end == UINT64_MAX))
        return false;
    if (work_share->schedule != gompd_schedule_dynamic)
        return (int64_t)work_share->chunk >= 0;
    uint64_t chunk = is_upward(work_share) ? work_share->chunk : -work_share->chunk;
    uint64_t step = is_upward(work_share) ? work_share->step : -work_share->step;
    return (int64_t)chunk > 0 && chunk % step == 0;
}

/* Sets `next` and the index's signedness, and says whether iterations are left to hand out. */
static bool read_progress(const struct gompd_work_share *work_share, uint64_t team_size,
                          gompd_loop_info_t *info)
{
    uint64_t low = is_upward(work_share) ? work_share->next : work_share->end;
    uint64_t high = is_upward(work_share) ? work_share->end : work_share->next;
    bool is_dynamic = work_share->schedule == gompd_schedule_dynamic;
    /* Each member takes one chunk too many before it sees the end. */
    uint64_t chunk = is_upward(work_share) ? work_share->chunk : -work_share->chunk;
    bool overshot =
        is_dynamic && (work_share->mode & MODE_OVERSHOOTS) && (low - high) / chunk <= team_size + 1;
    bool as_signed = (int64_t)low < (int64_t)high;
    bool as_unsigned = low < high;
    bool remains = !overshot && (as_signed || as_unsigned);

    info->next = (ompd_word_t)(remains ? work_share->next : work_share->end);
    if (is_dynamic && !is_upward(work_share))
        info->is_unsigned = (work_share->mode & MODE_UNSIGNED_DOWN) != 0;
    else if (remains && as_signed != as_unsigned)
        info->is_unsigned = as_unsigned;
    return remains;
}

/* Only a cancelled loop is left behind with iterations to hand out. */
static ompd_rc_t is_handing_out(struct gompd_space *space,
                                const struct gompd_work_share *work_share, bool *is)
{
    uint64_t can_cancel = 1;
    ATTEMPT(gompd_global_value(space->target, G_CANCEL, &can_cancel));
    *is = !can_cancel && work_share->schedule != gompd_schedule_static;
    return ompd_rc_ok;
}

/* The first member to arrive points to the record before it has filled it. */
static ompd_rc_t check_published(struct gompd_space *space,
                                 const struct gompd_work_share *work_share)
{
    ompd_addr_t published = work_share->address;
    if (work_share->previous)
        TRY(gompd_getValue(space->target, F_WORK_SHARE_NEXT_WS, work_share->previous, &published));
    /* The last to finish frees the previous record, whose link is then the free list's. */
    enum { LOCKED = 1, CONTENDED = 2 };
    return published == LOCKED || published == CONTENDED ? ompd_rc_unavailable : ompd_rc_ok;
}

static ompd_rc_t read_ordered(struct gompd_space *space, const struct gompd_work_share *work_share,
                              uint64_t team_size, const struct evidence *evidence,
                              gompd_loop_info_t *info)
{
    struct gompd_doacross doacross;
    /* A doacross loop that needs no record, as in a team of one, clears the pointer. */
    bool is_cleared =
        !work_share->turns && gompd_facts(space->target)->gcc_at_least >= GCC_ALWAYS_SETS_TURNS;
    ompd_rc_t rc = is_cleared ? ompd_rc_ok
                              : gompd_work_share_doacross(space, work_share, team_size, &doacross);
    if (rc != ompd_rc_unavailable) {
        info->ordered = 2;
        return rc;
    }
    uint64_t turn;
    rc = gompd_work_share_turn(space, work_share, team_size, &turn);
    ATTEMPT(rc);
    /* A team of one keeps no turns, and under a static schedule fresh memory looks like a turn. */
    if (evidence->awaits_turn
        || (rc == ompd_rc_ok && work_share->schedule != gompd_schedule_static && team_size > 1))
        info->ordered = 1;
    else if (rc == ompd_rc_unavailable && team_size > 1)
        info->ordered = 0;
    return ompd_rc_ok;
}

static void read_bounds(const struct gompd_work_share *work_share, gompd_loop_info_t *info)
{
    bool is_dynamic = work_share->schedule == gompd_schedule_dynamic;
    info->chunk = is_dynamic ? (ompd_word_t)work_share->chunk / (ompd_word_t)work_share->step
                             : (ompd_word_t)work_share->chunk;
    info->has_next = work_share->schedule != gompd_schedule_static;
    if (!info->has_next) {
        info->has_first = 1;
        info->first = (ompd_word_t)work_share->next;
        info->next = 0;
    }
}

/* Whether the agent saw the thread begin a loop that it has not ended. */
static ompd_rc_t read_record(struct gompd_space *space, const struct gompd_thread *thread,
                             gompd_loop_info_t *info, bool *recorded)
{
    const struct gompd_agent_thread *records;
    TRY(gompd_records_of(space, &thread->native, &records));
    *recorded = records && records->has_loop
                && gompd_agent_find_implicit(records, (ompd_word_t)thread->at.level);
    if (!*recorded)
        return ompd_rc_ok;
    info->is_unsigned = records->loop_is_unsigned;
    info->has_first = 1;
    info->first = records->loop_first;
    info->creation_site = records->loop_site;

    enum gompd_entry entry = GOMPD_ENTRY_UNKNOWN;
    bool indirect;
    if (info->is_sections == GOMPD_UNKNOWN && info->creation_site
        && gompd_tool.extension.get_symbol)
        ATTEMPT(gompd_entry_called(space, info->creation_site, &entry, &indirect));
    if (entry == GOMPD_ENTRY_SECTIONS || entry == GOMPD_ENTRY_LOOP)
        info->is_sections = entry == GOMPD_ENTRY_SECTIONS;
    return ompd_rc_ok;
}

/* libgomp runs sections as a dynamic loop from 1, and gives them out one by one. */
static bool could_be_sections(const gompd_loop_info_t *info)
{
    return info->schedule == gompd_schedule_dynamic && info->chunk == 1 && info->step == 1
           && info->ordered <= 0 && (!info->has_first || info->first == 1) && info->next >= 1
           && info->end >= 1 && info->end <= MAX_SECTIONS + 1;
}

static ompd_rc_t tell_sections(struct gompd_space *space, const struct gompd_thread *thread,
                               gompd_loop_info_t *info)
{
    if (info->is_sections != GOMPD_UNKNOWN)
        return ompd_rc_ok;
    bool is_sections = false;
    if (could_be_sections(info))
        TRY(gompd_runs_sections(space, thread, &is_sections));
    info->is_sections = is_sections;
    return ompd_rc_ok;
}

ompd_rc_t gompd_describe_loop(struct gompd_space *space, const struct gompd_thread *thread,
                              gompd_loop_info_t *info)
{
    static const struct gompd_memo_type type = {GOMPD_MEMO_WORK_SHARE, sizeof(struct evidence),
                                                build_evidence, NULL};
    struct gompd_region region;
    TRY(gompd_thread_region(space, thread, &region));
    struct gompd_team team;
    TRY(gompd_region_team(space, &region, &team));
    struct gompd_work_share work_share;
    TRY(gompd_work_share_read(space, &thread->at, &work_share));
    if (!is_plausible(space, &work_share))
        return ompd_rc_unavailable;
    TRY(check_published(space, &work_share));

    *info = (gompd_loop_info_t){
        .size = sizeof *info,
        .id = work_share.address,
        .is_sections = GOMPD_UNKNOWN,
        .schedule = (ompd_word_t)work_share.schedule,
        .ordered = GOMPD_UNKNOWN,
        .is_unsigned = GOMPD_UNKNOWN,
        .end = (ompd_word_t)work_share.end,
        .step = (ompd_word_t)work_share.step,
    };
    bool proven = false;
    if (read_progress(&work_share, team.size, info))
        TRY(is_handing_out(space, &work_share, &proven));

    const struct evidence *evidence;
    TRY(gompd_memo(space, &type, work_share.address,
                   &(struct survey){&region, &team, work_share.address}, &evidence));
    bool is_loop = work_share.previous && evidence->in_loop_call;
    bool is_sections = work_share.previous && evidence->in_sections_call;
    /* A combined construct uses the team's first record, with no call to begin it. */
    if (!work_share.previous && region.level
        && work_share.address == gompd_at(space->target, F_TEAM_WORK_SHARES, team.address)) {
        const struct gompd_origin *origin;
        TRY(gompd_origin_of(space, &region, &origin));
        is_loop = origin->entry == GOMPD_ENTRY_PARALLEL_LOOP;
        is_sections = origin->entry == GOMPD_ENTRY_PARALLEL_SECTIONS;
    }
    if (is_loop || is_sections)
        info->is_sections = is_sections;
    read_bounds(&work_share, info);
    bool recorded;
    TRY(read_record(space, thread, info, &recorded));
    /* Only one member runs a single construct. */
    if (!proven && !is_loop && !is_sections && !recorded
        && !(work_share.previous && evidence->working > 1))
        return ompd_rc_unavailable;
    TRY(read_ordered(space, &work_share, team.size, evidence, info));
    ATTEMPT(tell_sections(space, thread, info));
    return ompd_rc_ok;
}
