/* The dynamic linker's list of loaded files, and their exports, read from the target's memory.

   A tool's lookup may answer from any file, or with a PLT stub, and some tools cannot bear a
   miss.  These tables say exactly which file exports what. */
#ifndef GOMPD_QUERY_MODULES_H
#define GOMPD_QUERY_MODULES_H

#include "query.h"

struct gompd_loaded {
    ompd_addr_t base; /* what was added to the file's addresses */
    ompd_addr_t name;
    ompd_addr_t dynamic;
    /* From the dynamic section, at the first lookup. */
    bool parsed;
    ompd_addr_t strings;
    uint64_t strings_size;
    ompd_addr_t symbols;
    ompd_addr_t versions;
    ompd_addr_t buckets; /* 0 without a GNU hash table */
    ompd_addr_t plt_got;
    uint64_t bucket_count;
    uint64_t first_hashed;
    uint64_t version_count;
};

struct gompd_modules {
    struct gompd_loaded *items; /* in search order */
    size_t count;
    size_t capacity;
};

/* Lists as many as can be reached from `r_debug`, in place of the earlier ones. */
ompd_rc_t gompd_modules_list(struct gompd_target *target, ompd_addr_t r_debug,
                             struct gompd_modules *modules);
/* The one that holds `address`, given that one does; NULL if the list cannot tell. */
struct gompd_loaded *gompd_module_at(const struct gompd_modules *modules, ompd_addr_t address);
/* What dlopen adds comes after the dynamic linker in the list. */
bool gompd_module_precedes_linker(struct gompd_target *target, ompd_addr_t r_debug,
                                  const struct gompd_modules *modules,
                                  const struct gompd_loaded *module);

ompd_rc_t gompd_module_parse(struct gompd_target *target, struct gompd_loaded *module);
/* The default version of an export.  Unavailable if there is none, and unsupported if the file
   has no table to tell. */
ompd_rc_t gompd_module_export(struct gompd_target *target, struct gompd_loaded *module,
                              const char *name, ompd_addr_t *address);
/* Whether any name that the file imports or exports contains `text`, of under 64 characters. */
ompd_rc_t gompd_module_mentions(struct gompd_target *target, struct gompd_loaded *module,
                                const char *text, bool *mentions);

#endif
