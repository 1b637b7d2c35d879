/* SPDX-License-Identifier: MIT */
#include "opal.h"

#include "inspect/snapshot/runtimes.h"
#include "memory.h"
#include "util/text.h"

enum { MAX_ANCESTORS = 8, MAX_OBJECT_SIZE = 1 << 16, CLASS_NAME_SIZE = 64 };

enum { CLASS_NAME = 0, CLASS_PARENT = 8, CLASS_SIZE = 56 };
enum { LIST_SENTINEL = 16, LIST_LENGTH = 56, ITEM_NEXT = 16, ITEM_PREVIOUS = 24 };
enum {
    FREE_LIST_ALLOCATED = 88,
    FREE_LIST_ITEM_SIZE = 112,
    FREE_LIST_ALIGNMENT = 120,
    FREE_LIST_CLASS = 144,
    FREE_LIST_MUTEX = 168,
    FREE_LIST_CONDITION_SIZE = 24 /* which lies between the mutex and the list of chunks */
};
/* These two count from the end of the array's mutex. */
enum { ARRAY_LENGTH = 8, ARRAY_SLOTS = 32 };

struct opal_class {
    char name[CLASS_NAME_SIZE];
    ompd_addr_t parent;
    uint64_t size;
};

void opal_release(struct opal *opal)
{
    map_clear(&opal->classes, free);
}

static const struct opal_class *class_at(struct opal *opal, ompd_addr_t address)
{
    static const struct opal_class none;
    const struct session *session = opal->session;
    struct opal_class *class = map_get(&opal->classes, address);
    if (class)
        return class;
    /* Every class is a static variable. */
    if (!file_at(session, address))
        return &none;
    class = allocate(1, sizeof *class);
    map_put(&opal->classes, address, class);
    uint64_t size = word_at(session, address + CLASS_SIZE);
    if (size >= OPAL_HEADER_SIZE && size <= MAX_OBJECT_SIZE
        && string_at(session, word_at(session, address + CLASS_NAME), class->name,
                     sizeof class->name)) {
        class->parent = word_at(session, address + CLASS_PARENT);
        class->size = size;
    }
    return class;
}

static const struct opal_class *class_of(struct opal *opal, ompd_addr_t object)
{
    return class_at(opal, object % WORD ? 0 : word_at(opal->session, object));
}

const char *opal_class_name(struct opal *opal, ompd_addr_t object)
{
    return class_of(opal, object)->name;
}

uint64_t opal_size_as(struct opal *opal, ompd_addr_t object, const char *class_name)
{
    const struct opal_class *class = class_of(opal, object);
    for (int i = 0; class->size && i < MAX_ANCESTORS; i++, class = class_at(opal, class->parent))
        if (same_text(class->name, class_name))
            return class->size;
    return 0;
}

uint64_t opal_find_member(struct opal *opal, ompd_addr_t object, uint64_t from, uint64_t size,
                          const char *class_name)
{
    for (uint64_t offset = from; offset + WORD <= size; offset += WORD)
        if (opal_size_as(opal, word_at(opal->session, object + offset), class_name))
            return offset;
    return 0;
}

bool opal_read_list(struct opal *opal, ompd_addr_t list, size_t limit, addresses_t *items)
{
    const struct session *session = opal->session;
    ompd_addr_t sentinel = list + LIST_SENTINEL;
    uint64_t length = word_at(session, list + LIST_LENGTH);
    items->count = 0;
    if (opal_size_as(opal, list, "opal_list_t") != OPAL_LIST_SIZE || length > limit)
        return false;
    for (ompd_addr_t previous = sentinel;;) {
        ompd_addr_t item = word_at(session, previous + ITEM_NEXT);
        if (!item || word_at(session, item + ITEM_PREVIOUS) != previous)
            return false;
        if (item == sentinel || items->count == length)
            return item == sentinel && items->count == length;
        VECTOR_ADD(*items, item);
        previous = item;
    }
}

bool opal_read_free_list(struct opal *opal, ompd_addr_t list, size_t limit, addresses_t *items)
{
    const struct session *session = opal->session;
    uint64_t count = word_at(session, list + FREE_LIST_ALLOCATED);
    uint64_t size = word_at(session, list + FREE_LIST_ITEM_SIZE);
    uint64_t alignment = word_at(session, list + FREE_LIST_ALIGNMENT);
    ompd_addr_t class = word_at(session, list + FREE_LIST_CLASS);
    items->count = 0;
    if (!opal_size_as(opal, list, "opal_free_list_t")
        || !opal_size_as(opal, list + FREE_LIST_MUTEX, "opal_mutex_t") || count > limit
        || !class_at(opal, class)->size || size < class_at(opal, class)->size
        || size > MAX_OBJECT_SIZE || !alignment || alignment > MAX_OBJECT_SIZE)
        return false;

    addresses_t chunks = {0};
    bool whole = opal_read_list(
        opal, list + FREE_LIST_MUTEX + opal->mutex_size + FREE_LIST_CONDITION_SIZE, count, &chunks);
    /* A chunk does not say how many items it has, so the total must agree. */
    FOR_EACH (chunk, chunks)
        for (ompd_addr_t item = roundup(*chunk + OPAL_ITEM_SIZE, alignment);
             items->count <= count && word_at(session, item) == class;
             item += roundup(size, alignment))
            VECTOR_ADD(*items, item);
    free(chunks.items);
    return whole && items->count == count;
}

bool opal_read_array(struct opal *opal, ompd_addr_t array, size_t limit, addresses_t *items)
{
    const struct session *session = opal->session;
    opal->mutex_size = opal_size_as(opal, array + OPAL_HEADER_SIZE, "opal_mutex_t");
    uint64_t rest = OPAL_HEADER_SIZE + opal->mutex_size;
    int32_t length = int_at(session, array + rest + ARRAY_LENGTH);
    items->count = 0;
    if (!opal->mutex_size || length < 1 || (size_t)length > limit
        || opal_size_as(opal, array, "opal_pointer_array_t") != rest + ARRAY_SLOTS + WORD)
        return false;
    VECTOR_RESERVE(*items, (size_t)length);
    if (!session_read(session, word_at(session, array + rest + ARRAY_SLOTS), WORD, (size_t)length,
                      items->items))
        return false;
    for (int32_t i = 0; i < length; i++)
        if (items->items[i])
            items->items[items->count++] = items->items[i];
    return true;
}
