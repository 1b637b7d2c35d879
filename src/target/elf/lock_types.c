#include "lock_types.h"

#include <dwarf.h>
#include <string.h>

#include "dies.h"
#include "types.h"
#include "util/hash.h"
#include "util/text.h"

enum { HIDDEN_DEPTH_LIMIT = 12, KNOWN_TYPE_LIMIT = 1 << 18 };

static bool is_lock(const char *name)
{
    static const char *const names[] = {"omp_lock_t", "omp_nest_lock_t", "pthread_mutex_t",
                                        "pthread_rwlock_t", "mtx_t"};
    return text_is_among(name, names, COUNT_OF(names));
}

static bool is_struct(Dwarf_Die *type)
{
    return dwarf_tag(type) == DW_TAG_structure_type || dwarf_tag(type) == DW_TAG_class_type;
}

/* A member of that kind of type, among base classes and libstdc++'s own members at any depth. */
static bool find_hidden(Dwarf_Die *parent, const char *name, int tag, unsigned depth,
                        Dwarf_Die *found, uint64_t *offset)
{
    Dwarf_Die member;
    EACH_CHILD (member, parent) {
        const char *own = dwarf_diename(&member);
        uint64_t start;
        uint64_t size;
        Dwarf_Die type;
        if ((own && !starts_with(own, "_M_")) || !member_place(&member, &type, &start, &size)
            || dwarf_peel_type(&type, &type) != 0)
            continue;
        *found = type;
        *offset = 0;
        if ((same_text(own, name) && dwarf_tag(&type) == tag)
            || (depth < HIDDEN_DEPTH_LIMIT && is_struct(&type)
                && find_hidden(&type, name, tag, depth + 1, found, offset))) {
            *offset += start;
            return true;
        }
    }
    return false;
}

static void classify_struct(struct shape *shape)
{
    static const struct {
        const char *prefix;
        const char *pointer;
        enum shape_kind kind;
    } containers[] = {{"vector<", "_M_start", SHAPE_VECTOR},
                      {"unique_ptr<", "_M_head_impl", SHAPE_OWNER},
                      {"shared_ptr<", "_M_ptr", SHAPE_OWNER}};
    /* Each begins with the C library's lock. */
    static const char *const mutexes[] = {
        "mutex",        "recursive_mutex",       "timed_mutex",
        "shared_mutex", "recursive_timed_mutex", "shared_timed_mutex"};
    const char *name = dwarf_diename(&shape->type);
    Dwarf_Die found;
    shape->kind = SHAPE_STRUCT;
    for (size_t i = 0; i < COUNT_OF(mutexes); i++)
        if (same_text(name, mutexes[i]) && !dwarf_hasattr(&shape->type, DW_AT_declaration)
            && (find_hidden(&shape->type, "_M_mutex", DW_TAG_union_type, 0, &found, &shape->offset)
                || find_hidden(&shape->type, "_M_rwlock", DW_TAG_union_type, 0, &found,
                               &shape->offset)))
            shape->kind = SHAPE_LOCK;
    for (size_t i = 0; i < COUNT_OF(containers); i++) {
        if (!starts_with(name, containers[i].prefix)
            || !find_hidden(&shape->type, containers[i].pointer, DW_TAG_pointer_type, 0, &found,
                            &shape->offset))
            continue;
        bool owns_array = containers[i].kind == SHAPE_OWNER && strstr(name, " []");
        shape->kind = !die_type(&found, &shape->inner) ? SHAPE_OTHER
                      : owns_array                     ? SHAPE_POINTER
                                                       : containers[i].kind;
    }
}

/* Fortran's locks are plain integers: the lock itself, or for a nest lock its address. */
static enum shape_kind classify_integer(struct shape *shape)
{
    uint64_t encoding;
    if (!die_number(&shape->type, DW_AT_encoding, &encoding) || encoding != DW_ATE_signed)
        return SHAPE_OTHER;
    if (shape->size == sizeof(int32_t))
        return SHAPE_LOCK;
    return shape->size == sizeof(int64_t) ? SHAPE_FORTRAN_HANDLE : SHAPE_OTHER;
}

