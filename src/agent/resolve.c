/* Which runtime a call is for.  With one linked into the program, that one.  Otherwise each
   module may have its own, as Python wheels do. */
#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "agent.h"

/* ---- Modules ---- */

enum { CACHED_MODULES = 256 };

struct module {
    unsigned generation;
    uintptr_t start;
    uintptr_t end;
    struct agent_runtime *runtime; /* NULL if it calls none */
    uint8_t imports[(ENTRY_COUNT + 7) / 8];
};

/* Those of the current generation come first.  Once it is full, each is replaced in turn.  Only
   loaded_visit's caller writes, and `changes` is odd while it does. */
static struct {
    unsigned changes;
    struct module module;
} modules[CACHED_MODULES];

struct question {
    const void *address;
    bool knows_global;
    const void *global; /* a function of the runtime in the global scope, if there is one */
    bool needs_global;
    bool calls_openmp;
    struct module module;
};

static bool find_cached(const void *address, struct module *module)
{
    unsigned generation = agent_generation();
    for (size_t i = 0; generation && i < CACHED_MODULES; i++) {
        unsigned changes = __atomic_load_n(&modules[i].changes, __ATOMIC_ACQUIRE);
        const struct module *cached = &modules[i].module;
        if (cached->generation != generation)
            break;
        if ((uintptr_t)address >= cached->start && (uintptr_t)address < cached->end) {
            *module = *cached;
            __atomic_thread_fence(__ATOMIC_ACQUIRE);
            return changes % 2 == 0 && agent_generation() == generation
                   && __atomic_load_n(&modules[i].changes, __ATOMIC_RELAXED) == changes;
        }
    }
    return false;
}

static void cache(struct module module)
{
    static size_t replaced;
    module.generation = agent_generation();
    if (!module.generation)
        return;
    size_t i = 0;
    for (; i < CACHED_MODULES && modules[i].module.generation == module.generation; i++)
        if (modules[i].module.start == module.start)
            return;
    if (i == CACHED_MODULES)
        i = replaced++ % CACHED_MODULES;
    __atomic_fetch_add(&modules[i].changes, 1, __ATOMIC_RELAXED);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    modules[i].module = module;
    __atomic_fetch_add(&modules[i].changes, 1, __ATOMIC_RELEASE);
}

static void note_import(const struct loaded_import *import, void *data)
{
    struct question *question = data;
    if (strncmp(import->name, "GOMP_", 5) != 0 && strncmp(import->name, "omp_", 4) != 0)
        return;
    question->calls_openmp = true;
    enum agent_entry entry = agent_entry_named(import->name);
    if (entry < ENTRY_COUNT)
        question->module.imports[entry / 8] |= 1u << (entry % 8);
    else if (!question->module.runtime)
        question->module.runtime = agent_runtime_at(import->bound);
}

/* The best evidence is where the loader has bound the functions that the agent does not wrap.
   Failing that, search as the loader would. */
static void examine(struct loaded *loaded, void *data)
{
    struct question *question = data;
    agent_list_runtimes(loaded);
    struct loaded_file *file = loaded_at(loaded, question->address);
    if (!file)
        return;
    struct module *module = &question->module;
    *module = (struct module){.start = file->start, .end = file->end};

    /* A runtime is the caller when a body that it runs makes a tail call. */
    module->runtime = agent_runtime_at(question->address);
    if (module->runtime)
        memset(module->imports, 0xff, sizeof module->imports);
    else
        loaded_for_each_import(file, note_import, question);

    if (!module->runtime && question->calls_openmp && agent_count_runtimes() == 1)
        module->runtime = agent_any_runtime(E_GOMP_barrier);
    if (!module->runtime && question->calls_openmp) {
        question->needs_global = !question->knows_global && agent_count_runtimes() > 1;
        if (question->needs_global)
            return;
        module->runtime = agent_runtime_at(question->global);
    }
    if (!module->runtime && question->calls_openmp) {
        file = loaded_search(loaded, loaded_root(loaded, file), agent_is_runtime);
        module->runtime = file ? agent_runtime_at((void *)file->start) : NULL;
    }
    cache(*module);
}

/* Only the loader knows what was opened with RTLD_GLOBAL.  Asking waits for any dlopen, whose
   constructor may be running this thread's region, so a region makes do with the last answer. */
