/* Memory, symbols, code and threads: all that the library needs to recognize a libgomp. */
#include "mock.h"

#include <assert.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 16, TASK_SHIFT = 32, CODE_SIZE = 192 };

/* A thread's block: its gomp_thread, then the C library's struct pthread, then the agent's. */
enum { TLS_SIZE = 128, LINKS_OFFSET = 16, PTHREAD_SIZE = 48 };

static const struct field {
    const char *name;
    enum gompd_field type;
} fields[] = {
#define TYPE(id, name) [F_##id] = {#name, F_##id},
#define FIELD(id, type, member, flag) [F_##id] = {#member, F_##type},
#include "query/fields.def"

#include "query/agent-fields.def"
#undef TYPE
#undef FIELD
};

/* Not the library's own tables, in which a wrong offset would cancel out. */
static const struct member {
    const char *type;
    const char *name;
    int first;
    int last;
    struct {
        unsigned offset;
        unsigned size;
    } wide, narrow;
} members[] = {
#define MEMBER(type, name, first, last, offset, size, offset32, size32)                            \
    {type, name, first, last, {offset, size}, {offset32, size32}},
#include "structs.def"
#undef MEMBER
};

enum c_type { STRUCT, BOOL, INT, LONG, LONG_LONG, POINTER = LONG };

static const struct {
    const char *name;
    enum c_type type;
} globals[] = {
#define GLOBAL(id, symbol, type) [G_##id] = {#symbol, type},
#include "query/globals.def"
#undef GLOBAL
};

/* ---- Memory ---- */

