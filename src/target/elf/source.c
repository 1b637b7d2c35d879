#include "source.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "dies.h"
#include "symbols.h"
#include "util/text.h"

static void add_ranges(Dwarf_Die *die, void *data)
{
    code_ranges_t *ranges = data;
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start && start < end) /* the linker moves discarded code to 0 */
            VECTOR_ADD(*ranges, (struct code_range){start, end, *die});
}

static bool find_range(const code_ranges_t *ranges, uint64_t address, Dwarf_Die *die)
{
    const struct code_range *range = VECTOR_FLOOR(*ranges, address);
    if (!range || address >= range->end)
        return false;
    *die = range->die;
    return true;
}

static bool find_unit(struct binary *binary, Dwarf *dwarf, uint64_t address, Dwarf_Die *unit)
{
    if (dwarf_addrdie(dwarf, address, unit)) {
        uint8_t type;
        Dwarf_Die split;
        if (dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0
            && type == DW_UT_skeleton && split.addr)
            *unit = split;
        return true;
    }
    /* That went by .debug_aranges, to which Clang adds nothing. */
    if (!binary->has_units) {
        binary->has_units = true;
        dies_each_unit(dwarf, add_ranges, &binary->units);
        VECTOR_SORT(binary->units);
    }
    return find_range(&binary->units, address, unit);
}

/* An outlined body's entry lies within its parent function's, though its code does not, and a
   lambda's within a class.  That is why dwarf_getscopes cannot find them. */
static void add_functions(Dwarf_Die *parent, code_ranges_t *functions, unsigned depth)
{
    Dwarf_Die child;
    EACH_CHILD (child, parent) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_subprogram && dwarf_hasattr(&child, DW_AT_declaration))
            continue;
        if (tag == DW_TAG_subprogram)
            add_ranges(&child, functions);
        if (depth < DEBUG_DEPTH_LIMIT && tag != DW_TAG_enumeration_type)
            add_functions(&child, functions, depth + 1);
    }
}

static const code_ranges_t *functions_of(struct binary *binary, Dwarf_Die *unit)
{
    code_ranges_t *functions = map_get(&binary->functions, (uintptr_t)unit->addr);
    if (!functions) {
        functions = allocate(1, sizeof *functions);
        add_functions(unit, functions, 0);
        VECTOR_SORT(*functions);
        map_put(&binary->functions, (uintptr_t)unit->addr, functions);
    }
    return functions;
}

static bool find_inner_scope(Dwarf_Die *outer, uint64_t address, Dwarf_Die *inner, unsigned depth)
{
    Dwarf_Die child;
    EACH_CHILD (child, outer) {
        int tag = dwarf_tag(&child);
        if (tag != DW_TAG_lexical_block && tag != DW_TAG_inlined_subroutine)
            continue;
        if (dwarf_haspc(&child, address) > 0) {
            *inner = child;
            return true;
        }
        bool has_code = dwarf_hasattr(&child, DW_AT_low_pc) || dwarf_hasattr(&child, DW_AT_ranges);
        if (!has_code && depth < DEBUG_DEPTH_LIMIT
            && find_inner_scope(&child, address, inner, depth + 1))
            return true;
    }
    return false;
}

bool source_scopes(struct binary *binary, uint64_t address, struct source_scopes *scopes)
{
    Dwarf *dwarf = debug_dwarf(binary);
    if (!dwarf)
        return false;
    if (!find_unit(binary, dwarf, address, &scopes->unit))
        return false;
    scopes->count = find_range(functions_of(binary, &scopes->unit), address, scopes->items) ? 1 : 0;
    while (scopes->count && scopes->count < COUNT_OF(scopes->items)
           && find_inner_scope(&scopes->items[scopes->count - 1], address,
                               &scopes->items[scopes->count], 0))
        scopes->count++;
    return true;
}

