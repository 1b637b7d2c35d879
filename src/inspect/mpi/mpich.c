/* SPDX-License-Identifier: MIT */
#include "mpich.h"

#include "util/text.h"

enum {
    MAX_SEARCHED_BYTES = 16 << 20, /* at the end of the library, where its variables are */
    SEARCH_PAGE = 4096,
    MAX_OBJECT_SIZE = 8192,
    MAX_POOL_OBJECTS = 1 << 14,
    MAX_MEMBERS = 1 << 21, /* of all groups together */
    NAME_SIZE = 128
};

#define WORLD_NAME "MPI_COMM_WORLD"
#define SELF_NAME "MPI_COMM_SELF"

enum { OBJECT_REFERENCES = 4 };

/* MPIR_Object_alloc_t.  MPICH 4.0 lacks the counts, and has the kind of its objects earlier. */
enum {
    POOL_BLOCKS = 16,
    POOL_BLOCK_COUNT = 24,
    POOL_ALLOCATED = 32,
    POOL_AVAILABLE = 36,
    POOL_KIND = 40,
    OLD_POOL_KIND = 28,
    BLOCK_OBJECTS = 1024, /* in each but the first */
    KIND_COMMUNICATOR = 1
};

/* MPIDI_rank_map_t, up to MPICH 4.  The modes that are left out have ranks of other jobs. */
enum {
    MAP_SIZE = 8,
    MAP_OFFSET = 12,
    MAP_STRIDE = 16,
    MAP_BLOCK = 20,
    MAP_TABLE = 32,
    MAP_END = 40
};
enum { MODE_DIRECT = 1, MODE_OFFSET = 3, MODE_STRIDE = 5, MODE_BLOCKS = 7, MODE_TABLE = 9 };
enum { MODE_NONE = 11 };

/* MPIR_Group, from MPICH 5. */
enum { GROUP_SIZE = 8, GROUP_HAS_TABLE = 16, GROUP_FIRST_OR_TABLE = 24, GROUP_STRIDE = 32 };

enum { SELF_CONTEXT = 16 };

/* The offsets in MPIR_Comm.  A group's is 0 where maps are used instead. */
static const struct layout {
    uint64_t context_size;
    uint64_t send_context; /* the one for receiving follows it */
    uint64_t rank;
    uint64_t local_size;
    uint64_t remote_size;
    uint64_t is_inter;
    uint64_t name;
    uint64_t local_group;
    uint64_t remote_group;
} layouts[] = {
    {2, 64, 72, 88, 68, 112, 116, 0, 0},
    {4, 12, 20, 24, 180, 40, 200, 32, 184},
};

struct reading {
    struct mpich *mpich;
    const struct session *session;
    struct report *report;
    const struct layout *layout;
    uint64_t size; /* of a communicator */
    uint64_t map;  /* the offset of its peers' map; an intercommunicator's local one is next */
    size_t members;
};

/* How a group's members are computed. */
struct formula {
    int64_t first;
    int64_t stride;
    int64_t block;
    ompd_addr_t table;
    size_t entry_size;
};

static bool is_text(const struct session *session, ompd_addr_t address, const char *text)
{
    char found[sizeof WORLD_NAME];
    return string_at(session, address, found, sizeof found) && same_text(found, text);
}

/* NULL unless the object is MPI_COMM_WORLD.  Gives the distance to MPI_COMM_SELF, which is next. */
static const struct layout *identify_world(const struct session *session, ompd_addr_t world,
                                           uint64_t *size)
{
    struct mpi_abi abi = mpi_abi_of(ABI_MPICH);
    if ((uint32_t)int_at(session, world) != abi.comm_world)
        return NULL;
    for (const struct layout *layout = layouts; layout < layouts + COUNT_OF(layouts); layout++) {
        int32_t count = int_at(session, world + layout->local_size);
        int32_t rank = int_at(session, world + layout->rank);
        if (rank < 0 || rank >= count || int_at(session, world + layout->remote_size) != count
            || !is_text(session, world + layout->name, WORLD_NAME))
            continue;
        for (*size = WORD; *size <= MAX_OBJECT_SIZE; *size += WORD) {
            ompd_addr_t self = world + *size;
            if ((uint32_t)int_at(session, self) == abi.comm_self
                && is_text(session, self + layout->name, SELF_NAME)
                && int_at(session, self + layout->local_size) == 1
                && unsigned_at(session, self + layout->send_context, layout->context_size)
                       == SELF_CONTEXT)
                return layout;
        }
    }
    return NULL;
}

