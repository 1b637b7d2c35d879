/* SPDX-License-Identifier: MIT */
#include "communicators.h"

#include <errno.h>

#include "util/hash.h"

enum { FIRST_CHANNELS = 8, MAX_MEMBERSHIPS = 512 };

/* A library may compare each member with each rank of the job to translate them. */
#define MAX_TRANSLATION_STEPS ((int64_t)RECORDS_MAX_LISTED * RECORDS_MAX_LISTED)

static uint32_t communicator_count;

/* ---- Channels ---- */

static struct channel_record *new_channels(uint32_t capacity)
{
    struct channel_record *channels = take_block(capacity * sizeof *channels);
    return channels ? memset(channels, 0, capacity * sizeof *channels) : NULL;
}

/* Makes room for two more, in a table that stays at most half full. */
static bool reserve_channels(struct communicator_record *communicator)
{
    struct channel_record *old = communicator->channels;
    uint32_t capacity = communicator->channel_capacity;
    if (communicator->channel_count + 2 <= capacity / 2)
        return true;
    struct channel_record *grown =
        capacity <= RECORDS_MAX_CHANNELS ? new_channels(2 * capacity) : NULL;
    if (!grown)
        return false;
    communicator->channels = grown;
    communicator->channel_capacity = 2 * capacity;
    for (uint32_t i = 0; i < capacity; i++)
        if (old[i].is_used)
            *channel_slot(communicator, old[i].peer, old[i].tag) = old[i];
    give_block(old, capacity * sizeof *old);
    return true;
}

static struct channel_record *open_channel(struct communicator_record *communicator, int32_t peer,
                                           int32_t tag)
{
    struct channel_record *channel = channel_slot(communicator, peer, tag);
    if (!channel->is_used) {
        *channel = (struct channel_record){.peer = peer, .tag = tag, .is_used = true};
        communicator->channel_count++;
    }
    return channel;
}

/* A program may use a new tag in each step, so only a peer's first tags are counted apart. */
struct channel_record *channel_add(struct communicator_record *communicator, int32_t peer,
                                   int32_t tag)
{
    static struct channel_record discarded;
    struct channel_record *others = channel_slot(communicator, peer, RECORD_NONE);
    if (others->tags == RECORDS_MAX_TAGS)
        return others;
    if (!reserve_channels(communicator)) {
        doubt(DOUBT_FULL);
        return &discarded;
    }
    open_channel(communicator, peer, RECORD_NONE)->tags++;
    return open_channel(communicator, peer, tag);
}

/* ---- Groups ---- */

static void release_group(const struct group_record *group)
{
    if (group->ranks)
        give_block(group->ranks, (size_t)group->size * sizeof *group->ranks);
}

/* During an update. */
static struct group_record group_from(const int32_t *ranks, int32_t size)
{
    struct group_record group = {
        .size = size, .first = ranks[0], .stride = size > 1 ? ranks[1] - ranks[0] : 1};
    bool is_regular = true;
    for (int32_t i = 0; i < size; i++) {
        if (ranks[i] < 0) /* a process of another job */
            return (struct group_record){0};
        is_regular &= ranks[i] == group.first + (int64_t)i * group.stride;
    }
    if (is_regular)
        return group;
    group.ranks = take_block((size_t)size * sizeof *ranks);
    if (!group.ranks)
        return (struct group_record){0};
    memcpy(group.ranks, ranks, (size_t)size * sizeof *ranks);
    return group;
}

static struct group_record copy_group(const struct group_record *group)
{
    return group->ranks ? group_from(group->ranks, group->size) : *group;
}

static uint64_t hash_group(const struct group_record *group)
{
    uint64_t hash = 0;
    for (int32_t i = 0; i < group->size; i++)
        hash = hash_number(hash, group->ranks ? group->ranks[i] : group->first + i * group->stride);
    return hash;
}

static struct group_record translate_group(word group, word world)
{
    struct group_record members = {0};
    int size = 0;
    if (library.ask.group_size(group, &size) != 0 || size <= 0
        || (int64_t)size * records.size > MAX_TRANSLATION_STEPS)
        return members;
    size_t room = 2 * (size_t)size * sizeof(int);
    begin_update();
    int *local = take_block(room);
    end_update();
    if (!local)
        return members;
    for (int i = 0; i < size; i++)
        local[i] = i;
    int error = library.ask.group_translate_ranks(group, size, local, world, local + size);
    begin_update();
    if (!error)
        members = group_from(local + size, size);
    give_block(local, room);
    end_update();
    return members;
}

static struct group_record ask_members(int (*ask)(word communicator, void *group), uint64_t handle)
{
    struct group_record members = {0};
    word group = 0; /* MPICH sets the half that comes first */
    word world = 0;
    if (records.phase != RECORD_ACTIVE || library.ask.comm_group(library.world, &world) != 0)
        return members;
    if (ask(handle, &group) == 0) {
        members = translate_group(group, world);
        library.ask.group_free(&group);
    }
    library.ask.group_free(&world);
    return members;
}

/* ---- The table ---- */

static struct communicator_record **bucket_for(uint64_t handle)
{
    return &communicator_buckets[bucket_of(handle, COMMUNICATOR_BUCKET_BITS)];
}

