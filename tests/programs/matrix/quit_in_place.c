/* For programs under qemu-user.  There a fatal signal first ends its thread's system call with
   EINTR, and the core no longer shows the call.  With SA_RESTART it does, as the kernel's would. */
#include <signal.h>
#include <stddef.h>

__attribute__((constructor)) static void keep_calls_unfinished(void)
{
    struct sigaction action = {.sa_handler = SIG_DFL, .sa_flags = SA_RESTART};
    sigaction(SIGQUIT, &action, NULL);
}
