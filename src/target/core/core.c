#include "core.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "files.h"
#include "gaps.h"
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

static size_t read_extent(const struct core *core, uint64_t address, size_t size, void *buffer)
{
    const struct extent *extent = VECTOR_FLOOR(core->extents, address);
    uint64_t at = extent ? address - extent->address : 0;
    if (!extent || at >= extent->size)
        return 0;
    return read_at(core->file.fd, extent->offset + at, MIN(size, extent->size - at), buffer);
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

static bool refuse_damaged(const struct core *core, const char *what, struct failure *failure)
{
    char *cut = gaps_describe_cut(core);
    if (cut)
        failure_set(failure, FAILURE_OTHER, "%s", cut);
    else
        failure_set(failure, FAILURE_OTHER,
                    "%s is damaged: its %s cannot be read. Copy it again, or take another core.",
                    core->file.name, what);
    free(cut);
    return false;
}

static bool check_file(struct core *core, struct failure *failure)
{
    struct stat status;
    core->size = fstat(core->file.fd, &status) == 0 ? (uint64_t)status.st_size : 0;
    char start[sizeof(Elf64_Ehdr)];
    size_t size = read_at(core->file.fd, 0, sizeof start, start);
    return core_file_check_start(core->file.name, start, size, failure);
}

static bool read_headers(struct core *core, struct headers *headers, struct failure *failure)
{
    struct reader file = reader_of_file(&core->file.fd);
    enum headers_result result = headers_read(&file, 0, headers);
    if (result == HEADERS_CUT)
        return failure_set(failure, FAILURE_OTHER, "%s is cut off within its headers. %s",
                           core->file.name, gaps_causes_of_cut);
    if (result != HEADERS_OK)
        return refuse_damaged(core, "headers", failure);
    core->target.arch = arch_for(headers);
    if (!core->target.arch)
        return failure_set(failure, FAILURE_OTHER,
                           "%s is of an architecture that ompstack cannot read (ELF machine %u, "
                           "%zu bits). Give a core of x86-64, i686, aarch64, ppc64le, s390x or "
                           "riscv64.",
                           core->file.name, headers->machine, 8 * headers->word_size);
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

static bool read_notes(struct core *core, const struct headers *headers, struct failure *failure)
{
    struct target *target = &core->target;
    bool sound = notes_read(core, headers);
    if (target->threads.count == 0 || core->auxv_size == 0) {
        refuse_damaged(core, "notes", failure);
        if (target->threads.count == 0 && core->from_debugger && core->full_size > core->size)
            failure_set(failure, FAILURE_OTHER,
                        "%s Nothing can be reported, since gcore writes the list of threads last.",
                        failure->message);
        return false;
    }
    if (!sound)
        target->process.flags |= INSPECT_PROCESS_THREADS_MISSING;
    if (!sound && core->full_size <= core->size)
        target_warn(target, true, "Some notes in %s are damaged, so threads may be missing.",
                    core->file.name);
    return true;
}

/* As from `zcat core.*.gz | ompstack -`. */
static void warn_of_further_cores(struct core *core, const struct headers *headers)
{
    struct reader file = reader_of_file(&core->file.fd);
    struct headers next;
    uint64_t end = MAX(core->full_size, headers->sections_end);
    if (headers_read(&file, end, &next) == HEADERS_OK && next.type == ET_CORE)
        target_warn(&core->target, false,
                    "%s holds several cores, and only the first was read. Give each as a file of "
                    "its own, which may be compressed.",
                    core->file.name);
    headers_release(&next);
}

static bool read_layout(struct core *core, struct failure *failure)
{
    struct headers headers;
    bool readable = read_headers(core, &headers, failure);
    if (readable) {
        read_segments(core, &headers);
        readable = read_notes(core, &headers, failure);
    }
    if (readable) {
        gaps_find(core, &headers);
        warn_of_further_cores(core, &headers);
    }
    headers_release(&headers);
    return readable;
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

bool core_open(struct core *core, const struct core_file *file, const char *executable,
               struct target_settings settings, struct failure *failure)
{
    *core =
        (struct core){.file = *file, .given_executable = executable, .dumped = {read_dumped, core}};
    struct target *target = &core->target;
    target_init(target, settings);
    target->process.flags = INSPECT_PROCESS_CORE;
    target->process.time = file->time;
    target->source = (struct reader){read_memory, core};
    target->search.root = settings.sysroot ? text_copy(settings.sysroot) : NULL;
    if (!check_file(core, failure) || !read_layout(core, failure) || !files_find(core, failure))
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
    if ((target->process.flags & INSPECT_PROCESS_THREADS_MISSING) || !target->executable) {
        refuse_damaged(core, "notes", failure);
    } else {
        lost_files_explain(core, failure);
    }
}
