/* SPDX-License-Identifier: MIT */
#include "python.h"

#include <stdlib.h>
#include <string.h>

#include "names.h"
#include "util/text.h"

static const char *after_last(const char *text, const char *part)
{
    const char *rest = NULL;
    for (const char *found; (found = strstr(rest ? rest : text, part));)
        rest = found + strlen(part);
    return rest;
}

static const char *package_path(const char *file)
{
    const char *path = after_last(file, "/site-packages/");
    return path ? path : after_last(file, "/dist-packages/");
}

/* It lies in lib/python3.N, or is frozen into the interpreter. */
static const char *standard_path(const char *file)
{
    static const char frozen[] = "<frozen ";
    if (starts_with(file, frozen))
        return file + strlen(frozen);
    const char *release = after_last(file, "/lib/python3.");
    if (!release)
        release = after_last(file, "/lib64/python3.");
    const char *slash = release ? strchr(release, '/') : NULL;
    return slash ? slash + 1 : NULL;
}

const char *python_installed_path(const char *file)
{
    if (!file)
        return NULL;
    return package_path(file) ? package_path(file) : standard_path(file);
}

static bool is_test_runner(const char *path)
{
    static const char *const packages[] = {"_pytest/", "pytest/",  "pytest_",
                                           "pluggy/",  "execnet/", "xdist/"};
    for (size_t i = 0; i < COUNT_OF(packages); i++)
        if (starts_with(path, packages[i]))
            return true;
    return false;
}

enum python_code python_code_of(const char *file)
{
    if (!file)
        return PYTHON_LIBRARY;
    const char *name = path_base(file);
    const char *path = package_path(file);
    if (path && is_test_runner(path))
        return PYTHON_FRAMEWORK;
    if (path)
        return starts_with(name, "test_") ? PYTHON_USER : PYTHON_LIBRARY;
    bool is_launcher = after_last(file, "/bin/") == name
                       && (starts_with(name, "pytest") || starts_with(name, "py.test"));
    return is_launcher || standard_path(file) ? PYTHON_FRAMEWORK : PYTHON_USER;
}

/* By the function's own name: its result, template arguments and parameters may be pybind11's in
   the user's code too. */
static bool is_of_pybind11(const struct report_frame *frame)
{
    if (frame->owner || !frame->function || !strstr(frame->function, "pybind11::"))
        return false;
    char *name = text_copy(frame->function);
    name_elide(name, '<', '>');
    name[strcspn(name, "(")] = '\0';
    const char *own = strrchr(name, ' ') ? strrchr(name, ' ') + 1 : name;
    bool is_plumbing = starts_with(own, "pybind11::detail::")
                       || starts_with(own, "pybind11::cpp_function::")
                       || starts_with(own, "pybind11::gil_scoped_");
    free(name);
    return is_plumbing;
}

bool frame_serves_python(const struct report_frame *frame)
{
    const char *module = frame->module ? frame->module : "";
    return frame->origin == ORIGIN_PYTHON || strstr(module, "/lib-dynload/")
           || starts_with(path_base(module), "libffi") || starts_with(frame->function, "__Pyx_")
           || starts_with(frame->function, "__pyx_FusedFunction_")
           || starts_with(frame->function, "_PyEval_EvalFrame") || is_of_pybind11(frame);
}

/* ---- The logical stack ---- */

struct walk {
    frame_visitor_t visit_native;
    python_visitor_t visit_python;
    void *data;
    const struct report_thread *thread; /* whose frames are being visited */
    size_t next;                        /* its next Python frame */
    size_t unplaced;                    /* where those go that no native frame is known to run */
};

/* They go where the interpreter's frames resume, or else last: Python's own chain does not break
   where unwinding does. */
static size_t place_of_unplaced(const struct report_thread *thread)
{
    size_t index = 0;
    FOR_EACH (frame, thread->python_frames)
        index = frame->runner >= 0 ? (size_t)frame->runner + 1 : index;
    for (; !thread->frames_cut && index < thread->frames.count; index++)
        if (thread->frames.items[index]->origin == ORIGIN_PYTHON)
            return index;
    return SIZE_MAX;
}

/* The next Python frame if it comes before native frame `end`, which is then passed. */
static const struct python_frame *take_before(struct walk *walk, size_t end)
{
    if (walk->next == walk->thread->python_frames.count)
        return NULL;
    const struct python_frame *frame = &walk->thread->python_frames.items[walk->next];
    if (end != SIZE_MAX && (frame->runner >= 0 ? (size_t)frame->runner : walk->unplaced) >= end)
        return NULL;
    walk->next++;
    return frame;
}

