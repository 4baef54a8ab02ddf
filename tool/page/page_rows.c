#include "page_rows.h"

#include "lib/base/hash.h"
#include "tool/input/flows.h"
#include "tool/model/call_tree.h"
#include "tool/model/code.h"
#include "tool/model/counted_stacks.h"
#include "tool/model/locations.h"
#include "tool/model/origins.h"
#include "tool/util/memory.h"

#include <stdlib.h>
#include <string.h>

/* In a longer or a fuller log, neighbouring snapshots share a span. */
enum { MOST_SPANS = 600, MOST_SHARES = 1000000 };

struct collector {
    struct page_rows page;
    const struct model *model;
    struct page_functions *functions;
    uint32_t *of_arc, *of_code;  /* by the tally's arcs, and the model's code nodes */
    struct table parts;          /* struct frame_part, of one share */
    struct table blocks;         /* from index_blocks */
    uint64_t *of_counters;       /* one origin's counts; zero between origins */
    struct line_runs *line_runs; /* by code node; zero between threads */
    const struct call **call_of_arc;
    struct counted_work work; /* of the tally's thread that is being read */
    bool has_filters;         /* there are several threads to choose from */
};

static uint32_t number_of(const struct collector *collector, uint32_t function)
{
    return page_function_number(collector->functions, collector->model, function);
}

static uint32_t own_line(const struct model *model, struct position position)
{
    const char *path = model->functions[position.function].path;
    return position.line && strcmp(base_name(position.path), base_name(path)) == 0 ? position.line
                                                                                   : 0;
}

static uint32_t estimates_of_time(const struct stack_node *node)
{
    return (node->is_guessed ? TOTAL_IS_ESTIMATE : 0) |
           (node->is_guessed || node->has_estimated_step ? ARC_IS_ESTIMATE | STACK_IS_ESTIMATE : 0);
}

static void add_nodes(struct collector *collector)
{
    const struct model *model = collector->model;
    struct table *nodes = &collector->page.nodes;

    index_for(nodes, &(struct page_node){0});
    for (uint32_t i = 0; i < model->node_count; i++) {
        const struct stack_node *node = &model->nodes[i];
        struct page_node key = {node->parent == NO_INDEX ? 0
                                                         : collector->page.of_node[node->parent],
                                number_of(collector, node->function),
                                own_line(model, position_of_node(node)), node->is_inlined, 0};
        const struct page_node *above = table_at(nodes, key.parent);
        key.estimates = estimates_of_time(node) | (above->estimates & STACK_IS_ESTIMATE);
        if (continues_parent(model, node)) {
            key.parent = above->parent;
            key.estimates = above->estimates;
        }
        collector->page.of_node[i] = index_for(nodes, &key);
        collector->page.first_node[node->frame + 1] = i + 1;
    }
}

static uint32_t add_arc(struct collector *collector, struct position from, uint32_t callee)
{
    return index_for(&collector->page.arcs, &(struct page_arc){number_of(collector, from.function),
                                                               number_of(collector, callee),
                                                               own_line(collector->model, from)});
}

/* The graph has a call for each of the tally's arcs that has a callee, in their order. */
static void add_arcs(struct collector *collector)
{
    const struct call_graph *graph = &collector->model->profile->graph;
    const struct call *call = graph->calls.records;

    for (uint32_t row = 0; row < graph->tally->arcs.count; row++) {
        if (graph->arc_uses[row].callee == NO_INDEX)
            continue;
        struct chain chain = chain_of_call(collector->model, call);
        for (size_t i = 1; call->count && i < chain.count; i++)
            add_arc(collector, chain_position(&chain, i - 1), chain_position(&chain, i).function);
        collector->of_arc[row] = add_arc(collector, innermost_position(&chain), call->callee);
        collector->call_of_arc[row] = call++;
    }
}

static void add_lines(struct collector *collector)
{
    const struct model *model = collector->model;
    const struct code_node *nodes = model->code.records;

    for (uint32_t i = 0; i < model->code.count; i++) {
        struct page_line key = {number_of(collector, nodes[i].position.function),
                                own_line(model, nodes[i].position), 0};
        struct page_line *line = record_for(&collector->page.lines, &key);
        line->executions += nodes[i].executions.count;
        collector->of_code[i] = table_index(&collector->page.lines, line);
        if (nodes[i].parent != NO_INDEX)
            add_arc(collector, nodes[nodes[i].parent].position, nodes[i].position.function);
    }
}

