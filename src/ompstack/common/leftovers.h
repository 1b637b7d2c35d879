/* Temporary files that an interrupted ompstack would leave behind.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_COMMON_LEFTOVERS_H
#define OMPSTACK_COMMON_LEFTOVERS_H

/* `path` stays the caller's, and must last until it is forgotten. */
void leftovers_add(const char *path);
void leftovers_forget(const char *path);

/* From now on SIGINT, SIGTERM and SIGHUP remove them, and then end ompstack as before.  Only for
   commands that start no thread or process. */
void leftovers_remove_on_signal(void);

#endif
