/* The teams of level 0: serial code's, a teams construct's, and a target region's on the host.

   libgomp keeps one state of level 0 for a thread.  The teams of a league borrow it in turn, and a
   target region puts it aside.  Only the agent's records tell them apart. */
#ifndef GOMPD_RUNTIME_INITIAL_TEAM_H
#define GOMPD_RUNTIME_INITIAL_TEAM_H

#include "records.h"

/* The agent's ids, which a handle keeps.  Both are 0 for serial code, and at other levels. */
struct gompd_initial_ids {
    gompd_id_t region; /* of the league or the target region */
    gompd_id_t task;
};

struct gompd_initial_team {
    const struct gompd_agent_body *record; /* NULL if the agent does not tell */
    bool is_lent;                          /* a team of a league is using its state */
    bool is_hidden;                        /* a target region has put its state aside */
};

/* Those of the innermost initial team that `region` can stand for.  Between the teams of a league,
   the region is the league's and the task the one that encountered it. */
ompd_rc_t gompd_initial_region_ids(struct gompd_space *space, const struct gompd_region *region,
                                   struct gompd_initial_ids *ids);
ompd_rc_t gompd_initial_task_ids(struct gompd_space *space, const struct gompd_region *region,
                                 struct gompd_initial_ids *ids);

/* ompd_rc_stale_handle if it has ended.  With `ids.task` 0, any team of the league will do. */
ompd_rc_t gompd_initial_team_find(struct gompd_space *space, const struct gompd_region *region,
                                  struct gompd_initial_ids ids, struct gompd_initial_team *team);

/* The one that encountered a league; unavailable for the others. */
ompd_rc_t gompd_initial_team_enclosing(struct gompd_space *space, const struct gompd_region *region,
                                       struct gompd_initial_ids ids,
                                       struct gompd_initial_ids *enclosing);

/* Unavailable where nothing proves it. */
ompd_rc_t gompd_team_generator(struct gompd_space *space, const struct gompd_region *region,
                               const struct gompd_initial_team *team,
                               ompd_team_generator_t *generator);

/* What omp_get_team_num and omp_get_num_teams give in `region`; with NULL, as a thread starts. */
ompd_rc_t gompd_league_position(struct gompd_space *space, const struct gompd_region *region,
                                const struct gompd_initial_team *team, uint64_t *number,
                                uint64_t *size);

#endif