struct shape lock_types_shape(Dwarf_Die type, bool is_fortran)
{
    struct shape shape = {.type = type};
    if (dwarf_aggregate_size(&type, &shape.size) != 0)
        shape.size = 0;
    for (unsigned depth = 0; depth < DEBUG_DEPTH_LIMIT; depth++) {
        int tag = dwarf_tag(&shape.type);
        switch (tag) {
        case DW_TAG_typedef:
        case DW_TAG_const_type:
        case DW_TAG_volatile_type:
        case DW_TAG_restrict_type:
            if (is_lock(dwarf_diename(&shape.type)))
                shape.kind = SHAPE_LOCK;
            else if (die_type(&shape.type, &shape.type))
                continue;
            break;
        case DW_TAG_structure_type:
        case DW_TAG_class_type:
            classify_struct(&shape);
            break;
        case DW_TAG_array_type:
            shape.kind = die_type(&shape.type, &shape.inner) ? SHAPE_ARRAY : SHAPE_OTHER;
            break;
        case DW_TAG_pointer_type:
        case DW_TAG_reference_type:
        case DW_TAG_rvalue_reference_type:
            if (die_type(&shape.type, &shape.inner))
                shape.kind =
                    tag == DW_TAG_pointer_type && !is_fortran ? SHAPE_POINTER : SHAPE_REFERENCE;
            break;
        case DW_TAG_base_type:
            shape.kind = is_fortran ? classify_integer(&shape) : SHAPE_OTHER;
            break;
        default:
            break;
        }
        break;
    }
    return shape;
}

bool lock_types_is_open(Dwarf_Die *member)
{
    const char *name = dwarf_diename(member);
    return !starts_with(name, "_vptr")
           && (!starts_with(name, "_M_") || same_text(name, "_M_elems"));
}

bool lock_types_is_polymorphic(Dwarf_Die *type)
{
    return is_struct(type) && dwarf_hasattr(type, DW_AT_containing_type);
}

static unsigned find_reach(struct reaches *known, struct shape *shape, bool is_fortran,
                           unsigned hops)
{
    unsigned reach = 0;
    Dwarf_Die member;
    switch (shape->kind) {
    case SHAPE_OTHER:
        return 0;
    case SHAPE_LOCK:
        return HOLDS_LOCK;
    case SHAPE_FORTRAN_HANDLE:
        return hops ? LEADS_TO_LOCK : 0;
    case SHAPE_STRUCT:
        EACH_CHILD (member, &shape->type) {
            Dwarf_Die type;
            uint64_t offset;
            uint64_t size;
            if (member_place(&member, &type, &offset, &size) && lock_types_is_open(&member))
                reach |= lock_types_reach(known, type, is_fortran, hops);
        }
        return reach;
    case SHAPE_ARRAY:
        if (!dwarf_hasattr(&shape->type, DW_AT_data_location))
            return lock_types_reach(known, shape->inner, is_fortran, hops);
        /* fall through */
    default:
        return hops && lock_types_reach(known, shape->inner, is_fortran, hops - 1) ? LEADS_TO_LOCK
                                                                                   : 0;
    }
}

unsigned lock_types_reach(struct reaches *known, Dwarf_Die type, bool is_fortran, unsigned hops)
{
    uint64_t key = hash_number(hash_number((uintptr_t)type.addr, hops), is_fortran);
    if (!map_get(&known->by_type, key) && known->by_type.count < KNOWN_TYPE_LIMIT
        && known->depth < DEBUG_DEPTH_LIMIT) {
        map_put_index(&known->by_type, key,
                      0); /* in damaged information, a type may contain itself */
        struct shape shape = lock_types_shape(type, is_fortran);
        known->depth++;
        unsigned reach = find_reach(known, &shape, is_fortran, hops);
        known->depth--;
        map_put_index(&known->by_type, key, reach);
    }
    return (unsigned)MAX(map_get_index(&known->by_type, key), 0);
}
