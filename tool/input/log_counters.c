#include "log_counters.h"

#include "lib/base/hash.h"
#include "tool/util/memory.h"
#include "tool/util/numbers.h"

static uint64_t hash_place(uint64_t hash, const struct tally *tally, uint64_t place)
{
    const struct tally_module *module = tally_module(tally, place_module(place));
    return hash_word(hash_word(hash, module ? module->id_hash : 0), place_address(place));
}

struct counter_keys counter_keys_of(const struct tally *tally, struct zone *zone)
{
    struct counter_keys keys = {tally, allocate_in(zone, tally->threads.count, sizeof(uint64_t)),
                                allocate_in(zone, tally->frames.count, sizeof(uint64_t))};

    EACH (const struct total_thread, thread, &tally->threads) {
        uint64_t hash = hash_word(hash_string(tally_region(tally, thread)), thread->rank);
        keys.threads[table_index(&tally->threads, thread)] =
            hash_place(hash, tally, make_place(thread->executable, 0));
    }
    EACH (const struct total_frame, frame, &tally->frames) {
        uint64_t caller = frame->parent == NO_INDEX ? 0 : keys.frames[frame->parent];
        keys.frames[table_index(&tally->frames, frame)] =
            hash_place(hash_word(hash_word(caller, (uint64_t)frame->use << 32 | frame->cpu),
                                 is_level(frame->use) ? 0 : frame->cause),
                       tally, frame->place);
    }
    return keys;
}

bool is_import_site(const struct tally *tally, uint64_t site)
{
    const struct module_site *found = tally_site(tally, site);
    return found && found->kind == SITE_IMPORT;
}

uint64_t counter_key(const struct counter_keys *keys, uint32_t thread, const struct share *share)
{
    const struct tally *tally = keys->tally;
    uint64_t hash = hash_word(keys->threads[thread], share->kind);

    if (share->kind == ROW_FRAME)
        return hash_word(hash, keys->frames[share->row]);

    const uint64_t *places = keys_of(tally, share);
    hash = hash_place(hash, tally, places[0]);
    return share->kind != ROW_ARC || is_import_site(tally, places[0])
               ? hash
               : hash_place(hash, tally, places[1]);
}

uint64_t rise_above(uint64_t *peak, uint64_t value)
{
    uint64_t gain = excess_over(value, *peak);
    *peak += gain;
    return gain;
}
