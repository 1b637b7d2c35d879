/* One libgomp in one address space, and what has been worked out while it stays stopped. */
#ifndef GOMPD_RUNTIME_SPACE_H
#define GOMPD_RUNTIME_SPACE_H

#include "../query/map.h"
#include "../query/query.h"

/* Limits on what the target controls, each far above real use. */
enum {
    GOMPD_MAX_LEVELS = 1 << 12,
    GOMPD_MAX_TEAM_SIZE = 1 << 17,
    GOMPD_MAX_TASK_DEPTH = 1 << 17,
    GOMPD_MAX_TASKS = 1 << 24,
    GOMPD_MAX_DEPENDENCES = 1 << 26,
    GOMPD_MAX_DEPEND_ITEMS = 1 << 16,
    GOMPD_MAX_FRAMES = 1 << 20
};

/* Each kind of memo has its own keys. */
enum gompd_memo_kind {
    GOMPD_MEMO_TEAM,
    GOMPD_MEMO_RECORDS,
    GOMPD_MEMO_ACTIVITY,
    GOMPD_MEMO_STACK,
    GOMPD_MEMO_TASK_STACK,
    GOMPD_MEMO_TASK_INDEX,
    GOMPD_MEMO_ORIGIN,
    GOMPD_MEMO_WORK_SHARE,
    GOMPD_MEMO_TASK_THREADS,
    GOMPD_MEMO_TASKGROUP,
    GOMPD_MEMO_FUNCTION_CONSTRUCTS,
    GOMPD_MEMO_FILE_CONSTRUCTS,
    GOMPD_MEMO_LOSSES,
    GOMPD_MEMO_ABANDONED,
    GOMPD_MEMO_KINDS
};

/* For a kind that has one memo. */
enum { GOMPD_ONLY_KEY = 1 };

/* The first member of anything that is remembered. */
struct gompd_memo {
    struct gompd_memo *next;
    void (*clear)(struct gompd_memo *memo); /* frees what it points to; may be NULL */
};

struct gompd_space {
    struct gompd_target *target;
    struct gompd_agent *agent;     /* NULL without one */
    struct gompd_startup *startup; /* the target's OMP_* settings, once read */
    size_t holds;

    /* Until the outermost hold ends. */
    struct gompd_map memo_index[GOMPD_MEMO_KINDS];
    struct gompd_memo *memos;
    struct {
        ompd_addr_t team;
        ompd_addr_t primary;
        uint64_t level;
    } last_active; /* a team's members tend to be asked about in a row */

    /* For good: neither a worker's owner nor libgomp's code changes. */
    struct gompd_map owners;
    ompd_addr_t main_state; /* the main thread's gomp_thread, once it is seen with a pool */
    struct gompd_map call_roles;
    struct gompd_map thread_starts; /* return addresses in a worker's start function */
    ompd_addr_t module_start;
    ompd_addr_t module_end;
    ompd_addr_t agent_start;
    ompd_addr_t agent_end;
};

ompd_rc_t gompd_space_open(struct gompd_space *space, ompd_address_space_context_t *context,
                           const char *module, char why[GOMPD_SENTENCE_SIZE]);
void gompd_space_close(struct gompd_space *space);

/* As gompd_target_hold and gompd_target_release. */
void gompd_space_hold(struct gompd_space *space, bool bulk);
void gompd_space_release(struct gompd_space *space, bool bulk);

/* Gives the memo of this kind and key in `*out`.  On first use it is `size` zeroed bytes, which
   `build` fills from `input`. */
struct gompd_memo_type {
    enum gompd_memo_kind kind;
    size_t size;
    ompd_rc_t (*build)(struct gompd_space *space, const void *input, void *memo);
    void (*clear)(struct gompd_memo *memo);
};

ompd_rc_t gompd_memo(struct gompd_space *space, const struct gompd_memo_type *type, uint64_t key,
                     const void *input, void *out);

/* Reads the listed {field, base, &value} slots. */
#define READ(space, ...)                                                                           \
    gompd_get_values((space)->target, (const struct gompd_slot[]){__VA_ARGS__},                    \
                     COUNT_OF(((const struct gompd_slot[]){__VA_ARGS__})))

/* For a step whose answer the caller can do without: only a lack of memory ends the call. */
#define ATTEMPT(call)                                                                              \
    do {                                                                                           \
        if ((call) == ompd_rc_nomem)                                                               \
            return ompd_rc_nomem;                                                                  \
    } while (0)

#endif
