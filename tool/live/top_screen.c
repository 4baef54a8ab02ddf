#include "top_screen.h"

#include "tool/util/escape.h"
#include "tool/util/interrupt.h"
#include "tool/util/memory.h"
#include "tool/util/terminal.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

enum { ESCAPE_DELAY_MS = 100, MESSAGES_SIZE = 8192 };

static const char *const help[] = {
    "q              quit",
    "s t r c n      sort by self%, total%, calls/s (rate), calls or name",
    "< >            sort by the previous or next of those",
    "w l y          sort by wait%, +leaked or syscalls%, where they are recorded",
    "Up Down k j    scroll; also PgUp, PgDn, Home and End",
    "p Space        pause the view, or go on; the program is not affected",
    "Ctrl-L         draw the screen again",
    "h ?            show this help; any other key leaves it",
    "",
    "self%          share of the interval's CPU time, in the function itself",
    "total%         the same, with all that it called",
    "calls/s        calls in the interval, per second",
    "+calls         calls in the interval",
    "+leaked        with the heap: by how much live bytes rose in the interval",
    "calls          calls since the start, or the last reset",
    "~              rests on few samples, so it is rough",
    ">              may be more: a plain function's calls, or a time with no sample",
    "-              not known",
};

static bool has_screen;
static FILE *real_stderr;
static char messages[MESSAGES_SIZE];
static sigset_t waiting_mask;
static volatile sig_atomic_t ending_signal;

static const int ending_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                     SIGUSR1, SIGUSR2, SIGALRM, 0};

static void note_ending_signal(int number)
{
    ending_signal = number;
}

/* So that no handler runs halfway through drawing, or in the thread that reads. */
static void defer_signals(void)
{
    sigset_t deferred = signal_set(ending_signals, SIGNALS(0));

    sigaddset(&deferred, SIGTSTP);
    sigaddset(&deferred, SIGWINCH);
    sigprocmask(SIG_BLOCK, &deferred, &waiting_mask);
    /* ncurses leaves alone a signal that has a handler. */
    handle_signals(ending_signals, note_ending_signal);
}

static void restore_signals(void)
{
    handle_signals(ending_signals, SIG_DFL);
    handle_signals(SIGNALS(SIGTSTP), SIG_DFL);
    sigprocmask(SIG_SETMASK, &waiting_mask, NULL);
    if (ending_signal)
        raise(ending_signal);
}

const sigset_t *screen_waiting_mask(void)
{
    return has_screen ? &waiting_mask : NULL;
}

bool screen_was_interrupted(void)
{
    return ending_signal != 0;
}

void screen_close(void)
{
    if (!has_screen)
        return;
    has_screen = false;
    endwin();
    fclose(stderr);
    stderr = real_stderr;
    fputs(messages, stderr);
    restore_signals();
}

static bool start_curses(void)
{
    if (!newterm(NULL, stdout, stdin))
        return false;
    if (tigetstr("cup")) /* it can move the cursor */
        return true;
    endwin();
    return false;
}

bool screen_open(void)
{
    if (!is_capable_terminal(STDOUT_FILENO) || !isatty(STDIN_FILENO))
        return false;
    defer_signals();
    if (!start_curses()) {
        restore_signals();
        return false;
    }
    /* A message would vanish with the screen, so it is held until that is closed. */
    real_stderr = stderr;
    stderr = checked(fmemopen(messages, sizeof messages - 1, "w"));
    has_screen = true;
    atexit(screen_close);
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    return true;
}

/* A low window gives up the summary first, and then the foot. */
static size_t summary_height(void)
{
    enum { TABLE_AND_FOOT = 4 };
    return LINES <= 2 ? 0
                      : min_of(SUMMARY_LINES, LINES > TABLE_AND_FOOT ? LINES - TABLE_AND_FOOT : 1);
}

static bool has_foot(void)
{
    return LINES > 3;
}

static size_t page_height(void)
{
    return (size_t)LINES - min_of((size_t)LINES, summary_height() + 1 + has_foot());
}

