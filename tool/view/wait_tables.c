#include "text_table.h"
#include "tool/input/threads.h"
#include "tool/util/compare.h"
#include "tool/util/memory.h"
#include "wait_views.h"

#include <stdlib.h>
#include <string.h>

enum {
    USUAL_ROWS = 10,
    MOST_DETAILED = 3,
    DETAIL_ROWS = 5,
    STACK_LINES = 4,
    MOST_STACK_LINES = 12,
    LEAST_DETAILED_PERCENT = 5
};
enum { SECONDS, SHARE, THREADS, KIND, CALLS, PER_CALL, PLACE, RUNNING, RUNNABLE, BLOCKED, NAME };

struct rows {
    const struct model *model;
    const struct wait *wait;
    const struct wait_site *sites;
};

static const char *seconds_cell(char buffer[CELL_SIZE], struct amount amount)
{
    struct figures figures = figures_of_samples(SELF_WAIT, amount);
    return format_figure(buffer, &figures, TOTAL_WAIT);
}

static const char *share_cell(char buffer[CELL_SIZE], const struct wait_site *site,
                              const struct wait *wait)
{
    return format_cell(buffer, "%.1f", percent_of(site->amount.value, wait->amount.value));
}

static const char *wait_cell(const void *data, size_t row, const struct column *column,
                             char buffer[CELL_SIZE])
{
    const struct rows *rows = data;
    const struct wait *wait = &rows->wait[row];
    const struct wait_site *site = wait->sites.records;
    const char *object = wait->kind == WAIT_HIDDEN ? "<hidden>" : wait->object;
    const char *place =
        site && column->content == PLACE ? wait_stack_text(rows->model, site->node, 1) : "";

    switch (column->content) {
    case SECONDS:
        return seconds_cell(buffer, wait->amount);
    case THREADS:
        return wait->thread_count ? format_count(buffer, wait->thread_count) : "-";
    case KIND:
        return wait_kind_name(wait->kind);
    default:
        return format_string("%s%s%s", object,
                             object[0] && place[0] ? ", in "
                             : place[0]            ? "in "
                                                   : "",
                             place);
    }
}

static const char *site_cell(const void *data, size_t row, const struct column *column,
                             char buffer[CELL_SIZE])
{
    const struct rows *rows = data;
    const struct wait_site *site = &rows->sites[row];
    uint32_t node = own_node(rows->model, site->node);
    const struct function *function =
        node == NO_INDEX ? NULL : &rows->model->functions[rows->model->nodes[node].function];
    uint64_t calls = function && !function->is_inlined ? function->figures.of[CALL_COUNT].value : 0;
    const char *place = wait_stack_text(rows->model, site->node, function ? 1 : STACK_LINES);

    switch (column->content) {
    case SECONDS:
        return seconds_cell(buffer, site->amount);
    case SHARE:
        return share_cell(buffer, site, rows->wait);
    case CALLS:
        return calls ? format_count(buffer, calls) : "-";
    case PER_CALL:
        return calls ? format_duration(buffer, (double)site->amount.value / (double)calls) : "-";
    default:
        return place[0] ? place : "<no sample>";
    }
}

/* A hold's first row has what the holder did, and the next ones its stack. */
struct hold_row {
    const struct wait_site *hold;
    const char *text;
};

struct hold_rows {
    const struct wait *wait;
    struct table rows;
};

static const char *hold_cell(const void *data, size_t index, const struct column *column,
                             char buffer[CELL_SIZE])
{
    const struct hold_rows *rows = data;
    const struct hold_row *row = table_at(&rows->rows, index);

    if (column->content == PLACE || !row->hold)
        return column->content == PLACE ? row->text : "";
    return column->content == SECONDS ? seconds_cell(buffer, row->hold->amount)
                                      : share_cell(buffer, row->hold, rows->wait);
}

static void add_stack_row(struct hold_rows *rows, const char *text)
{
    add_record(&rows->rows, &(struct hold_row){NULL, format_string("  %s", text)});
}

/* The innermost lines, and beyond them those of the functions that may have taken the lock. */
static void add_stack_rows(struct hold_rows *rows, const struct waits *waits,
                           const struct wait_site *hold)
{
    const struct model *model = waits->model;
    uint32_t node = own_node(model, hold->node), taker = taking_node(waits, rows->wait, hold);
    bool has_gap = false;

    if (node == NO_INDEX) {
        const char *plain = wait_stack_text(model, hold->node, STACK_LINES);
        add_stack_row(rows, plain[0] ? plain : "where no sample fell");
    }
    for (size_t shown = 0; node != NO_INDEX; node = own_node(model, model->nodes[node].parent)) {
        if (shown >= STACK_LINES && node != taker &&
            (shown >= MOST_STACK_LINES || !takes_locks(waits, rows->wait, node))) {
            has_gap = true;
            continue;
        }
        if (has_gap)
            add_stack_row(rows, "...");
        add_stack_row(rows, wait_stack_text(model, node, 1));
        has_gap = false;
        shown++;
    }
}

static void print_holds(const struct destination *destination, const struct waits *waits,
                        const struct wait *wait)
{
    static const struct column columns[] = {
        {"wait s", .content = SECONDS},
        {"share%", .content = SHARE},
        {"while the holder was", .content = PLACE, .is_text = true}};
    struct hold_rows rows = {wait, LIST(model_zone(waits->model), struct hold_row)};

    for (size_t i = 0; i < min_of(wait->holds.count, DETAIL_ROWS); i++) {
        const struct wait_site *hold = table_at(&wait->holds, i);
        add_record(&rows.rows, &(struct hold_row){hold, holder_state_text(hold->cause)});
        add_stack_rows(&rows, waits, hold);
    }
    if (rows.rows.count)
        print_table(destination, columns, COUNT_OF(columns), &rows, rows.rows.count, hold_cell);
}

