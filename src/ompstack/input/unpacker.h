/* Reads a stream that may be compressed.  libarchive tells the format from the contents.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_INPUT_UNPACKER_H
#define OMPSTACK_INPUT_UNPACKER_H

#include <stdio.h>

#include "util/failure.h"

enum unpacker_state {
    UNPACKER_READING,
    UNPACKER_ENDED,
    UNPACKER_CUT_OFF, /* the compressed data end early; what was read is good */
    UNPACKER_FAILED   /* what was read may be wrong */
};

struct unpacker;

/* libarchive_load must have succeeded.  `name` is for messages; `file` stays the caller's. */
struct unpacker *unpacker_open(FILE *file, const char *name);
void unpacker_close(struct unpacker *unpacker);

/* Gives fewer than `size` bytes only if there are no more. */
size_t unpacker_read(struct unpacker *unpacker, void *buffer, size_t size);

/* For a caller that has got nonsense, which may be damage that only a later checksum shows.  Skips
   to the end, or at least past a block of bzip2, after which the state may tell. */
void unpacker_seek_damage(struct unpacker *unpacker);

/* Fills in `failure` for the last two states. */
enum unpacker_state unpacker_state(const struct unpacker *unpacker, struct failure *failure);

/* Whether reading `file` itself would give the same bytes. */
bool unpacker_changes_nothing(const struct unpacker *unpacker);

#endif
