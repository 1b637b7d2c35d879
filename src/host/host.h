/* What inspect needs from the tool that holds the target: ompstack, or GDB through ctypes.

   Every field is 64 bits wide or a pointer.  Inspect zeroes each output struct first, and 0 or
   NULL means "not known".  A string that the host gives need last only until its next callback.
   A callback gives ompd_rc_unavailable for what does not exist, such as an index past the end.
   SPDX-License-Identifier: MIT */
#ifndef HOST_HOST_H
#define HOST_HOST_H

#include "gompd.h"

#define INSPECT_PROCESS_CORE 1u
#define INSPECT_PROCESS_BIG_ENDIAN 2u
#define INSPECT_PROCESS_HAS_RANK 4u
#define INSPECT_PROCESS_HAS_FAULT_ADDRESS 8u
#define INSPECT_PROCESS_HAS_HANDLERS 16u
#define INSPECT_PROCESS_THREADS_MISSING 32u /* get_thread may not list them all */
#define INSPECT_PROCESS_NEVER_FORKED 256u   /* by a core's notes, it came from an exec */

typedef struct inspect_process {
    uint64_t flags;
    uint64_t pid;
    const char *program;
    const char *host;
    uint64_t rank;
    uint64_t pointer_size;
    uint64_t signal; /* a fatal one only: not a debugger's SIGSTOP, SIGTRAP or SIGINT */
    gompd_lwp_t signal_lwp;
    ompd_addr_t fault_address;
    uint64_t handlers;        /* bit N - 1: signal N is caught, as in SigCgt */
    uint64_t stack_limit;     /* RLIMIT_STACK in bytes, if finite */
    uint64_t time;            /* of the look or the core, in seconds since the epoch */
    uint64_t pause_ns;        /* the last stop, from the first thread stopped to the last resumed */
    const char *architecture; /* as in gompd_runtime_info_t: "x86_64", "aarch64" */
    uint64_t local_pid;       /* by which /proc knows it or one of its threads, if it lives here */
} inspect_process_t;

/* From the kernel's flags of a main thread.  Emulators and sandboxes give 0, which says nothing. */
static inline int process_came_from_exec(uint64_t kernel_flags)
{
    enum { FORKED_WITHOUT_EXEC = 0x40 };
    return kernel_flags && !(kernel_flags & FORKED_WITHOUT_EXEC);
}

#define INSPECT_THREAD_NOT_STOPPED 1u /* it should have stopped, and did not */
#define INSPECT_THREAD_EXITED 2u      /* a zombie, such as a main thread after pthread_exit */
#define INSPECT_THREAD_ASLEEP 4u      /* in the kernel; given only to a sampler */

typedef struct inspect_thread {
    gompd_lwp_t lwp;
    uint64_t flags;
    /* The id by which the target knows the thread, if it lives in another PID namespace. */
    gompd_lwp_t inner_lwp;
} inspect_thread_t;

#define INSPECT_DETAILS_HAS_CPU_TIME 1u
#define INSPECT_DETAILS_HAS_SWITCHES 2u
#define INSPECT_DETAILS_RUNNABLE 4u /* the scheduler's state is R */

typedef struct inspect_thread_details {
    uint64_t flags;
    const char *name;
    const uint64_t *cpus; /* the affinity mask: CPU N is bit N % 64 of word N / 64 */
    uint64_t cpu_words;
    uint64_t cpu_time_ns;
    uint64_t switches; /* how often it has been given a CPU; wanted only without a stop */
} inspect_thread_details_t;

/* A loaded file. */
typedef struct inspect_module {
    const char *path;
    ompd_addr_t start;
    ompd_addr_t end;
    /* When the file that was loaded was last written, in ns since the epoch.  It is not that of
       another file that has since taken its path. */
    uint64_t modified_ns;
} inspect_module_t;

typedef struct inspect_build {
    ompd_addr_t bias; /* an address in the target, less the same in the file */
    const char *id;   /* the build id, in hexadecimal */
} inspect_build_t;

#define INSPECT_MAPPING_NO_ACCESS 1u
#define INSPECT_MAPPING_PRIVATE 2u /* known not to be shared with another process */

typedef struct inspect_mapping {
    ompd_addr_t start;
    ompd_addr_t end;
    uint64_t flags;
} inspect_mapping_t;

typedef struct inspect_location {
    const char *function; /* as in the debug information; inspect demangles what is mangled */
    const char *file;     /* with its directory, if that is known */
    uint64_t line;
} inspect_location_t;

/* A local variable of a class type, with a member that points to a lock. */
typedef struct inspect_guard {
    const char *type; /* without its scopes */
    ompd_addr_t pc;   /* of its frame, as get_frame gives it */
    uint64_t line;    /* of its declaration */
} inspect_guard_t;

