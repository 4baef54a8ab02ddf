#include "tally.h"

#include "lib/base/hash.h"
#include "lib/base/system.h"

#include <string.h>

struct thread_key {
    uint64_t arena, region_hash;
    uint32_t lane, executable, rank, snapshot;
    uint32_t number; /* the thread's index + 1 */
};

struct known_path {
    uint64_t hash;
    uint32_t string;
};

void tally_clear_rows(struct tally *tally)
{
    struct zone *zone = &tally->zone;

    tally->entries = KEYED_TABLE(zone, struct total_entry, count);
    tally->arcs = KEYED_TABLE(zone, struct total_arc, count);
    tally->frames = KEYED_TABLE(zone, struct total_frame, nanoseconds);
    tally->counters = KEYED_TABLE(zone, struct total_counter, count);
    tally->measures = KEYED_TABLE(zone, struct total_measure, count);
    tally->ledger = ledger_in(zone);
    tally->stamps = LIST(zone, struct stamp);
    tally->long_calls = LIST(zone, struct long_call);
}

void tally_init(struct tally *tally)
{
    struct zone *zone = &tally->zone;
    *tally = (struct tally){
        .modules = KEYED_TABLE(zone, struct tally_module, path),
        .threads = LIST(zone, struct total_thread),
        .thread_keys = KEYED_TABLE(zone, struct thread_key, number),
        .paths = KEYED_TABLE(zone, struct known_path, string),
        .causes = KEYED_TABLE(zone, struct total_cause, kind),
        .strings = LIST(zone, char),
        .directory = -1,
        .record_limit = SIZE_MAX,
    };
    tally_clear_rows(tally);
}

void tally_release(struct tally *tally)
{
    zone_release(&tally->zone);
}

uint32_t tally_add_module(struct tally *tally, const struct module_id *id, const char *path,
                          uint32_t flags)
{
    if (tally->modules.count == MAX_MODULES && !table_find(&tally->modules, id))
        return 0;
    struct tally_module *module = table_intern(&tally->modules, id);
    if (!module)
        return 0;
    /* Copies of a file share an ID. Which name is kept must not depend on the order of reading. */
    if (!module->path || !module->path[0] || (path[0] && strcmp(path, module->path) < 0)) {
        const char *copy = zone_copy_string(&tally->zone, path, strlen(path));
        module->path = copy ? copy : "";
    }
    module->flags |= flags;
    module->id_hash = stable_hash(id, sizeof *id);
    return table_index(&tally->modules, module) + 1;
}

struct tally_module *tally_module(const struct tally *tally, uint32_t number)
{
    return number ? table_at(&tally->modules, number - 1) : NULL;
}

const struct description *tally_description(const struct tally *tally, uint64_t place)
{
    const struct tally_module *module = tally_module(tally, place_module(place));
    return module ? module->description : NULL;
}

static bool read_description(struct tally *tally, struct tally_module *module, int fd,
                             struct failure *failure)
{
    struct description *description = zone_take(&tally->zone, 1, sizeof *description);
    struct bytes file = {0};

    if (!description)
        return fail(failure, "%s", error_text(ENOMEM));
    if (!tables_read(&tally->zone, fd, FILE_MODULE, &file, failure) ||
        !description_parse(&tally->zone, description, file, failure))
        return false;
    if (memcmp(&description->info->id, &module->id, sizeof module->id) != 0)
        return fail(failure, "it describes another build than that of %s", module->path);
    module->description = description;
    return true;
}

bool tally_describe(struct tally *tally, uint32_t number, struct failure *failure)
{
    struct tally_module *module = tally_module(tally, number);
    if (!module || module->description || module->was_looked_up || tally->directory < 0)
        return true;

    char name[MODULE_FILE_NAME_SIZE];
    module_file_name(&module->id, name);
    int fd = open_at(tally->directory, name, O_RDONLY);
    bool ok = fd >= 0 ? read_description(tally, module, fd, failure)
                      : fd == -ENOENT || fail(failure, "cannot open: %s", error_text(fd));
    close_file(fd);
    module->was_looked_up = true;
    return ok || blame(failure, name);
}

