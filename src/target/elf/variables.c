#include "variables.h"

#include <dwarf.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dies.h"
#include "source.h"
#include "symbols.h"
#include "types.h"
#include "util/text.h"

enum { DIMENSION_LIMIT = 15 /* Fortran's */ };

struct static_variable {
    uint64_t address;
    Dwarf_Die die;
};

/* A name in the making: `offset` is what is left to explain within `type`. */
struct path {
    FILE *text;
    bool is_fortran;
    Dwarf_Die type;
    uint64_t offset;
};

bool variables_is_fortran(Dwarf_Die *die)
{
    Dwarf_Die unit;
    if (!dwarf_diecu(die, &unit, NULL, NULL))
        return false;
    const char *producer = die_string(&unit, DW_AT_producer);
    return producer && strstr(producer, "Fortran");
}

/* Peels typedefs and qualifiers, but not those that name a lock, whose inside is of no interest. */
static bool open_type(Dwarf_Die *type)
{
    for (unsigned depth = 0; depth < DEBUG_DEPTH_LIMIT; depth++) {
        int tag = dwarf_tag(type);
        if (tag != DW_TAG_typedef && tag != DW_TAG_const_type && tag != DW_TAG_volatile_type
            && tag != DW_TAG_atomic_type)
            return true;
        const char *name = dwarf_diename(type);
        if (name && (starts_with(name, "omp_") || starts_with(name, "pthread_")))
            return false;
        if (!die_type(type, type))
            return false;
    }
    return false;
}

static bool enter_member(struct path *path)
{
    Dwarf_Die member;
    EACH_CHILD (member, &path->type) {
        Dwarf_Die type;
        Dwarf_Die first;
        uint64_t start;
        uint64_t size;
        if (!member_place(&member, &type, &start, &size) || path->offset - start >= size)
            continue;
        const char *name = dwarf_diename(&member);
        /* An empty base class shares its address with the member that is meant. */
        if (!name && size == 1 && dwarf_child(&type, &first) >= 0)
            continue;
        /* libstdc++'s own members are hidden, but std::array's elements lie within one. */
        bool is_hidden = name && starts_with(name, "_M_");
        if (is_hidden && strcmp(name, "_M_elems") != 0)
            return false;
        if (name && !is_hidden)
            fprintf(path->text, "%s%s", path->is_fortran ? "%" : ".", name);
        path->type = type;
        path->offset -= start;
        return true;
    }
    return false;
}

struct dimension {
    int64_t first;
    uint64_t count;
    int64_t index;
};

/* GCC gives negative ones a signed form. */
bool variables_read_bound(Dwarf_Die *range, unsigned name, int64_t *bound)
{
    Dwarf_Attribute attribute;
    if (dwarf_attr(range, name, &attribute) && dwarf_whatform(&attribute) == DW_FORM_sdata)
        return dwarf_formsdata(&attribute, bound) == 0;
    return die_number(range, name, (uint64_t *)bound);
}

static bool read_dimension(const struct path *path, Dwarf_Die *range, struct dimension *dimension)
{
    dimension->first = path->is_fortran ? 1 : 0;
    if (dwarf_hasattr(range, DW_AT_lower_bound)
        && !variables_read_bound(range, DW_AT_lower_bound, &dimension->first))
        return false;
    int64_t last;
    if (variables_read_bound(range, DW_AT_upper_bound, &last))
        dimension->count = (uint64_t)last - (uint64_t)dimension->first + 1;
    else if (!die_number(range, DW_AT_count, &dimension->count))
        return false;
    return dimension->count > 0;
}

