/* SPDX-License-Identifier: MIT */
#include "interpreter.h"

#include <stdio.h>
#include <string.h>

#include "inspect/snapshot/memory.h"
#include "inspect/snapshot/runtimes.h"

/* The start of _PyRuntime from 3.13: a cookie, the version, and this flag. */
#define TABLE_COOKIE "xdebugpy"
enum { TABLE_FREE_THREADED = 16, MAX_OFFSET = 1 << 20 };

static const struct layout {
    int minor;
    bool is_free_threaded;
    struct python_fields fixed;
    struct python_fields listed; /* where the interpreter's own table gives it */
} layouts[] = {
#include "layouts.def"
};

uint64_t cpython_number(const struct cpython *python, ompd_addr_t base, int64_t offset, size_t size)
{
    return base ? unsigned_at(python->session, base + (uint64_t)offset, size) : 0;
}

bool cpython_holds(const struct cpython *python, ompd_addr_t address)
{
    const struct loaded_file *file = file_at(python->session, address);
    return file && file == file_at(python->session, python->evaluator);
}

/* An extension may bring its own copy of a function that its Python lacks. */
static bool has_function(const struct cpython *python, const char *name)
{
    const struct loaded_file *file = file_at(python->session, python->evaluator);
    return file && cpython_holds(python, symbol_in(python->session, file, name));
}

/* Before 3.11 no variable holds the version, so each is known by a function that it added. */
static void read_version(struct cpython *python)
{
    ompd_addr_t variable = symbol_in(python->session, NULL, "Py_Version");
    uint64_t hex = cpython_number(python, variable, 0, python->session->pointer_size);
    if (variable) {
        python->minor = (uint8_t)(hex >> 24) == 3 ? (uint8_t)(hex >> 16) : 0;
        if (python->minor)
            snprintf(python->version, sizeof python->version, "3.%d.%d", python->minor,
                     (uint8_t)(hex >> 8));
    } else if (has_function(python, "PyCMethod_New")) {
        python->minor = has_function(python, "Py_NewRef") ? 10 : 9;
        snprintf(python->version, sizeof python->version, "3.%d", python->minor);
    }
}

static bool has_table(const struct cpython *python)
{
    char cookie[sizeof TABLE_COOKIE - 1];
    return ASK_HOST(python->session, read_memory, python->runtime, sizeof cookie, cookie)
           && memcmp(cookie, TABLE_COOKIE, sizeof cookie) == 0;
}

static bool take_field(const struct cpython *python, int64_t fixed, int64_t listed, int64_t *field)
{
    uint64_t offset = listed ? cpython_word(python, python->runtime, listed) : 0;
    *field = listed ? (int64_t)offset : fixed;
    return offset < MAX_OFFSET;
}

static const char *take_layout(struct cpython *python, const struct layout *layout)
{
    bool is_sound = !layout->listed.runtime_interpreters || has_table(python);
#define FIELD(name)                                                                                \
    is_sound &= take_field(python, layout->fixed.name, layout->listed.name, &python->at.name);
#include "fields.def"
#undef FIELD
    /* A build with Py_TRACE_REFS, for one, has another header on every object. */
    is_sound &= python->dict_type && python->evaluator
                && cpython_word(python, python->code_type, python->at.object_type)
                       == symbol_in(python->session, NULL, "PyType_Type");
    return is_sound ? NULL : "this build's structures are not laid out as its release's are";
}

static const char *choose_layout(struct cpython *python)
{
    if (python->session->pointer_size != sizeof(uint64_t) || python->session->big_endian)
        return "only 64-bit, little-endian builds are known";
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (layouts[i].minor == python->minor
            && layouts[i].is_free_threaded == python->is_free_threaded)
            return take_layout(python, &layouts[i]);
    return python->minor > layouts[0].minor
               ? "this release is newer than gompd; update gompd"
               : "it is older than 3.9, or does not say which release it is";
}

void cpython_find(struct cpython *python, const struct session *session)
{
    *python = (struct cpython){.session = session};
    python->runtime = symbol_in(python->session, NULL, "_PyRuntime");
    if (!python->runtime)
        return;
    python->code_type = symbol_in(python->session, NULL, "PyCode_Type");
    python->dict_type = symbol_in(python->session, NULL, "PyDict_Type");
    python->evaluator = symbol_in(python->session, NULL, "_PyEval_EvalFrameDefault");
    read_version(python);
    python->is_free_threaded =
        has_table(python) && cpython_word(python, python->runtime, TABLE_FREE_THREADED);
    python->refusal = choose_layout(python);
}
