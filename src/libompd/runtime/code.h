/* Whose code an address is, and what a call in it does.  Needs the tool's get_symbol. */
#ifndef GOMPD_RUNTIME_CODE_H
#define GOMPD_RUNTIME_CODE_H

#include "space.h"

enum gompd_code { GOMPD_CODE_PROGRAM, GOMPD_CODE_LIBGOMP, GOMPD_CODE_AGENT };

/* The families of libgomp's entry points that the library tells apart. */
enum gompd_entry {
    GOMPD_ENTRY_UNKNOWN,
    GOMPD_ENTRY_OTHER,
    GOMPD_ENTRY_PARALLEL,
    GOMPD_ENTRY_PARALLEL_LOOP,
    GOMPD_ENTRY_PARALLEL_SECTIONS,
    GOMPD_ENTRY_TASK,
    GOMPD_ENTRY_TASKWAIT,
    GOMPD_ENTRY_TASKGROUP_END,
    GOMPD_ENTRY_BARRIER,
    GOMPD_ENTRY_LOOP,
    GOMPD_ENTRY_SECTIONS,
    GOMPD_ENTRY_SINGLE,
    GOMPD_ENTRY_CRITICAL,
    GOMPD_ENTRY_ATOMIC,
    GOMPD_ENTRY_LOCK,
    GOMPD_ENTRY_NEST_LOCK
};

static inline bool gompd_entry_starts_region(enum gompd_entry entry)
{
    return entry == GOMPD_ENTRY_PARALLEL || entry == GOMPD_ENTRY_PARALLEL_LOOP
           || entry == GOMPD_ENTRY_PARALLEL_SECTIONS;
}

/* What is known of the call that a return address in libgomp follows. */
struct gompd_call_role {
    enum gompd_entry within; /* the function that makes it */
    bool decoded;
    bool through_pointer;
    int pointer_register; /* one that outlasts the call, or GOMPD_UNKNOWN */
};

/* Unavailable outside every loaded file, and without the callback; `symbol` is then empty. */
ompd_rc_t gompd_symbol_at(struct gompd_space *space, ompd_addr_t address, gompd_symbol_t *symbol);
/* Unsupported without the callback. */
ompd_rc_t gompd_code_at(struct gompd_space *space, ompd_addr_t pc, enum gompd_code *code);
/* Whether an address lies in a shared libgomp, its data included. */
bool gompd_in_module(const struct gompd_space *space, ompd_addr_t address);

ompd_rc_t gompd_entry_at(struct gompd_space *space, ompd_addr_t pc, enum gompd_entry *entry);
ompd_rc_t gompd_call_role(struct gompd_space *space, ompd_addr_t return_address,
                          struct gompd_call_role *role);

/* The entry point that the program's call before `return_address` goes to.  `indirect` is set if
   it goes to the program's own function instead, which then jumped to libgomp, or through a
 pointer, which may have. */
ompd_rc_t gompd_entry_called(struct gompd_space *space, ompd_addr_t return_address,
                             enum gompd_entry *entry, bool *indirect);

/* Whether `pc` is in a function whose one job is to make a system call for its caller. */
ompd_rc_t gompd_is_syscall_function(struct gompd_space *space, ompd_addr_t pc, bool *is);

/* The start of the function at `pc` if GCC outlined it from a construct, else 0. */
ompd_rc_t gompd_outlined_function(struct gompd_space *space, ompd_addr_t pc, ompd_addr_t *function);

/* `taskwait depend nowait` is a task whose body is an empty function of the runtime's, which has no
   name.  Replaces such a `function` by the directive's entry point, and leaves any other. */
ompd_rc_t gompd_name_empty_task(struct gompd_space *space, ompd_addr_t *function);

static inline bool gompd_starts_with(const char *text, const char *prefix)
{
    return __builtin_strncmp(text, prefix, __builtin_strlen(prefix)) == 0;
}

#endif