static bool enter_element(struct path *path)
{
    struct dimension dimensions[DIMENSION_LIMIT];
    size_t count = 0;
    Dwarf_Die range;
    EACH_CHILD (range, &path->type)
        if (count == DIMENSION_LIMIT || !read_dimension(path, &range, &dimensions[count++]))
            return false;
    uint64_t size;
    if (count == 0 || dwarf_hasattr(&path->type, DW_AT_data_location)
        || !die_type(&path->type, &path->type) || dwarf_aggregate_size(&path->type, &size) != 0
        || size == 0)
        return false;

    uint64_t element = path->offset / size;
    path->offset %= size;
    for (size_t i = 0; i < count; i++) {
        struct dimension *fastest = &dimensions[path->is_fortran ? i : count - 1 - i];
        fastest->index = (int64_t)((uint64_t)fastest->first + element % fastest->count);
        element /= fastest->count;
    }
    for (size_t i = 0; i < count; i++) {
        if (path->is_fortran)
            fprintf(path->text, "%s%" PRId64 "%s", i ? "," : "(", dimensions[i].index,
                    i + 1 < count ? "" : ")");
        else
            fprintf(path->text, "[%" PRId64 "]", dimensions[i].index);
    }
    return true;
}

/* A union ends the path, since nothing tells which member is meant. */
static bool enter(struct path *path)
{
    if (!open_type(&path->type))
        return false;
    int tag = dwarf_tag(&path->type);
    if (tag == DW_TAG_array_type)
        return enter_element(path);
    return (tag == DW_TAG_structure_type || tag == DW_TAG_class_type) && enter_member(path);
}

static char *name_within(Dwarf_Die *variable, uint64_t offset)
{
    const char *name = die_string(variable, DW_AT_name);
    struct path path = {.offset = offset, .is_fortran = variables_is_fortran(variable)};
    uint64_t size;
    if (!name || !die_type(variable, &path.type) || dwarf_aggregate_size(&path.type, &size) != 0
        || offset >= size)
        return NULL;
    /* After link-time optimization, only the type's unit tells the language. */
    path.is_fortran |= variables_is_fortran(&path.type);
    char *text;
    size_t length;
    path.text = must_have(open_memstream(&text, &length));
    fputs(name, path.text);
    for (unsigned depth = 0; depth < DEBUG_DEPTH_LIMIT && enter(&path); depth++)
        continue;
    fclose(path.text);
    return must_have(text);
}

static bool static_address(Dwarf_Die *variable, uint64_t *address)
{
    Dwarf_Attribute location;
    Dwarf_Attribute indexed;
    Dwarf_Op *operations;
    size_t count;
    if (!dwarf_attr(variable, DW_AT_location, &location)
        || dwarf_getlocation(&location, &operations, &count) != 0 || count == 0 || count > 2)
        return false;
    if (operations[0].atom == DW_OP_addr)
        *address = operations[0].number;
    else if ((operations[0].atom != DW_OP_addrx && operations[0].atom != DW_OP_GNU_addr_index)
             || dwarf_getlocation_attr(&location, operations, &indexed) != 0
             || dwarf_formaddr(&indexed, address) != 0)
        return false;
    if (count == 2)
        *address += operations[1].number;
    return count == 1 || operations[1].atom == DW_OP_plus_uconst;
}

/* At least the alignment of the type. */
static uint64_t alignment_bound(Dwarf_Die type)
{
    uint64_t size = 0;
    if (dwarf_peel_type(&type, &type) == 0 && dwarf_tag(&type) == DW_TAG_array_type)
        die_type(&type, &type);
    dwarf_aggregate_size(&type, &size);
    return size ? size & -size : UINT64_MAX;
}

/* When it optimizes, gfortran may give the members of a common block no addresses.  They follow
   one another, which places them for as long as none can need padding. */
