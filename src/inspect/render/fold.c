/* SPDX-License-Identifier: MIT */
#include "fold.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

/* Every bit of the result depends on every bit given, so likenesses may also be summed, which is
   how a set of things gets one that ignores their order. */
likeness_t like_number(likeness_t so_far, uint64_t number)
{
    uint64_t bits = so_far * 0x9e3779b97f4a7c15u + number + 1;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebu;
    return bits ^ bits >> 31;
}

likeness_t like_text(likeness_t so_far, const char *text)
{
    size_t length = text ? strlen(text) : 0;
    for (size_t at = 0; at < length; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, text + at, length - at < sizeof word ? length - at : sizeof word);
        so_far = like_number(so_far, word);
    }
    return like_number(so_far, length);
}

likeness_t like_place(likeness_t so_far, const report_frame_t *frame)
{
    if (!frame)
        return like_number(so_far, 0);
    return like_number(like_text(like_text(so_far, frame->function), frame->file), frame->line);
}

void *array_make_room(void *items, size_t count, size_t size)
{
    return count & (count - 1) ? items : reallocarray(items, count ? 2 * count : 1, size);
}

bool numbers_append(struct numbers *numbers, int64_t number)
{
    int64_t *items = array_make_room(numbers->items, numbers->count, sizeof *items);
    if (!items)
        return false;
    numbers->items = items;
    items[numbers->count++] = number;
    return true;
}

int numbers_compare(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static int compare_likeness(const void *left, const void *right)
{
    likeness_t a = ((const struct group *)left)->likeness;
    likeness_t b = ((const struct group *)right)->likeness;
    return (a > b) - (a < b);
}

static void free_group(void *group)
{
    free(((struct group *)group)->members.items);
    free(group);
}

static struct group *add_group(struct fold *fold, likeness_t likeness, int64_t member)
{
    struct group **groups = array_make_room(fold->groups, fold->count, sizeof(struct group *));
    if (!groups)
        return NULL;
    fold->groups = groups;
    struct group *group = malloc(sizeof *group);
    if (!group)
        return NULL;
    *group = (struct group){.likeness = likeness, .position = fold->count};
    if (!numbers_append(&group->members, member)
        || !tsearch(group, &fold->tree, compare_likeness)) {
        free_group(group);
        return NULL;
    }
    groups[fold->count++] = group;
    return group;
}

struct group *fold_add(struct fold *fold, likeness_t likeness, int64_t member)
{
    struct group key = {.likeness = likeness};
    struct group **found = tfind(&key, &fold->tree, compare_likeness);
    if (!found)
        return add_group(fold, likeness, member);
    return numbers_append(&(*found)->members, member) ? *found : NULL;
}

static int compare_position(const void *left, const void *right)
{
    size_t a = (*(struct group *const *)left)->position;
    size_t b = (*(struct group *const *)right)->position;
    return (a > b) - (a < b);
}

static int compare_urgency(const void *left, const void *right)
{
    int a = (*(struct group *const *)left)->urgency;
    int b = (*(struct group *const *)right)->urgency;
    return a != b ? (a < b) - (a > b) : compare_position(left, right);
}

void fold_choose(struct fold *fold, size_t count)
{
    if (count >= fold->count)
        return;
    qsort(fold->groups, fold->count, sizeof(struct group *), compare_urgency);
    qsort(fold->groups, count, sizeof(struct group *), compare_position);
}

size_t fold_members_from(const struct fold *fold, size_t first)
{
    size_t count = 0;
    for (size_t i = first; i < fold->count; i++)
        count += fold->groups[i]->members.count;
    return count;
}

void fold_release(struct fold *fold)
{
    tdestroy(fold->tree, free_group);
    free(fold->groups);
    *fold = (struct fold){0};
}
