#include "core.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "files.h"
#include "lost_files.h"
#include "lost_stacks.h"
#include "notes.h"
#include "target/host.h"
#include "target/process/rank.h"
#include "util/file.h"
#include "util/text.h"

enum {
    VARIABLE_COUNT_LIMIT = 8192,
    VARIABLE_SIZE_LIMIT = 128 /* a longer one holds no rank */
};

#define CUT_OFF "%s is cut off: it has %" PRIu64 " of its %" PRIu64 " bytes. "
#define CUT_OFF_REMEDY "Raise ulimit -c, free disk space or copy it again."

static size_t read_extent(const struct core *core, uint64_t address, size_t size, void *buffer)
{
    const struct extent *extent = VECTOR_FLOOR(core->extents, address);
    uint64_t at = extent ? address - extent->address : 0;
    if (!extent || at >= extent->size)
        return 0;
    return read_at(core->fd, extent->offset + at, MIN(size, extent->size - at), buffer);
}

static size_t read_pieces(const struct core *core, bool use_files, uint64_t address, size_t size,
                          char *buffer)
{
    size_t done = 0;
    while (done < size) {
        size_t count = read_extent(core, address + done, size - done, buffer + done);
        struct module *module =
            count || !use_files ? NULL : target_module(&core->target, address + done);
        if (module)
            count = module_read(module, address + done, size - done, buffer + done);
        if (count == 0)
            break;
        done += count;
    }
    return done;
}

static size_t read_dumped(void *core, uint64_t address, size_t size, void *buffer)
{
    return read_pieces(core, false, address, size, buffer);
}

static size_t read_memory(void *core, uint64_t address, size_t size, void *buffer)
{
    return read_pieces(core, true, address, size, buffer);
}

static bool open_file(struct core *core, struct failure *failure)
{
    struct stat status;
    core->fd = open_regular(core->path);
    if (core->fd >= 0 && fstat(core->fd, &status) == 0) {
        core->size = (uint64_t)status.st_size;
        core->target.process.time = (uint64_t)status.st_mtime;
        return true;
    }
    if (errno == ESPIPE || errno == EISDIR)
        return failure_set(failure, FAILURE_OTHER,
                           "%s is not a core file but a %s. Give a process id, or a core that is "
                           "saved in a file.",
                           core->path, errno == EISDIR ? "directory" : "pipe or device");
    return failure_set(failure, FAILURE_OTHER, "cannot open %s: %s. %s", core->path,
                       strerror(errno),
                       errno == EACCES ? "Run as the user who owns it."
                                       : "Give a process id, or the path of a core file.");
}

static bool refuse_other_format(const struct core *core, struct failure *failure)
{
    static const struct {
        const char *magic;
        const char *advice;
    } formats[] = {
        {"\x28\xb5\x2f\xfd", "Unpack it with zstd -d, or coredumpctl dump."},
        {"\x04\x22\x4d\x18", "Unpack it with lz4 -d, or coredumpctl dump."},
        {"\xfd\x37\x7a\x58", "Unpack it with xz -d, or coredumpctl dump."},
        {"\x1f\x8b", "Unpack it with gzip -d."},
        {"Problem", "Take the core out of it with apport-unpack."},
        {"{", "To read a JSON report, use ompstack merge."},
    };
    char start[8] = "";
    read_at(core->fd, 0, sizeof start - 1, start);
    const char *advice = "Give a process id, or a core from the kernel or gcore.";
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (starts_with(start, formats[i].magic))
            advice = formats[i].advice;
    return failure_set(failure, FAILURE_OTHER, "%s is not a core file. %s", core->path, advice);
}

static bool refuse_damaged(const struct core *core, const char *what, struct failure *failure)
{
    if (core->full_size > core->size)
        return failure_set(failure, FAILURE_OTHER, CUT_OFF CUT_OFF_REMEDY, core->path, core->size,
                           core->full_size);
    return failure_set(failure, FAILURE_OTHER,
                       "%s is damaged: its %s cannot be read. Copy it again, or take another core.",
                       core->path, what);
}

static bool read_headers(struct core *core, struct headers *headers, struct failure *failure)
{
    struct reader file = reader_of_file(&core->fd);
    enum headers_result result = headers_read(&file, 0, headers);
    if (result == HEADERS_NOT_ELF)
        return refuse_other_format(core, failure);
    if (headers->word_size && headers->type != ET_CORE)
        return failure_set(failure, FAILURE_OTHER,
                           "%s is not a core file but a program or library. Give the core first, "
                           "as in ompstack CORE EXECUTABLE, or start it with ompstack run.",
                           core->path);
    if (result == HEADERS_ABSENT || result == HEADERS_CUT)
        return failure_set(failure, FAILURE_OTHER, "%s is %s. " CUT_OFF_REMEDY, core->path,
                           core->size
                               ? "cut off within its headers"
                               : "empty: it is not a core file, or one cut off at its start");
    if (result == HEADERS_DAMAGED)
        return refuse_damaged(core, "headers", failure);
    core->target.arch = arch_for(headers);
    if (!core->target.arch)
        return failure_set(failure, FAILURE_OTHER,
                           "%s is of an architecture that ompstack cannot read (ELF machine %u, "
                           "%zu bits). Give a core of x86-64, i686, aarch64, ppc64le, s390x or "
                           "riscv64.",
                           core->path, headers->machine, 8 * headers->word_size);
    core->target.process.flags |= headers->big_endian ? INSPECT_PROCESS_BIG_ENDIAN : 0;
    /* The kernel writes a section only to count more segments than the header can. */
    core->from_debugger = headers->section_count > 1;
    return true;
}

