/* SPDX-License-Identifier: MIT */
#include "symbolizer.h"

#include <inttypes.h>
#include <string.h>

#include "calls.h"
#include "cython.h"
#include "inspect/snapshot/runtimes.h"
#include "modules.h"
#include "names.h"
#include "report/frames.h"
#include "util/text.h"

enum { MAX_INLINE_DEPTH = 64 };

/* Stands in a map for an answer of NULL. */
static char no_answer;

struct symbol {
    ompd_addr_t start;
    const char *name; /* NULL if there is none */
};

void symbolizer_release(struct symbolizer *symbolizer)
{
    for (size_t i = 0; i < COUNT_OF(symbolizer->frames); i++)
        map_clear(&symbolizer->frames[i], NULL);
    map_clear(&symbolizer->constructs, NULL);
    map_clear(&symbolizer->callees, NULL);
    map_clear(&symbolizer->variables, NULL);
    map_clear(&symbolizer->modules, NULL);
}

void symbolizer_note_body(struct symbolizer *symbolizer, ompd_addr_t address, const char *construct)
{
    if (address)
        map_put(&symbolizer->constructs, address, (void *)construct);
}

/* Fills `frames` with what the debug information says, and gives their number. */
static size_t locate(const struct snapshot *snapshot, ompd_addr_t pc,
                     struct report_frame frames[MAX_INLINE_DEPTH])
{
    size_t count = 0;
    while (!snapshot->is_probe && count < MAX_INLINE_DEPTH) {
        inspect_location_t location = {0};
        if (!ASK_HOST(snapshot->session, get_location, pc, count, &location))
            break;
        frames[count++] =
            (struct report_frame){.function = report_copy(snapshot->report, location.function),
                                  .file = report_copy(snapshot->report, location.file),
                                  .line = (uint32_t)location.line};
    }
    return count;
}

static struct symbol find_symbol(const struct snapshot *snapshot, ompd_addr_t address)
{
    gompd_symbol_t symbol = {.size = sizeof symbol};
    if (snapshot->is_probe || !ASK_HOST(snapshot->session, get_symbol, address, &symbol)
        || !symbol.start)
        return (struct symbol){0};
    const char *name = symbol.name;
    symbol.name[GOMPD_NAME_SIZE - 1] = '\0';
    /* One that fills the buffer may have lost its start, and then says nothing. */
    if (strlen(name) == GOMPD_NAME_SIZE - 1
        && !ASK_HOST(snapshot->session, get_whole_name, address, &name))
        return (struct symbol){0};
    return (struct symbol){symbol.start, report_copy(snapshot->report, name)};
}

/* A static libgomp lies within the program's file. */
static enum origin find_origin(const struct session *session, const struct loaded_file *file,
                               ompd_addr_t pc)
{
    FOR_EACH (runtime, session->runtimes) {
        int is_runtime = 0;
        if (runtime->handle && gompd_is_runtime_code(runtime->handle, pc, &is_runtime) == ompd_rc_ok
            && is_runtime)
            return ORIGIN_OPENMP;
    }
    return file ? file->origin : ORIGIN_PROGRAM;
}

void symbolizer_note_caller(struct symbolizer *symbolizer, ompd_addr_t call_site)
{
    struct report_frame frames[MAX_INLINE_DEPTH];
    size_t count = call_site && !symbolizer->inlined_program
                       ? locate(symbolizer->snapshot, call_site - 1, frames)
                       : 0;
    if (count > 1 && file_is_fortran(frames[count - 1].file)
        && same_text(frames[count - 1].function, "main"))
        symbolizer->inlined_program = frames[count - 2].function;
}

/* A Fortran program's own name is only in the debug information of its main function. */
static const char *program_name(const struct symbolizer *symbolizer, const char *module)
{
    struct report_frame frames[MAX_INLINE_DEPTH];
    ompd_addr_t entry = 0;
    if (!ASK_HOST(symbolizer->snapshot->session, lookup_symbol, "MAIN__", module, &entry))
        return symbolizer->inlined_program;
    size_t count = locate(symbolizer->snapshot, entry, frames);
    return count ? frames[count - 1].function : NULL;
}

static void name_frame(struct symbolizer *symbolizer, struct report_frame *frame,
                       struct symbol symbol)
{
    struct arena *arena = &symbolizer->snapshot->report->arena;
    const char *declared = frame->function;
    const char *name = symbol.name ? symbol.name : declared;
    if (!name)
        return;
    frame->function =
        cython_name(arena, name_readable(arena, name, declared, frame->file), frame->module);
    const char *suffix = name_outlined_suffix(name);
    if (!suffix)
        return;
    const char *construct = map_get(&symbolizer->constructs, symbol.start);
    const char *owner = arena_format(arena, "%.*s", (int)(suffix - name), name);
    const char *program =
        same_text(owner, "MAIN__") ? program_name(symbolizer, frame->module) : NULL;
    frame->construct = construct ? construct : "construct";
    frame->owner =
        cython_name(arena, name_readable(arena, owner, program, frame->file), frame->module);
}

