/* Compacting writes a new total that lists the arenas it holds, renames it into place, and only
   then removes them. A reader lists the arenas first, reads the total, and skips those that it
   lists. So neither a kill nor a concurrent compaction can lose or double anything. */
#include "load.h"

#include "arena_reader.h"
#include "directory.h"
#include "lib/base/system.h"
#include "lib/profile/times.h"
#include "lib/profile/total.h"
#include "liveness.h"
#include "locks.h"

#include <string.h>

enum {
    COMPACT_AT_ARENAS = 8,
    COMPACT_AT_BYTES = 8 << 20,
    /* The total keeps this much apart by thread, and sums the rest by executable. */
    COMPACT_THREAD_LIMIT = 64,
    COMPACT_RECORD_LIMIT = 1 << 15,
    COMPACT_STAMP_LIMIT = 1 << 13,
    COMPACT_CALL_LIMIT = 512,
    STALE_TEMPORARY_SECONDS = 600,
};

static bool check_header(const struct tally *tally, struct failure *failure)
{
    struct file_prefix prefix;
    uint64_t size = 0;

    int fd = open_at(tally->directory, HEADER_FILE, O_RDONLY);
    if (fd == -ENOENT && tally->unrecorded_error) /* there was no room even for that */
        return true;
    bool ok = fd >= 0 ? read_file_start(fd, FILE_HEADER, &prefix, sizeof prefix, &size, failure)
                      : fail(failure, "cannot open: %s", error_text(fd));
    close_file(fd);
    return ok || blame(failure, HEADER_FILE);
}

static bool load_total(struct tally *tally, const char *name, struct table_view *absorbed,
                       struct failure *failure)
{
    struct bytes file = {0};

    int fd = open_at(tally->directory, name, O_RDONLY);
    if (fd == -ENOENT)
        return true;
    bool ok = fd >= 0 ? tables_read(&tally->zone, fd, FILE_TOTAL, &file, failure) &&
                            total_parse(tally, file, absorbed, failure)
                      : fail(failure, "cannot open: %s", error_text(fd));
    close_file(fd);
    return ok || blame(failure, name);
}

/* They come first, since only the observer sees an idle thread's latest name. */
static bool load_waits(struct tally *tally, const struct table *names, struct failure *failure)
{
    EACH (const char *const, name, names)
        if (is_observers_file(*name) && !load_total(tally, *name, &(struct table_view){0}, failure))
            return false;
    return true;
}

static bool is_absorbed(const struct table_view *absorbed, uint64_t id)
{
    return find_exactly(absorbed->records, absorbed->count, sizeof id, id) != NULL;
}

static bool load_arena(struct tally *tally, const char *name, struct failure *failure)
{
    int fd = open_at(tally->directory, name, O_RDONLY);
    enum liveness liveness = fd >= 0 ? arena_liveness(tally->directory, name, fd) : DEAD;
    tally->doubtful_arenas += liveness == MAYBE_ALIVE;
    bool ok = fd >= 0 ? arena_read(tally, fd, liveness != DEAD, failure)
                      : fail(failure, "cannot open: %s", error_text(fd));
    if (fd == -ENOENT)
        failure->is_transient = true;
    close_file(fd);
    return ok || blame(failure, name);
}

static int loss_marked_by(const char *name)
{
    int error = 0;
    if (!has_prefix(name, LOSS_FILE_PREFIX))
        return 0;
    for (name += strlen(LOSS_FILE_PREFIX); *name >= '0' && *name <= '9' && error < 4096; name++)
        error = 10 * error + (*name - '0');
    return error ? error : EIO;
}

static bool describe_modules(struct tally *tally, struct failure *failure)
{
    for (uint32_t number = 1; number <= tally->modules.count; number++)
        if (!tally_describe(tally, number, failure))
            return false;
    EACH (const struct total_entry, entry, &tally->entries) {
        const struct tally_module *module = tally_module(tally, place_module(entry->function));
        if (module && !module->description)
            return fail_undescribed(module, failure);
    }
    EACH (const struct total_counter, counter, &tally->counters) {
        const struct tally_module *module = tally_module(tally, place_module(counter->place));
        if (module && !module->description)
            return fail_undescribed(module, failure);
    }
    return true;
}

bool profile_load(struct tally *tally, struct failure *failure)
{
    struct table names = LIST(&tally->zone, const char *);
    struct table_view absorbed = {0};

    int error = list_directory(tally->directory, &names);
    if (error)
        return fail(failure, ".: cannot list: %s", error_text(error));
    EACH (const char *const, name, &names)
        if (loss_marked_by(*name))
            tally->unrecorded_error = loss_marked_by(*name);
    if (!check_header(tally, failure) ||
        (!tally->only_arena && !(load_waits(tally, &names, failure) &&
                                 load_total(tally, TOTAL_FILE, &absorbed, failure))))
        return false;

    /* In a fixed order, so that the same files always give the same tally. */
    struct table ids = LIST(&tally->zone, uint64_t);
    EACH (const char *const, name, &names) {
        uint64_t id = arena_id_of(*name);
        if (id && !is_absorbed(&absorbed, id) && (!tally->only_arena || id == tally->only_arena))
            table_append(&ids, &id, 1);
    }
    table_sort(&ids);
    EACH (const uint64_t, id, &ids) {
        char name[ARENA_NAME_SIZE];
        arena_file_name(*id, name);
        if (!load_arena(tally, name, failure))
            return false;
    }
    if (tally->zone.exhausted)
        return fail(failure, ".: %s", error_text(ENOMEM));
    tally_balance_time(tally);
    return describe_modules(tally, failure);
}

