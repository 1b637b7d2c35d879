/* Link this into a program to let its user's debuggers attach under Yama's ptrace_scope 1, which
   otherwise admits only the program's ancestors. */
#include <pthread.h>
#include <sys/prctl.h>

static void allow_ptrace(void)
{
    /* Fails without Yama, where there is nothing to allow. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
}

__attribute__((constructor)) static void allow_ptrace_from_start(void)
{
    allow_ptrace();
    pthread_atfork(NULL, NULL, allow_ptrace); /* a child does not inherit the permission */
}
