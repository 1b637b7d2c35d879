/* Who a team's members are, and whether they still exist. */
#ifndef GOMPD_RUNTIME_MEMBER_H
#define GOMPD_RUNTIME_MEMBER_H

#include "region.h"

struct gompd_member {
    gompd_presence_t presence;
    /* The rest is for a member that is present. */
    struct gompd_thread thread;
    bool is_hidden; /* a target region on the host, or a damaged inner team, hides its place */
};

static inline bool gompd_member_is_gone(gompd_presence_t presence)
{
    return presence == gompd_member_exited || presence == gompd_member_lost_in_fork;
}

ompd_rc_t gompd_member_read(struct gompd_space *space, const struct gompd_region *region,
                            const struct gompd_team *team, uint64_t number,
                            struct gompd_member *member);

/* Where a member stands in this region, whatever regions it has started since. */
ompd_rc_t gompd_member_position(struct gompd_space *space, const struct gompd_region *region,
                                const struct gompd_member *member, struct gompd_position *position);

/* The workers that are numbered from `first` to before `end`, as far as the team has them. */
struct gompd_workers {
    uint64_t first;
    uint64_t end;
};

#define GOMPD_ALL_WORKERS ((struct gompd_workers){1, UINT64_MAX})

/* The region's body, as those workers' stacks show it; or 0. */
ompd_rc_t gompd_workers_function(struct gompd_space *space, const struct gompd_region *region,
                                 struct gompd_workers workers, ompd_addr_t *function);

/* Whether the team is forming or disbanding, so that its counts prove nothing. */
ompd_rc_t gompd_team_in_transition(struct gompd_space *space, const struct gompd_region *region,
                                   const struct gompd_team *team, bool *in_transition);

#endif
