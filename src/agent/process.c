/* The descriptor, and what a debugger needs to find libompd. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "agent.h"

#define TYPE(id, type) EXPORT const uint64_t gompd_query_size_##type = sizeof(struct type);
#define FIELD(id, type, member, flags)                                                             \
    EXPORT const uint64_t gompd_query_address_##type##_##member = offsetof(struct type, member);   \
    EXPORT const uint64_t gompd_query_size_##type##_##member =                                     \
        sizeof(__typeof__(((struct type *)NULL)->member));
#include "libompd/query/agent-fields.def"
#undef TYPE
#undef FIELD

/* Aligned so that nothing that is often written shares its cache lines. */
_Alignas(CACHE_LINE) struct agent_descriptor agent_process = {.magic = AGENT_MAGIC,
                                                              .version = AGENT_VERSION};
EXPORT extern struct agent_descriptor gompd_agent __attribute__((alias("agent_process")));

EXPORT const char **ompd_dll_locations;

static char own_directory[PATH_MAX];

static enum agent_mode mode_from_environment(void)
{
    const char *value = getenv("OMP_DEBUG");
    char word[16];
    char rest;
    /* The standard allows either case, and white space around the value. */
    if (!value || sscanf(value, "%15s %c", word, &rest) != 1)
        return AGENT_RECORDING;
    if (strcasecmp(word, "disabled") == 0)
        return AGENT_DISABLED;
    return strcasecmp(word, "enabled") == 0 ? AGENT_DEBUG_ENABLED : AGENT_RECORDING;
}

void agent_start(const struct loaded *loaded)
{
    const struct loaded_file *own = loaded_at(loaded, &agent_process);
    agent_process.module_start = own->start;
    agent_process.module_end = own->end;
    agent_process.thread_offset = (uintptr_t)&agent_self.record - (uintptr_t)pthread_self();
    agent_process.thunks = agent_thunks;
    agent_process.thunk_count = AGENT_THUNKS;
    agent_process.constructs = agent_constructs;
    agent_process.disowned = agent_disowned;
    PUBLISH();
    agent_process.mode = mode_from_environment();

    /* Now, since the path may be relative and the program may change its directory. */
    if (realpath(own->path, own_directory))
        *strrchr(own_directory, '/') = '\0';
    else
        own_directory[0] = '\0';
}

static bool is_traced(void)
{
    static const char label[] = "\nTracerPid:\t";
    char status[512];
    int file = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t size = read(file, status, sizeof status - 1);
    close(file);
    status[size > 0 ? size : 0] = '\0';
    const char *line = strstr(status, label);
    return line && line[strlen(label)] != '0';
}

/* libompd lies beside the agent, wherever the package is.  The configured directory serves an
   agent that was copied alone. */
static const char **find_libompd(void)
{
    static char beside[PATH_MAX + sizeof "/libompd.so.1"];
    static const char *locations[3];
    size_t count = 0;
    static const char *const names[] = {"libompd.so", "libompd.so.1"};
    for (size_t i = 0; i < sizeof names / sizeof *names && count == 0; i++) {
        snprintf(beside, sizeof beside, "%s/%s", own_directory, names[i]);
        if (access(beside, R_OK) == 0)
            locations[count++] = beside;
    }
    locations[count] = GOMPD_LIBDIR "/libompd.so.1";
    return locations;
}

void agent_announce(void)
{
    static bool announced;
    if (!agent_has_seen_libgomp() || __atomic_exchange_n(&announced, true, __ATOMIC_RELAXED))
        return;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    if (agent_process.mode == AGENT_DEBUG_ENABLED || is_traced())
        agent_process.hold_workers = 1;
    pthread_setcancelstate(cancel_state, NULL);
    __atomic_store_n(&ompd_dll_locations, find_libompd(), __ATOMIC_RELEASE);
    ompd_dll_locations_valid();
}

/* Other constructors run earlier and may use OpenMP, so agent_resolve does not rely on this. */
__attribute__((constructor)) static void start_process(void)
{
    int saved_errno = errno;
    agent_update_runtimes();
    agent_announce();
    errno = saved_errno;
}