static void read_segments(struct core *core, const struct headers *headers)
{
    FOR_EACH (segment, headers->segments) {
        uint64_t end;
        if (segment->p_filesz
            && !__builtin_add_overflow(segment->p_offset, segment->p_filesz, &end))
            core->full_size = MAX(core->full_size, end);
        if (segment->p_type != PT_LOAD)
            continue;
        VECTOR_ADD(core->target.mappings,
                   (struct mapping){.start = segment->p_vaddr,
                                    .end = segment->p_vaddr + segment->p_memsz,
                                    .access = segment->p_flags & (PF_R | PF_W | PF_X)});
        if (segment->p_filesz && segment->p_offset < core->size)
            VECTOR_ADD(core->extents,
                       (struct extent){segment->p_vaddr,
                                       MIN(segment->p_filesz, core->size - segment->p_offset),
                                       segment->p_offset});
    }
    VECTOR_SORT(core->target.mappings);
    VECTOR_SORT(core->extents);
}

static bool read_layout(struct core *core, struct failure *failure)
{
    struct target *target = &core->target;
    struct headers headers;
    bool readable = read_headers(core, &headers, failure);
    bool sound = false;
    if (readable) {
        read_segments(core, &headers);
        sound = notes_read(core, &headers);
    }
    headers_release(&headers);
    if (!readable)
        return false;
    if (target->threads.count == 0 || core->auxv_size == 0)
        return refuse_damaged(core, "notes", failure);
    if (!sound)
        target->process.flags |= INSPECT_PROCESS_THREADS_MISSING;
    if (core->full_size > core->size)
        target_warn(target, true, CUT_OFF CUT_OFF_REMEDY, core->path, core->size, core->full_size);
    else if (!sound)
        target_warn(target, true, "Some notes in %s are damaged, so threads may be missing.",
                    core->path);
    return true;
}

static void read_rank(struct target *target)
{
    uint64_t vector;
    if (!target_find_symbol(target, "__environ", NULL, &vector)
        || !target_read_word(target, vector, &vector))
        return;
    struct rank_search search = {0};
    uint64_t address;
    for (size_t i = 0; i < VARIABLE_COUNT_LIMIT; i++) {
        if (!target_read_word(target, vector + i * target->arch->word_size, &address) || !address)
            break;
        char *variable = target_read_string(target, address, VARIABLE_SIZE_LIMIT);
        rank_consider(&search, variable);
        free(variable);
    }
    target->process.flags |= search.merit ? INSPECT_PROCESS_HAS_RANK : 0;
    target->process.rank = search.rank;
}

/* gcore, run outside a container, records other thread ids than the process has in its memory.
   On x86-64 a register points to the thread's descriptor, which starts with its own address. */
static void read_inner_lwps(struct target *target)
{
    enum { DESCRIBED_OFFSET = 8 };
    struct reader memory = target_memory(target);
    uint64_t description;
    uint8_t bytes[4];
    if (!target_find_symbol(target, "_thread_db_pthread_tid", NULL, &description)
        || !reader_get(&memory, description + DESCRIBED_OFFSET, sizeof bytes, bytes))
        return;
    uint64_t offset = decode_unsigned(bytes, sizeof bytes, false);
    FOR_EACH (thread, target->threads) {
        uint64_t descriptor = thread->registers.thread_pointer;
        uint64_t self;
        if (descriptor && target_read_word(target, descriptor, &self) && self == descriptor
            && reader_get(&memory, descriptor + offset, sizeof bytes, bytes))
            thread->inner_lwp = decode_unsigned(bytes, sizeof bytes, false);
        if (thread->inner_lwp == thread->lwp)
            thread->inner_lwp = 0;
    }
}

bool core_open(struct core *core, const char *path, const char *executable,
               struct target_settings settings, struct failure *failure)
{
    *core =
        (struct core){.path = path, .given_executable = executable, .dumped = {read_dumped, core}};
    struct target *target = &core->target;
    target_init(target, settings);
    target->process.flags = INSPECT_PROCESS_CORE;
    target->source = (struct reader){read_memory, core};
    target->search.root = settings.sysroot ? text_copy(settings.sysroot) : NULL;
    if (!open_file(core, failure) || !read_layout(core, failure) || !files_find(core, failure))
        return false;
    if (core->from_debugger)
        lost_stacks_discard(core);
    target->mode = READ_CACHED;
    target_finish_modules(target);
    target_unpark_threads(target);
    read_rank(target);
    if (core->from_debugger)
        read_inner_lwps(target);
    return true;
}

void core_close(struct core *core)
{
    target_release(&core->target);
    free(core->extents.items);
    free(core->files.items);
    free(core->file_note);
    if (core->fd >= 0)
        close(core->fd);
}

static ompd_rc_t get_warning(void *context, uint64_t index, const char **sentence,
                             uint64_t *partial)
{
    struct core *core = context;
    if (!core->has_warned)
        lost_files_warn(core);
    core->has_warned = true;
    return target_host(context).get_warning(context, index, sentence, partial);
}

inspect_host_t core_host(struct core *core)
{
    inspect_host_t host = target_host(&core->target);
    host.get_warning = get_warning;
    return host;
}

void core_explain(const struct core *core, struct failure *failure)
{
    const struct target *target = &core->target;
    if (core->full_size > core->size || (target->process.flags & INSPECT_PROCESS_THREADS_MISSING)
        || !target->executable) {
        refuse_damaged(core, "notes", failure);
    } else {
        lost_files_explain(core, failure);
    }
}
