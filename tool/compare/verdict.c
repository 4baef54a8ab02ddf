#include "verdict.h"

#include "caveats.h"
#include "lib/base/hash.h"
#include "tool/input/scaling.h"
#include "tool/model/groups.h"
#include "tool/util/compare.h"
#include "tool/util/memory.h"

#include <math.h>
#include <string.h>

/* A benchmark's loop has a fixed cost, which does not scale with its iterations. */
enum { ITERATIONS_PER_UNIT_OF_NOISE = 100 };

static bool is_over(const struct verdict *verdict, const struct increase *increase)
{
    uint64_t growth = growth_of(increase);

    return verdict->has_limit && growth > increase->iterations / ITERATIONS_PER_UNIT_OF_NOISE &&
           growth >= verdict->least &&
           (long double)growth * 100 >
               (long double)increase->amounts[BEFORE] * verdict->percent * (1 + 1e-15L);
}

static int compare_increases(const void *left, const void *right)
{
    const struct increase *a = left;
    const struct increase *b = right;

    return FIRST_ORDER(compare_descending(growth_of(a), growth_of(b)), strcmp(a->name, b->name),
                       a->caller ? strcmp(a->caller, b->caller) : 0,
                       compare_ascending(a->position.line, b->position.line));
}

void sort_increases(const struct table *increases)
{
    sort_records(increases, compare_increases);
}

struct region_sum {
    uint64_t path_hash;
    const char *path;
    uint64_t amounts[SIDES];
    bool ran[SIDES];
};

/* A region takes in those inside it, as with --region. */
static void add_to_regions(struct table *sums, const struct group *group, enum side side,
                           uint64_t amount)
{
    const char *path = group->region;

    for (size_t end = strlen(path); end; end = outer_region_length(path, end)) {
        struct region_sum *sum = record_for_word(sums, hash_bytes(0, path, end));
        if (!sum->path)
            sum->path = format_in(sums->zone, "%.*s", (int)end, path);
        sum->amounts[side] += amount;
        sum->ran[side] = true;
    }
}

static int compare_names(const void *left, const void *right)
{
    return strverscmp(((const struct increase *)left)->name,
                      ((const struct increase *)right)->name);
}

static void judge_regions(struct verdict *verdict, const struct diff *diff)
{
    struct profile *before = diff->models[BEFORE]->profile;
    struct table sums = KEYED_TABLE(verdict->regions.zone, struct region_sum, path);
    struct table iterations = list_iterations(before, sums.zone);

    for (enum side side = BEFORE; side < SIDES; side++) {
        struct table groups =
            make_groups(diff->models[side], BY_REGION, all_selected(diff->models[side]));
        EACH (const struct group, group, &groups)
            add_to_regions(&sums, group, side,
                           judged_amount(&group->figures, verdict->metric, &diff->measured));
    }
    EACH (const struct region_sum, sum, &sums) {
        const struct region_entry *around = iterations_around(&iterations, sum->path);
        struct increase region = {.name = region_name(sum->path),
                                  .region = sum->path,
                                  .amounts = {sum->amounts[BEFORE], sum->amounts[AFTER]},
                                  .iterations =
                                      verdict->is_per_iteration && around ? around->iterations : 0};
        if (!sum->ran[BEFORE] || !sum->ran[AFTER] ||
            (before->request.selection &&
             !is_selected_region(before->request.selection, sum->path)))
            continue;
        region.is_over = is_over(verdict, &region);
        verdict->is_passed &= !region.is_over;
        add_record(&verdict->regions, &region);
    }
    sort_records(&verdict->regions, compare_names);
}

/* A new function has nothing to be measured against, and counts toward the total alone. */
static struct increase judge_calls_to(const struct verdict *verdict, const struct change *change)
{
    struct increase calls = {.name = change->name,
                             .amounts = {change->figures[BEFORE].of[CALL_COUNT].value,
                                         change->figures[AFTER].of[CALL_COUNT].value}};

    calls.is_over = calls.amounts[BEFORE] > 0 && is_over(verdict, &calls);
    return calls;
}

