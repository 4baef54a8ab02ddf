#include "changed_rows.h"

#include "lib/profile/total.h"
#include "tool/input/log_counters.h"
#include "tool/input/transfer.h"
#include "tool/util/memory.h"

struct counter {
    uint64_t key;
    uint64_t sum, last_sum, sum_before_last; /* of its counts and samples */
};

void forget_logged_rows(struct logged_rows *logged)
{
    zone_release(&logged->zone);
    logged->counters = KEYED_TABLE(&logged->zone, struct counter, sum);
}

static struct counter *counter_of(struct logged_rows *logged, const struct counter_keys *keys,
                                  uint32_t thread, const struct share *share)
{
    return record_for_word(&logged->counters, counter_key(keys, thread, share));
}

/* The heap's peak and its curve belong to no interval. */
static bool is_for_logs(const struct tally *tally, const struct share *share)
{
    if (share->kind == ROW_FRAME)
        return tally_frame(tally, share->row)->use != FRAME_OF_PEAK_BYTES;
    return share->kind != ROW_MEASURE || keys_of(tally, share)[0] < MEASURE_HEAP_RISE;
}

int assemble_changed_rows(struct logged_rows *logged, const struct tally *now, struct table *bytes)
{
    struct tally changed;
    struct zone *scratch = &changed.zone;

    if (logged->epoch != now->epoch || !logged->counters.zone)
        forget_logged_rows(logged);
    logged->epoch = now->epoch;
    EACH (struct counter, counter, &logged->counters)
        *counter = (struct counter){counter->key, 0, counter->sum, counter->last_sum};
    tally_init(&changed);
    changed.keeps_counts_by_thread = true;
    changed.thread_limit = SIZE_MAX;
    changed.summary = now->summary;

    struct counter_keys keys = counter_keys_of(now, scratch);
    for (struct ledger_reader reader = ledger_read(&now->ledger, scratch); ledger_next(&reader);)
        EACH (const struct share, share, &reader.shares)
            counter_of(logged, &keys, reader.thread, share)->sum += share->count + share->samples;

    struct transfer transfer = transfer_begin(&changed, now, scratch);
    for (struct ledger_reader reader = ledger_read(&now->ledger, scratch); ledger_next(&reader);) {
        uint32_t thread = transfer_thread(&transfer, reader.thread);
        EACH (const struct share, share, &reader.shares) {
            const struct counter *counter = counter_of(logged, &keys, reader.thread, share);
            if ((counter->sum != counter->last_sum || counter->sum != counter->sum_before_last) &&
                is_for_logs(now, share))
                transfer_share(&transfer, thread, *share);
        }
    }
    int error = total_assemble(&changed, &LIST(scratch, uint64_t), bytes);
    tally_release(&changed);
    return error;
}
