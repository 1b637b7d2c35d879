/* What a thread's Python frames say.
   SPDX-License-Identifier: MIT */
#ifndef REPORT_PYTHON_H
#define REPORT_PYTHON_H

#include "frames.h"

/* Whose code a file holds, by its path. */
enum python_code {
    PYTHON_NONE,     /* it is no Python code */
    PYTHON_USER,     /* also a test, wherever it is installed */
    PYTHON_LIBRARY,  /* an installed package's */
    PYTHON_FRAMEWORK /* the standard library's, a test runner's, or a package's launcher */
};

enum python_code python_code_of(const char *file);
/* "sklearn/ensemble/_forest.py": the path within site-packages or the standard library, or NULL. */
const char *python_installed_path(const char *file);

/* Whether a native frame is the interpreter's, its standard modules' or Cython's plumbing. */
bool frame_serves_python(const struct report_frame *frame);

typedef void (*python_visitor_t)(const struct report_thread *thread,
                                 const struct python_frame *frame, void *data);

/* As frames_walk, with each Python frame just before the native frame that runs it. */
void python_walk(const struct report *report, const struct report_thread *thread,
                 frame_visitor_t visit_native, python_visitor_t visit_python, void *data);

/* The innermost frame of the thread's logical stack that is the user's; else a library's; else any.
   NULL if it has no Python frame.  Frames that a child of multiprocessing has inherited do not
   count. */
const struct report_frame *python_user_frame(const struct report *report,
                                             const struct report_thread *thread);
/* The frame of the test that pytest or unittest runs there; or NULL. */
const struct report_frame *python_test_frame(const struct report *report,
                                             const struct report_thread *thread);
/* As python_user_frame, of its own frames alone. */
const struct report_frame *python_own_frame(const struct report_thread *thread);
/* Which of its Python frames is the one that frames_top gives, or REPORT_NONE. */
report_index_t python_top_index(const struct report_thread *thread);
/* The user's frame, among those inherited, that had multiprocessing fork this process; or NULL. */
const struct report_frame *python_fork_frame(const struct report_thread *thread);

#endif
