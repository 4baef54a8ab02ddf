#include "log_levels.h"

#include "tool/util/memory.h"
#include "tool/util/numbers.h"

struct level {
    uint64_t key;
    uint64_t bytes;       /* as of the last snapshot that had any share of it */
    uint32_t latest_rise; /* its index + 1, or 0 */
    /* Of the present snapshot. */
    bool is_noted;
    uint64_t new_bytes, new_blocks;
    struct total_frame largest;
};

struct rise {
    uint32_t earlier; /* likewise */
    uint64_t bytes_per_block;
    struct total_frame frame;
};

struct log_levels log_levels_in(struct zone *zone)
{
    return (struct log_levels){KEYED_TABLE(zone, struct level, bytes), LIST(zone, struct rise)};
}

void log_levels_note(struct log_levels *log, uint64_t key, struct total_frame share)
{
    struct level *level = record_for(&log->levels, &key);

    level->is_noted = true;
    level->new_bytes += share.nanoseconds;
    level->new_blocks += share.nanoseconds ? share.samples : 0;
    if (share.nanoseconds > level->largest.nanoseconds)
        level->largest = share;
}

void log_levels_expect_all(struct log_levels *log)
{
    EACH (struct level, level, &log->levels)
        level->is_noted = true;
}

static void settle(struct log_levels *log, struct level *level)
{
    if (level->new_bytes > level->bytes) {
        struct rise rise = {level->latest_rise, level->new_bytes / max_of(level->new_blocks, 1),
                            level->largest};
        rise.frame.nanoseconds = level->new_bytes - level->bytes;
        add_record(&log->rises, &rise);
        level->latest_rise = log->rises.count;
    }
    for (uint64_t fall = excess_over(level->bytes, level->new_bytes); fall && level->latest_rise;) {
        struct rise *rise = table_at(&log->rises, level->latest_rise - 1);
        uint64_t undone = min_of(fall, rise->frame.nanoseconds);
        fall -= undone;
        rise->frame.nanoseconds -= undone;
        level->latest_rise = rise->frame.nanoseconds ? level->latest_rise : rise->earlier;
    }
    *level = (struct level){level->key, level->new_bytes, .latest_rise = level->latest_rise};
}

void log_levels_settle(struct log_levels *log)
{
    EACH (struct level, level, &log->levels)
        if (level->is_noted)
            settle(log, level);
}

void log_levels_add_rises(const struct log_levels *log, struct tally *tally)
{
    EACH (const struct rise, rise, &log->rises) {
        struct total_frame frame = rise->frame;
        frame.samples = max_of(frame.nanoseconds / max_of(rise->bytes_per_block, 1), 1);
        if (frame.nanoseconds)
            tally_add_frame(tally, frame);
    }
}
