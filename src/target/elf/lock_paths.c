#include "lock_paths.h"

#include <dwarf.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "dies.h"
#include "types.h"
#include "util/text.h"

enum {
    HOP_LIMIT = 5,
    VARIABLE_STEP_LIMIT = 1 << 15,
    STEP_LIMIT = 1 << 18,
    DIMENSION_LIMIT = 15 /* Fortran's */
};

/* An object, with the first `length` bytes of the search's path as its name. */
struct place {
    Dwarf_Die type;
    uint64_t address;
    uint64_t block_end; /* of the block from malloc that it starts, or lies in; 0 if not known */
    size_t length;
    bool is_pointee; /* the name is that of a pointer to it */
    unsigned hops;   /* how many more pointers may be followed */
    unsigned depth;
};

struct array {
    size_t rank;
    struct dimension {
        int64_t first;
        uint64_t count;
        uint64_t stride;
    } dimensions[DIMENSION_LIMIT]; /* the one that varies fastest comes first */
};

static void visit(struct lock_search *search, struct place place);

static bool goes_on(const struct lock_search *search)
{
    return search->steps < search->last_step && search->named < search->count;
}

/* A name that no longer fits is too long for visit. */
__attribute__((format(printf, 3, 4))) static void
spell(struct lock_search *search, struct place *place, const char *format, ...)
{
    if (place->length >= sizeof search->path)
        return;
    va_list arguments;
    va_start(arguments, format);
    place->length += (size_t)vsnprintf(search->path + place->length,
                                       sizeof search->path - place->length, format, arguments);
    va_end(arguments);
}

static uint64_t read_word(const struct lock_search *search, uint64_t address)
{
    uint64_t word;
    return frame_read_word(&search->target, address, &word) ? word : 0;
}

static void name_lock(struct lock_search *search, const struct place *place, uint64_t address)
{
    for (size_t i = 0; i < search->count; i++) {
        if (search->addresses[i] != address || search->names[i])
            continue;
        search->names[i] =
            text_format("%s%.*s", place->is_pointee ? "*" : "", (int)place->length, search->path);
        search->named++;
    }
}

/* glibc's malloc keeps a block's size before it, and marks it as in use in the next one's. */
static uint64_t find_block_end(const struct lock_search *search, uint64_t start)
{
    enum { PREVIOUS_IN_USE = 1, IS_MAPPED = 2, FLAGS = 7 };
    uint64_t word = search->target.word_size;
    uint64_t field = start % (2 * word) ? 0 : read_word(search, start - word);
    uint64_t size = field & ~(uint64_t)FLAGS;
    uint64_t next = start - 2 * word + size;
    if (size < 4 * word || size % (2 * word) || next < start)
        return 0;
    if (field & IS_MAPPED)
        return next % PAGE_BYTES == 0 ? next : 0;
    uint64_t next_field = read_word(search, next + word);
    return next_field & PREVIOUS_IN_USE && next_field >= 2 * word ? next + word : 0;
}

static void visit_element(struct lock_search *search, const struct array *array, struct place place,
                          uint64_t number)
{
    int64_t subscripts[DIMENSION_LIMIT];
    for (size_t i = 0; i < array->rank; i++) {
        const struct dimension *dimension = &array->dimensions[i];
        place.address += number % dimension->count * dimension->stride;
        subscripts[i] = (int64_t)((uint64_t)dimension->first + number % dimension->count);
        number /= dimension->count;
    }
    for (size_t i = 0; i < array->rank; i++) {
        if (search->is_fortran)
            spell(search, &place, "%s%" PRId64 "%s", i ? "," : "(", subscripts[i],
                  i + 1 < array->rank ? "" : ")");
        else
            spell(search, &place, "[%" PRId64 "]", subscripts[array->rank - 1 - i]);
    }
    place.block_end = 0;
    visit(search, place);
}

/* The number of the element that may hold the byte at `offset`.  False if none does. */
static bool find_element(const struct array *array, uint64_t offset, uint64_t *number)
{
    *number = 0;
    for (size_t i = array->rank; i-- > 0;) {
        const struct dimension *dimension = &array->dimensions[i];
        if (offset / dimension->stride >= dimension->count)
            return false;
        *number = *number * dimension->count + offset / dimension->stride;
        offset %= dimension->stride;
    }
    return true;
}

/* `first` is the first element, with the array's name. */
static void visit_elements(struct lock_search *search, const struct array *array,
                           struct place first)
{
    uint64_t total = 1;
    for (size_t i = 0; i < array->rank; i++)
        if (!array->dimensions[i].stride
            || __builtin_mul_overflow(total, array->dimensions[i].count, &total) || !total)
            return;
    uint64_t number;
    for (size_t i = 0; i < search->count; i++)
        if (!search->names[i] && find_element(array, search->addresses[i] - first.address, &number))
            visit_element(search, array, first, number);
    if (lock_types_reach(&search->reaches, first.type, search->is_fortran, first.hops)
        & LEADS_TO_LOCK)
        for (number = 0; number < total && goes_on(search); number++)
            visit_element(search, array, first, number);
}

