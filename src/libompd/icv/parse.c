#include "parse.h"

#include "environment.h"
#include "names.h"

enum {
    GCC_NEEDS_DIGITS = 12, /* before, a unit alone was a 0 */
    GCC_KNOWS_PRIMARY = 12,
    GCC_SCANS_ENVIRON = 13, /* the last valid entry counts, and NAME_ALL stands in for NAME */
    GCC_BUILDS_ALLOCATORS = 14,
    GCC_TUNES_SPIN_COUNT = 14 /* the default depends on the processor */
};

enum { POLICY_PASSIVE, POLICY_ACTIVE, POLICY_UNSET };

struct parser {
    const struct gompd_text *environment;
    const struct gompd_dialect *dialect;
    const char *at;
    struct gompd_items *items;
    bool undecided;
};

/* Reads one value at `at` into `items`, and says whether libgomp accepts it. */
typedef bool value_parser(struct parser *parser);

struct unit {
    char letter;
    uint64_t factor;
};

static char lower(char c)
{
    if (c >= 'A' && c <= 'Z')
        c += 'a' - 'A';
    return c;
}

static void skip_space(struct parser *parser)
{
    while (*parser->at == ' ' || (*parser->at >= '\t' && *parser->at <= '\r'))
        parser->at++;
}

static bool take_word(struct parser *parser, const char *word)
{
    skip_space(parser);
    size_t i = 0;
    for (; word[i]; i++)
        if (lower(parser->at[i]) != word[i])
            return false;
    parser->at += i;
    return true;
}

static bool at_end(struct parser *parser)
{
    skip_space(parser);
    return *parser->at == '\0';
}

static bool take_name(struct parser *parser, const struct gompd_name *names, uint64_t *value)
{
    for (; names->name; names++) {
        if (take_word(parser, names->name)) {
            *value = names->value;
            return true;
        }
    }
    return false;
}

/* As strtoul, for a type whose largest value is `max`: a minus sign wraps around. */
static bool take_number(struct parser *parser, uint64_t max, uint64_t *value)
{
    if (at_end(parser))
        return false;
    bool negative = *parser->at == '-';
    const char *first = parser->at + (negative || *parser->at == '+');
    const char *digit = first;
    uint64_t number = 0;
    for (; *digit >= '0' && *digit <= '9'; digit++) {
        unsigned next = (unsigned)(*digit - '0');
        if (number > (max - next) / 10)
            return false;
        number = number * 10 + next;
    }
    if (digit != first)
        parser->at = digit;
    *value = negative ? -number & max : number;
    return digit != first || parser->dialect->gcc_major < GCC_NEEDS_DIGITS;
}

static uint64_t take_unit(struct parser *parser, const struct unit *units, uint64_t otherwise)
{
    for (; units->letter; units++)
        if (take_word(parser, (const char[]){units->letter, '\0'}))
            return units->factor;
    return otherwise;
}

static bool accept(struct parser *parser, uint64_t value)
{
    if (!at_end(parser))
        return false;
    parser->items->item[0] = value;
    return true;
}

static bool parse_name(struct parser *parser, const struct gompd_name *names)
{
    uint64_t value;
    return take_name(parser, names, &value) && accept(parser, value);
}

/* libgomp keeps the value even when it complains of what follows. */
static bool parse_boolean(struct parser *parser)
{
    return take_name(parser, gompd_boolean_names, &parser->items->item[0]) && at_end(parser);
}

static bool parse_policy(struct parser *parser)
{
    return parse_name(parser, gompd_wait_policy_names);
}

static bool parse_offload(struct parser *parser)
{
    return parse_name(parser, gompd_offload_names);
}

static bool parse_allocator(struct parser *parser)
{
    enum { LAST_STANDARD_ALLOCATOR = 8 };
    parser->items->item[0] = GOMPD_DEFAULT_ALLOCATOR;
    bool standard = parse_name(parser, gompd_allocator_names)
                    && parser->items->item[0] <= LAST_STANDARD_ALLOCATOR;
    if (!standard)
        parser->items->item[0] = GOMPD_DEFAULT_ALLOCATOR;
    parser->undecided = !standard && parser->dialect->gcc_major >= GCC_BUILDS_ALLOCATORS;
    return standard;
}

static bool parse_int(struct parser *parser)
{
    uint64_t value;
    return take_number(parser, parser->dialect->ulong_max, &value) && value <= INT32_MAX
           && accept(parser, value);
}

static bool parse_size(struct parser *parser)
{
    static const struct unit units[] = {
        {'b', 1}, {'k', 1 << 10}, {'m', 1 << 20}, {'g', 1 << 30}, {0, 0},
    };
    uint64_t value;
    if (!take_number(parser, parser->dialect->ulong_max, &value))
        return false;
    uint64_t factor = take_unit(parser, units, 1 << 10);
    return value <= parser->dialect->ulong_max / factor && accept(parser, value * factor);
}

static bool parse_spins(struct parser *parser)
{
    static const struct unit units[] = {
        {'k', 1000}, {'m', 1000000}, {'g', 1000000000}, {'t', 1000000000000}, {0, 0},
    };
    if (take_word(parser, "infinite") || take_word(parser, "infinity"))
        return accept(parser, UINT64_MAX);
    uint64_t value;
    if (!take_number(parser, UINT64_MAX, &value))
        return false;
    uint64_t factor = take_unit(parser, units, 1);
    return accept(parser, value > UINT64_MAX / factor ? UINT64_MAX : value * factor);
}

static bool take_thread_count(struct parser *parser, uint64_t *value)
{
    return take_number(parser, parser->dialect->ulong_max, value) && *value > 0
           && *value <= parser->dialect->ulong_max / 2;
}

