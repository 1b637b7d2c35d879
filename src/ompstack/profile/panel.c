/* The panel lies outside the terminal's scrolling region.  That region starts at the first line, so
   what leaves it still goes to the scrollback.  Each change is one write, and puts the cursor back
   where the program had it. */
#include "panel.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "ompstack/common/output.h"
#include "render/text/profile.h"
#include "target/process/rank.h"
#include "util/text.h"

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define DOWN_OR_SCROLL "\033D"
#define UP "\033[A"
#define SET_REGION "\033[1;%zur"
#define RESET_REGION SAVE_CURSOR "\033[r" RESTORE_CURSOR
#define START_ROW "\033[%zu;1H\033[0m\033[2K"
#define NO_WRAPPING "\033[?7l"
#define WRAPPING "\033[?7h"
#define FAINT "\033[2m"
/* This holds whatever the window's size has become. */
#define REMOVE RESET_REGION DOWN_OR_SCROLL SAVE_CURSOR "\r\033[J" RESTORE_CURSOR UP

enum {
    USUAL_ROWS = 24,
    USUAL_COLUMNS = 80,
    LEAST_HEIGHT = 4, /* a rule, the headline, the heads of the columns and a row */
    GREATEST_HEIGHT = 16
};

struct panel panel_open(const struct options *options)
{
    struct panel panel = {.options = options};
    if (same_text(getenv("TERM"), "dumb"))
        return panel;
    if (isatty(STDERR_FILENO))
        panel.terminal = stderr;
    /* Open MPI gives each rank a terminal of its own for standard output. */
    else if (isatty(STDOUT_FILENO) && rank_of_process(getpid()) == RANK_NONE)
        panel.terminal = stdout;
    return panel;
}

static void send_text(int terminal, const char *text, size_t length)
{
    for (ssize_t written; length && (written = write(terminal, text, length)) > 0;) {
        text += written;
        length -= (size_t)written;
    }
}

/* Even SIGKILL must not leave the terminal with a scrolling region. */
static void start_cleaner(struct panel *panel)
{
    int terminal = fileno(panel->terminal);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    pid_t pid = fork();
    if (pid == 0) {
        sigset_t all;
        sigfillset(&all);
        sigprocmask(SIG_BLOCK, &all, NULL);
        setpgid(0, 0);
        prctl(PR_SET_NAME, "panel-cleaner");
        close(ends[1]);
        char nothing;
        if (read(ends[0], &nothing, 1) == 0)
            send_text(terminal, REMOVE, strlen(REMOVE));
        _exit(0);
    }
    close(ends[0]);
    panel->cleaner = MAX(pid, 0);
    panel->lifeline = ends[1];
    if (!panel->cleaner)
        close(ends[1]);
}

static void leave(struct panel *panel, const char *codes)
{
    if (!panel->height)
        return;
    send_text(fileno(panel->terminal), codes, strlen(codes));
    panel->height = 0;
    /* A byte dismisses it. */
    send_text(panel->lifeline, "", 1);
    close(panel->lifeline);
    TEMP_FAILURE_RETRY(waitpid(panel->cleaner, NULL, 0));
    panel->cleaner = 0;
}

void panel_remove(struct panel *panel)
{
    leave(panel, REMOVE);
}

bool panel_prepare(struct panel *panel)
{
    if (!panel->terminal)
        return false;
    int terminal = fileno(panel->terminal);
    struct termios modes;
    /* A pager, an editor or a prompt has taken the screen, and what is on it is theirs. */
    if (tcgetattr(terminal, &modes) != 0 || !(modes.c_lflag & ICANON)) {
        leave(panel, RESET_REGION);
        return false;
    }
    struct winsize window = {0};
    ioctl(terminal, TIOCGWINSZ, &window);
    if (!window.ws_row || !window.ws_col)
        window = (struct winsize){.ws_row = USUAL_ROWS, .ws_col = USUAL_COLUMNS};
    pid_t foreground = tcgetpgrp(terminal);
    bool can_draw =
        (foreground <= 0 || foreground == getpgrp()) && window.ws_row / 2 >= LEAST_HEIGHT;
    if (!can_draw || window.ws_row != panel->window.ws_row || window.ws_col != panel->window.ws_col)
        panel_remove(panel);
    panel->window = window;
    return can_draw;
}

/* The bytes of a line's first `columns` characters, which may be mixed with colours. */
static int fitting_length(const char *line, size_t columns)
{
    const char *end = line;
    for (; *end && *end != '\n'; end++) {
        bool continues_character = (*end & 0xc0) == 0x80;
        if (*end == '\033')
            end += strcspn(end, "m");
        else if (!continues_character && columns-- == 0)
            break;
    }
    return (int)(end - line);
}

/* Scrolls as far as it takes to have `height` free lines below the cursor. */
static void make_room(FILE *codes, size_t height)
{
    for (size_t i = 0; i < height; i++)
        fputs(DOWN_OR_SCROLL, codes);
    fprintf(codes, "\033[%zuA", height);
}

static void write_rows(FILE *codes, const struct panel *panel, const char *table)
{
    size_t rows = panel->window.ws_row;
    size_t rule = rows - panel->height + 1;
    fprintf(codes, SAVE_CURSOR SET_REGION NO_WRAPPING START_ROW FAINT, rule - 1, rule);
    for (size_t i = 0; i < panel->window.ws_col; i++)
        fputc('-', codes);
    for (size_t row = rule + 1; row <= rows; row++) {
        fprintf(codes, START_ROW "%.*s", row, fitting_length(table, panel->window.ws_col), table);
        table += strcspn(table, "\n");
        table += *table == '\n';
    }
    fputs("\033[0m" WRAPPING RESTORE_CURSOR, codes);
}

void panel_draw(struct panel *panel, const struct profile *profile)
{
    if (!panel->cleaner)
        start_cleaner(panel);
    if (!panel->cleaner)
        return;
    char *table;
    size_t length;
    struct render_options style = output_style(panel->options, panel->terminal);
    style.format = RENDER_TEXT;
    struct writer out = {.stream = must_have(open_memstream(&table, &length)), .options = &style};
    size_t limit = MIN((size_t)panel->window.ws_row / 2, GREATEST_HEIGHT);
    text_profile_table(&out, profile, limit - 1);
    fclose(out.stream);

    char *text;
    FILE *codes = must_have(open_memstream(&text, &length));
    /* It never shrinks, so that the program's output does not jump about. */
    size_t height = MIN(out.lines + 1, limit);
    if (height > panel->height) {
        fputs(panel->height ? REMOVE : "", codes);
        make_room(codes, height);
        panel->height = height;
    }
    write_rows(codes, panel, must_have(table));
    fclose(codes);
    send_text(fileno(panel->terminal), must_have(text), length);
    free(text);
    free(table);
}
