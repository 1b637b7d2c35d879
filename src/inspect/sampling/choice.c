/* SPDX-License-Identifier: MIT */
#include "choice.h"

#include "report/report.h"
#include "util/hash.h"

/* A worker is not known for one until it has had a CPU. */
enum { TICKS_TO_BE_OUTSIDER = 3 };

/* How many of each a tick takes.  A stopped thread waits while the others are being stopped. */
static const size_t limits[] = {
    [STANDING_NEW] = 16, [STANDING_MEMBER] = 16, [STANDING_LEADER] = 16, [STANDING_OUTSIDER] = 4};

void choice_release(struct choice *choice)
{
    free(choice->threads.items);
    for (size_t i = 0; i < COUNT_OF(choice->groups); i++)
        free(choice->groups[i].items);
    free(choice->chosen.items);
}

struct known_thread *choice_find(const struct choice *choice, uint64_t lwp)
{
    struct known_thread *thread = VECTOR_FLOOR(choice->threads, lwp);
    return thread && thread->lwp == lwp ? thread : NULL;
}

void choice_set_threads(struct choice *choice, const uint64_t *lwps, size_t count)
{
    __typeof__(choice->threads) threads = {0};
    for (size_t i = 0; i < count; i++) {
        const struct known_thread *known = choice_find(choice, lwps[i]);
        VECTOR_ADD(threads,
                   known ? *known : (struct known_thread){.lwp = lwps[i], .number = REPORT_NONE});
    }
    free(choice->threads.items);
    choice->threads = threads;
    choice->is_grouped = false;
}

void choice_note(struct choice *choice, struct known_thread *thread, enum standing standing)
{
    thread->times_outside = standing == STANDING_OUTSIDER ? thread->times_outside + 1 : 0;
    if (standing == STANDING_OUTSIDER && thread->times_outside < TICKS_TO_BE_OUTSIDER)
        return;
    choice->is_grouped &= thread->standing == standing;
    thread->standing = standing;
}

static void group(struct choice *choice)
{
    for (size_t i = 0; i < COUNT_OF(choice->groups); i++)
        choice->groups[i].count = 0;
    FOR_EACH (thread, choice->threads)
        VECTOR_ADD(choice->groups[thread->standing], thread);
    choice->is_grouped = true;
}

/* Each has the same chance, by the first steps of a shuffle. */
static void draw(struct choice *choice, enum standing standing)
{
    struct known_thread **threads = choice->groups[standing].items;
    size_t count = choice->groups[standing].count;
    size_t taken = MIN(count, limits[standing]);
    for (size_t i = 0; i < taken; i++) {
        size_t other = i + hash_number(0, choice->random++) % (count - i);
        struct known_thread *thread = threads[other];
        threads[other] = threads[i];
        threads[i] = thread;
        thread->weight = standing == STANDING_OUTSIDER ? 1 : (double)count / (double)taken;
        VECTOR_ADD(choice->chosen, (inspect_choice_t){thread->lwp, standing != STANDING_OUTSIDER});
    }
    for (size_t i = taken; standing == STANDING_NEW && i < count; i++) {
        threads[i]->weight = 0;
        VECTOR_ADD(choice->chosen, (inspect_choice_t){threads[i]->lwp, false});
    }
}

void choice_make(struct choice *choice)
{
    if (!choice->is_grouped)
        group(choice);
    choice->chosen.count = 0;
    draw(choice, STANDING_LEADER);
    draw(choice, STANDING_MEMBER);
    draw(choice, STANDING_NEW);
    draw(choice, STANDING_OUTSIDER);
}

void choice_weigh_new(struct choice *choice, size_t members, size_t examined)
{
    FOR_EACH (thread, choice->groups[STANDING_NEW])
        if ((*thread)->weight > 0 && examined)
            (*thread)->weight = (double)members / (double)examined;
}

void choice_expect(struct choice *choice, size_t count)
{
    if (choice->threads.count - choice->groups[STANDING_OUTSIDER].count >= count)
        return;
    FOR_EACH (thread, choice->groups[STANDING_OUTSIDER])
        choice_note(choice, *thread, STANDING_NEW);
}
