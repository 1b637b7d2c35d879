/* gompd-mpi.so, which `ompstack run` preloads to record a program's MPI calls.

   It defines no function of MPI's.  If it did, a program that probes for MPI would find one, it
   would have to guess which library each caller means, and its place among other tools would
   matter.  Instead, once an MPI library with a known ABI is loaded, it rewrites the slots through
   which other files reach that library.  So it sees exactly the calls that the library gets, below
   any PMPI tool and any Fortran binding, and does nothing in any other program.
   SPDX-License-Identifier: MIT */
#include <dlfcn.h>
#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "aborts.h"
#include "library.h"
#include "wrappers.h"

static uintptr_t library_start; /* 0 while there is none */
static size_t initial_files;    /* those that the program started with */
static const void *redirected_files[RECORDS_MAX_FILES];

/* The records stay true without these. */
static bool is_dispensable(enum call_id call)
{
    return call == ID_Init || call == ID_Init_thread || call == ID_Finalize
           || call == ID_Comm_set_name;
}

/* ---- dlsym, whose results cannot be redirected ---- */

HIDDEN void *(*real_dlsym)(void *handle, const char *name) = dlsym;
HIDDEN void note_lookup(void *handle, const char *name);
HIDDEN void watched_dlsym(void);

__attribute__((used)) void note_lookup(void *handle, const char *name)
{
    (void)handle;
    enum call_id call = name ? wrapped_call(name) : NO_CALL;
    if (call && !is_dispensable(call))
        doubt(DOUBT_BYPASSED);
}

/* It must end in a jump: dlsym searches from the file that it is to return to. */
#if defined __x86_64__ && defined __LP64__
#define CAN_REDIRECT true
__asm__(".pushsection .text\n"
        ".type watched_dlsym, @function\n"
        "watched_dlsym:\n"
        "    .cfi_startproc\n"
        "    endbr64\n"
        "    sub $24, %rsp\n"
        "    .cfi_adjust_cfa_offset 24\n"
        "    mov %rdi, (%rsp)\n"
        "    mov %rsi, 8(%rsp)\n"
        "    call note_lookup\n"
        "    mov (%rsp), %rdi\n"
        "    mov 8(%rsp), %rsi\n"
        "    add $24, %rsp\n"
        "    .cfi_adjust_cfa_offset -24\n"
        "    jmp *real_dlsym(%rip)\n"
        "    .cfi_endproc\n"
        ".popsection");
#elif defined __aarch64__ && defined __LP64__ && defined __AARCH64EL__
#define CAN_REDIRECT true
__asm__(".pushsection .text\n"
        ".balign 4\n"
        ".type watched_dlsym, %function\n"
        "watched_dlsym:\n"
        "    .cfi_startproc\n"
        "    hint 34\n" /* bti c */
        "    stp x0, x1, [sp, #-32]!\n"
        "    .cfi_adjust_cfa_offset 32\n"
        "    str x30, [sp, #16]\n"
        "    .cfi_rel_offset x30, 16\n"
        "    bl note_lookup\n"
        "    ldr x30, [sp, #16]\n"
        "    .cfi_restore x30\n"
        "    ldp x0, x1, [sp], #32\n"
        "    .cfi_adjust_cfa_offset -32\n"
        "    adrp x16, real_dlsym\n"
        "    ldr x16, [x16, :lo12:real_dlsym]\n"
        "    br x16\n"
        "    .cfi_endproc\n"
        ".popsection");
#else
#define CAN_REDIRECT false
void watched_dlsym(void)
{
}
#endif

/* ---- Slots ---- */

static const ElfW(Phdr) * segment_at(const struct loaded_file *file, uint32_t type, uintptr_t at)
{
    for (size_t i = 0; i < file->segment_count; i++) {
        const ElfW(Phdr) *segment = &file->segments[i];
        if (segment->p_type == type && at - (file->bias + segment->p_vaddr) < segment->p_memsz)
            return segment;
    }
    return NULL;
}

static bool write_slot(const struct loaded_file *file, void *slot, const void *function)
{
    const ElfW(Phdr) *segment = segment_at(file, PT_LOAD, (uintptr_t)slot);
    if (!segment || (segment->p_flags & (PF_W | PF_X)) != PF_W || (uintptr_t)slot % sizeof slot)
        return false;
    /* The loader has protected the pages that end within this segment. */
    size_t page_size = getauxval(AT_PAGESZ);
    uintptr_t page = (uintptr_t)slot & -page_size;
    bool is_protected = segment_at(file, PT_GNU_RELRO, page + page_size - 1);
    if (is_protected && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) != 0)
        return false;
    __atomic_store_n((const void **)slot, function, __ATOMIC_RELEASE);
    if (is_protected)
        mprotect((void *)page, page_size, PROT_READ);
    return true;
}

struct redirection {
    const struct loaded *loaded;
    const struct loaded_file *library;  /* whose calls are recorded, or NULL */
    const struct loaded_file *aborting; /* whose MPI_Abort is watched, or NULL */
    bool was_running;                   /* `library` was loaded before the new files */
    const struct loaded_file *file;     /* whose slots are rewritten */
    bool calls_mpi;                     /* that file does, in a way that must be recorded */
    bool announces_itself;              /* through __gmon_start__ */
};

