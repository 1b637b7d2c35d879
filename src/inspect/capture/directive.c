/* GCC gives the call for a barrier directive that directive's line.  The call that ends a static
   loop or a single gets the line of the construct, of its last statement, or of whatever came
   before it, which may be a barrier directive.
   SPDX-License-Identifier: MIT */
#include "directive.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/frames.h"
#include "util/clock.h"
#include "util/file.h"

enum { MAX_SOURCE_SIZE = 16 << 20, MAX_DIRECTIVE_LINES = 64, MAX_DIRECTIVE_SIZE = 4096 };

static char *read_source(const char *path, uint64_t built_ns)
{
    struct stat status;
    char *text = NULL;
    int file = open_regular(path);
    if (file < 0)
        return NULL;
    if (fstat(file, &status) == 0 && status.st_size <= MAX_SOURCE_SIZE
        && (uint64_t)status.st_mtim.tv_sec * NS_PER_SECOND + (uint64_t)status.st_mtim.tv_nsec
               <= built_ns) {
        text = allocate((size_t)status.st_size + 1, 1);
        read_at(file, 0, (size_t)status.st_size, text);
    }
    close(file);
    return text;
}

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

static const char *next_line(const char *line)
{
    const char *end = strchrnul(line, '\n');
    return *end ? end + 1 : end;
}

