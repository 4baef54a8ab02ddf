/* Instructions say nothing of plain code, so there the gate goes by sampled time. */
#include "caveats.h"

#include "lib/base/hash.h"
#include "tool/model/notes.h"
#include "tool/util/memory.h"
#include "tool/util/word_list.h"

#include <math.h>

/* Of chance in sampling, and of a machine that is busy in one run and not in the other. */
enum { DEVIATIONS = 4, LEAST_FACTOR = 2 };
/* Fewer samples of counted code say nothing of the machine's speed. */
enum { LEAST_SAMPLES = 10 };

struct module_time {
    uint64_t name_hash;
    struct amount amounts[SIDES];
    const struct function *busiest; /* afterwards */
};

static bool is_uncounted_code(const struct function *function)
{
    return !function->figures.is_counted[INSTRUCTIONS] &&
           (function->kind == KIND_CODE || function->kind == KIND_MODULE_REST);
}

/* Returns the time of the rest. */
static struct amount add_side(struct table *modules, const struct model *model, enum side side)
{
    struct amount counted = {0};

    for (const struct function *function = model->functions;
         function < model->functions + model->function_count; function++) {
        const struct tally_module *module =
            tally_module(&model->profile->tally, place_module(function->place));
        struct amount time = function->figures.of[SELF_TIME];
        if (function->figures.is_counted[INSTRUCTIONS])
            add_amount(&counted, time);
        if (!time.value || !is_uncounted_code(function) || !module ||
            (module->flags & MODULE_RUNTIME))
            continue;
        struct module_time *sum = record_for(modules, &(uint64_t){hash_string(function->module)});
        add_amount(&sum->amounts[side], time);
        if (side == AFTER &&
            (!sum->busiest || time.value > sum->busiest->figures.of[SELF_TIME].value))
            sum->busiest = function;
    }
    return counted;
}

static double slowdown_of_machine(const struct diff *diff, const struct amount counted[SIDES])
{
    double per_instruction[SIDES];

    for (enum side side = BEFORE; side < SIDES; side++) {
        if (counted[side].samples < LEAST_SAMPLES)
            return 1;
        per_instruction[side] = (double)counted[side].value /
                                (double)max_of(diff->models[side]->whole.of[INSTRUCTIONS].value, 1);
    }
    return per_instruction[BEFORE] > 0 ? fmax(1, per_instruction[AFTER] / per_instruction[BEFORE])
                                       : 1;
}

/* What one sample stands for, at the most. */
static double weight_of_sample(const struct diff *diff, const struct module_time *module)
{
    double weight = 0;

    for (enum side side = BEFORE; side < SIDES; side++) {
        struct amount time = module->amounts[side].samples
                                 ? module->amounts[side]
                                 : diff->models[side]->whole.of[SELF_TIME];
        uint64_t period_ns = diff->models[side]->profile->tally.summary.sample_period_ns;
        weight = fmax(weight, time.samples ? (double)time.value / (double)time.samples
                              : period_ns  ? (double)period_ns
                                           : INFINITY);
    }
    return weight;
}

/* The instrumented function that has most of the plain one's time below it. */
static const char *main_caller(const struct model *model, const struct function *plain)
{
    uint32_t best = NO_INDEX;

    for (uint32_t i = 0; i < model->node_count; i++)
        if (function_of_node(model, i) == plain &&
            (best == NO_INDEX || model->nodes[i].figures.of[SELF_TIME].value >
                                     model->nodes[best].figures.of[SELF_TIME].value))
            best = i;
    while (best != NO_INDEX && !function_of_node(model, best)->figures.is_counted[INSTRUCTIONS])
        best = model->nodes[best].parent;
    return best == NO_INDEX
               ? ""
               : format_string(" under %s", function_of_node(model, best)->source_name);
}

bool note_grown_plain_time(struct table *notes, const struct diff *diff, double percent)
{
    const struct model *after = diff->models[AFTER];
    struct table modules = KEYED_TABLE(notes->zone, struct module_time, amounts);
    const struct amount counted[SIDES] = {add_side(&modules, diff->models[BEFORE], BEFORE),
                                          add_side(&modules, after, AFTER)};
    double slowdown = slowdown_of_machine(diff, counted);
    size_t earlier = notes->count;

    EACH (const struct module_time, module, &modules) {
        /* What no sample saw may have been this module's. */
        double old = (double)(module->amounts[BEFORE].value + diff->models[BEFORE]->unsampled_ns) *
                     slowdown,
               new = (double)module->amounts[AFTER].value;
        if (new <= LEAST_FACTOR * old ||
            new - old <= DEVIATIONS *sqrt((old + new) * weight_of_sample(diff, module)) ||
            (new - old) * 100 <= percent *(double)diff->models[BEFORE]->whole.of[SELF_TIME].value)
            continue;
        const char *command = rebuilding_advice(
            tally_module(&after->profile->tally, place_module(module->busiest->place)));
        add_formatted(notes,
                      "time in %s, whose instructions are not counted, grew from %.3f s to %.3f s, "
                      "most in %s%s%s%s",
                      module->busiest->module, in_seconds(module->amounts[BEFORE].value),
                      in_seconds(module->amounts[AFTER].value), module->busiest->source_name,
                      main_caller(after, module->busiest),
                      command ? "; to instrument it, run: " : "", command ? command : "");
    }
    return notes->count > earlier;
}
