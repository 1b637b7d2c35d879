/* SPDX-License-Identifier: MIT */
#include "family.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "target/live/proc.h"
#include "target/process/rank.h"

#define STATUS_LINE_SIZE 256

static const char *value_of(const char *line, const char *label)
{
    return strncmp(line, label, strlen(label)) == 0 ? line + strlen(label) : NULL;
}

static struct member describe(pid_t pid)
{
    struct member member = {.pid = pid, .rank = RANK_NONE};
    char line[STATUS_LINE_SIZE];
    snprintf(line, sizeof line, "/proc/%d/status", (int)pid);
    FILE *status = fopen(line, "re");
    if (!status)
        return member;
    while (fgets(line, sizeof line, status)) {
        const char *value = NULL;
        if ((value = value_of(line, "Name:\t"))) {
            snprintf(member.name, sizeof member.name, "%.*s", (int)strcspn(value, "\n"), value);
        } else if ((value = value_of(line, "Tgid:"))) {
            member.pid = (pid_t)strtol(value, NULL, 10);
        } else if ((value = value_of(line, "PPid:"))) {
            member.parent = (pid_t)strtol(value, NULL, 10);
            break;
        }
    }
    fclose(status);
    return member;
}

static bool append(struct family *family, const struct member *member)
{
    struct member *members = reallocarray(family->members, family->count + 1, sizeof *members);
    if (!members)
        return false;
    family->members = members;
    members[family->count++] = *member;
    return true;
}

static bool adopt(struct family *family, struct member member)
{
    for (size_t i = 0; i < family->count; i++)
        if (family->members[i].pid == member.pid)
            return true;
    member.rank = rank_of_process(member.pid);
    return append(family, &member);
}

bool family_add(struct family *family, pid_t pid)
{
    struct member member = describe(pid);
    member.named = true;
    return adopt(family, member);
}

static bool adopt_children(struct family *family, pid_t parent)
{
    bool added = true;
    lwps_t lwps = {0};
    proc_list_threads(parent, &lwps);
    for (size_t i = 0; i < lwps.count; i++) {
        char *children = proc_read(parent, (pid_t)lwps.items[i], "children", NULL);
        pid_t child = 0;
        for (char *rest = children; rest && (child = (pid_t)strtol(rest, &rest, 10)) > 0;)
            if (child != getpid())
                added &= adopt(family, describe(child));
        free(children);
    }
    free(lwps.items);
    return added;
}

static bool list_everyone(struct family *everyone)
{
    DIR *proc = opendir("/proc");
    bool listed = true;
    for (const struct dirent *entry = NULL; proc && listed && (entry = readdir(proc));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid <= 0 || pid == getpid())
            continue;
        struct member member = describe(pid);
        listed = append(everyone, &member);
    }
    if (proc)
        closedir(proc);
    return listed;
}

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    if (a->named != b->named)
        return a->named ? -1 : 1;
    return (a->pid > b->pid) - (a->pid < b->pid);
}

bool family_add_descendants(struct family *family)
{
    /* Some kernels are built without lists of children; every process must then be asked. */
    bool listed = access("/proc/thread-self/children", R_OK) == 0;
    struct family everyone = {0};
    bool added = listed || list_everyone(&everyone);
    for (size_t i = 0; added && i < family->count; i++) {
        if (listed)
            added = adopt_children(family, family->members[i].pid);
        for (size_t j = 0; added && j < everyone.count; j++)
            if (everyone.members[j].parent == family->members[i].pid)
                added = adopt(family, everyone.members[j]);
    }
    family_release(&everyone);
    if (family->count > 1)
        qsort(family->members, family->count, sizeof *family->members, compare_members);
    return added;
}

void family_release(struct family *family)
{
    free(family->members);
}