/* Goes down from the end of the library to the first int that is `number` and is accepted. */
static ompd_addr_t search(const struct session *session, uint32_t number, uint64_t *size,
                          bool (*accept)(const struct session *, ompd_addr_t, uint64_t *))
{
    const struct loaded_file *library = session->mpi_library;
    ompd_addr_t end = roundup(library->end, SEARCH_PAGE);
    ompd_addr_t lowest = end - MIN(end - library->start, MAX_SEARCHED_BYTES);
    for (; end >= lowest + SEARCH_PAGE; end -= SEARCH_PAGE) {
        uint32_t numbers[SEARCH_PAGE / sizeof(uint32_t)];
        ompd_addr_t page = end - SEARCH_PAGE;
        if (!session_read(session, page, sizeof *numbers, COUNT_OF(numbers), numbers))
            continue;
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            if (numbers[i] == number && accept(session, page + i * sizeof *numbers, size))
                return page + i * sizeof *numbers;
    }
    return 0;
}

static bool is_world(const struct session *session, ompd_addr_t address, uint64_t *size)
{
    return identify_world(session, address, size) != NULL;
}

/* A pool has the kind of its objects, their size, a pointer to its first block, and that block's
   length.  Gives the address of the pointer to that block, or 0 if this is no such pool. */
static ompd_addr_t find_first_block(const struct session *session, ompd_addr_t kind, uint64_t size)
{
    ompd_addr_t pointer = roundup(kind + 2 * sizeof(int32_t), WORD);
    ompd_addr_t block = word_at(session, pointer);
    return (uint64_t)int_at(session, kind + sizeof(int32_t)) == size
                   && block >= session->mpi_library->start && block < session->mpi_library->end
               ? pointer
               : 0;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): it has the type that search() wants */
static bool is_pool_kind(const struct session *session, ompd_addr_t kind, uint64_t *size)
{
    return find_first_block(session, kind, *size) != 0;
}

void mpich_prepare(struct session *session)
{
    session->mpich_world = symbol_in(session, session->mpi_library, "MPIR_Comm_builtin");
    session->mpich_pool = symbol_in(session, session->mpi_library, "MPIR_Comm_mem");
    uint64_t size = 0;
    if (session->mpich_world || session->pointer_size != WORD)
        return;
    session->mpich_world = search(session, mpi_abi_of(ABI_MPICH).comm_world, &size, is_world);
    ompd_addr_t kind =
        session->mpich_world ? search(session, KIND_COMMUNICATOR, &size, is_pool_kind) : 0;
    session->mpich_pool = kind ? kind - (kind % WORD ? OLD_POOL_KIND : POOL_KIND) : 0;
}

bool mpich_read_pool(const struct session *session, ompd_addr_t pool, uint64_t size,
                     addresses_t *objects)
{
    ompd_addr_t first = find_first_block(session, pool + POOL_KIND, size);
    int64_t used = first ? (int64_t)int_at(session, pool + POOL_ALLOCATED)
                               - int_at(session, pool + POOL_AVAILABLE)
                         : MAX_POOL_OBJECTS;
    bool is_counted = first != 0;
    if (!first)
        first = find_first_block(session, pool + OLD_POOL_KIND, size);
    int64_t first_count = int_at(session, first + WORD);
    int64_t total = first_count + (int64_t)int_at(session, pool + POOL_BLOCK_COUNT) * BLOCK_OBJECTS;
    objects->count = 0;
    if (!pool || !first || first_count < 0)
        return false;
    for (int64_t i = 0; i < MIN(total, MAX_POOL_OBJECTS) && (int64_t)objects->count < used; i++) {
        uint64_t later = (uint64_t)(i - first_count);
        ompd_addr_t object = i < first_count ? word_at(session, first) + (uint64_t)i * size
                                             : word_at(session, word_at(session, pool + POOL_BLOCKS)
                                                                    + later / BLOCK_OBJECTS * WORD)
                                                   + later % BLOCK_OBJECTS * size;
        if (int_at(session, object + OBJECT_REFERENCES) > 0)
            VECTOR_ADD(*objects, object);
    }
    return is_counted && (int64_t)objects->count == used;
}

