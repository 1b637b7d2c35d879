/* A fake process, built in memory, and the callbacks that show it to the library. */
#ifndef MOCK_MOCK_H
#define MOCK_MOCK_H

#include "query/query.h"

enum mock_machine { MOCK_X86_64, MOCK_I686, MOCK_S390X, MOCK_MACHINES };

enum { MOCK_PAGE = 4096, MOCK_SIZE = 24 * MOCK_PAGE, MOCK_MAX_SYMBOLS = 512, MOCK_MAX_NAME = 80 };
enum { MOCK_CPUS = 6, MOCK_MAX_THREADS = 16 };
enum { MOCK_MAX_FUNCTIONS = 16, MOCK_FUNCTION_SIZE = 64, MOCK_MAX_FRAMES = 12 };
enum { MOCK_PROGRAM = 0x400000 }; /* where a thread is that has no stack and does not sleep */

#define MOCK_FRAME_SP(index) (0x600000 + (index)*0x100)

struct mock_options {
    enum mock_machine machine;
    int gcc_major;       /* 12 if not set */
    bool stripped;       /* only the variables that accessors would show can be found */
    bool loaded_late;    /* by dlopen */
    bool unknown_layout; /* a task's members lie where no release has them */
    bool described;      /* it has gompd_query_ symbols */
    bool typed;          /* it has debug information, for a tool that gives types */
    bool agent;          /* it has the agent's symbols, and room for its records */
    const char *const *environment;
};

struct mock_symbol {
    char name[MOCK_MAX_NAME];
    ompd_addr_t address;
    bool exported;
};

/* A thread that sleeps on a word, for the callbacks that give registers and frames. */
struct mock_sleeper {
    gompd_lwp_t lwp;
    ompd_addr_t word;
    uint32_t expected;
};

struct mock_function {
    const char *name;
    ompd_addr_t start;
    ompd_addr_t last_return;
};

struct mock_stack {
    gompd_lwp_t lwp;
    size_t depth;
    struct {
        ompd_addr_t pc;
        ompd_addr_t rbx;
    } frames[MOCK_MAX_FRAMES];
};

/* A pointer to one is its context. */
struct _ompd_aspace_cont {
    struct mock_options options;
    unsigned word;
    ompd_addr_t base;
    size_t used;
    uint8_t memory[MOCK_SIZE];
    struct {
        ompd_size_t offset;
        ompd_size_t size;
        bool present;
    } layout[GOMPD_FIELD_COUNT];
    struct mock_symbol symbols[MOCK_MAX_SYMBOLS];
    size_t symbol_count;
    ompd_addr_t code; /* libgomp's, up to code_end */
    ompd_addr_t code_end;
    ompd_addr_t syscall_return;
    ompd_addr_t thread_lists;
    struct mock_sleeper sleepers[MOCK_MAX_THREADS];
    size_t sleeper_count;
    ompd_addr_t libgomp_text; /* room for `functions`, in each of the two files */
    ompd_addr_t program_text;
    struct mock_function functions[MOCK_MAX_FUNCTIONS];
    size_t function_count;
    struct mock_stack stacks[MOCK_MAX_THREADS];
    size_t stack_count;
};
typedef struct _ompd_aspace_cont mock_t;

/* ---- The process (process.c) ---- */

/* With libgomp and the C library loaded, and no thread.  Release it with free(). */
mock_t *mock_new(struct mock_options options);

/* Zeroed, and aligned for any type. */
ompd_addr_t mock_alloc(mock_t *mock, size_t size);
ompd_addr_t mock_string(mock_t *mock, const char *text);
uint8_t *mock_bytes(mock_t *mock, ompd_addr_t address);
void mock_poke(mock_t *mock, ompd_addr_t address, size_t size, uint64_t value);
uint64_t mock_peek(mock_t *mock, ompd_addr_t address, size_t size);
/* Item `index` of an array of pointers. */
void mock_poke_word(mock_t *mock, ompd_addr_t array, size_t index, uint64_t value);

/* By libgomp's own names, as debug information has it.  With "" for `name`, the type's size. */
bool mock_find_member(const mock_t *mock, const char *type, const char *name, ompd_size_t *offset,
                      ompd_size_t *size);
