#include "pages.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
    /* Blocks grow, since a supervisor keeps a few pages of each of many processes. */
    SMALLEST_BLOCK_PAGES = 4,
    LARGEST_BLOCK_PAGES = 64,
    RECENT_PAGES = 1021, /* a prime, since the stacks of threads lie at a regular stride */
    KEPT_PAGE_LIMIT = 1 << 18
};

struct recent_page {
    bool filled;
    uint64_t address;
    uint8_t bytes[PAGE_BYTES];
};

void pages_clear(struct pages *pages)
{
    FOR_EACH (block, pages->blocks)
        munmap(block->bytes, block->pages * PAGE_BYTES);
    free(pages->blocks.items);
    free(pages->recent);
    map_clear(&pages->kept, NULL);
    *pages = (struct pages){0};
}

void pages_reserve(struct pages *pages, size_t count)
{
    if (count <= pages->unused)
        return;
    size_t usual = MIN(MAX(pages->kept.count, SMALLEST_BLOCK_PAGES), LARGEST_BLOCK_PAGES);
    count = MIN(MAX(count, usual), KEPT_PAGE_LIMIT);
    void *bytes = mmap(NULL, count * PAGE_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    VECTOR_ADD(pages->blocks, (struct block){must_have(bytes == MAP_FAILED ? NULL : bytes), count});
    pages->unused = count;
    map_reserve(&pages->kept, pages->kept.count + count);
}

uint8_t *pages_take(struct pages *pages, size_t count)
{
    if (pages->kept.count + count > KEPT_PAGE_LIMIT)
        return NULL;
    pages_reserve(pages, count);
    const struct block *last = &pages->blocks.items[pages->blocks.count - 1];
    uint8_t *bytes = last->bytes + (last->pages - pages->unused) * PAGE_BYTES;
    pages->unused -= count;
    return bytes;
}

void pages_add(struct pages *pages, uint64_t address, uint8_t *bytes)
{
    map_put(&pages->kept, address, bytes);
}

const uint8_t *pages_find(const struct pages *pages, uint64_t address)
{
    return map_get(&pages->kept, address);
}

const uint8_t *pages_keep(struct pages *pages, const struct reader *source, uint64_t address)
{
    const uint8_t *found = pages_find(pages, address);
    if (found)
        return found;
    uint8_t *bytes = pages_take(pages, 1);
    if (!bytes)
        return pages_borrow(pages, source, address);
    if (!reader_get(source, address, PAGE_BYTES, bytes)) {
        pages->unused++;
        return NULL;
    }
    pages_add(pages, address, bytes);
    return bytes;
}

const uint8_t *pages_borrow(struct pages *pages, const struct reader *source, uint64_t address)
{
    const uint8_t *found = pages_find(pages, address);
    if (found)
        return found;
    if (!pages->recent)
        pages->recent = allocate(RECENT_PAGES, sizeof *pages->recent);
    struct recent_page *page = &pages->recent[address / PAGE_BYTES % RECENT_PAGES];
    if (!page->filled || page->address != address) {
        page->address = address;
        page->filled = reader_get(source, address, PAGE_BYTES, page->bytes);
    }
    return page->filled ? page->bytes : NULL;
}

bool pages_are_all_kept(const struct pages *pages)
{
    return !pages->recent;
}
