#include "spin.h"

#include "target.h"

/* Enough for each of the loads that are remembered to be in a turn of the longest loop. */
enum { MAX_STEPS = 12 * GOMPD_MAX_POLLS };

static uint64_t cut(uint64_t value, unsigned width)
{
    return value & UINT64_MAX >> (64 - width * 8);
}

static bool is_negative(uint64_t value, unsigned width)
{
    return value >> (width * 8 - 1) & 1;
}

struct gompd_flags gompd_flags_add(uint64_t left, uint64_t right, unsigned width)
{
    uint64_t sum = cut(left + right, width);
    return (struct gompd_flags){true, is_negative(sum, width), !sum, sum < cut(left, width),
                                is_negative((left ^ sum) & (right ^ sum), width)};
}

struct gompd_flags gompd_flags_subtract(uint64_t left, uint64_t right, unsigned width)
{
    uint64_t difference = cut(left - right, width);
    return (struct gompd_flags){true, is_negative(difference, width), !difference,
                                cut(left, width) < cut(right, width),
                                is_negative((left ^ right) & (left ^ difference), width)};
}

ompd_rc_t gompd_paper_get(const struct gompd_paper *paper, unsigned number, unsigned width,
                          uint64_t *value)
{
    if (!gompd_knows(&paper->registers, number))
        return ompd_rc_unsupported;
    *value = cut(paper->registers.value[number], width);
    return ompd_rc_ok;
}

void gompd_paper_set(struct gompd_paper *paper, unsigned number, unsigned width, uint64_t value)
{
    paper->registers.value[number] = cut(value, width);
    paper->registers.known |= UINT64_C(1) << number;
}

ompd_rc_t gompd_paper_poll(struct gompd_paper *paper, ompd_addr_t pc, ompd_addr_t address,
                           unsigned width, uint64_t *value)
{
    if (!paper->paused || paper->poll_address != address || paper->poll_count == GOMPD_MAX_POLLS)
        paper->poll_count = 0;
    for (size_t i = 0; i < paper->poll_count; i++)
        paper->repeats |= paper->polls[i] == pc;
    paper->polls[paper->poll_count++] = pc;
    paper->poll_address = address;
    paper->paused = false;
    return gompd_read_integer(paper->target, address, width, value);
}

ompd_rc_t gompd_paper_run(struct gompd_paper *paper, ompd_rc_t (*step)(struct gompd_paper *),
                          ompd_addr_t *address)
{
    for (int i = 0; i < MAX_STEPS && !paper->repeats; i++) {
        ompd_rc_t rc = step(paper);
        if (rc != ompd_rc_ok)
            return rc == ompd_rc_device_read_error ? ompd_rc_unavailable : rc;
    }
    if (!paper->repeats)
        return ompd_rc_unavailable;
    *address = paper->poll_address;
    return ompd_rc_ok;
}
