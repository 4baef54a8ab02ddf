#include "merge.h"

#include "tool/util/compare.h"
#include "tool/util/memory.h"
#include "transfer.h"

#include <stdlib.h>
#include <string.h>

struct thread_copy {
    struct total_thread thread;
    const char *host, *region;
};

struct placed_frame {
    struct total_frame frame;
    uint32_t depth, old_index;
};

/* Hosts can differ in the names that they have for a plain library. The fullest comes first. */
static int compare_descriptions(const struct description *a, const struct description *b)
{
    if (!a || !b)
        return !a - !b;

    return FIRST_ORDER(compare_descending(a->info->counter_count, b->info->counter_count),
                       compare_descending(a->file.size, b->file.size),
                       memcmp(a->file.data, b->file.data, a->file.size));
}

static int compare_modules(const void *left, const void *right)
{
    const struct tally_module *a = left;
    const struct tally_module *b = right;

    return FIRST_ORDER(memcmp(&a->id, &b->id, sizeof a->id),
                       compare_descriptions(a->description, b->description));
}

/* Returns false if there are too many. */
static bool add_modules(struct tally *sum, struct profile *const *inputs, size_t count)
{
    struct table copies = LIST(&sum->zone, struct tally_module);

    for (size_t i = 0; i < count; i++)
        EACH (const struct tally_module, module, &inputs[i]->tally.modules)
            add_record(&copies, module);
    sort_records(&copies, compare_modules);
    EACH (const struct tally_module, module, &copies) {
        struct tally_module *merged =
            tally_module(sum, tally_add_module(sum, &module->id, module->path, module->flags));
        if (!merged)
            return false;
        if (!merged->description)
            merged->description = module->description;
    }
    return true;
}

static void add_causes(struct tally *sum, struct profile *const *inputs, size_t count)
{
    struct copy {
        uint64_t id;
        const struct tally *from;
    };
    struct table copies = LIST(&sum->zone, struct copy);

    for (size_t i = 0; i < count; i++)
        EACH (const struct total_cause, cause, &inputs[i]->tally.causes)
            add_record(&copies, &(struct copy){cause->id, &inputs[i]->tally});
    table_sort(&copies);
    EACH (const struct copy, copy, &copies)
        tally_add_cause(sum, tally_cause(copy->from, copy->id));
}

/* Snapshots of one run can disagree about a thread. The first wins, so "several" comes first. */
static int compare_threads(const void *left, const void *right)
{
    const struct thread_copy *a = left;
    const struct thread_copy *b = right;

    return FIRST_ORDER(memcmp(&a->thread, &b->thread, offsetof(struct total_thread, process)),
                       compare_descending(a->thread.flags, b->thread.flags),
                       memcmp(&a->thread, &b->thread, offsetof(struct total_thread, host)),
                       strcmp(a->host, b->host), compare_ascending(a->thread.rank, b->thread.rank),
                       strcmp(a->region, b->region));
}

static void add_threads(struct tally *sum, const struct transfer *transfers, size_t count)
{
    struct table copies = LIST(&sum->zone, struct thread_copy);

    for (const struct transfer *transfer = transfers; transfer < transfers + count; transfer++)
        EACH (const struct total_thread, thread, &transfer->from->threads) {
            struct thread_copy copy = {*thread, tally_host(transfer->from, thread),
                                       tally_region(transfer->from, thread)};
            copy.thread.executable = transfer->modules[thread->executable];
            add_record(&copies, &copy);
        }
    sort_records(&copies, compare_threads);
    EACH (const struct thread_copy, copy, &copies)
        tally_add_thread(sum, copy->thread, copy->host, copy->region);
}

/* By the first `size` bytes of each record. */
static int compare_starts(const void *left, const void *right, void *size)
{
    const uint64_t *a = left, *b = right;

    for (size_t i = 0; i < *(uint32_t *)size / sizeof *a; i++)
        if (a[i] != b[i])
            return compare_ascending(a[i], b[i]);
    return 0;
}

static int compare_frames(const void *left, const void *right)
{
    const struct placed_frame *a = left;
    const struct placed_frame *b = right;

    return FIRST_ORDER(compare_ascending(a->depth, b->depth),
                       compare_ascending(a->frame.parent, b->frame.parent),
                       compare_ascending(a->frame.place, b->frame.place),
                       compare_ascending(a->frame.cause, b->frame.cause),
                       compare_ascending(a->frame.cpu, b->frame.cpu),
                       compare_ascending(a->frame.use, b->frame.use));
}

