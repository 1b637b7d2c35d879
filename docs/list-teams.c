/* An OMPD client that lists the teams of a process: see writing-a-tool.md.
   It reads without stopping the process, so use it on one that hangs. */
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <gompd.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The tool defines this type; the library only hands it back. */
struct _ompd_aspace_cont {
    int memory;
    Dwfl *modules;
};

static ompd_rc_t alloc_memory(ompd_size_t size, void **block)
{
    *block = malloc(size);
    return *block ? ompd_rc_ok : ompd_rc_nomem;
}

static ompd_rc_t free_memory(void *block)
{
    free(block);
    return ompd_rc_ok;
}

/* The target is taken to have this program's type sizes and byte order. */
static ompd_rc_t sizeof_type(ompd_address_space_context_t *target, ompd_device_type_sizes_t *sizes)
{
    (void)target;
    *sizes = (ompd_device_type_sizes_t){
        sizeof(char), sizeof(short), sizeof(int), sizeof(long), sizeof(long long), sizeof(void *),
    };
    return ompd_rc_ok;
}

static ompd_rc_t convert(ompd_address_space_context_t *target, const void *input, ompd_size_t unit,
                         ompd_size_t count, void *output)
{
    (void)target;
    memmove(output, input, unit * count);
    return ompd_rc_ok;
}

static ompd_rc_t read_memory(ompd_address_space_context_t *target, ompd_thread_context_t *thread,
                             const ompd_address_t *from, ompd_size_t size, void *buffer)
{
    (void)thread;
    ssize_t length = pread(target->memory, buffer, size, (off_t)from->address);
    return length == (ssize_t)size ? ompd_rc_ok : ompd_rc_error;
}

static ompd_rc_t read_string(ompd_address_space_context_t *target, ompd_thread_context_t *thread,
                             const ompd_address_t *from, ompd_size_t size, void *buffer)
{
    (void)thread;
    ssize_t length = pread(target->memory, buffer, size, (off_t)from->address);
    if (length > 0 && memchr(buffer, '\0', length))
        return ompd_rc_ok;
    return length == (ssize_t)size ? ompd_rc_incomplete : ompd_rc_error;
}

struct search {
    const char *name;
    GElf_Addr address;
};

static int search_module(Dwfl_Module *module, void **userdata, const char *path, Dwarf_Addr start,
                         void *data)
{
    (void)userdata, (void)path, (void)start;
    struct search *search = data;
    for (int i = dwfl_module_getsymtab(module) - 1; i > 0; i--) {
        GElf_Sym symbol;
        const char *name =
            dwfl_module_getsym_info(module, i, &symbol, &search->address, NULL, NULL, NULL);
        if (name && symbol.st_shndx != SHN_UNDEF && strcmp(name, search->name) == 0)
            return DWARF_CB_ABORT;
    }
    return DWARF_CB_OK;
}

static ompd_rc_t look_up(ompd_address_space_context_t *target, ompd_thread_context_t *thread,
                         const char *name, ompd_address_t *result, const char *preferred_file)
{
    (void)thread, (void)preferred_file;
    struct search search = {.name = name};
    if (dwfl_getmodules(target->modules, search_module, &search, 0) <= 0)
        return ompd_rc_error;
    *result = (ompd_address_t){OMPD_SEGMENT_UNSPECIFIED, search.address};
    return ompd_rc_ok;
}

static const ompd_callbacks_t callbacks = {
    .alloc_memory = alloc_memory,
    .free_memory = free_memory,
    .sizeof_type = sizeof_type,
    .symbol_addr_lookup = look_up,
    .read_memory = read_memory,
    .read_string = read_string,
    .device_to_host = convert,
    .host_to_device = convert,
};

static int print_member(const gompd_member_info_t *member, ompd_thread_handle_t *thread, void *data)
{
    (void)data;
    if (thread)
        printf("  thread %" PRId64 " is LWP %" PRIu64 "\n", member->thread_num, member->lwp);
    else
        printf("  thread %" PRId64 " is missing\n", member->thread_num);
    return 0;
}

static int print_team(ompd_parallel_handle_t *region, void *data)
{
    ompd_rc_t *rc = data;
    gompd_region_info_t info = {.size = sizeof info};
    *rc = gompd_get_region_info(region, &info);
    if (*rc == ompd_rc_ok && info.level > 0) {
        printf("level %" PRId64 ": team of %" PRId64 "\n", info.level, info.team_size);
        *rc = gompd_for_each_member(region, print_member, NULL);
    }
    return *rc != ompd_rc_ok;
}

static int list_teams(ompd_address_space_context_t *target)
{
    ompd_address_space_handle_t *process;
    if (ompd_process_initialize(target, &process) != ompd_rc_ok) {
        const char *why = NULL;
        gompd_explain_incompatible(target, NULL, &why);
        fprintf(stderr, "%s\n", why ? why : "The process cannot be read.");
        free((void *)why);
        return 1;
    }
    ompd_rc_t team_rc = ompd_rc_ok;
    ompd_rc_t rc = gompd_for_each_region(process, print_team, &team_rc);
    ompd_rel_address_space_handle(process);
    if (rc == ompd_rc_ok && team_rc == ompd_rc_ok)
        return 0;
    fprintf(stderr, "The list is incomplete.\n");
    return 1;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "Usage: list-teams PID\n");
        return 64;
    }
    int pid = atoi(argv[1]);
    char path[sizeof "/proc/-2147483648/mem"];
    snprintf(path, sizeof path, "/proc/%d/mem", pid);

    static const Dwfl_Callbacks find_files = {
        .find_elf = dwfl_linux_proc_find_elf,
        .find_debuginfo = dwfl_build_id_find_debuginfo,
    };
    ompd_address_space_context_t target = {.modules = dwfl_begin(&find_files)};
    target.memory = open(path, O_RDONLY);
    if (target.memory < 0 || !target.modules || dwfl_linux_proc_report(target.modules, pid) != 0
        || dwfl_report_end(target.modules, NULL, NULL) != 0) {
        perror(path);
        return 1;
    }

    int status = ompd_initialize(202011, &callbacks) == ompd_rc_ok ? list_teams(&target) : 1;
    ompd_finalize();
    dwfl_end(target.modules);
    close(target.memory);
    return status;
}