static bool read_map(const struct session *session, ompd_addr_t map, int32_t count,
                     struct formula *formula)
{
    int32_t mode = int_at(session, map);
    /* Each odd mode has an even twin before it, for ranks of the job whose number follows the mode.
       Job 0 is this one. */
    if (mode % 2 == 0 && int_at(session, map + sizeof mode) == 0)
        mode++;
    *formula = (struct formula){.stride = 1, .block = 1, .entry_size = sizeof(int32_t)};
    if (mode == MODE_OFFSET || mode == MODE_STRIDE || mode == MODE_BLOCKS)
        formula->first = int_at(session, map + MAP_OFFSET);
    if (mode == MODE_STRIDE || mode == MODE_BLOCKS)
        formula->stride = int_at(session, map + MAP_STRIDE);
    if (mode == MODE_BLOCKS)
        formula->block = int_at(session, map + MAP_BLOCK);
    if (mode == MODE_TABLE)
        formula->table = word_at(session, map + MAP_TABLE);
    return mode % 2 && mode >= MODE_DIRECT && mode <= MODE_TABLE && formula->block > 0
           && (mode != MODE_TABLE || formula->table) && int_at(session, map + MAP_SIZE) == count;
}

static bool read_group(const struct session *session, ompd_addr_t group, int32_t count,
                       struct formula *formula)
{
    int64_t first = (int64_t)word_at(session, group + GROUP_FIRST_OR_TABLE);
    int64_t stride = (int64_t)word_at(session, group + GROUP_STRIDE);
    bool has_table = unsigned_at(session, group + GROUP_HAS_TABLE, 1);
    *formula = has_table ? (struct formula){.table = (ompd_addr_t)first, .entry_size = WORD}
                         : (struct formula){.first = first, .stride = stride, .block = 1};
    return int_at(session, group + GROUP_SIZE) == count
           && (has_table ? first != 0 : first == (int32_t)first && stride == (int32_t)stride);
}

static int64_t member_at(const struct session *session, const struct formula *formula, int64_t i)
{
    if (!formula->table)
        return formula->first + i / formula->block * formula->stride + i % formula->block;
    uint8_t bytes[WORD];
    size_t size = formula->entry_size;
    return session_read(session, formula->table + (uint64_t)i * size, 1, size, bytes)
               ? (int64_t)decode_unsigned(bytes, size, session->big_endian)
               : REPORT_NONE;
}

/* An intercommunicator's peers are its remote members. */
static mpi_group_t read_members(struct reading *reading, ompd_addr_t object, bool is_inter,
                                bool remote)
{
    const struct session *session = reading->session;
    const struct layout *layout = reading->layout;
    int32_t world_size = reading->report->mpi->size;
    int32_t count = int_at(session, object + (remote ? layout->remote_size : layout->local_size));
    uint64_t group = remote ? layout->remote_group : layout->local_group;
    uint64_t map = reading->map + (is_inter && !remote ? MAP_END : 0);
    struct formula formula;
    mpi_group_t ranks = {0};
    if (count < 1 || count > world_size || reading->members + (size_t)count > MAX_MEMBERS
        || !(group ? read_group(session, word_at(session, object + group), count, &formula)
                   : reading->map && read_map(session, object + map, count, &formula)))
        return ranks;
    reading->members += (size_t)count;
    for (int32_t i = 0; i < count; i++) {
        int64_t rank = member_at(session, &formula, i);
        if (rank < 0 || rank >= world_size)
            return (mpi_group_t){0};
        mpi_group_append(&reading->report->arena, &ranks, (int32_t)rank);
    }
    return ranks;
}

/* The maps lie in the device's part, behind members that depend on configure. */
static uint64_t find_map(const struct reading *reading, ompd_addr_t world)
{
    const struct session *session = reading->session;
    const struct report_mpi *mpi = reading->report->mpi;
    ompd_addr_t self = world + reading->size;
    for (uint64_t at = roundup(reading->layout->name, WORD); at + MAP_END < reading->size;
         at += WORD)
        if (int_at(session, world + at) == MODE_DIRECT
            && int_at(session, world + at + MAP_SIZE) == mpi->size
            && int_at(session, world + at + MAP_END) == MODE_NONE
            && int_at(session, self + at) == MODE_OFFSET
            && int_at(session, self + at + MAP_SIZE) == 1
            && int_at(session, self + at + MAP_OFFSET) == mpi->rank)
            return at;
    return 0;
}

