/* Waits in the C library: pthread mutexes, joins, condition variables and its own locks.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_LIBC_WAITS_H
#define INSPECT_LIBC_WAITS_H

#include "inspect/snapshot/snapshot.h"

extern const struct inspect_reader libc_waits_reader;

#endif
