#include "merge.h"

#include "threads.h"
#include "tool/util/compare.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"

#include <stdlib.h>
#include <string.h>

/* Each array turns an input's numbers into the sum's. */
struct input {
    const struct tally *tally;
    uint32_t *modules, *threads;
};

struct module_copy {
    const struct tally_module *module;
    uint32_t *number; /* gets the sum's */
};

struct thread_copy {
    struct total_thread thread;
    const char *host, *label;
    uint32_t *index; /* gets the sum's */
};

struct placed_frame {
    struct total_frame frame;
    uint32_t depth, old_index;
};

static void sort(struct table *table, int (*compare)(const void *, const void *))
{
    if (table->count)
        qsort(table->records, table->count, table->record_size, compare);
}

static int compare_words(const uint64_t *a, const uint64_t *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (a[i] != b[i])
            return compare_ascending(a[i], b[i]);
    return 0;
}

/* Hosts can differ in the names that they have for a plain library. The fullest comes first. */
static int compare_descriptions(const struct description *a, const struct description *b)
{
    if (!a || !b)
        return !a - !b;
    int order = compare_descending(a->info->counter_count, b->info->counter_count);
    if (!order)
        order = compare_descending(a->file.size, b->file.size);
    return order ? order : memcmp(a->file.data, b->file.data, a->file.size);
}

static int compare_modules(const void *left, const void *right)
{
    const struct tally_module *a = ((const struct module_copy *)left)->module;
    const struct tally_module *b = ((const struct module_copy *)right)->module;

    int order = memcmp(&a->id, &b->id, sizeof a->id);
    return order ? order : compare_descriptions(a->description, b->description);
}

static void add_modules(struct tally *sum, const struct input *inputs, size_t count)
{
    struct table copies = LIST(&sum->zone, struct module_copy);

    for (const struct input *input = inputs; input < inputs + count; input++)
        for (uint32_t number = 1; number <= input->tally->modules.count; number++) {
            struct module_copy copy = {tally_module(input->tally, number), &input->modules[number]};
            checked(table_append(&copies, &copy, 1));
        }
    sort(&copies, compare_modules);
    EACH (const struct module_copy, copy, &copies) {
        const struct tally_module *module = copy->module;
        *copy->number = tally_add_module(sum, &module->id, module->path, module->flags);
        if (!*copy->number && !sum->zone.exhausted)
            die("cannot merge: a profile holds at most %d modules", MAX_MODULES);
        struct tally_module *merged = checked(tally_module(sum, *copy->number));
        tally_note_start(sum, *copy->number, module->started_ns);
        if (!merged->description)
            merged->description = module->description;
    }
}

/* Snapshots of one run can disagree about a thread. The first wins, so "several" comes first. */
static int compare_threads(const void *left, const void *right)
{
    const struct thread_copy *a = left;
    const struct thread_copy *b = right;

    int order = memcmp(&a->thread, &b->thread, offsetof(struct total_thread, process));
    if (!order)
        order = compare_descending(a->thread.flags, b->thread.flags);
    if (!order)
        order = memcmp(&a->thread, &b->thread, offsetof(struct total_thread, host));
    if (!order)
        order = strcmp(a->host, b->host);
    if (!order)
        order = compare_ascending(a->thread.rank, b->thread.rank);
    return order ? order : strcmp(a->label, b->label);
}

static void add_threads(struct tally *sum, const struct input *inputs, size_t count)
{
    struct table copies = LIST(&sum->zone, struct thread_copy);

    for (const struct input *input = inputs; input < inputs + count; input++)
        EACH (const struct total_thread, thread, &input->tally->threads) {
            const struct tally *tally = input->tally;
            struct thread_copy copy = {*thread, thread_host(tally, thread),
                                       tally_region(tally, thread),
                                       &input->threads[table_index(&tally->threads, thread)]};
            copy.thread.executable = input->modules[thread->executable];
            checked(table_append(&copies, &copy, 1));
        }
    sort(&copies, compare_threads);
    EACH (const struct thread_copy, copy, &copies)
        *copy->index = tally_add_thread(sum, copy->thread, copy->host, copy->label);
}

static uint64_t place_in_sum(const struct input *input, uint64_t place)
{
    return make_place(input->modules[place_module(place)], place);
}

static void add_records(struct tally *sum, const struct input *input)
{
    const struct tally *tally = input->tally;
    uint32_t *frames = allocate(tally->frames.count, sizeof *frames);

    tally_add_summary(sum, &tally->summary);
    EACH (const struct total_entry, entry, &tally->entries)
        tally_add_entry(sum,
                        (struct total_entry){input->threads[entry->thread],
                                             place_in_sum(input, entry->function), entry->count});
    EACH (const struct total_arc, arc, &tally->arcs)
        tally_add_arc(sum, (struct total_arc){input->threads[arc->thread],
                                              place_in_sum(input, arc->site),
                                              place_in_sum(input, arc->target), arc->count});
    EACH (const struct total_frame, frame, &tally->frames) {
        struct total_frame copy = *frame;
        copy.thread = input->threads[frame->thread];
        copy.parent = frame->parent == NO_INDEX ? NO_INDEX : frames[frame->parent];
        copy.place = place_in_sum(input, frame->place);
        frames[table_index(&tally->frames, frame)] = tally_add_frame(sum, copy);
    }
    free(frames);
}

static int compare_entries(const void *a, const void *b)
{
    return compare_words(a, b, offsetof(struct total_entry, count) / sizeof(uint64_t));
}

static int compare_arcs(const void *a, const void *b)
{
    return compare_words(a, b, offsetof(struct total_arc, count) / sizeof(uint64_t));
}

static int compare_frames(const void *left, const void *right)
{
    const struct placed_frame *a = left;
    const struct placed_frame *b = right;

    int order = compare_ascending(a->depth, b->depth);
    return order ? order : memcmp(&a->frame, &b->frame, offsetof(struct total_frame, nanoseconds));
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

struct profile *merge_profiles(struct profile *const *inputs, size_t count)
{
    struct profile *merged = allocate(1, sizeof *merged);
    struct tally *sum = &merged->tally;
    struct input *numbered = allocate(count, sizeof *numbered);

    tally_init(sum);
    sum->thread_limit = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        const struct tally *tally = &inputs[i]->tally;
        numbered[i] = (struct input){tally, allocate(tally->modules.count + 1, sizeof(uint32_t)),
                                     allocate(tally->threads.count, sizeof(uint32_t))};
    }
    add_modules(sum, numbered, count);
    add_threads(sum, numbered, count);
    for (size_t i = 0; i < count; i++) {
        add_records(sum, &numbered[i]);
        free(numbered[i].modules);
        free(numbered[i].threads);
    }
    free(numbered);
    if (sum->zone.exhausted)
        checked(NULL);
    sort(&sum->entries, compare_entries);
    sort(&sum->arcs, compare_arcs);
    sort_frames(&sum->frames);
    return merged;
}
