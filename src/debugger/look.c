/* SPDX-License-Identifier: MIT */
#include "look.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "inspect/inspect.h"
#include "render/render.h"
#include "util/memory.h"

/* What can still be freed after a jump.  A session that was left halfway is not among it, since
   it may point into the abandoned frames. */
struct look {
    struct report *report;
    FILE *stream;
    size_t length;
};

/* Only our own code allocates, so a jump never crosses a frame of the debugger's. */
static _Thread_local jmp_buf exhausted;

static void jump_back(void)
{
    longjmp(exhausted, 1);
}

static void render_to_string(struct look *look, struct render_options options, char **string)
{
    look->stream = must_have(open_memstream(string, &look->length));
    render_process(look->stream, &options, look->report);
    bool is_whole = !ferror(look->stream);
    is_whole &= fclose(look->stream) == 0;
    look->stream = NULL;
    must_have(is_whole ? *string : NULL);
}

static void take(struct look *look, const inspect_host_t *host, unsigned flags, unsigned width,
                 char **json, char **text)
{
    struct failure failure = {0};
    struct session *session = inspect_open(host);
    look->report = inspect_look(session, flags & ~INSPECT_OMIT_TASKS, &failure);
    inspect_close(session);
    if (!look->report) {
        *text = strdup(failure.message);
        return;
    }
    render_to_string(look, (struct render_options){.format = RENDER_VERDICT, .width = width}, text);
    if (flags & INSPECT_OMIT_TASKS)
        look->report->tasks.count = look->report->dependences.count = 0;
    render_to_string(look, (struct render_options){.format = RENDER_JSON}, json);
}

bool gompd_debugger_look(const inspect_host_t *host, unsigned flags, unsigned width, char **json,
                         char **text)
{
    /* Not automatic, since a jump may undo the changes to such a variable. */
    static _Thread_local struct look look;
    look = (struct look){0};
    *json = *text = NULL;
    memory_on_exhaustion(jump_back);
    if (setjmp(exhausted) == 0) {
        take(&look, host, flags, width, json, text);
    } else {
        if (look.stream)
            (void)fclose(look.stream);
        free(*json);
        free(*text);
        *json = *text = NULL;
    }
    if (look.report)
        report_free(look.report);
    return *json != NULL;
}
