/* The list of runtimes, kept true across dlopen and dlclose. */
#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "agent.h"

static const struct {
    const char *name;
    const char *version;
} entries[ENTRY_COUNT] = {
#define ENTRY(name, version, pairing) {#name, version},
#include "entries.def"
#undef ENTRY
};

struct agent_runtime *agent_linked_runtime;

static bool seen_libgomp;
static bool seen_unloadable;
static unsigned generation = 1;
static unsigned closing; /* calls of dlclose in progress */

/* Records are reused but never freed, so the list can be walked without a lock. */
static struct agent_runtime *first(void)
{
    return __atomic_load_n(&agent_process.runtimes, __ATOMIC_ACQUIRE);
}

static struct agent_runtime *next(const struct agent_runtime *runtime)
{
    return __atomic_load_n(&runtime->record.next, __ATOMIC_ACQUIRE);
}

static bool is_loaded(const struct agent_runtime *runtime)
{
    return runtime->record.kind != AGENT_RUNTIME_UNLOADED;
}

const char *agent_entry_name(enum agent_entry entry)
{
    return entries[entry].name;
}

enum agent_entry agent_entry_named(const char *name)
{
    enum agent_entry entry = 0;
    while (entry < ENTRY_COUNT && strcmp(entries[entry].name, name) != 0)
        entry++;
    return entry;
}

/* A tracing library may define the first too.  The agent has neither as a default version. */
bool agent_is_runtime(const struct loaded_file *file)
{
    return loaded_find(file, "GOMP_barrier", NULL) && loaded_find(file, "omp_get_level", NULL);
}

struct agent_runtime *agent_runtime_at(const void *address)
{
    for (struct agent_runtime *runtime = first(); runtime; runtime = next(runtime))
        if (is_loaded(runtime) && (uintptr_t)address >= runtime->record.start
            && (uintptr_t)address < runtime->record.end)
            return runtime;
    return NULL;
}

size_t agent_count_runtimes(void)
{
    size_t count = 0;
    for (struct agent_runtime *runtime = first(); runtime; runtime = next(runtime))
        count += is_loaded(runtime);
    return count;
}

struct agent_runtime *agent_any_runtime(enum agent_entry entry)
{
    for (struct agent_runtime *runtime = first(); runtime; runtime = next(runtime))
        if (is_loaded(runtime) && runtime->entry[entry])
            return runtime;
    return NULL;
}

bool agent_has_seen_libgomp(void)
{
    return __atomic_load_n(&seen_libgomp, __ATOMIC_RELAXED);
}

static struct agent_runtime *unused_record(void)
{
    static struct agent_runtime usual;
    struct agent_runtime **link = &agent_process.runtimes;
    for (struct agent_runtime *runtime = first(); runtime; runtime = next(runtime)) {
        if (!is_loaded(runtime))
            return runtime;
        link = &runtime->record.next;
    }
    struct agent_runtime *runtime = agent_process.runtimes ? agent_map(sizeof *runtime) : &usual;
    static unsigned count;
    runtime->record.bit = 1u << (count++ % 32);
    __atomic_store_n(link, runtime, __ATOMIC_RELEASE);
    return runtime;
}

static int decline_lock(void *lock)
{
    (void)lock;
    return 0;
}

/* Takes each function from the first file, of `from` to `file`, that has it. */
static struct agent_runtime *add_runtime(const struct loaded_file *from,
                                         const struct loaded_file *file)
{
    struct agent_runtime *runtime = unused_record();
    for (size_t i = 0; i < ENTRY_COUNT; i++) {
        runtime->entry[i] = NULL;
        for (const struct loaded_file *next = from; next <= file && !runtime->entry[i]; next++)
            runtime->entry[i] = loaded_find(next, entries[i].name, entries[i].version);
    }
    /* Another preloaded library that wraps omp_set_lock must still see each call. */
    bool is_own = runtime->entry[E_omp_set_lock] == loaded_find(file, "omp_set_lock", NULL);
    runtime->try_lock = is_own ? loaded_find(file, "omp_test_lock", NULL) : (void *)decline_lock;
    runtime->get_level = loaded_find(file, "omp_get_level", NULL);
    runtime->get_num_threads = loaded_find(file, "omp_get_num_threads", NULL);
    runtime->get_num_devices = loaded_find(file, "omp_get_num_devices", NULL);

    bool is_libgomp = loaded_find(file, "GOMP_PLUGIN_fatal", NULL);
    runtime->recorded = is_libgomp && agent_process.mode != AGENT_DISABLED;
    runtime->record.start = file->start;
    runtime->record.end = file->end;
    __atomic_store_n(&runtime->record.kind,
                     is_libgomp ? AGENT_RUNTIME_LIBGOMP : AGENT_RUNTIME_OTHER, __ATOMIC_RELEASE);
    if (is_libgomp)
        __atomic_store_n(&seen_libgomp, true, __ATOMIC_RELAXED);
    return runtime;
}

