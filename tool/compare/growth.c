#include "growth.h"

#include "lib/base/hash.h"
#include "tool/model/groups.h"
#include "tool/model/work_doubts.h"
#include "tool/util/memory.h"

#include <math.h>

/* Room for the lower terms that a real n log n has. */
static const double margin = 0.25;
/* A smaller count is too much a matter of chance. */
enum { LEAST_WORK = 500 };
/* Sizes may be in any unit, so n log n is worked out as if the smallest input had so many items. */
enum { FEWEST_ITEMS = 100 };

struct series series_in(struct zone *zone, const char *name, enum figure metric)
{
    struct table curves = KEYED_TABLE(zone, struct curve, name);
    return (struct series){.name = name, .metric = metric, .functions = curves, .lines = curves};
}

/* The runs may be of different builds. */
static uint64_t key_of(const struct function *function)
{
    return hash_word(hash_string(function->name), hash_string(base_name(function->file)));
}

/* The curve outlives the model, so it has copies of the names. */
static void copy_names(struct curve *curve, struct zone *zone)
{
    curve->name = copy_in(zone, curve->name);
    curve->title = copy_in(zone, curve->title);
    curve->file = copy_in(zone, curve->file);
}

static void add_work(struct series *series, struct table *curves, uint64_t key,
                     const struct figures *figures, double rounds, const struct model *model,
                     struct position position)
{
    uint64_t work = judged_amount(figures, series->metric, &model->whole);
    if (!work)
        return;
    struct curve *curve = record_for(curves, &key);
    curve->work[series->count] += (double)work / rounds;
    if (series->metric == INSTRUCTIONS)
        curve->doubts[series->count] +=
            doubt_of_work(figures, curves == &series->lines ? OF_LINE : OF_FUNCTION) / rounds;
    curve->name = model->functions[position.function].name;
    curve->title = function_title(model, &model->functions[position.function]);
    curve->file = position.path;
    curve->line = position.line;
    copy_names(curve, curves->zone);
}

void series_add(struct series *series, double size, const struct model *model,
                const bool *is_selected, uint64_t iterations)
{
    struct table lines = make_groups(model, BY_LINE, is_selected);
    const double rounds = (double)iterations;

    for (uint32_t i = 0; i < model->function_count; i++) {
        const struct function *f = &model->functions[i];
        if (is_selected[i])
            add_work(series, &series->functions, key_of(f), &f->figures, rounds, model,
                     (struct position){i, f->line, f->file, 0});
    }
    EACH (const struct group, line, &lines)
        if (line->position.line)
            add_work(series, &series->lines,
                     hash_word(hash_string(line->position.path), line->position.line),
                     &line->figures, rounds, model, line->position);
    series->whole.work[series->count] =
        (double)judged_amount(&model->whole, series->metric, &model->whole) / rounds;
    series->whole.doubts[series->count] = unseen_work(model) / rounds;
    series->sizes[series->count++] = size;
}

/* The slope of the least-squares line through the logarithms, from the first work that is above 0.
   NaN if that leaves too few points, or some later work is 0. */
static double fit_exponent(const double *sizes, const double *work, size_t count)
{
    double sum_x = 0, sum_y = 0, sum_xx = 0, sum_xy = 0, points = 0;

    for (size_t i = 0; i < count; i++) {
        if (work[i] <= 0 && points > 0)
            return NAN;
        if (work[i] <= 0)
            continue;
        double x = log(sizes[i]), y = log(work[i]);
        sum_x += x;
        sum_y += y;
        sum_xx += x * x;
        sum_xy += x * y;
        points++;
    }
    return points < FEWEST_SIZES
               ? NAN
               : (points * sum_xy - sum_x * sum_y) / (points * sum_xx - sum_x * sum_x);
}

/* What a further unit of input costs, between one size and the next. */
static double marginal_cost(const double *sizes, const double *work, size_t step)
{
    return (work[step + 1] - work[step]) / (sizes[step + 1] - sizes[step]);
}

/* The last three of a series' sizes, or of a curve's work. */
static const double *last_three(const struct series *series, const double *values)
{
    return values + series->count - FEWEST_SIZES;
}

/* Over a wide range, the small sizes' fixed costs would flatten a fit through all. */
static double steepest_fit(const struct series *series, const double *work)
{
    return fmax(
        fit_exponent(series->sizes, work, series->count),
        fit_exponent(last_three(series, series->sizes), last_three(series, work), FEWEST_SIZES));
}

