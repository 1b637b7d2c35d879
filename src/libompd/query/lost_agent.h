/* An agent in a core, when its file has gone or an upgrade has replaced it.  A core holds the
   agent's records, but not the symbols that say where they are and how they are laid out. */
#ifndef GOMPD_QUERY_LOST_AGENT_H
#define GOMPD_QUERY_LOST_AGENT_H

#include "query.h"

/* Sets the target's agent and the layout of its records, if there is such an agent and its
   version is a released one.  Otherwise the target is left without an agent. */
ompd_rc_t gompd_lost_agent_find(struct gompd_target *target);

#endif