void communicator_forget(struct communicator_record *communicator)
{
    struct communicator_record **link = bucket_for(communicator->handle);
    while (*link != communicator)
        link = &(*link)->next;
    *link = communicator->next;
    release_group(&communicator->members);
    release_group(&communicator->remote_members);
    give_block(communicator->channels,
               communicator->channel_capacity * sizeof *communicator->channels);
    give_block(communicator, sizeof *communicator);
    communicator_count--;
}

/* The library may have freed one of its own, and given the handle out again. */
static void retire(uint64_t handle)
{
    for (struct communicator_record *old = *bucket_for(handle); old; old = old->next) {
        if (old->handle == handle && !old->is_freed) {
            old->is_freed = true;
            old->users++;
            communicator_release(old);
            return;
        }
    }
}

static struct communicator_record *add(const struct communicator_record *facts)
{
    retire(facts->handle);
    struct channel_record *channels =
        communicator_count < RECORDS_MAX_COMMUNICATORS ? new_channels(FIRST_CHANNELS) : NULL;
    struct communicator_record *record = channels ? take_block(sizeof *record) : NULL;
    if (!record) {
        release_group(&facts->members);
        release_group(&facts->remote_members);
        doubt(DOUBT_FULL);
        return NULL;
    }
    *record = *facts;
    record->channels = channels;
    record->channel_capacity = FIRST_CHANNELS;
    record->next = *bucket_for(facts->handle);
    *bucket_for(facts->handle) = record;
    communicator_count++;
    return record;
}

/* The library is not asked about it: the handle may be the program's mistake. */
struct communicator_record *communicator_add_foreign(uint64_t handle)
{
    return add(&(struct communicator_record){.handle = handle, .kind = RECORD_FOREIGN});
}

/* ---- New communicators ---- */

static uint32_t ask_thread_level(void)
{
    static const int usual[THREAD_LEVEL_MULTIPLE] = {0, 1, 2, 3};
    static const int standard[THREAD_LEVEL_MULTIPLE] = {0, 1024, 2048, 4096};
    int provided = -1;
    library.ask.query_thread(&provided);
    for (uint32_t level = 1; level <= THREAD_LEVEL_MULTIPLE; level++)
        if (provided == (library.abi_id == ABI_STANDARD ? standard : usual)[level - 1])
            return level;
    return 0;
}

static void add_built_in(uint64_t handle, enum record_communicator_kind kind, int first, int size)
{
    add(&(struct communicator_record){.handle = handle,
                                      .kind = kind,
                                      .context = kind,
                                      .members = {.size = size, .first = first, .stride = 1}});
}

void communicators_start(void)
{
    int has_started = 0;
    int has_ended = 0;
    int rank;
    int size;
    if (library.ask.initialized(&has_started) != 0 || !has_started
        || library.ask.finalized(&has_ended) != 0 || has_ended
        || library.ask.comm_rank(library.world, &rank) != 0
        || library.ask.comm_size(library.world, &size) != 0)
        return;
    uint32_t level = ask_thread_level();
    begin_update();
    if (!records.size) {
        add_built_in(library.world, RECORD_WORLD, 0, size);
        add_built_in(library.self, RECORD_SELF, rank, 1);
        records.rank = rank;
        records.size = size;
        records.phase = RECORD_ACTIVE;
        records.thread_level = level;
    }
    end_update();
}

static struct communicator_record ask_about(uint64_t handle)
{
    int saved_errno = errno;
    int is_inter = 0;
    library.ask.comm_test_inter(handle, &is_inter);
    struct communicator_record facts = {.handle = handle,
                                        .kind = is_inter ? RECORD_INTER : RECORD_INTRA,
                                        .members = ask_members(library.ask.comm_group, handle)};
    if (is_inter)
        facts.remote_members = ask_members(library.ask.comm_remote_group, handle);
    errno = saved_errno;
    return facts;
}

/* MPI_Comm_idup's may not be used yet, so nothing is asked about a copy. */
void communicator_derive(const struct operation_record *made_by, uint64_t handle, bool is_copy)
{
    const struct communicator_record *parent = made_by->communicator;
    struct communicator_record facts = {.handle = handle, .kind = parent->kind};
    if (!is_copy)
        facts = ask_about(handle);
    else if (parent->kind == RECORD_WORLD || parent->kind == RECORD_SELF)
        facts.kind = RECORD_INTRA;
    facts.context = parent->context ? hash_number(parent->context, made_by->sequence) : 0;
    begin_update();
    if (is_copy) {
        facts.members = copy_group(&parent->members);
        facts.remote_members = copy_group(&parent->remote_members);
    }
    add(&facts);
    end_update();
}

/* All its members have made as many before with the same members and tag.  0 if that is lost. */
static uint64_t next_context(uint64_t membership)
{
    static struct {
        uint64_t membership;
        uint64_t count;
    } made[MAX_MEMBERSHIPS];
    for (size_t i = 0; i < MAX_MEMBERSHIPS; i++) {
        if (!made[i].count || made[i].membership == membership) {
            made[i].membership = membership;
            return hash_number(membership, ++made[i].count);
        }
    }
    return 0;
}

void communicator_gather(uint64_t handle, int tag)
{
    struct communicator_record facts = ask_about(handle);
    /* A sum, since each side of an intercommunicator has the two groups the other way round. */
    uint64_t membership =
        hash_number(hash_group(&facts.members) + hash_group(&facts.remote_members), (uint32_t)tag);
    begin_update();
    if (facts.members.size && (facts.kind != RECORD_INTER || facts.remote_members.size))
        facts.context = next_context(membership);
    add(&facts);
    end_update();
}
