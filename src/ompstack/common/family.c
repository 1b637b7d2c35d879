/* SPDX-License-Identifier: MIT */
#include "family.h"

#include <dirent.h>
#include <string.h>
#include <unistd.h>

#include "target/process/rank.h"
#include "util/map.h"

/* ---- Finding descendants ---- */

struct kinship {
    pid_t parent;
    pid_t child;
};

struct search {
    numbers_t found;
    struct map seen;
    VECTOR(struct kinship) everyone; /* only where the kernel keeps no lists of children */
};

static void list_everyone(struct search *search)
{
    DIR *proc = opendir("/proc");
    for (const struct dirent *entry; proc && (entry = readdir(proc));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        struct proc_status status;
        if (pid > 0 && proc_read_status(pid, pid, &status))
            VECTOR_ADD(search->everyone, (struct kinship){status.parent, pid});
    }
    if (proc)
        closedir(proc);
}

static void add_child(struct search *search, pid_t child)
{
    if (map_add(&search->seen, (uint64_t)child))
        VECTOR_ADD(search->found, child);
}

static void add_children(struct search *search, pid_t parent)
{
    FOR_EACH (kinship, search->everyone)
        if (kinship->parent == parent)
            add_child(search, kinship->child);
    if (search->everyone.count)
        return;
    lwps_t lwps = {0};
    proc_list_threads(parent, &lwps);
    FOR_EACH (lwp, lwps) {
        char *children = proc_read(parent, (pid_t)*lwp, "children", NULL);
        pid_t child;
        for (char *rest = children; rest && (child = (pid_t)strtol(rest, &rest, 10)) > 0;)
            add_child(search, child);
        free(children);
    }
    free(lwps.items);
}

numbers_t family_descendants(pid_t ancestor, numbers_t excluded)
{
    struct search search = {0};
    map_add(&search.seen, (uint64_t)getpid());
    FOR_EACH (pid, excluded)
        map_add(&search.seen, (uint64_t)*pid);
    if (access("/proc/thread-self/children", R_OK) != 0)
        list_everyone(&search);
    add_children(&search, ancestor);
    for (size_t i = 0; i < search.found.count; i++)
        add_children(&search, (pid_t)search.found.items[i]);
    map_clear(&search.seen, NULL);
    free(search.everyone.items);
    return search.found;
}

/* ---- Members ---- */

static void add_member(family_t *family, pid_t pid, bool named)
{
    struct proc_status status;
    struct member member = {.pid = proc_read_status(pid, pid, &status) ? status.pid : pid,
                            .named = named};
    FOR_EACH (known, *family)
        if (known->pid == member.pid)
            return;
    struct proc_stat stat;
    if (proc_read_stat(member.pid, member.pid, &stat))
        memcpy(member.name, stat.name, sizeof member.name);
    member.rank = rank_of_process(member.pid);
    VECTOR_ADD(*family, member);
}

void family_add(family_t *family, pid_t pid)
{
    add_member(family, pid, true);
}

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;
    if (a->rank != b->rank)
        return COMPARE(a->rank, b->rank);
    return a->named != b->named ? COMPARE(b->named, a->named) : COMPARE(a->pid, b->pid);
}

void family_add_descendants(family_t *family)
{
    for (size_t i = 0, ancestors = family->count; i < ancestors; i++) {
        numbers_t descendants = family_descendants(family->items[i].pid, (numbers_t){0});
        FOR_EACH (pid, descendants)
            add_member(family, (pid_t)*pid, false);
        free(descendants.items);
    }
    if (family->count > 1)
        qsort(family->items, family->count, sizeof *family->items, compare_members);
}

bool family_maps(pid_t pid, const char *const *parts)
{
    char *maps = proc_read(pid, pid, "maps", NULL);
    bool found = false;
    for (; maps && *parts && !found; parts++)
        found = strstr(maps, *parts) != NULL;
    free(maps);
    return found;
}

bool family_maps_openmp(pid_t pid)
{
    return family_maps(pid, (const char *[]){"/libgomp", "/libomp.", "/libiomp5", NULL});
}
