#include "diff_gate.h"

#include "json_fields.h"
#include "text_table.h"
#include "tool/util/compare.h"
#include "tool/util/escape.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"

#include <inttypes.h>
#include <stdlib.h>

enum { LINES_SHOWN = 20 };

/* Of an arc, or of a function if it has no `caller_name`. */
struct growth {
    uint32_t caller, callee; /* changes; NO_INDEX is <outside> */
    uint64_t calls[SIDES];
    const char *caller_name, *name;
};

static bool is_over(const struct gate *gate, uint64_t before, uint64_t after)
{
    return after > before && after - before >= gate->least_calls &&
           (long double)(after - before) * 100 > (long double)before * gate->percent * (1 + 1e-15L);
}

/* A new function has nothing to be measured against, and counts toward the total alone. */
static bool is_function_over(const struct gate *gate, const struct change *change)
{
    return change->figures[BEFORE].of[CALL_COUNT].value > 0 &&
           is_over(gate, change->figures[BEFORE].of[CALL_COUNT].value,
                   change->figures[AFTER].of[CALL_COUNT].value);
}

static int compare_growths(const void *left, const void *right)
{
    const struct growth *a = left;
    const struct growth *b = right;

    int order =
        compare_descending(a->calls[AFTER] - a->calls[BEFORE], b->calls[AFTER] - b->calls[BEFORE]);
    return order ? order
                 : compare_ascending((uint64_t)a->callee << 32 | a->caller,
                                     (uint64_t)b->callee << 32 | b->caller);
}

static void sort_growths(const struct table *growths)
{
    if (growths->count > 0)
        qsort(growths->records, growths->count, growths->record_size, compare_growths);
}

static void list_arcs(struct gate *gate, const struct diff *diff)
{
    struct table pairs = KEYED_TABLE(gate->arcs.zone, struct growth, calls);

    for (enum side side = BEFORE; side < SIDES; side++)
        EACH (const struct arc, arc, &diff->models[side]->arcs) {
            const uint32_t key[] = {diff->change_of[side][arc->caller],
                                    diff->change_of[side][arc->callee]};
            if (!arc->figures.of[CALL_COUNT].value || key[1] == NO_INDEX)
                continue;
            struct growth *pair = checked(table_intern(&pairs, key));
            pair->calls[side] += arc->figures.of[CALL_COUNT].value;
            pair->caller_name = diff->models[side]->functions[arc->caller].name;
            pair->name = diff->models[side]->functions[arc->callee].name;
        }
    EACH (const struct growth, pair, &pairs)
        if (pair->calls[AFTER] > pair->calls[BEFORE] &&
            (gate->is_total_over || is_function_over(gate, &diff->changes[pair->callee])))
            checked(table_append(&gate->arcs, pair, 1));
}

bool gate_judge(struct gate *gate, const struct diff *diff, struct error *error)
{
    gate->functions = gate->arcs = LIST(model_zone(diff->models[AFTER]), struct growth);
    for (enum side side = BEFORE; side < SIDES; side++)
        gate->calls[side] = diff->models[side]->whole.of[CALL_COUNT].value;
    if (!gate->calls[AFTER])
        return set_error(error, "%s: it has no calls, so --fail-over has nothing to judge",
                         diff->models[AFTER]->profile->path);
    gate->is_total_over = is_over(gate, gate->calls[BEFORE], gate->calls[AFTER]);

    for (uint32_t i = 0; i < diff->count; i++) {
        const struct change *change = &diff->changes[i];
        struct growth growth = {NO_INDEX,
                                i,
                                {change->figures[BEFORE].of[CALL_COUNT].value,
                                 change->figures[AFTER].of[CALL_COUNT].value},
                                NULL,
                                change->name};
        if (is_function_over(gate, change))
            checked(table_append(&gate->functions, &growth, 1));
    }
    list_arcs(gate, diff);
    sort_growths(&gate->functions);
    sort_growths(&gate->arcs);
    return true;
}

static bool is_passed(const struct gate *gate)
{
    return !gate->is_total_over && gate->functions.count == 0;
}

static const char *growth_text(const uint64_t calls[SIDES])
{
    const char *share =
        calls[BEFORE]
            ? format_string("+%.1f%%", percent_of(calls[AFTER] - calls[BEFORE], calls[BEFORE]))
            : "new";
    return format_string("%" PRIu64 " to %" PRIu64 " (%s)", calls[BEFORE], calls[AFTER], share);
}

static void print_growths(const struct table *growths)
{
    for (size_t i = 0; i < min_of(growths->count, LINES_SHOWN); i++) {
        const struct growth *growth = table_at(growths, i);
        print_message("  %s%s%s: %s", growth->caller_name ? growth->caller_name : "",
                      growth->caller_name ? " -> " : "", growth->name, growth_text(growth->calls));
    }
    if (growths->count > LINES_SHOWN)
        print_message("  and %" PRIu32 " more, which --json lists", growths->count - LINES_SHOWN);
}

bool gate_print_verdict(const struct gate *gate)
{
    if (is_passed(gate))
        return true;
    print_message("calls grew by more than %g%%:", gate->percent);
    if (gate->is_total_over)
        print_message("  all calls: %s", growth_text(gate->calls));
    print_growths(&gate->functions);
    if (gate->arcs.count > 0)
        print_message("the arcs that grew:");
    print_growths(&gate->arcs);
    return false;
}

static void write_growths(FILE *out, const char *key, const struct table *growths)
{
    fprintf(out, ", \"%s\": [", key);
    EACH (const struct growth, growth, growths) {
        fprintf(out, "%s\n  {\"%s\": ", table_index(growths, growth) ? "," : "",
                growth->caller_name ? "callee" : "name");
        write_json_string(out, growth->name);
        if (growth->caller_name)
            write_json_text(out, "caller", growth->caller_name);
        write_json_count(out, "before", growth->calls[BEFORE]);
        write_json_count(out, "after", growth->calls[AFTER]);
        fputc('}', out);
    }
    fputc(']', out);
}

void gate_write_json(FILE *out, const struct gate *gate)
{
    fprintf(out, ",\n \"fail_over\": {\"percent\": %g, \"passed\": %s", gate->percent,
            is_passed(gate) ? "true" : "false");
    write_growths(out, "functions", &gate->functions);
    write_growths(out, "arcs", &gate->arcs);
    fputc('}', out);
}
