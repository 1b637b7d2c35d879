/* What the programs here share. */
#ifndef TESTS_READY_H
#define TESTS_READY_H

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The id as /proc knows it, which in a PID namespace is not getpid's. */
static inline void ready(void)
{
    char id[16] = "";
    if (readlink("/proc/self", id, sizeof id - 1) < 0)
        snprintf(id, sizeof id, "%d", (int)getpid());
    printf("READY %s\n", id);
    fflush(stdout);
}

static inline __attribute__((always_inline, noreturn)) void rest(void)
{
    for (;;)
        pause();
}

/* For the `count`th caller, which then knows that all have come. */
static inline void ready_when_all(int count)
{
    static int come;
    if (__atomic_add_fetch(&come, 1, __ATOMIC_SEQ_CST) == count)
        ready();
}

#endif
