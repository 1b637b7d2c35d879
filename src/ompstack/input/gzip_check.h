/* libarchive verifies the checksums of every format but gzip's, and so would pass on the wrong
   bytes of a damaged file.  zlib does verify them, so it is shown the same input.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_INPUT_GZIP_CHECK_H
#define OMPSTACK_INPUT_GZIP_CHECK_H

#include <stdbool.h>
#include <stddef.h>
#include <zlib.h>

struct gzip_check {
    z_stream stream;
    bool is_over;       /* the input is not gzip, or its last member has ended */
    const char *damage; /* NULL while none is found */
};

void gzip_check_init(struct gzip_check *check);
void gzip_check_release(struct gzip_check *check);

/* Takes the next bytes of the input, which may be of any format. */
void gzip_check_add(struct gzip_check *check, void *bytes, size_t size);

#endif