/* A constant, or an expression on the descriptor of a Fortran array at `object`. */
static bool read_property(const struct lock_search *search, Dwarf_Die *die, unsigned name,
                          uint64_t object, uint64_t *value)
{
    Dwarf_Attribute attribute;
    if (!dwarf_attr(die, name, &attribute))
        return false;
    if (dwarf_whatform(&attribute) != DW_FORM_exprloc)
        return variables_read_bound(die, name, (int64_t *)value);
    struct frame_context context = search->target;
    context.object = object;
    Dwarf_Op *operations;
    size_t count;
    bool is_value;
    return dwarf_getlocation(&attribute, &operations, &count) == 0
           && expression_evaluate(&context, operations, count, value, &is_value);
}

static bool read_dimension(const struct lock_search *search, Dwarf_Die *range,
                           const struct place *place, struct dimension *dimension)
{
    uint64_t first = search->is_fortran ? 1 : 0;
    uint64_t last;
    *dimension = (struct dimension){0};
    if (dwarf_hasattr(range, DW_AT_lower_bound)
        && !read_property(search, range, DW_AT_lower_bound, place->address, &first))
        return false;
    dimension->first = (int64_t)first;
    if (read_property(search, range, DW_AT_upper_bound, place->address, &last))
        dimension->count = (int64_t)last < dimension->first ? 0 : last - first + 1;
    else
        die_number(range, DW_AT_count, &dimension->count);
    return !dwarf_hasattr(range, DW_AT_byte_stride)
           || (read_property(search, range, DW_AT_byte_stride, place->address, &dimension->stride)
               && (int64_t)dimension->stride > 0);
}

static void visit_array(struct lock_search *search, struct shape *shape, struct place place)
{
    struct array array = {0};
    Dwarf_Die range;
    EACH_CHILD (range, &shape->type) {
        struct dimension dimension;
        if (array.rank == DIMENSION_LIMIT || !read_dimension(search, &range, &place, &dimension))
            return;
        size_t at = search->is_fortran ? array.rank : 0;
        memmove(array.dimensions + at + 1, array.dimensions + at,
                (array.rank++ - at) * sizeof dimension);
        array.dimensions[at] = dimension;
    }
    uint64_t stride = lock_types_shape(shape->inner, search->is_fortran).size;
    /* A flexible array member reaches to the end of its block. */
    if (!search->is_fortran && array.rank == 1 && !array.dimensions[0].count && stride
        && place.block_end > place.address)
        array.dimensions[0].count = (place.block_end - place.address) / stride;
    for (size_t i = 0; i < array.rank; i++) {
        struct dimension *dimension = &array.dimensions[i];
        dimension->stride = dimension->stride ? dimension->stride : stride;
        stride = dimension->stride * dimension->count;
    }
    if (dwarf_hasattr(&shape->type, DW_AT_data_location)) {
        place.hops--;
        if (!read_property(search, &shape->type, DW_AT_data_location, place.address,
                           &place.address))
            return;
    }
    place.type = shape->inner;
    if (array.rank && place.address && !place.is_pointee)
        visit_elements(search, &array, place);
}

static void visit_members(struct lock_search *search, struct shape *shape, struct place place)
{
    Dwarf_Die member;
    EACH_CHILD (member, &shape->type) {
        struct place inner = place;
        uint64_t offset;
        uint64_t size;
        if (!member_place(&member, &inner.type, &offset, &size) || !lock_types_is_open(&member))
            continue;
        const char *name = dwarf_diename(&member);
        /* std::array's elements, and the object behind a polymorphic variable of Fortran's. */
        bool is_spelled = name && !same_text(name, "_M_elems")
                          && !(search->is_fortran && same_text(name, "_data"));
        if (is_spelled) {
            spell(search, &inner, "%s%s",
                  search->is_fortran ? "%"
                  : place.is_pointee ? "->"
                                     : ".",
                  name);
            inner.is_pointee = false;
        }
        inner.address += offset;
        visit(search, inner);
    }
}

/* How many objects a plain pointer leads to.  new[] puts their number before those that have
   destructors. */
static uint64_t count_pointees(const struct lock_search *search, struct shape *pointee,
                               struct place *place)
{
    uint64_t word = search->target.word_size;
    place->block_end = find_block_end(search, place->address);
    if (place->block_end)
        return lock_types_is_polymorphic(&pointee->type)
                   ? 1
                   : (place->block_end - place->address) / pointee->size;
    uint64_t end = find_block_end(search, place->address - word);
    uint64_t count = end > place->address ? read_word(search, place->address - word) : 0;
    return count && count <= (end - place->address) / pointee->size ? count : 1;
}

static bool ends_in_flexible_array(struct shape *shape)
{
    Dwarf_Die member;
    Dwarf_Die type;
    uint64_t offset;
    uint64_t size = 1;
    if (shape->kind == SHAPE_STRUCT)
        EACH_CHILD (member, &shape->type)
            member_place(&member, &type, &offset, &size);
    return size == 0;
}

/* malloc rounds a size up, so a small block may hold one object or several.  Either spelling of the
   first is right; this picks the likelier. */
