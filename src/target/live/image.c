#include "image.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>

#include "agent/crash/parked.h"
#include "target/elf/match.h"
#include "target/unwind/unwind.h"
#include "util/hash.h"
#include "util/text.h"

enum {
    HASHED_SIZE = 1024,
    RED_ZONE = 128,
    WHOLE_STACK_LIMIT = 128 << 10, /* beyond this, unwinding at once is cheaper than copying */
    STACK_PART_SIZE = 8 << 10
};

/* The chosen thread may end at any time that the process runs. */
static bool choose_reader(struct live *live)
{
    lwps_t lwps = {0};
    proc_list_threads(live->pid, &lwps);
    pid_t before = live->reader;
    FOR_EACH (lwp, lwps) {
        struct proc_stat stat;
        if ((pid_t)*lwp != before && proc_read_stat(live->pid, (pid_t)*lwp, &stat)
            && !proc_has_ended(&stat)) {
            live->reader = (pid_t)*lwp;
            break;
        }
    }
    free(lwps.items);
    return live->reader != before;
}

char *image_read_entry(struct live *live, const char *name, size_t *size)
{
    enum { ATTEMPT_LIMIT = 8 };
    int error = ESRCH;
    for (int attempt = 0; attempt < ATTEMPT_LIMIT; attempt++) {
        char *text = proc_read(live->pid, live->reader, name, size);
        if (text && *size)
            return text;
        error = text ? ESRCH : errno;
        free(text);
        if (!choose_reader(live))
            break;
    }
    errno = error;
    return NULL;
}

size_t image_read(void *source, uint64_t address, size_t size, void *buffer)
{
    struct live *live = source;
    struct iovec local = {buffer, size};
    struct iovec remote = {(void *)(uintptr_t)address, size};
    ssize_t count = process_vm_readv(live->reader, &local, 1, &remote, 1, 0);
    if (count < 0 && errno == ESRCH && choose_reader(live))
        count = process_vm_readv(live->reader, &local, 1, &remote, 1, 0);
    return (size_t)MAX(count, 0);
}

static bool try_file(struct live *live, struct module *module, char *path)
{
    return match_file(module, path, &live->target.source, &live->target.search);
}

/* The path may by now be another file's, or be meant for another root.  Only /proc's links to the
   executable and to mapped files are sure to give the very file, and the latter take a
   privilege. */
static void find_file(struct live *live, struct module *module, const struct file_mapping *first)
{
    struct target *target = &live->target;
    const char *sysroot = target->settings.sysroot;
    if (module == target->executable)
        try_file(live, module, text_format("/proc/%d/exe", live->reader));
    if (module->path[0] == '/') {
        try_file(live, module,
                 text_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, live->reader, first->start,
                             first->end));
        if (try_file(live, module, text_format("/proc/%d/root%s", live->reader, module->path))
            || try_file(live, module, text_copy(module->path))
            || (sysroot && try_file(live, module, text_format("%s%s", sysroot, module->path))))
            module->is_later_copy =
                first->is_deleted || module->binary->identity.inode != first->inode;
    }
    match_finish(module, &target->source, &target->search);
}

/* Changes if another file is loaded in its place, also one that was written over the first: a
   module starts with its headers and build id. */
static uint64_t hash_head(const struct reader *source, uint64_t address)
{
    uint8_t head[HASHED_SIZE];
    return reader_get(source, address, sizeof head, head) ? hash_bytes(0, head, sizeof head) : 0;
}

bool image_has_module(struct live *live, const struct module *module)
{
    return hash_head(&live->target.source, module->start) == module->head_hash;
}

static void update_modules(struct live *live, const file_mappings_t *files)
{
    struct target *target = &live->target;
    __typeof__(target->modules) old = target->modules;
    memset(&target->modules, 0, sizeof target->modules);
    target->module_names.count = 0;
    target->executable = NULL;
    uint64_t entry = target_auxv_value(target, (uint8_t *)live->auxv, live->auxv_size, AT_ENTRY);

    FOR_EACH (file, *files) {
        if (file->offset != 0 || target_module(target, file->start))
            continue;
        uint64_t file_hash = hash_text(file->inode, file->path);
        uint64_t head_hash = hash_head(&(struct reader){image_read, live}, file->start);
        struct placed_module *known = VECTOR_FLOOR(old, file->start);
        struct module *module;
        if (known && known->start == file->start && known->module
            && known->module->file_hash == file_hash && known->module->head_hash == head_hash) {
            module = known->module;
            known->module = NULL;
        } else {
            module = module_new(file->path, file->start, &target->source);
        }
        if (!module || !target_is_loaded(target, files, module)) {
            module_free(module);
            continue;
        }
        module->file_hash = file_hash;
        module->head_hash = head_hash;
        if (entry >= module->start && entry < module->end)
            target->executable = module;
        if (!module->binary)
            find_file(live, module, file);
        target_add_module(target, module);
    }
    FOR_EACH (placed, old)
        module_free(placed->module);
    free(old.items);
}

