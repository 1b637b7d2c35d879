/* Which lock a thread is held up by.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_SAMPLING_LOCKS_H
#define INSPECT_SAMPLING_LOCKS_H

#include "entries.h"

/* Corrects the kind of a wait in the C library.  `reported` has a wait and frames. */
void locks_recognize(const struct session *session, const struct seen_thread *thread,
                     const struct report_thread *reported);

const struct sampled_lock *locks_awaited(struct tick *tick, const struct report_thread *thread);
/* For a thread that is taking or releasing one of libgomp's, and does not wait just now. */
const struct sampled_lock *locks_of_call(struct tick *tick, struct entry_call call);

#endif
