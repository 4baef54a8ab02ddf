/* The file has a row for each thread's share, and can be many times the size of the tally. So it is
   written as it is made, a thread at a time. Rows keep the tally's order within each thread. */
#include "total.h"

#include "lib/base/output.h"
#include "lib/base/system.h"
#include "times.h"

#include <string.h>

struct sink {
    struct output *file; /* or else */
    struct table *bytes;
};

/* Where a row of the tally's frames stands in the file, for the thread that it was last listed in.
 */
struct listed_frame {
    uint32_t thread_number; /* its index + 1 */
    uint32_t index;
};

static void emit(const struct sink *sink, const void *data, size_t size)
{
    if (size && sink->file)
        output_write(sink->file, data, size);
    else if (size && sink->bytes)
        table_append(sink->bytes, data, size);
}

/* A thread's frames include the callers of those that have time. */
static void add_callers(const struct tally *tally, struct table *shares,
                        struct listed_frame *listed, uint32_t thread)
{
    const struct total_frame *frames = tally->frames.records;
    const size_t count = shares->count;

    EACH (const struct share, share, shares)
        listed[share->row].thread_number = thread + 1;
    for (size_t i = 0; i < count; i++)
        for (uint32_t at = frames[((struct share *)table_at(shares, i))->row].parent;
             at != NO_INDEX && listed[at].thread_number != thread + 1; at = frames[at].parent) {
            listed[at].thread_number = thread + 1;
            table_append(shares, &(struct share){at, ROW_FRAME, 0, 0}, 1);
        }
}

static void emit_share(const struct sink *sink, const struct tally *tally, uint32_t thread,
                       const struct share *share, const struct listed_frame *listed)
{
    if (share->kind == ROW_FRAME) {
        struct total_frame row = *(const struct total_frame *)table_at(&tally->frames, share->row);
        row.thread = thread;
        row.parent = row.parent == NO_INDEX ? NO_INDEX : listed[row.parent].index;
        row.nanoseconds = share->count;
        row.samples = share->samples;
        emit(sink, &row, sizeof row);
    } else {
        size_t key_count = key_count_of(share->kind);
        const uint64_t *keys = keys_of(tally, share);
        uint64_t words[MOST_ROW_KEYS + 2] = {thread, keys[0], keys[key_count - 1]};
        words[1 + key_count] = share->count;
        emit(sink, words, tally->rows[share->kind].record_size);
    }
}

/* Returns their number. */
static size_t emit_rows(const struct sink *sink, struct tally *tally, enum row_kind kind)
{
    struct zone zone = {0};
    struct listed_frame *listed = zone_take(&zone, tally->frames.count, sizeof *listed);
    size_t count = 0;

    for (struct ledger_reader reader = ledger_read(&tally->ledger, &zone); ledger_next(&reader);) {
        struct zone scratch = {0};
        struct table shares = LIST(&scratch, struct share);
        EACH (const struct share, share, &reader.shares)
            if (share->kind == kind)
                table_append(&shares, share, 1);
        if (kind == ROW_FRAME)
            add_callers(tally, &shares, listed, reader.thread);
        table_sort(&shares);
        EACH (const struct share, share, &shares) {
            if (kind == ROW_FRAME)
                listed[share->row].index = (uint32_t)count;
            emit_share(sink, tally, reader.thread, share, listed);
            count++;
        }
        zone.exhausted |= scratch.exhausted;
        zone_release(&scratch);
    }
    tally->zone.exhausted |= zone.exhausted;
    zone_release(&zone);
    return count;
}

static struct table list_modules(struct tally *tally)
{
    struct table modules = LIST(&tally->zone, struct total_module);

    strings_add(&tally->strings, "", 0);
    EACH (const struct tally_module, module, &tally->modules) {
        struct total_module record = {
            .id = module->id,
            .path = strings_add(&tally->strings, module->path, strlen(module->path)),
            .flags = module->flags,
            .started_ns = module->started_ns,
        };
        table_append(&modules, &record, 1);
    }
    return modules;
}

static int emit_total(const struct sink *sink, struct tally *tally, const struct table *absorbed)
{
    enum { FIRST_OF_ROWS = 3 };
    const struct sink nowhere = {0};
    const struct table modules = list_modules(tally);
    const struct timed_tables times = list_times(tally);
    struct table_view views[] = {
        {TABLE_SUMMARY, sizeof tally->summary, &tally->summary, 1},
        VIEW_OF(TABLE_MODULES, &modules),
        VIEW_OF(TABLE_THREADS, &tally->threads),
        [FIRST_OF_ROWS + ROW_KINDS] = VIEW_OF(TABLE_CAUSES, &tally->causes),
        VIEW_OF(TABLE_TIMED_FRAMES, &times.frames),
        VIEW_OF(TABLE_STAMPS, &times.stamps),
        VIEW_OF(TABLE_LONG_CALLS, &times.long_calls),
        VIEW_OF(TABLE_ABSORBED, absorbed),
        VIEW_OF(TABLE_STRINGS, &tally->strings),
    };
    for (enum row_kind kind = 0; kind < ROW_KINDS; kind++)
        views[FIRST_OF_ROWS + kind] =
            (struct table_view){row_table_types[kind], tally->rows[kind].record_size, NULL,
                                tally->rows[kind].count ? emit_rows(&nowhere, tally, kind) : 0};
    struct table_entry entries[COUNT_OF(views)];
    struct tables_header header = tables_lay_out(FILE_TOTAL, views, COUNT_OF(views), entries);

    if (header.size > TABLES_SIZE_LIMIT)
        return -EFBIG;
    emit(sink, &header, sizeof header);
    emit(sink, entries, sizeof entries);
    for (size_t i = 0; i < COUNT_OF(views) && !tally->zone.exhausted; i++) {
        size_t size = views[i].count * views[i].record_size;
        if (size && i - FIRST_OF_ROWS < ROW_KINDS)
            emit_rows(sink, tally, i - FIRST_OF_ROWS);
        else
            emit(sink, views[i].records, size);
        emit(sink, &(uint64_t){0}, round_up(size, 8) - size);
    }
    return tally->zone.exhausted ? -ENOMEM : 0;
}

int total_assemble(struct tally *tally, const struct table *absorbed, struct table *bytes)
{
    int error = emit_total(&(struct sink){.bytes = bytes}, tally, absorbed);
    return bytes->zone->exhausted ? -ENOMEM : error;
}

int total_write(struct tally *tally, const struct table *absorbed, int directory, const char *name)
{
    struct output file;

    output_begin(&file, &tally->zone, directory, name);
    int error = emit_total(&(struct sink){.file = &file}, tally, absorbed);
    if (error)
        output_fail(&file, error);
    return output_finish(&file);
}
