/* The settings that libgomp fixes when it is loaded.  Each comes from libgomp's own variable
   where that can be found, and otherwise from the environment. */
#ifndef GOMPD_ICV_STARTUP_H
#define GOMPD_ICV_STARTUP_H

#include "../query/query.h"
#include "parse.h"

/* What an address space keeps of the environment. */
struct gompd_startup;

/* Accepts NULL. */
void gompd_startup_free(struct gompd_startup *startup);

/* `*startup` is NULL until the environment is first needed.  Of a list, only the items after the
   first have a meaning: tasks hold the first.  Unavailable if the setting is in doubt. */
ompd_rc_t gompd_startup_get(struct gompd_target *target, struct gompd_startup **startup,
                            enum gompd_setting setting, struct gompd_items *items);

#endif
