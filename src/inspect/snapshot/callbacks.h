/* libompd's callbacks, in terms of the host.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_SNAPSHOT_CALLBACKS_H
#define INSPECT_SNAPSHOT_CALLBACKS_H

#include "session.h"

/* Gives libompd its callbacks, whose context is a session. */
void callbacks_install(void);
/* Reads `count` integers of `size` bytes into the host's byte order. */
bool session_read(const struct session *session, ompd_addr_t address, size_t size, size_t count,
                  void *values);
/* False unless the string ends within `size` bytes. */
bool session_read_string(const struct session *session, ompd_addr_t address, size_t size,
                         char *text);

#endif