static bool is_current(const struct agent_runtime *runtime, const struct loaded *loaded)
{
    const struct loaded_file *file = loaded_at(loaded, (void *)runtime->record.start);
    return file && file->start == runtime->record.start && file->end == runtime->record.end
           && loaded_find(file, "omp_get_level", NULL) == (void *)runtime->get_level;
}

/* Files are loaded in the order of the global search, so one that precedes any of the program's
   own dependencies was preloaded. */
static bool was_loaded_at_start(struct loaded *loaded, struct loaded_file *file)
{
    for (; file < loaded->files + loaded->count; file++)
        if (loaded_root(loaded, file) == loaded->files)
            return true;
    return false;
}

void agent_list_runtimes(struct loaded *loaded)
{
    bool first_time = agent_process.mode == AGENT_NOT_STARTED;
    if (first_time)
        agent_start(loaded);
    for (struct agent_runtime *runtime = first(); runtime; runtime = next(runtime))
        if (loaded->has_lost && is_loaded(runtime) && !is_current(runtime, loaded))
            runtime->record.kind = AGENT_RUNTIME_UNLOADED;
    loaded->has_lost = false;

    struct loaded_file *end = loaded->files + loaded->count;
    struct loaded_file *file = end;
    while (file > loaded->files && file[-1].is_new)
        (--file)->is_new = false;
    struct loaded_file *own = first_time ? loaded_at(loaded, &agent_process) : NULL;
    for (; file < end; file++) {
        if (!agent_is_runtime(file) || agent_runtime_at((void *)file->start))
            continue;
        if (first_time && !agent_linked_runtime && file > own
            && was_loaded_at_start(loaded, file)) {
            /* Whatever else was preloaded still sees the calls. */
            __atomic_store_n(&agent_linked_runtime, add_runtime(own + 1, file), __ATOMIC_RELEASE);
        } else {
            add_runtime(file, file);
            __atomic_store_n(&seen_unloadable, true, __ATOMIC_RELAXED);
        }
    }
}

/* ---- Unloading ---- */

unsigned agent_generation(void)
{
    if (__atomic_load_n(&closing, __ATOMIC_ACQUIRE))
        return 0;
    return __atomic_load_n(&generation, __ATOMIC_ACQUIRE);
}

static void relist(struct loaded *loaded, void *unused)
{
    (void)unused;
    agent_list_runtimes(loaded);
}

void agent_update_runtimes(void)
{
    loaded_visit(relist, NULL);
}

/* Another file may come to lie where this one was. */
EXPORT int dlclose(void *handle)
{
    static int (*found)(void *);
    int (*real)(void *) = __atomic_load_n(&found, __ATOMIC_RELAXED);
    if (!real) {
        real = dlsym(RTLD_NEXT, "dlclose");
        __atomic_store_n(&found, real, __ATOMIC_RELAXED);
    }

    __atomic_fetch_add(&closing, 1, __ATOMIC_SEQ_CST);
    int status = real(handle);
    int saved_errno = errno;
    if (__atomic_load_n(&seen_unloadable, __ATOMIC_RELAXED))
        agent_update_runtimes();
    __atomic_fetch_add(&generation, 1, __ATOMIC_SEQ_CST);
    __atomic_fetch_sub(&closing, 1, __ATOMIC_SEQ_CST);
    errno = saved_errno;
    return status;
}
