#include "transfer.h"

#include "lib/profile/times.h"
#include "profile.h"
#include "tool/util/memory.h"

uint64_t transfer_place(const struct transfer *transfer, uint64_t place)
{
    uint32_t module = transfer->modules[place_module(place)];
    return module || !place_module(place) ? make_place(module, place) : PLACE_UNKNOWN;
}

static uint32_t transfer_frame(const struct transfer *transfer, uint32_t thread, struct share share)
{
    struct total_frame frame = *tally_frame(transfer->from, share.row);

    frame.thread = thread;
    frame.parent = frame.parent == NO_INDEX ? NO_INDEX : transfer->frames[frame.parent];
    frame.place = transfer_place(transfer, frame.place);
    frame.nanoseconds = share.count;
    frame.samples = share.samples;
    return tally_add_frame(transfer->to, frame);
}

struct transfer transfer_begin(struct tally *to, const struct tally *from, struct zone *scratch)
{
    struct transfer transfer = {to, from,
                                allocate_in(scratch, from->modules.count + 1, sizeof(uint32_t)),
                                allocate_in(scratch, from->frames.count, sizeof(uint32_t))};

    EACH (const struct tally_module, module, &from->modules) {
        uint32_t number = tally_add_module(to, &module->id, module->path, module->flags);
        transfer.modules[table_index(&from->modules, module) + 1] = number;
        tally_note_start(to, number, module->started_ns);
        if (number && !tally_module(to, number)->description)
            tally_module(to, number)->description = module->description;
    }
    EACH (const struct total_cause, cause, &from->causes)
        tally_add_cause(to, tally_cause(from, cause->id));
    for (uint32_t row = 0; row < from->frames.count; row++)
        transfer.frames[row] = transfer_frame(&transfer, 0, (struct share){.row = row});
    return transfer;
}

uint32_t transfer_thread(const struct transfer *transfer, uint32_t thread)
{
    const struct total_thread *original = table_at(&transfer->from->threads, thread);
    struct total_thread copy = *original;

    copy.executable = transfer->modules[copy.executable];
    return tally_add_thread(transfer->to, copy, tally_host(transfer->from, original),
                            tally_region(transfer->from, original));
}

void transfer_share(const struct transfer *transfer, uint32_t thread, struct share share)
{
    uint64_t keys[MOST_ROW_KEYS];

    if (share.kind == ROW_FRAME) {
        transfer_frame(transfer, thread, share);
        return;
    }
    for (size_t i = 0; i < key_count_of(share.kind); i++)
        keys[i] = transfer_place(transfer, keys_of(transfer->from, &share)[i]);
    tally_add_count(transfer->to, share.kind, thread, keys, share.count);
}

struct timed_transfer {
    const uint32_t *threads, *frames;
};

static uint32_t timed_origin(void *transfer, uint32_t origin)
{
    return ((struct timed_transfer *)transfer)->threads[origin];
}

static uint32_t timed_frame(void *transfer, uint32_t frame)
{
    return ((struct timed_transfer *)transfer)->frames[frame];
}

void transfer_times(const struct transfer *transfer, const uint32_t *threads)
{
    const struct tally *from = transfer->from;
    const struct renumbering numbers = {timed_origin, timed_frame,
                                        &(struct timed_transfer){threads, transfer->frames}};

    copy_stamps(&transfer->to->stamps, from->stamps.records, from->stamps.count, &numbers);
    copy_long_calls(&transfer->to->long_calls, from->long_calls.records, from->long_calls.count,
                    &numbers);
}
