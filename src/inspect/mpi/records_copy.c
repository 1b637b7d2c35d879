/* SPDX-License-Identifier: MIT */
#include "records_copy.h"

#include <string.h>

#include "memory.h"
#include "util/text.h"

enum {
    MAX_RECORD_SIZE = 4096,
    MAX_CALL_NAMES = 4096,
    MAX_BUCKETS = 1 << 16,
    MAX_COPIED_BYTES = 32 << 20,
    MAX_SEARCHED_BYTES = 1 << 20,
    /* In a link_map of glibc. */
    LINK_MAP_DYNAMIC = 2,
    LINK_MAP_NEXT = 3
};

enum record_type {
#define RECORD(type) TYPE_##type,
#define FIELD(type, member)
#include "agent/mpi/fields.def"
};

/* Where this release has each field.  The target's table lists its own places in the same order. */
static const struct field {
    enum record_type type;
    bool is_whole; /* the line of the record itself */
    uint16_t offset;
    uint16_t size;
} fields[] = {
#define RECORD(type) {TYPE_##type, true, 0, sizeof(struct type)},
#define FIELD(type, member)                                                                        \
    {TYPE_##type, false, offsetof(struct type, member), sizeof(((struct type *)NULL)->member)},
#include "agent/mpi/fields.def"
};

/* ---- The layout ---- */

static size_t size_in_target(const struct records_copy *copy, enum record_type type)
{
    size_t i = 0;
    while (fields[i].type != type || !fields[i].is_whole)
        i++;
    return copy->descriptor.head.fields[i].size;
}

/* The target's preload may be older or newer. */
static size_t shared_field_count(const struct records_copy *copy)
{
    return MIN(COUNT_OF(fields), copy->descriptor.head.field_count);
}

static bool is_layout_usable(const struct records_copy *copy)
{
    const struct records_head *head = &copy->descriptor.head;
    if (head->version != RECORDS_VERSION || head->field_count < RECORDS_MIN_FIELDS)
        return false;
    for (size_t i = 0; i < shared_field_count(copy); i++) {
        struct field_place place = head->fields[i];
        if (fields[i].is_whole
                ? place.size == 0 || place.size > MAX_RECORD_SIZE
                : place.size != fields[i].size
                      || (size_t)place.offset + place.size > size_in_target(copy, fields[i].type))
            return false;
    }
    return true;
}

static bool read_bytes(struct records_copy *copy, ompd_addr_t address, size_t size, void *bytes)
{
    if (size > copy->budget)
        return false;
    copy->budget -= size;
    return size == 0 || ASK_HOST(copy->session, read_memory, address, size, bytes);
}

/* The caller frees it.  NULL if it cannot be read. */
static void *read_array(struct records_copy *copy, ompd_addr_t address, size_t count, size_t size)
{
    void *items = count * size <= copy->budget ? allocate(count + 1, size) : NULL;
    if (items && read_bytes(copy, address, count * size, items))
        return items;
    free(items);
    return NULL;
}

/* Sets the members that fields.def lists. */
static void convert(const struct records_copy *copy, enum record_type type, const char *bytes,
                    void *record)
{
    for (size_t i = 0; i < shared_field_count(copy); i++)
        if (fields[i].type == type && !fields[i].is_whole)
            memcpy((char *)record + fields[i].offset,
                   bytes + copy->descriptor.head.fields[i].offset, fields[i].size);
}

static bool read_record(struct records_copy *copy, enum record_type type, ompd_addr_t address,
                        void *record)
{
    char bytes[MAX_RECORD_SIZE];
    if (!read_bytes(copy, address, size_in_target(copy, type), bytes))
        return false;
    convert(copy, type, bytes, record);
    return true;
}

ompd_addr_t records_counter_address(const struct records_copy *copy)
{
    size_t i = 0;
    while (fields[i].type != TYPE_records_descriptor
           || fields[i].offset != offsetof(struct records_descriptor, calls))
        i++;
    return copy->address + copy->descriptor.head.fields[i].offset;
}

/* ---- The descriptor and the threads ---- */

/* Finds the descriptor by its symbol or, if the preload's file is gone, by its magic number. */
static ompd_addr_t locate(const struct session *session)
{
    FOR_EACH (file, session->files) {
        if (!starts_with(path_base(file->path), "gompd-mpi.so"))
            continue;
        ompd_addr_t address = symbol_in(session, file, "gompd_mpi");
        if (address)
            return address;
        ompd_addr_t end = MIN(file->end, file->start + MAX_SEARCHED_BYTES);
        for (address = file->start; address < end; address += RECORDS_ALIGNMENT)
            if (word_at(session, address) == RECORDS_MAGIC)
                return address;
    }
    return 0;
}

static bool read_threads(struct records_copy *copy)
{
    size_t count = copy->descriptor.thread_count;
    size_t size = size_in_target(copy, TYPE_thread_record);
    char *bytes = count <= RECORDS_MAX_THREADS
                      ? read_array(copy, copy->descriptor.threads, count, size)
                      : NULL;
    if (!bytes)
        return false;
    for (size_t i = 0; i < count; i++) {
        struct recorded_thread thread = {0};
        convert(copy, TYPE_thread_record, bytes + i * size, &thread.record);
        if (thread.record.operation.call)
            VECTOR_ADD(copy->threads, thread);
    }
    free(bytes);
    return true;
}

static bool read_call_names(struct records_copy *copy)
{
    const struct records_descriptor *descriptor = &copy->descriptor;
    if (descriptor->call_count <= MAX_CALL_NAMES)
        copy->call_names = read_array(copy, descriptor->call_names, descriptor->call_count,
                                      RECORDS_CALL_NAME_SIZE);
    return copy->call_names;
}

const char *records_call_name(const struct records_copy *copy, uint32_t call)
{
    const char *name = call < copy->descriptor.call_count ? copy->call_names[call] : "";
    return name[0] && memchr(name, '\0', RECORDS_CALL_NAME_SIZE) ? name : NULL;
}

/* Only 64-bit little-endian programs are recorded, so a reader of that kind needs no swapping. */
enum records_outcome records_copy_begin(struct records_copy *copy, const struct session *session)
{
    ompd_addr_t address = locate(session);
    *copy =
        (struct records_copy){.session = session, .address = address, .budget = MAX_COPIED_BYTES};
    struct records_descriptor *descriptor = &copy->descriptor;
    if (!address || session->pointer_size != WORD
        || !read_bytes(copy, address, sizeof descriptor->head, &descriptor->head)
        || descriptor->head.magic != RECORDS_MAGIC)
        return RECORDS_ABSENT;
    if (!is_layout_usable(copy) || !read_record(copy, TYPE_records_descriptor, address, descriptor))
        return RECORDS_UNREADABLE;
    if (!descriptor->handle_size)
        return RECORDS_ABSENT;
    descriptor->abi[sizeof descriptor->abi - 1] = '\0';
    bool is_sane = (descriptor->handle_size == sizeof(uint32_t) || descriptor->handle_size == WORD)
                   && descriptor->size >= 0 && descriptor->rank >= 0
                   && descriptor->rank < MAX(descriptor->size, 1);
    return is_sane && read_threads(copy) && read_call_names(copy) ? RECORDS_READ
                                                                  : RECORDS_UNREADABLE;
}

/* ---- The rest ---- */

static bool read_awaited(struct records_copy *copy, struct recorded_thread *thread)
{
    size_t count = thread->record.awaited_count;
    size_t size = copy->descriptor.handle_size;
    char *handles =
        count <= RECORDS_MAX_AWAITED ? read_array(copy, thread->record.awaited, count, size) : NULL;
    if (!handles)
        return false;
    for (size_t i = 0; i < count; i++)
        VECTOR_ADD(thread->awaited, decode_unsigned(handles + i * size, size, false));
    free(handles);
    return true;
}

static bool read_group(struct records_copy *copy, const struct group_record *record,
                       mpi_group_t *group)
{
    int32_t size = copy->descriptor.size;
    if (record->size <= 0 || record->size > size)
        return record->size == 0;
    if (!record->ranks) {
        int64_t last = record->first + (int64_t)(record->size - 1) * record->stride;
        LIST_ADD(&copy->arena, *group,
                 (struct mpi_run){record->first, record->size, record->stride});
        return record->stride && record->first >= 0 && record->first < size && last >= 0
               && last < size;
    }
    if (record->size > RECORDS_MAX_LISTED)
        return false;
    int32_t *ranks = read_array(copy, record->ranks, (size_t)record->size, sizeof *ranks);
    int32_t count = 0;
    while (ranks && count < record->size && ranks[count] >= 0 && ranks[count] < size)
        mpi_group_append(&copy->arena, group, ranks[count++]);
    free(ranks);
    return count == record->size;
}

static bool read_channels(struct records_copy *copy, struct recorded_communicator *communicator)
{
    size_t count = communicator->record.channel_capacity;
    size_t size = size_in_target(copy, TYPE_channel_record);
    char *bytes = read_array(copy, communicator->record.channels, count, size);
    if (!bytes)
        return false;
    for (size_t i = 0; i < count; i++) {
        struct channel_record channel = {0};
        convert(copy, TYPE_channel_record, bytes + i * size, &channel);
        if (channel.is_used)
            VECTOR_ADD(communicator->channels, channel);
    }
    free(bytes);
    return true;
}

/* Each of these reads the record at `*address`, and steps that to the next in its bucket. */

static bool read_communicator(struct records_copy *copy, ompd_addr_t *address)
{
    size_t index = VECTOR_ADD(copy->communicators, (struct recorded_communicator){0});
    struct recorded_communicator *communicator = &copy->communicators.items[index];
    struct communicator_record *record = &communicator->record;
    communicator->address = *address;
    if (index == RECORDS_MAX_COMMUNICATORS
        || !read_record(copy, TYPE_communicator_record, *address, record))
        return false;
    *address = record->next;
    record->name[sizeof record->name - 1] = '\0';
    return read_group(copy, &record->members, &communicator->members)
           && read_group(copy, &record->remote_members, &communicator->remote_members)
           && read_channels(copy, communicator);
}

static bool read_request(struct records_copy *copy, ompd_addr_t *address)
{
    struct request_record request = {0};
    if (copy->requests.count == RECORDS_MAX_REQUESTS
        || !read_record(copy, TYPE_request_record, *address, &request))
        return false;
    *address = request.next;
    VECTOR_ADD(copy->requests, request);
    return true;
}

static bool read_table(struct records_copy *copy, ompd_addr_t address, size_t count,
                       bool (*read_next)(struct records_copy *copy, ompd_addr_t *address))
{
    ompd_addr_t *buckets = count <= MAX_BUCKETS ? read_array(copy, address, count, WORD) : NULL;
    bool is_whole = buckets;
    for (size_t i = 0; is_whole && i < count; i++)
        while (is_whole && buckets[i])
            is_whole = read_next(copy, &buckets[i]);
    free(buckets);
    return is_whole;
}

/* The loader appends to its list, and the preload looks at all files whenever it learns of one. */
static bool is_last_file_seen(struct records_copy *copy)
{
    const struct records_descriptor *descriptor = &copy->descriptor;
    uint64_t link[LINK_MAP_NEXT + 1] = {[LINK_MAP_NEXT] = descriptor->link_map};
    for (size_t count = 0; link[LINK_MAP_NEXT]; count++)
        if (count == RECORDS_MAX_FILES || !read_bytes(copy, link[LINK_MAP_NEXT], sizeof link, link))
            return false;
    size_t count = MIN(descriptor->file_count, RECORDS_MAX_FILES);
    uint64_t *files = read_array(copy, descriptor->files, count, WORD);
    bool is_seen = false;
    for (size_t i = 0; files && i < count; i++)
        is_seen |= files[i] == link[LINK_MAP_DYNAMIC];
    free(files);
    return is_seen;
}

bool records_copy_rest(struct records_copy *copy)
{
    const struct records_descriptor *descriptor = &copy->descriptor;
    if (descriptor->updates % 2)
        return false;
    copy->has_unseen_file = !is_last_file_seen(copy);
    FOR_EACH (thread, copy->threads)
        if (!read_awaited(copy, thread))
            return false;
    if (!read_table(copy, descriptor->communicator_buckets, descriptor->communicator_bucket_count,
                    read_communicator))
        return false;
    VECTOR_SORT(copy->communicators);
    if (!read_table(copy, descriptor->request_buckets, descriptor->request_bucket_count,
                    read_request))
        return false;
    VECTOR_SORT(copy->requests);
    return true;
}

void records_copy_free(struct records_copy *copy)
{
    FOR_EACH (thread, copy->threads)
        free(thread->awaited.items);
    FOR_EACH (communicator, copy->communicators)
        free(communicator->channels.items);
    free(copy->threads.items);
    free(copy->communicators.items);
    free(copy->requests.items);
    free(copy->call_names);
    arena_release(&copy->arena);
}