ompd_addr_t mock_at(const mock_t *mock, enum gompd_field field, ompd_addr_t base);
/* Does nothing for a field that the release lacks. */
void mock_set(mock_t *mock, enum gompd_field field, ompd_addr_t base, uint64_t value);
uint64_t mock_get(mock_t *mock, enum gompd_field field, ompd_addr_t base);

/* 0 if there is none. */
ompd_addr_t mock_symbol(const mock_t *mock, const char *name);
void mock_set_global(mock_t *mock, enum gompd_global global, uint64_t value);

/* Returns its gomp_thread.  The first is the main thread. */
ompd_addr_t mock_thread(mock_t *mock, gompd_lwp_t lwp);
ompd_addr_t mock_pthread(ompd_addr_t thread);
ompd_addr_t mock_agent_thread(ompd_addr_t thread);
/* Where the C library keeps the thread's LWP, and its links to the next and previous thread. */
ompd_addr_t mock_tid(const mock_t *mock, ompd_addr_t thread);
ompd_addr_t mock_links(ompd_addr_t thread);

/* ---- What libgomp would do (runtime.c).  Threads are gomp_thread addresses. ---- */

/* `members` ends with 0, and starts with the primary thread.  Returns the team. */
ompd_addr_t mock_start_team(mock_t *mock, const ompd_addr_t *members);
void mock_end_team(mock_t *mock, ompd_addr_t primary);
ompd_addr_t mock_implicit_task(const mock_t *mock, ompd_addr_t team, size_t number);
void mock_sleep_on(mock_t *mock, ompd_addr_t thread, ompd_addr_t word);
/* The thread arrives at its team's barrier, and sleeps there. */
void mock_wait_at_barrier(mock_t *mock, ompd_addr_t thread, bool ends_region);

enum mock_task_kind { MOCK_IMPLICIT, MOCK_UNDEFERRED, MOCK_WAITING, MOCK_TIED };

/* Each makes a child of the thread's current task.  Queue tasks with a priority first. */
ompd_addr_t mock_run_task(mock_t *mock, ompd_addr_t thread, enum mock_task_kind kind,
                          ompd_addr_t function);
ompd_addr_t mock_queue_task(mock_t *mock, ompd_addr_t thread, ompd_addr_t function, int priority);
ompd_addr_t mock_block_task(mock_t *mock, ompd_addr_t thread, ompd_addr_t function,
                            ompd_addr_t predecessor);
/* Returns the group, which the task's later descendants join. */
ompd_addr_t mock_begin_taskgroup(mock_t *mock, ompd_addr_t thread);

#define MOCK_DEPEND_ITEM 0xd000

/* The team of `thread` shares `for (i = 10; i < 100; i += 3)`, dynamic in pairs, and is at 22. */
ompd_addr_t mock_share_loop(mock_t *mock, ompd_addr_t thread);

/* ---- Frames (stacks.c), on x86-64 ---- */

/* A function's name says whose it is.  Those named gomp_* have no symbol, as if stripped. */
bool mock_is_libgomps(const char *function);
/* Makes it if it is new. */
ompd_addr_t mock_function(mock_t *mock, const char *name);
/* One that is on no stack. */
void mock_add_call(mock_t *mock, const char *caller, const char *callee);

/* A function that has ended in a tail call, and so has no frame. */
#define MOCK_JUMPED(name) ("^" name)

/* `functions` are innermost first, and end with NULL.  If the first is libgomp's, the thread sleeps
   in one more frame within it. */
const struct mock_stack *mock_set_stack(mock_t *mock, ompd_addr_t thread,
                                        const char *const *functions);

/* ---- The tool (tool.c) ---- */

struct mock_tool {
    size_t blocks; /* allocated and not freed */
    size_t allocations;
    size_t reads;
    size_t lookups;
    size_t unmapped_reads;
    /* The value of `allocations` or `reads` at which that callback fails; 0 for never. */
    size_t failing_allocation;
    size_t failing_read;
};

extern struct mock_tool mock_tool;
extern const ompd_callbacks_t mock_callbacks;
extern const gompd_tool_callbacks_t mock_tool_callbacks;
/* For a tool that lets the library write. */
ompd_callbacks_t mock_writing_callbacks(void);
/* An extension table with no callback.  The library asks a tool without any table only for what
   is exported, and here the agent's symbols are not. */
extern const gompd_tool_callbacks_t mock_no_tool_callbacks;

#endif
