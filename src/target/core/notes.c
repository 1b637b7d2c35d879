#include "notes.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "util/file.h"
#include "util/text.h"

enum {
    THREAD_LIMIT = 1 << 17,
    NOTE_LIMIT = 1 << 21,
    FILE_NOTE_SIZE_LIMIT = 64 << 20,
    SMALL_NOTE_SIZE = 1024,

    /* The layouts of elf_prstatus and siginfo_t, which vary only with the word size. */
    STATUS_SIGNAL = 12,
    STATUS_PENDING = 16, /* two words of signals, four ids, eight words of times, the registers */
    STATUS_IDS_SIZE = 16,
    SIGNAL_CODE = 8,
    SIGNAL_FIELDS = 12,

    /* elf_prpsinfo has the kernel's flags in its second word.  It ends with four ids, the name and
       the arguments. */
    INFO_NAME_SIZE = 16,
    INFO_TAIL_SIZE = STATUS_IDS_SIZE + INFO_NAME_SIZE + 80
};

static uint64_t number_at(const struct core *core, const void *bytes, size_t offset, size_t size)
{
    return decode_unsigned((const uint8_t *)bytes + offset, size,
                           target_is_big_endian(&core->target));
}

static bool is_fault(uint64_t signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE;
}

/* A debugger records whichever signal stopped the program, its own too. */
static bool is_fatal(const struct core *core, uint64_t signal)
{
    if (core->from_debugger)
        return is_fault(signal) || signal == SIGABRT || signal == SIGSYS;
    return signal > 0 && signal < NSIG;
}

/* The first thread is the one that took the signal. */
static bool read_thread(struct core *core, const uint8_t *bytes, size_t size)
{
    struct target *target = &core->target;
    size_t word = target->arch->word_size;
    size_t ids = STATUS_PENDING + 2 * word;
    size_t registers = ids + STATUS_IDS_SIZE + 8 * word;
    if (size < registers + target->arch->set_words * word || target->threads.count == THREAD_LIMIT)
        return false;
    struct thread thread = {.lwp = number_at(core, bytes, ids, 4)};
    thread.signal_mask = number_at(core, bytes, STATUS_PENDING + word, word);
    if (thread.lwp == 0 || thread.lwp > INT32_MAX)
        return false;
    arch_decode_registers(target->arch, target_is_big_endian(target), bytes + registers,
                          &thread.registers);
    uint64_t signal = number_at(core, bytes, STATUS_SIGNAL, 2);
    if (target->threads.count == 0 && is_fatal(core, signal)) {
        target->process.signal = signal;
        target->process.signal_lwp = thread.lwp;
    }
    VECTOR_ADD(target->threads, thread);
    return true;
}

static void read_signal(struct core *core, const uint8_t *bytes)
{
    inspect_process_t *process = &core->target.process;
    size_t word = core->target.arch->word_size;
    int32_t code = (int32_t)number_at(core, bytes, SIGNAL_CODE, 4);
    if (core->target.threads.count == 1 && number_at(core, bytes, 0, 4) == process->signal
        && is_fault(process->signal) && code > 0 && code != SI_KERNEL) {
        process->flags |= INSPECT_PROCESS_HAS_FAULT_ADDRESS;
        process->fault_address = number_at(core, bytes, roundup(SIGNAL_FIELDS, word), word);
    }
}

static bool read_process(struct core *core, const uint8_t *bytes, size_t size)
{
    if (size < INFO_TAIL_SIZE)
        return false;
    const uint8_t *tail = bytes + size - INFO_TAIL_SIZE;
    core->target.process.pid = number_at(core, tail, 0, 4);
    size_t word = core->target.arch->word_size;
    if (process_came_from_exec(number_at(core, bytes, word, word)))
        core->target.process.flags |= INSPECT_PROCESS_NEVER_FORKED;
    free(core->target.program);
    core->target.program = text_format("%.*s", INFO_NAME_SIZE, tail + STATUS_IDS_SIZE);
    return true;
}