typedef enum inspect_stop {
    inspect_stop_full = 1,      /* stop every thread; copy registers and stacks */
    inspect_stop_registers = 2, /* the same, but no frame will be asked for */
    inspect_stop_none = 3       /* stop nothing; registers are those that the kernel shows */
} inspect_stop_t;

/* One look goes: stop; get_thread, get_registers and read_memory; resume; then anything, frames
   and names included, about the moment of the stop.  Modules, symbols, types and memory are also
   asked for before the first stop, and must then be current. */
typedef struct inspect_host {
    void *context;

    ompd_rc_t (*get_process)(void *context, inspect_process_t *process);
    ompd_rc_t (*get_thread)(void *context, uint64_t index, inspect_thread_t *thread);
    ompd_rc_t (*get_module)(void *context, uint64_t index, inspect_module_t *module);
    /* All `size` bytes, or an error.  After resume: what was read or copied during the stop,
       else memory that a loaded file maps, as it is now, else an error. */
    ompd_rc_t (*read_memory)(void *context, ompd_addr_t address, uint64_t size, void *buffer);
    /* A definition, never an import.  `module` is a module's path or base name; NULL is any. */
    ompd_rc_t (*lookup_symbol)(void *context, const char *name, const char *module,
                               ompd_addr_t *address);

    /* As in gompd_tool_callbacks_t.  These and all that follow may be NULL. */
    ompd_rc_t (*get_registers)(void *context, gompd_lwp_t lwp, gompd_registers_t *registers);
    ompd_rc_t (*get_frame)(void *context, gompd_lwp_t lwp, uint64_t index, gompd_frame_t *frame);
    ompd_rc_t (*get_symbol)(void *context, ompd_addr_t address, gompd_symbol_t *symbol);
    ompd_rc_t (*get_type_size)(void *context, ompd_addr_t module_address, const char *type,
                               ompd_size_t *size);
    ompd_rc_t (*get_member)(void *context, ompd_addr_t module_address, const char *type,
                            const char *member, ompd_size_t *offset, ompd_size_t *size);

    /* Never asked during a stop. */
    ompd_rc_t (*get_thread_details)(void *context, gompd_lwp_t lwp,
                                    inspect_thread_details_t *details);
    /* The mapping that holds `address`. */
    ompd_rc_t (*get_mapping)(void *context, ompd_addr_t address, inspect_mapping_t *mapping);
    /* The source of the instruction at exactly `pc`; asked once for each.  Depth 0 is the
       innermost inlined function, and the last is the real one, at the line of the inlined call. */
    ompd_rc_t (*get_location)(void *context, ompd_addr_t pc, uint64_t depth,
                              inspect_location_t *location);
    /* The variable at `address` as the source spells it, down to the lock or mutex but not into
       it: "cells[1].lock".  It may be a local of any thread.  Inspect falls back on get_symbol. */
    ompd_rc_t (*get_variable)(void *context, ompd_addr_t address, const char **name);
    /* Sentences on what the host could not do.  Setting `*partial` makes the report partial. */
    ompd_rc_t (*get_warning)(void *context, uint64_t index, const char **sentence,
                             uint64_t *partial);

    /* NULL for a target that does not run: a core, or a program that a debugger holds.  `how` is
       an inspect_stop_t.  A stop that succeeds is followed by one resume; the next stop forgets
       what was copied.  Under inspect_stop_none, memory not read before resume is read live. */
    ompd_rc_t (*stop)(void *context, uint64_t how);
    void (*resume)(void *context);
    /* While `keep` is 0, the host need hold on to only some of the pages that are read: this is how
       a million tasks fit.  It is 1 after stop.  Gives 1 if all read since then are still kept. */
    uint64_t (*keep_reads)(void *context, uint64_t keep);

    /* As in gompd_tool_callbacks_t; asked only when get_frame may be. */
    ompd_rc_t (*get_frame_register)(void *context, gompd_lwp_t lwp, uint64_t index,
                                    ompd_word_t number, uint64_t *value);
    /* All of the name that get_symbol had to cut. */
    ompd_rc_t (*get_whole_name)(void *context, ompd_addr_t address, const char **name);
    /* Of the module that starts at `start`. */
    ompd_rc_t (*get_build)(void *context, ompd_addr_t start, inspect_build_t *build);
    /* Names locks on the heap through the variables that lead to them: "grid.locks[5]".  Alone of
       all callbacks, it reads memory as it is now.  It leaves NULL where it finds no name. */
    ompd_rc_t (*find_lock_paths)(void *context, uint64_t count, const ompd_addr_t *addresses,
                                 const char **names);
    /* The signals that a thread blocks, as in SigBlk: now, if the process is alive. */
    ompd_rc_t (*get_signal_mask)(void *context, gompd_lwp_t lwp, uint64_t *mask);
    /* The outermost guard for that lock on a thread's stack. */
    ompd_rc_t (*find_guard)(void *context, gompd_lwp_t lwp, ompd_addr_t lock,
                            inspect_guard_t *guard);
} inspect_host_t;

#endif
