/* The handles that the tool holds, and what every entry point does first. */
#ifndef GOMPD_API_HANDLES_H
#define GOMPD_API_HANDLES_H

#include "../runtime/initial_team.h"
#include "../runtime/member.h"
#include "../runtime/task.h"

/* Lives until the last handle made from it is released, so that those are stale, not dangling. */
struct _ompd_aspace_handle {
    struct gompd_space space;
    size_t references;
    size_t freezes;
    bool released;
};

/* Each of these starts with its owner. */

struct _ompd_thread_handle {
    ompd_address_space_handle_t *owner;
    struct gompd_native native;
    ompd_addr_t team; /* the outermost one, if it was a worker in it; or 0 */
};

struct _ompd_parallel_handle {
    ompd_address_space_handle_t *owner;
    struct gompd_region region;
    gompd_id_t unique_id; /* the agent's, or 0; at level 0, a league's or a target region's */
    gompd_lwp_t primary;  /* see gompd_check_parallel_handle */
};

struct _ompd_task_handle {
    ompd_address_space_handle_t *owner;
    struct gompd_task task;
    struct gompd_native found_on;     /* the thread to look at first; zero if none */
    struct gompd_initial_ids initial; /* for a task of level 0 */
    gompd_lwp_t primary;
};

/* Checks an entry point's address space, and that its arguments are good. */
ompd_rc_t gompd_admit(const ompd_address_space_handle_t *owner, bool arguments_good);
struct gompd_space *gompd_enter(ompd_address_space_handle_t *owner);
void gompd_leave(struct gompd_space **space);

/* Begins an entry point: declares `space`, held until the function returns. */
#define ENTER_SPACE(owner, arguments_good)                                                         \
    TRY(gompd_admit(owner, arguments_good));                                                       \
    struct gompd_space *space __attribute__((cleanup(gompd_leave), unused)) = gompd_enter(owner)

#define ENTER(handle, arguments_good) ENTER_SPACE((handle) ? (handle)->owner : NULL, arguments_good)

/* Each also gives ompd_rc_stale_handle for what has ended.  ENTER_THREAD declares `thread`. */
#define ENTER_THREAD(handle, arguments_good)                                                       \
    ENTER(handle, arguments_good);                                                                 \
    struct gompd_thread thread;                                                                    \
    TRY(gompd_thread_of(handle, &thread))

#define ENTER_REGION(handle, arguments_good)                                                       \
    ENTER(handle, arguments_good);                                                                 \
    TRY(gompd_check_parallel_handle(handle))

#define ENTER_TASK(handle, arguments_good)                                                         \
    ENTER(handle, arguments_good);                                                                 \
    TRY(gompd_check_task_handle(handle))

ompd_rc_t gompd_new_thread_handle(ompd_address_space_handle_t *owner,
                                  const struct gompd_thread *thread, ompd_thread_handle_t **handle);
ompd_rc_t gompd_thread_of(const ompd_thread_handle_t *handle, struct gompd_thread *thread);
/* A region's primary thread may have ended, and its memory be gone.  So a handle has its LWP, to
   check first; or 0 for the main thread, and for one that was gone from the start. */
ompd_rc_t gompd_check_parallel_handle(const ompd_parallel_handle_t *handle);
ompd_rc_t gompd_check_task_handle(const ompd_task_handle_t *handle);
/* All zero above level 0. */
ompd_rc_t gompd_initial_team_of_region(const ompd_parallel_handle_t *handle,
                                       struct gompd_initial_team *team);
ompd_rc_t gompd_initial_team_of_task(const ompd_task_handle_t *handle,
                                     struct gompd_initial_team *team);
/* ompd_rc_bad_input if the team has no such number. */
ompd_rc_t gompd_member_of(const ompd_parallel_handle_t *handle, int number,
                          struct gompd_member *member);

/* For a handle that is lent to a visitor, or is yet to be copied. */
ompd_rc_t gompd_parallel_handle_init(ompd_parallel_handle_t *handle,
                                     ompd_address_space_handle_t *owner,
                                     const struct gompd_region *region);

ompd_rc_t gompd_task_handle_init(ompd_task_handle_t *handle, ompd_address_space_handle_t *owner,
                                 const struct gompd_task *task);

/* A copy of a thread, parallel or task handle, for the tool to release. */
ompd_rc_t gompd_new_handle(const void *model, size_t size, void *out);
ompd_rc_t gompd_new_parallel_handle(ompd_address_space_handle_t *owner,
                                    const struct gompd_region *region,
                                    ompd_parallel_handle_t **handle);
ompd_rc_t gompd_release_handle(void *handle);
/* Drops one reference, and closes the address space with the last. */
void gompd_unref(ompd_address_space_handle_t *owner);

/* What a handle stands for; all zero for a NULL handle. */
struct gompd_identity {
    const ompd_address_space_handle_t *owner;
    uint64_t major;
    uint64_t minor;
};

ompd_rc_t gompd_compare(struct gompd_identity first, struct gompd_identity second, int *order);

/* Whether the tool's size-prefixed struct has room for anything. */
#define HAS_ROOM(info) ((info) && (info)->size > sizeof(ompd_size_t))
/* Copies as much of a size-prefixed struct as both sides have, the size itself aside. */
void gompd_fill(void *to, const void *from);

#endif
