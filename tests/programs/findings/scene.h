/* A program here holds several scenes, and plays the one that its argument names.  Teams take
   their size from OMP_NUM_THREADS, and any size from 2 will do. */
#ifndef SCENE_H
#define SCENE_H

#include <omp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define SCENE(function)                                                                            \
    {                                                                                              \
#function, function                                                                        \
    }
#define PLAY(scenes, argc, argv) play(scenes, sizeof(scenes) / sizeof *(scenes), argc, argv, 1)
/* For scenes that call ready() themselves. */
#define PLAY_UNANNOUNCED(scenes, argc, argv)                                                       \
    play(scenes, sizeof(scenes) / sizeof *(scenes), argc, argv, 0)

enum { SCENE_SECONDS = 300 };

struct scene {
    const char *name;
    void (*run)(void);
};

/* Keeps a call from being its function's last act, which would take that function off the stack. */
static volatile int progress;

static inline void ready(void)
{
    printf("READY %d\n", (int)getpid());
    fflush(stdout);
}

static inline void await(const volatile int *flag)
{
    while (!*flag)
        usleep(1000);
}

static inline int play(const struct scene *scenes, size_t count, int argc, char **argv,
                       int announces)
{
    alarm(SCENE_SECONDS);
    for (size_t i = 0; argc == 2 && i < count; i++)
        if (strcmp(argv[1], scenes[i].name) == 0) {
            if (announces)
                ready();
            scenes[i].run();
            return 0;
        }
    fprintf(stderr, "usage: %s SCENE\n", argv[0]);
    return 2;
}

#endif
