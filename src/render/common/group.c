/* SPDX-License-Identifier: MIT */
#include "group.h"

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

likeness_t like_place(likeness_t so_far, const struct report_frame *frame)
{
    if (!frame)
        return like_number(so_far, 0);
    return like_number(like_text(like_text(so_far, frame->function), frame->file), frame->line);
}

bool numbers_append(struct numbers *numbers, int64_t number)
{
    int64_t *item = VECTOR_ADD(*numbers);
    if (item)
        *item = number;
    return item != NULL;
}

int numbers_compare(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static void free_group(struct group *group)
{
    free(group->members.items);
    free(group);
}

static struct group *add_group(struct fold *fold, likeness_t likeness, int64_t member)
{
    struct group *group = calloc(1, sizeof *group);
    if (!group)
        return NULL;
    group->position = fold->count;
    struct group **slot = numbers_append(&group->members, member) ? VECTOR_ADD(*fold) : NULL;
    if (slot && table_put(&fold->positions, likeness, (int32_t)group->position))
        return *slot = group;
    fold->count = group->position;
    free_group(group);
    return NULL;
}

bool fold_has(const struct fold *fold, likeness_t likeness)
{
    return table_get(&fold->positions, likeness) >= 0;
}

struct group *fold_add(struct fold *fold, likeness_t likeness, int64_t member)
{
    int32_t position = table_get(&fold->positions, likeness);
    if (position < 0)
        return add_group(fold, likeness, member);
    struct group *group = fold->items[position];
    return numbers_append(&group->members, member) ? group : NULL;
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
    qsort(fold->items, fold->count, sizeof(struct group *), compare_urgency);
    qsort(fold->items, count, sizeof(struct group *), compare_position);
}

size_t fold_members_from(const struct fold *fold, size_t first)
{
    size_t count = 0;
    for (size_t i = first; i < fold->count; i++)
        count += fold->items[i]->members.count;
    return count;
}

void fold_release(struct fold *fold)
{
    for (size_t i = 0; i < fold->count; i++)
        free_group(fold->items[i]);
    table_free(&fold->positions);
    free(fold->items);
    *fold = (struct fold){0};
}
