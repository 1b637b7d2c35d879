#include "types.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "debug.h"
#include "dies.h"
#include "util/hash.h"

/* Maps each name to a Dwarf_Die, with typedefs resolved. */
static void add_types(Dwarf_Die *unit, void *data)
{
    struct map *by_name = data;
    Dwarf_Die child;
    EACH_CHILD (child, unit) {
        int tag = dwarf_tag(&child);
        if (tag != DW_TAG_structure_type && tag != DW_TAG_union_type && tag != DW_TAG_typedef
            && tag != DW_TAG_enumeration_type)
            continue;
        const char *name = dwarf_diename(&child);
        Dwarf_Die type;
        if (name && !map_get(by_name, hash_text(0, name)) && dwarf_peel_type(&child, &type) == 0
            && !dwarf_hasattr(&type, DW_AT_declaration))
            map_put(by_name, hash_text(0, name),
                    memcpy(allocate(1, sizeof type), &type, sizeof type));
    }
}

static Dwarf_Die *find_type(struct binary *binary, const char *name)
{
    if (!binary->has_types) {
        binary->has_types = true;
        Dwarf *dwarf = debug_dwarf(binary);
        dies_each_unit(dwarf, add_types, &binary->types);
        dies_each_unit(dwarf_getalt(dwarf), add_types, &binary->types);
    }
    return map_get(&binary->types, hash_text(0, name));
}

bool types_size(struct binary *binary, const char *type, uint64_t *size)
{
    Dwarf_Die *found = find_type(binary, type);
    return found && dwarf_aggregate_size(found, size) == 0;
}

bool member_place(Dwarf_Die *member, Dwarf_Die *type, uint64_t *offset, uint64_t *size)
{
    int tag = dwarf_tag(member);
    if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || !die_type(member, type)
        || dwarf_hasattr(member, DW_AT_bit_size) || dwarf_hasattr(member, DW_AT_declaration))
        return false;
    *offset = 0;
    Dwarf_Attribute attribute;
    if (dwarf_attr(member, DW_AT_data_member_location, &attribute)) {
        /* libdw gives a constant in the form that DWARF 2 used for it. */
        Dwarf_Op *operations;
        size_t count;
        if (dwarf_getlocation(&attribute, &operations, &count) != 0 || count != 1
            || operations[0].atom != DW_OP_plus_uconst)
            return false;
        *offset = operations[0].number;
    }
    if (dwarf_aggregate_size(type, size) != 0)
        *size = 0;
    return true;
}

static bool find_member(Dwarf_Die *parent, const char *name, uint64_t *offset, uint64_t *size,
                        unsigned depth)
{
    Dwarf_Die member;
    EACH_CHILD (member, parent) {
        const char *found = dwarf_diename(&member);
        Dwarf_Die type;
        uint64_t start;
        if ((found && strcmp(found, name) != 0) || !member_place(&member, &type, &start, size))
            continue;
        *offset = 0;
        if (found
            || (depth < DEBUG_DEPTH_LIMIT && dwarf_peel_type(&type, &type) == 0
                && find_member(&type, name, offset, size, depth + 1))) {
            *offset += start;
            return true;
        }
    }
    return false;
}

bool types_member(struct binary *binary, const char *type, const char *member, uint64_t *offset,
                  uint64_t *size)
{
    Dwarf_Die *found = find_type(binary, type);
    return found && find_member(found, member, offset, size, 0);
}