/* Draws up to the end of the line, and returns the next. Text is UTF-8, whatever the locale. */
static const char *draw_line(int y, const char *text, attr_t style)
{
    int room = COLS;

    move(y, 0);
    while (*text && *text != '\n') {
        wchar_t character = (wchar_t)next_character(&text);
        if (wcwidth(character) < 0)
            character = L'?';
        room -= wcwidth(character);
        if (room >= 0)
            addnwstr(&character, 1);
    }
    if (style != A_NORMAL)
        mvchgat(y, 0, -1, style, 0, NULL);
    return text + (*text == '\n');
}

static void draw_interval(const struct interval *interval, size_t first, size_t count)
{
    struct text_stream text;
    struct destination page = {text_begin(&text), (size_t)COLS, false};

    print_interval_summary(&page, interval);
    print_interval_rows(&page, interval, first, count);

    const char *line = text_end(&text);
    int y = 0;
    for (size_t i = 0; *line; i++) {
        if (i >= summary_height() && i < SUMMARY_LINES)
            line = strchr(line, '\n') + 1;
        else
            line = draw_line(y++, line,
                             i == SUMMARY_LINES ? A_REVERSE
                             : i == 0           ? A_BOLD
                                                : A_NORMAL);
    }
    free(text.bytes);
}

static void draw_table(struct top_view *view, const struct interval *interval)
{
    size_t rows = min_of(interval->row_count, view->limit);
    size_t count = min_of(rows, page_height());
    char foot[160];

    view->first_row = min_of(view->first_row, rows - count);
    draw_interval(interval, view->first_row, count);
    snprintf(foot, sizeof foot, "%sq quit  h help  sorted by %s  rows %zu-%zu of %zu",
             view->is_frozen ? "PAUSED (p goes on)  " : "", top_order_names[view->order],
             view->first_row + (count > 0), view->first_row + count, rows);
    if (has_foot())
        draw_line(LINES - 1, foot, A_BOLD);
}

void screen_draw(struct top_view *view, const struct interval *interval)
{
    erase();
    if (view->shows_help)
        for (size_t i = 0; i < min_of(COUNT_OF(help), (size_t)LINES); i++)
            draw_line((int)i, help[i], A_NORMAL);
    else
        draw_table(view, interval);
    refresh();
}

/* Drawing brings a row past the end back. */
static void scroll_by_key(struct top_view *view, int key)
{
    size_t step = key == KEY_PPAGE || key == KEY_NPAGE ? page_height() : 1;

    if (key == KEY_UP || key == 'k' || key == KEY_PPAGE)
        view->first_row -= min_of(view->first_row, step);
    else if (key == KEY_DOWN || key == 'j' || key == KEY_NPAGE)
        view->first_row += step;
    else if (key == KEY_HOME || key == 'g')
        view->first_row = 0;
    else if (key == KEY_END || key == 'G')
        view->first_row = UINT32_MAX;
}

static void sort_by_key(struct top_view *view, int key)
{
    static const char keys[] = "strcnwly"; /* by order */
    enum { ORDERS = ORDER_NAME + 1 };

    for (enum top_order order = ORDER_SELF; keys[order]; order++)
        if (key == keys[order] || (key == '>' && order == (view->order + 1) % ORDERS) ||
            (key == '<' && view->order == (order + 1) % ORDERS)) {
            view->order = order;
            view->first_row = 0;
            return;
        }
}

static void act_on(struct top_view *view, int key)
{
    enum { CONTROL_L = 'L' & 0x1f };

    if (key == KEY_RESIZE || key == CONTROL_L) {
        clearok(curscr, true);
    } else if (key == 'q' || key == 'Q') {
        view->wants_to_quit = true;
    } else if (view->shows_help || key == 'h' || key == '?' || key == KEY_F(1)) {
        view->shows_help = !view->shows_help;
    } else if (key == 'p' || key == ' ') {
        view->is_frozen = !view->is_frozen;
    } else {
        sort_by_key(view, key);
        scroll_by_key(view, key);
    }
}

void screen_read_keys(struct top_view *view)
{
    while (!view->wants_to_quit) {
        int key = getch();
        if (key == ERR)
            return;
        act_on(view, key);
    }
}
