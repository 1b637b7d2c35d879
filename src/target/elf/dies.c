#include "dies.h"

#include <dwarf.h>

void dies_each_unit(Dwarf *dwarf, void (*visit)(Dwarf_Die *unit, void *data), void *data)
{
    Dwarf_CU *unit = NULL;
    uint8_t type;
    Dwarf_Die die;
    Dwarf_Die split;
    while (dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, &split) == 0)
        if (die.addr)
            visit(type == DW_UT_skeleton && split.addr ? &split : &die, data);
}

const char *die_string(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

bool die_number(Dwarf_Die *die, unsigned name, uint64_t *value)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), value) == 0;
}

bool die_type(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type);
}
