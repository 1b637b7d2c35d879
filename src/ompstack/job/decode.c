/* SPDX-License-Identifier: MIT */
#include "decode.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "inspect/render/fold.h"
#include "inspect/render/keys.h"

#define MAX_LISTS 8

/* The ids that the items of one of the process's lists have in the file. */
struct ids {
    const struct key *list;
    struct numbers ids;
};

struct decoder {
    struct stream *stream;
    report_process_t *process;
    /* A million tasks name a few places, so each text and frame is kept once. */
    void *texts;
    void *frames;
    struct ids lists[MAX_LISTS];
    size_t list_count;
};

static void decode_members(struct decoder *decoder, const struct key_shape *shape,
                           const json_t *object, void *item);

static void reject(struct decoder *decoder, const struct key *key, const char *wanted)
{
    stream_reject(decoder->stream, "\"%s\" should be %s", key->name, wanted);
}

static void store_pointer(void *member, const void *pointer)
{
    memcpy(member, &pointer, sizeof pointer);
}

static void store_count(const struct key *key, void *item, size_t count)
{
    *(size_t *)((char *)item + key->companion) = count;
}

static void store_number(const struct key *key, void *item, int64_t number)
{
    void *member = (char *)item + key->offset;
    if (key->size == sizeof(int64_t))
        *(int64_t *)member = number;
    else if (key->size == sizeof(int32_t))
        *(int32_t *)member = (int32_t)number;
    else
        *(uint8_t *)member = (uint8_t)number;
}

static int compare_texts(const void *left, const void *right)
{
    return strcmp(left, right);
}

/* Frames are zeroed before they are filled, and their texts are kept once. */
static int compare_frames(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(report_frame_t));
}

static const void *keep_once(struct decoder *decoder, void **tree, const void *item, size_t size,
                             int (*compare)(const void *, const void *))
{
    void **node = tsearch(item, tree, compare);
    if (node && *node != item)
        return *node;
    void *copy = node ? report_alloc(decoder->process, 1, size) : NULL;
    if (copy)
        return *node = memcpy(copy, item, size);
    tdelete(item, tree, compare);
    stream_fail_for_memory(decoder->stream);
    return NULL;
}

static const char *keep_text(struct decoder *decoder, const char *text)
{
    return keep_once(decoder, &decoder->texts, text, strlen(text) + 1, compare_texts);
}

static const char *decode_text(struct decoder *decoder, const struct key *key, const json_t *value)
{
    if (json_is_string(value))
        return keep_text(decoder, json_string_value(value));
    reject(decoder, key, "a string");
    return NULL;
}

static int64_t decode_count(struct decoder *decoder, const struct key *key, const json_t *value,
                            int64_t highest)
{
    json_int_t number = json_integer_value(value);
    if (json_is_integer(value) && number >= 0 && number <= highest)
        return number;
    reject(decoder, key, "a whole number that is neither negative nor huge");
    return 0;
}

/* Hexadecimal for an address; decimal for a bound that the stream has put in quotes. */
static int64_t decode_bits(struct decoder *decoder, const struct key *key, const json_t *value)
{
    bool address = key->type == KEY_ADDRESS;
    if (!address && json_is_integer(value))
        return json_integer_value(value);
    const char *text = json_is_string(value) ? json_string_value(value) : "";
    char *end = NULL;
    errno = 0;
    uint64_t bits = strtoull(text, &end, address ? 16 : 10);
    if (errno || end == text || *end || text[0] == '-')
        reject(decoder, key, address ? "an address such as \"0x4010\"" : "a whole number");
    return (int64_t)bits;
}

static int64_t decode_time(struct decoder *decoder, const struct key *key, const json_t *value)
{
    struct tm parts = {0};
    const char *end =
        json_is_string(value) ? strptime(json_string_value(value), KEYS_TIME_FORMAT, &parts) : NULL;
    if (end && !*end)
        return timegm(&parts);
    reject(decoder, key, "a time such as \"2030-01-31T12:00:00Z\"");
    return REPORT_NONE;
}

