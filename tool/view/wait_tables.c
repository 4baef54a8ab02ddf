#include "text_table.h"
#include "tool/input/threads.h"
#include "tool/util/compare.h"
#include "tool/util/memory.h"
#include "wait_views.h"

#include <string.h>

enum {
    USUAL_ROWS = 10,
    MOST_DETAILED = 3,
    DETAIL_ROWS = 5,
    STACK_LINES = 4,
    MOST_STACK_LINES = 12,
    LEAST_DETAILED_PERCENT = 5
};
static void add_seconds_cell(struct text_table *table, struct amount amount)
{
    struct figures figures = figures_of_samples(SELF_WAIT, amount);
    add_text_cell(table, format_figure((char[CELL_SIZE]){0}, &figures, TOTAL_WAIT));
}

/* Its time, and its share of the wait's. */
static void add_site_cells(struct text_table *table, const struct wait_site *site,
                           const struct wait *wait)
{
    add_seconds_cell(table, site->amount);
    add_cell(table, "%.1f", percent_of(site->amount.value, wait->amount.value));
}

static void add_stack_row(struct text_table *table, const char *text)
{
    add_text_cell(table, "");
    add_text_cell(table, "");
    add_cell(table, "  %s", text);
}

/* The innermost lines, and beyond them those of the functions that may have taken the lock. */
static void add_stack_rows(struct text_table *table, const struct waits *waits,
                           const struct wait *wait, const struct wait_site *hold)
{
    const struct model *model = waits->model;
    uint32_t node = own_node(model, hold->node), taker = taking_node(waits, wait, hold);
    bool has_gap = false;

    if (node == NO_INDEX) {
        const char *plain = wait_stack_text(model, hold->node, STACK_LINES);
        add_stack_row(table, plain[0] ? plain : "where no sample fell");
    }
    for (size_t shown = 0; node != NO_INDEX; node = own_node(model, model->nodes[node].parent)) {
        if (shown >= STACK_LINES && node != taker &&
            (shown >= MOST_STACK_LINES || !takes_locks(waits, wait, node))) {
            has_gap = true;
            continue;
        }
        if (has_gap)
            add_stack_row(table, "...");
        add_stack_row(table, wait_stack_text(model, node, 1));
        has_gap = false;
        shown++;
    }
}

/* A hold's first row has what the holder did, and the next ones its stack. */
static void print_holds(const struct destination *destination, const struct waits *waits,
                        const struct wait *wait)
{
    struct text_table *table = new_table(COLUMNS({"wait s", NUMBERS, 0}, {"share%", NUMBERS, 0},
                                                 {"while the holder was", TEXTS, 0}));

    for (size_t i = 0; i < min_of(wait->holds.count, DETAIL_ROWS); i++) {
        const struct wait_site *hold = table_at(&wait->holds, i);
        add_site_cells(table, hold, wait);
        add_text_cell(table, holder_state_text(hold->cause));
        add_stack_rows(table, waits, wait, hold);
    }
    print_table(destination, table, 0);
}

static void print_waiters(const struct destination *destination, const struct model *model,
                          const struct wait *wait)
{
    struct text_table *table =
        new_table(COLUMNS({"wait s", NUMBERS, 0}, {"share%", NUMBERS, 3}, {"calls", NUMBERS, 2},
                          {"per call", NUMBERS, 1}, {"waiter", TEXTS, 0}));

    for (size_t i = 0; i < min_of(wait->sites.count, DETAIL_ROWS); i++) {
        const struct wait_site *site = table_at(&wait->sites, i);
        uint32_t node = own_node(model, site->node);
        const struct function *function = node == NO_INDEX ? NULL : function_of_node(model, node);
        uint64_t calls =
            function && !function->is_inlined ? function->figures.of[CALL_COUNT].value : 0;
        const char *place = wait_stack_text(model, site->node, function ? 1 : STACK_LINES);
        add_site_cells(table, site, wait);
        add_count_cell(table, calls, calls);
        add_duration_cell(table, (double)site->amount.value / (double)max_of(calls, 1), calls);
        add_text_cell(table, place[0] ? place : "<no sample>");
    }
    print_table(destination, table, excess_over(wait->sites.count, DETAIL_ROWS));
}