bool fail_undescribed(const struct tally_module *module, struct failure *failure)
{
    char name[MODULE_FILE_NAME_SIZE];
    module_file_name(&module->id, name);
    return fail(failure, "%s: the file is missing; it describes %s", name, module->path);
}

uint32_t tally_add_thread(struct tally *tally, struct total_thread thread, const char *host,
                          const char *region)
{
    size_t records = tally->ledger.share_count + tally->frames.count;
    struct thread_key wanted = {thread.arena,
                                hash_string(region),
                                thread.lane,
                                thread.executable,
                                thread.rank,
                                thread.snapshot,
                                0};

    thread.name[sizeof thread.name - 1] = '\0';
    if (tally->wants && !tally->wants(&thread, region, tally->wants_data))
        return NO_INDEX;
    if (!table_find(&tally->thread_keys, &wanted) &&
        (tally->threads.count >= tally->thread_limit || records >= tally->record_limit)) {
        thread = (struct total_thread){.executable = thread.executable,
                                       .rank = thread.rank,
                                       .snapshot = thread.snapshot,
                                       .flags = THREAD_SEVERAL | THREAD_SEVERAL_PROCESSES};
        wanted.arena = wanted.lane = 0;
        host = "";
    }

    struct thread_key *key = table_intern(&tally->thread_keys, &wanted);
    struct known_path *stored = table_intern(&tally->paths, &wanted.region_hash);
    if (key && stored && !key->number) {
        if (!stored->string)
            stored->string = strings_add(&tally->strings, region, strlen(region));
        thread.host = strings_add(&tally->strings, host, strlen(host));
        thread.region = stored->string;
        thread.old_rank_and_region = 0;
        key->number = table_append(&tally->threads, &thread, 1) ? tally->threads.count : 0;
    }
    if (key && key->number)
        ((struct total_thread *)table_at(&tally->threads, key->number - 1))->flags |= thread.flags;
    return key ? key->number - 1 : NO_INDEX;
}

const char *tally_region(const struct tally *tally, const struct total_thread *thread)
{
    return thread->region ? table_at(&tally->strings, thread->region) : "";
}

const char *tally_host(const struct tally *tally, const struct total_thread *thread)
{
    return thread->host ? table_at(&tally->strings, thread->host) : "";
}

static uint32_t note_share(struct tally *tally, uint64_t thread, struct share share)
{
    if (tally->keeps_counts_by_thread)
        ledger_add(&tally->ledger, (uint32_t)thread, share);
    return share.row;
}

uint32_t tally_add_count(struct tally *tally, enum row_kind kind, uint32_t thread,
                         const uint64_t *keys, uint64_t count)
{
    struct table *rows = &tally->rows[kind];
    size_t key_count = key_count_of(kind);
    uint64_t *row = thread == NO_INDEX
                        ? NULL
                        : table_intern(rows, (uint64_t[]){0, keys[0], keys[key_count - 1]});

    if (!row)
        return NO_INDEX;
    row[1 + key_count] += count;
    return note_share(tally, thread, (struct share){table_index(rows, row), kind, count, 0});
}

uint64_t tally_measure(const struct tally *tally, enum measure measure)
{
    const struct total_measure *row = table_find(&tally->measures, (uint64_t[]){0, measure});
    return row ? row->count : 0;
}

static void add_to_balance(struct balance *sums, const struct total_frame *frame)
{
    *(frame->place == PLACE_OVERCOUNTED ? &sums->over
      : frame->place == PLACE_UNSAMPLED ? &sums->unsampled
                                        : &sums->sampled) +=
        frame->use == FRAME_OF_CPU ? frame->nanoseconds : 0;
}

