/* Makes large transfers until it gets a line, and then says how many were cut short.
   Usage: transfer pipe|device|random|nonblocking.  A non-blocking one is expected to be.
   SPDX-License-Identifier: MIT */
#define _GNU_SOURCE
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

static char sent[4 << 20], received[1 << 16];
static int ends[2];

static void *drain(void *unused)
{
    while (read(ends[0], received, sizeof received) > 0)
        continue;
    return unused;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    int may_block = strcmp(argv[1], "nonblocking") != 0;
    int device = open("/dev/urandom", O_RDONLY);
    if (device < 0 || pipe(ends) != 0 || fcntl(ends[1], F_SETFL, may_block ? 0 : O_NONBLOCK) != 0)
        return 2;
    pthread_t reader;
    pthread_create(&reader, NULL, drain, NULL);
#pragma omp parallel num_threads(2)
    __asm__ volatile("");
    printf("READY %d\n", (int)getpid());
    fflush(stdout);
    int cuts = 0;
    while (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) <= 0) {
        ssize_t moved = strcmp(argv[1], "device") == 0   ? read(device, sent, sizeof sent)
                        : strcmp(argv[1], "random") == 0 ? getrandom(sent, sizeof sent, 0)
                                                         : write(ends[1], sent, sizeof sent);
        cuts += may_block && moved != sizeof sent;
    }
    printf("cut %d\n", cuts);
    return 0;
}