static int64_t decode_choice(struct decoder *decoder, const struct key *key, const json_t *value)
{
    if (!json_is_string(value)) {
        reject(decoder, key, "a string");
        return key->choices->other;
    }
    for (unsigned i = 0; i < key->choices->count; i++) {
        const char *name = key->choices->name(i);
        if (name && strcmp(name, json_string_value(value)) == 0)
            return i;
    }
    return key->choices->other;
}

static void decode_icvs(struct decoder *decoder, const struct key *key, const json_t *object,
                        report_icvs_t *icvs)
{
    if (!json_is_object(object))
        reject(decoder, key, "an object");
    icvs->items = report_alloc(decoder->process, json_object_size(object), sizeof *icvs->items);
    icvs->count = 0;
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach((json_t *)object, name, value)
    {
        report_icv_t icv = {.name = keep_text(decoder, name),
                            .is_number = json_is_integer(value),
                            .number = json_integer_value(value)};
        if (!icv.is_number && !json_is_null(value))
            icv.text = decode_text(decoder, key, value);
        if (icvs->items)
            icvs->items[icvs->count++] = icv;
    }
}

static const report_frame_t *decode_frame(struct decoder *decoder, const struct key *key,
                                          const json_t *object)
{
    report_frame_t frame;
    memset(&frame, 0, sizeof frame);
    if (!json_is_object(object))
        reject(decoder, key, "made of frames");
    decode_members(decoder, key->type == KEY_BODY ? key->shape : &keys_frame, object, &frame);
    if (key->type == KEY_BODY && !frame.pc && !frame.owner && !frame.function && !frame.file)
        return NULL;
    return keep_once(decoder, &decoder->frames, &frame, sizeof frame, compare_frames);
}

static void decode_array(struct decoder *decoder, const struct key *key, const json_t *array,
                         void *item)
{
    if (!json_is_array(array))
        reject(decoder, key, "a list");
    size_t count = json_array_size(array);
    bool of_numbers = key->type == KEY_LWPS || key->type == KEY_CPUS;
    void *items =
        report_alloc(decoder->process, count, of_numbers ? sizeof(uint32_t) : sizeof(void *));
    for (size_t i = 0; items && i < count; i++) {
        const json_t *value = json_array_get(array, i);
        if (key->type == KEY_FRAMES)
            ((const report_frame_t **)items)[i] = decode_frame(decoder, key, value);
        else if (key->type == KEY_STRINGS)
            ((const char **)items)[i] = decode_text(decoder, key, value);
        else if (!json_is_null(value))
            ((uint32_t *)items)[i] = (uint32_t)decode_count(decoder, key, value, UINT32_MAX);
    }
    void *member = (char *)item + key->offset;
    if (key->type == KEY_LWPS) {
        *(report_lwps_t *)member = (report_lwps_t){items, count};
    } else if (key->type == KEY_STRINGS) {
        *(report_strings_t *)member = (report_strings_t){items, count};
    } else {
        store_pointer(member, items);
        store_count(key, item, count);
    }
}

static void decode_object(struct decoder *decoder, const struct key *key, const json_t *object,
                          void *member)
{
    if (!json_is_object(object))
        reject(decoder, key, "an object");
    void *inner = report_alloc(decoder->process, 1, key->shape->size);
    if (inner)
        decode_members(decoder, key->shape, object, inner);
    store_pointer(member, inner);
}

/* `item` is zeroed, which is how the model says "not known" for every other type. */
static void decode_null(const struct key *key, void *item)
{
    if (key->type == KEY_COUNT || key->type == KEY_REFERENCE || key->type == KEY_TIME)
        store_number(key, item, REPORT_NONE);
    else if (key->type == KEY_CHOICE)
        store_number(key, item, key->choices->other);
    else if (key->type == KEY_MILLISECONDS)
        *(double *)((char *)item + key->offset) = REPORT_NONE;
}

