/* A parent that waits for one child for each argument, after a parallel region of its own.
   "stuck" starts a region, for which the fork has left it no workers.  "healthy" releases the
   workers first, and has one of its own team wait for input.  "plain" runs cat. */
#include <omp.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void be_child(const char *role)
{
    if (strcmp(role, "plain") == 0)
        execlp("cat", "cat", NULL);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1)
        getchar();
    _exit(0);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
#pragma omp parallel num_threads(2)
        usleep(1);
        if (strcmp(argv[i], "healthy") == 0)
            omp_pause_resource_all(omp_pause_soft);
        pid_t child = fork();
        if (child == 0)
            be_child(argv[i]);
        printf("%s %d\n", argv[i], child);
        fflush(stdout);
    }
    printf("READY %d\n", getpid());
    fflush(stdout);
    while (wait(NULL) > 0)
        continue;
}
