/* The calls of mpi_calls.def, and how each is passed on to the library.
   SPDX-License-Identifier: MIT */
#ifndef AGENT_MPI_CALLS_H
#define AGENT_MPI_CALLS_H

#include "report/mpi_calls.h"
#include "state.h"

/* Every argument is passed on as a machine word.  Above an int, its bits mean nothing. */
typedef uintptr_t word;

enum { MAX_ARGUMENTS = 12 };

/* Each is followed by its twin for large counts, which takes as many words, or does not exist. */
enum call_id {
    NO_CALL,
#define MPI_CALL(name, ...) ID_##name, ID_##name##_c,
#include "report/mpi_calls.def"
#undef MPI_CALL
    ID_COUNT
};

/* A recorder makes a call and records it.  It is given this and the arguments, as a[1] and on,
   which it may change.  a[0] is 0, and so stands for one that the call does not have. */
struct call {
    void *function; /* the library's, by its PMPI_ name */
    enum call_id id;
    enum call_id base; /* the same without _c */
    uint32_t flags;    /* that its operation begins with */
    struct mpi_call is;
};

#define WORDS_0(each) each##_NONE
#define WORDS_1(each) each(1)
#define WORDS_2(each) WORDS_1(each), each(2)
#define WORDS_3(each) WORDS_2(each), each(3)
#define WORDS_4(each) WORDS_3(each), each(4)
#define WORDS_5(each) WORDS_4(each), each(5)
#define WORDS_6(each) WORDS_5(each), each(6)
#define WORDS_7(each) WORDS_6(each), each(7)
#define WORDS_8(each) WORDS_7(each), each(8)
#define WORDS_9(each) WORDS_8(each), each(9)
#define WORDS_10(each) WORDS_9(each), each(10)
#define WORDS_12(each) WORDS_10(each), each(11), each(12)

#define PARAMETER(position) word a##position
#define PARAMETER_NONE void
#define ARGUMENT(position) a[position]
#define ARGUMENT_NONE
#define FORWARD(count) ((int (*)(WORDS_##count(PARAMETER)))call->function)(WORDS_##count(ARGUMENT))

INLINE int forward(const struct call *call, const word *a)
{
    // clang-format off
    switch (call->is.arguments) {
    case 0: return FORWARD(0);
    case 1: return FORWARD(1);
    case 2: return FORWARD(2);
    case 3: return FORWARD(3);
    case 4: return FORWARD(4);
    case 5: return FORWARD(5);
    case 6: return FORWARD(6);
    case 7: return FORWARD(7);
    case 8: return FORWARD(8);
    case 9: return FORWARD(9);
    case 10: return FORWARD(10);
    default: return FORWARD(12);
    }
    // clang-format on
}

#endif
