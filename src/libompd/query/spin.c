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
    if (!paper->paused || paper->poll_address != address)
        paper->poll_count = 0;
    for (size_t i = 0; i < paper->poll_count; i++)
        paper->repeats |= paper->polls[i] == pc;
    if (paper->poll_count < GOMPD_MAX_POLLS)
        paper->polls[paper->poll_count++] = pc;
    paper->poll_address = address;
    paper->paused = false;
    return gompd_read_integer(paper->target, address, width, value);
}

/* Gives the slot count if there is none at that address. */
static ompd_rc_t find_slot(const struct gompd_paper *paper, ompd_addr_t address, unsigned width,
                           size_t *index)
{
    for (*index = 0; *index < paper->slot_count; ++*index) {
        const struct gompd_stack_slot *slot = &paper->slots[*index];
        if (slot->address == address && slot->width == width)
            break;
        if (address - slot->address < slot->width || slot->address - address < width)
            return GOMPD_PAPER_NOT_UNDERSTOOD;
    }
    return ompd_rc_ok;
}

ompd_rc_t gompd_paper_load(const struct gompd_paper *paper, ompd_addr_t address, unsigned width,
                           uint64_t *value)
{
    size_t index;
    TRY(find_slot(paper, address, width, &index));
    if (index == paper->slot_count)
        return gompd_read_integer(paper->target, address, width, value);
    *value = paper->slots[index].value;
    return ompd_rc_ok;
}

ompd_rc_t gompd_paper_store(struct gompd_paper *paper, ompd_addr_t address, unsigned width,
                            uint64_t value)
{
    size_t index;
    TRY(find_slot(paper, address, width, &index));
    if (index == GOMPD_MAX_STACK_SLOTS)
        return GOMPD_PAPER_NOT_UNDERSTOOD;
    paper->slots[index] = (struct gompd_stack_slot){address, width, cut(value, width)};
    paper->slot_count += index == paper->slot_count;
    return ompd_rc_ok;
}

/* For a run that ended with `rc`, before the loop was seen to repeat. */
static bool seems_to_spin(const struct gompd_paper *paper, ompd_rc_t rc)
{
    /* Ordinary code may read a word twice in a row, but hardly more often. */
    return paper->poll_count > 2 || (rc == GOMPD_PAPER_NOT_UNDERSTOOD && paper->met_pause);
}

ompd_rc_t gompd_paper_run(struct gompd_paper *paper, ompd_rc_t (*step)(struct gompd_paper *),
                          ompd_addr_t *address)
{
    ompd_rc_t rc = ompd_rc_ok;
    for (int i = 0; i < MAX_STEPS && rc == ompd_rc_ok && !paper->repeats; i++)
        rc = step(paper);
    if (rc != ompd_rc_ok && rc != GOMPD_PAPER_NOT_UNDERSTOOD)
        return rc == ompd_rc_device_read_error ? ompd_rc_unavailable : rc;
    if (!paper->repeats)
        return seems_to_spin(paper, rc) ? ompd_rc_unsupported : ompd_rc_unavailable;
    *address = paper->poll_address;
    return ompd_rc_ok;
}