static bool seems_single(const struct lock_search *search, const struct shape *pointee,
                         const struct place *place, uint64_t count)
{
    uint64_t size = count * pointee->size;
    for (size_t i = 0; i < search->count; i++)
        if (search->addresses[i] - place->address - pointee->size < size - pointee->size)
            return false;
    return size <= 3 * search->target.word_size
           && (pointee->kind == SHAPE_STRUCT || search->path[place->length - 1] == ']');
}

/* A vector is three pointers.  One that has yet to be constructed holds whatever was on the stack,
   and could seem to span any lock. */
static uint64_t count_in_vector(const struct lock_search *search, uint64_t vector, uint64_t size)
{
    uint64_t word = search->target.word_size;
    uint64_t start = read_word(search, vector);
    uint64_t end = read_word(search, vector + word);
    uint64_t room_end = read_word(search, vector + 2 * word);
    uint64_t block_end = find_block_end(search, start);
    if (!size || end < start || room_end < end || (block_end && room_end > block_end)
        || (end - start) % size || (room_end - start) % size)
        return 0;
    return (end - start) / size;
}

/* `place` is what the pointer at `pointer` leads to. */
static void visit_pointee(struct lock_search *search, enum shape_kind kind, struct place place,
                          uint64_t pointer)
{
    struct shape pointee = lock_types_shape(place.type, search->is_fortran);
    place.hops--;
    place.block_end = 0;
    if (!place.address || !place.length || place.length >= sizeof search->path
        || (place.is_pointee && kind != SHAPE_REFERENCE))
        return;
    uint64_t count = 1;
    if (kind == SHAPE_VECTOR)
        count = count_in_vector(search, pointer, pointee.size);
    else if (kind == SHAPE_POINTER && pointee.size)
        count = count_pointees(search, &pointee, &place);
    if (kind == SHAPE_POINTER && count > 1 && seems_single(search, &pointee, &place, count))
        count = 1;
    if (kind == SHAPE_VECTOR || (count > 1 && !ends_in_flexible_array(&pointee))) {
        visit_elements(search, &(struct array){1, {{0, count, pointee.size}}}, place);
    } else if (kind != SHAPE_REFERENCE && pointee.kind != SHAPE_LOCK
               && pointee.kind != SHAPE_STRUCT) {
        /* A pointer to a container or to another pointer is spelled most simply as an array. */
        visit_elements(search, &(struct array){1, {{0, 1, pointee.size}}}, place);
    } else {
        place.is_pointee = kind != SHAPE_REFERENCE;
        visit(search, place);
    }
}

static void visit(struct lock_search *search, struct place place)
{
    if (!goes_on(search)
        || !lock_types_reach(&search->reaches, place.type, search->is_fortran, place.hops))
        return;
    /* What is passed over counts too, or a damaged vector's elements would have no end. */
    search->steps++;
    if (place.length >= sizeof search->path || place.depth++ == DEBUG_DEPTH_LIMIT)
        return;
    struct shape shape = lock_types_shape(place.type, search->is_fortran);
    uint64_t pointer = place.address + shape.offset;
    switch (shape.kind) {
    case SHAPE_LOCK:
        return name_lock(search, &place, place.address);
    case SHAPE_FORTRAN_HANDLE:
        return name_lock(search, &place, read_word(search, place.address));
    case SHAPE_STRUCT:
        return visit_members(search, &shape, place);
    case SHAPE_ARRAY:
        return visit_array(search, &shape, place);
    default:
        place.type = shape.inner;
        place.address = read_word(search, pointer);
        visit_pointee(search, shape.kind, place, pointer);
    }
}

bool lock_paths_search(const struct variable *variable, void *data)
{
    struct lock_search *search = data;
    Dwarf_Die die = variable->die;
    const char *name = die_string(&die, DW_AT_name);
    struct place root = {.address = variable->location};
    /* The compiler's own have a dot in their names, or begin with underscores. */
    if (!name || strchr(name, '.') || starts_with(name, "__") || !die_type(&die, &root.type))
        return true;
    search->is_fortran = variables_is_fortran(&die) || variables_is_fortran(&root.type);
    search->last_step = MIN(search->steps + VARIABLE_STEP_LIMIT, STEP_LIMIT);
    if (!lock_types_reach(&search->reaches, root.type, search->is_fortran, HOP_LIMIT))
        return true;
    struct shape shape = lock_types_shape(root.type, search->is_fortran);
    bool is_pointer = shape.kind == SHAPE_POINTER || shape.kind == SHAPE_REFERENCE;
    if (variable->is_value && is_pointer)
        root.type = shape.inner;
    /* The shortest path comes first. */
    for (root.hops = 1; root.hops <= HOP_LIMIT; root.hops++) {
        root.length = 0;
        spell(search, &root, "%s", name);
        if (!variable->is_value)
            visit(search, root);
        else if (is_pointer && !shape.offset)
            visit_pointee(search, shape.kind, root, 0);
    }
    return search->steps < STEP_LIMIT && search->named < search->count;
}

void lock_paths_finish(struct lock_search *search)
{
    map_clear(&search->reaches.by_type, NULL);
}
