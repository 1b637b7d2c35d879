#include "target.h"

#include <string.h>

enum {
    MAX_INSTRUCTIONS = 160,
    /* A jump further than this leaves the function. */
    MAX_FUNCTION_SIZE = 1024,
};

static void add_use(struct gompd_scan *scan, enum gompd_use_kind kind, uint64_t value,
                    unsigned width)
{
    value = gompd_wrap(scan->target, value);
    for (size_t i = 0; i < scan->count; i++)
        if (scan->uses[i].kind == kind && scan->uses[i].value == value
            && scan->uses[i].width == width)
            return;
    if (scan->count < GOMPD_MAX_USES)
        scan->uses[scan->count++] = (struct gompd_use){kind, width, value};
}

ompd_rc_t gompd_scan_fetch(struct gompd_scan *scan, size_t size, uint64_t *code)
{
    TRY(gompd_read_code(scan->target, scan->pc, size, code));
    scan->pc += size;
    return ompd_rc_ok;
}

struct gompd_value gompd_scan_access(struct gompd_scan *scan, struct gompd_value address,
                                     unsigned width)
{
    add_use(scan, address.constant ? GOMPD_USE_STATIC : GOMPD_USE_MEMBER, address.number, width);
    return (struct gompd_value){.source = address.constant ? address.number : 0};
}

void gompd_scan_address(struct gompd_scan *scan, unsigned destination, struct gompd_value address)
{
    scan->registers[destination] = address;
    if (address.constant)
        add_use(scan, GOMPD_USE_ADDRESS, address.number, 0);
}

void gompd_scan_call(struct gompd_scan *scan, ompd_addr_t callee)
{
    add_use(scan, GOMPD_USE_BRANCH, callee, 0);
    for (size_t i = 0; i < GOMPD_SCAN_REGISTERS; i++)
        if (!(scan->target->arch->preserved >> i & 1))
            scan->registers[i] = GOMPD_OPAQUE;
}

/* Goes on where the nearest branch leads.  The scan only ever moves forward. */
void gompd_scan_return(struct gompd_scan *scan)
{
    const struct gompd_path *nearest = NULL;
    for (const struct gompd_path *path = scan->paths; path < scan->paths + GOMPD_MAX_PATHS; path++)
        if (path->pc >= scan->pc && (!nearest || path->pc < nearest->pc))
            nearest = path;
    scan->complete = !nearest;
    if (nearest) {
        scan->pc = nearest->pc;
        memcpy(scan->registers, nearest->registers, sizeof scan->registers);
    }
}

static void add_path(struct gompd_scan *scan, ompd_addr_t destination)
{
    for (struct gompd_path *path = scan->paths; path < scan->paths + GOMPD_MAX_PATHS; path++) {
        if (path->pc < scan->pc || path->pc == destination) {
            path->pc = destination;
            memcpy(path->registers, scan->registers, sizeof scan->registers);
            return;
        }
    }
}

void gompd_scan_jump(struct gompd_scan *scan, ompd_addr_t destination, bool conditional)
{
    if (destination - scan->start >= MAX_FUNCTION_SIZE)
        add_use(scan, GOMPD_USE_BRANCH, destination, 0);
    else if (destination >= scan->pc)
        add_path(scan, destination);
    if (!conditional)
        gompd_scan_return(scan);
}

ompd_rc_t gompd_scan(struct gompd_target *target, ompd_addr_t function, struct gompd_scan *scan)
{
    *scan = (struct gompd_scan){.target = target, .start = function, .pc = function};
    for (int i = 0; i < MAX_INSTRUCTIONS && !scan->complete; i++) {
        ompd_rc_t rc = target->arch->scan(scan);
        if (rc != ompd_rc_ok)
            return gompd_optional(rc);
    }
    return ompd_rc_ok;
}

ompd_rc_t gompd_scan_export(struct gompd_target *target, const char *name, struct gompd_scan *scan)
{
    ompd_addr_t function;
    TRY(gompd_libgomp_export(target, name, &function));
    return gompd_scan(target, function, scan);
}

const struct gompd_use *gompd_find_use(const struct gompd_scan *scan, enum gompd_use_kind kind,
                                       unsigned width, size_t index)
{
    for (const struct gompd_use *use = scan->uses; use < scan->uses + scan->count; use++) {
        bool is_slot = kind != GOMPD_USE_MEMBER && use->value == scan->target->tls_slot;
        if (use->kind == kind && use->width == width && !is_slot && index-- == 0)
            return use;
    }
    return NULL;
}
