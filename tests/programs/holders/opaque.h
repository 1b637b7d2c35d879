/* Marks a function that is never inlined, and of whose arguments the compiler knows nothing. */
#ifndef OPAQUE
#ifdef __clang__
#define OPAQUE __attribute__((noinline))
#else
#define OPAQUE __attribute__((noipa))
#endif
#endif