static const void *global_runtime(void)
{
    static const void *last;
    if (!agent_self.member.region) {
        const void *found = dlsym(RTLD_NEXT, "omp_get_level");
        if (!found)
            dlerror();
        __atomic_store_n(&last, found, __ATOMIC_RELAXED);
    }
    return __atomic_load_n(&last, __ATOMIC_RELAXED);
}

/* The runtime of the module that holds `address`, if that module calls `entry`. */
static struct agent_runtime *runtime_of(const void *address, enum agent_entry entry)
{
    struct question question = {.address = address};
    if (!find_cached(address, &question.module)) {
        int saved_errno = errno;
        question.module = (struct module){0};
        loaded_visit(examine, &question);
        if (question.needs_global) {
            question.global = global_runtime();
            question.knows_global = true;
            loaded_visit(examine, &question);
        }
        agent_announce();
        errno = saved_errno;
    }
    bool imports = question.module.imports[entry / 8] & (1u << (entry % 8));
    return imports ? question.module.runtime : NULL;
}

/* ---- Constructs that one call opens and another closes ---- */

enum { LOOP = 1, TASKGROUP, SECTION };

static const signed char pairings[ENTRY_COUNT] = {
#define PLAIN 0
#define OPENS(construct) (construct)
#define CLOSES(construct) (-(construct))
#define ENTRY(name, version, pairing) pairing,
#include "entries.def"
#undef ENTRY
};

enum { MAX_OPEN = 8 }; /* the outermost are forgotten */

static THREAD_LOCAL struct {
    size_t count;
    struct open_construct {
        struct agent_runtime *runtime;
        const void *cfa;
        int construct;
    } items[MAX_OPEN];
} open_constructs;

static void open_construct(int construct, struct agent_runtime *runtime, const void *cfa)
{
    struct open_construct *items = open_constructs.items;
    if (open_constructs.count == MAX_OPEN)
        memmove(items, items + 1, --open_constructs.count * sizeof *items);
    items[open_constructs.count++] = (struct open_construct){runtime, cfa, construct};
}

/* A closing call from deeper in the stack is not a tail call, and belongs to another construct:
   the loop of a combined parallel loop, which no call opens. */
static struct agent_runtime *close_construct(int construct, const void *cfa)
{
    if (open_constructs.count == 0)
        return NULL;
    const struct open_construct *last = &open_constructs.items[open_constructs.count - 1];
    if (last->construct != construct || (uintptr_t)cfa < (uintptr_t)last->cfa)
        return NULL;
    open_constructs.count--;
    return last->runtime;
}

/* ---- The choice ---- */

static bool serves(const struct agent_runtime *runtime, enum agent_entry entry)
{
    return runtime && runtime->record.kind != AGENT_RUNTIME_UNLOADED && runtime->entry[entry];
}

static struct agent_runtime *choose(enum agent_entry entry, const void *body, const void *caller,
                                    const void *cfa)
{
    struct agent_runtime *runtime = NULL;
    if (pairings[entry] < 0)
        runtime = close_construct(-pairings[entry], cfa);
    if (!serves(runtime, entry) && body)
        runtime = runtime_of(body, entry);
    if (!serves(runtime, entry))
        runtime = runtime_of(caller, entry);
    if (!serves(runtime, entry) && agent_self.record.top)
        runtime = agent_self.record.top->runtime;
    if (!serves(runtime, entry)) {
        runtime = agent_any_runtime(entry);
        if (!runtime) {
            agent_update_runtimes();
            agent_announce();
            runtime = agent_any_runtime(entry);
        }
    }
    if (!runtime)
        agent_fail("no OpenMP runtime in this process defines", agent_entry_name(entry));
    if (pairings[entry] > 0)
        open_construct(pairings[entry], runtime, cfa);
    return runtime;
}

struct agent_runtime *agent_resolve(enum agent_entry entry, const void *body, const void *caller,
                                    const void *cfa)
{
    struct agent_runtime *runtime = __atomic_load_n(&agent_linked_runtime, __ATOMIC_ACQUIRE);
    if (!serves(runtime, entry)) {
        runtime = choose(entry, body, caller, cfa);
        /* That may have started the agent, ahead of its constructor. */
        if (serves(agent_linked_runtime, entry))
            runtime = agent_linked_runtime;
    }
    if (runtime->recorded)
        agent_use_runtime(runtime);
    return runtime;
}
