/* Written directly, from the table of keys.  YAJL's generator has neither this layout nor ASCII
   output, which keeps a target's names from acting on a terminal.
   SPDX-License-Identifier: MIT */
#include "write.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "report/python.h"
#include "util/escape.h"

#define BUFFER_SIZE 16384
#define MAX_REAL 1e15

struct json_writer {
    FILE *stream;
    const struct report *process;
    size_t used;
    char buffer[BUFFER_SIZE]; /* a stdio call for each token would be most of the cost */
};

static const struct report no_process;

static void put_members(struct json_writer *out, const struct key_shape *shape, const void *item,
                        size_t index, const char *separator);

static void flush(struct json_writer *out)
{
    fwrite(out->buffer, 1, out->used, out->stream);
    out->used = 0;
}

static inline void put_bytes(struct json_writer *out, const char *bytes, size_t length)
{
    if (length > sizeof out->buffer - out->used) {
        flush(out);
        fwrite(bytes, 1, length, out->stream);
        return;
    }
    memcpy(out->buffer + out->used, bytes, length);
    out->used += length;
}

static inline void put(struct json_writer *out, const char *text)
{
    put_bytes(out, text, strlen(text));
}

static inline void put_digits(struct json_writer *out, uint64_t value, unsigned base)
{
    char digits[sizeof "18446744073709551615"];
    size_t at = sizeof digits;
    do
        digits[--at] = "0123456789abcdef"[value % base];
    while ((value /= base) != 0);
    put_bytes(out, digits + at, sizeof digits - at);
}

static void put_integer(struct json_writer *out, bool known, int64_t value)
{
    if (!known) {
        put(out, "null");
        return;
    }
    if (value < 0)
        put(out, "-");
    put_digits(out, value < 0 ? -(uint64_t)value : (uint64_t)value, 10);
}

static void put_address(struct json_writer *out, bool known, uint64_t address)
{
    if (!known) {
        put(out, "null");
        return;
    }
    put(out, "\"0x");
    put_digits(out, address, 16);
    put(out, "\"");
}

static void put_string(struct json_writer *out, const char *text)
{
    if (!text) {
        put(out, "null");
        return;
    }
    const char *end = text;
    while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\')
        end++;
    put(out, "\"");
    put_bytes(out, text, (size_t)(end - text));
    if (*end) {
        flush(out);
        escape_write(out->stream, ESCAPE_JSON, end, strlen(end));
    }
    put(out, "\"");
}

static void put_time(struct json_writer *out, int64_t seconds)
{
    char text[sizeof "YYYY-MM-DDThh:mm:ssZ"];
    time_t time = (time_t)seconds;
    struct tm parts;
    bool known = seconds > 0 && gmtime_r(&time, &parts)
                 && strftime(text, sizeof text, KEYS_DATE_AND_TIME "Z", &parts) > 0;
    put_string(out, known ? text : NULL);
}

/* Not %f, whose decimal point is the locale's. */
static void put_real(struct json_writer *out, double value, int decimals)
{
    if (!(value >= 0 && value < MAX_REAL)) {
        put(out, "null");
        return;
    }
    uint64_t scale = 1;
    for (int i = 0; i < decimals; i++)
        scale *= 10;
    uint64_t whole = (uint64_t)value;
    uint64_t rest = (uint64_t)((value - (double)whole) * (double)scale + 0.5);
    char text[2 * sizeof "18446744073709551615"];
    snprintf(text, sizeof text, "%" PRIu64 ".%0*" PRIu64, whole + rest / scale, decimals,
             rest % scale);
    put(out, text);
}

static void put_bound(struct json_writer *out, bool known, const struct report_loop *loop,
                      int64_t bits)
{
    if (known && loop->is_unsigned)
        put_digits(out, (uint64_t)bits, 10);
    else
        put_integer(out, known, bits);
}

static void put_icvs(struct json_writer *out, const report_icvs_t *icvs)
{
    put(out, "{");
    for (size_t i = 0; i < icvs->count; i++) {
        const struct report_icv *icv = &icvs->items[i];
        put(out, i ? ", " : "");
        put_string(out, icv->name);
        put(out, ": ");
        if (icv->is_number)
            put_integer(out, true, icv->number);
        else
            put_string(out, icv->text);
    }
    put(out, "}");
}

static void put_object(struct json_writer *out, const struct key_shape *shape, const void *item,
                       size_t index)
{
    if (!item) {
        put(out, "null");
        return;
    }
    put(out, "{");
    put_members(out, shape, item, index, ", ");
    put(out, "}");
}

static void put_element(struct json_writer *out, const struct key *key, const void *items,
                        size_t index)
{
    if (key->type == KEY_LIST || key->type == KEY_RECORDS) {
        put(out, "\n    ");
        put_object(out, key->shape, (const char *)items + index * key->shape->size, index);
    } else if (key->type == KEY_FRAMES) {
        put(out, "\n      ");
        put_object(out, &keys_frame, ((const struct report_frame *const *)items)[index], index);
    } else if (key->type == KEY_STRINGS) {
        put_string(out, ((const char *const *)items)[index]);
    } else {
        uint32_t number = ((const uint32_t *)items)[index];
        put_integer(out, number != 0 || key->type != KEY_LWPS, number);
    }
}

static void put_array(struct json_writer *out, const struct key *key, const void *items,
                      size_t count)
{
    if (key->type == KEY_CPUS && count == 0) {
        put(out, "null");
        return;
    }
    put(out, "[");
    for (size_t i = 0; i < count && !ferror_unlocked(out->stream); i++) {
        if (i > 0)
            put(out, ",");
        put_element(out, key, items, i);
    }
    put(out, "]");
}