static void add_common_block(struct binary *binary, Dwarf_Die *block)
{
    const char *name = die_string(block, DW_AT_linkage_name);
    const struct elf_symbol *symbol = name ? symbols_find(binary, name) : NULL;
    uint64_t offset = 0;
    Dwarf_Die member;
    EACH_CHILD (member, block) {
        Dwarf_Die type;
        uint64_t size;
        if (!symbol || dwarf_hasattr(&member, DW_AT_location) || !die_type(&member, &type)
            || dwarf_aggregate_size(&type, &size) != 0 || offset % alignment_bound(type) != 0
            || size > symbol->size - offset)
            return;
        VECTOR_ADD(binary->statics, (struct static_variable){symbol->address + offset, member});
        offset += size;
    }
}

static void add_statics(struct binary *binary, Dwarf_Die *parent, unsigned depth)
{
    Dwarf_Die child;
    EACH_CHILD (child, parent) {
        int tag = dwarf_tag(&child);
        uint64_t address;
        if (tag == DW_TAG_common_block)
            add_common_block(binary, &child);
        if (tag == DW_TAG_variable && static_address(&child, &address))
            VECTOR_ADD(binary->statics, (struct static_variable){address, child});
        else if (depth < DEBUG_DEPTH_LIMIT
                 && (tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block
                     || tag == DW_TAG_namespace || tag == DW_TAG_module
                     || tag == DW_TAG_common_block))
            add_statics(binary, &child, depth + 1);
    }
}

static void add_unit(Dwarf_Die *unit, void *binary)
{
    add_statics(binary, unit, 0);
}

static void list_statics(struct binary *binary)
{
    if (binary->has_statics)
        return;
    binary->has_statics = true;
    dies_each_unit(debug_dwarf(binary), add_unit, binary);
    VECTOR_SORT(binary->statics);
}

bool variables_each_static(struct binary *binary, uint64_t bias, variable_visitor_t visit,
                           void *data)
{
    list_statics(binary);
    FOR_EACH (variable, binary->statics)
        if (!visit(&(struct variable){variable->die, bias + variable->address, false}, data))
            return false;
    return true;
}

char *variables_name_static(struct binary *binary, uint64_t address)
{
    list_statics(binary);
    struct static_variable *variable = VECTOR_FLOOR(binary->statics, address);
    return variable ? name_within(&variable->die, address - variable->address) : NULL;
}

static bool evaluate_at(Dwarf_Die *die, unsigned name, uint64_t address,
                        const struct frame_context *frame, uint64_t *result, bool *is_value)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;
    return dwarf_attr(die, name, &attribute)
           && dwarf_getlocation_addr(&attribute, address, &operations, &count, 1) == 1
           && expression_evaluate(frame, operations, count, result, is_value);
}

bool variables_each_local(struct binary *binary, uint64_t pc, const struct frame_context *frame,
                          variable_visitor_t visit, void *data)
{
    struct source_scopes scopes;
    if (!source_scopes(binary, pc, &scopes) || scopes.count == 0)
        return true;
    struct frame_context based = *frame;
    bool is_value;
    evaluate_at(scopes.items, DW_AT_frame_base, pc, frame, &based.frame_base, &is_value);
    /* Outermost first: an inlined Fortran procedure's arguments are its caller's variables. */
    for (size_t i = 0; i < scopes.count; i++) {
        Dwarf_Die child;
        EACH_CHILD (child, &scopes.items[i]) {
            struct variable variable = {.die = child};
            if (evaluate_at(&child, DW_AT_location, pc, &based, &variable.location,
                            &variable.is_value)
                && !visit(&variable, data))
                return false;
        }
    }
    return true;
}

struct naming {
    uint64_t address;
    char *name;
};

static bool try_name(const struct variable *variable, void *data)
{
    struct naming *naming = data;
    Dwarf_Die die = variable->die;
    if (!variable->is_value)
        naming->name = name_within(&die, naming->address - variable->location);
    return !naming->name;
}

char *variables_name_local(struct binary *binary, uint64_t pc, const struct frame_context *frame,
                           uint64_t address)
{
    struct naming naming = {.address = address};
    variables_each_local(binary, pc, frame, try_name, &naming);
    return naming.name;
}
