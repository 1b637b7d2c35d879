/* SPDX-License-Identifier: MIT */
#include "open_mpi.h"

#include "library.h"
#include "util/hash.h"
#include "util/text.h"

enum {
    MAX_COMMUNICATORS = 1 << 17,
    MAX_MEMBERS = 1 << 21, /* of all groups together */
    NAME_SIZE = 64
};

enum { COMPONENT_PROJECT = 12, COMPONENT_VERSION = 28 };
enum { GROUP_SIZE = 16, GROUP_RANK = 20, GROUP_MEMBERS = 32 };
enum { PROCESS_JOB = 40, PROCESS_RANK = 44 };
enum { FLAG_INTER = 1, FLAG_NAMED = 2, FLAG_HAS_PML = 0x1000, ASSERTS_OVERTAKING = 8 };

/* A communicator's mutex lies here.  The offsets of a `struct release` count from its end. */
enum { COMMUNICATOR_MUTEX = 96 };

static const struct release {
    int32_t major;
    bool name_is_inline;
    bool context_is_extended; /* two words */
    uint64_t context;
    uint64_t rank;
    uint64_t flags; /* the assertions follow them */
    uint64_t matching_to_collectives;
} releases[] = {
    {4, true, false, 64, 68, 72, 8},
    {5, false, true, 8, 60, 64, 16},
};

/* What is learnt from MPI_COMM_WORLD, and holds for every communicator. */
struct reading {
    struct open_mpi *open_mpi;
    const struct session *session;
    const struct release *release;
    uint64_t rest;     /* the offset that follows the mutex */
    uint64_t group;    /* of the local group, which the remote one follows */
    uint64_t matching; /* 0 under another pml */
    ompd_addr_t world;
    ompd_addr_t self;
    uint32_t job;
    struct map groups; /* those that have been read, by address */
    size_t members;
};

static void read_version(struct open_mpi *open_mpi)
{
    const struct session *session = open_mpi->opal.session;
    ompd_addr_t component =
        symbol_in(session, session->mpi_library, "mca_pml_base_selected_component");
    int32_t version[3];
    char project[sizeof "ompi"];
    open_mpi->report->mpi->library = "Open MPI";
    if (!component || !string_at(session, component + COMPONENT_PROJECT, project, sizeof project)
        || !same_text(project, "ompi")
        || !session_read(session, component + COMPONENT_VERSION, sizeof *version, 3, version))
        return;
    open_mpi->major = version[0];
    open_mpi->report->mpi->library =
        report_format(open_mpi->report, "Open MPI %d.%d.%d", version[0], version[1], version[2]);
}

static void read_state(const struct session *session, struct report_mpi *mpi)
{
    static const enum mpi_phase phases[] = {PHASE_STARTING,   PHASE_STARTING,   PHASE_ACTIVE,
                                            PHASE_FINALIZING, PHASE_FINALIZING, PHASE_FINALIZED};
    uint32_t value;
    if (session_read(session, symbol_in(session, session->mpi_library, "ompi_mpi_state"),
                     sizeof value, 1, &value)
        && value < COUNT_OF(phases))
        mpi->phase = phases[value];
    if (mpi->phase == PHASE_ACTIVE || mpi->phase == PHASE_FINALIZING)
        mpi->thread_level = mpi_thread_level_at(
            session, symbol_in(session, session->mpi_library, "ompi_mpi_thread_provided"));
}

/* A process that this one has never talked to is an odd number that holds its name.  One of another
   job, which was spawned or connected, has no rank here. */
static int32_t rank_of_member(const struct reading *reading, uint64_t member)
{
    enum { JOB_FAMILY = 0xffff0000, JOB_NUMBER = 0x7fff };
    if (member % 2) {
        uint32_t job = (reading->job & JOB_FAMILY) | (reading->job & JOB_NUMBER) << 1 | 1;
        return (uint32_t)member == job ? (int32_t)(member >> 32) : REPORT_NONE;
    }
    if (!opal_size_as(&reading->open_mpi->opal, member, "ompi_proc_t")
        || (uint32_t)int_at(reading->session, member + PROCESS_JOB) != reading->job)
        return REPORT_NONE;
    return int_at(reading->session, member + PROCESS_RANK);
}