static bool take_binding(struct parser *parser, uint64_t *value)
{
    if (parser->dialect->gcc_major < GCC_KNOWS_PRIMARY && take_word(parser, "primary"))
        return false;
    return take_name(parser, gompd_bind_names, value);
}

/* An item below `least_in_list` is valid only alone. */
static bool parse_list(struct parser *parser, bool (*take_item)(struct parser *, uint64_t *),
                       uint64_t least_in_list)
{
    struct gompd_items list = {0};
    bool only_alone = false;
    do {
        if (list.count == GOMPD_MAX_LIST_ITEMS) {
            parser->undecided = true;
            return false;
        }
        if (!take_item(parser, &list.item[list.count]))
            return false;
        only_alone |= list.item[list.count++] < least_in_list;
    } while (take_word(parser, ","));
    if (!at_end(parser) || (only_alone && list.count > 1))
        return false;
    *parser->items = list;
    return true;
}

static bool parse_thread_counts(struct parser *parser)
{
    return parse_list(parser, take_thread_count, 1);
}

static bool parse_bindings(struct parser *parser)
{
    return parse_list(parser, take_binding, GOMPD_BIND_PRIMARY);
}

/* A name can be in the environment twice.  getenv finds the first. */
static bool parse_entries(struct parser *parser, const char *name, const char *suffix,
                          value_parser *parse_value)
{
    bool scans = parser->dialect->gcc_major >= GCC_SCANS_ENVIRON && name[0] == 'O';
    bool accepted = false;
    size_t cursor = 0;
    while ((parser->at = gompd_environment_next(parser->environment, name, suffix, &cursor))) {
        accepted |= parse_value(parser);
        if (!scans)
            break;
    }
    return accepted;
}

static bool parse_variable(struct parser *parser, const char *name, value_parser *parse_value)
{
    return parse_entries(parser, name, "", parse_value);
}

static bool parse_for_all_devices(struct parser *parser, const char *name,
                                  value_parser *parse_value)
{
    return parser->dialect->gcc_major >= GCC_SCANS_ENVIRON
           && parse_entries(parser, name, "_ALL", parse_value);
}

static bool parse_for_host(struct parser *parser, const char *name, value_parser *parse_value)
{
    return parse_variable(parser, name, parse_value)
           || parse_for_all_devices(parser, name, parse_value);
}

static uint64_t wait_policy(struct parser *parser)
{
    return parse_for_host(parser, "OMP_WAIT_POLICY", parse_policy) ? parser->items->item[0]
                                                                   : POLICY_UNSET;
}

static uint64_t spin_count(struct parser *parser)
{
    static const uint64_t defaults[] = {[POLICY_ACTIVE] = 30000000000, [POLICY_UNSET] = 300000};
    if (parse_variable(parser, "GOMP_SPINCOUNT", parse_spins))
        return parser->items->item[0];
    uint64_t policy = wait_policy(parser);
    parser->undecided =
        policy == POLICY_UNSET && parser->dialect->gcc_major >= GCC_TUNES_SPIN_COUNT;
    return defaults[policy];
}

static uint64_t throttled_spin_count(struct parser *parser)
{
    static const uint64_t limits[] = {[POLICY_ACTIVE] = 1000, [POLICY_UNSET] = 100};
    uint64_t limit = limits[wait_policy(parser)];
    uint64_t spins = spin_count(parser);
    return spins < limit ? spins : limit;
}

ompd_rc_t gompd_parse_setting(const struct gompd_text *environment,
                              const struct gompd_dialect *dialect, enum gompd_setting setting,
                              struct gompd_items *items)
{
    struct parser parser = {.environment = environment, .dialect = dialect, .items = items};
    items->count = 1;
    items->item[0] = 0;
    switch (setting) {
    case GOMPD_SETTING_NTHREADS:
        items->count = 0;
        parse_for_host(&parser, "OMP_NUM_THREADS", parse_thread_counts);
        break;
    case GOMPD_SETTING_BIND:
        items->count = 0;
        parse_for_host(&parser, "OMP_PROC_BIND", parse_bindings);
        break;
    case GOMPD_SETTING_STACKSIZE:
        if (!parse_variable(&parser, "OMP_STACKSIZE", parse_size)
            && !parse_variable(&parser, "GOMP_STACKSIZE", parse_size))
            parse_for_all_devices(&parser, "OMP_STACKSIZE", parse_size);
        break;
    case GOMPD_SETTING_WAIT_POLICY:
        items->item[0] = wait_policy(&parser) == POLICY_ACTIVE;
        break;
    case GOMPD_SETTING_SPIN_COUNT:
        items->item[0] = spin_count(&parser);
        break;
    case GOMPD_SETTING_THROTTLED_SPIN_COUNT:
        items->item[0] = throttled_spin_count(&parser);
        break;
    case GOMPD_SETTING_DISPLAY_AFFINITY:
        parse_variable(&parser, "OMP_DISPLAY_AFFINITY", parse_boolean);
        break;
    case GOMPD_SETTING_TARGET_OFFLOAD:
        parse_variable(&parser, "OMP_TARGET_OFFLOAD", parse_offload);
        break;
    case GOMPD_SETTING_ALLOCATOR:
        items->item[0] = GOMPD_DEFAULT_ALLOCATOR;
        parse_variable(&parser, "OMP_ALLOCATOR", parse_allocator);
        break;
    case GOMPD_SETTING_DEBUG:
        parse_variable(&parser, "GOMP_DEBUG", parse_int);
        break;
    case GOMPD_SETTING_COUNT:
        return ompd_rc_bad_input;
    }
    return parser.undecided ? ompd_rc_unavailable : ompd_rc_ok;
}
