#include "flat_log.h"

#include "lib/base/hash.h"
#include "log_counters.h"
#include "tool/util/memory.h"

#include <inttypes.h>

struct logged_function {
    uint64_t key;
    const char *name, *module, *file; /* NULL until a record names it */
    uint32_t line;
    uint32_t flags; /* enum log_function_flag */
    uint64_t place;
};

/* The most that a counter has been in an epoch. */
struct peak {
    uint64_t is_time, epoch, counter, cpu;
    uint64_t calls, self_ns, self_samples, total_ns, total_samples;
};

struct invented_module {
    struct table ranges, strings;
};

struct flat_log flat_log_begin(struct profile *profile)
{
    struct zone *zone = profile_zone(profile);

    profile->labels &= LABEL_SNAPSHOT;
    profile->has_stacks = false;
    return (struct flat_log){profile, KEYED_TABLE(zone, struct logged_function, name),
                             KEYED_TABLE(zone, struct peak, calls)};
}

static struct logged_function *function_keyed(struct flat_log *log, uint64_t key)
{
    return record_for(&log->functions, &key);
}

/* Names share a string table, which is copied whole. */
void flat_log_learn(struct flat_log *log, const struct log_record *record)
{
    const struct table *parts = record->parts;
    const char *strings = NULL;

    EACH (const struct log_function, entry, &parts[PART_FUNCTIONS]) {
        struct logged_function *function = function_keyed(log, entry->key);
        if (function->name)
            continue;
        if (!strings)
            strings = checked(zone_copy_string(log->functions.zone, parts[PART_STRINGS].records,
                                               parts[PART_STRINGS].count));
        *function = (struct logged_function){.key = entry->key,
                                             .name = strings + entry->name,
                                             .module = strings + entry->module,
                                             .file = strings + entry->file,
                                             .line = entry->line,
                                             .flags = entry->flags};
    }
    EACH (const struct log_calls, row, &parts[PART_CALLS])
        function_keyed(log, row->function);
    EACH (const struct log_time, row, &parts[PART_TIMES])
        function_keyed(log, row->function);
}

static uint64_t invent_place(struct tally *tally, struct table *modules,
                             const struct logged_function *function)
{
    struct zone *zone = &tally->zone;
    struct module_id id = {.size = sizeof(uint64_t)};

    memcpy(id.bytes, &(uint64_t){hash_string(function->module)}, id.size);
    uint32_t number = tally_add_module(tally, &id, function->module, MODULE_OF_NAMES);
    if (!number)
        return PLACE_UNKNOWN;
    if (number > modules->count)
        add_record(modules,
                   &(struct invented_module){LIST(zone, struct module_function), LIST(zone, char)});

    struct invented_module *module = table_at(modules, number - 1);
    struct module_function range = {
        .address = module->ranges.count + 1,
        .size = 1,
        .flags = function->flags & LOG_INSTRUMENTED ? 0 : FUNCTION_PLAIN,
        .line = function->line,
        .counter = NO_INDEX,
        .source = module->ranges.count,
    };
    range.name = strings_add(&module->strings, function->name, strlen(function->name));
    range.file = strings_add(&module->strings, function->file, strlen(function->file));
    add_record(&module->ranges, &range);
    checked(module->strings.records);
    return make_place(number, range.address);
}

void flat_log_describe(struct flat_log *log)
{
    struct tally *tally = &log->profile->tally;
    struct table modules = LIST(&tally->zone, struct invented_module);

    EACH (struct logged_function, function, &log->functions) {
        if (!function->name) {
            function->name = format_in(&tally->zone, "<unnamed %016" PRIx64 ">", function->key);
            function->module = function->file = "";
        }
        function->place = function->flags & LOG_UNSAMPLED ? PLACE_UNSAMPLED
                                                          : invent_place(tally, &modules, function);
    }
    EACH (const struct invented_module, module, &modules) {
        struct description *description = allocate_in(&tally->zone, 1, sizeof *description);
        *description = (struct description){
            .info = allocate_in(&tally->zone, 1, sizeof *description->info),
            .functions = module->ranges.records,
            .function_count = module->ranges.count,
            .strings = module->strings.records,
            .strings_size = module->strings.count,
        };
        tally_module(tally, table_index(&modules, module) + 1)->description = description;
    }
}

static void add_time(struct flat_log *log, uint64_t epoch, const struct log_time *row,
                     uint32_t thread)
{
    struct peak *peak = record_for(&log->peaks, (uint64_t[]){true, epoch, row->counter, row->cpu});
    struct total_frame frame = {thread,
                                NO_INDEX,
                                function_keyed(log, row->function)->place,
                                .cpu = (uint32_t)row->cpu,
                                .nanoseconds = rise_above(&peak->self_ns, row->self_ns),
                                .samples = rise_above(&peak->self_samples, row->self_samples)};
    uint64_t total_ns = rise_above(&peak->total_ns, row->total_ns);
    uint64_t total_samples = rise_above(&peak->total_samples, row->total_samples);

    uint32_t index = tally_add_frame(&log->profile->tally, frame);
    if (index == NO_INDEX || !(frame.nanoseconds | frame.samples | total_ns | total_samples))
        return;
    struct stated_total *time =
        record_for(&log->profile->stated_totals, (uint32_t[]){thread, index});
    time->self_ns += frame.nanoseconds;
    time->self_samples += frame.samples;
    time->total_ns += total_ns;
    time->total_samples += total_samples;
}

void flat_log_add(struct flat_log *log, const struct log_record *record, uint32_t label)
{
    uint64_t epoch = log_snapshot_of(record)->epoch;
    struct total_thread all = {.flags = THREAD_SEVERAL | THREAD_SEVERAL_PROCESSES,
                               .snapshot = label};
    uint32_t thread =
        label == NO_INDEX ? NO_INDEX : tally_add_thread(&log->profile->tally, all, "", "");

    EACH (const struct log_calls, row, &record->parts[PART_CALLS]) {
        struct peak *peak =
            record_for(&log->peaks, (uint64_t[]){false, epoch, row->counter, NO_CPU});
        tally_add_count(&log->profile->tally, ROW_ENTRY, thread,
                        &function_keyed(log, row->function)->place,
                        rise_above(&peak->calls, row->calls));
    }
    EACH (const struct log_time, row, &record->parts[PART_TIMES])
        add_time(log, epoch, row, thread);
}