static mpi_group_t read_members(struct reading *reading, ompd_addr_t group)
{
    struct report *report = reading->open_mpi->report;
    int32_t count = int_at(reading->session, group + GROUP_SIZE);
    if (count < 1 || count > report->mpi->size || reading->members + (size_t)count > MAX_MEMBERS)
        return (mpi_group_t){0};
    reading->members += (size_t)count;
    uint64_t *members = allocate((size_t)count, sizeof *members);
    mpi_group_t ranks = {0};
    bool known = session_read(reading->session, word_at(reading->session, group + GROUP_MEMBERS),
                              WORD, (size_t)count, members);
    for (int32_t i = 0; known && i < count; i++) {
        int32_t rank = rank_of_member(reading, members[i]);
        known = rank >= 0 && rank < report->mpi->size;
        if (known)
            mpi_group_append(&report->arena, &ranks, rank);
    }
    free(members);
    return known ? ranks : (mpi_group_t){0};
}

static mpi_group_t *keep_group(struct reading *reading, ompd_addr_t group, mpi_group_t ranks)
{
    mpi_group_t *kept = arena_duplicate(&reading->open_mpi->report->arena, &ranks, 1, sizeof ranks);
    map_put(&reading->groups, group, kept);
    return kept;
}

/* Duplicates of a communicator share its group. */
static mpi_group_t group_at(struct reading *reading, ompd_addr_t group)
{
    const mpi_group_t *known = map_get(&reading->groups, group);
    return known ? *known : *keep_group(reading, group, read_members(reading, group));
}

static int64_t read_context(const struct reading *reading, ompd_addr_t address)
{
    if (!reading->release->context_is_extended)
        return (uint32_t)int_at(reading->session, address);
    uint64_t base = word_at(reading->session, address);
    uint64_t number = word_at(reading->session, address + WORD);
    return (int64_t)((base ? hash_number(base, number) : number) & COMM_CONTEXT_MASK);
}

static const char *read_name(const struct reading *reading, ompd_addr_t address)
{
    char name[NAME_SIZE];
    if (!reading->release->name_is_inline)
        address = word_at(reading->session, address);
    return string_at(reading->session, address, name, sizeof name) && name[0]
               ? report_copy(reading->open_mpi->report, name)
               : NULL;
}

/* False if it is damaged, or is being taken apart. */
static bool add_communicator(struct reading *reading, ompd_addr_t handle)
{
    const struct session *session = reading->session;
    const struct release *release = reading->release;
    struct open_mpi *open_mpi = reading->open_mpi;
    struct report *report = open_mpi->report;
    ompd_addr_t rest = handle + reading->rest;
    if (!opal_size_as(&open_mpi->opal, handle, "ompi_communicator_t"))
        return false;
    int32_t flags = int_at(session, rest + release->flags);
    /* While the ranks agree on a new one's slot, that holds its parent, or MPI_COMM_NULL. */
    if (!(flags & FLAG_HAS_PML) || map_get(&open_mpi->index_by_handle, handle))
        return true;
    ompd_addr_t local = word_at(session, handle + reading->group);
    ompd_addr_t remote = word_at(session, handle + reading->group + WORD);
    int32_t local_rank = int_at(session, rest + release->rank);
    if (!opal_size_as(&open_mpi->opal, local, "ompi_group_t")
        || !opal_size_as(&open_mpi->opal, remote, "ompi_group_t")
        || int_at(session, local + GROUP_RANK) != local_rank)
        return false;

    struct mpi_communicator communicator = mpi_unknown_communicator();
    communicator.handle = handle;
    communicator.context = read_context(reading, rest + release->context);
    communicator.kind = handle == reading->world  ? COMM_WORLD
                        : handle == reading->self ? COMM_SELF
                        : flags & FLAG_INTER      ? COMM_INTER
                                                  : COMM_INTRA;
    communicator.name = flags & FLAG_NAMED ? read_name(reading, rest) : NULL;
    communicator.members = group_at(reading, local);
    if (communicator.members.count
        && mpi_group_rank(&communicator.members, local_rank) != report->mpi->rank)
        return false;
    if (flags & FLAG_INTER)
        communicator.remote_members = group_at(reading, remote);
    map_put_index(&open_mpi->index_by_handle, handle,
                  LIST_ADD(&report->arena, report->mpi->communicators, communicator));
    int32_t assertions = int_at(session, rest + release->flags + sizeof flags);
    VECTOR_ADD(open_mpi->communicators,
               (struct open_mpi_communicator){
                   .matching = reading->matching ? word_at(session, handle + reading->matching) : 0,
                   .unordered = assertions & ASSERTS_OVERTAKING});
    return true;
}

