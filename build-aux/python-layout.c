/* Prints where one CPython keeps what src/inspect/python/fields.def lists.  It is compiled against
   that Python's headers by generate-python-layouts, and links nothing of it.
   SPDX-License-Identifier: MIT */
#define Py_BUILD_CORE 1
#define NDEBUG 1
#include <Python.h>

#include <frameobject.h>
#include <stddef.h>
#include <stdio.h>

#include <pycore_interp.h>
#include <pycore_object.h>
#include <pycore_runtime.h>
#if PY_MINOR_VERSION >= 11
#include <pycore_dict.h>
#include <pycore_frame.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <pycore_interpframe.h>
#endif

#define VALUE(field, value) printf("fixed.%s = %ld\n", #field, (long)(value))
#define MEMBER(field, type, member) VALUE(field, offsetof(type, member))

/* From 3.13 the interpreter has a table of these, and what is printed is the place in that table.
 */
#if PY_MINOR_VERSION >= 13
#define LISTED(field, type, member, entry)                                                         \
    printf("listed.%s = %zu\n", #field, offsetof(_Py_DebugOffsets, entry))
#else
#define LISTED(field, type, member, entry) MEMBER(field, type, member)
#endif

#if PY_MINOR_VERSION < 11
#define FIRST_THREAD tstate_head
#else
#define FIRST_THREAD threads.head
#endif

static void print_states(void)
{
    LISTED(runtime_finalizing, _PyRuntimeState, _finalizing, runtime_state.finalizing);
    LISTED(runtime_interpreters, _PyRuntimeState, interpreters.head,
           runtime_state.interpreters_head);
    LISTED(interpreter_next, PyInterpreterState, next, interpreter_state.next);
    LISTED(interpreter_threads, PyInterpreterState, FIRST_THREAD, interpreter_state.threads_head);
#if PY_MINOR_VERSION < 12
    MEMBER(runtime_gil, _PyRuntimeState, ceval.gil);
    MEMBER(interpreter_modules, PyInterpreterState, modules);
#else
    LISTED(interpreter_gil, PyInterpreterState, ceval.gil, interpreter_state.ceval_gil);
    LISTED(interpreter_modules, PyInterpreterState, imports.modules,
           interpreter_state.imports_modules);
#endif
    LISTED(thread_next, PyThreadState, next, thread_state.next);
    LISTED(thread_interpreter, PyThreadState, interp, thread_state.interp);
    LISTED(thread_ident, PyThreadState, thread_id, thread_state.thread_id);
#if PY_MINOR_VERSION >= 11
    LISTED(thread_lwp, PyThreadState, native_thread_id, thread_state.native_thread_id);
    MEMBER(thread_stack_top, PyThreadState, datastack_top);
    MEMBER(thread_stack_limit, PyThreadState, datastack_limit);
#endif
    MEMBER(gil_holder, struct _gil_runtime_state, last_holder);
    MEMBER(gil_locked, struct _gil_runtime_state, locked);
    MEMBER(gil_switches, struct _gil_runtime_state, switch_number);
    MEMBER(gil_condition, struct _gil_runtime_state, cond);
}

static void print_frames(void)
{
#if PY_MINOR_VERSION < 11
    MEMBER(thread_frame, PyThreadState, frame);
    MEMBER(frame_previous, PyFrameObject, f_back);
    MEMBER(frame_code, PyFrameObject, f_code);
    MEMBER(frame_instruction, PyFrameObject, f_lasti);
    MEMBER(frame_locals, PyFrameObject, f_localsplus);
#else
    LISTED(frame_previous, _PyInterpreterFrame, previous, interpreter_frame.previous);
    LISTED(frame_code, _PyInterpreterFrame, f_code, interpreter_frame.executable);
    LISTED(frame_instruction, _PyInterpreterFrame, prev_instr, interpreter_frame.instr_ptr);
    LISTED(frame_locals, _PyInterpreterFrame, localsplus, interpreter_frame.localsplus);
    LISTED(frame_owner, _PyInterpreterFrame, owner, interpreter_frame.owner);
    VALUE(owner_generator, FRAME_OWNED_BY_GENERATOR);
#endif
#if PY_MINOR_VERSION == 10
    MEMBER(thread_call, PyThreadState, cframe);
    MEMBER(thread_root_call, PyThreadState, root_cframe);
    MEMBER(call_previous, CFrame, previous);
#elif PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
    MEMBER(thread_call, PyThreadState, cframe);
    MEMBER(call_previous, _PyCFrame, previous);
    MEMBER(call_frame, _PyCFrame, current_frame);
#elif PY_MINOR_VERSION >= 13
    LISTED(thread_frame, PyThreadState, current_frame, thread_state.current_frame);
#endif
#if PY_MINOR_VERSION == 11
    MEMBER(frame_is_entry, _PyInterpreterFrame, is_entry);
#elif PY_MINOR_VERSION == 12 || PY_MINOR_VERSION == 13
    VALUE(owner_first_shim, FRAME_OWNED_BY_CSTACK);
#elif PY_MINOR_VERSION >= 14
    VALUE(owner_first_shim, FRAME_OWNED_BY_INTERPRETER);
#endif
#if PY_MINOR_VERSION >= 14 && defined(Py_GIL_DISABLED)
    LISTED(frame_copy, _PyInterpreterFrame, tlbc_index, interpreter_frame.tlbc_index);
    LISTED(code_copies, PyCodeObject, co_tlbc, code_object.co_tlbc);
    MEMBER(copies_items, _PyCodeArray, entries);
#endif
}

static void print_code(void)
{
    LISTED(code_file, PyCodeObject, co_filename, code_object.filename);
    LISTED(code_name, PyCodeObject, co_name, code_object.name);
    LISTED(code_first_line, PyCodeObject, co_firstlineno, code_object.firstlineno);
#if PY_MINOR_VERSION == 9
    MEMBER(code_lines, PyCodeObject, co_lnotab);
#else
    LISTED(code_lines, PyCodeObject, co_linetable, code_object.linetable);
#endif
#if PY_MINOR_VERSION >= 11
    LISTED(code_instructions, PyCodeObject, co_code_adaptive, code_object.co_code_adaptive);
    MEMBER(code_first_traceable, PyCodeObject, _co_firsttraceable);
#endif
}

/* The place of the lowest bit that is set in a string's state. */
static int lowest_bit(const PyASCIIObject *string)
{
    unsigned bits;
    memcpy(&bits, &string->state, sizeof bits);
    return __builtin_ctz(bits);
}

static void print_objects(void)
{
    LISTED(object_type, PyObject, ob_type, pyobject.ob_type);
    VALUE(object_size, sizeof(PyObject));
    LISTED(object_length, PyVarObject, ob_size, bytes_object.ob_size);
    LISTED(bytes_data, PyBytesObject, ob_sval, bytes_object.ob_sval);
    LISTED(string_length, PyASCIIObject, length, unicode_object.length);
    LISTED(string_state, PyASCIIObject, state, unicode_object.state);
    VALUE(string_ascii_data, sizeof(PyASCIIObject));
    VALUE(string_wide_data, sizeof(PyCompactUnicodeObject));
    VALUE(string_width_bit, lowest_bit(&(PyASCIIObject){.state.kind = 1}));
    VALUE(string_compact_bit, lowest_bit(&(PyASCIIObject){.state.compact = 1}));
    VALUE(string_ascii_bit, lowest_bit(&(PyASCIIObject){.state.ascii = 1}));
    LISTED(type_name, PyTypeObject, tp_name, type_object.tp_name);
    LISTED(type_flags, PyTypeObject, tp_flags, type_object.tp_flags);
    MEMBER(type_size, PyTypeObject, tp_basicsize);
    MEMBER(type_dict_offset, PyTypeObject, tp_dictoffset);
    MEMBER(type_keys, PyHeapTypeObject, ht_cached_keys);
}

static void print_dicts(void)
{
    LISTED(dict_keys, PyDictObject, ma_keys, dict_object.ma_keys);
    LISTED(dict_values, PyDictObject, ma_values, dict_object.ma_values);
#if PY_MINOR_VERSION < 11
    /* These releases do not install the header, Objects/dict-common.h. */
    VALUE(keys_size, 8);
    VALUE(keys_count, 32);
    VALUE(keys_indices, 40);
#else
    MEMBER(keys_size, PyDictKeysObject, dk_log2_index_bytes);
    MEMBER(keys_kind, PyDictKeysObject, dk_kind);
    MEMBER(keys_count, PyDictKeysObject, dk_nentries);
    MEMBER(keys_indices, PyDictKeysObject, dk_indices);
    MEMBER(values_items, PyDictValues, values);
    VALUE(flag_managed_dict, Py_TPFLAGS_MANAGED_DICT);
#endif
#if PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
    VALUE(object_dict, -3 * (long)sizeof(PyObject *));
#elif PY_MINOR_VERSION >= 13
    VALUE(object_dict, MANAGED_DICT_OFFSET);
    VALUE(flag_inline_values, Py_TPFLAGS_INLINE_VALUES);
#endif
}

int main(void)
{
    printf("minor = %d\n", PY_MINOR_VERSION);
#ifdef Py_GIL_DISABLED
    puts("is_free_threaded = true");
#endif
    print_states();
    print_frames();
    print_code();
    print_objects();
    print_dicts();
    return 0;
}