/* Level by level, since a frame's key holds its parent's final index. */
static void sort_frames(struct table *table)
{
    struct total_frame *frames = table->records;
    struct placed_frame *placed = allocate(table->count, sizeof *placed);
    uint32_t *new_index = allocate(table->count, sizeof *new_index);

    for (uint32_t i = 0; i < table->count; i++)
        placed[i] = (struct placed_frame){
            frames[i], frames[i].parent == NO_INDEX ? 0 : placed[frames[i].parent].depth + 1, i};
    qsort(placed, table->count, sizeof *placed, compare_frames);
    for (uint32_t start = 0, end = 0; start < table->count; start = end) {
        for (; end < table->count && placed[end].depth == placed[start].depth; end++)
            if (placed[end].frame.parent != NO_INDEX)
                placed[end].frame.parent = new_index[placed[end].frame.parent];
        qsort(placed + start, end - start, sizeof *placed, compare_frames);
        for (uint32_t i = start; i < end; i++) {
            new_index[placed[i].old_index] = i;
            frames[i] = placed[i].frame;
        }
    }
    free(new_index);
    free(placed);
}

/* Sorting leaves a table unable to find its records. */
static void index_anew(struct table *table)
{
    struct table sorted = *table;

    *table = (struct table){
        .zone = sorted.zone, .record_size = sorted.record_size, .key_size = sorted.key_size};
    for (size_t i = 0; i < sorted.count; i++)
        record_for(table, table_at(&sorted, i));
}

/* Gives the sum all its rows, with nothing in them yet, in an order that follows from their keys.
 */
static void add_rows(struct tally *sum, const struct transfer *transfers, size_t count)
{
    for (enum row_kind kind = 0; kind < ROW_KINDS; kind++) {
        struct table *rows = &sum->rows[kind];
        for (size_t i = 0; i < count; i++)
            for (uint32_t row = 0; row < transfers[i].from->rows[kind].count; row++)
                transfer_share(&transfers[i], 0, (struct share){.row = row, .kind = kind});
        if (kind == ROW_FRAME)
            sort_frames(rows);
        else
            sort_records_with(rows, compare_starts, &rows->key_size);
        index_anew(rows);
    }
}

static void add_shares(struct tally *sum, const struct tally *input)
{
    struct zone scratch = {0};
    struct transfer transfer = transfer_begin(sum, input, &scratch);
    uint32_t *threads = allocate_in(&scratch, input->threads.count, sizeof *threads);

    for (uint32_t i = 0; i < input->threads.count; i++)
        threads[i] = transfer_thread(&transfer, i);
    transfer_times(&transfer, threads);
    tally_add_summary(sum, &input->summary);
    for (struct ledger_reader reader = ledger_read(&input->ledger, &scratch); ledger_next(&reader);)
        EACH (const struct share, share, &reader.shares)
            transfer_share(&transfer, threads[reader.thread], *share);
    sum->zone.exhausted |= scratch.exhausted;
    zone_release(&scratch);
}

static bool add_profiles(struct tally *sum, struct profile *const *inputs, size_t count)
{
    struct zone scratch = {0};

    if (!add_modules(sum, inputs, count))
        return false;
    add_causes(sum, inputs, count);
    struct transfer *transfers = allocate_in(&scratch, count, sizeof *transfers);
    for (size_t i = 0; i < count; i++)
        transfers[i] = transfer_begin(sum, &inputs[i]->tally, &scratch);
    add_threads(sum, transfers, count);
    add_rows(sum, transfers, count);
    zone_release(&scratch);
    for (size_t i = 0; i < count; i++)
        add_shares(sum, &inputs[i]->tally);
    sort_records_with(&sum->stamps, compare_starts, &sum->stamps.record_size);
    sort_records_with(&sum->long_calls, compare_starts, &sum->long_calls.record_size);
    return !sum->zone.exhausted;
}

struct profile *merge_profiles(struct profile *const *inputs, size_t count, struct failure *failure)
{
    struct profile *merged = profile_new(
        "", (struct profile_request){.labels = LABEL_THREAD, .sources = inputs[0]->sources});

    if (add_profiles(&merged->tally, inputs, count))
        return merged;
    if (merged->tally.zone.exhausted)
        fail(failure, "cannot merge: %s", error_text(ENOMEM));
    else
        fail(failure, "cannot merge: a profile holds at most %d modules", MAX_MODULES);
    profile_close(merged);
    return NULL;
}
