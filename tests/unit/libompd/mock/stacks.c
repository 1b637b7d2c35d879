/* Functions and the calls between them, in x86-64 code, and the threads' stacks of such calls. */
#include "mock.h"

#include <assert.h>
#include <string.h>

enum { CALL_SPACING = 8, NOP = 0x90 };

bool mock_is_libgomps(const char *function)
{
    return strncasecmp(function, "gomp_", strlen("gomp_")) == 0
           || strncmp(function, "omp_", strlen("omp_")) == 0;
}

static struct mock_function *function_named(mock_t *mock, const char *name)
{
    for (size_t i = 0; i < mock->function_count; i++)
        if (strcmp(mock->functions[i].name, name) == 0)
            return &mock->functions[i];
    assert(mock->options.machine == MOCK_X86_64 && mock->function_count < MOCK_MAX_FUNCTIONS);
    ompd_addr_t text = mock_is_libgomps(name) ? mock->libgomp_text : mock->program_text;
    ompd_addr_t start = text + mock->function_count * MOCK_FUNCTION_SIZE;
    memset(mock_bytes(mock, start), NOP, MOCK_FUNCTION_SIZE);
    struct mock_function *function = &mock->functions[mock->function_count++];
    *function = (struct mock_function){name, start, start};
    return function;
}

ompd_addr_t mock_function(mock_t *mock, const char *name)
{
    return function_named(mock, name)->start;
}

/* Adds a call to `caller`, and returns its return address.  libgomp calls a body through rbx. */
static ompd_addr_t add_call(mock_t *mock, const char *caller, ompd_addr_t callee, bool is_body)
{
    struct mock_function *function = function_named(mock, caller);
    ompd_addr_t end = function->last_return += CALL_SPACING;
    assert(end < function->start + MOCK_FUNCTION_SIZE);
    if (is_body) {
        mock_poke(mock, end - 2, 2, 0xd3ff);
    } else {
        mock_poke(mock, end - 5, 1, 0xe8);
        mock_poke(mock, end - 4, 4, callee - end);
    }
    return end;
}

void mock_add_call(mock_t *mock, const char *caller, const char *callee)
{
    add_call(mock, caller, mock_function(mock, callee), false);
}

const struct mock_stack *mock_set_stack(mock_t *mock, ompd_addr_t thread,
                                        const char *const *functions)
{
    assert(mock->stack_count < MOCK_MAX_THREADS);
    struct mock_stack *stack = &mock->stacks[mock->stack_count++];
    stack->lwp = mock_peek(mock, mock_tid(mock, thread), 4);
    bool sleeps = mock_is_libgomps(functions[0]);
    ompd_addr_t callee = sleeps ? mock->code : mock_function(mock, *functions++);
    bool callee_is_libgomps = sleeps;
    stack->frames[stack->depth++].pc = sleeps ? mock->syscall_return : callee + 1;
    for (; *functions; functions++) {
        bool has_frame = **functions != *MOCK_JUMPED("");
        const char *name = has_frame ? *functions : *functions + 1;
        bool is_body = mock_is_libgomps(name) && !callee_is_libgomps;
        if (has_frame) {
            assert(stack->depth < MOCK_MAX_FRAMES);
            stack->frames[stack->depth].rbx = is_body ? callee : 0;
            stack->frames[stack->depth++].pc = add_call(mock, name, callee, is_body);
        }
        callee = mock_function(mock, name);
        callee_is_libgomps = mock_is_libgomps(name);
    }
    return stack;
}
