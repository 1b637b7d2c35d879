/* A frame of a real thread, where the values that a walk speaks of can be read.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_FLOW_FRAME_H
#define INSPECT_FLOW_FRAME_H

#include "code.h"
#include "state.h"

struct live_frame {
    gompd_lwp_t lwp;
    uint64_t index;
    uint64_t pc;
    uint64_t sp;
    bool is_return; /* `pc` follows a call, which is under way */
};

bool frame_find(struct flow *flow, gompd_lwp_t lwp, uint64_t index, struct live_frame *frame);
/* An address within the instruction that the frame is at. */
uint64_t frame_instruction(const struct live_frame *frame);
/* What `wanted` is in this frame, whose state is `state`.  It is not known if no register or slot
   still has it, or if two that should agree do not. */
struct flow_argument frame_evaluate(struct flow *flow, const struct live_frame *frame,
                                    const struct state *state, struct value wanted);

#endif
