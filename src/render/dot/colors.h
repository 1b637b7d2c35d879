/* SPDX-License-Identifier: MIT */
#ifndef RENDER_DOT_COLORS_H
#define RENDER_DOT_COLORS_H

#define BLOCKED_FILL "#fde3c8"
#define ACTIVE_FILL "#d9f0d3"
#define IDLE_FILL "#eeeeee"
#define TASK_FILL "#dce9f7"
#define FAULT_FILL "#f8c4c4"
#define WAIT_COLOR "#b2182b"
#define DEPENDENCE_COLOR "#2166ac"

#endif
