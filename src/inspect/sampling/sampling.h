/* Makes a profile's samples.  A tick goes: sampling_choose; the host captures those threads;
   sampling_read.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_SAMPLING_SAMPLING_H
#define INSPECT_SAMPLING_SAMPLING_H

#include "catalog.h"
#include "host/choice.h"
#include "host/host.h"

/* For one program of one process. */
struct sampling;

/* The host needs no `stop`.  `catalog` must outlast the samples. */
struct sampling *sampling_open(const inspect_host_t *host, struct catalog *catalog);
void sampling_close(struct sampling *sampling);

/* All of the process's threads, in ascending order; needed only when they have changed. */
void sampling_set_threads(struct sampling *sampling, const uint64_t *lwps, size_t count);
/* For when the host has read its modules again. */
void sampling_update_modules(struct sampling *sampling);

/* Gives their number. */
size_t sampling_choose(struct sampling *sampling, const inspect_choice_t **choices);
/* The sample lasts until the next, and has no weight yet. */
struct sample *sampling_read(struct sampling *sampling, uint64_t time, bool may_stop);
/* A team's `brief` and `barrier_rate` are at first those of all its regions of late.  These two
   lower them to what its construct's own phases prove to be.  The first gives 0, or how long the
   process should run before the second reads its memory afresh. */
uint64_t sampling_plan_recount(struct sampling *sampling, const struct sample *sample);
void sampling_recount(struct sampling *sampling, struct sample *sample);

bool sampling_has_runtime(const struct sampling *sampling);
enum thread_user sampling_user_of(const struct sampling *sampling, uint64_t lwp);

#endif