static void add_row(struct collector *collector, size_t metric, struct page_row more)
{
    if (!more.value)
        return;
    struct page_row *row = record_for(&collector->page.rows[metric], &more);
    row->value += more.value;
    row->samples += more.samples;
}

static uint32_t owner_of(const struct page_rows *page, const struct total_cause *cause,
                         uint32_t node)
{
    uint32_t owner =
        cause ? waiting_node(page->waits, cause->kind, node) : page->model->nodes[node].owner;
    return page->of_node[owner == NO_INDEX ? node : owner];
}

void list_frame_parts(struct page_rows *page, uint32_t origin, const struct share *share,
                      struct table *parts)
{
    const struct tally *tally = &page->model->profile->tally;
    const struct total_frame *frame = tally_frame(tally, share->row);
    const struct total_cause *cause =
        frame->use == FRAME_OF_WAIT ? table_find(&tally->causes, &frame->cause) : NULL;
    const enum figure figure = figure_of_frame(frame);
    uint32_t first = page->first_node[share->row], end = page->first_node[share->row + 1];
    struct page_row row = {origin, page->of_node[end - 1], 0, 0, share->count, share->samples};

    parts->count = 0;
    if (cause)
        row.cause = index_for(
            &page->causes, &(struct page_cause){cause->id, page->waits->wait_of_frame[share->row]});
    if (cause && (cause->is_holder || cause->kind == WAIT_CPU) && row.value)
        add_record(parts, &(struct frame_part){end - 1, row});
    for (uint32_t i = first; i < end; i++) {
        struct amount own = share_of(page->model->nodes[i].figures.of[figure], frame, share);
        if (!own.value || !page->model->nodes[i].figures.of[figure].value)
            continue;
        row = (struct page_row){origin,    page->of_node[i],
                                row.cause, has_owners(figure) ? owner_of(page, cause, i) : 0,
                                own.value, own.samples};
        add_record(parts, &(struct frame_part){i, row});
    }
}

static void add_frame(struct collector *collector, uint32_t origin, const struct share *share)
{
    const struct profile *profile = collector->model->profile;
    const struct total_frame *frame = tally_frame(&profile->tally, share->row);
    const enum figure figure = figure_of_frame(frame);

    list_frame_parts(&collector->page, origin, share, &collector->parts);
    EACH (const struct frame_part, part, &collector->parts) {
        const struct amount own = {part->row.value, part->row.samples};
        add_row(collector, figure, part->row);
        if (figure == SELF_TIME)
            add_record(&collector->work.times, &(struct node_time){part->node, own});
        if (figure == SELF_TIME && has_snapshots(profile))
            add_row(collector, PAGE_CPUS,
                    (struct page_row){origin, frame->cpu, 0, 0, own.value, own.samples});
    }
}

