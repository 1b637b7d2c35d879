/* An executable or shared library, where one target has loaded it.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_ELF_MODULE_H
#define TARGET_ELF_MODULE_H

#include "binary.h"
#include "symbols.h"

/* Its addresses are the target's. */
struct module {
    char *path; /* as the target knows it */
    uint64_t start;
    uint64_t end;
    uint64_t bias;          /* an address in the target, less the same in the file */
    struct headers headers; /* no segments while the layout is not known */
    struct build_id build_id;
    uint64_t dynamic; /* where the link map puts the dynamic section; 0 if not known */
    uint64_t entry;   /* where the auxiliary vector puts the entry point; likewise */
    /* How a live target knows it again. */
    uint64_t file_hash;
    uint64_t head_hash;

    struct binary *binary; /* match.h sets it, before the module is added to a target */
    char *file;            /* where the binary was found; NULL if no file matched */
    bool is_proven;        /* a build id in memory shows that the file is the same build */
    bool lacks_evidence;   /* the core has lost all that a file could be checked against */
    bool is_later_copy;    /* the file's time may not be that of the one that was loaded */
    char *rejected;        /* the first file that did not match */
    bool was_needed;       /* something was asked that only the file could answer */
};

/* The one whose first page is at `start`.  If `memory` lacks that page, the layout is left to
   match_file.  NULL if the page is not an executable's or library's. */
struct module *module_new(const char *path, uint64_t start, const struct reader *memory);
/* The same for an entry of the link map, which tells the bias and not the start. */
struct module *module_new_linked(const char *path, uint64_t bias, uint64_t dynamic,
                                 const struct reader *memory);
void module_free(struct module *module);

void module_set_layout(struct module *module, const struct headers *headers, uint64_t bias);

/* False between its segments, where the kernel may have put another module. */
bool module_holds(const struct module *module, uint64_t address);

/* The one that covers `address`, or NULL, as for no module.  Its own address lacks the bias. */
const struct elf_symbol *module_symbol(const struct module *module, uint64_t address);

/* Reads, from the file, what the target cannot have changed. */
size_t module_read(struct module *module, uint64_t address, size_t size, void *buffer);

/* Whether the bytes lie where the loader lists what the module imports, or puts their addresses. */
bool module_is_import_slot(const struct module *module, uint64_t address, size_t size);

#endif
