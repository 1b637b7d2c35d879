/* The OpenMP runtimes in the process, and which one a call would reach without the agent. */
#ifndef GOMPD_AGENT_RUNTIME_H
#define GOMPD_AGENT_RUNTIME_H

#include "loaded.h"
#include "records.h"

enum agent_entry {
#define ENTRY(name, version, pairing) E_##name,
#include "entries.def"
#undef ENTRY
    ENTRY_COUNT
};

struct agent_runtime {
    struct agent_runtime_record record;
    bool recorded;               /* otherwise calls pass straight through */
    void *entry[ENTRY_COUNT];    /* NULL where this version lacks the function */
    int (*try_lock)(void *lock); /* may fail although the lock is free */
    int (*get_level)(void);
    int (*get_num_threads)(void);
    int (*get_num_devices)(void);
};

/* ---- runtimes.c ---- */

/* The runtime that the program was linked with, which every module binds to; or NULL. */
extern struct agent_runtime *agent_linked_runtime;

/* Both bring the list up to date; the second is for use within loaded_visit. */
void agent_update_runtimes(void);
void agent_list_runtimes(struct loaded *loaded);

bool agent_has_seen_libgomp(void);
bool agent_is_runtime(const struct loaded_file *file);
/* The listed runtime that holds `address`, or NULL. */
struct agent_runtime *agent_runtime_at(const void *address);
size_t agent_count_runtimes(void);
/* The first that has `entry`, or NULL. */
struct agent_runtime *agent_any_runtime(enum agent_entry entry);
/* ENTRY_COUNT for a function that is not wrapped. */
enum agent_entry agent_entry_named(const char *name);

const char *agent_entry_name(enum agent_entry entry);
/* Changes whenever a file may have been unloaded; 0 while one may be being unloaded. */
unsigned agent_generation(void);

/* ---- resolve.c ---- */

/* The runtime for a call, never NULL and sure to have `entry`.  `body` is the function that the
   call is given, or NULL.  It also makes the thread known, if the runtime is recorded. */
struct agent_runtime *agent_resolve(enum agent_entry entry, const void *body, const void *caller,
                                    const void *cfa);

#endif
