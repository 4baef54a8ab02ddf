#include "reading.h"

#include "lib/store/arena_reader.h"
#include "lib/store/load.h"
#include "runtime/core/process.h"
#include "runtime/count/known_modules.h"

enum { LOAD_ATTEMPTS = 8 };

static void start_tally(struct tally *tally, int directory, enum reading_scope scope)
{
    tally_release(tally);
    tally_init(tally);
    tally->directory = directory;
    tally->keeps_counts_by_thread = scope == READ_THREADS_OF_RUN;
    tally->skips_meters = scope != READ_THREADS_OF_RUN;
    tally->thread_limit = scope == READ_THREADS_OF_RUN ? SIZE_MAX : 0;
    if (scope == READ_PROCESS) {
        tally->only_arena = arena->id;
        tally->only_process = process.number;
    }
    for (const struct known_module *known = known_modules(); known; known = known->next) {
        uint32_t number = tally_add_module(tally, &known->description.info->id, "", 0);
        if (number)
            tally_module(tally, number)->description = &known->description;
    }
}

static bool load(struct reading *reading, int directory, enum reading_scope scope)
{
    struct tally *tally = &reading->tally;

    for (int attempt = 0; directory >= 0 && attempt < LOAD_ATTEMPTS; attempt++) {
        start_tally(tally, directory, scope);
        if (profile_load(tally, &reading->failure))
            return true;
        if (!reading->failure.is_transient)
            break;
    }
    start_tally(tally, -1, scope);
    struct bytes copy = arena_copy(&tally->zone);
    bool ok = copy.data && arena_parse(tally, copy, true, &reading->failure);
    tally->directory = directory;
    tally_balance_time(tally);
    return ok;
}

struct reading *reading_open(int directory, enum reading_scope scope)
{
    struct reading *reading = map_memory(sizeof *reading);
    if (!reading ||
        (load(reading, directory, scope) && call_graph_build(&reading->graph, &reading->tally)))
        return reading;
    reading_close(reading);
    return NULL;
}

void reading_close(struct reading *reading)
{
    if (!reading)
        return;
    tally_release(&reading->tally);
    unmap(reading, sizeof *reading);
}

uint32_t reading_module(const struct reading *reading, const struct module_id *id)
{
    const struct tally_module *module = table_find(&reading->tally.modules, id);
    return module ? table_index(&reading->tally.modules, module) + 1 : 0;
}