static void print_details(const struct destination *destination, const struct waits *waits,
                          const struct wait *wait)
{

    print_line(destination, "");
    print_heading(destination, format_string("%s%s%s", wait_kind_name(wait->kind),
                                             wait->object[0] ? " " : "", wait->object));
    if (wait->sites.count)
        print_waiters(destination, waits->model, wait);
    if (wait->holds.count)
        print_holds(destination, waits, wait);
    if (wait->kind == WAIT_CPU)
        print_line(destination, "these are estimates, in proportion to CPU time");
    else if ((wait->kind == WAIT_MUTEX || wait->kind == WAIT_RWLOCK) && !wait->holds.count)
        print_line(destination,
                   "no holder was seen: the lock names none, or it was changing hands");
}

static void print_list(const struct destination *destination, const char *heading,
                       const struct model *model, const struct wait *waits, size_t count,
                       size_t limit)
{
    if (!count)
        return;
    struct text_table *table =
        new_table(COLUMNS({"wait s", NUMBERS, 0}, {"threads", NUMBERS, 1}, {"kind", TEXTS, 0},
                          {"object, and where most of it was", TEXTS, 0}));
    for (const struct wait *wait = waits; wait < waits + min_of(count, limit); wait++) {
        const struct wait_site *site = wait->sites.records;
        const char *object = wait->kind == WAIT_HIDDEN ? "<hidden>" : wait->object;
        const char *place = site ? wait_stack_text(model, site->node, 1) : "";
        add_seconds_cell(table, wait->amount);
        add_count_cell(table, wait->thread_count, wait->thread_count);
        add_text_cell(table, wait_kind_name(wait->kind));
        add_cell(table, "%s%s%s", object, !place[0] ? "" : object[0] ? ", in " : "in ", place);
    }
    print_line(destination, "");
    print_heading(destination, heading);
    print_table(destination, table, excess_over(count, limit));
}

static void add_life_row(struct text_table *table, const struct life *life, const char *title)
{
    uint64_t running = life->parts[WAIT_RUNNING], runnable = life->parts[WAIT_CPU];
    const uint64_t times[] = {life->nanoseconds, running, runnable,
                              life->nanoseconds - running - runnable};
    enum wait_kind longest = 0;

    for (size_t i = 0; i < COUNT_OF(times); i++)
        add_seconds_cell(table, (struct amount){times[i], 0});
    for (enum wait_kind kind = 0; kind < WAIT_CPU; kind++)
        longest = life->parts[kind] > life->parts[longest] ? kind : longest;
    add_text_cell(table, life->parts[longest] ? wait_kind_name(longest) : "-");
    add_text_cell(table, title);
}

static int compare_lives(const void *left, const void *right)
{
    const struct life *a = left;
    const struct life *b = right;

    return FIRST_ORDER(compare_descending(a->parts[WAIT_RUNNING], b->parts[WAIT_RUNNING]),
                       memcmp(a->key, b->key, sizeof a->key));
}

static void print_lives(const struct destination *destination, const struct waits *waits,
                        size_t limit)
{
    const struct tally *tally = &waits->model->profile->tally;
    const struct life *lives = waits->lives.records;
    bool with_host = has_several_hosts(tally);

    print_line(destination, "");
    if (!waits->lives.count)
        return;
    struct text_table *table = new_table(
        COLUMNS({"life s", NUMBERS, 0}, {"running s", NUMBERS, 0}, {"runnable s", NUMBERS, 1},
                {"blocked s", NUMBERS, 0}, {"mostly on", TEXTS, 2}, {"thread", TEXTS, 0}));
    sort_records(&waits->lives, compare_lives);
    for (size_t i = 0; i < min_of(waits->lives.count, limit); i++)
        add_life_row(table, &lives[i], thread_title(tally, lives[i].thread, with_host));
    print_table(destination, table, excess_over(waits->lives.count, limit));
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
    print_list(destination, "waits that hold work up", waits->model, all, busy, limit);
    for (size_t i = 0; i < waits->all.count && detailed < min_of(limit, MOST_DETAILED); i++)
        if (percent_of(all[i].amount.value, waits->elapsed_ns) >= LEAST_DETAILED_PERCENT &&
            (i < busy || !detailed)) {
            print_details(destination, waits, &all[i]);
            detailed++;
        }
    print_list(destination, "waits of threads that seem idle", waits->model, all + busy,
               waits->all.count - busy, limit);
    print_lives(destination, waits, limit);
    print_legend(destination);
}
