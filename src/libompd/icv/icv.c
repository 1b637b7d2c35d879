#include "icv.h"

#include "startup.h"
#include "values.h"

#define SPACE(title) .name = title "-var", .scope = ompd_scope_address_space
#define THREAD(title) .name = title "-var", .scope = ompd_scope_thread
#define REGION(title) .name = title "-var", .scope = ompd_scope_parallel
#define TASK(title) .name = title "-var", .scope = ompd_scope_task

#define MEMBER(field) .number = gompd_icv_member, .source = F_ICV_##field
#define GLOBAL(global) .number = gompd_icv_global, .source = G_##global
#define SETTING(setting) .number = gompd_icv_setting, .source = GOMPD_SETTING_##setting
#define WIDE_SETTING(setting) SETTING(setting), .text = gompd_icv_setting_text
#define LIST(setting)                                                                              \
    .is_list = true, .number = gompd_icv_list, .text = gompd_icv_list_text,                        \
    .source = GOMPD_SETTING_##setting

static const struct gompd_icv icvs[ICV_END] = {
    [ICV_DYN] = {THREAD("dyn"), MEMBER(DYN_VAR), .of_task = true},
    [ICV_RUN_SCHED] = {TASK("run-sched"), .text = gompd_icv_schedule},
    [ICV_STACKSIZE] = {SPACE("stacksize"), .number = gompd_icv_stacksize,
                       .text = gompd_icv_stacksize_text},
    [ICV_CANCEL] = {SPACE("cancel"), GLOBAL(CANCEL)},
    [ICV_MAX_TASK_PRIORITY] = {SPACE("max-task-priority"), GLOBAL(MAX_TASK_PRIORITY)},
    [ICV_DEBUG] = {SPACE("debug"), .number = gompd_icv_debug},
    [ICV_NTHREADS] = {THREAD("nthreads"), LIST(NTHREADS), .of_task = true},
    [ICV_DISPLAY_AFFINITY] = {SPACE("display-affinity"), SETTING(DISPLAY_AFFINITY), .since = 9},
    [ICV_AFFINITY_FORMAT] = {SPACE("affinity-format"), .text = gompd_icv_format, .since = 9},
    [ICV_DEFAULT_DEVICE] = {THREAD("default-device"), .number = gompd_icv_default_device,
                            .of_task = true},
    [ICV_TOOL] = {SPACE("tool"), .number = gompd_icv_constant, .source = 0},
    [ICV_TOOL_LIBRARIES] = {SPACE("tool-libraries"), .constant = ""},
    [ICV_TOOL_VERBOSE_INIT] = {SPACE("tool-verbose-init"), .constant = "disabled"},
    [ICV_LEVELS] = {REGION("levels"), .number = gompd_icv_level, .of_task = true},
    [ICV_ACTIVE_LEVELS] = {REGION("active-levels"), .number = gompd_icv_active_level,
                           .of_task = true},
    [ICV_THREAD_LIMIT] = {TASK("thread-limit"), .number = gompd_icv_thread_limit},
    [ICV_MAX_ACTIVE_LEVELS] = {TASK("max-active-levels"), .number = gompd_icv_max_active_levels,
                               .probe = true},
    [ICV_BIND] = {TASK("bind"), LIST(BIND), .names = gompd_bind_names},
    [ICV_NUM_PROCS] = {SPACE("num-procs"), GLOBAL(AVAILABLE_CPUS)},
    [ICV_OMPD_NUM_PROCS] = {SPACE("ompd-num-procs"), GLOBAL(AVAILABLE_CPUS)},
    [ICV_THREAD_NUM] = {THREAD("thread-num"), .number = gompd_icv_thread_num},
    [ICV_OMPD_THREAD_NUM] = {THREAD("ompd-thread-num"), .number = gompd_icv_thread_num},
    [ICV_FINAL_TASK] = {TASK("final-task"), .number = gompd_icv_final},
    [ICV_OMPD_FINAL] = {TASK("ompd-final"), .number = gompd_icv_final},
    [ICV_OMPD_FINAL_TASK] = {TASK("ompd-final-task"), .number = gompd_icv_final},
    [ICV_IMPLICIT_TASK] = {TASK("implicit-task"), .number = gompd_icv_task_kind},
    [ICV_OMPD_IMPLICIT] = {TASK("ompd-implicit"), .number = gompd_icv_task_kind},
    [ICV_OMPD_IMPLICIT_TASK] = {TASK("ompd-implicit-task"), .number = gompd_icv_task_kind},
    [ICV_TEAM_SIZE] = {REGION("team-size"), .number = gompd_icv_team_size, .of_task = true},
    [ICV_OMPD_TEAM_SIZE] = {REGION("ompd-team-size"), .number = gompd_icv_team_size},
    [ICV_EXPLICIT_TASK] = {TASK("explicit-task"), .number = gompd_icv_task_kind, .source = true},
    [ICV_WAIT_POLICY] = {SPACE("wait-policy"), SETTING(WAIT_POLICY),
                         .names = gompd_wait_policy_names},
    [ICV_TARGET_OFFLOAD] = {SPACE("target-offload"), SETTING(TARGET_OFFLOAD),
                            .names = gompd_offload_names, .since = 11},
    [ICV_DEF_ALLOCATOR] = {THREAD("def-allocator"), .number = gompd_icv_allocator,
                           .source = GOMPD_SETTING_ALLOCATOR, .names = gompd_allocator_names,
                           .since = 11, .probe = true},
    [ICV_NTEAMS] = {SPACE("nteams"), GLOBAL(NTEAMS), .since = 12},
    [ICV_TEAMS_THREAD_LIMIT] = {SPACE("teams-thread-limit"), GLOBAL(TEAMS_THREAD_LIMIT),
                                .since = 12},
    [ICV_NEST] = {TASK("nest"), MEMBER(NEST_VAR), .probe = true},
    [ICV_GOMP_SPIN_COUNT] = {SPACE("gomp-spin-count"), WIDE_SETTING(SPIN_COUNT)},
    [ICV_GOMP_THROTTLED_SPIN_COUNT] = {SPACE("gomp-throttled-spin-count"),
                                       SETTING(THROTTLED_SPIN_COUNT)},
    [ICV_GOMP_MANAGED_THREADS] = {SPACE("gomp-managed-threads"), GLOBAL(MANAGED_THREADS)},
    [ICV_GOMP_CHUNK_SIZE] = {TASK("gomp-run-sched-chunk-size"), MEMBER(RUN_SCHED_CHUNK_SIZE)},
    [ICV_GOMP_AFFINITY_FORMAT_LENGTH] = {SPACE("gomp-affinity-format-length"),
                                         .number = gompd_icv_format_length, .since = 9},
    [ICV_GOMP_DEBUG] = {SPACE("gomp-debug"), SETTING(DEBUG)},
    [ICV_DEF_SCHED] = {SPACE("def-sched"), .constant = "static,0", .number = gompd_icv_constant,
                       .source = GOMPD_KIND_STATIC},
    [ICV_PLACE_PARTITION] = {THREAD("place-partition"), .number = gompd_icv_place_count,
                             .text = gompd_icv_places, .probe = true},
    [ICV_TEAM_NUM] = {TASK("team-num"), .number = gompd_icv_league, .probe = true},
    [ICV_LEAGUE_SIZE] = {TASK("league-size"), .number = gompd_icv_league, .source = true,
                         .probe = true},
    [ICV_TEAM_GENERATOR] = {REGION("team-generator"), .number = gompd_icv_generator,
                            .names = gompd_generator_names, .of_task = true, .is_occasional = true},
    /* The host is numbered after the devices, from GCC 11 on. */
    [ICV_DEVICE_NUM] = {SPACE("device-num"), .number = gompd_icv_device_count, .since = 11,
                        .is_occasional = true},
    [ICV_NUM_DEVICES] = {SPACE("num-devices"), .number = gompd_icv_device_count,
                         .is_occasional = true},
    [ICV_AVAILABLE_DEVICES] = {SPACE("available-devices"), .number = gompd_icv_device_count,
                               .text = gompd_icv_devices, .is_occasional = true},
    [ICV_PLACE_ASSIGNMENT] = {REGION("place-assignment"), .number = gompd_icv_first_place,
                              .text = gompd_icv_assigned_places, .is_list = true, .of_task = true,
                              .is_occasional = true},
    [ICV_STRUCTURED_THREAD_LIMIT] = {TASK("structured-thread-limit"),
                                     .number = gompd_icv_structured_limit, .probe = true},
    [ICV_FREE_AGENT] = {TASK("free-agent"), .number = gompd_icv_free_agents, .probe = true},
    [ICV_FREE_AGENT_THREAD_LIMIT] = {TASK("free-agent-thread-limit"),
                                     .number = gompd_icv_free_agents, .probe = true},
};

