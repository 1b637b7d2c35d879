/* Teams.  On the host, libgomp runs them one after another. */
#include "wrapper.h"

static inline __attribute__((always_inline)) struct agent_frame *
begin_league(struct agent_runtime *runtime, const void *function, const void *site, const void *cfa)
{
    struct agent_frame *frame = agent_next_frame(cfa);
    frame->region = agent_new_id();
    agent_publish(frame, FRAME_LEAGUE, runtime, function, site, cfa);
    ompd_bp_teams_begin();
    return frame;
}

static void end_league(const struct agent_frame *league)
{
    ompd_bp_teams_end();
    agent_pop(league);
}

/* `caller` is the CFA of the agent's function, and `cfa` where the team's own frames end. */
static inline __attribute__((always_inline)) struct agent_frame *
begin_team(const struct agent_frame *league, const void *caller, const void *cfa)
{
    struct agent_frame *frame = agent_next_frame(caller);
    frame->id = agent_new_id();
    frame->region = league->region;
    agent_publish(frame, FRAME_TEAMS, league->runtime, league->object, league->site, cfa);
    ompd_bp_task_begin();
    return frame;
}

static void end_team(const struct agent_frame *team)
{
    ompd_bp_task_end();
    agent_pop(team);
}

/* ---- Outside a target region ---- */

struct league {
    agent_body_t body;
    void *data;
    const struct agent_frame *frame;
};

static void run_team(void *data)
{
    const struct league *league = data;
    struct agent_frame *team = begin_team(league->frame, CFA, CFA);
    league->body(league->data);
    end_team(team);
}

WRAPPER(void, GOMP_teams_reg,
        (agent_body_t body, void *data, unsigned teams, unsigned thread_limit, unsigned flags))
{
    RESOLVE(GOMP_teams_reg, body, (body, data, teams, thread_limit, flags));
    struct league league = {body, data, begin_league(runtime, body, SITE, CFA)};
    real(run_team, &league, teams, thread_limit, flags);
    end_league(league.frame);
}

/* ---- Within a target region ----

   The region's own function is the teams' too.  It makes this call before each team and once after
   the last, so the frames of the league and of a team outlast the call. */

static bool is_on_top(enum agent_frame_kind kind)
{
    return agent_self.record.top && agent_self.record.top->kind == kind;
}

WRAPPER(bool, GOMP_teams4, (unsigned lower, unsigned upper, unsigned thread_limit, bool first))
{
    RESOLVE(GOMP_teams4, NULL, (lower, upper, thread_limit, first));
    const struct agent_frame *top = agent_self.record.top;
    if (first) {
        /* An address in the caller's frame, so that its later calls lie beneath the league. */
        const char *within_caller = (const char *)CFA + 1;
        begin_league(runtime, is_on_top(FRAME_TARGET) ? top->object : NULL, SITE, within_caller);
    } else if (is_on_top(FRAME_TEAMS)) {
        end_team(top);
    }

    bool more = real(lower, upper, thread_limit, first);
    if (!is_on_top(FRAME_LEAGUE))
        return more;
    const struct agent_frame *league = agent_self.record.top;
    /* A league for which there was no memory has no frame beneath it. */
    const struct agent_frame *target = league->object ? league->outer : NULL;
    if (more)
        begin_team(league, CFA, target ? target->cfa : league->cfa);
    else
        end_league(league);
    return more;
}