static void decode_value(struct decoder *decoder, const struct key *key, const json_t *value,
                         void *item)
{
    void *member = (char *)item + key->offset;
    int64_t highest = key->size == sizeof(int64_t) ? INT64_MAX : INT32_MAX;
    if (!value || json_is_null(value))
        return decode_null(key, item);
    switch (key->type) {
    case KEY_STRING:
    case KEY_OWNER:
        return store_pointer(member, decode_text(decoder, key, value));
    case KEY_BOOL:
        if (!json_is_boolean(value))
            reject(decoder, key, "true or false");
        return store_number(key, item, json_is_true(value));
    case KEY_COUNT:
    case KEY_REFERENCE:
        return store_number(key, item, decode_count(decoder, key, value, highest));
    case KEY_NONZERO:
        return store_number(key, item, decode_count(decoder, key, value, UINT32_MAX));
    case KEY_STEP:
    case KEY_BOUND:
    case KEY_ADDRESS:
        if (key->companion)
            *(bool *)((char *)item + key->companion) = true;
        return store_number(key, item, decode_bits(decoder, key, value));
    case KEY_TIME:
        return store_number(key, item, decode_time(decoder, key, value));
    case KEY_MILLISECONDS:
        if (!json_is_number(value))
            reject(decoder, key, "a number");
        *(double *)member = json_number_value(value);
        return;
    case KEY_CHOICE:
        return store_number(key, item, decode_choice(decoder, key, value));
    case KEY_ICVS:
        return decode_icvs(decoder, key, value, member);
    case KEY_OBJECT:
        return decode_object(decoder, key, value, member);
    case KEY_FRAME:
    case KEY_BODY:
        return store_pointer(member, decode_frame(decoder, key, value));
    case KEY_LWPS:
    case KEY_STRINGS:
    case KEY_CPUS:
    case KEY_FRAMES:
        return decode_array(decoder, key, value, item);
    case KEY_LIST: /* a real one is read from the stream */
        return reject(decoder, key, "a list");
    case KEY_ID:
    case KEY_MPI_CALL:
        return;
    }
}

static void decode_members(struct decoder *decoder, const struct key_shape *shape,
                           const json_t *object, void *item)
{
    for (const struct key *key = shape->keys; key->name; key++)
        decode_value(decoder, key,
                     key->type == KEY_BODY ? object : json_object_get(object, key->name), item);
}

static void note_id(struct decoder *decoder, struct ids *list, const json_t *object)
{
    const struct key *key = list->list->shape->keys;
    struct numbers *ids = &list->ids;
    int64_t id = (int64_t)ids->count;
    if (key->type == KEY_ID)
        id = decode_count(decoder, key, json_object_get(object, key->name), INT32_MAX);
    if (ids->count > 0 && id <= ids->items[ids->count - 1])
        reject(decoder, list->list, "in the order of their ids");
    if (!numbers_append(ids, id))
        stream_fail_for_memory(decoder->stream);
}

static void decode_list(struct decoder *decoder, const struct key *key)
{
    struct stream *stream = decoder->stream;
    for (size_t i = 0; i < decoder->list_count; i++)
        if (decoder->lists[i].list == key)
            return reject(decoder, key, "there only once");
    struct ids *list = &decoder->lists[decoder->list_count++];
    list->list = key;

    size_t size = key->shape->size;
    char *items = NULL;
    size_t count = 0;
    size_t capacity = 0;
    for (struct stream_level level = stream_enter(stream, '['); stream_next(stream, &level);) {
        json_t *object = stream_value(stream);
        void *item = NULL;
        if (!json_is_object(object)) {
            reject(decoder, key, "a list of objects");
        } else if ((item = vector_add(&items, &count, &capacity, size))) {
            decode_members(decoder, key->shape, object, item);
            note_id(decoder, list, object);
        } else {
            stream_fail_for_memory(stream);
        }

        json_decref(object);
    }
    void *kept = count ? report_alloc(decoder->process, count, size) : NULL;
    if (kept)
        store_pointer((char *)decoder->process + key->offset, memcpy(kept, items, count * size));
    store_count(key, decoder->process, kept ? count : 0);
    free(items);
}