/* Lists the arcs that grew into a function that is over the limit, or into any if the total is. */
static void list_arcs(struct verdict *verdict, const struct diff *diff)
{
    struct pair {
        uint32_t caller, callee; /* changes; NO_INDEX is <outside> */
        struct increase calls;
    };
    struct table pairs = KEYED_TABLE(verdict->arcs.zone, struct pair, calls);

    for (enum side side = BEFORE; side < SIDES; side++)
        EACH (const struct arc, arc, &diff->models[side]->arcs) {
            const uint32_t key[] = {diff->change_of[side][arc->caller],
                                    diff->change_of[side][arc->callee]};
            if (!arc->calls || key[1] == NO_INDEX)
                continue;
            struct pair *pair = record_for(&pairs, key);
            pair->calls.amounts[side] += arc->calls;
            pair->calls.caller = diff->models[side]->functions[arc->caller].name;
            pair->calls.name = diff->models[side]->functions[arc->callee].name;
        }
    EACH (const struct pair, pair, &pairs)
        if (growth_of(&pair->calls) &&
            (verdict->total.is_over ||
             judge_calls_to(verdict, &diff->changes[pair->callee]).is_over))
            add_record(&verdict->arcs, &pair->calls);
    sort_increases(&verdict->arcs);
}

static void judge_functions(struct verdict *verdict, const struct diff *diff)
{
    for (size_t i = 0; i < diff->count; i++) {
        struct increase calls = judge_calls_to(verdict, &diff->changes[i]);
        verdict->is_passed &= !calls.is_over;
        if (calls.is_over)
            add_record(&verdict->functions, &calls);
    }
    sort_increases(&verdict->functions);
}

bool judges_functions(const struct verdict *verdict)
{
    return verdict->metric == CALL_COUNT && !verdict->is_per_iteration;
}

bool judge(struct verdict *verdict, const struct diff *diff, struct failure *failure)
{
    verdict->regions = verdict->functions = verdict->arcs = verdict->lines =
        verdict->calling_lines = LIST(model_zone(diff->models[AFTER]), struct increase);
    verdict->total =
        (struct increase){.name = format_string("all %s", metric_name(verdict->metric))};
    for (enum side side = SIDES; side-- > BEFORE;) {
        verdict->total.amounts[side] =
            judged_amount(&diff->models[side]->whole, verdict->metric, &diff->measured);
        if (!verdict->total.amounts[side] && verdict->has_limit &&
            verdict->metric != SELF_SYSCALLS && !figure_kinds[verdict->metric].is_metered &&
            !(verdict->omits_idle && verdict->metric == SELF_WAIT))
            return fail(failure, "%s: it has no %s, so --fail-over has nothing to judge",
                        diff->models[side]->profile->path, metric_name(verdict->metric));
    }
    verdict->total.is_over = is_over(verdict, &verdict->total);
    if (judges_functions(verdict)) {
        verdict->is_passed = !verdict->total.is_over;
        judge_functions(verdict, diff);
        list_arcs(verdict, diff);
    } else {
        verdict->is_passed = true;
        if (keeps_label(diff->models[BEFORE]->profile, LABEL_REGION) &&
            keeps_label(diff->models[AFTER]->profile, LABEL_REGION))
            judge_regions(verdict, diff);
        verdict->total.is_over &= !verdict->is_per_iteration || !verdict->is_passed;
        verdict->is_passed &= !verdict->total.is_over;
    }
    verdict->notes = list_caveats(diff, verdict->metric, verdict->percent);
    if (!verdict->has_limit || verdict->metric != INSTRUCTIONS)
        return true;
    double allowance = (double)verdict->total.amounts[BEFORE] * (1 + verdict->percent / 100) -
                       (double)verdict->total.amounts[AFTER];
    bool has_costly_calls =
        verdict->is_passed && note_costly_calls(&verdict->notes, diff, fmax(allowance, 0));
    if (note_grown_plain_time(&verdict->notes, diff, verdict->percent) || has_costly_calls) {
        verdict->fails_only_for_plain_code = verdict->is_passed;
        verdict->is_passed = false;
    }
    return true;
}