static struct machine_frame *make_frame(struct symbolizer *symbolizer, ompd_addr_t address,
                                        unsigned flags)
{
    const struct snapshot *snapshot = symbolizer->snapshot;
    ompd_addr_t pc = flags & FRAME_AFTER_CALL ? address - 1 : address;
    const struct loaded_file *file = file_at(snapshot->session, pc);
    struct report_module module =
        file ? *modules_list(snapshot, &symbolizer->modules, file) : (struct report_module){0};
    enum origin origin =
        flags & FRAME_FOR_RUNTIME ? ORIGIN_OPENMP : find_origin(snapshot->session, file, pc);

    struct report_frame found[MAX_INLINE_DEPTH];
    found[0] = (struct report_frame){0};
    size_t located = locate(snapshot, pc, found);
    size_t count = MAX(located, 1);
    struct machine_frame *machine =
        report_alloc(snapshot->report, 1, sizeof *machine + count * sizeof *found);
    machine->count = count;
    for (size_t i = 0; i < count; i++) {
        struct report_frame *frame = &machine->frames[i];
        *frame = found[i];
        frame->pc = address;
        frame->offset = module.has_bias ? address - module.bias : 0;
        frame->module = module.path;
        frame->origin = origin;
        frame->runtime = origin == ORIGIN_OPENMP;
        frame->inlined = i + 1 < count;
        name_frame(symbolizer, frame,
                   frame->inlined ? (struct symbol){0} : find_symbol(snapshot, pc));
    }
    return machine;
}

const struct machine_frame *symbolizer_frame(struct symbolizer *symbolizer, ompd_addr_t address,
                                             unsigned flags)
{
    struct machine_frame *machine = map_get(&symbolizer->frames[flags], address);
    if (!machine) {
        machine = make_frame(symbolizer, address, flags);
        map_put(&symbolizer->frames[flags], address, machine);
    }
    return machine;
}

const struct report_frame *symbolizer_call(struct symbolizer *symbolizer, ompd_addr_t address)
{
    return address ? symbolizer_frame(symbolizer, address, FRAME_AFTER_CALL)->frames : NULL;
}

const struct report_frame *symbolizer_entry(struct symbolizer *symbolizer, ompd_addr_t address)
{
    const struct machine_frame *machine = address ? symbolizer_frame(symbolizer, address, 0) : NULL;
    return machine ? &machine->frames[machine->count - 1] : NULL;
}

struct report_frame *symbolizer_gone(struct symbolizer *symbolizer, ompd_addr_t entry)
{
    struct report_frame *frame =
        arena_duplicate(&symbolizer->snapshot->report->arena, symbolizer_entry(symbolizer, entry),
                        1, sizeof *frame);
    frame->line = 0;
    frame->inlined = frame->tail_call = true;
    return frame;
}

/* Landing on a symbol's first byte shows that the bytes were a call. */
static const void *find_callee(struct symbolizer *symbolizer, ompd_addr_t return_address)
{
    const struct snapshot *snapshot = symbolizer->snapshot;
    ompd_addr_t target = call_target(snapshot->session, return_address);
    struct symbol symbol = target ? find_symbol(snapshot, target) : (struct symbol){0};
    if (!symbol.name || symbol.start != target || strstr(symbol.name, "@plt"))
        return NULL;
    return symbolizer_gone(symbolizer, target);
}

static const void *find_variable(struct symbolizer *symbolizer, ompd_addr_t address)
{
    const struct snapshot *snapshot = symbolizer->snapshot;
    const char *name = NULL;
    if (!snapshot->is_probe && ASK_HOST(snapshot->session, get_variable, address, &name))
        return report_copy(snapshot->report, name);
    struct symbol symbol = find_symbol(snapshot, address);
    name = symbol.name ? name_readable(&snapshot->report->arena, symbol.name, NULL, NULL) : NULL;
    if (name && address != symbol.start)
        return report_format(snapshot->report, "%s+%" PRIu64, name, address - symbol.start);
    return name;
}

static const void *
find_once(struct symbolizer *symbolizer, struct map *answers, ompd_addr_t address,
          const void *(*find)(struct symbolizer *symbolizer, ompd_addr_t address))
{
    const void *answer = map_get(answers, address);
    if (!answer) {
        answer = find(symbolizer, address);
        map_put(answers, address, answer ? (void *)answer : &no_answer);
    }
    return answer == &no_answer ? NULL : answer;
}

const struct report_frame *symbolizer_tail_caller(struct symbolizer *symbolizer,
                                                  ompd_addr_t return_address,
                                                  const struct report_frame *inner)
{
    const struct report_frame *callee =
        find_once(symbolizer, &symbolizer->callees, return_address, find_callee);
    return callee && !same_text(inner->function, callee->function) ? callee : NULL;
}

const char *symbolizer_variable(struct symbolizer *symbolizer, ompd_addr_t address)
{
    return address ? find_once(symbolizer, &symbolizer->variables, address, find_variable) : NULL;
}

void symbolizer_note_variable(struct symbolizer *symbolizer, ompd_addr_t address, const char *name)
{
    map_put(&symbolizer->variables, address,
            (void *)report_copy(symbolizer->snapshot->report, name));
}

const char *symbolizer_critical(const struct symbolizer *symbolizer, ompd_addr_t address)
{
    static const char prefix[] = ".gomp_critical_user_";
    const char *name = find_symbol(symbolizer->snapshot, address).name;
    return starts_with(name, prefix) ? name + strlen(prefix) : NULL;
}