ompd_addr_t mock_alloc(mock_t *mock, size_t size)
{
    ompd_addr_t address = mock->base + mock->used;
    mock->used += (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    assert(mock->used <= MOCK_SIZE);
    return address;
}

uint8_t *mock_bytes(mock_t *mock, ompd_addr_t address)
{
    assert(address - mock->base < MOCK_SIZE);
    return mock->memory + (address - mock->base);
}

ompd_addr_t mock_string(mock_t *mock, const char *text)
{
    ompd_addr_t address = mock_alloc(mock, strlen(text) + 1);
    memcpy(mock_bytes(mock, address), text, strlen(text) + 1);
    return address;
}

static uint8_t *byte_of(mock_t *mock, ompd_addr_t address, size_t size, size_t significance)
{
    bool big_endian = mock->options.machine == MOCK_S390X;
    return mock_bytes(mock, address + (big_endian ? size - 1 - significance : significance));
}

void mock_poke(mock_t *mock, ompd_addr_t address, size_t size, uint64_t value)
{
    for (size_t i = 0; i < size; i++, value >>= 8)
        *byte_of(mock, address, size, i) = (uint8_t)value;
}

uint64_t mock_peek(mock_t *mock, ompd_addr_t address, size_t size)
{
    uint64_t value = 0;
    for (size_t i = size; i--;)
        value = value << 8 | *byte_of(mock, address, size, i);
    return value;
}

void mock_poke_word(mock_t *mock, ompd_addr_t array, size_t index, uint64_t value)
{
    mock_poke(mock, array + index * mock->word, mock->word, value);
}

ompd_addr_t mock_at(const mock_t *mock, enum gompd_field field, ompd_addr_t base)
{
    return base + mock->layout[field].offset;
}

void mock_set(mock_t *mock, enum gompd_field field, ompd_addr_t base, uint64_t value)
{
    mock_poke(mock, mock_at(mock, field, base), mock->layout[field].size, value);
}

uint64_t mock_get(mock_t *mock, enum gompd_field field, ompd_addr_t base)
{
    return mock_peek(mock, mock_at(mock, field, base), mock->layout[field].size);
}

/* ---- Symbols ---- */

static ompd_addr_t define(mock_t *mock, const char *name, ompd_addr_t address, bool exported)
{
    assert(mock->symbol_count < MOCK_MAX_SYMBOLS);
    struct mock_symbol *symbol = &mock->symbols[mock->symbol_count++];
    *symbol = (struct mock_symbol){.address = address, .exported = exported};
    snprintf(symbol->name, sizeof symbol->name, "%s", name);
    return address;
}

static void define_integer(mock_t *mock, const char *name, size_t size, uint64_t value)
{
    mock_poke(mock, define(mock, name, mock_alloc(mock, size), false), size, value);
}

ompd_addr_t mock_symbol(const mock_t *mock, const char *name)
{
    for (size_t i = 0; i < mock->symbol_count; i++)
        if (strcmp(mock->symbols[i].name, name) == 0)
            return mock->symbols[i].address;
    return 0;
}

/* ---- The layout ---- */

bool mock_find_member(const mock_t *mock, const char *type, const char *name, ompd_size_t *offset,
                      ompd_size_t *size)
{
    int major = mock->options.gcc_major;
    for (const struct member *member = members; member < members + COUNT_OF(members); member++) {
        if (major < member->first || major > member->last || strcmp(member->name, name) != 0
            || strcmp(member->type, type) != 0)
            continue;
        *offset = mock->word == 4 ? member->narrow.offset : member->wide.offset;
        *size = mock->word == 4 ? member->narrow.size : member->wide.size;
        if (mock->options.unknown_layout && strcmp(type, "gomp_task") == 0) {
            *offset += name[0] ? TASK_SHIFT : 0;
            *size += name[0] ? 0 : TASK_SHIFT;
        }
        return true;
    }
    return false;
}

static void choose_layout(mock_t *mock)
{
    for (size_t i = 0; i < F_agent_descriptor; i++) {
        bool is_type = fields[i].type == i;
        mock->layout[i].present =
            mock_find_member(mock, fields[fields[i].type].name, is_type ? "" : fields[i].name,
                             &mock->layout[i].offset, &mock->layout[i].size);
        assert((mock->layout[i].present || !is_type) && "a new type: run record-structs");
    }
}

/* The library writes these, and only if they are ints. */
static bool is_switch(enum gompd_field field)
{
    return field == F_AGENT_EVENTS || field == F_AGENT_ARMED || field == F_AGENT_HOLD_WORKERS
           || field == F_AGENT_THREAD_EVENTS;
}

/* Not the real agent's layout, since the library must go by the description. */
static void lay_out_agent(mock_t *mock)
{
    enum { NESTED_SIZE = 96 };
    for (size_t i = F_agent_descriptor; i < COUNT_OF(fields); i++) {
        bool is_nested = i == F_AGENT_THREAD_LOOP || i == F_AGENT_THREAD_HELD;
        mock->layout[i].present = true;
        if (fields[i].type == i)
            continue;
        mock->layout[i].offset = mock->layout[fields[i].type].size;
        mock->layout[i].size = is_nested ? NESTED_SIZE : is_switch(i) ? 4 : 8;
        mock->layout[fields[i].type].size += mock->layout[i].size;
    }
}

static void describe_fields(mock_t *mock, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        char name[MOCK_MAX_NAME];
        const char *type = fields[fields[i].type].name;
        if (fields[i].type == i) {
            snprintf(name, sizeof name, "gompd_query_size_%s", type);
            define_integer(mock, name, sizeof(uint64_t), mock->layout[i].size);
        } else if (mock->layout[i].present) {
            snprintf(name, sizeof name, "gompd_query_size_%s_%s", type, fields[i].name);
            define_integer(mock, name, sizeof(uint64_t), mock->layout[i].size);
            snprintf(name, sizeof name, "gompd_query_address_%s_%s", type, fields[i].name);
            define_integer(mock, name, sizeof(uint64_t), mock->layout[i].offset);
        }
    }
}

/* ---- Code ---- */

