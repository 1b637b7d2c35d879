/* A core file as a target: the kernel's, gcore's or qemu-user's.  It is read on demand, so the
   cost follows what is looked at and not its size.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_CORE_CORE_H
#define TARGET_CORE_CORE_H

#include "core_file.h"
#include "target/process/target.h"
#include "util/vector.h"

enum { CORE_AUXV_LIMIT = 1024 };

/* Memory that the file holds. */
struct extent {
    uint64_t address;
    uint64_t size;
    uint64_t offset;
};

struct core {
    struct target target; /* first: it is the host's context */
    struct core_file file;
    const char *given_executable; /* may be NULL */
    bool given_matches;
    uint64_t size;
    uint64_t full_size; /* more than `size` if it is cut off */
    bool from_debugger;
    bool has_gaps;    /* see gaps.h */
    bool is_filtered; /* of its private memory, and so of every stack */
    bool has_warned;  /* of lost files */
    VECTOR(struct extent) extents;
    struct reader dumped; /* the memory without the modules' files */

    /* From the notes. */
    uint8_t auxv[CORE_AUXV_LIMIT];
    size_t auxv_size;
    file_mappings_t files;
    char *file_note; /* holds their paths */
};

/* `executable` may be NULL.  `file` stays the caller's.  Whatever the result, core_close
   follows. */
bool core_open(struct core *core, const struct core_file *file, const char *executable,
               struct target_settings settings, struct failure *failure);
void core_close(struct core *core);

inspect_host_t core_host(struct core *core);

/* Names what is wrong with the core or its files, if that may be why no runtime could be read.
   Otherwise leaves `failure` alone. */
void core_explain(const struct core *core, struct failure *failure);

#endif