/* The model's stretches go by module, and then function by function as the flows do. */
static size_t stretches_before(const struct model *model, uint32_t module, uint32_t flow)
{
    const struct code_stretch *all = model->stretches.records;
    size_t low = 0, high = model->stretches.count;

    while (low < high) {
        size_t middle = (low + high) / 2;
        if (make_place(place_module(all[middle].place), all[middle].record->flow) <
            make_place(module, flow))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add_blocks(struct collector *collector, uint32_t origin, uint32_t module,
                       const struct blocks *blocks)
{
    const struct model *model = collector->model;
    const size_t end = stretches_before(model, module, blocks->end_flow);

    uint64_t *flows = count_flows(&model->profile->tally, module, collector->of_counters, blocks);
    for (size_t i = stretches_before(model, module, blocks->first_flow); i < end; i++) {
        const struct code_stretch *stretch = table_at(&model->stretches, i);
        const struct stretch_count count = {stretch,
                                            count_of_flow(flows, blocks, stretch->record->flow)};
        if (!count.runs)
            continue;
        add_record(&collector->work.stretches, &count);
        add_line_runs(model, stretch, count.runs, collector->line_runs);
        add_row(collector, INSTRUCTIONS,
                (struct page_row){origin, collector->of_code[stretch->node], 0, 0,
                                  instructions_of(&count), 0});
    }
    free(flows);
}

/* Takes them out of the code node and those above it. */
static void take_executions(struct collector *collector, uint32_t origin, uint32_t node)
{
    const struct code_node *nodes = collector->model->code.records;

    for (; node != NO_INDEX; node = nodes[node].parent) {
        add_row(collector, PAGE_EXECUTIONS,
                (struct page_row){origin, collector->of_code[node], 0, 0,
                                  collector->line_runs[node].executions.count, 0});
        collector->line_runs[node] = (struct line_runs){0};
    }
}

/* It visits only the functions that the origin ran, since there can be thousands of origins. */
static void add_instructions(struct collector *collector, uint32_t origin,
                             const struct table *shares)
{
    const struct total_counter *counters = collector->model->profile->tally.counters.records;
    struct zone scratch = {0};
    struct table met = SET(&scratch, uint64_t);

    EACH (const struct share, share, shares)
        if (share->kind == ROW_COUNTER)
            collector->of_counters[share->row] = share->count;
    EACH (const struct share, share, shares) {
        const struct blocks *blocks =
            share->kind == ROW_COUNTER
                ? new_blocks_at(&collector->blocks, counters[share->row].place, &met)
                : NULL;
        if (blocks)
            add_blocks(collector, origin, place_module(counters[share->row].place), blocks);
    }
    EACH (const struct share, share, shares)
        if (share->kind == ROW_COUNTER)
            collector->of_counters[share->row] = 0;
    EACH (const struct stretch_count, count, &collector->work.stretches) {
        take_executions(collector, origin, count->stretch->node);
        take_executions(collector, origin, count->stretch->heading);
    }
    zone_release(&scratch);
}

/* A node with no figure of its own has a row only if it has an estimate. */
static void add_stacks(struct collector *collector, const struct counted_work *work,
                       enum figure figure, uint32_t origin, struct table *rows)
{
    struct zone scratch = {0};
    struct table nodes = stack_counts(collector->model, work, figure, &scratch);
    uint32_t *numbers = allocate_in(&scratch, nodes.count, sizeof *numbers);

    EACH (const struct counted_node, node, &nodes) {
        if (!node->under)
            continue;
        struct page_node key = {node->parent == NO_INDEX ? 0 : numbers[node->parent],
                                number_of(collector, node->function), 0, (uint32_t)node->is_inlined,
                                0};
        uint32_t number = numbers[table_index(&nodes, node)] =
            index_for(&collector->page.nodes, &key);
        if (!node->own && !node->estimates)
            continue;
        struct page_stack_row *row = record_for(rows, (uint32_t[]){origin, number});
        row->value += node->own;
        row->estimates |= node->estimates;
    }
    zone_release(&scratch);
}

static bool needs_stacks(const struct model *model, enum figure figure)
{
    return has_counted_stacks(figure) && model->whole.of[figure].value;
}

uint32_t page_origin_of(struct page_rows *page, uint32_t index)
{
    const struct profile *profile = page->model->profile;
    const struct total_thread *thread = table_at(&profile->tally.threads, index);
    /* The first snapshot has no start, and so a span of its own. */
    uint32_t span = thread->snapshot > 1 ? 1 + (thread->snapshot - 2) / page->snapshots_in_span : 0;
    const uint64_t labels[] = {thread->arena,  thread->lane, thread->executable,
                               thread->region, thread->rank, span};
    uint64_t key = stable_hash(labels, sizeof labels);
    struct page_origin *origin = record_for(&page->origins, &key);
    *origin = (struct page_origin){key, thread, span};
    return table_index(&page->origins, origin);
}

/* The reader lists the calls of the thread's arcs first, and then those from <outside>. */
static void add_origin(struct collector *collector, const struct origin_reader *reader)
{
    const struct call_graph *graph = &collector->model->profile->graph;
    uint32_t origin = page_origin_of(&collector->page, reader->ledger.thread);
    size_t by_arcs = 0;
    bool has_counters = false;
    struct counted_work *work = &collector->work;

    work->calls.count = work->times.count = work->stretches.count = 0;
    EACH (const struct share, share, &reader->ledger.shares) {
        has_counters |= share->kind == ROW_COUNTER && share->count;
        if (share->kind == ROW_FRAME)
            add_frame(collector, origin, share);
        if (share->kind != ROW_ARC || !share->count ||
            graph->arc_uses[share->row].callee == NO_INDEX)
            continue;
        add_row(collector, CALL_COUNT,
                (struct page_row){origin, collector->of_arc[share->row], 0, 0, share->count, 0});
        ((struct call *)add_record(&work->calls, collector->call_of_arc[share->row]))->count =
            share->count;
        by_arcs++;
    }
    for (size_t i = by_arcs; i < reader->calls.count; i++) {
        const struct received_calls *received = table_at(&reader->calls, i);
        add_row(collector, CALL_COUNT,
                (struct page_row){
                    origin,
                    add_arc(collector, (struct position){.function = OUTSIDE}, received->function),
                    0, 0, received->calls, 0});
        add_record(&work->calls, &(struct call){OUTSIDE, received->function, 0, received->calls});
    }
    if (has_counters)
        add_instructions(collector, origin, &reader->ledger.shares);
    for (enum figure figure = 0; figure < FIGURES; figure++)
        if (collector->has_filters && needs_stacks(collector->model, figure))
            add_stacks(collector, work, figure, origin, &collector->page.stacks[figure].by_origin);
}

static void add_whole_stacks(struct collector *collector, struct zone *scratch)
{
    const struct counted_work work = whole_work(collector->model, scratch);

    for (enum figure figure = 0; figure < FIGURES; figure++)
        if (needs_stacks(collector->model, figure))
            add_stacks(collector, &work, figure, 0, &collector->page.stacks[figure].whole);
}

struct page_rows collect_page_rows(const struct model *model, struct page_functions *functions)
{
    const struct profile *profile = model->profile;
    struct zone *zone = model_zone(model), scratch = {0};
    struct collector collector = {
        .page = {model, allocate_in(zone, model->node_count, sizeof(uint32_t)),
                 allocate_in(zone, profile->tally.frames.count + 1, sizeof(uint32_t)),
                 KEYED_TABLE(zone, struct page_origin, thread), SET(zone, struct page_cause),
                 SET(zone, struct page_node), SET(zone, struct page_arc),
                 KEYED_TABLE(zone, struct page_line, executions),
                 .snapshots_in_span =
                     1 + max_of(profile->timeline.snapshots.count / (MOST_SPANS + 1),
                                profile->tally.ledger.share_count / MOST_SHARES)},
        .model = model,
        .functions = functions,
        .parts = LIST(&scratch, struct frame_part),
        .of_arc = allocate_in(&scratch, profile->tally.arcs.count, sizeof(uint32_t)),
        .of_code = allocate_in(&scratch, model->code.count, sizeof(uint32_t)),
        .blocks = index_blocks(&profile->tally, &scratch),
        .of_counters = allocate_in(&scratch, profile->tally.counters.count, sizeof(uint64_t)),
        .line_runs = allocate_in(&scratch, model->code.count, sizeof(struct line_runs)),
        .call_of_arc = allocate_in(&scratch, profile->tally.arcs.count, sizeof(void *)),
        .work = {LIST(&scratch, struct call), LIST(&scratch, struct node_time),
                 LIST(&scratch, struct stretch_count)},
        .has_filters = profile->tally.threads.count > 1,
    };

    for (size_t i = 0; i < PAGE_METRICS; i++)
        collector.page.rows[i] = KEYED_TABLE(zone, struct page_row, value);
    for (size_t i = 0; i < FIGURES; i++)
        collector.page.stacks[i].whole = collector.page.stacks[i].by_origin =
            KEYED_TABLE(zone, struct page_stack_row, value);
    if (tally_has_causes(&profile->tally, FRAME_OF_WAIT))
        collector.page.waits = find_waits(model, all_selected(model), true);
    add_arcs(&collector);
    add_nodes(&collector);
    add_lines(&collector);
    add_whole_stacks(&collector, &scratch);
    for (struct origin_reader reader = origins_read(model, &scratch); origins_next(&reader);)
        if (reader.ledger.thread < profile->tally.threads.count)
            add_origin(&collector, &reader);
    EACH (const struct stated_total, time, &profile->stated_totals)
        add_row(&collector, PAGE_STATED_TOTALS,
                (struct page_row){page_origin_of(&collector.page, time->thread),
                                  number_of(&collector, model->nodes[time->frame].function), 0, 0,
                                  time->total_ns, time->total_samples});
    zone_release(&scratch);
    return collector.page;
}
