/* Entry points for threads. */
#include <string.h>

#include "../runtime/describe.h"
#include "../runtime/loop.h"
#include "../runtime/member.h"
#include "handles.h"

/* Tools pass an LWP as a pid_t or as a long, and a pthread_t at the target's width or their own. */
static ompd_rc_t check_id(const struct gompd_space *space, ompd_thread_id_t kind, ompd_size_t size,
                          const void *id)
{
    if (kind != OMPD_THREAD_ID_PTHREAD && kind != OMPD_THREAD_ID_LWP)
        return ompd_rc_unsupported;
    ompd_size_t narrow =
        kind == OMPD_THREAD_ID_LWP ? sizeof(uint32_t) : gompd_facts(space->target)->pointer_size;
    return id && (size == narrow || size == sizeof(uint64_t)) ? ompd_rc_ok : ompd_rc_bad_input;
}

ompd_rc_t ompd_get_device_thread_id_kinds(ompd_address_space_handle_t *handle,
                                          ompd_thread_id_t **kinds, ompd_size_t **sizes, int *count)
{
    TRY(gompd_admit(handle, kinds && sizes && count));
    const ompd_thread_id_t all_kinds[] = {OMPD_THREAD_ID_PTHREAD, OMPD_THREAD_ID_LWP};
    const ompd_size_t all_sizes[] = {gompd_facts(handle->space.target)->pointer_size,
                                     sizeof(uint32_t)};
    void *kinds_copy;
    void *sizes_copy;
    TRY(gompd_alloc(1, sizeof all_kinds, &kinds_copy));
    ompd_rc_t rc = gompd_alloc(1, sizeof all_sizes, &sizes_copy);
    if (rc != ompd_rc_ok) {
        gompd_free(kinds_copy);
        return rc;
    }
    *kinds = memcpy(kinds_copy, all_kinds, sizeof all_kinds);
    *sizes = memcpy(sizes_copy, all_sizes, sizeof all_sizes);
    *count = COUNT_OF(all_kinds);
    return ompd_rc_ok;
}

ompd_rc_t ompd_get_thread_handle(ompd_address_space_handle_t *handle, ompd_thread_id_t kind,
                                 ompd_size_t sizeof_thread_id, const void *thread_id,
                                 ompd_thread_handle_t **thread_handle)
{
    ENTER_SPACE(handle, thread_handle);
    TRY(check_id(space, kind, sizeof_thread_id, thread_id));
    uint64_t id;
    if (sizeof_thread_id == sizeof id) {
        memcpy(&id, thread_id, sizeof id);
    } else {
        uint32_t narrow;
        memcpy(&narrow, thread_id, sizeof narrow);
        id = narrow;
    }

    struct gompd_native native;
    TRY(kind == OMPD_THREAD_ID_LWP ? gompd_native_by_lwp(space->target, id, &native)
                                   : gompd_native_by_pthread(space->target, id, &native));
    if (!native.lwp)
        return ompd_rc_unavailable;
    struct gompd_thread thread;
    TRY(gompd_thread_read(space, &native, &thread));
    TRY(gompd_thread_check(space, &thread));
    return gompd_new_thread_handle(handle, &thread, thread_handle);
}

ompd_rc_t ompd_get_thread_id(ompd_thread_handle_t *thread_handle, ompd_thread_id_t kind,
                             ompd_size_t sizeof_thread_id, void *thread_id)
{
    ENTER(thread_handle, true);
    TRY(check_id(space, kind, sizeof_thread_id, thread_id));
    uint64_t id =
        kind == OMPD_THREAD_ID_LWP ? thread_handle->native.lwp : thread_handle->native.pthread;
    uint32_t narrow = (uint32_t)id;
    memcpy(thread_id, sizeof_thread_id == sizeof id ? (const void *)&id : &narrow,
           sizeof_thread_id);
    return ompd_rc_ok;
}

ompd_rc_t ompd_get_thread_in_parallel(ompd_parallel_handle_t *parallel_handle, int thread_num,
                                      ompd_thread_handle_t **thread_handle)
{
    ENTER_REGION(parallel_handle, thread_handle);
    struct gompd_member member;
    TRY(gompd_member_of(parallel_handle, thread_num, &member));
    if (member.presence != gompd_member_present)
        return ompd_rc_unavailable;
    return gompd_new_thread_handle(parallel_handle->owner, &member.thread, thread_handle);
}

ompd_rc_t gompd_copy_thread_handle(ompd_thread_handle_t *thread, ompd_thread_handle_t **copy)
{
    ENTER(thread, copy);
    return gompd_new_handle(thread, sizeof *thread, copy);
}

ompd_rc_t ompd_rel_thread_handle(ompd_thread_handle_t *thread_handle)
{
    return gompd_release_handle(thread_handle);
}

static struct gompd_identity identity(const ompd_thread_handle_t *handle)
{
    return handle ? (struct gompd_identity){handle->owner, handle->native.lwp, handle->native.state}
                  : (struct gompd_identity){0};
}

ompd_rc_t ompd_thread_handle_compare(ompd_thread_handle_t *thread_handle_1,
                                     ompd_thread_handle_t *thread_handle_2, int *cmp_value)
{
    return gompd_compare(identity(thread_handle_1), identity(thread_handle_2), cmp_value);
}

ompd_rc_t ompd_get_device_from_thread(ompd_thread_handle_t *thread_handle,
                                      ompd_address_space_handle_t **device)
{
    ENTER(thread_handle, device);
    *device = thread_handle->owner;
    return ompd_rc_ok;
}

ompd_rc_t gompd_get_thread_info(ompd_thread_handle_t *thread_handle, gompd_thread_info_t *info)
{
    ENTER_THREAD(thread_handle, HAS_ROOM(info));
    gompd_thread_info_t full;
    TRY(gompd_describe_thread(space, &thread, &full));
    gompd_fill(info, &full);
    return ompd_rc_ok;
}

ompd_rc_t gompd_get_thread_num_in(ompd_thread_handle_t *thread_handle,
                                  ompd_parallel_handle_t *region, ompd_word_t *thread_num)
{
    if (!thread_handle || !region)
        return ompd_rc_stale_handle;
    ENTER_THREAD(thread_handle, thread_num && region->owner == thread_handle->owner);
    TRY(gompd_check_parallel_handle(region));
    struct gompd_region at;
    TRY(gompd_thread_region(space, &thread, &at));
    uint64_t number = thread.at.number;
    while (at.level > region->region.level) {
        struct gompd_region inner = at;
        TRY(gompd_region_enclosing(space, &inner, &at, &number));
    }
    if (gompd_region_id(&at) != gompd_region_id(&region->region))
        return ompd_rc_unavailable;
    *thread_num = (ompd_word_t)number;
    return ompd_rc_ok;
}

ompd_rc_t gompd_get_loop_info(ompd_thread_handle_t *thread_handle, gompd_loop_info_t *info)
{
    ENTER_THREAD(thread_handle, HAS_ROOM(info));
    gompd_loop_info_t full;
    TRY(gompd_describe_loop(space, &thread, &full));
    gompd_fill(info, &full);
    return ompd_rc_ok;
}