/* A mangled name tells the class, namespace or Fortran module, which the plain one lacks. */
static const char *function_name(struct binary *binary, Dwarf_Die *function, uint64_t address)
{
    const char *linked = die_string(function, DW_AT_linkage_name);
    if (!linked)
        linked = die_string(function, DW_AT_MIPS_linkage_name);
    if (linked && (starts_with(linked, "_Z") || strstr(linked, "_MOD_")))
        return linked;
    const char *name = die_string(function, DW_AT_name);
    if (dwarf_tag(function) != DW_TAG_subprogram)
        return name;
    /* GCC records no mangled name for a function that is local to its file. */
    const struct elf_symbol *symbol = symbols_covering(binary, address);
    if (!symbol || (name && !starts_with(symbol->name, "_Z")))
        return name;
    free(binary->last_function);
    return binary->last_function = text_format("%.*s", (int)symbol->length, symbol->name);
}

static void set_file(struct binary *binary, Dwarf_Die *unit, const char *file,
                     inspect_location_t *location)
{
    const char *directory = die_string(unit, DW_AT_comp_dir);
    location->file = file;
    if (file && file[0] != '/' && directory && directory[0] == '/') {
        free(binary->last_file);
        location->file = binary->last_file = text_format("%s/%s", directory, file);
    }
}

static const char *locate_call(Dwarf_Die *unit, Dwarf_Die *call, uint64_t *line)
{
    Dwarf_Files *files;
    uint64_t file;
    if (!die_number(call, DW_AT_call_file, &file) || dwarf_getsrcfiles(unit, &files, NULL) != 0)
        return NULL;
    die_number(call, DW_AT_call_line, line);
    return dwarf_filesrc(files, file, NULL, NULL);
}

/* Of several rows for one address, libdw gives the last. */
static Dwarf_Line *first_row_at(Dwarf_Die *unit, uint64_t address)
{
    Dwarf_Lines *rows;
    size_t count;
    if (dwarf_getsrclines(unit, &rows, &count) != 0)
        return NULL;
    size_t low = 0;
    Dwarf_Addr found = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        bool ends = false;
        dwarf_lineaddr(dwarf_onesrcline(rows, middle), &found);
        dwarf_lineendsequence(dwarf_onesrcline(rows, middle), &ends);
        if (found < address || (found == address && ends))
            low = middle + 1;
        else
            high = middle;
    }
    Dwarf_Line *row = dwarf_onesrcline(rows, low);
    return dwarf_lineaddr(row, &found) == 0 && found == address ? row : NULL;
}

static bool is_entry(Dwarf_Die *function, uint64_t address)
{
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    return dwarf_ranges(function, 0, &base, &start, &end) > 0 && start == address;
}

static const char *locate_row(Dwarf_Line *row, uint64_t *line)
{
    int number;
    if (!row || dwarf_lineno(row, &number) != 0 || number <= 0)
        return NULL;
    *line = (uint64_t)number;
    return dwarf_linesrc(row, NULL, NULL);
}

bool source_locate(struct binary *binary, uint64_t address, size_t depth,
                   inspect_location_t *location)
{
    struct source_scopes scopes;
    if (!source_scopes(binary, address, &scopes))
        return false;
    /* A function's first address stands for its heading or directive, not its first statement. */
    Dwarf_Line *row = scopes.count && is_entry(scopes.items, address)
                          ? first_row_at(&scopes.unit, address)
                          : NULL;
    if (row)
        scopes.count = 1;
    else
        row = dwarf_getsrc_die(&scopes.unit, address);

    Dwarf_Die *function = NULL;
    Dwarf_Die *call = NULL; /* the inlined call within `function` that holds the instruction */
    size_t passed = 0;
    for (size_t i = scopes.count; i-- > 0 && passed <= depth;) {
        if (dwarf_tag(&scopes.items[i]) != DW_TAG_lexical_block) {
            call = function;
            function = &scopes.items[i];
            passed++;
        }
    }
    if (depth > 0 && passed <= depth)
        return false;
    const char *file =
        call ? locate_call(&scopes.unit, call, &location->line) : locate_row(row, &location->line);
    set_file(binary, &scopes.unit, file, location);
    location->function = function ? function_name(binary, function, address) : NULL;
    return location->function || location->file;
}