static void emit(mock_t *mock, const char *bytes, size_t size)
{
    memcpy(mock_bytes(mock, mock->code_end), bytes, size);
    mock->code_end += size;
    assert(mock->code_end <= mock->code + CODE_SIZE);
}

#define EMIT(bytes) emit(mock, bytes, sizeof(bytes) - 1)

static void emit_integer(mock_t *mock, size_t size, uint64_t value)
{
    mock_poke(mock, mock->code_end, size, value);
    mock->code_end += size;
}

/* Loads an int from the thread at `offset` or, with `inner`, a byte through a pointer there. */
static void emit_x86_accessor(mock_t *mock, ompd_addr_t slot, unsigned offset, unsigned inner)
{
    if (mock->word == 4) {
        EMIT("\x8b\x05"); /* mov slot, %eax */
        emit_integer(mock, 4, slot);
        EMIT("\x65"); /* %gs: */
    } else {
        EMIT("\x48\x8b\x05"); /* mov slot(%rip), %rax */
        emit_integer(mock, 4, slot - (mock->code_end + 4));
        emit(mock, "\x64\x48", inner ? 2 : 1); /* %fs:, and 64 bits */
    }
    EMIT("\x8b\x80"); /* mov offset(%rax), %eax */
    emit_integer(mock, 4, offset);
    if (inner) {
        EMIT("\x0f\xb6\x80"); /* movzbl inner(%rax), %eax */
        emit_integer(mock, 4, inner);
    }
    EMIT("\xc3");
}

static void emit_s390x_accessor(mock_t *mock, ompd_addr_t slot, unsigned offset, unsigned inner)
{
    EMIT("\xc4\x18"); /* lgrl %r1, slot */
    emit_integer(mock, 4, (slot - (mock->code_end - 2)) / 2);
    /* ear %r2, %a0; sllg %r2, %r2, 32; ear %r2, %a1 */
    EMIT("\xb2\x4f\x00\x20\xeb\x22\x00\x20\x00\x0d\xb2\x4f\x00\x21");
    EMIT("\xe3\x21"); /* lg or lgf %r2, offset(%r1, %r2) */
    emit_integer(mock, 2, 0x2000 | offset);
    emit_integer(mock, 2, inner ? 0x04 : 0x14);
    if (inner) {
        EMIT("\xe3\x20"); /* llgc %r2, inner(%r2) */
        emit_integer(mock, 2, 0x2000 | inner);
        emit_integer(mock, 2, 0x90);
    }
    EMIT("\x07\xfe"); /* br %r14 */
}