/* Options of configure move some members, so those are found by their classes.  The rest of the
   layout must give this process the same rank in three places. */
static bool learn_from_world(struct reading *reading)
{
    const struct session *session = reading->session;
    struct opal *opal = &reading->open_mpi->opal;
    struct report *report = reading->open_mpi->report;
    ompd_addr_t world = reading->world;
    uint64_t size = opal_size_as(opal, world, "ompi_communicator_t");
    reading->rest = COMMUNICATOR_MUTEX + opal->mutex_size;
    reading->group = opal_find_member(opal, world, reading->rest, size, "ompi_group_t");
    if (!reading->group || !opal_size_as(opal, world + COMMUNICATOR_MUTEX, "opal_mutex_t"))
        return false;
    ompd_addr_t group = word_at(session, world + reading->group);
    int32_t rank = int_at(session, group + GROUP_RANK);
    int32_t count = int_at(session, group + GROUP_SIZE);
    if (rank < 0 || rank >= count)
        return false;
    ompd_addr_t own =
        word_at(session, word_at(session, group + GROUP_MEMBERS) + (uint64_t)rank * WORD);
    reading->job = (uint32_t)int_at(session, own + PROCESS_JOB);
    if (rank_of_member(reading, own) != rank
        || int_at(session, world + reading->rest + reading->release->rank) != rank
        || read_context(reading, world + reading->rest + reading->release->context) != 0)
        return false;

    report->mpi->rank = rank;
    report->mpi->size = count;
    keep_group(reading, group, mpi_group_of_all(&report->arena, count));
    reading->matching = opal_find_member(opal, world, reading->group, size, "mca_pml_ob1_comm_t");
    if (reading->matching)
        reading->open_mpi->collectives =
            word_at(session, world + reading->matching + reading->release->matching_to_collectives);
    return true;
}

static void read_communicators(struct open_mpi *open_mpi, const struct release *release)
{
    const struct session *session = open_mpi->opal.session;
    struct reading reading = {.open_mpi = open_mpi, .session = session, .release = release};
    addresses_t handles = {0};
    /* Its first slots are a surer way to the predefined ones than their symbols, of which the
       program may have copies. */
    ompd_addr_t array = symbol_in(session, session->mpi_library, "ompi_mpi_communicators");
    if (opal_read_array(&open_mpi->opal, array, MAX_COMMUNICATORS, &handles) && handles.count > 1) {
        reading.world = handles.items[0];
        reading.self = handles.items[1];
        if (learn_from_world(&reading) && add_communicator(&reading, reading.world)
            && open_mpi->communicators.count) {
            open_mpi->report->mpi->has_communicators = open_mpi->all_communicators = true;
            FOR_EACH (handle, handles)
                open_mpi->all_communicators &= add_communicator(&reading, *handle);
        }
    }
    free(handles.items);
    map_clear(&reading.groups, NULL);
}

void open_mpi_read(struct open_mpi *open_mpi, const struct session *session, struct report *report)
{
    *open_mpi = (struct open_mpi){.opal = {.session = session}, .report = report};
    read_version(open_mpi);
    read_state(session, report->mpi);
    bool is_set_up = report->mpi->phase == PHASE_ACTIVE || report->mpi->phase == PHASE_FINALIZING;
    for (size_t i = 0; i < COUNT_OF(releases); i++)
        if (is_set_up && session->pointer_size == WORD && releases[i].major == open_mpi->major)
            read_communicators(open_mpi, &releases[i]);
}

void open_mpi_release(struct open_mpi *open_mpi)
{
    opal_release(&open_mpi->opal);
    free(open_mpi->communicators.items);
    map_clear(&open_mpi->index_by_handle, NULL);
}
