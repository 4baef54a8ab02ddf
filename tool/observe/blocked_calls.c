#include "blocked_calls.h"

#include "arena_peek.h"
#include "lib/profile/witnesses.h"
#include "tool/util/memory.h"

/* What is kept while one stack is gone through. */
struct hearing {
    struct outlook *outlook;
    struct thread *thread;
    uint32_t module;                       /* the latest that was asked for, in the record */
    const struct description *description; /* NULL if it has no counters */
    arena_ref counters;
};

static const struct description *description_at(struct hearing *hearing, uint64_t place)
{
    const struct tally_module *module =
        tally_module(&hearing->outlook->record.tally, place_module(place));
    const struct code_map *map = &hearing->thread->process->map;

    if (hearing->module == place_module(place))
        return hearing->description;
    hearing->module = place_module(place);
    hearing->description = NULL;
    for (size_t i = 0; module && !hearing->description && i < map->count; i++)
        if (memcmp(&map->ranges[i].module->binary.id, &module->id, sizeof module->id) == 0)
            hearing->description =
                stored_description(map->ranges[i].module, hearing->outlook->record.directory);
    hearing->counters = hearing->description ? peek_at_counters(hearing->thread, &module->id) : 0;
    return hearing->description;
}

static uint64_t hear(void *data, uint64_t site, uint64_t callee)
{
    struct hearing *hearing = data;
    const struct description *description = description_at(hearing, site);
    struct witnesses witnesses =
        description ? witnesses_of_site(description, place_address(site)) : (struct witnesses){0};
    uint64_t sum = 0, count = 0;

    if (!witnesses.count && (description = description_at(hearing, callee))) {
        const struct module_function *function =
            function_containing(description, place_address(callee));
        witnesses =
            has_entry_witnesses(function) ? witnesses_of_entry(description, function) : witnesses;
    }
    for (uint32_t i = 0; hearing->counters && i < witnesses.count; i++)
        if (read_exactly(hearing->thread->process->arena_file, &count, sizeof count,
                         hearing->counters + witnesses.counters[i] * sizeof count) == 0)
            sum += count;
    return testimony_of(&witnesses, sum);
}

void track_blocked_calls(struct outlook *outlook, struct thread *thread,
                         struct call_sighting sighting)
{
    static uint64_t places[BLOCKED_STACK_DEPTH + 1];
    const struct total_frame *frames = outlook->record.tally.frames.records;

    if (!thread->lane)
        return;
    for (uint32_t at = sighting.at.frame; at != NO_INDEX && sighting.depth < COUNT_OF(places);
         at = frames[at].parent)
        places[sighting.depth++] = frames[at].place;
    if (!thread->calls)
        thread->calls = allocate(1, sizeof *thread->calls);
    sighting.places = places;
    sighting.testimony = hear;
    sighting.data = &(struct hearing){outlook, thread, 0, NULL, 0};
    if (sighting.depth)
        track_calls(thread->calls, &outlook->record.shelf, &sighting);
}
