/* SPDX-License-Identifier: MIT */
#include "gzip_check.h"

#include "util/memory.h"

enum { GZIP_ONLY = 16 /* added to the window's bits */, MAGIC_SIZE = 2, OUTPUT_SIZE = 64 << 10 };

void gzip_check_init(struct gzip_check *check)
{
    *check = (struct gzip_check){0};
    must_have(inflateInit2(&check->stream, MAX_WBITS + GZIP_ONLY) == Z_OK ? check : NULL);
}

void gzip_check_release(struct gzip_check *check)
{
    inflateEnd(&check->stream);
}

void gzip_check_add(struct gzip_check *check, void *bytes, size_t size)
{
    z_stream *stream = &check->stream;
    stream->next_in = bytes;
    stream->avail_in = (uInt)size;
    while (stream->avail_in && !check->is_over && !check->damage) {
        Bytef discarded[OUTPUT_SIZE];
        stream->next_out = discarded;
        stream->avail_out = sizeof discarded;
        int result = inflate(stream, Z_NO_FLUSH);
        if (result == Z_STREAM_END)
            inflateReset(stream); /* another member may follow */
        else if (result != Z_OK && stream->total_in <= MAGIC_SIZE)
            check->is_over = true;
        else if (result != Z_OK)
            check->damage = stream->msg ? stream->msg : zError(result);
    }
}
