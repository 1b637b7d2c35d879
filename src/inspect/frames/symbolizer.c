/* SPDX-License-Identifier: MIT */
#include "symbolizer.h"

#include "names.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_INLINE_DEPTH = 64, FLAG_COMBINATIONS = 4 };

struct places {
    snapshot_t *snapshot;
    VECTOR(place_t) all;
    table_t by_address[FLAG_COMBINATIONS];
    table_t body_is_task;
    const char *inlined_program;
    VECTOR(const struct report_frame *) callees;
    table_t callee_by_address;
    VECTOR(const char *) variables;
    table_t variable_by_address;
};

places_t *places_new(snapshot_t *snapshot)
{
    places_t *places = calloc(1, sizeof *places);
    if (places)
        places->snapshot = snapshot;
    return places;
}

void places_free(places_t *places)
{
    if (!places)
        return;
    free(places->all.items);
    for (size_t i = 0; i < FLAG_COMBINATIONS; i++)
        table_free(&places->by_address[i]);
    table_free(&places->body_is_task);
    free(places->callees.items);
    table_free(&places->callee_by_address);
    free(places->variables.items);
    table_free(&places->variable_by_address);
    free(places);
}

void places_note_body(places_t *places, ompd_addr_t address, bool is_task)
{
    snapshot_put(places->snapshot, &places->body_is_task, address, is_task);
}

/* Fills `frames` with what the debug information says, and gives their number. */
static size_t locate(const snapshot_t *snapshot, ompd_addr_t pc,
                     struct report_frame frames[MAX_INLINE_DEPTH])
{
    const inspect_host_t *host = &snapshot->session->host;
    size_t count = 0;
    while (host->get_location && count < MAX_INLINE_DEPTH) {
        inspect_location_t location = {0};
        if (host->get_location(host->context, pc, count, &location) != ompd_rc_ok)
            break;
        frames[count++] =
            (struct report_frame){.function = report_copy(snapshot->report, location.function),
                                  .file = report_copy(snapshot->report, location.file),
                                  .line = (uint32_t)location.line};
    }
    return count;
}

static bool find_symbol(const snapshot_t *snapshot, ompd_addr_t address, gompd_symbol_t *symbol)
{
    const inspect_host_t *host = &snapshot->session->host;
    *symbol = (gompd_symbol_t){.size = sizeof *symbol};
    if (!host->get_symbol || host->get_symbol(host->context, address, symbol) != ompd_rc_ok)
        return false;
    symbol->name[GOMPD_NAME_SIZE - 1] = '\0';
    return symbol->start != 0;
}

static bool is_runtime_code(const struct session *session, ompd_addr_t pc)
{
    FOR_EACH (runtime, session->runtimes) {
        int is_runtime = 0;
        if (runtime->handle && gompd_is_runtime_code(runtime->handle, pc, &is_runtime) == ompd_rc_ok
            && is_runtime)
            return true;
    }
    return false;
}

void places_note_caller(places_t *places, ompd_addr_t call_site)
{
    struct report_frame frames[MAX_INLINE_DEPTH];
    size_t count =
        call_site && !places->inlined_program ? locate(places->snapshot, call_site - 1, frames) : 0;
    if (count > 1 && name_is_fortran_file(frames[count - 1].file) && frames[count - 1].function
        && strcmp(frames[count - 1].function, "main") == 0)
        places->inlined_program = frames[count - 2].function;
}

/* A Fortran program's own name is only in the debug information of its main function. */
static const char *program_name(const places_t *places, const char *module)
{
    const snapshot_t *snapshot = places->snapshot;
    const inspect_host_t *host = &snapshot->session->host;
    struct report_frame frames[MAX_INLINE_DEPTH];
    ompd_addr_t entry = 0;
    if (host->lookup_symbol(host->context, "MAIN__", module, &entry) != ompd_rc_ok)
        return places->inlined_program;
    size_t count = locate(snapshot, entry, frames);
    return count ? frames[count - 1].function : NULL;
}

static void name_frame(places_t *places, struct report_frame *frame, const char *symbol,
                       ompd_addr_t start)
{
    struct report *report = places->snapshot->report;
    const char *declared = frame->function;
    if (!symbol)
        symbol = declared;
    if (!symbol)
        return;
    frame->function = name_readable(report, symbol, declared, frame->file);
    const char *suffix = name_outlined_suffix(symbol);
    if (!suffix)
        return;

    int32_t is_task = table_get(&places->body_is_task, start);
    frame->construct = is_task < 0 ? "construct" : is_task ? "task" : "parallel";
    const char *owner = report_format(report, "%.*s", (int)(suffix - symbol), symbol);
    if (owner)
        frame->owner = name_readable(
            report, owner,
            strcmp(owner, "MAIN__") == 0 ? program_name(places, frame->module) : NULL, frame->file);
}

static place_t make_place(places_t *places, ompd_addr_t address, unsigned flags)
{
    snapshot_t *snapshot = places->snapshot;
    ompd_addr_t pc = address - (flags & PLACE_RETURN ? 1 : 0);
    const module_t *module = module_at(snapshot->session, pc);
    const char *path = report_copy(snapshot->report, module ? module->path : NULL);
    bool runtime = flags & PLACE_RUNTIME || (module && module->is_runtime)
                   || is_runtime_code(snapshot->session, pc);

    gompd_symbol_t symbol;
    bool has_symbol = find_symbol(snapshot, pc, &symbol);

    struct report_frame found[MAX_INLINE_DEPTH];
    found[0] = (struct report_frame){0};
    size_t count = locate(snapshot, pc, found);
    count += !count;
    struct report_frame *frames =
        snapshot_checked(snapshot, report_alloc(snapshot->report, count, sizeof *frames));
    if (!frames)
        return (place_t){0};
    for (size_t i = 0; i < count; i++) {
        struct report_frame *frame = &frames[i];
        *frame = found[i];
        frame->pc = address;
        frame->module = path;
        frame->runtime = runtime;
        frame->inlined = i + 1 < count;
        bool is_symbol = has_symbol && !frame->inlined;
        name_frame(places, frame, is_symbol ? symbol.name : NULL, is_symbol ? symbol.start : 0);
    }
    return (place_t){frames, count};
}

