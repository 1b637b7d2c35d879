/* Exits with 0 if the machine lets a process count its own accesses with a hardware breakpoint. */
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

static int watched;

int main(void)
{
    struct perf_event_attr event = {.type = PERF_TYPE_BREAKPOINT,
                                    .size = sizeof event,
                                    .bp_type = HW_BREAKPOINT_W,
                                    .bp_addr = (uintptr_t)&watched,
                                    .bp_len = sizeof watched,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
    return syscall(SYS_perf_event_open, &event, 0, -1, -1, 0) < 0;
}
