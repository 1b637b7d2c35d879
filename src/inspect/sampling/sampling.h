/* Makes a profile's samples.  A tick goes: sampling_choose; the host captures those threads;
   sampling_read.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_SAMPLING_SAMPLING_H
#define INSPECT_SAMPLING_SAMPLING_H

#include "catalog.h"
#include "host/host.h"

/* For one program of one process. */
struct sampling;

/* The host needs no `stop`.  `catalog` must outlast the samples. */
struct sampling *sampling_open(const inspect_host_t *host, struct catalog *catalog);
void sampling_close(struct sampling *sampling);

/* All of the process's threads, in ascending order; needed only when they have changed. */
void sampling_set_threads(struct sampling *sampling, const uint64_t *lwps, size_t count);
/* Gives their number. */
size_t sampling_choose(struct sampling *sampling, const inspect_choice_t **choices);
/* The sample lasts until the next, and has no weight yet.  Its teams are `brief` whether or
   not the sampler has a CPU to itself. */
struct sample *sampling_read(struct sampling *sampling, uint64_t time, bool may_stop);

bool sampling_has_libgomp(const struct sampling *sampling);

#endif
