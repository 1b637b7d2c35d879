/* SPDX-License-Identifier: MIT */
#include "working_set.h"

#include <string.h>
#include <sys/uio.h>

#include "image.h"

enum {
    COPIED_PAGE_LIMIT = 256, /* during one stop, apart from those that are wanted by name */
    PAGE_LIMIT = 1024,       /* more are read piece by piece, and not kept */
    BATCH_SIZE = 64,
    /* A page that has been needed once is copied for a few ticks.  One that comes into use again
       belongs to a phase that recurs, and is copied for longer. */
    SHORT_STAY = 2,
    LONG_STAY = 32,
    FORGETTING_INTERVAL = 64
};

void working_set_release(struct working_set *set)
{
    FOR_EACH (page, set->pages)
        free(page->bytes);
    map_clear(&set->by_address, NULL);
    free(set->pages.items);
}

static void forget_unused(struct working_set *set)
{
    size_t count = 0;
    uint64_t patience = set->pages.count == PAGE_LIMIT ? 0 : FORGETTING_INTERVAL;
    map_clear(&set->by_address, NULL);
    FOR_EACH (page, set->pages) {
        if (set->tick - MAX(page->last_use, page->last_wanted) > patience) {
            free(page->bytes);
        } else {
            map_put_index(&set->by_address, page->address, count);
            set->pages.items[count++] = *page;
        }
    }
    set->pages.count = count;
}

void working_set_forget_copies(struct working_set *set)
{
    FOR_EACH (page, set->pages)
        page->state = PAGE_OLD;
}

void working_set_begin(struct working_set *set)
{
    if (++set->tick % FORGETTING_INTERVAL == 0 || set->pages.count == PAGE_LIMIT)
        forget_unused(set);
    size_t wanted = 0;
    FOR_EACH (page, set->pages) {
        bool is_wanted = page->state != PAGE_UNREADABLE && page->stay
                         && set->tick - page->last_use <= page->stay
                         && wanted++ < COPIED_PAGE_LIMIT;
        page->state = is_wanted ? PAGE_WANTED : PAGE_OLD;
    }
}

/* NULL if the set is full. */
static struct set_page *find_or_add(struct working_set *set, uint64_t address)
{
    int32_t index = map_get_index(&set->by_address, address);
    if (index < 0 && set->pages.count < PAGE_LIMIT) {
        index = (int32_t)VECTOR_ADD(
            set->pages, (struct set_page){.address = address, .bytes = allocate(1, PAGE_BYTES)});
        map_put_index(&set->by_address, address, (size_t)index);
    }
    return index < 0 ? NULL : &set->pages.items[index];
}

void working_set_want(struct working_set *set, uint64_t start, uint64_t end)
{
    for (uint64_t address = PAGE_START(start); address < end; address += PAGE_BYTES) {
        struct set_page *page = find_or_add(set, address);
        if (page) {
            page->state = PAGE_WANTED;
            page->last_wanted = set->tick;
        }
    }
}

/* A page that cannot be read ends the call.  Gives how many are done, with that one. */
static size_t copy_pages(const struct working_set *set, struct set_page **pages, size_t count)
{
    struct iovec local[BATCH_SIZE];
    struct iovec remote[BATCH_SIZE];
    for (size_t i = 0; i < count; i++) {
        local[i] = (struct iovec){pages[i]->bytes, PAGE_BYTES};
        remote[i] = (struct iovec){(void *)(uintptr_t)pages[i]->address, PAGE_BYTES};
    }
    ssize_t size = process_vm_readv(set->live->reader, local, count, remote, count, 0);
    size_t done = MIN((size_t)MAX(size, 0) / PAGE_BYTES, count);
    for (size_t i = 0; i < done; i++)
        pages[i]->state = PAGE_COPIED;
    if (done < count)
        pages[done++]->state = PAGE_OLD;
    return done;
}

void working_set_copy(struct working_set *set)
{
    struct set_page *batch[BATCH_SIZE];
    for (size_t next = 0; next < set->pages.count;) {
        size_t count = 0;
        for (; next < set->pages.count && count < BATCH_SIZE; next++)
            if (set->pages.items[next].state == PAGE_WANTED)
                batch[count++] = &set->pages.items[next];
        for (size_t done = 0; done < count;)
            done += copy_pages(set, batch + done, count - done);
    }
}

static void use(struct working_set *set, struct set_page *page)
{
    if (page->state == PAGE_OLD || page->state == PAGE_WANTED)
        page->state = image_read(set->live, page->address, PAGE_BYTES, page->bytes) == PAGE_BYTES
                          ? PAGE_COPIED
                          : PAGE_UNREADABLE;
    if (page->last_use == set->tick || page->last_wanted == set->tick)
        return;
    page->stay = page->last_use ? LONG_STAY : SHORT_STAY;
    page->last_use = set->tick;
}

size_t working_set_read(void *source, uint64_t address, size_t size, void *buffer)
{
    struct working_set *set = source;
    size_t done = 0;
    while (done < size) {
        uint64_t at = address + done;
        struct set_page *page = find_or_add(set, PAGE_START(at));
        if (!page)
            return done + image_read(set->live, at, size - done, (char *)buffer + done);
        use(set, page);
        if (page->state != PAGE_COPIED)
            break;
        size_t count = MIN(size - done, PAGE_BYTES - at % PAGE_BYTES);
        memcpy((char *)buffer + done, page->bytes + at % PAGE_BYTES, count);
        done += count;
    }
    return done;
}
