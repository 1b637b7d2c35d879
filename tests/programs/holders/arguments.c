/* Functions that wait with their arguments in all the places that those can be, for check-flow.
   Argument N is 0x1111 * N if it is an int, and 0x111111111 * N if it is a long. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "opaque.h"

#define INT(n) (0x1111 * (n))
#define LONG(n) (0x111111111 * (n))

static volatile long sink;
static _Atomic int parked;

static OPAQUE void park(void)
{
    parked++;
    pause();
    sink++;
}

static OPAQUE void change(long *value)
{
    *value = -1;
}

static OPAQUE void kept(long a, int b, long c, int d, long e, int f, long g, int h, long i, int j)
{
    park();
    const long all[] = {a, b, c, d, e, f, g, h, i, j};
    for (int n = 0; n < 10; n++)
        sink = all[n];
}

static OPAQUE void changed(long a, long b, long c, long d)
{
    if (sink == 0)
        a++;
    change(&b);
    for (int i = 0; i < 3; i++)
        c += sink + 1;
    park();
    sink = a + b + c + d;
}

static OPAQUE void inner(long first, long second)
{
    park();
    sink = first;
    sink = second;
}

/* With optimization, this leaves the stack. */
static OPAQUE void swaps(long a, long b)
{
    inner(b, a);
}

static void *call_kept(void *unused)
{
    kept(LONG(1), INT(2), LONG(3), INT(4), LONG(5), INT(6), LONG(7), INT(8), LONG(9), INT(10));
    return unused;
}

static void *call_changed(void *unused)
{
    changed(LONG(1), LONG(2), LONG(3), LONG(4));
    return unused;
}

static void *call_swaps(void *unused)
{
    swaps(LONG(1), LONG(2));
    return unused;
}

int main(void)
{
    alarm(300);
    void *(*const callers[])(void *) = {call_kept, call_changed, call_swaps};
    pthread_t thread;
    for (int i = 0; i < 3; i++)
        pthread_create(&thread, NULL, callers[i], NULL);
    while (parked < 3)
        usleep(1000);
    printf("READY %d\n", (int)getpid());
    fflush(stdout);
    pause();
    return 0;
}
