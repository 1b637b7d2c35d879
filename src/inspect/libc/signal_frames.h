/* Marks the frames through which signal handlers return, each with its signal.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_LIBC_SIGNAL_FRAMES_H
#define INSPECT_LIBC_SIGNAL_FRAMES_H

#include "inspect/snapshot/snapshot.h"

extern const struct inspect_reader libc_signal_frames_reader;

#endif
