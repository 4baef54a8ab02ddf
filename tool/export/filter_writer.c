#include "filter_writer.h"

#include "tool/symbols/patterns.h"
#include "tool/util/compare.h"
#include "tool/util/memory.h"
#include "tool/util/numbers.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_MAX_BYTES = 256,
    DEFAULT_MIN_CALLS = 1000,
    DEFAULT_PARTS_OF_ALL_CALLS = 200,
    /* Beside this much work in each call, a hook costs nothing worth saving. */
    MAX_SELF_NS = 1000,
    /* Fewer samples say too little about the time of a call. */
    TELLING_SAMPLES = 5,
};

struct choice {
    const struct model *model;
    uint64_t min_calls, max_bytes;
    bool *is_excluded;             /* indexed like the model's functions */
    const struct function **rules; /* a function for each name, most called first */
    size_t rule_count;
};

/* Of its largest copy, since the one that stands for it may be only a head. */
static uint64_t code_size(const struct model *model, const struct function *function)
{
    const struct source_function *source =
        graph_function(&model->profile->graph, (size_t)(function - model->functions));
    const struct description *description =
        tally_description(&model->profile->tally, source->place);
    uint64_t size = 0;

    for (size_t i = 0; description && source->range && i < description->function_count; i++)
        if (description->functions[i].source == source->range->source)
            size = max_of(size, description->functions[i].size);
    return size ? size : UINT64_MAX;
}

static bool is_tiny(const struct choice *choice, const struct function *function)
{
    const struct figures *figures = &function->figures;
    return (figures->of[SELF_TIME].samples < TELLING_SAMPLES ||
            figures->of[SELF_TIME].value / MAX_SELF_NS <= figures->of[CALL_COUNT].value) &&
           code_size(choice->model, function) <= choice->max_bytes;
}

/* NULL if no line of a filter can hold the name. */
static char *pattern_for(const char *name)
{
    char *pattern = allocate(2 * strlen(name) + 1, 1);
    char *end = pattern;

    for (const char *at = name; *at; at++) {
        if ((unsigned char)*at < ' ' || *at == '\x7f' || (*at == ' ' && !strchr(name, '('))) {
            free(pattern);
            return NULL;
        }
        if (strchr("*?[\\\"'", *at) || (*at == '#' && (at == name || at[-1] == ' ')))
            *end++ = '\\';
        *end++ = *at;
    }
    return pattern;
}

/* A rule takes every function of its name, so all those that are instrumented have to be tiny. */
static void try_rule(struct choice *choice, const struct function *function)
{
    const struct model *model = choice->model;
    char *pattern = pattern_for(function->name);
    bool *is_match = allocate(model->function_count, sizeof *is_match);
    bool is_fit = pattern != NULL;

    for (size_t i = OUTSIDE + 1; is_fit && i < model->function_count; i++) {
        const struct function *other = &model->functions[i];
        is_match[i] = name_matches(other->name, pattern);
        is_fit = !is_match[i] || !other->is_instrumented || is_tiny(choice, other);
    }
    for (size_t i = 0; is_fit && i < model->function_count; i++)
        choice->is_excluded[i] |= is_match[i];
    if (is_fit)
        choice->rules[choice->rule_count++] = function;
    free(is_match);
    free(pattern);
}

static int compare_calls(const void *left, const void *right)
{
    const struct function *a = *(const struct function *const *)left;
    const struct function *b = *(const struct function *const *)right;

    return FIRST_ORDER(
        compare_descending(a->figures.of[CALL_COUNT].value, b->figures.of[CALL_COUNT].value),
        strcmp(a->name, b->name));
}

static struct choice choose(const struct report *report, const struct filter_options *options)
{
    const struct model *model = report->model;
    uint64_t hot =
        max_of(DEFAULT_MIN_CALLS, model->whole.of[CALL_COUNT].value / DEFAULT_PARTS_OF_ALL_CALLS);
    struct choice choice = {
        .model = model,
        .min_calls = options->has_min_calls ? max_of(options->min_calls, 1) : hot,
        .max_bytes = options->has_max_bytes ? max_of(options->max_bytes, 1) : DEFAULT_MAX_BYTES,
        .is_excluded = allocate(model->function_count, sizeof(bool)),
        .rules = allocate(report->row_count, sizeof(void *)),
    };

    qsort(report->rows, report->row_count, sizeof(void *), compare_calls);
    for (size_t i = 0; i < report->row_count; i++) {
        const struct function *function = report->rows[i];
        if (function->is_instrumented &&
            function->figures.of[CALL_COUNT].value >= choice.min_calls &&
            !choice.is_excluded[function - model->functions] && is_tiny(&choice, function))
            try_rule(&choice, function);
    }
    return choice;
}

/* Nothing is left to count an excluded function's calls to plain code. */
static uint64_t calls_removed(const struct choice *choice)
{
    const struct model *model = choice->model;
    uint64_t removed = 0;

    EACH (const struct call, call, &model->profile->graph.calls)
        if (shows_calls_to(model, call->callee) &&
            (choice->is_excluded[call->callee] ||
             (choice->is_excluded[call->caller] &&
              !model->functions[call->callee].is_instrumented)))
            removed += call->count;
    return removed;
}

const char *write_filter(FILE *out, const struct report *report,
                         const struct filter_options *options)
{
    struct choice choice = choose(report, options);
    uint64_t all = choice.model->whole.of[CALL_COUNT].value;
    uint64_t removed = calls_removed(&choice);
    char *effect = format_string("excludes %zu function%s, and %.1f%% of the calls (%" PRIu64
                                 " of %" PRIu64 ")",
                                 choice.rule_count, choice.rule_count == 1 ? "" : "s",
                                 percent_of(removed, all), removed, all);

    fprintf(out,
            "# Functions of at most %" PRIu64 " bytes with at least %" PRIu64 " calls.\n"
            "# This filter %s.\n",
            choice.max_bytes, choice.min_calls, effect);
    for (size_t i = 0; i < choice.rule_count; i++) {
        char *pattern = pattern_for(choice.rules[i]->name);
        fprintf(out, "exclude function %s  # %" PRIu64 " calls\n", pattern,
                choice.rules[i]->figures.of[CALL_COUNT].value);
        free(pattern);
    }
    free(choice.is_excluded);
    free(choice.rules);
    return format_string("%s %s.\n%s\n", printable_copy(options->path, SIZE_MAX), effect,
                         choice.rule_count
                             ? "Rebuild with -fplugin-arg-arctally-filter= and its full path."
                             : "Try a lower --min-calls or a higher --max-bytes.");
}