static bool is_name_char(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* What follows `word` if `text` starts with it, else NULL. */
static const char *after_word(const char *text, const char *word)
{
    if (!text)
        return NULL;
    text = skip_blanks(text);
    size_t length = strlen(word);
    return strncasecmp(text, word, length) == 0 && !is_name_char(text[length]) ? text + length
                                                                               : NULL;
}

/* What follows "#pragma omp" or a Fortran sentinel, else NULL. */
static const char *directive_of(const char *line)
{
    line = skip_blanks(line);
    if (*line == '#')
        return after_word(after_word(line + 1, "pragma"), "omp");
    return *line && strchr("!cC*", *line) ? after_word(line + 1, "$omp") : NULL;
}

/* These may emit nothing with a line of its own before their barrier. */
static bool starts_block_workshare(const char *line)
{
    const char *directive = directive_of(line);
    return after_word(directive, "single") || after_word(directive, "workshare")
           || after_word(directive, "scope");
}

static bool is_filler(const char *line, bool is_fortran)
{
    const char *text = line + strspn(line, " \t\r{}");
    if (directive_of(line))
        return false;
    if (is_fortran)
        return *text == '\n' || *text == '!' || (strchr("cC*", *line) && !is_name_char(line[1]));
    return *text == '\n' || *text == '/' || (text[0] == '*' && !is_name_char(text[1]));
}

static bool mentions(const char *line, const char *word)
{
    for (size_t length = strlen(word); *line && *line != '\n'; line++)
        if (strncasecmp(line, word, length) == 0)
            return true;
    return false;
}

/* Whether the C statement that starts at `text` reaches `line`. */
static bool statement_reaches(const char *text, const char *line)
{
    for (int depth = 0; text < line; text++) {
        depth += (*text == '(' || *text == '{') - (*text == ')' || *text == '}');
        if (depth <= 0 && (*text == ';' || *text == '}'))
            return false;
    }
    return true;
}

/* A line such as `SYNC();` may hide a barrier directive in a macro. */
static bool may_be_macro(const char *line)
{
    const char *text = line + strspn(line, " \t{}");
    if (after_word(text, "for") || after_word(text, "return"))
        return false;
    if (after_word(text, "if") || after_word(text, "else"))
        return true;
    const char *end = text;
    while (is_name_char(*end))
        end++;
    return end > text && strchr("(;/\r\n", *skip_blanks(end));
}

static enum thread_state classify(const char *text, uint32_t number, bool is_fortran)
{
    const char *line = text;
    const char *workshare = NULL; /* the statement under the last for or single before `line` */
    for (uint32_t i = 1; i < number && *line; i++, line = next_line(line))
        if (after_word(directive_of(line), "for") || starts_block_workshare(line))
            workshare = next_line(line);
    if (!*line)
        return STATE_WAIT_BARRIER;

    if (after_word(directive_of(line), "barrier")) {
        const char *next = next_line(line);
        while (*next && is_filler(next, is_fortran))
            next = next_line(next);
        return starts_block_workshare(next) ? STATE_WAIT_BARRIER : STATE_WAIT_BARRIER_EXPLICIT;
    }
    if (mentions(line, "barrier") || mentions(line, "_Pragma"))
        return STATE_WAIT_BARRIER;
    /* No barrier directive may be within a worksharing construct. */
    if (is_fortran || !may_be_macro(line) || (workshare && statement_reaches(workshare, line)))
        return STATE_WAIT_BARRIER_IMPLICIT_WORKSHARE;
    return STATE_WAIT_BARRIER;
}

enum thread_state directive_classify_barrier(const struct report_frame *call, uint64_t built_ns)
{
    char *text = call->file && call->line ? read_source(call->file, built_ns) : NULL;
    if (!text)
        return STATE_WAIT_BARRIER;
    enum thread_state result = classify(text, call->line, file_is_fortran(call->file));
    free(text);
    return result;
}

/* Adds the text of one line of a directive, and gives whether another line continues it. */
static bool add_directive_line(struct arena *arena, const char **whole, const char *text)
{
    size_t length = strcspn(text, "\\&!\r\n");
    *whole = arena_format(arena, "%s %.*s", *whole, (int)length, text);
    return text[length] == '\\' || text[length] == '&';
}

/* A Fortran directive's further lines have the sentinel again, and a mark after it. */
static const char *whole_directive(struct arena *arena, const char *line, bool is_fortran)
{
    const char *whole = "";
    const char *text = directive_of(line);
    for (int count = 0; text && count < MAX_DIRECTIVE_LINES; count++) {
        bool is_continued = add_directive_line(arena, &whole, text);
        line = next_line(line);
        text = is_fortran ? directive_of(line) : line;
        bool is_marked =
            is_fortran && text && strchr("&+", *skip_blanks(text)) && *skip_blanks(text);
        if (is_marked)
            text = skip_blanks(text) + 1;
        else if (!is_continued)
            break;
    }
    return whole;
}

static const char *find_private_clauses(struct arena *arena, const char *directive)
{
    static const char *const names[] = {"reduction", "private", "firstprivate", "lastprivate"};
    const char *clauses = NULL;
    for (const char *at = directive; *at; at++) {
        for (size_t i = 0; !is_name_char(*at) && i < COUNT_OF(names); i++) {
            const char *list = after_word(at + 1, names[i]);
            if (!list || *(list = skip_blanks(list)) != '(')
                continue;
            const char *end = list;
            for (int depth = 0; *end && (depth += (*end == '(') - (*end == ')')) > 0;)
                end++;
            if (!*end)
                return clauses;
            clauses = arena_format(arena, "%s%s%s%.*s)", clauses ? clauses : "", clauses ? " " : "",
                                   names[i], (int)(end - list), list);
            at = end - 1;
            break;
        }
    }
    return clauses;
}

static bool ends_with_ampersand(const char *text)
{
    size_t length = strcspn(text, "!\n");
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    return length && text[length - 1] == '&';
}

const char *directive_private_clauses(struct arena *arena, const struct report_frame *place,
                                      uint64_t built_ns)
{
    char *text = place->file && place->line ? read_source(place->file, built_ns) : NULL;
    if (!text)
        return NULL;
    const char *line = text;
    const char *first = text; /* of the directive: gfortran gives the last of its lines */
    bool is_fortran = file_is_fortran(place->file);
    for (uint32_t i = 1; i < place->line && *line; i++) {
        const char *rest = is_fortran ? directive_of(line) : NULL;
        bool is_continued = rest && ends_with_ampersand(rest);
        line = next_line(line);
        if (!is_continued)
            first = line;
    }
    struct arena scratch = {0};
    const char *whole = whole_directive(&scratch, first, is_fortran);
    const char *clauses = strlen(whole) <= MAX_DIRECTIVE_SIZE
                              ? arena_copy(arena, find_private_clauses(&scratch, whole))
                              : NULL;
    arena_release(&scratch);
    free(text);
    return clauses;
}

/* Whether the `do` loop that starts at `text` reaches `line`.  One that ends at a label does
   not. */
static bool do_loop_reaches(const char *text, const char *line)
{
    int depth = 0;
    for (; text < line; text = next_line(text)) {
        const char *name_end = skip_blanks(text);
        while (is_name_char(*name_end))
            name_end++;
        const char *rest =
            after_word(*skip_blanks(name_end) == ':' ? skip_blanks(name_end) + 1 : text, "do");
        if (rest && isdigit((unsigned char)*skip_blanks(rest)))
            return false;
        depth += rest != NULL;
        if ((after_word(text, "enddo") || after_word(after_word(text, "end"), "do"))
            && --depth <= 0)
            return false;
    }
    return true;
}

static const char *after_serial_word(const char *directive)
{
    static const char *const words[] = {"single", "master", "masked"};
    const char *rest = NULL;
    for (size_t i = 0; !rest && i < COUNT_OF(words); i++)
        rest = after_word(directive, words[i]);
    return rest;
}

static bool fortran_block_reaches(const char *text, const char *line)
{
    for (; text < line; text = next_line(text))
        if (after_serial_word(after_word(directive_of(text), "end")))
            return false;
    return true;
}

/* libgomp's default is static. */
static enum lateness schedule_of(const char *line, bool is_fortran)
{
    struct arena arena = {0};
    const char *clause = strcasestr(whole_directive(&arena, line, is_fortran), "schedule");
    const char *kind =
        clause ? arena_format(&arena, "%.*s", (int)strcspn(clause, ",)"), clause) : "";
    enum lateness result = !clause || mentions(kind, "static") ? LATE_STATIC_LOOP
                           : mentions(kind, "dynamic") || mentions(kind, "guided")
                               ? LATE_DYNAMIC_LOOP
                               : LATE_WORK;
    arena_release(&arena);
    return result;
}

/* Fortran puts `nowait` on the end directive, which comes before the next such construct. */
static bool ends_with_barrier(const char *start, bool is_fortran)
{
    const char *directive = directive_of(start);
    if (!after_word(directive, is_fortran ? "do" : "for") && !after_word(directive, "single"))
        return false;
    struct arena arena = {0};
    bool waits = !mentions(whole_directive(&arena, start, is_fortran), "nowait");
    arena_release(&arena);
    for (const char *line = next_line(start); is_fortran && waits && *line;
         line = next_line(line)) {
        directive = directive_of(line);
        if (after_word(directive, "do") || after_word(directive, "single"))
            break;
        waits = !directive || !mentions(directive, "nowait");
    }
    return waits;
}

enum lateness directive_enclosing(const struct report_frame *place, uint64_t built_ns,
                                  uint32_t *barrier_line)
{
    *barrier_line = 0;
    char *text = place->file && place->line ? read_source(place->file, built_ns) : NULL;
    if (!text)
        return LATE_WORK;
    bool is_fortran = file_is_fortran(place->file);
    const char *line = text;
    const char *start = NULL; /* of the last such construct: they cannot lie within each other */
    uint32_t start_number = 0;
    bool is_loop = false;
    for (uint32_t i = 1; i <= place->line && *line; i++) {
        line = i > 1 ? next_line(line) : line;
        const char *directive = directive_of(line);
        if (after_word(directive, "parallel"))
            directive = after_word(directive, "parallel");
        bool starts_loop = after_word(directive, is_fortran ? "do" : "for");
        if (starts_loop || after_serial_word(directive)) {
            start = line;
            start_number = i;
            is_loop = starts_loop;
        }
    }
    bool reaches = start && *line
                   && (!is_fortran ? statement_reaches(next_line(start), line)
                       : is_loop   ? do_loop_reaches(next_line(start), line)
                                   : fortran_block_reaches(next_line(start), line));
    enum lateness result = !reaches  ? LATE_WORK
                           : is_loop ? schedule_of(start, is_fortran)
                                     : LATE_SINGLE;
    if (reaches && ends_with_barrier(start, is_fortran))
        *barrier_line = start_number;
    free(text);
    return result;
}
