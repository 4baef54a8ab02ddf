/* Readers of this format add up a function's incoming arcs to get its calls and its total time, and
   can't take an arc with no calls. The figures are put on the arcs so that both sums are right. */
#include "arctally-version.h"
#include "display_names.h"
#include "export.h"
#include "tool/model/adjacency.h"
#include "tool/util/escape.h"
#include "tool/util/memory.h"

#include <inttypes.h>
#include <stdlib.h>

struct cost {
    uint64_t calls, nanoseconds;
};

struct writer {
    FILE *out;
    const struct model *model;
    struct adjacency callers, callees;
    struct cost *costs; /* indexed like the model's arcs */
    char **titles;
    bool *is_named;
};

static struct cost *cost_of(const struct writer *writer, const struct arc *arc)
{
    return arc ? &writer->costs[table_index(&writer->model->arcs, arc)] : NULL;
}

static struct cost *cost_between(const struct writer *writer, uint32_t caller, uint32_t callee)
{
    return cost_of(writer, table_find(&writer->model->arcs, &(uint32_t[]){caller, callee}));
}

/* Only a function's outermost frame brings time to its arc, so recursion counts once. */
static void add_outermost_times(const struct writer *writer)
{
    const struct model *model = writer->model;
    const struct stack_node *nodes = model->nodes;
    uint32_t *open = allocate(model->function_count, sizeof *open);

    for (uint32_t root = 0; root < model->node_count; root++) {
        for (uint32_t at = nodes[root].parent == NO_INDEX ? root : NO_INDEX; at != NO_INDEX;) {
            uint32_t caller = at == root ? OUTSIDE : nodes[nodes[at].parent].function;
            struct cost *cost = cost_between(writer, caller, nodes[at].function);
            if (open[nodes[at].function]++ == 0 && cost)
                cost->nanoseconds += nodes[at].figures.of[TOTAL_TIME].value;
            uint32_t next = nodes[at].first_child;
            for (; next == NO_INDEX && at != NO_INDEX; at = nodes[at].parent) {
                open[nodes[at].function]--;
                next = nodes[at].next_sibling;
            }
            at = next;
        }
    }
    free(open);
}

/* An arc that samples saw was taken at least once. If it leads from plain code to an instrumented
   function, that call is one of those counted from <outside>. */
static void give_one_call(const struct writer *writer, const struct arc *arc)
{
    const struct function *caller = &writer->model->functions[arc->caller];
    struct cost *outside = cost_between(writer, OUTSIDE, arc->callee);

    if (writer->model->functions[arc->callee].is_instrumented) {
        if (caller->is_instrumented || caller->kind == KIND_CUT_OFF || !outside ||
            outside->calls <= (outside->nanoseconds ? 1 : 0))
            return;
        outside->calls--;
    }
    cost_of(writer, arc)->calls = 1;
}

/* A tail call or a cut stack hid the true caller. The best guess is one that the sampled caller
   calls, and then the busiest. */
static struct cost *likeliest_counted_arc(const struct writer *writer, const struct arc *sampled)
{
    const struct adjacency *callers = &writer->callers;
    struct cost *best = NULL;
    int best_rank = -1;

    for (size_t i = callers->starts[sampled->callee]; i < callers->starts[sampled->callee + 1];
         i++) {
        const struct arc *arc = callers->arcs[i];
        struct cost *cost = cost_of(writer, arc);
        const struct cost *link = cost_between(writer, sampled->caller, arc->caller);
        int rank = arc->caller == arc->callee ? 0 : link && link->calls ? 2 : 1;
        if (cost->calls &&
            (!best || rank > best_rank || (rank == best_rank && cost->calls > best->calls))) {
            best = cost;
            best_rank = rank;
        }
    }
    return best;
}

static bool lacks_calls(const struct cost *cost)
{
    return cost->nanoseconds && !cost->calls;
}

static void assign_costs(const struct writer *writer)
{
    const struct table *arcs = &writer->model->arcs;

    EACH (const struct arc, arc, arcs)
        cost_of(writer, arc)->calls = arc->figures.of[CALL_COUNT].value;
    add_outermost_times(writer);
    EACH (const struct arc, arc, arcs)
        if (lacks_calls(cost_of(writer, arc)))
            give_one_call(writer, arc);
    EACH (const struct arc, arc, arcs) {
        struct cost *cost = cost_of(writer, arc);
        if (!lacks_calls(cost))
            continue;
        struct cost *counted = likeliest_counted_arc(writer, arc);
        if (counted)
            counted->nanoseconds += cost->nanoseconds;
        else
            cost->calls = 1;
    }
}

/* `prefix` is "c" for a callee. Each function has its own ids, defined at its first mention. */
static void write_position(const struct writer *writer, const char *prefix, uint32_t index)
{
    const struct function *function = &writer->model->functions[index];
    const char *keys[] = {"ob", prefix[0] ? "fi" : "fl", "fn"};
    const char *names[] = {function->module, function->file, writer->titles[index]};

    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        fprintf(writer->out, "%s%s=(%" PRIu32 ")", prefix, keys[i], index + 1);
        if (!writer->is_named[index]) {
            fputc(' ', writer->out);
            write_printable(writer->out, names[i][0] ? names[i] : "???");
        }
        fputc('\n', writer->out);
    }
    writer->is_named[index] = true;
}

static void write_function(const struct writer *writer, uint32_t index)
{
    const struct function *functions = writer->model->functions;
    const struct adjacency *callees = &writer->callees;

    if (!was_seen(&functions[index].figures) &&
        callees->starts[index] == callees->starts[index + 1])
        return;
    fputc('\n', writer->out);
    write_position(writer, "", index);
    fprintf(writer->out, "%" PRIu32 " %" PRIu64 "\n", functions[index].line,
            functions[index].figures.of[SELF_TIME].value);
    for (size_t i = callees->starts[index]; i < callees->starts[index + 1]; i++) {
        const struct arc *arc = callees->arcs[i];
        const struct cost *cost = cost_of(writer, arc);
        if (!cost->calls)
            continue;
        write_position(writer, "c", arc->callee);
        fprintf(writer->out, "calls=%" PRIu64 " %" PRIu32 "\n%" PRIu32 " %" PRIu64 "\n",
                cost->calls, functions[arc->callee].line, functions[index].line, cost->nanoseconds);
    }
}

void export_callgrind(FILE *out, const struct export_request *request)
{
    const struct model *model = request->model;
    struct writer writer = {
        .out = out,
        .model = model,
        .callers = adjacency_of(model, CALLERS),
        .callees = adjacency_of(model, CALLEES),
        .costs = allocate(model->arcs.count, sizeof *writer.costs),
        .titles = distinct_names(model),
        .is_named = allocate(model->function_count, sizeof *writer.is_named),
    };

    assign_costs(&writer);
    fputs("# callgrind format\nversion: 1\ncreator: arctally " ARCTALLY_VERSION "\ncmd: ", out);
    write_printable(out, request->title);
    fprintf(out, "\npositions: line\nevent: ns : CPU time (ns)\nevents: ns\nsummary: %" PRIu64 "\n",
            model->whole.of[SELF_TIME].value);
    for (uint32_t i = 0; i < model->function_count; i++)
        write_function(&writer, i);
}
