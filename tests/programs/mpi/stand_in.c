/* A library with MPICH's ABI and two ranks, whose calls do nothing, for what no real MPI can be
   made to show: the cost of recording alone, and an ABI that is not known.  Its soname decides. */
#include <stdint.h>
#include <unistd.h>

enum { TAG_THAT_NEVER_COMES = 7, FIRST_REQUEST = 0x2c000001, REQUESTS = 1024 };

static int thread_level = -1;

#define DEFINE(name, ...)                                                                          \
    int MPI_##name(__VA_ARGS__) __attribute__((weak, alias("PMPI_" #name)));                       \
    int PMPI_##name(__VA_ARGS__)
#define ANSWER(name, value, ...)                                                                   \
    DEFINE(name, ##__VA_ARGS__, int *answer)                                                       \
    {                                                                                              \
        *answer = (value);                                                                         \
        return 0;                                                                                  \
    }
#define UNUSED __attribute__((unused))
#define ENVELOPE                                                                                   \
    UNUSED void *data, UNUSED int count, UNUSED int type, UNUSED int peer, UNUSED int tag

static int new_request(void)
{
    static unsigned made;
    return (int)(0x80000000u | (FIRST_REQUEST + made++ % REQUESTS));
}

ANSWER(Init_thread, thread_level = required, UNUSED int *argc, UNUSED char ***argv, int required)
ANSWER(Comm_rank, 0, UNUSED int comm)
ANSWER(Comm_size, 2, UNUSED int comm)
ANSWER(Comm_test_inter, 0, UNUSED int comm)
ANSWER(Comm_group, 0, UNUSED int comm)
ANSWER(Comm_remote_group, 0, UNUSED int comm)
ANSWER(Group_size, 0, UNUSED int group)
ANSWER(Group_translate_ranks, 0, UNUSED int a, UNUSED int count, UNUSED int *ranks, UNUSED int b)
ANSWER(Test_cancelled, 0, UNUSED void *status)
ANSWER(Isend, new_request(), ENVELOPE, UNUSED int comm)
ANSWER(Irecv, new_request(), ENVELOPE, UNUSED int comm)

#define TELL(name, value)                                                                          \
    DEFINE(name, int *answer)                                                                      \
    {                                                                                              \
        *answer = (value);                                                                         \
        return 0;                                                                                  \
    }
TELL(Initialized, thread_level >= 0)
TELL(Finalized, 0)
TELL(Query_thread, thread_level)
TELL(Group_free, 0)

#define IGNORE(name, ...)                                                                          \
    DEFINE(name, __VA_ARGS__)                                                                      \
    {                                                                                              \
        return 0;                                                                                  \
    }
IGNORE(Send, ENVELOPE, UNUSED int comm)
IGNORE(Barrier, UNUSED int comm)
IGNORE(Wait, UNUSED int *request, UNUSED void *status)
IGNORE(Waitall, UNUSED int count, UNUSED int *requests, UNUSED void *statuses)

DEFINE(Abort, UNUSED int comm, int status)
{
    _exit(status);
}

DEFINE(Recv, ENVELOPE, UNUSED int comm, UNUSED void *status)
{
    if (tag != TAG_THAT_NEVER_COMES)
        return 0;
    for (;;)
        pause();
}