static void add_code(mock_t *mock)
{
    bool is_s390x = mock->options.machine == MOCK_S390X;
    void (*emit_accessor)(mock_t *, ompd_addr_t, unsigned, unsigned) =
        is_s390x ? emit_s390x_accessor : emit_x86_accessor;
    mock->code = mock->code_end = mock_alloc(mock, CODE_SIZE);
    ompd_addr_t slot = mock_alloc(mock, mock->word);
    mock_poke_word(mock, slot, 0, -(uint64_t)TLS_SIZE);

    define(mock, "omp_get_thread_num", mock->code_end, true);
    emit_accessor(mock, slot, mock_at(mock, F_STATE_TEAM_ID, mock_at(mock, F_THREAD_TS, 0)), 0);
    define(mock, "omp_in_final", mock->code_end, true);
    emit_accessor(mock, slot, mock_at(mock, F_THREAD_TASK, 0), mock_at(mock, F_TASK_FINAL_TASK, 0));
    emit(mock, mock->word == 4 ? "\xcd\x80" : "\x0f\x05", 2); /* a system call */
    mock->syscall_return = mock->code_end;

    define(mock, "GOMP_PLUGIN_fatal", mock->code_end, true);
#define RELEASE(major, marker, ...)                                                                \
    if ((major) <= mock->options.gcc_major)                                                        \
        define(mock, #marker, mock->code_end, true);
#include "query/releases.def"
#undef RELEASE
    emit(mock, is_s390x ? "\x07\xfe" : "\xc3\x90", 2);
}

/* ---- libgomp's variables ---- */

static bool has_global(const mock_t *mock, enum gompd_global global)
{
    switch (global) {
    case G_MAX_ACTIVE_LEVELS:
        return mock->options.gcc_major < 11;
    case G_ICV:
    case G_CANCEL:
    case G_MAX_TASK_PRIORITY:
    case G_PLACES_LIST:
    case G_PLACES_LIST_LEN:
    case G_CPUSET_SIZE:
    case G_NTEAMS:
    case G_TEAMS_THREAD_LIMIT:
    case G_AFFINITY_FORMAT:
    case G_MANAGED_THREADS:
    case G_AVAILABLE_CPUS:
        return true;
    default:
        return !mock->options.stripped;
    }
}

void mock_set_global(mock_t *mock, enum gompd_global global, uint64_t value)
{
    const size_t sizes[] = {[BOOL] = 1, [INT] = 4, [LONG] = mock->word, [LONG_LONG] = 8};
    if (has_global(mock, global))
        mock_poke(mock, mock_symbol(mock, globals[global].name), sizes[globals[global].type],
                  value);
}

static void add_globals(mock_t *mock)
{
    for (int i = 0; i < GOMPD_GLOBAL_COUNT; i++) {
        size_t size = i == G_ICV ? mock->layout[F_ICV].size : sizeof(uint64_t);
        if (has_global(mock, i))
            define(mock, globals[i].name, mock_alloc(mock, size), false);
    }
    ompd_addr_t icvs = mock_symbol(mock, "gomp_global_icv");
    mock_set(mock, F_ICV_NTHREADS_VAR, icvs, MOCK_CPUS);
    mock_set(mock, F_ICV_RUN_SCHED_VAR, icvs, 2);
    mock_set(mock, F_ICV_RUN_SCHED_CHUNK_SIZE, icvs, 1);
    mock_set(mock, F_ICV_THREAD_LIMIT_VAR, icvs, UINT32_MAX);
    mock_set(mock, F_ICV_MAX_ACTIVE_LEVELS_VAR, icvs, 1);
    mock_set_global(mock, G_MAX_ACTIVE_LEVELS, INT32_MAX);
    mock_set_global(mock, G_AVAILABLE_CPUS, MOCK_CPUS);
    mock_set_global(mock, G_MANAGED_THREADS, 1);
    mock_set_global(mock, G_SPIN_COUNT, 300000);
    mock_set_global(mock, G_THROTTLED_SPIN_COUNT, 100);
    mock_set_global(mock, G_WAIT_POLICY, UINT64_MAX);
    mock_set_global(mock, G_DEF_ALLOCATOR, 1);
    mock_set_global(mock, G_AFFINITY_FORMAT, mock_string(mock, "level %L"));
}

/* ---- The C library ---- */

static void describe_to_libthread_db(mock_t *mock, const char *name, uint32_t offset)
{
    ompd_addr_t descriptor = define(mock, name, mock_alloc(mock, 3 * sizeof offset), true);
    mock_poke(mock, descriptor + 2 * sizeof offset, sizeof offset, offset);
}

static void add_thread_lists(mock_t *mock)
{
    unsigned list_size = 2 * mock->word;
    mock->thread_lists = mock_alloc(mock, 2 * list_size);
    for (size_t i = 0; i < 4; i++)
        mock_poke_word(mock, mock->thread_lists, i, mock->thread_lists + i / 2 * list_size);
    ompd_addr_t pointer = define(mock, "__nptl_rtld_global", mock_alloc(mock, mock->word), true);
    mock_poke_word(mock, pointer, 0, mock->thread_lists);
    describe_to_libthread_db(mock, "_thread_db_rtld_global__dl_stack_user", 0);
    describe_to_libthread_db(mock, "_thread_db_rtld_global__dl_stack_used", list_size);
    describe_to_libthread_db(mock, "_thread_db_pthread_list", LINKS_OFFSET);
    describe_to_libthread_db(mock, "_thread_db_pthread_tid", LINKS_OFFSET + list_size);
}

ompd_addr_t mock_pthread(ompd_addr_t thread)
{
    return thread + TLS_SIZE;
}

ompd_addr_t mock_agent_thread(ompd_addr_t thread)
{
    return mock_pthread(thread) + PTHREAD_SIZE;
}

ompd_addr_t mock_links(ompd_addr_t thread)
{
    return mock_pthread(thread) + LINKS_OFFSET;
}

ompd_addr_t mock_tid(const mock_t *mock, ompd_addr_t thread)
{
    return mock_links(thread) + 2 * mock->word;
}

ompd_addr_t mock_thread(mock_t *mock, gompd_lwp_t lwp)
{
    ompd_addr_t thread =
        mock_alloc(mock, TLS_SIZE + PTHREAD_SIZE + mock->layout[F_agent_thread].size);
    ompd_addr_t head = mock->thread_lists;
    if (mock_peek(mock, head, mock->word) != head)
        head += 2 * mock->word;
    ompd_addr_t next = mock_peek(mock, head, mock->word);
    mock_poke_word(mock, mock_links(thread), 0, next);
    mock_poke_word(mock, mock_links(thread), 1, head);
    mock_poke_word(mock, next, 1, mock_links(thread));
    mock_poke_word(mock, head, 0, mock_links(thread));
    mock_poke(mock, mock_tid(mock, thread), 4, lwp);
    return thread;
}

/* The first page: argc and the vectors at its start, and their strings at its end. */
static void add_stack(mock_t *mock)
{
    const char *strings[MOCK_MAX_THREADS] = {"program", "PATH=/bin"};
    size_t count = 2;
    for (const char *const *entry = mock->options.environment; entry && *entry; entry++)
        strings[count++] = *entry;
    ompd_addr_t stack = mock_alloc(mock, MOCK_PAGE);
    ompd_addr_t string = stack + MOCK_PAGE - mock->word;
    while (count--) {
        size_t size = strlen(strings[count]) + 1;
        string -= size;
        memcpy(mock_bytes(mock, string), strings[count], size);
        mock_poke_word(mock, stack, count ? count + 2 : 1, string);
    }
    mock_poke_word(mock, stack, 0, 1);
    define_integer(mock, "__libc_stack_end", mock->word, stack);
    define_integer(mock, "environ", mock->word, stack + 3 * mock->word);
}

/* ---- The dynamic linker ---- */

static void add_export(mock_t *mock, const struct mock_symbol *symbol, ompd_addr_t entry,
                       ompd_addr_t link)
{
    bool wide = mock->word == 8;
#define MEMBER(name) (entry + (wide ? offsetof(Elf64_Sym, name) : offsetof(Elf32_Sym, name)))
    mock_poke(mock, MEMBER(st_name), 4, mock_string(mock, symbol->name) - mock->base);
    mock_poke(mock, MEMBER(st_shndx), 2, 1);
    mock_poke(mock, MEMBER(st_value), mock->word, symbol->address - mock->base);
#undef MEMBER
    uint32_t hash = 5381;
    for (const char *c = symbol->name; *c; c++)
        hash = hash * 33 + (uint8_t)*c;
    mock_poke(mock, link, 4, hash & ~1U);
}

/* A GNU hash table with no filter and one bucket.  Returns the dynamic section. */
static ompd_addr_t add_exports(mock_t *mock)
{
    enum { MAX_EXPORTS = 24, HEADER_WORDS = 4 };
    size_t size = mock->word == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
    ompd_addr_t symbols = mock_alloc(mock, MAX_EXPORTS * size);
    ompd_addr_t table = mock_alloc(mock, 4 * (HEADER_WORDS + MAX_EXPORTS));
    ompd_addr_t bucket = table + 4 * HEADER_WORDS;
    size_t index = 0;
    for (size_t i = 0; i < mock->symbol_count; i++) {
        index += mock->symbols[i].exported;
        if (mock->symbols[i].exported)
            add_export(mock, &mock->symbols[i], symbols + index * size, bucket + 4 * index);
    }
    assert(index < MAX_EXPORTS);
    mock_poke(mock, bucket + 4 * index, 4, mock_peek(mock, bucket + 4 * index, 4) | 1);
    mock_poke(mock, table, 4, 1);
    mock_poke(mock, table + 4, 4, 1);
    mock_poke(mock, bucket, 4, 1);

    const uint64_t entries[] = {
        DT_STRTAB,    mock->base, DT_SYMTAB, symbols,
        DT_GNU_HASH,  table,      DT_VERSYM, mock_alloc(mock, 2 * MAX_EXPORTS),
        DT_VERDEFNUM, 1,          DT_NULL,   0,
    };
    ompd_addr_t dynamic = mock_alloc(mock, sizeof entries);
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        mock_poke_word(mock, dynamic, i, entries[i]);
    return dynamic;
}

/* The program and the loader are empty.  All of the memory is in one file, libgomp. */
static void add_link_map(mock_t *mock)
{
    enum { FILES = 3, BASE = 0, NAME, DYNAMIC, NEXT, PREVIOUS, WORDS, MAP = 1, LOADER = 4 };
    ompd_addr_t loader = mock->base + MOCK_SIZE;
    ompd_addr_t debug = define(mock, "_r_debug", mock_alloc(mock, WORDS * mock->word), false);
    ompd_addr_t link = debug + MAP * mock->word;
    ompd_addr_t previous = 0;
    for (int i = 0; i < FILES; i++) {
        bool is_libgomp = i == (mock->options.loaded_late ? 2 : 1);
        ompd_addr_t file = mock_alloc(mock, WORDS * mock->word);
        mock_poke_word(mock, file, BASE, is_libgomp ? mock->base : i ? loader : 0);
        mock_poke_word(mock, file, NAME, mock_string(mock, is_libgomp ? "libgomp.so.1" : ""));
        mock_poke_word(mock, file, DYNAMIC, is_libgomp ? add_exports(mock) : 0);
        mock_poke_word(mock, file, PREVIOUS, previous);
        mock_poke_word(mock, link, 0, file);
        link = file + NEXT * mock->word;
        previous = file;
    }
    mock_poke(mock, debug, 4, 1);
    mock_poke_word(mock, debug, LOADER, loader);
}

mock_t *mock_new(struct mock_options options)
{
    mock_t *mock = calloc(1, sizeof *mock);
    assert(mock);
    mock->options = options;
    mock->options.gcc_major = options.gcc_major ? options.gcc_major : 12;
    mock->word = options.machine == MOCK_I686 ? 4 : 8;
    /* High enough to show a lost upper half, or an address taken for a signed number. */
    mock->base = mock->word == 4 ? 0xf7000000 : 0x7f12f7000000;
    choose_layout(mock);
    add_stack(mock);
    add_code(mock);
    mock->libgomp_text = mock_alloc(mock, MOCK_MAX_FUNCTIONS * MOCK_FUNCTION_SIZE);
    add_globals(mock);
    add_thread_lists(mock);
    mock->program_text = mock_alloc(mock, MOCK_MAX_FUNCTIONS * MOCK_FUNCTION_SIZE);
    if (options.described)
        describe_fields(mock, 0, F_agent_descriptor);
    if (options.agent) {
        lay_out_agent(mock);
        describe_fields(mock, F_agent_descriptor, COUNT_OF(fields));
        define(mock, "gompd_agent", mock_alloc(mock, mock->layout[F_agent_descriptor].size), false);
    }
    add_link_map(mock);
    return mock;
}
