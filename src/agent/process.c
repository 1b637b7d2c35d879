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
#include "jumps.h"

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

/* The standard allows either case, and white space around a value. */
static bool is_set_to(const char *variable, const char *wanted)
{
    const char *value = getenv(variable);
    char word[16];
    char rest;
    return value && sscanf(value, "%15s %c", word, &rest) == 1 && strcasecmp(word, wanted) == 0;
}

static enum agent_mode mode_from_environment(void)
{
    if (is_set_to("OMP_DEBUG", "disabled"))
        return AGENT_DISABLED;
    return is_set_to("OMP_DEBUG", "enabled") ? AGENT_DEBUG_ENABLED : AGENT_RECORDING;
}

void agent_start(struct loaded *loaded)
{
    agent_find_jumps(loaded, NULL);
    const struct loaded_file *own = loaded_at(loaded, &agent_process);
    agent_process.module_start = own->start;
    agent_process.module_end = own->end;
    agent_process.thread_offset = (uintptr_t)&agent_self.record - (uintptr_t)pthread_self();
    agent_process.thunks = agent_thunks;
    agent_process.thunk_count = AGENT_THUNKS;
    agent_process.constructs = agent_constructs;
    agent_process.disowned = agent_disowned;
    agent_process.skips_tasks = is_set_to("GOMPD_AGENT_TASKS", "off");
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

/* libompd lies beside the agent, or one directory up where it is installed, wherever the package
   is.  The configured directory serves an agent that was copied alone. */
static const char **find_libompd(void)
{
    static char near[PATH_MAX + sizeof "/libompd.so.1"];
    static const char *locations[3];
    size_t count = 0;
    static const char *const names[] = {"libompd.so", "libompd.so.1"};
    const char *slash = strrchr(own_directory, '/');
    bool is_installed = slash && strcmp(slash, "/gompd") == 0;
    for (int up = 0; up <= is_installed; up++) {
        int length = up ? slash - own_directory : PATH_MAX - 1;
        for (size_t i = 0; i < sizeof names / sizeof *names && count == 0; i++) {
            snprintf(near, sizeof near, "%.*s/%s", length, own_directory, names[i]);
            if (access(near, R_OK) == 0)
                locations[count++] = near;
        }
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
