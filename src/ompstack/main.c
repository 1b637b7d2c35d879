/* ompstack: says what a GCC OpenMP program is doing, and why it hangs or has crashed.
   SPDX-License-Identifier: MIT */
#include <malloc.h>
#include <stdlib.h>

#include "cores.h"
#include "live.h"
#include "merge.h"
#include "ompstack/common/leftovers.h"
#include "ompstack/common/options.h"
#include "ompstack/common/output.h"
#include "ompstack/profile/attached.h"
#include "ompstack/profile/started.h"
#include "ompstack/run/run.h"
#include "ompstack/slurm/node.h"
#include "ompstack/slurm/slurm.h"
#include "util/memory.h"

enum { LARGE_BLOCK_SIZE = 1 << 20 };

/* Exiting lets a stopped target go. */
static void exit_for_memory(void)
{
    fputs("ompstack: out of memory. Free some, or raise ulimit -v.\n", stderr);
    exit(STATUS_NO_REPORT);
}

int main(int argc, char **argv)
{
    /* By default glibc raises this as blocks are freed, and then holds on to outgrown arrays. */
    mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK_SIZE);
    memory_on_exhaustion(exit_for_memory);
    struct options options;
    options_parse(argc, argv, &options);
    if (options.command == COMMAND_RUN)
        return run_command(&options);
    if (options.command == COMMAND_PROFILE)
        return options.starts_program ? profile_started(&options) : profile_attached(&options);
    if (options.command == COMMAND_SLURM && slurm_is_on_node())
        return node_command(&options);

    leftovers_remove_on_signal();
    struct output *output = output_open(&options, stdout);
    if (!output)
        return STATUS_NO_REPORT;
    if (options.command == COMMAND_CORE)
        cores_command(&options, output);
    else if (options.command == COMMAND_MERGE)
        merge_command(&options, output);
    else if (options.command == COMMAND_SLURM)
        slurm_command(&options, output);
    else
        live_command(&options, output);
    return (int)output_close(output);
}