/* Where the loader will bind a call that it has left for later; NULL if that cannot be told.  The
   files that the program started with come first, in their order, unless dlopen was told to put a
   file's own first. */
static const void *predict_binding(const struct redirection *redirection, const char *name)
{
    const struct loaded *loaded = redirection->loaded;
    bool is_initial = redirection->file < loaded->files + initial_files;
    const void *first = NULL;
    for (size_t i = 0; i < loaded->count; i++) {
        const void *definition = loaded_find(&loaded->files[i], name, NULL);
        if (definition && first && i >= initial_files)
            return NULL;
        first = first ? first : definition;
        if (first && is_initial && i < initial_files)
            break;
    }
    return first;
}

/* Puts `replacement` in the slot if that leads to `original`.  False if calls of `original` may
   still pass through the slot. */
static bool replace_import(const struct redirection *redirection,
                           const struct loaded_import *import, const void *original,
                           const void *replacement)
{
    const struct loaded_file *file = redirection->file;
    const void *target = import->bound;
    bool is_lazy =
        import->is_call && (uintptr_t)target >= file->start && (uintptr_t)target < file->end;
    if (is_lazy)
        target = predict_binding(redirection, import->name);
    if (!target)
        return !is_lazy;
    return target != original || write_slot(file, import->slot, replacement);
}

static void redirect_call(struct redirection *redirection, const struct loaded_import *import,
                          enum call_id call)
{
    /* A program takes MPI_Init's address to learn which library it has. */
    if (is_dispensable(call) && !import->is_call)
        return;
    const void *original = loaded_find(redirection->library, import->name, NULL);
    if (!replace_import(redirection, import, original, wrapper_of(call)) && !is_dispensable(call))
        doubt(DOUBT_BYPASSED);
    redirection->calls_mpi |= !is_dispensable(call);
}

static void redirect_import(const struct loaded_import *import, void *data)
{
    struct redirection *redirection = data;
    const char *name = import->name;
    redirection->announces_itself |= strcmp(name, "__gmon_start__") == 0;
    if (redirection->aborting && is_abort(name))
        replace_import(redirection, import, loaded_find(redirection->aborting, name, NULL),
                       watched_abort);
    if (!redirection->library)
        return;
    enum call_id call = wrapped_call(name);
    if (call)
        redirect_call(redirection, import, call);
    if (strcmp(name, "dlsym") == 0
        && !replace_import(redirection, import, real_dlsym, watched_dlsym))
        doubt(DOUBT_BYPASSED);
}

static void redirect_file(struct redirection redirection, const struct loaded_file *file)
{
    redirection.file = file;
    loaded_for_each_import(file, redirect_import, &redirection);
    /* It is noticed only when another is loaded, and may have made calls before. */
    if (redirection.calls_mpi && !redirection.announces_itself && redirection.was_running)
        doubt(DOUBT_BYPASSED);
}

/* ---- Files ---- */

/* Gives the library's file, or NULL.  One that was unloaded unused may give way to another. */
static const struct loaded_file *find_library(struct loaded *loaded, bool *is_new)
{
    const struct loaded_file *file = loaded_at(loaded, (void *)library_start);
    if (file && !file->is_new)
        return file;
    if (library_start && records.calls)
        doubt(DOUBT_BYPASSED);
    library_start = 0;
    for (file = loaded->files; file < loaded->files + loaded->count; file++) {
        if (file->is_new && !records.calls && library_is_mpi(file) && library_adopt(loaded, file)) {
            wrappers_bind(file);
            library_start = file->start;
            *is_new = true;
            return file;
        }
    }
    return NULL;
}

static void redirect_files(struct loaded *loaded, void *data)
{
    (void)data;
    if (!loaded->files[loaded->count - 1].is_new)
        return;
    initial_files = initial_files ? initial_files : loaded->count;
    bool is_new_library = false;
    struct redirection redirection = {.loaded = loaded};
    redirection.library = find_library(loaded, &is_new_library);
    redirection.was_running = !is_new_library;
    redirection.aborting = aborts_find_library(loaded, &is_new_library);
    bool has_mpi = redirection.library || redirection.aborting;
    const struct loaded_file *own = loaded_at(loaded, &records);
    for (size_t i = 0; i < loaded->count; i++) {
        struct loaded_file *file = &loaded->files[i];
        if (has_mpi && (file->is_new || is_new_library) && file != redirection.library
            && file != own)
            redirect_file(redirection, file);
        file->is_new = false;
        if (redirection.library && i < RECORDS_MAX_FILES) {
            redirected_files[i] = file->dynamic;
            records.file_count = i + 1;
        }
    }
    records.files = redirected_files;
    records.link_map = _r_debug.r_map;
}

/* Each shared object calls this function of gprof's, if there is one, once the loader has relocated
   it and before its constructors run.  Wrapping dlopen instead would change where that searches. */
EXPORT void note_loading(void) __asm__("__gmon_start__");

void note_loading(void)
{
    int saved_errno = errno;
    if (CAN_REDIRECT)
        loaded_visit(redirect_files, NULL);
    errno = saved_errno;
}

/* A program that is built with -pg has its own.  The reader sees what it loads later. */
__attribute__((constructor)) static void start_process(void)
{
    if (CAN_REDIRECT && !initial_files)
        loaded_visit(redirect_files, NULL);
}
