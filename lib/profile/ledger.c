/* A share is stored as variable-length numbers: its kind with the step from the last row of that
   kind, its count and, for a frame, its samples. */
#include "ledger.h"

#include "lib/base/system.h"

#include <string.h>

enum { KIND_BITS = 3, LONGEST_SHARE = 30 };

/* Shares of one thread that were added one after another. */
struct run {
    uint64_t thread;
    uint32_t start, end;
};

struct ledger ledger_in(struct zone *zone)
{
    return (struct ledger){.bytes = LIST(zone, unsigned char), .runs = LIST(zone, struct run)};
}

static void put_number(struct table *bytes, uint64_t number)
{
    unsigned char *all = bytes->records;

    for (; number >= 0x80; number >>= 7)
        all[bytes->count++] = (unsigned char)(number | 0x80);
    all[bytes->count++] = (unsigned char)number;
}

static uint64_t take_number(const unsigned char **at)
{
    uint64_t number = 0;

    for (unsigned shift = 0;; shift += 7) {
        unsigned char byte = *(*at)++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
}

void ledger_add(struct ledger *ledger, uint32_t thread, struct share share)
{
    struct table *bytes = &ledger->bytes;
    struct run *run = ledger->runs.count ? table_at(&ledger->runs, ledger->runs.count - 1) : NULL;

    if (!share.count && !share.samples)
        return;
    if (!run || run->thread != thread) {
        run = table_append(&ledger->runs, &(struct run){thread, bytes->count, bytes->count}, 1);
        memset(ledger->last_rows, 0, sizeof ledger->last_rows);
    }
    if (!run || !table_reserve(bytes, LONGEST_SHARE))
        return;

    uint32_t step = share.row - ledger->last_rows[share.kind];
    put_number(bytes, (uint64_t)step << KIND_BITS | share.kind);
    put_number(bytes, share.count);
    if (share.kind == ROW_FRAME)
        put_number(bytes, share.samples);
    run->end = bytes->count;
    ledger->last_rows[share.kind] = share.row;
    ledger->row_limits[share.kind] =
        (uint32_t)max_of(ledger->row_limits[share.kind], share.row + UINT64_C(1));
    ledger->share_count++;
}

struct ledger_reader ledger_read(const struct ledger *ledger, struct zone *zone)
{
    struct ledger_reader reader = {
        .shares = LIST(zone, struct share), .ledger = ledger, .runs = LIST(zone, struct run)};

    for (size_t kind = 0; kind < ROW_KINDS; kind++)
        reader.positions[kind] = zone_take(zone, ledger->row_limits[kind], sizeof(uint32_t));
    if (ledger->runs.count && !zone->exhausted)
        table_append(&reader.runs, ledger->runs.records, ledger->runs.count);
    table_sort(&reader.runs);
    return reader;
}

static void read_run(struct ledger_reader *reader, const struct run *run)
{
    const unsigned char *bytes = reader->ledger->bytes.records;
    uint32_t rows[ROW_KINDS] = {0};

    for (const unsigned char *at = bytes + run->start; at < bytes + run->end;) {
        uint64_t head = take_number(&at);
        uint32_t kind = head & ((1 << KIND_BITS) - 1);
        rows[kind] += (uint32_t)(head >> KIND_BITS);

        uint32_t *position = &reader->positions[kind][rows[kind]];
        if (!*position) {
            if (!table_append(&reader->shares, &(struct share){rows[kind], kind, 0, 0}, 1))
                return;
            *position = reader->shares.count;
        }
        struct share *share = table_at(&reader->shares, *position - 1);
        share->count += take_number(&at);
        share->samples += kind == ROW_FRAME ? take_number(&at) : 0;
    }
}

bool ledger_next(struct ledger_reader *reader)
{
    const struct run *runs = reader->runs.records;

    EACH (const struct share, share, &reader->shares)
        reader->positions[share->kind][share->row] = 0;
    reader->shares.count = 0;
    if (reader->next_run == reader->runs.count || reader->runs.zone->exhausted)
        return false;
    reader->thread = (uint32_t)runs[reader->next_run].thread;
    while (reader->next_run < reader->runs.count && runs[reader->next_run].thread == reader->thread)
        read_run(reader, &runs[reader->next_run++]);
    return true;
}
