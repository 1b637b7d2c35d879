/* Finding one copy of libgomp, and symbols that are certain to be its own. */
#ifndef GOMPD_QUERY_SYMBOLS_H
#define GOMPD_QUERY_SYMBOLS_H

#include "modules.h"

enum { GOMPD_MAX_SYMBOL = 128 };

struct gompd_symbols {
    const char *file_name; /* of libgomp, as the tool knows it; or NULL */
    ompd_addr_t r_debug;
    struct gompd_modules modules; /* none if they cannot be listed */
    uint64_t listed_in;           /* the hold */
    struct gompd_loaded libgomp;
    bool exports_known; /* libgomp's own table answers for its functions */
    /* The tool may be LLVM's GDB plugin, which fails on a lookup that misses. */
    bool must_not_miss;
    struct gompd_lookup *lookups;
    size_t lookup_count;
    size_t lookup_capacity;
};

/* Finds libgomp and the agent, or refuses. */
ompd_rc_t gompd_symbols_open(struct gompd_target *target, const char *module);
void gompd_symbols_close(struct gompd_symbols *symbols);

/* The lookups of opening, which are not remembered.  Each is unavailable for a missing symbol. */

/* What a shared libgomp exports. */
ompd_rc_t gompd_libgomp_export(struct gompd_target *target, const char *name, ompd_addr_t *address);
/* What only libgomp's .symtab has. */
ompd_rc_t gompd_libgomp_local(struct gompd_target *target, const char *name, ompd_addr_t *address);
/* The first export of that name.  A file that cannot be read, as in a core, is passed over. */
ompd_rc_t gompd_search_modules(struct gompd_target *target, const char *name, ompd_addr_t *address);
/* The same, or else what the tool finds. */
ompd_rc_t gompd_any_export(struct gompd_target *target, const char *name, ompd_addr_t *address);
/* A symbol of the file that holds `neighbour`. */
ompd_rc_t gompd_export_near(struct gompd_target *target, ompd_addr_t neighbour, const char *name,
                            ompd_addr_t *address);
/* Whatever the tool answers. */
ompd_rc_t gompd_tool_lookup(const struct gompd_target *target, const char *file_name,
                            const char *name, ompd_addr_t *address);
/* False if the two are known to lie in different files. */
bool gompd_same_module(const struct gompd_target *target, ompd_addr_t one, ompd_addr_t other);

#endif
