#include "caveats.h"

#include "lib/base/hash.h"
#include "tool/model/code.h"
#include "tool/util/memory.h"
#include "tool/util/numbers.h"
#include "tool/util/word_list.h"

#include <inttypes.h>

/* A build option or a region, and the sides that have it. */
struct trait {
    uint64_t hash;
    const char *text;
    bool is_in[SIDES];
};

static void add_trait(struct table *traits, enum side side, const char *text)
{
    struct trait *trait = record_for_word(traits, hash_string(text));
    trait->text = text;
    trait->is_in[side] = true;
}

/* Those that only this side has, or "". */
static const char *list_own(const struct table *traits, enum side side)
{
    enum { MOST_LISTED = 8 };
    const char *list = "";
    size_t count = 0;

    EACH (const struct trait, trait, traits)
        if (trait->is_in[side] && !trait->is_in[!side] && count++ < MOST_LISTED)
            list = format_string("%s%s%s", list, list[0] ? ", " : "", trait->text);
    return count > MOST_LISTED ? format_string("%s and %zu more", list, count - MOST_LISTED) : list;
}

static void note_difference(struct table *notes, const struct table *traits, const char *what)
{
    const char *old = list_own(traits, BEFORE), *new = list_own(traits, AFTER);

    if (old[0] || new[0])
        add_formatted(notes, "%s: %s%s%s%s%s", what, old[0] ? "only before: " : "", old,
                      old[0] && new[0] ? "; " : "", new[0] ? "only after: " : "", new);
}

/* Earlier plugins recorded no options. */
static void note_options(struct table *notes, const struct diff *diff)
{
    struct table options = KEYED_TABLE(notes->zone, struct trait, text);
    bool has_any[SIDES] = {0};

    for (enum side side = BEFORE; side < SIDES; side++)
        EACH (const struct tally_module, module, &diff->models[side]->profile->tally.modules)
            for (size_t i = 0; module->description && i < module->description->option_count; i++) {
                add_trait(&options, side,
                          module->description->strings + module->description->options[i]);
                has_any[side] = true;
            }
    if (has_any[BEFORE] && has_any[AFTER])
        note_difference(notes, &options, "the compiler or its flags differ");
}

static void note_regions(struct table *notes, const struct diff *diff)
{
    struct table regions = KEYED_TABLE(notes->zone, struct trait, text);

    for (enum side side = BEFORE; side < SIDES; side++) {
        const struct tally *tally = &diff->models[side]->profile->tally;
        EACH (const struct total_thread, thread, &tally->threads)
            if (tally_region(tally, thread)[0])
                add_trait(&regions, side, region_name(tally_region(tally, thread)));
    }
    note_difference(notes, &regions, "some regions have no counterpart");
}

static void note_unseen_work(struct table *notes, const struct diff *diff, double percent)
{
    uint64_t calls[SIDES];

    for (enum side side = BEFORE; side < SIDES; side++)
        calls[side] = calls_without_instructions(diff->models[side], false) +
                      calls_without_instructions(diff->models[side], true);
    if (calls[AFTER] > calls[BEFORE] &&
        (!calls[BEFORE] || percent_of(calls[AFTER] - calls[BEFORE], calls[BEFORE]) > percent))
        add_formatted(notes,
                      "calls to code whose instructions are not counted grew from %" PRIu64
                      " to %" PRIu64,
                      calls[BEFORE], calls[AFTER]);
}

struct table list_caveats(const struct diff *diff, enum figure metric, double percent)
{
    struct table notes = LIST(model_zone(diff->models[AFTER]), const char *);

    note_options(&notes, diff);
    note_regions(&notes, diff);
    if (metric == INSTRUCTIONS)
        note_unseen_work(&notes, diff, percent);
    if (figure_kinds[metric].unit == UNIT_NANOSECONDS)
        add_formatted(&notes, "time is sampled, and varies from run to run");
    for (enum side side = BEFORE; side < SIDES; side++)
        if (metric == CALL_COUNT && diff->models[!side]->whole.is_counted[INSTRUCTIONS] &&
            !diff->models[side]->whole.is_counted[INSTRUCTIONS])
            add_formatted(&notes, "%s has no instructions, so calls are compared",
                          diff->models[side]->profile->path);
    for (enum side side = BEFORE; metric == INSTRUCTIONS && side < SIDES; side++)
        if (diff->models[!side]->whole.is_counted[LIBRARY_WORK] &&
            !diff->models[side]->whole.is_counted[LIBRARY_WORK])
            add_formatted(&notes, "%s has no library work, so that is left out of both",
                          diff->models[side]->profile->path);
    if (figure_kinds[metric].is_metered && !figure_kinds[metric].is_exact_in_sum)
        add_formatted(&notes, "%s is an estimate from a weighed sample",
                      figure_kinds[metric].whole_key);
    return notes;
}