static bool has_enough_to_compact(size_t arenas, uint64_t bytes)
{
    return arenas > 1 && (arenas >= COMPACT_AT_ARENAS || bytes >= COMPACT_AT_BYTES);
}

/* Lists the dead arenas in `ids`, and returns whether they are worth rewriting the total for. */
static bool survey(int directory, const struct table *names, struct table *ids)
{
    struct stat status;
    uint64_t bytes = 0;

    EACH (const char *const, name, names) {
        uint64_t id = arena_id_of(*name);
        if (id && status_at(directory, *name, &status) == 0 && S_ISREG(status.st_mode) &&
            named_arena_liveness(directory, *name) == DEAD) {
            bytes += (uint64_t)status.st_size;
            table_append(ids, &id, 1);
        }
    }
    table_sort(ids);
    uint64_t total_size = status_at(directory, TOTAL_FILE, &status) == 0 ? status.st_size : 0;
    return has_enough_to_compact(ids->count, bytes) && bytes >= total_size / 4;
}

/* A process that is killed while it writes a file leaves a temporary one behind. */
static void remove_stale_temporaries(int directory, const struct table *names)
{
    int64_t now = (int64_t)(clock_ns(CLOCK_REALTIME) / NS_PER_SECOND);
    struct stat status;

    EACH (const char *const, name, names)
        if (has_prefix(*name, TEMPORARY_PREFIX) && status_at(directory, *name, &status) == 0 &&
            now - status.st_mtime > STALE_TEMPORARY_SECONDS)
            SYSCALL(unlinkat, directory, *name, 0);
}

static bool compact_arenas(struct tally *tally, const struct table *ids)
{
    struct failure *failure = zone_take(&tally->zone, 1, sizeof *failure);
    struct table_view absorbed = {0};
    char name[ARENA_NAME_SIZE];

    if (!failure || !load_total(tally, TOTAL_FILE, &absorbed, failure))
        return false;
    EACH (const uint64_t, id, ids) {
        arena_file_name(*id, name);
        if (!is_absorbed(&absorbed, *id) && !load_arena(tally, name, failure))
            return false;
    }
    /* An arena that the last total holds, and that is still here, has to stay listed. */
    for (size_t i = 0; i < absorbed.count; i++) {
        struct stat status;
        uint64_t id = ((const uint64_t *)absorbed.records)[i];
        arena_file_name(id, name);
        if (!find_exactly(ids->records, ids->count, sizeof id, id) &&
            status_at(tally->directory, name, &status) != -ENOENT)
            return false;
    }

    thin_stamps(&tally->stamps, COMPACT_STAMP_LIMIT);
    thin_long_calls(&tally->long_calls, COMPACT_CALL_LIMIT);
    if (total_write(tally, ids, tally->directory, TOTAL_FILE) != 0)
        return false;
    EACH (const uint64_t, id, ids) {
        arena_file_name(*id, name);
        SYSCALL(unlinkat, tally->directory, name, 0);
    }
    return true;
}

int profile_drop_dead(int directory)
{
    struct zone zone = {0};
    struct table names = LIST(&zone, const char *);

    struct profile_lock lock = profile_lock(directory, LOCK_PATIENCE_MS);
    long error = lock.error ? lock.error : list_directory(directory, &names);
    EACH (const char *const, name, &names)
        if (!error && ((arena_id_of(*name) && named_arena_liveness(directory, *name) == DEAD) ||
                       loss_marked_by(*name) || is_observers_file(*name)))
            error = SYSCALL(unlinkat, directory, *name, 0);
    if (!error)
        error = SYSCALL(unlinkat, directory, TOTAL_FILE, 0);
    profile_unlock(lock);
    zone_release(&zone);
    return error == -ENOENT ? 0 : (int)error;
}

/* Asking whether an arena is dead takes several calls, and most starts can do without. */
static bool may_be_worth_compacting(int directory, const struct table *names)
{
    struct stat status;
    uint64_t bytes = 0;
    size_t count = 0;

    EACH (const char *const, name, names)
        if (arena_id_of(*name) && ++count < COMPACT_AT_ARENAS &&
            status_at(directory, *name, &status) == 0)
            bytes += (uint64_t)status.st_size;
    return has_enough_to_compact(count, bytes);
}

bool profile_compact(int directory)
{
    struct tally tally;
    tally_init(&tally);
    tally.directory = directory;
    tally.keeps_counts_by_thread = tally.keeps_times = true;
    tally.thread_limit = COMPACT_THREAD_LIMIT;
    tally.record_limit = COMPACT_RECORD_LIMIT;
    struct table names = LIST(&tally.zone, const char *);
    struct table ids = LIST(&tally.zone, uint64_t);

    bool is_due =
        list_directory(directory, &names) == 0 && may_be_worth_compacting(directory, &names);
    struct profile_lock lock =
        is_due ? profile_lock(directory, 0) : (struct profile_lock){.error = -ENOENT};
    bool compacted = !lock.error && survey(directory, &names, &ids) && compact_arenas(&tally, &ids);
    if (compacted)
        remove_stale_temporaries(directory, &names);
    profile_unlock(lock);
    tally_release(&tally);
    return compacted;
}
