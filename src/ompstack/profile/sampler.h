/* Samples one live process, again and again.  It follows dlopen and exec, and never takes the exit
   status of a child.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_PROFILE_SAMPLER_H
#define OMPSTACK_PROFILE_SAMPLER_H

#include <sys/types.h>

#include "ompstack/common/options.h"
#include "report/sample.h"
#include "util/failure.h"

struct sampler;

/* The process need not have loaded libgomp yet. */
struct sampler *sampler_open(pid_t pid, const struct options *options, struct failure *failure);
void sampler_close(struct sampler *sampler);

/* Takes a sample at `time`, which it waits for.  `room` is that of room.h.  Gives NULL, with a
   failure, once the process has ended or cannot be read.  While it is stopped by a signal, or is
   replacing its program, a sample has no weight and no threads. */
const struct sample *sampler_tick(struct sampler *sampler, uint64_t time, double room,
                                  struct failure *failure);

/* The name of its latest program, or NULL. */
const char *sampler_program(const struct sampler *sampler);
/* Whether the process has had an OpenMP runtime so far, be it another than libgomp. */
bool sampler_has_runtime(const struct sampler *sampler);
enum thread_user sampler_user_of(const struct sampler *sampler, uint64_t lwp);

#endif