place_t places_get(places_t *places, ompd_addr_t address, unsigned flags)
{
    int32_t known = table_get(&places->by_address[flags], address);
    if (known >= 0)
        return places->all.items[known];
    place_t *place = SNAPSHOT_ADD(places->snapshot, places->all);
    if (!place)
        return (place_t){0};
    *place = make_place(places, address, flags);
    snapshot_put(places->snapshot, &places->by_address[flags], address, places->all.count - 1);
    return *place;
}

const struct report_frame *places_call(places_t *places, ompd_addr_t address)
{
    return address ? places_get(places, address, PLACE_RETURN).frames : NULL;
}

const struct report_frame *places_entry(places_t *places, ompd_addr_t address)
{
    place_t place = address ? places_get(places, address, 0) : (place_t){0};
    return place.count ? &place.frames[place.count - 1] : NULL;
}

/* Where a direct call goes, on the architectures whose calls are decoded; else 0. */
static ompd_addr_t call_target(const struct session *session, ompd_addr_t return_address)
{
    enum { X86_CALL = 0xe8, ARM_BL = 0x25, ARM_OFFSET_BITS = 26 };
    const char *architecture = "";
    FOR_EACH (runtime, session->runtimes)
        if (runtime->info.architecture)
            architecture = runtime->info.architecture;
    uint8_t opcode;
    int32_t word;
    if (!target_read(session, return_address - sizeof word, sizeof word, 1, &word))
        return 0;
    if (strcmp(architecture, "aarch64") == 0 && (uint32_t)word >> ARM_OFFSET_BITS == ARM_BL) {
        int32_t offset =
            (int32_t)((uint32_t)word << (32 - ARM_OFFSET_BITS)) >> (30 - ARM_OFFSET_BITS);
        return return_address - sizeof word + (ompd_addr_t)offset;
    }
    if ((strcmp(architecture, "x86_64") == 0 || strcmp(architecture, "i686") == 0)
        && target_read(session, return_address - sizeof word - 1, 1, 1, &opcode)
        && opcode == X86_CALL)
        return return_address + (ompd_addr_t)word;
    return 0;
}

/* Landing on a symbol's first byte shows that the bytes were a call. */
static const struct report_frame *make_callee(places_t *places, ompd_addr_t return_address)
{
    snapshot_t *snapshot = places->snapshot;
    ompd_addr_t target = call_target(snapshot->session, return_address);
    gompd_symbol_t symbol;
    if (!target || !find_symbol(snapshot, target, &symbol) || symbol.start != target
        || strstr(symbol.name, "@plt"))
        return NULL;
    const struct report_frame *entry = places_entry(places, target);
    struct report_frame *callee =
        entry && entry->function ? report_alloc(snapshot->report, 1, sizeof *callee) : NULL;
    if (!callee)
        return NULL;
    *callee = *entry;
    callee->line = 0;
    callee->inlined = callee->tail_call = true;
    return callee;
}

const struct report_frame *places_tail_caller(places_t *places, ompd_addr_t return_address,
                                              const struct report_frame *inner)
{
    int32_t known = table_get(&places->callee_by_address, return_address);
    if (known < 0) {
        const struct report_frame **slot = SNAPSHOT_ADD(places->snapshot, places->callees);
        if (!slot)
            return NULL;
        *slot = make_callee(places, return_address);
        known = (int32_t)places->callees.count - 1;
        snapshot_put(places->snapshot, &places->callee_by_address, return_address, (size_t)known);
    }
    const struct report_frame *callee = places->callees.items[known];
    return callee && !(inner->function && strcmp(inner->function, callee->function) == 0) ? callee
                                                                                          : NULL;
}

static const char *name_variable(const snapshot_t *snapshot, ompd_addr_t address)
{
    static const char critical[] = ".gomp_critical_user_";
    const inspect_host_t *host = &snapshot->session->host;
    struct report *report = snapshot->report;
    gompd_symbol_t symbol;
    bool has_symbol = find_symbol(snapshot, address, &symbol);
    if (has_symbol && strncmp(symbol.name, critical, strlen(critical)) == 0)
        return report_format(report, "critical(%s)", symbol.name + strlen(critical));

    const char *name = NULL;
    if (host->get_variable && host->get_variable(host->context, address, &name) == ompd_rc_ok)
        return report_copy(report, name);
    name = has_symbol ? name_readable(report, symbol.name, NULL, NULL) : NULL;
    if (name && address != symbol.start)
        return report_format(report, "%s+%" PRIu64, name, address - symbol.start);
    return name;
}

const char *places_variable(places_t *places, ompd_addr_t address)
{
    int32_t known = table_get(&places->variable_by_address, address);
    if (known >= 0)
        return places->variables.items[known];
    const char **name = address ? SNAPSHOT_ADD(places->snapshot, places->variables) : NULL;
    if (!name)
        return NULL;
    *name = name_variable(places->snapshot, address);
    snapshot_put(places->snapshot, &places->variable_by_address, address,
                 places->variables.count - 1);
    return *name;
}