static void print_rows(const struct destination *destination, const struct column *columns,
                       size_t column_count, const void *rows, size_t count, size_t limit,
                       cell_function *cell)
{
    if (!count)
        return;
    print_table(destination, columns, column_count, rows, min_of(count, limit), cell);
    print_left_out(destination, excess_over(count, limit));
}

static void print_details(const struct destination *destination, const struct waits *waits,
                          const struct wait *wait)
{
    static const struct column waiters[] = {{"wait s", .content = SECONDS},
                                            {"share%", .content = SHARE, .spare = 3},
                                            {"calls", .content = CALLS, .spare = 2},
                                            {"per call", .content = PER_CALL, .spare = 1},
                                            {"waiter", .content = PLACE, .is_text = true}};

    print_line(destination, "");
    print_heading(destination, format_string("%s%s%s", wait_kind_name(wait->kind),
                                             wait->object[0] ? " " : "", wait->object));
    print_rows(destination, waiters, COUNT_OF(waiters),
               &(struct rows){waits->model, wait, wait->sites.records}, wait->sites.count,
               DETAIL_ROWS, site_cell);
    print_holds(destination, waits, wait);
    if (wait->kind == WAIT_CPU)
        print_line(destination, "these are estimates, in proportion to CPU time");
    else if ((wait->kind == WAIT_MUTEX || wait->kind == WAIT_RWLOCK) && !wait->holds.count)
        print_line(destination,
                   "no holder was seen: the lock names none, or it was changing hands");
}

static void print_list(const struct destination *destination, const char *heading, struct rows rows,
                       size_t count, size_t limit)
{
    static const struct column columns[] = {
        {"wait s", .content = SECONDS},
        {"threads", .content = THREADS, .spare = 1},
        {"kind", .content = KIND, .is_text = true},
        {"object, and where most of it was", .content = PLACE, .is_text = true}};

    if (!count)
        return;
    print_line(destination, "");
    print_heading(destination, heading);
    print_rows(destination, columns, COUNT_OF(columns), &rows, count, limit, wait_cell);
}

struct life_rows {
    const struct tally *tally;
    const struct life *lives;
};

static const char *life_cell(const void *data, size_t row, const struct column *column,
                             char buffer[CELL_SIZE])
{
    const struct life_rows *rows = data;
    const struct life *life = &rows->lives[row];
    const uint64_t times[] = {[SECONDS] = life->nanoseconds,
                              [RUNNING] = life->parts[WAIT_RUNNING],
                              [RUNNABLE] = life->parts[WAIT_CPU],
                              [BLOCKED] = life->nanoseconds - life->parts[WAIT_RUNNING] -
                                          life->parts[WAIT_CPU]};
    enum wait_kind longest = 0;

    if (column->content == NAME)
        return thread_title(rows->tally, life->thread, has_several_hosts(rows->tally));
    if (column->content != KIND)
        return seconds_cell(buffer, (struct amount){times[column->content], 0});
    for (enum wait_kind kind = 0; kind < WAIT_CPU; kind++)
        longest = life->parts[kind] > life->parts[longest] ? kind : longest;
    return life->parts[longest] ? wait_kind_name(longest) : "-";
}

static int compare_lives(const void *left, const void *right)
{
    const struct life *a = left;
    const struct life *b = right;

    int order = compare_descending(a->parts[WAIT_RUNNING], b->parts[WAIT_RUNNING]);
    return order ? order : memcmp(a->key, b->key, sizeof a->key);
}

static void print_lives(const struct destination *destination, const struct waits *waits,
                        size_t limit)
{
    static const struct column columns[] = {
        {"life s", .content = SECONDS},
        {"running s", .content = RUNNING},
        {"runnable s", .content = RUNNABLE, .spare = 1},
        {"blocked s", .content = BLOCKED},
        {"mostly on", .content = KIND, .is_text = true, .spare = 2},
        {"thread", .content = NAME, .is_text = true}};
    const struct table *lives = &waits->lives;

    sort_records(lives, compare_lives);
    print_line(destination, "");
    print_rows(destination, columns, COUNT_OF(columns),
               &(struct life_rows){&waits->model->profile->tally, lives->records}, lives->count,
               limit, life_cell);
}

void print_waits(const struct destination *destination, const struct waits *waits, size_t limit)
{
    const struct wait *all = waits->all.records;
    size_t busy = 0, detailed = 0;

    limit = limit == SIZE_MAX ? USUAL_ROWS : limit;
    while (busy < waits->all.count && !is_idle(&all[busy]))
        busy++;
    print_wrapped(destination, wait_answer(waits));
    print_line(destination, "");
    print_formatted(destination, "%.3f s elapsed, %s", in_seconds(waits->elapsed_ns),
                    describe_work(&waits->model->whole));
    if (waits->rounds)
        print_formatted(destination, "each thread was looked at %.0f times a second",
                        (double)waits->rounds / in_seconds(waits->elapsed_ns));
    print_list(destination, "waits that hold work up", (struct rows){waits->model, all, NULL}, busy,
               limit);
    for (size_t i = 0; i < waits->all.count && detailed < min_of(limit, MOST_DETAILED); i++)
        if (percent_of(all[i].amount.value, waits->elapsed_ns) >= LEAST_DETAILED_PERCENT &&
            (i < busy || !detailed)) {
            print_details(destination, waits, &all[i]);
            detailed++;
        }
    print_list(destination, "waits of threads that seem idle",
               (struct rows){waits->model, all + busy, NULL}, waits->all.count - busy, limit);
    print_lives(destination, waits, limit);
    print_legend(destination);
}
