/* SPDX-License-Identifier: MIT */
#include "decode.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <time.h>

#include "invariants.h"
#include "keys.h"
#include "util/hash.h"
#include "util/map.h"

/* The ids that the items of one of the process's lists have in the file. */
struct list_ids {
    const struct key *list;
    numbers_t ids;
};

struct decoder {
    struct events *events;
    struct report *process;
    /* A million tasks name a few places, so each text and frame is kept once, by its hash. */
    struct map texts;
    struct map frames;
    VECTOR(struct list_ids) lists; /* the last is being read */
    int64_t id;                    /* of the list item being read */
};

static void decode_value(struct decoder *decoder, const struct key *key, void *item);

static void reject(struct decoder *decoder, const struct key *key, const char *wanted)
{
    events_reject(decoder->events, "\"%s\" should be %s", key->name, wanted);
}

static void store_pointer(void *member, const void *pointer)
{
    memcpy(member, &pointer, sizeof pointer);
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

static const char *as_text(struct decoder *decoder, const struct key *key, struct event value)
{
    if (value.type != EVENT_STRING || strlen(value.text) != value.length)
        reject(decoder, key, "a string");
    uint64_t hash = hash_bytes(0, value.text, value.length);
    char *kept = map_get(&decoder->texts, hash);
    if (!kept || strcmp(kept, value.text) != 0) {
        kept = arena_duplicate(&decoder->process->arena, value.text, value.length + 1, 1);
        map_put(&decoder->texts, hash, kept);
    }
    return kept;
}

/* `frame` was zeroed before it was filled, so that its bytes can be compared. */
static const struct report_frame *keep_frame(struct decoder *decoder, struct report_frame *frame)
{
    invariants_mend_frame(frame);
    uint64_t hash = hash_bytes(0, frame, sizeof *frame);
    void *kept = map_get(&decoder->frames, hash);
    if (!kept || memcmp(kept, (const void *)frame, sizeof *frame) != 0) {
        kept = arena_duplicate(&decoder->process->arena, frame, 1, sizeof *frame);
        map_put(&decoder->frames, hash, kept);
    }
    return kept;
}

/* The bits of a number from `lowest`, which is not positive, to `highest`. */
static int64_t as_integer(struct decoder *decoder, const struct key *key, struct event value,
                          int64_t lowest, uint64_t highest)
{
    bool negative = value.text[0] == '-';
    char *end = NULL;
    errno = 0;
    uint64_t magnitude = strtoull(value.text + (negative ? 1 : 0), &end, 10);
    if (value.type == EVENT_NUMBER && !errno && !*end
        && magnitude <= (negative ? -(uint64_t)lowest : highest))
        return (int64_t)(negative ? -magnitude : magnitude);
    reject(decoder, key,
           lowest == INT64_MIN ? "a whole number of 64 bits"
           : lowest            ? "a whole number of 32 bits"
                               : "a whole number that is neither negative nor huge");
    return 0;
}

static int64_t as_address(struct decoder *decoder, const struct key *key, struct event value)
{
    char *end = NULL;
    errno = 0;
    uint64_t bits = strtoull(value.text, &end, 16);
    if (errno || *end || strncmp(value.text, "0x", 2) != 0)
        reject(decoder, key, "an address such as \"0x4010\"");
    return (int64_t)bits;
}

static int64_t as_time(struct decoder *decoder, const struct key *key, struct event value)
{
    struct tm parts = {0};
    const char *end = strptime(value.text, KEYS_DATE_AND_TIME "%z", &parts);
    long offset = parts.tm_gmtoff; /* which timegm resets */
    if (end && !*end)
        return timegm(&parts) - offset;
    reject(decoder, key, "a time such as \"2030-01-31T12:00:00Z\"");
    return REPORT_NONE;
}

static int64_t as_choice(struct decoder *decoder, const struct key *key, struct event value)
{
    if (value.type != EVENT_STRING)
        reject(decoder, key, "a string");
    for (unsigned i = 0; i < key->choices->count; i++) {
        const char *name = key->choices->name(i);
        if (name && strcmp(name, value.text) == 0)
            return i;
    }
    if (key->choices->closed)
        reject(decoder, key, "one of the names in the schema");
    return key->choices->other;
}

/* `item` begins zeroed, which is how the model says "not known" for every other type. */
static void store_unknown(const struct key *key, void *item)
{
    if (key->type == KEY_COUNT || key->type == KEY_REFERENCE || key->type == KEY_TIME
        || key->type == KEY_WILDCARD || key->type == KEY_COMMUNICATOR)
        store_number(key, item, REPORT_NONE);
    else if (key->type == KEY_CHOICE)
        store_number(key, item, key->choices->other);
    else if (key->type == KEY_MILLISECONDS)
        *(double *)((char *)item + key->offset) = REPORT_NONE;
}

/* The search begins at `*next`, since keys nearly always come in the order of the table. */
static const struct key *find_key(const struct key_shape *shape, const char *name,
                                  const struct key **next)
{
    const struct key *key = *next;
    do {
        if (key->name && key->name[0] == name[0] && key->type != KEY_BODY
            && strcmp(key->name, name) == 0) {
            *next = key + 1;
            return key;
        }
        key = key->name ? key + 1 : shape->keys;
    } while (key != *next);
    return NULL;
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
    const struct key *next = shape->keys;
    const struct key *next_of_body = body_key ? body_key->shape->keys : NULL;

    for (struct event name; (name = events_take(decoder->events)).type != EVENT_END;) {
        const struct key *key = find_key(shape, name.text, &next);
        if (key)
            decode_value(decoder, key, item);
        else if (body_key && (key = find_key(body_key->shape, name.text, &next_of_body)))
            decode_value(decoder, key, &body);
        else
            events_skip(decoder->events, events_take(decoder->events));
    }
    if (body_key && (body.pc || body.owner || body.function || body.file))
        store_pointer((char *)item + body_key->offset, keep_frame(decoder, &body));
}

static const struct report_frame *decode_frame(struct decoder *decoder)
{
    struct report_frame frame;
    decode_object(decoder, &keys_frame, memset(&frame, 0, sizeof frame));
    return keep_frame(decoder, &frame);
}

static void decode_icv(struct decoder *decoder, const struct key *key, struct event name,
                       struct report_icv *icv)
{
    icv->name = as_text(decoder, key, name);
    struct event value = events_take(decoder->events);
    icv->is_number = value.type == EVENT_NUMBER;
    if (icv->is_number)
        icv->number = as_integer(decoder, key, value, INT64_MIN, INT64_MAX);
    else if (value.type != EVENT_NULL)
        icv->text = as_text(decoder, key, value);
}

static void decode_list_item(struct decoder *decoder, const struct key *key, void *item)
{
    numbers_t *ids = &decoder->lists.items[decoder->lists.count - 1].ids;
    decoder->id = (int64_t)ids->count + 1;
    decode_object(decoder, key->shape, item);
    if (ids->count > 0 && decoder->id <= ids->items[ids->count - 1])
        reject(decoder, key, "in the order of their ids");
    VECTOR_ADD(*ids, decoder->id);
}

static void decode_record(struct decoder *decoder, const struct key *key, void *item, size_t index)
{
    int64_t outer = decoder->id;
    decoder->id = (int64_t)index + 1;
    decode_object(decoder, key->shape, item);
    if (decoder->id != (int64_t)index + 1)
        reject(decoder, key, "numbered from 1, without a gap");
    decoder->id = outer;
}

static void decode_element(struct decoder *decoder, const struct key *key, struct event first,
                           void *element, size_t index)
{
    if ((key->shape || key->type == KEY_FRAMES) && first.type != EVENT_OBJECT)
        reject(decoder, key, "a list of objects");
    else if (key->type == KEY_RECORDS)
        decode_record(decoder, key, element, index);
    else if (key->type == KEY_LIST)
        decode_list_item(decoder, key, element);
    else if (key->type == KEY_FRAMES)
        store_pointer(element, decode_frame(decoder));
    else if (key->type == KEY_ICVS)
        decode_icv(decoder, key, first, element);
    else if (key->type == KEY_STRINGS)
        store_pointer(element, as_text(decoder, key, first));
    else if (key->type != KEY_LWPS || first.type != EVENT_NULL)
        *(uint32_t *)element = (uint32_t)as_integer(decoder, key, first, 0, UINT32_MAX);
}

/* An array, or the object that holds ICVs.  `size` is that of an element. */
static void decode_elements(struct decoder *decoder, const struct key *key, struct event first,
                            void *item, size_t size)
{
    if (first.type != (key->type == KEY_ICVS ? EVENT_OBJECT : EVENT_ARRAY))
        return reject(decoder, key, key->type == KEY_ICVS ? "an object" : "a list");
    char *elements = NULL;
    size_t count = 0;
    size_t capacity = 0;
    for (struct event event; (event = events_take(decoder->events)).type != EVENT_END; count++) {
        elements = vector_grow(elements, &capacity, count + 1, size);
        decode_element(decoder, key, event, memset(elements + count * size, 0, size), count);
    }
    /* With the spare room that LIST_ADD expects, since a diagnosis may add a warning. */
    void *kept = report_alloc(decoder->process, 2 * count, size);
    store_pointer((char *)item + key->offset, count ? memcpy(kept, elements, count * size) : NULL);
    *(size_t *)((char *)item + key->companion) = count;
    free(elements);
}

static void decode_list(struct decoder *decoder, const struct key *key, struct event first,
                        void *item)
{
    FOR_EACH (earlier, decoder->lists)
        if (earlier->list == key)
            return reject(decoder, key, "there only once");
    VECTOR_ADD(decoder->lists, (struct list_ids){.list = key});
    decode_elements(decoder, key, first, item, key->shape->size);
}

static const void *decode_inner(struct decoder *decoder, const struct key *key, struct event first)
{
    if (first.type != EVENT_OBJECT)
        reject(decoder, key, "an object");
    if (key->type == KEY_FRAME)
        return decode_frame(decoder);
    void *inner = report_alloc(decoder->process, 1, key->shape->size);
    decode_object(decoder, key->shape, inner);
    return inner;
}

static void decode_value(struct decoder *decoder, const struct key *key, void *item)
{
    void *member = (char *)item + key->offset;
    struct event value = events_take(decoder->events);
    if (value.type == EVENT_NULL)
        return;
    if (key->companion && (key->type == KEY_BOUND || key->type == KEY_ADDRESS))
        *(bool *)((char *)item + key->companion) = true;
    uint64_t highest = key->size == sizeof(int64_t) ? INT64_MAX : INT32_MAX;
    switch (key->type) {
    case KEY_STRING:
    case KEY_OWNER:
        return store_pointer(member, as_text(decoder, key, value));
    case KEY_BOOL:
        if (value.type != EVENT_TRUE && value.type != EVENT_FALSE)
            reject(decoder, key, "true or false");
        return store_number(key, item, value.type == EVENT_TRUE);
    case KEY_COUNT:
    case KEY_REFERENCE:
        return store_number(key, item, as_integer(decoder, key, value, 0, highest));
    case KEY_WILDCARD:
        if (value.type == EVENT_STRING && strcmp(value.text, "any") == 0)
            return store_number(key, item, REPORT_ANY);
        return store_number(key, item, as_integer(decoder, key, value, 0, highest));
    case KEY_COMMUNICATOR:
        return store_number(key, item, as_integer(decoder, key, value, 0, highest) - 1);
    case KEY_STRIDE:
        return store_number(key, item, as_integer(decoder, key, value, INT32_MIN, highest));
    case KEY_NONZERO:
        return store_number(key, item, as_integer(decoder, key, value, 0, UINT32_MAX));
    case KEY_STEP:
        return store_number(key, item, as_integer(decoder, key, value, INT64_MIN, INT64_MAX));
    case KEY_BOUND:
        return store_number(key, item, as_integer(decoder, key, value, INT64_MIN, UINT64_MAX));
    case KEY_ADDRESS:
        return store_number(key, item, as_address(decoder, key, value));
    case KEY_TIME:
        return store_number(key, item, as_time(decoder, key, value));
    case KEY_MILLISECONDS:
        *(double *)member = strtod(value.text, NULL);
        if (value.type != EVENT_NUMBER || !isfinite(*(double *)member))
            reject(decoder, key, "a number");
        return;
    case KEY_CHOICE:
        return store_number(key, item, as_choice(decoder, key, value));
    case KEY_ID:
        decoder->id = as_integer(decoder, key, value, 0, INT32_MAX);
        return;
    case KEY_REAL:
    case KEY_INSIDE:
    case KEY_FLAT:
    case KEY_MPI_CALL:
    case KEY_TOP_FRAME:
    case KEY_TOP_PYTHON:
    case KEY_COMM_NAME:
    case KEY_BODY:
        return events_skip(decoder->events, value);
    case KEY_LWPS:
    case KEY_NUMBERS:
    case KEY_CPUS:
        return decode_elements(decoder, key, value, item, sizeof(uint32_t));
    case KEY_STRINGS:
    case KEY_FRAMES:
        return decode_elements(decoder, key, value, item, sizeof(void *));
    case KEY_ICVS:
        return decode_elements(decoder, key, value, item, sizeof(struct report_icv));
    case KEY_LIST:
        return decode_list(decoder, key, value, item);
    case KEY_RECORDS:
        if (key->known)
            *(bool *)((char *)item + key->known) = true;
        return decode_elements(decoder, key, value, item, key->shape->size);
    case KEY_OBJECT:
    case KEY_FRAME:
        return store_pointer(member, decode_inner(decoder, key, value));
    }
}

static report_index_t index_of(const struct decoder *decoder, const struct key_shape *shape,
                               int64_t id)
{
    FOR_EACH (list, decoder->lists) {
        if (list->list->shape != shape)
            continue;
        const int64_t *found = VECTOR_FLOOR(list->ids, (uint64_t)id);
        return found && *found == id ? (report_index_t)(found - list->ids.items) : REPORT_NONE;
    }
    return REPORT_NONE;
}

/* Turns ids into indices.  What a script has filtered out of the report is simply not known. */
static void link_list(const struct decoder *decoder, const struct list_ids *list)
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

struct report *decode_process(struct events *events)
{
    struct decoder decoder = {.events = events, .process = report_new()};
    decode_object(&decoder, &keys_process, decoder.process);
    if (!events_failed(events)) {
        FOR_EACH (list, decoder.lists)
            link_list(&decoder, list);
        const char *fault = invariants_establish(decoder.process);
        if (fault)
            events_reject(events, "%s", fault);
    }

    FOR_EACH (list, decoder.lists)
        free(list->ids.items);
    free(decoder.lists.items);
    map_clear(&decoder.texts, NULL);
    map_clear(&decoder.frames, NULL);
    if (!events_failed(events))
        return decoder.process;
    report_free(decoder.process);
    return NULL;
}
