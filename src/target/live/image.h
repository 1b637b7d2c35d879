/* A live process's address space: its memory, mappings and modules.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_LIVE_IMAGE_H
#define TARGET_LIVE_IMAGE_H

#include "live.h"

/* As proc_read, through whichever thread still has the process's memory. */
char *image_read_entry(struct live *live, const char *name, size_t *size);

/* A struct reader's function; `source` is a struct live. */
size_t image_read(void *source, uint64_t address, size_t size, void *buffer);

/* Reads the mappings, and adds and drops modules to suit.  False, with errno set, on failure. */
bool image_update(struct live *live);

/* Whether the memory that the target shows still has that module in its place. */
bool image_has_module(struct live *live, const struct module *module);

/* Keeps enough of the stack of each thread to unwind it once it runs again. */
void image_copy_stacks(struct live *live);

#endif
