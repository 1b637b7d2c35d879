/* Temporary files that an interrupted ompstack would leave behind.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_COMMON_LEFTOVERS_H
#define OMPSTACK_COMMON_LEFTOVERS_H

/* As mkstemp.  `path` stays the caller's, and must last until it is forgotten. */
int leftovers_create(char *path);
void leftovers_forget(const char *path);

/* From now on SIGINT, SIGTERM and SIGHUP remove them, and then end ompstack as before.  Any other
   thread must block them, and a child must exec at once. */
void leftovers_remove_on_signal(void);

#endif
