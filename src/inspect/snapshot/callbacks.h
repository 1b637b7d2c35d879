/* libompd's callbacks, in terms of the host.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_SNAPSHOT_CALLBACKS_H
#define INSPECT_SNAPSHOT_CALLBACKS_H

/* Gives libompd its callbacks, whose context is a session. */
void callbacks_install(void);

#endif
