/* SPDX-License-Identifier: MIT */
#include "group.h"

uint64_t hash_place(uint64_t so_far, const struct report_frame *frame)
{
    if (!frame)
        return hash_number(so_far, 0);
    return hash_number(hash_text(hash_text(so_far, frame->function), frame->file), frame->line);
}

struct group *groups_add(struct groups *groups, uint64_t signature, int64_t member)
{
    struct group *group = map_get(&groups->by_signature, signature);
    if (!group) {
        group = allocate(1, sizeof *group);
        group->position = VECTOR_ADD(*groups, group);
        map_put(&groups->by_signature, signature, group);
    }
    VECTOR_ADD(group->members, member);
    return group;
}

static int compare_position(const void *left, const void *right)
{
    return COMPARE((*(struct group *const *)left)->position,
                   (*(struct group *const *)right)->position);
}

static int compare_urgency(const void *left, const void *right)
{
    int a = (*(struct group *const *)left)->urgency;
    int b = (*(struct group *const *)right)->urgency;
    return a != b ? COMPARE(b, a) : compare_position(left, right);
}

void groups_choose(struct groups *groups, size_t count)
{
    if (count >= groups->count)
        return;
    qsort(groups->items, groups->count, sizeof(struct group *), compare_urgency);
    qsort(groups->items, count, sizeof(struct group *), compare_position);
}

size_t groups_members_from(const struct groups *groups, size_t first)
{
    size_t count = 0;
    for (size_t i = first; i < groups->count; i++)
        count += groups->items[i]->members.count;
    return count;
}

void groups_release(struct groups *groups)
{
    FOR_EACH (group, *groups) {
        free((*group)->members.items);
        free(*group);
    }
    map_clear(&groups->by_signature, NULL);
    free(groups->items);
    *groups = (struct groups){0};
}