bool image_update(struct live *live)
{
    /* The kernel takes a microsecond to list each mapping, and a Python process has thousands. */
    uint64_t memory_use = proc_hash_memory_use(live->pid, live->reader);
    if (memory_use && memory_use == live->memory_use)
        return true;
    size_t size;
    char *maps = image_read_entry(live, "maps", &size);
    if (!maps)
        return false;
    file_mappings_t files = {0};
    proc_parse_maps(maps, &live->target, &files);
    update_modules(live, &files);
    free(files.items);
    free(maps);
    live->memory_use = memory_use;
    return true;
}

struct batch {
    struct iovec local[IOV_MAX];
    struct iovec remote[IOV_MAX];
    size_t count;
};

/* A page that cannot be read ends the call: the rest go one by one when they are asked for. */
static bool copy_batch(struct live *live, struct batch *batch)
{
    ssize_t copied =
        process_vm_readv(live->reader, batch->local, batch->count, batch->remote, batch->count, 0);
    bool whole = true;
    for (size_t i = 0; whole && i < batch->count; i++) {
        for (size_t at = 0; whole && at < batch->local[i].iov_len; at += PAGE_BYTES) {
            copied -= (ssize_t)PAGE_BYTES;
            whole = copied >= 0;
            if (whole)
                pages_add(&live->target.pages, (uintptr_t)batch->remote[i].iov_base + at,
                          (uint8_t *)batch->local[i].iov_base + at);
        }
    }
    batch->count = 0;
    return whole;
}

/* Gives whether the part from `*start` to `*end` is sure to hold all the thread's frames.  A stack
   for signal handlers does not, and is told by the thread's descriptor lying elsewhere. */
static bool plan_copy(const struct target *target, const struct thread *thread, uint64_t *start,
                      uint64_t *end)
{
    uint64_t sp = thread->registers.general.value[target->arch->sp];
    uint64_t descriptor = thread->registers.thread_pointer;
    const struct mapping *stack = target_mapping(target, sp);
    *start = *end = 0;
    if (!stack || !(stack->access & PF_R))
        return false;
    *start = MAX(PAGE_START(sp - RED_ZONE), stack->start);
    bool whole = (stack->is_main_stack || (descriptor > sp && descriptor < stack->end))
                 && stack->end - *start <= WHOLE_STACK_LIMIT;
    *end = whole ? stack->end : MIN(stack->end, *start + STACK_PART_SIZE);
    return whole;
}

static bool is_under_run(const struct target *target)
{
    FOR_EACH (placed, target->modules)
        if (same_text(path_base(placed->module->path), "gompd-run.so"))
            return true;
    return false;
}

/* The frames of such a handler lead to another stack, which has not been copied. */
static bool has_moved_handler(struct iovec copy)
{
    static const uint64_t mark = MOVED_HANDLER_MARK;
    return memmem(copy.iov_base, copy.iov_len, &mark, sizeof mark);
}

void image_copy_stacks(struct live *live)
{
    struct target *target = &live->target;
    struct batch *batch = allocate(1, sizeof *batch);
    struct iovec *whole = allocate(target->threads.count, sizeof *whole); /* or empty */
    bool all_copied = true;
    for (size_t i = 0; i < target->threads.count; i++) {
        uint64_t start;
        uint64_t end;
        bool is_whole = plan_copy(target, &target->threads.items[i], &start, &end);
        if (start == end)
            continue;
        uint8_t *room = pages_take(&target->pages, (end - start) / PAGE_BYTES);
        if (!room) {
            all_copied = false;
            break;
        }
        batch->local[batch->count] = (struct iovec){room, end - start};
        batch->remote[batch->count] = (struct iovec){(void *)(uintptr_t)start, end - start};
        if (is_whole)
            whole[i] = batch->local[batch->count];
        if (++batch->count == IOV_MAX)
            all_copied &= copy_batch(live, batch);
    }
    all_copied &= copy_batch(live, batch);
    bool may_have_moved = is_under_run(target);
    for (size_t i = 0; i < target->threads.count; i++)
        if (!all_copied || !whole[i].iov_len || (may_have_moved && has_moved_handler(whole[i])))
            unwind_thread(target, &target->threads.items[i]);
    free(whole);
    free(batch);
}