uint32_t tally_add_frame(struct tally *tally, struct total_frame frame)
{
    struct total_frame key = {0,         frame.parent, frame.place, frame.use,
                              frame.cpu, frame.cause,  0,           0};
    struct total_frame *row = frame.thread == NO_INDEX ? NULL : table_intern(&tally->frames, &key);
    if (frame.thread == NO_INDEX)
        add_to_balance(&tally->unread_time, &frame);
    if (!row)
        return NO_INDEX;
    row->nanoseconds += frame.nanoseconds;
    row->samples += frame.samples;
    return note_share(tally, frame.thread,
                      (struct share){table_index(&tally->frames, row), ROW_FRAME, frame.nanoseconds,
                                     frame.samples});
}

uint64_t tally_add_cause(struct tally *tally, struct cause cause)
{
    const char *doing = cause.holder_object ? cause.holder_object : "";
    const uint64_t words[] = {cause.kind, stable_hash(cause.object, strlen(cause.object)),
                              cause.is_holder | cause.is_syscall << 1 | cause.has_failed << 2 |
                                  (uint64_t)cause.syscall_number << 3,
                              cause.holder_kind,
                              stable_hash(doing, strlen(doing)) + cause.is_estimate};
    uint64_t id = stable_hash(words, sizeof words) | CAUSE_BIT;
    struct total_cause *row =
        table_find(&tally->causes, &id) ? NULL : table_intern(&tally->causes, &id);

    if (!row)
        return id;
    *row = (struct total_cause){id,
                                cause.kind,
                                0,
                                cause.is_holder,
                                cause.holder_kind,
                                0,
                                cause.is_estimate,
                                cause.is_syscall,
                                cause.has_failed,
                                cause.syscall_number,
                                0};
    row->object = strings_add(&tally->strings, cause.object, strlen(cause.object));
    row->holder_object = strings_add(&tally->strings, doing, strlen(doing));
    return id;
}

struct cause tally_cause(const struct tally *tally, uint64_t id)
{
    const struct total_cause *row = table_find(&tally->causes, &id);

    if (!row)
        return (struct cause){.object = "", .holder_object = ""};
    return (struct cause){row->kind,
                          row->object ? table_at(&tally->strings, row->object) : "",
                          row->is_holder,
                          row->holder_kind,
                          row->holder_object ? table_at(&tally->strings, row->holder_object) : "",
                          row->is_estimate,
                          row->is_syscall,
                          row->has_failed,
                          row->syscall_number};
}

bool tally_has_causes(const struct tally *tally, enum frame_use use)
{
    EACH (const struct total_cause, cause, &tally->causes)
        if (use == (cause->is_syscall ? FRAME_OF_SYSCALL : FRAME_OF_WAIT))
            return true;
    return false;
}

void tally_add_summary(struct tally *tally, const struct total_summary *summary)
{
    struct total_summary *sum = &tally->summary;
    sum->processes += summary->processes;
    sum->exited_processes += summary->exited_processes;
    sum->threads += summary->threads;
    sum->sample_period_ns = max_of(sum->sample_period_ns, summary->sample_period_ns);
    sum->store_error = max_of(sum->store_error, summary->store_error);
    for (size_t i = 0; i < LOSS_KINDS; i++)
        sum->losses[i] += summary->losses[i];
}

static uint64_t reduced(uint64_t part, uint64_t whole, uint64_t excess)
{
    if (excess >= whole)
        return 0;
    /* Dividing 128 bits would need libgcc, and floating point is out of bounds in a hook. */
    enum { FRACTION_BITS = 24 };
    unsigned shift = whole >> (63 - FRACTION_BITS) ? FRACTION_BITS : 0;
    uint64_t fraction = ((excess >> shift) << FRACTION_BITS) / (whole >> shift);
    return part - (uint64_t)((__extension__(unsigned __int128) part * fraction) >> FRACTION_BITS);
}

static uint64_t balanced(struct balance sums, const struct total_frame *frame, uint64_t nanoseconds)
{
    if (frame->use != FRAME_OF_CPU)
        return nanoseconds;
    if (frame->place == PLACE_OVERCOUNTED)
        return 0;
    if (frame->place == PLACE_UNSAMPLED)
        return reduced(nanoseconds, sums.unsampled, sums.over);
    if (sums.over > sums.unsampled && sums.over - sums.unsampled < sums.sampled)
        return reduced(nanoseconds, sums.sampled, sums.over - sums.unsampled);
    return nanoseconds;
}