static int64_t load_signed(const void *member, size_t size)
{
    return size == sizeof(int64_t)   ? *(const int64_t *)member
           : size == sizeof(int32_t) ? *(const int32_t *)member
                                     : *(const uint8_t *)member;
}

static const void *load_pointer(const void *member)
{
    const void *pointer = NULL;
    memcpy(&pointer, member, sizeof pointer);
    return pointer;
}

static void put_number(struct json_writer *out, const struct key *key, const void *item)
{
    int64_t value = load_signed((const char *)item + key->offset, key->size);
    bool flag = key->companion && ((const char *)item)[key->companion];
    switch (key->type) {
    case KEY_BOOL:
        return put(out, value ? "true" : "false");
    case KEY_NONZERO:
        return put_integer(out, value != 0, (uint32_t)value);
    case KEY_STEP:
        return put_integer(out, value != 0, value);
    case KEY_BOUND:
        return put_bound(out, flag || !key->companion, item, value);
    case KEY_ADDRESS:
        return put_address(out, key->companion ? flag : value != 0, (uint64_t)value);
    case KEY_TIME:
        return put_time(out, value);
    case KEY_CHOICE:
        return put_string(out, key->choices->name((unsigned)value));
    case KEY_WILDCARD:
        return value == REPORT_ANY ? put(out, "\"any\"") : put_integer(out, value >= 0, value);
    case KEY_STRIDE:
        return put_integer(out, true, value);
    case KEY_COMM_NAME: {
        const struct mpi_communicator *named = mpi_communicator(out->process, (int32_t)value);
        return put_string(out, named ? named->name : NULL);
    }
    case KEY_COMMUNICATOR:
    case KEY_REFERENCE:
        return put_integer(out, value >= 0, value + 1);
    default:
        return put_integer(out, value >= 0, value);
    }
}

static void put_value(struct json_writer *out, const struct key *key, const void *item,
                      size_t index)
{
    const void *member = (const char *)item + key->offset;
    const struct report_frame *frame = item;

    switch (key->type) {
    case KEY_STRING:
        return put_string(out, load_pointer(member));
    case KEY_MILLISECONDS:
        return put_real(out, *(const double *)member, 3);
    case KEY_REAL:
        return put_real(out, *(const double *)member, 9);
    case KEY_ID:
        return put_digits(out, index + 1, 10);
    case KEY_OWNER:
        return put_string(out, frame_function(frame));
    case KEY_MPI_CALL:
        return put_string(out, frames_mpi_call(item));
    case KEY_TOP_FRAME:
    case KEY_TOP_PYTHON: {
        report_index_t top =
            key->type == KEY_TOP_FRAME ? frames_top_index(item) : python_top_index(item);
        return put_integer(out, top >= 0, top);
    }

    case KEY_ICVS:
        return put_icvs(out, member);
    case KEY_OBJECT:
        return put_object(out, key->shape, load_pointer(member), 0);
    case KEY_INSIDE:
        return put_object(out, key->shape, member, 0);
    case KEY_FRAME:
        return put_object(out, &keys_frame, load_pointer(member), 0);
    case KEY_LWPS:
    case KEY_STRINGS:
    case KEY_NUMBERS:
    case KEY_CPUS:
    case KEY_FRAMES:
    case KEY_LIST:
    case KEY_RECORDS:
        if (key->known && !((const char *)item)[key->known])
            return put(out, "null");
        return put_array(out, key, load_pointer(member),
                         *(const size_t *)((const char *)item + key->companion));
    default:
        return put_number(out, key, item);
    }
}

static void put_members(struct json_writer *out, const struct key_shape *shape, const void *item,
                        size_t index, const char *separator)
{
    static const struct report_frame unknown_body;
    size_t separator_length = strlen(separator);
    for (const struct key *key = shape->keys; key->name; key++) {
        if (key->facts > out->process->facts
            || (key->mpi_only && ((const struct report_wait *)item)->kind != WAIT_MPI))
            continue;
        if (key != shape->keys)
            put_bytes(out, separator, separator_length);
        if (key->type == KEY_BODY) {
            const struct report_frame *body = load_pointer((const char *)item + key->offset);
            put_members(out, key->shape, body ? body : &unknown_body, index, separator);
            continue;
        }
        if (key->type == KEY_FLAT) {
            put_members(out, key->shape, (const char *)item + key->offset, index, separator);
            continue;
        }
        put(out, "\"");
        put(out, key->name);
        put(out, "\": ");
        put_value(out, key, item, index);
    }
}

void json_report_begin(FILE *stream)
{
    fprintf(stream, "{\"format\": %d, \"processes\": [", KEYS_FORMAT);
}

void json_report_add(FILE *stream, const struct report *process, size_t index)
{
    struct json_writer out = {.stream = stream, .process = process};
    put(&out, index ? ", {\n  " : "{\n  ");
    put_members(&out, &keys_process, process, index, ",\n  ");
    put(&out, "\n}");
    flush(&out);
}

void json_report_end(FILE *stream, const struct job_report *job)
{
    struct json_writer out = {.stream = stream, .process = &no_process};
    put(&out, "]");
    if (job) {
        put(&out, ", \"job\": {\n  ");
        put_members(&out, &keys_job, job, 0, ",\n  ");
        put(&out, "\n}");
    }
    put(&out, "}\n");
    flush(&out);
}

void json_document(FILE *stream, const char *name, const struct key_shape *shape, const void *item)
{
    struct json_writer out = {.stream = stream, .process = &no_process};
    fprintf(stream, "{\"format\": %d, \"%s\": {\n  ", KEYS_FORMAT, name);
    put_members(&out, shape, item, 0, ",\n  ");
    put(&out, "\n}}\n");
    flush(&out);
}