/* Linear work that sets in at some size has a steep fit too. But its marginal cost stays level,
   where here it has to rise as a power of the limit's would. */
static bool is_bent_upward(const struct series *series, const struct curve *curve)
{
    const double *sizes = last_three(series, series->sizes);
    const double *work = last_three(series, curve->work);
    double power[FEWEST_SIZES];

    for (size_t i = 0; i < FEWEST_SIZES; i++)
        power[i] = pow(sizes[i] / sizes[0], series->limit);
    return marginal_cost(sizes, work, 1) * marginal_cost(sizes, power, 0) >
           marginal_cost(sizes, work, 0) * marginal_cost(sizes, power, 1);
}

/* Whether its work at the largest size is that share of what the last step added to the whole. */
static bool has_share(const struct series *series, const struct curve *curve, double share)
{
    const double *whole = last_three(series, series->whole.work);
    return last_three(series, curve->work)[2] >= fmax(LEAST_WORK, share * (whole[2] - whole[1]));
}

/* A table that doubles fails on one step or other. */
static bool is_too_steep(const struct series *series, const struct curve *curve)
{
    const double *sizes = last_three(series, series->sizes);
    const double *work = last_three(series, curve->work);

    return curve->exponent > series->limit && has_share(series, curve, 0.001) &&
           work[1] / work[0] > sizes[1] / sizes[0] && is_bent_upward(series, curve);
}

static double exponent_of_last_step(const struct series *series, const struct curve *curve)
{
    const double *sizes = last_three(series, series->sizes);
    const double *work = last_three(series, curve->work);

    return work[1] > 0 ? log(work[2] / work[1]) / log(sizes[2] / sizes[1]) : NAN;
}

/* Work that only the largest sizes reach has too few points for a fit, so it needs a greater share.
   Two points are judged by the step between them, and one by what it does to the whole. */
static bool is_late_and_steep(const struct series *series, const struct curve *curve)
{
    const double *sizes = last_three(series, series->sizes);
    const double *work = last_three(series, curve->work);
    const double slight = 0.01;

    if (work[1] / sizes[1] < slight * work[2] / sizes[2])
        return has_share(series, curve, 0.1) && is_bent_upward(series, &series->whole);
    return work[0] / sizes[0] < slight * work[1] / sizes[1] && has_share(series, curve, 0.01) &&
           exponent_of_last_step(series, curve) > series->limit;
}

static int compare_curves(const void *left, const void *right, void *last)
{
    const struct curve *a = left;
    const struct curve *b = right;
    double difference = b->work[*(size_t *)last] - a->work[*(size_t *)last];

    return difference != 0 ? (difference > 0) - (difference < 0)
                           : (a->key > b->key) - (a->key < b->key);
}

/* Gives it its exponent. */
static bool is_steep(const struct series *series, struct curve *curve)
{
    curve->exponent = steepest_fit(series, curve->work);
    if (is_too_steep(series, curve))
        return true;
    curve->exponent = exponent_of_last_step(series, curve);
    return is_late_and_steep(series, curve);
}

/* Whether chance in the samples could have made it so. The whole has the doubt of work that none
 * saw. */
static bool may_be_chance(const struct series *series, struct curve curve)
{
    const size_t last = series->count - 1;

    if (curve.doubts[last] <= 0)
        return false;
    curve.work[last] -= curve.doubts[last];
    for (size_t i = 0; i < last; i++)
        curve.work[i] += fmax(curve.doubts[i], series->whole.doubts[i]);
    return !(steepest_fit(series, curve.work) > series->limit);
}

static struct table steep_curves(const struct series *series, const struct table *all,
                                 struct zone *zone)
{
    struct table steep = LIST(zone, struct curve);

    EACH (struct curve, curve, all) {
        if (is_steep(series, curve) && !may_be_chance(series, *curve))
            copy_names(add_record(&steep, curve), zone);
    }
    sort_records_with(&steep, compare_curves, &(size_t){series->count - 1});
    return steep;
}

void series_judge(struct series *series, double limit, struct zone *zone)
{
    double sorting[MOST_SIZES];

    for (size_t i = 0; i < series->count; i++)
        sorting[i] = series->sizes[i] * log(series->sizes[i] / series->sizes[0] * FEWEST_ITEMS);
    series->limit =
        limit > 0 ? limit : fit_exponent(series->sizes, sorting, series->count) + margin;
    series->whole.exponent = fit_exponent(series->sizes, series->whole.work, series->count);
    series->functions = steep_curves(series, &series->functions, zone);
    series->lines = steep_curves(series, &series->lines, zone);
}
