/* Brings a test program to a known state, whether GDB runs it or attaches to it. */
#ifndef SETTLE_H
#define SETTLE_H

#ifdef __cplusplus
extern "C" {
#endif

/* Starts a thread that waits until `actors` threads have called `arrive` and every thread sleeps.
   It then prints READY, calls `settled`, and ends when the process does. */
void expect(int actors);
/* Records the caller's LWP as lwps[actor]. */
void arrive(int actor);
void park(void);

#ifdef __cplusplus
}
#endif

#endif
