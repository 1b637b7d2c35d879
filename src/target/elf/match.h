/* Gives a module its binary: a file that is proven to be the loaded one, or else what its memory
   holds.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_ELF_MATCH_H
#define TARGET_ELF_MATCH_H

#include "debug.h"
#include "module.h"

/* Takes `file` if the module has none yet and it agrees with all that `memory` shows of the module.
   The string is taken over in any case. */
bool match_file(struct module *module, char *file, const struct reader *memory,
                const struct debug_search *search);

/* Follows the last match_file.  If no file matched, this copies the module from memory, which gives
   exported names and unwind tables.  If a page is missing, the binary has only its debug files. */
void match_finish(struct module *module, const struct reader *memory,
                  const struct debug_search *search);

#endif
