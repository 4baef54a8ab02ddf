#include "locations.h"

#include "functions.h"
#include "tool/input/flows.h"
#include "tool/input/source_lines.h"
#include "tool/util/memory.h"

struct locator {
    struct model *model;
    struct function_maker maker;
    const struct source_map **maps; /* by module number; NULL where there are no lines */
    struct table lines;             /* struct mapped_line: those of the latest place */
};

static const struct mapped_line *find_lines(struct locator *locator, uint64_t place)
{
    const struct source_map *map = locator->maps[place_module(place)];

    locator->lines.count = 0;
    if (map)
        source_map_find(map, place_address(place), &locator->lines);
    return locator->lines.count ? locator->lines.records : NULL;
}

static void note_real_copy(struct locator *locator, uint32_t function, uint64_t place)
{
    const struct mapped_line *outermost = find_lines(locator, place);

    locator->model->functions[function].has_real_copy = true;
    if (outermost)
        describe_real_function(&locator->maker, function, &outermost->function);
}

/* A function that is inlined into itself, as a part of it can be, is one position. */
static void add_location(struct locator *locator, uint64_t place, uint32_t host)
{
    struct model *model = locator->model;

    if (!locator->maps[place_module(place)] || table_find(&model->locations, &place) ||
        !find_lines(locator, place))
        return;
    struct location location = {place, model->positions.count, 0};
    uint32_t previous = NO_INDEX;
    uint64_t previous_key = 0;
    EACH (const struct mapped_line, line, &locator->lines) {
        bool is_same = previous != NO_INDEX && line->function.key == previous_key;
        uint32_t function = previous == NO_INDEX ? host
                            : is_same            ? previous
                                      : inlined_function(&locator->maker, host, &line->function);
        if (function == NO_INDEX)
            continue;
        model->functions[function].is_inlined |= previous != NO_INDEX && !is_same;
        model->positions.count -= is_same;
        uint32_t inner_lines = locator->lines.count - 1 - table_index(&locator->lines, line);
        add_record(&model->positions,
                   &(struct position){function, line->line, line->file, inner_lines});
        previous = function;
        previous_key = line->function.key;
    }
    location.position_count = model->positions.count - location.first_position;
    *(struct location *)record_for(&model->locations, &place) = location;
}

static void find_maps(struct locator *locator, bool with_sites, const struct table *restored,
                      const struct table *stretches)
{
    struct profile *profile = locator->model->profile;
    struct table sites = LIST(locator->lines.zone, uint64_t);

    EACH (const struct call *const, call, restored)
        add_record(&sites, &(*call)->site);
    EACH (const struct stretch_runs, stretch, stretches)
        add_record(&sites, &stretch->place);
    profile_find_sources(profile, with_sites);
    profile_find_sources_at(profile, &sites);
    for (uint32_t number = 1; number <= profile->tally.modules.count; number++) {
        const struct source_map *map = profile_module_source(profile, number)->map;
        locator->maps[number] = source_map_has_lines(map) ? map : NULL;
    }
}

void build_locations(struct model *model, const uint32_t *frame_functions,
                     const struct table *restored, const struct table *stretches)
{
    const struct profile *profile = model->profile;
    const struct table *frames = &profile->tally.frames;
    bool with_sites = model->scope.has_lines || !model->scope.omits_arcs;
    struct zone scratch = {0};
    struct locator locator = {
        model, make_real_functions(model, &scratch),
        allocate_in(&scratch, profile->tally.modules.count + 1, sizeof(struct source_map *)),
        LIST(&scratch, struct mapped_line)};

    model->locations = KEYED_TABLE(model_zone(model), struct location, first_position);
    model->positions = LIST(model_zone(model), struct position);
    if (model->scope.inlining == INLINED_NONE && !model->scope.has_lines) {
        zone_release(&scratch);
        return;
    }
    find_maps(&locator, with_sites, restored, stretches);
    EACH (const struct call, call, &profile->graph.calls)
        if (call->count && !model->functions[call->callee].has_real_copy)
            note_real_copy(&locator, call->callee, model->functions[call->callee].place);
    EACH (const struct total_frame, frame, frames)
        note_real_copy(&locator, frame_functions[table_index(frames, frame)], frame->place);
    EACH (const struct stretch_runs, stretch, stretches)
        if (!model->functions[stretch->function].has_real_copy)
            note_real_copy(&locator, stretch->function, stretch->place);

    EACH (const struct stretch_runs, stretch, stretches)
        add_location(&locator, stretch->place, stretch->function);
    EACH (const struct total_frame, frame, frames)
        add_location(&locator, frame->place, frame_functions[table_index(frames, frame)]);
    EACH (const struct call *const, call, restored)
        add_location(&locator, (*call)->site, (*call)->caller);
    EACH (const struct call, call, &profile->graph.calls)
        if (with_sites)
            add_location(&locator, call->site, call->caller);
    zone_release(&scratch);
}

struct chain chain_at(const struct model *model, uint64_t place, uint32_t function)
{
    const struct location *location =
        model->locations.count ? table_find(&model->locations, &place) : NULL;

    if (!location)
        return (struct chain){NULL, 1, {function, 0, model->functions[function].path, 0}};
    return (struct chain){.positions = table_at(&model->positions, location->first_position),
                          .count = location->position_count};
}

/* Where only a function's head is inlined, its call of the rest is the call of that function. */
static bool calls_own_part(const struct model *model, const struct call *call,
                           const struct chain *chain)
{
    if (chain->count < 2 || innermost_position(chain).function != call->callee)
        return false;
    const struct description *description = tally_description(&model->profile->tally, call->site);
    const struct module_site *site = site_at(description, place_address(call->site));
    const struct module_function *target =
        site && site->kind == SITE_DIRECT ? function_containing(description, site->target_address)
                                          : NULL;
    return target && (target->flags & ARCTALLY_PART);
}

struct chain chain_of_call(const struct model *model, const struct call *call)
{
    struct chain chain = chain_at(model, call->site, call->caller);

    chain.count -= calls_own_part(model, call, &chain);
    if (!chain.positions) {
        const struct module_site *site = tally_site(&model->profile->tally, call->site);
        chain.sole.line = site ? site->line : 0;
    }
    return chain;
}