void tally_revise_frames(struct tally *tally, frame_reviser *revise, const void *data)
{
    struct zone scratch = {0};
    struct ledger old = tally->ledger;

    EACH (struct total_frame, frame, &tally->frames) {
        struct share all = {table_index(&tally->frames, frame), ROW_FRAME, frame->nanoseconds,
                            frame->samples};
        all =
            tally->keeps_counts_by_thread ? (struct share){0} : revise(tally, NO_INDEX, all, data);
        frame->nanoseconds = all.count;
        frame->samples = all.samples;
    }
    tally->ledger = ledger_in(&tally->zone);
    for (struct ledger_reader reader = ledger_read(&old, &scratch); ledger_next(&reader);)
        EACH (struct share, share, &reader.shares) {
            if (share->kind == ROW_FRAME) {
                struct total_frame *frame = table_at(&tally->frames, share->row);
                *share = revise(tally, reader.thread, *share, data);
                frame->nanoseconds += share->count;
                frame->samples += share->samples;
            }
            ledger_add(&tally->ledger, reader.thread, *share);
        }
    tally->zone.exhausted |= scratch.exhausted;
    zone_release(&scratch);
    zone_drop(&tally->zone, old.bytes.records, old.bytes.capacity);
}

static struct share balanced_share(const struct tally *tally, uint32_t thread, struct share share,
                                   const void *sums)
{
    (void)thread;
    share.count =
        balanced(*(const struct balance *)sums, table_at(&tally->frames, share.row), share.count);
    return share;
}

/* Each gets the difference between two running totals, so that no rounding adds up. */
static void balance_stamps(struct tally *tally, struct balance sums)
{
    uint64_t so_far = 0;

    EACH (struct stamp, stamp, &tally->stamps) {
        const struct total_frame *frame = table_at(&tally->frames, stamp->frame);
        if (frame->use != FRAME_OF_CPU)
            continue;
        uint64_t before = balanced(sums, frame, so_far);
        so_far += stamp->nanoseconds;
        stamp->nanoseconds = balanced(sums, frame, so_far) - before;
    }
}

void tally_balance_time(struct tally *tally)
{
    struct balance sums = tally->unread_time;

    if (tally->stays_unbalanced)
        return;
    EACH (const struct total_frame, frame, &tally->frames)
        add_to_balance(&sums, frame);
    if (sums.over) {
        tally_revise_frames(tally, balanced_share, &sums);
        balance_stamps(tally, sums);
    }
    EACH (struct total_frame, frame, &tally->frames)
        if (frame->place == PLACE_OVERCOUNTED)
            *frame = (struct total_frame){.parent = frame->parent, .place = PLACE_UNSAMPLED};
}

void tally_note_start(struct tally *tally, uint32_t executable, uint64_t started_ns)
{
    struct tally_module *module = tally_module(tally, executable);
    if (module && started_ns && (!module->started_ns || started_ns < module->started_ns))
        module->started_ns = started_ns;
}

static bool is_profiled_executable(const struct tally_module *module)
{
    return (module->flags & MODULE_EXECUTABLE) && (module->flags & MODULE_INSTRUMENTED) &&
           module->description;
}

uint32_t tally_main_executable(const struct tally *tally)
{
    const struct tally_module *chosen = NULL;

    EACH (const struct tally_module, module, &tally->modules)
        if (is_profiled_executable(module) && (!chosen || module->started_ns < chosen->started_ns))
            chosen = module;
    if (!chosen)
        return 0;
    EACH (const struct tally_module, module, &tally->modules)
        if (is_profiled_executable(module) && module->started_ns > chosen->started_ns &&
            strcmp(module->path, chosen->path) == 0)
            chosen = module;
    return table_index(&tally->modules, chosen) + 1;
}
