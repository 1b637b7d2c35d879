/* Makes the system calls that a stop fails with EINTR until it gets a line, and then says how often
   that has happened.
   SPDX-License-Identifier: MIT */
#include <errno.h>
#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

static volatile int ending;

static void *await_input(void *unused)
{
    getchar();
    ending = 1;
    return unused;
}

/* The time-outs are so short that a thread is mostly on its way into a call or out of it. */
static int waits_are_interrupted(void)
{
    static _Thread_local int poller, sockets[2];
    struct timespec moment = {0, 1};
    if (!poller) {
        poller = epoll_create1(0);
        socketpair(AF_UNIX, SOCK_STREAM, 0, sockets);
        setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 1},
                   sizeof(struct timeval));
    }
    sigset_t none;
    sigemptyset(&none);
    int count = 0;
    for (int i = 0; i < 200; i++)
        count += sigtimedwait(&none, NULL, &moment) < 0 && errno == EINTR;
    struct epoll_event event;
    char byte;
    count += epoll_wait(poller, &event, 1, 1) < 0;
    count += recv(sockets[0], &byte, 1, 0) < 0 && errno == EINTR;
    return count;
}

int main(void)
{
    prctl(PR_SET_TIMERSLACK, 1);
    pthread_t reader;
    pthread_create(&reader, NULL, await_input, NULL);
    int disturbed = 0;
#pragma omp parallel num_threads(2) reduction(+ : disturbed)
    {
#pragma omp barrier
#pragma omp master
        {
            printf("READY %d\n", (int)getpid());
            fflush(stdout);
        }
        while (!ending)
            disturbed += waits_are_interrupted();
    }
    printf("disturbed %d\n", disturbed);
    return 0;
}
