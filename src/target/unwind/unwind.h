/* Stacks, by unwind tables alone: where those end, a stack is marked as cut, never guessed.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_UNWIND_UNWIND_H
#define TARGET_UNWIND_UNWIND_H

#include "target/elf/variables.h"
#include "target/process/target.h"

/* Fills thread->frames, once. */
void unwind_thread(struct target *target, struct thread *thread);

/* False if frame `index` has lost the register with this DWARF number. */
bool unwind_register(struct target *target, struct thread *thread, size_t index, uint64_t number,
                     uint64_t *value);

/* The local variable at `address`, as variables_name_local gives it. */
char *unwind_name_local(struct target *target, uint64_t address);

/* Visits the variables of the program's frames, the outermost first.  `*pc` is left as that of
   the last frame visited. */
bool unwind_each_local(struct target *target, struct thread *thread, variable_visitor_t visit,
                       void *data, uint64_t *pc);

#endif
