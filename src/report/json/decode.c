/* SPDX-License-Identifier: MIT */
#include "decode.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "keys.h"

/* No fewer than a process has. */
#define MAX_LISTS 16

/* The ids that the items of one of the process's lists have in the file. */
struct ids {
    const struct key *list;
    numbers_t ids;
};

struct decoder {
    struct stream *stream;
    struct report *process;
    /* A million tasks name a few places, so each text and frame is kept once. */
    void *texts;
    void *frames;
    struct ids lists[MAX_LISTS];
    size_t list_count;
    int64_t id; /* of the list item being read */
};

static void decode_value(struct decoder *decoder, const struct key *key, void *item);

static void reject(struct decoder *decoder, const struct key *key, const char *wanted)
{
    stream_reject(decoder->stream, "\"%s\" should be %s", key->name, wanted);
}

static void store_pointer(void *member, const void *pointer)
{
    memcpy(member, &pointer, sizeof pointer);
}

static bool is_array(const struct key *key)
{
    return key->type == KEY_LWPS || key->type == KEY_STRINGS || key->type == KEY_CPUS
           || key->type == KEY_NUMBERS || key->type == KEY_FRAMES || key->type == KEY_LIST;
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
    return memcmp(left, right, sizeof(struct report_frame));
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

static const char *as_text(struct decoder *decoder, const struct key *key, struct scalar value)
{
    if (value.type == SCALAR_STRING)
        return keep_text(decoder, value.text);
    reject(decoder, key, "a string");
    return NULL;
}

static int64_t as_count(struct decoder *decoder, const struct key *key, struct scalar value,
                        uint64_t highest)
{
    if (value.type == SCALAR_INTEGER && !value.negative && value.bits <= highest)
        return (int64_t)value.bits;
    reject(decoder, key, "a whole number that is neither negative nor huge");
    return 0;
}

static int64_t as_address(struct decoder *decoder, const struct key *key, struct scalar value)
{
    const char *text = value.type == SCALAR_STRING ? value.text : "";
    char *end = NULL;
    errno = 0;
    uint64_t bits = strtoull(text, &end, 16);
    if (errno || *end || strncmp(text, "0x", 2) != 0)
        reject(decoder, key, "an address such as \"0x4010\"");
    return (int64_t)bits;
}

static int64_t as_time(struct decoder *decoder, const struct key *key, struct scalar value)
{
    struct tm parts = {0};
    const char *end =
        value.type == SCALAR_STRING ? strptime(value.text, KEYS_DATE_AND_TIME "%z", &parts) : NULL;
    long offset = parts.tm_gmtoff; /* which timegm resets */
    if (end && !*end)
        return timegm(&parts) - offset;
    reject(decoder, key, "a time such as \"2030-01-31T12:00:00Z\"");
    return REPORT_NONE;
}

static int64_t as_choice(struct decoder *decoder, const struct key *key, struct scalar value)
{
    const char *text = as_text(decoder, key, value);
    for (unsigned i = 0; text && i < key->choices->count; i++) {
        const char *name = key->choices->name(i);
        if (name && strcmp(name, text) == 0)
            return i;
    }
    if (key->choices->closed)
        reject(decoder, key, "one of the names in the schema");
    return key->choices->other;
}

/* `item` begins zeroed, which is how the model says "not known" for every other type. */
static void store_unknown(const struct key *key, void *item)
{
    if (key->type == KEY_COUNT || key->type == KEY_REFERENCE || key->type == KEY_TIME)
        store_number(key, item, REPORT_NONE);
    else if (key->type == KEY_CHOICE)
        store_number(key, item, key->choices->other);
    else if (key->type == KEY_MILLISECONDS)
        *(double *)((char *)item + key->offset) = REPORT_NONE;
}

static void store_scalar(struct decoder *decoder, const struct key *key, struct scalar value,
                         void *item)
{
    void *member = (char *)item + key->offset;
    if (value.type == SCALAR_NULL)
        return store_unknown(key, item);
    if (key->companion && (key->type == KEY_BOUND || key->type == KEY_ADDRESS))
        *(bool *)((char *)item + key->companion) = true;
    switch (key->type) {
    case KEY_STRING:
    case KEY_OWNER:
        return store_pointer(member, as_text(decoder, key, value));
    case KEY_BOOL:
        if (value.type != SCALAR_BOOL)
            reject(decoder, key, "true or false");
        return store_number(key, item, value.bits != 0);
    case KEY_COUNT:
    case KEY_REFERENCE:
        return store_number(
            key, item,
            as_count(decoder, key, value, key->size == sizeof(int64_t) ? INT64_MAX : INT32_MAX));
    case KEY_NONZERO:
        return store_number(key, item, as_count(decoder, key, value, UINT32_MAX));
    case KEY_STEP:
    case KEY_BOUND:
        if (value.type != SCALAR_INTEGER)
            reject(decoder, key, "a whole number");
        return store_number(key, item, (int64_t)value.bits);
    case KEY_ADDRESS:
        return store_number(key, item, as_address(decoder, key, value));
    case KEY_TIME:
        return store_number(key, item, as_time(decoder, key, value));
    case KEY_MILLISECONDS:
        if (value.type != SCALAR_INTEGER && value.type != SCALAR_REAL)
            reject(decoder, key, "a number");
        *(double *)member = value.real;
        return;
    case KEY_CHOICE:
        return store_number(key, item, as_choice(decoder, key, value));
    case KEY_ID:
        decoder->id = as_count(decoder, key, value, INT32_MAX);
        return;
    case KEY_MPI_CALL:
        as_text(decoder, key, value);
        return;
    default:
        return reject(decoder, key, is_array(key) ? "a list" : "an object");
    }
}

/* The search begins at `*expected`, since keys nearly always come in the order of the table. */
static const struct key *find_key(const struct key_shape *shape, const char *name,
                                  const struct key **expected)
{
    const struct key *key = *expected;
    if (!key->name || strcmp(key->name, name) != 0)
        for (key = shape->keys; key->name && strcmp(key->name, name) != 0;)
            key++;
    if (!key->name || key->type == KEY_BODY)
        return NULL;
    *expected = key + 1;
    return key;
}

static const struct report_frame *keep_frame(struct decoder *decoder,
                                             const struct report_frame *frame)
{
    return keep_once(decoder, &decoder->frames, frame, sizeof *frame, compare_frames);
}

/* `item` must be zeroed. */
static void decode_object(struct decoder *decoder, const struct key_shape *shape, void *item)
{
    const struct key *body_key = NULL;
    for (const struct key *key = shape->keys; key->name; key++) {
        store_unknown(key, item);
        body_key = key->type == KEY_BODY ? key : body_key;
    }
    struct report_frame body;
    memset(&body, 0, sizeof body);
    const struct key *expected = shape->keys;
    const struct key *expected_of_body = body_key ? body_key->shape->keys : NULL;

    struct stream *stream = decoder->stream;
    for (struct stream_level level = stream_enter(stream, '{'); stream_next(stream, &level);) {
        const struct key *key = find_key(shape, level.key, &expected);
        if (key)
            decode_value(decoder, key, item);
        else if (body_key && (key = find_key(body_key->shape, level.key, &expected_of_body)))
            decode_value(decoder, key, &body);
        else
            stream_skip(stream);
    }
    if (body_key && (body.pc || body.owner || body.function || body.file))
        store_pointer((char *)item + body_key->offset, keep_frame(decoder, &body));
}

static const struct report_frame *decode_frame(struct decoder *decoder)
{
    struct report_frame frame;
    decode_object(decoder, &keys_frame, memset(&frame, 0, sizeof frame));
    if (frame.origin == ORIGIN_UNKNOWN)
        frame.origin = frame.runtime ? ORIGIN_OPENMP : origin_of_module(frame.module);
    return keep_frame(decoder, &frame);
}

static void decode_icv(struct decoder *decoder, const struct key *key, const char *name,
                       struct report_icv *icv)
{
    struct scalar value = stream_scalar(decoder->stream);
    icv->name = keep_text(decoder, name);
    icv->is_number = value.type == SCALAR_INTEGER;
    icv->number = (int64_t)value.bits;
    if (!icv->is_number && value.type != SCALAR_NULL)
        icv->text = as_text(decoder, key, value);
}

static void decode_list_item(struct decoder *decoder, const struct key *key, void *item)
{
    numbers_t *ids = &decoder->lists[decoder->list_count - 1].ids;
    decoder->id = (int64_t)ids->count + 1;
    decode_object(decoder, key->shape, item);
    if (ids->count > 0 && decoder->id <= ids->items[ids->count - 1])
        reject(decoder, key, "in the order of their ids");
    VECTOR_ADD(*ids, decoder->id);
}

static void decode_element(struct decoder *decoder, const struct key *key,
                           const struct stream_level *level, void *element)
{
    if (key->type == KEY_ICVS)
        return decode_icv(decoder, key, level->key, element);
    if (key->type == KEY_LIST || key->type == KEY_FRAMES) {
        if (stream_peek(decoder->stream) != '{' && stream_peek(decoder->stream) != EOF)
            return reject(decoder, key, "a list of objects");
        if (key->type == KEY_LIST)
            return decode_list_item(decoder, key, element);
        return store_pointer(element, decode_frame(decoder));
    }
    struct scalar value = stream_scalar(decoder->stream);
    if (key->type == KEY_STRINGS)
        store_pointer(element, as_text(decoder, key, value));
    else if (value.type != SCALAR_NULL)
        *(uint32_t *)element = (uint32_t)as_count(decoder, key, value, UINT32_MAX);
}

static size_t element_size(const struct key *key)
{
    if (key->type == KEY_LIST)
        return key->shape->size;
    if (key->type == KEY_ICVS)
        return sizeof(struct report_icv);
    return key->type == KEY_LWPS || key->type == KEY_CPUS || key->type == KEY_NUMBERS
               ? sizeof(uint32_t)
               : sizeof(void *);
}

/* An array, or the object that holds ICVs. */
static void decode_elements(struct decoder *decoder, const struct key *key, void *item)
{
    struct stream *stream = decoder->stream;
    size_t size = element_size(key);
    VECTOR(char) elements = {0};
    struct stream_level level = stream_enter(stream, key->type == KEY_ICVS ? '{' : '[');
    while (stream_next(stream, &level)) {
        elements.items = vector_grow(elements.items, &elements.capacity, elements.count + 1, size);
        decode_element(decoder, key, &level,
                       memset(elements.items + elements.count++ * size, 0, size));
    }
    void *kept = elements.count ? report_alloc(decoder->process, elements.count, size) : NULL;
    if (kept) {
        store_pointer((char *)item + key->offset,
                      memcpy(kept, elements.items, elements.count * size));
        *(size_t *)((char *)item + key->companion) = elements.count;
    }
    free(elements.items);
}

static void decode_list(struct decoder *decoder, const struct key *key, void *item)
{
    for (size_t i = 0; i < decoder->list_count; i++)
        if (decoder->lists[i].list == key)
            return reject(decoder, key, "there only once");
    decoder->lists[decoder->list_count++].list = key;
    decode_elements(decoder, key, item);
}

static void decode_value(struct decoder *decoder, const struct key *key, void *item)
{
    void *member = (char *)item + key->offset;
    int first = stream_peek(decoder->stream);
    if (first == '[' && key->type == KEY_LIST) {
        decode_list(decoder, key, item);
    } else if (first == '[' ? is_array(key) : first == '{' && key->type == KEY_ICVS) {
        decode_elements(decoder, key, item);
    } else if (first == '{' && key->type == KEY_FRAME) {
        store_pointer(member, decode_frame(decoder));
    } else if (first == '{' && key->type == KEY_OBJECT) {
        void *inner = report_alloc(decoder->process, 1, key->shape->size);
        if (!inner)
            return stream_fail_for_memory(decoder->stream);
        decode_object(decoder, key->shape, inner);
        store_pointer(member, inner);
    } else {
        store_scalar(decoder, key, stream_scalar(decoder->stream), item);
    }
}

static report_index_t index_of(const struct decoder *decoder, const struct key_shape *shape,
                               int64_t id)
{
    for (size_t i = 0; i < decoder->list_count; i++) {
        const numbers_t *ids = &decoder->lists[i].ids;
        if (decoder->lists[i].list->shape != shape || ids->count == 0)
            continue;
        const int64_t *found = VECTOR_FLOOR(*ids, (uint64_t)id);
        return found && *found == id ? (report_index_t)(found - ids->items) : REPORT_NONE;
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
    report_lwp_t a = ((const struct report_thread *)left)->lwp;
    report_lwp_t b = ((const struct report_thread *)right)->lwp;
    return (a > b) - (a < b);
}

static void check_process(struct decoder *decoder)
{
    struct report *process = decoder->process;
    if (process->pid < 0 && process->threads.count == 0)
        stream_reject(decoder->stream, "a process has no \"pid\"");
    if (process->threads.count > 1)
        qsort(process->threads.items, process->threads.count, sizeof *process->threads.items,
              compare_threads);
    for (size_t i = 0; i < process->regions.count; i++)
        if (process->regions.items[i].parent >= (report_index_t)i)
            stream_reject(decoder->stream, "a region should come after its parent");
    for (size_t i = 1; i < process->dependences.count; i++) {
        /* One whose task has been filtered out keeps its place, and says nothing. */
        struct report_dependence *dependence = &process->dependences.items[i];
        if (dependence->task == REPORT_NONE)
            *dependence =
                (struct report_dependence){dependence[-1].task, REPORT_NONE, 0, NULL, false};
        if (dependence->task < dependence[-1].task)
            stream_reject(decoder->stream, "dependences should be in the order of their tasks");
    }
}

static void keep_item(void *item)
{
    (void)item;
}

struct report *decode_process(struct stream *stream)
{
    struct report *process = report_new();
    if (!process) {
        stream_fail_for_memory(stream);
        return NULL;
    }
    struct decoder decoder = {.stream = stream, .process = process};
    decode_object(&decoder, &keys_process, process);

    for (size_t i = 0; i < decoder.list_count && !stream_failed(stream); i++)
        link_list(&decoder, &decoder.lists[i]);
    if (!stream_failed(stream))
        check_process(&decoder);

    for (size_t i = 0; i < decoder.list_count; i++)
        free(decoder.lists[i].ids.items);
    tdestroy(decoder.texts, keep_item);
    tdestroy(decoder.frames, keep_item);
    if (!stream_failed(stream))
        return process;
    report_free(process);
    return NULL;
}
