/* The files that are loaded and their dynamic symbols, read from memory.  dlsym would not do: it
   waits for any dlopen in progress, whose constructor may be waiting for this thread. */
#ifndef GOMPD_AGENT_LOADED_H
#define GOMPD_AGENT_LOADED_H

#include <link.h>
#include <stdbool.h>
#include <stddef.h>

struct loaded_file {
    const char *path;
    uintptr_t bias;
    uintptr_t start;
    uintptr_t end;
    const ElfW(Dyn) * dynamic; /* may be NULL */
    bool is_new;               /* set as it is listed, for the list's user to clear */

    /* For loaded.c. */
    bool marked;
    uint16_t segment_count;
    const ElfW(Phdr) * segments;
    uint64_t names[2]; /* hashes of its base name and its soname */
    uint64_t needs;    /* the hashes of the names that it needs, ORed together */
};

/* In the order of loading; the program is first.  The list is kept from one visit to the next, so
   that a file is read once, however many are loaded after it. */
struct loaded {
    struct loaded_file *files;
    size_t count;
    size_t capacity;
    size_t *queue; /* scratch, as long as `files` */
    bool has_lost; /* set when a file may have been unloaded, for the list's user to clear */
};

/* Calls `use` while no file can be loaded or unloaded, and no other thread is in such a call. */
void loaded_visit(void (*use)(struct loaded *loaded, void *data), void *data);

/* NULL if no file holds it. */
struct loaded_file *loaded_at(const struct loaded *loaded, const void *address);

/* The function that `file` defines for a reference of that version; NULL asks for the default. */
void *loaded_find(const struct loaded_file *file, const char *name, const char *version);

/* Empty if it has none. */
const char *loaded_soname(const struct loaded_file *file);

struct loaded_import {
    const char *name;
    void *slot;
    const void *bound; /* what the slot holds: the function, unless it is still to be bound */
    bool is_call;      /* the slot is only called through, and may be bound at the first call */
};

void loaded_for_each_import(const struct loaded_file *file,
                            void (*visit)(const struct loaded_import *import, void *data),
                            void *data);

/* The file whose dlopen brought `file` in; the program, for what it was linked with. */
struct loaded_file *loaded_root(struct loaded *loaded, struct loaded_file *file);

/* The first file that `wanted` accepts, in the order in which the loader searches `root`'s
   dependencies; NULL if there is none. */
struct loaded_file *loaded_search(struct loaded *loaded, struct loaded_file *root,
                                  bool (*wanted)(const struct loaded_file *file));

/* Zeroed memory that does not come from the program's allocator. */
void *agent_map(size_t size);
/* The same, but NULL if there is none.  It leaves errno alone. */
void *agent_try_map(size_t size);
/* For when the program cannot go on: writes the two parts to standard error, and aborts. */
_Noreturn void agent_fail(const char *message, const char *detail);

#endif
