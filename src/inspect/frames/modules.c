/* SPDX-License-Identifier: MIT */
#include "modules.h"

const struct report_module *modules_list(const struct snapshot *snapshot, struct map *listed,
                                         const struct loaded_file *file)
{
    struct report *report = snapshot->report;
    if (!map_get(listed, file->start)) {
        inspect_build_t build = {0};
        bool is_known =
            !snapshot->is_probe && ASK_HOST(snapshot->session, get_build, file->start, &build);
        map_put_index(listed, file->start, report->modules.count);
        LIST_ADD(&report->arena, report->modules,
                 (struct report_module){.path = report_copy(report, file->path),
                                        .build_id = is_known ? report_copy(report, build.id) : NULL,
                                        .start = file->start,
                                        .has_bias = is_known,
                                        .bias = build.bias});
    }
    return &report->modules.items[map_get_index(listed, file->start)];
}
