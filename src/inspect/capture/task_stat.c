/* SPDX-License-Identifier: MIT */
#include "task_stat.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "inspect/limits/files.h"

/* As proc(5) numbers them.  The second is the name, which may hold anything. */
enum { FIELD_STATE = 3, FIELD_FLAGS = 9, FIELD_EXIT_CODE = 52 };

struct task_stat task_stat_read(uint64_t pid)
{
    struct arena arena = {0};
    struct task_stat stat = {0};
    char *rest =
        strrchr(kernel_file(&arena, arena_format(&arena, "/proc/%" PRIu64, pid), "stat"), ')');
    const char *field;
    for (int number = FIELD_STATE - 1; (field = strsep(&rest, " ")); number++) {
        if (number == FIELD_STATE)
            stat.state = field[0];
        else if (number == FIELD_FLAGS)
            stat.flags = strtoull(field, NULL, 10);
        else if (number == FIELD_EXIT_CODE)
            stat.exit_code = strtoll(field, NULL, 10);
    }
    arena_release(&arena);
    return stat;
}