/* A count and a page size; a start, end and page number for each; then the paths. */
static bool read_files(struct core *core, const struct note *note)
{
    size_t word = core->target.arch->word_size;
    if (core->file_note || note->size < 2 * word || note->size > FILE_NOTE_SIZE_LIMIT)
        return false;
    char *bytes = core->file_note = allocate(note->size + 1, 1);
    if (read_at(core->file.fd, note->position, note->size, bytes) != note->size)
        return false;
    uint64_t count = number_at(core, bytes, 0, word);
    uint64_t page_size = number_at(core, bytes, word, word);
    if (count > (note->size - 2 * word) / (3 * word))
        return false;
    char *path = bytes + (2 + 3 * count) * word;
    for (size_t i = 0; i < count && path < bytes + note->size; i++) {
        const char *entry = bytes + (2 + 3 * i) * word;
        VECTOR_ADD(core->files,
                   (struct file_mapping){
                       number_at(core, entry, 0, word), number_at(core, entry, word, word),
                       number_at(core, entry, 2 * word, word) * page_size, path, 0, false});
        size_t length = strlen(path);
        strip_deleted_mark(path);
        path += length + 1;
    }
    VECTOR_SORT(core->files);
    return core->files.count == count;
}

static bool read_signature_bits(struct core *core, const struct note *note)
{
    uint8_t masks[ARCH_PAC_MASKS_SIZE];
    if (note->size < sizeof masks
        || read_at(core->file.fd, note->position, sizeof masks, masks) != sizeof masks)
        return false;
    core->target.signature_bits =
        arch_decode_signature_bits(target_is_big_endian(&core->target), masks);
    return true;
}

static bool read_note(struct core *core, const struct note *note)
{
    if (note->type == ARCH_PAC_MASKS_NOTE && strcmp(note->owner, "LINUX") == 0
        && core->target.arch->signature_bits)
        return read_signature_bits(core, note);
    if (strcmp(note->owner, "CORE") != 0)
        return true;
    if (note->type == NT_FILE)
        return read_files(core, note);
    if (note->type != NT_PRSTATUS && note->type != NT_PRPSINFO && note->type != NT_SIGINFO
        && note->type != NT_AUXV)
        return true;

    uint8_t bytes[SMALL_NOTE_SIZE] = {0};
    size_t size = read_at(core->file.fd, note->position, MIN(note->size, sizeof bytes), bytes);
    if (note->type == NT_PRSTATUS)
        return read_thread(core, bytes, size);
    if (note->type == NT_PRPSINFO)
        return size == note->size && read_process(core, bytes, size);
    if (note->type == NT_SIGINFO) {
        read_signal(core, bytes);
    } else {
        core->auxv_size = MIN(size, sizeof core->auxv);
        memcpy(core->auxv, bytes, core->auxv_size);
    }
    return true;
}

static bool drop_repeated_threads(struct target *target)
{
    VECTOR_SORT(target->threads);
    size_t before = target->threads.count;
    size_t count = 0;
    FOR_EACH (thread, target->threads)
        if (count == 0 || target->threads.items[count - 1].lwp != thread->lwp)
            target->threads.items[count++] = *thread;
    target->threads.count = count;
    return count == before;
}

bool notes_read(struct core *core, const struct headers *headers)
{
    struct reader file = reader_of_file(&core->file.fd);
    bool sound = true;
    size_t count = 0;
    FOR_EACH (segment, headers->segments) {
        if (segment->p_type != PT_NOTE)
            continue;
        uint64_t position = segment->p_offset;
        uint64_t end = position + segment->p_filesz;
        struct note note;
        while (count++ < NOTE_LIMIT && note_next(&file, headers->big_endian, &position, end, &note))
            sound &= read_note(core, &note);
        sound &= position == end && end <= core->size;
    }
    return drop_repeated_threads(&core->target) && sound;
}