static void visit_before(struct walk *walk, size_t end)
{
    for (const struct python_frame *frame; (frame = take_before(walk, end));)
        walk->visit_python(walk->thread, frame, walk->data);
}

static void enter(struct walk *walk, const struct report_thread *thread, size_t first)
{
    walk->thread = thread;
    walk->next = 0;
    walk->unplaced = thread->python_frames.count ? place_of_unplaced(thread) : 0;
    while (take_before(walk, first))
        continue;
}

static void visit(const struct report_thread *thread, size_t index, void *data)
{
    struct walk *walk = data;
    if (thread != walk->thread) {
        visit_before(walk, SIZE_MAX);
        enter(walk, thread, index);
    }
    visit_before(walk, index + 1);
    if (walk->visit_native)
        walk->visit_native(thread, index, walk->data);
}

void python_walk(const struct report *report, const struct report_thread *thread,
                 frame_visitor_t visit_native, python_visitor_t visit_python, void *data)
{
    struct walk walk = {.visit_native = visit_native, .visit_python = visit_python, .data = data};
    enter(&walk, thread, 0);
    frames_walk(report, thread, visit, &walk);
    visit_before(&walk, SIZE_MAX);
}

static bool is_of_multiprocessing(const struct report_frame *frame, const char *path,
                                  const char *function)
{
    return same_text(frame->function, function)
           && same_text(python_installed_path(frame->file), path);
}

/* What lies beyond is the parent's stack at the fork, or the command that spawned the child. */
static bool starts_child(const struct report_frame *frame)
{
    return is_of_multiprocessing(frame, "multiprocessing/process.py", "_bootstrap");
}

struct innermost {
    bool is_past_start;
    const struct report_frame *user;
    const struct report_frame *library;
    const struct report_frame *any;
};

static void note_innermost(const struct report_thread *thread, const struct python_frame *frame,
                           void *data)
{
    struct innermost *found = data;
    (void)thread;
    if (found->user || found->is_past_start)
        return;
    found->is_past_start = starts_child(&frame->place);
    enum python_code code = python_code_of(frame->place.file);
    if (code == PYTHON_USER)
        found->user = &frame->place;
    if (code == PYTHON_LIBRARY && !found->library)
        found->library = &frame->place;
    if (!found->any)
        found->any = &frame->place;
}

static const struct report_frame *best_of(const struct innermost *found)
{
    return found->user ? found->user : found->library ? found->library : found->any;
}

const struct report_frame *python_own_frame(const struct report_thread *thread)
{
    struct innermost found = {0};
    FOR_EACH (frame, thread->python_frames)
        note_innermost(thread, frame, &found);
    return best_of(&found);
}

const struct report_frame *python_user_frame(const struct report *report,
                                             const struct report_thread *thread)
{
    struct innermost found = {0};
    if (report->python)
        python_walk(report, thread, NULL, note_innermost, &found);
    return best_of(&found);
}

report_index_t python_top_index(const struct report_thread *thread)
{
    const struct report_frame *top = frames_top(thread);
    FOR_EACH (frame, thread->python_frames)
        if (&frame->place == top)
            return (report_index_t)(frame - thread->python_frames.items);
    return REPORT_NONE;
}

const struct report_frame *python_fork_frame(const struct report_thread *thread)
{
    struct innermost found = {0};
    bool is_parents = false;
    FOR_EACH (frame, thread->python_frames) {
        if (is_parents)
            note_innermost(thread, frame, &found);
        is_parents |=
            is_of_multiprocessing(&frame->place, "multiprocessing/popen_fork.py", "_launch");
    }
    return found.user;
}

struct test_search {
    const struct report_frame *last; /* the last that is named like a test */
    const struct report_frame *test;
};

static void note_test(const struct report_thread *thread, const struct python_frame *frame,
                      void *data)
{
    struct test_search *search = data;
    const char *path = python_installed_path(frame->place.file);
    (void)thread;
    if (search->last && path && (is_test_runner(path) || starts_with(path, "unittest/")))
        search->test = search->last;
    if (starts_with(frame->place.function, "test") && frame->place.file
        && python_code_of(frame->place.file) != PYTHON_FRAMEWORK)
        search->last = &frame->place;
}

const struct report_frame *python_test_frame(const struct report *report,
                                             const struct report_thread *thread)
{
    struct test_search search = {0};
    python_walk(report, thread, NULL, note_test, &search);
    return search.test;
}
