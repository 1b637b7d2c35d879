/* An executable or shared library that a target has loaded, and the file that is proven to be it.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_ELF_MODULE_H
#define TARGET_ELF_MODULE_H

#include <elfutils/libdw.h>
#include <time.h>

#include "headers.h"
#include "util/map.h"

/* Where separate debug files are looked for. */
struct debug_search {
    char *root;            /* the target's file system; may be NULL */
    const char *directory; /* --debug-dir; may be NULL */
    bool debuginfod;
};

/* Functions below and beside take addresses in the target, not in the file. */
struct module {
    char *path; /* as the target knows it */
    uint64_t start;
    uint64_t end;
    uint64_t bias;          /* an address in the target, less the same in the file */
    struct headers headers; /* no segments while the layout is not known */
    struct build_id build_id;
    uint64_t dynamic; /* where the link map puts the dynamic section; 0 if not known */
    uint64_t entry;   /* where the auxiliary vector puts the entry point; likewise */

    Elf *elf;             /* NULL while no file matches */
    char *file;           /* where it was found; NULL for a copy from memory */
    uint64_t modified_ns; /* as the host gives it: 0 if `file` may be a later copy */
    time_t changed;       /* its modification time, unless a build id proved it */
    void *copy;
    char *rejected; /* the first file that did not match */
    bool missed;    /* something was asked that only the file could answer */

    /* Each is made when first needed. */
    const struct debug_search *search;
    struct debug_info *debug;
    struct symbols *symbols;
    struct source_index *source;
    struct type_index *types;
    struct static_index *statics;
    struct frame_rules *rules;
};

/* The one whose first page is at `start`.  If `memory` lacks that page, the layout is left to
   module_try_file.  NULL if the page is not an executable's or library's. */
struct module *module_new(const char *path, uint64_t start, const struct reader *memory,
                          const struct debug_search *search);
/* The same for an entry of the link map, which tells the bias and not the start. */
struct module *module_new_linked(const char *path, uint64_t bias, uint64_t dynamic,
                                 const struct reader *memory, const struct debug_search *search);
void module_free(struct module *module);

/* Takes `file` if it agrees with all that `memory` shows of the module.  True also if the module
   has its file already. */
bool module_try_file(struct module *module, const char *file, const struct reader *memory);

/* Does without a file, which gives exported names and unwind tables.  Needs all its pages. */
bool module_copy_from_memory(struct module *module, const struct reader *memory);

/* The kernel leaves the gaps between the loader's segments free, so another module may lie there.
 */
bool module_holds(const struct module *module, uint64_t address);

/* Reads, from the file, what the target cannot have changed. */
size_t module_read(struct module *module, uint64_t address, size_t size, void *buffer);

/* Whether the bytes lie where the loader puts the addresses of what the module imports. */
bool module_is_import_slot(const struct module *module, uint64_t address, size_t size);

/* By its name; the loader counts too. */
bool module_is_c_library(const struct module *module);

/* Maps the file and closes `fd`.  NULL if it is not ELF. */
Elf *elf_from_fd(int fd);
Elf_Scn *elf_find_section(Elf *elf, const char *name);

#endif
