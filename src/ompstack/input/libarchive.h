/* libarchive, loaded when it is first needed.  Linking it would bring a dozen libraries into every
   start, among them a libstdc++ that a user's LD_LIBRARY_PATH may replace with too old a one.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_INPUT_LIBARCHIVE_H
#define OMPSTACK_INPUT_LIBARCHIVE_H

#include <archive.h>
#include <stdbool.h>

#define LIBARCHIVE_NAME "libarchive.so.13"

/* clang-format off */
#define EACH_LIBARCHIVE_FUNCTION(DO) \
    DO(error_string) \
    DO(filter_count) \
    DO(format) \
    DO(read_data_block) \
    DO(read_free) \
    DO(read_new) \
    DO(read_next_header) \
    DO(read_open) \
    DO(read_support_filter_bzip2) \
    DO(read_support_filter_gzip) \
    DO(read_support_filter_lz4) \
    DO(read_support_filter_xz) \
    DO(read_support_filter_zstd) \
    DO(read_support_format_empty) \
    DO(read_support_format_raw) \
    DO(read_support_format_tar)
/* clang-format on */

/* Its functions, without their prefix "archive_". */
extern struct libarchive {
#define DECLARE(name) __typeof__(archive_##name) *(name);
    EACH_LIBARCHIVE_FUNCTION(DECLARE)
#undef DECLARE
} libarchive;

/* Fills in `libarchive`.  False if the library is not installed. */
bool libarchive_load(void);

#endif
