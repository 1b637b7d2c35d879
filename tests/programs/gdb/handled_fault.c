/* Recovers from its first fault, and dies of its second. */
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>

static volatile char *pages[2];

static void allow_once(int number)
{
    /* NOLINTNEXTLINE(bugprone-signal-handler): it is a plain system call */
    mprotect((char *)pages[0], 1, PROT_WRITE);
    (void)signal(number, SIG_DFL);
}

int main(void)
{
    pages[0] = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    (void)signal(SIGSEGV, allow_once);
#pragma omp parallel for num_threads(1)
    for (int i = 0; i < 2; i++)
        *pages[i] = 1;
}
