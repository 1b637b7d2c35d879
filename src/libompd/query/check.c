/* Checking a layout against the target before anything is read with it. */
#include "target.h"

enum {
    /* A team's array of members starts within this distance of where any layout would put it. */
    MAX_DRIFT_PER_TASK = 1024,
    MAX_TLS_SIZE = 0x7fffffff,
};

static ompd_rc_t refuse_layout(struct gompd_target *target, const char *evidence)
{
    if (target->facts.layout_source == gompd_layout_table)
        return gompd_refuse(target,
                            "This libgomp has a layout that gompd does not know (%s disagrees with "
                            "the tables); install its debug information, or use a newer gompd.",
                            evidence);
    return gompd_refuse(target,
                        "This libgomp's layout is not as described (%s disagrees); check that its "
                        "debug information or gompd_query_ symbols come from the same build.",
                        evidence);
}

static bool uses_member(const struct gompd_scan *scan, uint64_t offset, ompd_size_t width)
{
    for (size_t i = 0; i < scan->count; i++) {
        const struct gompd_use *use = &scan->uses[i];
        if (use->kind == GOMPD_USE_MEMBER && use->value == offset && use->width == width)
            return true;
    }
    return false;
}

/* omp_get_thread_num loads one int from the thread, at an offset that is in its code, or in part
   in a GOT slot.  Unavailable if `arch` does not read it so. */
static ompd_rc_t read_thread_num(struct gompd_target *target, const struct gompd_arch *arch,
                                 uint64_t *offset)
{
    struct gompd_scan scan;
    target->arch = arch;
    target->tls_slot = 0;
    TRY(gompd_scan_export(target, "omp_get_thread_num", &scan));
    const struct gompd_use *load = gompd_find_use(&scan, GOMPD_USE_MEMBER, 4, 0);
    if (!scan.complete || !load)
        return ompd_rc_unavailable;
    *offset = load->value;
    /* Without optimization, a helper finds the thread. */
    const struct gompd_use *helper = gompd_find_use(&scan, GOMPD_USE_BRANCH, 0, 0);
    if (helper && (!helper->value || gompd_scan(target, helper->value, &scan) != ompd_rc_ok))
        return ompd_rc_unavailable;
    const struct gompd_use *slot = gompd_find_use(&scan, GOMPD_USE_STATIC, arch->pointer_size, 0);
    if (helper && (!slot || !scan.complete))
        return ompd_rc_unavailable;
    target->tls_slot = slot ? slot->value : 0;
    target->is_unoptimized = helper != NULL;
    return ompd_rc_ok;
}

static ompd_rc_t refuse_code(struct gompd_target *target)
{
    return gompd_refuse(target,
                        "The code of this libgomp's omp_get_thread_num is not recognized; gompd "
                        "reads ordinary builds for x86-64, i686, aarch64, ppc64le, riscv64 and "
                        "s390x.",
                        NULL);
}

static ompd_rc_t find_architecture(struct gompd_target *target, uint64_t *offset)
{
    for (const struct gompd_arch *arch = NULL; (arch = gompd_next_arch(target, arch));) {
        target->facts.architecture = arch->name;
        ompd_rc_t rc = read_thread_num(target, arch, offset);
        if (rc != ompd_rc_unavailable)
            return rc;
    }
    return refuse_code(target);
}

/* Whether `function` reads `inner` from what the thread holds in `outer`. */
static ompd_rc_t check_accessor(struct gompd_target *target, const char *function, uint64_t base,
                                enum gompd_field outer, enum gompd_field inner)
{
    struct gompd_scan scan;
    TRY(gompd_scan_export(target, function, &scan));
    if (uses_member(&scan, gompd_wrap(target, gompd_at(target, outer, base)),
                    gompd_sizeof(target, outer))
        && uses_member(&scan, gompd_at(target, inner, 0), gompd_sizeof(target, inner)))
        return ompd_rc_ok;
    return refuse_layout(target, function);
}

ompd_rc_t gompd_layout_check_code(struct gompd_target *target, uint64_t *tls_offset)
{
    uint64_t offset = 0;
    TRY(find_architecture(target, &offset));
    uint64_t state = gompd_at(target, F_THREAD_TS, 0);
    /* Where the code takes the thread to start: 0 unless the linker built the slot into it. */
    uint64_t thread = gompd_wrap(target, offset - gompd_at(target, F_STATE_TEAM_ID, state));
    if (target->tls_slot && thread)
        return refuse_layout(target, "omp_get_thread_num");
    ompd_rc_t rc = check_accessor(target, "omp_in_final", thread, F_THREAD_TASK, F_TASK_FINAL_TASK);
    TRY(rc == ompd_rc_unavailable ? refuse_layout(target, "omp_in_final") : rc);
    TRY(gompd_optional(check_accessor(target, "omp_get_num_threads", thread + state, F_STATE_TEAM,
                                      F_TEAM_NTHREADS)));

    if (!target->tls_slot) {
        target->facts.is_static = true;
        *tls_offset = thread;
        return ompd_rc_ok;
    }
    TRY(gompd_read_pointer(target, target->tls_slot, 0, tls_offset));
    /* Anything so large is a pointer, and no offset into a thread's storage. */
    if (gompd_wrap(target, *tls_offset + MAX_TLS_SIZE) > 2 * (uint64_t)MAX_TLS_SIZE)
        return refuse_code(target);
    if (!*tls_offset && !target->arch->tls_after_pthread)
        return gompd_refuse(target,
                            "libgomp is still being loaded; let the program run further and try "
                            "again.",
                            NULL);
    return ompd_rc_ok;
}

/* A team's array of members follows its implicit tasks, and starts with a pointer back into the
   team.  Such an array in another place proves the layout wrong.  None at all is damage, which
   is for those who read that team to report. */
static ompd_rc_t team_disagrees(struct gompd_target *target, ompd_addr_t thread, bool *disagrees)
{
    uint64_t team;
    uint64_t count;
    uint64_t members;
    uint64_t first;
    TRY(gompd_getValue(target, F_STATE_TEAM, gompd_at(target, F_THREAD_TS, thread), &team));
    const struct gompd_slot slots[] = {{F_TEAM_NTHREADS, team, &count},
                                       {F_TEAM_ORDERED_RELEASE, team, &members}};
    TRY(gompd_get_values(target, slots, COUNT_OF(slots)));
    ompd_addr_t expected =
        gompd_at(target, F_TEAM_IMPLICIT_TASK, team) + count * gompd_sizeof(target, F_TASK);
    uint64_t drift = members > expected ? members - expected : expected - members;
    if (!drift || drift > (count + 1) * MAX_DRIFT_PER_TASK)
        return ompd_rc_ok;
    /* A damaged count moves the array by whole tasks. */
    if (drift % gompd_sizeof(target, F_TASK) == 0)
        return ompd_rc_ok;
    TRY(gompd_read_pointer(target, members, 0, &first));
    *disagrees = first == gompd_at(target, F_TEAM_MASTER_RELEASE, team);
    return ompd_rc_ok;
}

ompd_rc_t gompd_layout_check_team(struct gompd_target *target)
{
    const struct gompd_native *threads;
    size_t count = 0;
    bool disagrees = false;
    ompd_rc_t rc = gompd_native_list(target, &threads, &count);
    /* Only the main thread's team is certain not to have been freed. */
    if (count && threads[0].is_main && threads[0].lwp)
        rc = team_disagrees(target, threads[0].state, &disagrees);
    if (rc == ompd_rc_nomem)
        return rc;
    return disagrees ? refuse_layout(target, "a running team") : ompd_rc_ok;
}
