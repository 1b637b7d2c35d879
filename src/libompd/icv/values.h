/* The readers that the table of ICVs names. */
#ifndef GOMPD_ICV_VALUES_H
#define GOMPD_ICV_VALUES_H

#include "icv.h"

typedef ompd_rc_t gompd_number_reader(const struct gompd_icv_owner *owner,
                                      const struct gompd_icv *icv, ompd_word_t *value);
typedef ompd_rc_t gompd_text_reader(const struct gompd_icv_owner *owner,
                                    const struct gompd_icv *icv, struct gompd_text *text);

/* `source` is a value, a member of gomp_task_icv, a global and a setting. */
gompd_number_reader gompd_icv_constant, gompd_icv_member, gompd_icv_global, gompd_icv_setting;
gompd_text_reader gompd_icv_setting_text;

/* `source` is the setting that holds the items for inner levels. */
gompd_number_reader gompd_icv_list;
gompd_text_reader gompd_icv_list_text;

/* `source` says whether an explicit task gives 1. */
gompd_number_reader gompd_icv_task_kind;

gompd_number_reader gompd_icv_debug, gompd_icv_default_device, gompd_icv_thread_limit,
    gompd_icv_max_active_levels, gompd_icv_allocator, gompd_icv_format_length, gompd_icv_level,
    gompd_icv_active_level, gompd_icv_team_size, gompd_icv_thread_num, gompd_icv_final,
    gompd_icv_place_count;
gompd_text_reader gompd_icv_schedule, gompd_icv_format, gompd_icv_places;

/* The size that libgomp gives its threads: 0 where the C library has refused the setting. */
gompd_number_reader gompd_icv_stacksize;
gompd_text_reader gompd_icv_stacksize_text;

/* `source` says whether it gives the league's size, or the team's number. */
gompd_number_reader gompd_icv_league;

gompd_number_reader gompd_icv_generator, gompd_icv_device_count, gompd_icv_first_place,
    gompd_icv_free_agents, gompd_icv_structured_limit;
gompd_text_reader gompd_icv_devices, gompd_icv_assigned_places;

/* A member of the owner's gomp_task_icv. */
ompd_rc_t gompd_icv_read_member(const struct gompd_icv_owner *owner, enum gompd_field field,
                                uint64_t *value);

struct gompd_run_schedule {
    const char *name;
    uint64_t kind;
    bool monotonic;
    ompd_word_t chunk;
};

ompd_rc_t gompd_icv_read_schedule(const struct gompd_icv_owner *owner,
                                  struct gompd_run_schedule *schedule);

/* Appends the value's name if `names`, which may be NULL, has one; otherwise the number. */
ompd_rc_t gompd_icv_add_value(struct gompd_text *text, const struct gompd_name *names,
                              ompd_word_t value);

#endif