/* In the standard interface, only the predefined ones have other handles than MPICH's own. */
static uint64_t program_handle(const struct reading *reading, ompd_addr_t object,
                               enum comm_kind kind)
{
    struct mpi_abi abi = mpi_abi_of(reading->mpich->reading->abi);
    int32_t handle = int_at(reading->session, object);
    if (kind == COMM_WORLD || kind == COMM_SELF)
        return kind == COMM_WORLD ? abi.comm_world : abi.comm_self;
    return abi.handle_is_int ? (uint32_t)handle : (uint64_t)(int64_t)handle;
}

static void add_communicator(struct reading *reading, ompd_addr_t object, enum comm_kind kind)
{
    const struct session *session = reading->session;
    const struct layout *layout = reading->layout;
    struct report *report = reading->report;
    struct mpi_communicator communicator = mpi_unknown_communicator();
    bool is_inter = int_at(session, object + layout->is_inter) == 1;
    ompd_addr_t contexts = object + layout->send_context;
    int32_t sending = (int32_t)unsigned_at(session, contexts, layout->context_size);
    int32_t receiving =
        (int32_t)unsigned_at(session, contexts + layout->context_size, layout->context_size);
    char name[NAME_SIZE];
    communicator.handle = program_handle(reading, object, kind);
    communicator.kind = is_inter ? COMM_INTER : kind;
    /* The two sides of an intercommunicator have them the other way round. */
    communicator.context = MAX(MIN(sending, receiving), REPORT_NONE);
    if (string_at(session, object + layout->name, name, sizeof name) && name[0])
        communicator.name = report_copy(report, name);
    mpi_group_t members = kind == COMM_WORLD ? mpi_group_of_all(&report->arena, report->mpi->size)
                                             : read_members(reading, object, is_inter, false);
    if (mpi_group_rank(&members, int_at(session, object + layout->rank)) == report->mpi->rank) {
        communicator.members = members;
        if (is_inter)
            communicator.remote_members = read_members(reading, object, true, true);
    }
    LIST_ADD(&report->arena, report->mpi->communicators, communicator);
    VECTOR_ADD(reading->mpich->communicators, (struct mpich_communicator){object, receiving});
}

static void read_communicators(struct mpich *mpich)
{
    const struct session *session = mpich->reading->session;
    struct reading reading = {.mpich = mpich, .session = session, .report = mpich->reading->report};
    struct report_mpi *mpi = reading.report->mpi;
    ompd_addr_t world = session->mpich_world;
    reading.layout = world ? identify_world(session, world, &reading.size) : NULL;
    if (!reading.layout)
        return;
    mpi->rank = int_at(session, world + reading.layout->rank);
    mpi->size = int_at(session, world + reading.layout->local_size);
    mpi->has_communicators = true;
    reading.map = reading.layout->local_group ? 0 : find_map(&reading, world);
    add_communicator(&reading, world, COMM_WORLD);
    add_communicator(&reading, world + reading.size, COMM_SELF);
    addresses_t objects = {0};
    mpich->all_communicators =
        mpich_read_pool(session, session->mpich_pool, reading.size, &objects);
    FOR_EACH (object, objects)
        add_communicator(&reading, *object, COMM_INTRA);
    free(objects.items);
}

static void read_state(struct mpich *mpich)
{
    enum { JOB_NAME_SIZE = 256 };
    const struct session *session = mpich->reading->session;
    const struct loaded_file *library = session->mpi_library;
    struct report *report = mpich->reading->report;
    char job[JOB_NAME_SIZE];
    if (string_at(session, symbol_in(session, library, "MPII_Version_string"), mpich->version,
                  sizeof mpich->version))
        report->mpi->library = report_format(report, "MPICH %s", mpich->version);
    if (!report->mpi->job
        && string_at(session, word_at(session, symbol_in(session, library, "pmi_kvs_name")), job,
                     sizeof job)
        && job[0])
        report->mpi->job = report_copy(report, job);
}

void mpich_read(struct mpich *mpich, const struct mpi_reading *reading)
{
    const struct session *session = reading->session;
    *mpich = (struct mpich){.reading = reading};
    read_state(mpich);
    if (session->pointer_size == WORD)
        read_communicators(mpich);
    if (mpich->communicators.count)
        reading->report->mpi->thread_level = mpi_thread_level_at(
            session, symbol_in(session, session->mpi_library, "MPIR_ThreadInfo"));
}