static report_index_t index_of(const struct decoder *decoder, const struct key_shape *shape,
                               int64_t id)
{
    for (size_t i = 0; i < decoder->list_count; i++) {
        const struct numbers *ids = &decoder->lists[i].ids;
        if (decoder->lists[i].list->shape != shape || ids->count == 0)
            continue;
        const int64_t *found = bsearch(&id, ids->items, ids->count, sizeof id, numbers_compare);
        return found ? (report_index_t)(found - ids->items) : REPORT_NONE;
    }
    return REPORT_NONE;
}

/* Turns ids into indices.  What a script has filtered out of the report is simply not known. */
static void link_list(const struct decoder *decoder, const struct ids *list)
{
    const struct key_shape *shape = list->list->shape;
    char *items = NULL;
    memcpy(&items, (char *)decoder->process + list->list->offset, sizeof items);
    for (const struct key *key = shape->keys; key->name; key++) {
        for (size_t i = 0; key->type == KEY_REFERENCE && i < list->ids.count; i++) {
            report_index_t *reference = (report_index_t *)(items + i * shape->size + key->offset);
            *reference = index_of(decoder, key->shape, *reference);
        }
    }
}

static int compare_threads(const void *left, const void *right)
{
    report_lwp_t a = ((const report_thread_t *)left)->lwp;
    report_lwp_t b = ((const report_thread_t *)right)->lwp;
    return (a > b) - (a < b);
}

static void check_order(struct decoder *decoder)
{
    report_process_t *process = decoder->process;
    if (process->thread_count > 1)
        qsort(process->threads, process->thread_count, sizeof *process->threads, compare_threads);
    for (size_t i = 0; i < process->region_count; i++)
        if (process->regions[i].parent >= (report_index_t)i)
            stream_reject(decoder->stream, "a region should come after its parent");
    for (size_t i = 1; i < process->dependence_count; i++) {
        /* One whose task has been filtered out keeps its place, and says nothing. */
        report_dependence_t *dependence = &process->dependences[i];
        if (dependence->task == REPORT_NONE)
            *dependence = (report_dependence_t){dependence[-1].task, REPORT_NONE, 0, NULL, false};
        if (dependence->task < dependence[-1].task)
            stream_reject(decoder->stream, "dependences should be in the order of their tasks");
    }
}

static void decode_process_members(struct decoder *decoder)
{
    struct stream *stream = decoder->stream;
    bool has_pid = false;
    bool has_verdict = false;
    for (struct stream_level level = stream_enter(stream, '{'); stream_next(stream, &level);) {
        const struct key *key = keys_process.keys;
        while (key->name && strcmp(key->name, level.key) != 0)
            key++;
        has_pid |= strcmp(level.key, "pid") == 0;
        has_verdict |= strcmp(level.key, "verdict") == 0;
        if (key->type == KEY_LIST && stream_peek(stream) == '[') {
            decode_list(decoder, key);
            continue;
        }
        json_t *value = stream_value(stream);
        if (key->name)
            decode_value(decoder, key, value, decoder->process);
        json_decref(value);
    }
    if (!has_pid || !has_verdict)
        stream_reject(stream, "a process has no \"%s\"", has_pid ? "verdict" : "pid");
}

static void keep_item(void *item)
{
    (void)item;
}

report_process_t *decode_process(struct stream *stream)
{
    struct decoder decoder = {.stream = stream, .process = report_process_new()};
    if (decoder.process)
        decode_process_members(&decoder);
    if (!decoder.process || report_out_of_memory(decoder.process))
        stream_fail_for_memory(stream);
    for (size_t i = 0; i < decoder.list_count && !stream_failed(stream); i++)
        link_list(&decoder, &decoder.lists[i]);
    if (decoder.process && !stream_failed(stream))
        check_order(&decoder);

    for (size_t i = 0; i < decoder.list_count; i++)
        free(decoder.lists[i].ids.items);
    tdestroy(decoder.texts, keep_item);
    tdestroy(decoder.frames, keep_item);
    if (!stream_failed(stream))
        return decoder.process;
    report_process_free(decoder.process);
    return NULL;
}