const struct gompd_icv *gompd_icv_find(ompd_icv_id_t id)
{
    return id > ompd_icv_undefined && id < ICV_END ? &icvs[id] : NULL;
}

static ompd_rc_t check_release(const struct gompd_icv_owner *owner, const struct gompd_icv *icv)
{
    return gompd_facts(owner->space->target)->gcc_at_least >= icv->since ? ompd_rc_ok
                                                                         : ompd_rc_unavailable;
}

ompd_rc_t gompd_icv_number(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                           ompd_word_t *value)
{
    if (!icv->number)
        return ompd_rc_incompatible;
    TRY(check_release(owner, icv));
    ompd_word_t number;
    ompd_rc_t rc = icv->number(owner, icv, &number);
    if (rc == ompd_rc_ok || (rc == ompd_rc_incomplete && icv->is_list))
        *value = number;
    else if (rc == ompd_rc_incomplete)
        rc = ompd_rc_error; /* a tool would take the value for a list's first item */
    return rc;
}

ompd_rc_t gompd_icv_text(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                         struct gompd_text *text)
{
    TRY(check_release(owner, icv));
    if (icv->constant)
        return gompd_text_add(text, icv->constant);
    if (icv->text)
        return icv->text(owner, icv, text);
    ompd_word_t value;
    TRY(gompd_icv_number(owner, icv, &value));
    return gompd_icv_add_value(text, icv->names, value);
}

static ompd_rc_t probe(struct gompd_space *space, const struct gompd_icv *icv)
{
    /* LLVM's plugin asks for 5.0, and fails on an ICV that gives no number. */
    if (icv->is_occasional)
        return gompd_tool.api_version > GOMPD_OPENMP_5_0 ? ompd_rc_ok : ompd_rc_unavailable;
    if (icv->scope != ompd_scope_address_space && !icv->probe)
        return ompd_rc_ok;
    const struct gompd_icv_owner nobody = {.space = space};
    struct gompd_text text = {0};
    ompd_rc_t rc = gompd_icv_text(&nobody, icv, &text);
    gompd_text_clear(&text);
    return rc;
}

ompd_rc_t gompd_icv_next(struct gompd_space *space, ompd_icv_id_t id, ompd_icv_id_t *next)
{
    while (++id < ICV_END) {
        ompd_rc_t rc = probe(space, &icvs[id]);
        if (rc == ompd_rc_ok)
            break;
        ATTEMPT(rc);
    }
    *next = id;
    return ompd_rc_ok;
}
