/* What a live process and a core have in common: threads, mappings, modules and memory.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_PROCESS_TARGET_H
#define TARGET_PROCESS_TARGET_H

#include "arch.h"
#include "host/host.h"
#include "pages.h"
#include "target/elf/debug.h"
#include "target/elf/module.h"
#include "util/arena.h"
#include "util/failure.h"
#include "util/vector.h"

/* The strings must outlast the target. */
struct target_settings {
    const char *sysroot;         /* a directory with copies of the target's files, or NULL */
    const char *debug_directory; /* one with separate debug files, or NULL */
    bool debuginfod;             /* whether debug files may be downloaded */
    bool trust_files;            /* whether to use files that a core holds too little of to check */
    bool library_lines; /* whether source lines are wanted in the system's libraries and Python */
};

struct frame {
    uint64_t pc;
    uint64_t sp;
    bool interrupted;
};

struct thread {
    uint64_t lwp;
    uint64_t inner_lwp;
    uint64_t flags; /* INSPECT_THREAD_* */
    struct registers registers;
    bool unwound;
    uint64_t signal_mask; /* in a core; 0 if it is not recorded */
    bool frames_cut;
    VECTOR(struct frame) frames;
};

struct mapping {
    uint64_t start;
    uint64_t end;
    unsigned access; /* PF_R, PF_W, PF_X */
    bool is_main_stack;
    bool is_private; /* known not to be shared with another process */
};

struct file_mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    const char *path;
    uint64_t inode;  /* 0 if not known */
    bool is_deleted; /* so the path is no longer its own */
};

typedef VECTOR(struct file_mapping) file_mappings_t;

struct placed_module {
    uint64_t start;
    struct module *module;
};

struct module_name {
    const char *name;
    const struct module *module;
    int32_t previous; /* the index of the last one before it with the same hash, or -1 */
};

struct warning {
    char *sentence;
    bool partial;
};

enum read_mode {
    READ_DIRECT, /* it runs */
    READ_CACHED, /* it stands still */
    READ_KEPT,   /* what is read will be wanted again, as it is now */
    READ_COPIED  /* it runs again: only what was kept, or cannot change */
};

struct target {
    struct target_settings settings;
    const struct arch *arch;
    uint64_t signature_bits;   /* of a return address, as the kernel gives them; or 0 */
    inspect_process_t process; /* its strings are the next two */
    char *program;
    char *host;

    VECTOR(struct thread) threads;        /* by LWP */
    VECTOR(struct mapping) mappings;      /* by address */
    VECTOR(struct placed_module) modules; /* by address */
    struct module *executable;
    VECTOR(struct module_name) module_names; /* made when needed; emptied when modules change */
    struct map last_by_name;                 /* indexes into that, by the name's hash */
    struct debug_search search;
    VECTOR(struct warning) warnings;
    size_t frame_count;

    struct reader source; /* the memory, without the pages below */
    enum read_mode mode;
    struct pages pages;
    size_t spare_pages; /* how many more are kept even under READ_CACHED */

    char *name;              /* the last name given to inspect */
    struct arena lock_names; /* and the last ones of locks on the heap */
};

void target_init(struct target *target, struct target_settings settings);
void target_release(struct target *target);
bool target_is_big_endian(const struct target *target);

/* Reads as target->mode says. */
struct reader target_memory(struct target *target);
bool target_read_word(struct target *target, uint64_t address, uint64_t *value);
/* NULL if it cannot be read or does not end within `limit` bytes.  The caller frees it. */
char *target_read_string(struct target *target, uint64_t address, size_t limit);

/* Each gives NULL if there is none. */
struct thread *target_thread(const struct target *target, uint64_t lwp);
const struct mapping *target_mapping(const struct target *target, uint64_t address);
struct module *target_module(const struct target *target, uint64_t address);

/* Takes over `module`, which must not move afterwards. */
void target_add_module(struct target *target, struct module *module);

/* Whether `module` lies in `files` as the loader leaves it, and not as a file that is read. */
bool target_is_loaded(const struct target *target, const file_mappings_t *files,
                      const struct module *module);

/* Follows the adding of modules, once for each look and while the target runs: downloads debug
   files if the settings allow it, and frees what no target has used of late. */
void target_finish_modules(struct target *target);

/* `module` is a path or base name, or NULL for any. */
bool target_find_symbol(struct target *target, const char *name, const char *module,
                        uint64_t *address);

/* Gives each thread that gompd-run.so has parked in a signal handler the registers that it had
   before. */
void target_unpark_threads(struct target *target);

void target_forget_threads(struct target *target);
void target_forget_warnings(struct target *target);
void target_warn(struct target *target, bool partial, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The value for `type` in an auxiliary vector, or 0. */
uint64_t target_auxv_value(const struct target *target, const uint8_t *auxv, size_t size,
                           uint64_t type);

/* The kernel marks a file that has lost its name.  True if `path` bore the mark. */
bool strip_deleted_mark(char *path);

#endif
