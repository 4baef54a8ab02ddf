#include "ctl_status.h"

#include "lib/layout/counts.h"
#include "lib/store/run_state.h"
#include "live.h"
#include "tool/util/memory.h"
#include "tool/util/word_list.h"
#include "tool/view/text_table.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

struct use {
    uint64_t used, room;
};

struct process_row {
    uint64_t arena, number;
    uint32_t pid, state, threads;
    struct use table, pool;
    char name[sizeof((struct arena_lane *)0)->name + 1];
};

struct census {
    uint32_t pid;
    struct table rows; /* struct process_row */
    uint64_t bytes;
};

static bool exists(const struct arena_lane *lane)
{
    return SYSCALL(tgkill, lane->pid, lane->tid, 0) != -ESRCH;
}

static void add_use(struct process_row *row, const struct arena_lane *lane)
{
    const struct arena_chunk *table = arena_chunk_at(lane->graph_table, sizeof(struct graph_table));

    for (size_t i = 0; table && table->type == CHUNK_GRAPH_TABLE && i < chunk_count_total(table);
         i++)
        row->table.used += chunk_chains(table)[i].site != 0;
    if (table)
        row->table.room +=
            ((const struct graph_table *)(table + 1))->mask / sizeof(struct graph_chain) + 1;
    row->pool.used += lane->graph_pool.taken;
    for (size_t i = 0; i < POOL_CHUNKS; i++) {
        const struct arena_chunk *chunk = arena_chunk_at(lane->graph_pool.chunks[i], 0);
        row->pool.room += chunk ? chunk_count_total(chunk) : 0;
    }
}

static void count_processes(const char *file, void *data)
{
    struct census *census = data;
    struct table lanes = running_lanes(census->rows.zone);
    bool sees_any = false; /* not from another host or PID namespace */

    (void)file;
    census->bytes += arena_used();
    EACH (struct arena_lane *const, lane, &lanes)
        sees_any |= exists(*lane);
    EACH (struct arena_lane *const, lane, &lanes) {
        if (census->pid && (*lane)->pid != census->pid)
            continue;
        struct process_row *row =
            record_for(&census->rows, (uint64_t[]){arena->id, (*lane)->process});
        if (!row->pid) {
            row->pid = (*lane)->pid;
            row->state = (*lane)->control.state;
            memcpy(row->name, (*lane)->name, sizeof((*lane)->name));
        }
        row->threads += !sees_any || exists(*lane);
        add_use(row, *lane);
    }
}

static const char *state_name(uint32_t state)
{
    return state == SWITCH_STOPPED ? "stopped" : is_off(state) ? "off" : "on";
}

static void print_processes(const struct destination *destination, const struct table *rows)
{
    struct text_table *table =
        new_table(COLUMNS({"pid", NUMBERS, 0}, {"state", TEXTS, 0}, {"threads", NUMBERS, 0},
                          {"table", NUMBERS, 0}, {"pool", NUMBERS, 0}, {"process", TEXTS, 0}));

    EACH (const struct process_row, row, rows) {
        add_count_cell(table, row->pid, true);
        add_text_cell(table, state_name(row->state));
        add_count_cell(table, row->threads, true);
        add_cell(table, "%" PRIu64 "/%" PRIu64, row->table.used, row->table.room);
        add_cell(table, "%" PRIu64 "/%" PRIu64, row->pool.used, row->pool.room);
        add_text_cell(table, row->name);
    }
    print_line(destination, "");
    print_table(destination, table, 0);
}

static void print_cpus(FILE *out, struct tally *tally)
{
    struct table seen = SET(&tally->zone, uint64_t);

    EACH (const struct total_frame, frame, &tally->frames)
        if (frame->cpu != NO_CPU && frame->samples)
            record_for_word(&seen, frame->cpu);
    fprintf(out, "CPUs:       %" PRIu32 " with samples, %ld online here\n", seen.count,
            sysconf(_SC_NPROCESSORS_ONLN));
}

static void print_modules(FILE *out, const struct tally *tally)
{
    struct table names = word_list();

    EACH (const struct tally_module, module, &tally->modules)
        if (module->flags & MODULE_INSTRUMENTED)
            add_word(&names, printable_copy(base_name(module->path), SIZE_MAX));
    fprintf(out, "modules:    %" PRIu32 " instrumented%s%s\n", names.count, names.count ? ": " : "",
            join_words(&names, ", "));
}

static void print_totals(FILE *out, struct profile *profile, const struct census *census)
{
    const struct total_summary *summary = &profile->tally.summary;
    const char *state =
        run_is_live(profile->tally.directory) ? "no process is running" : "finished";
    struct process_row sum = {0};

    EACH (const struct process_row, row, &census->rows) {
        bool differs = sum.pid && strcmp(state, state_name(row->state)) != 0;
        state = differs ? "mixed" : state_name(row->state);
        sum.pid = 1;
        sum.threads += row->threads;
        sum.table =
            (struct use){sum.table.used + row->table.used, sum.table.room + row->table.room};
        sum.pool = (struct use){sum.pool.used + row->pool.used, sum.pool.room + row->pool.room};
    }
    fprintf(out, "profile:    %s\n", printable_copy(profile->path, SIZE_MAX));
    fprintf(out, "state:      %s\n", state);
    fprintf(out, "processes:  %" PRIu32 " running, %" PRIu64 " so far\n", census->rows.count,
            summary->processes);
    fprintf(out, "threads:    %" PRIu32 " running, %" PRIu64 " so far\n", sum.threads,
            summary->threads);
    print_cpus(out, &profile->tally);
    print_modules(out, &profile->tally);
    fprintf(out, "table:      %" PRIu64 " of %" PRIu64 " buckets hold an indirect arc\n",
            sum.table.used, sum.table.room);
    fprintf(out, "pool:       %" PRIu64 " of %" PRIu64 " overflow entries taken\n", sum.pool.used,
            sum.pool.room);
    fprintf(out, "store:      %" PRIu64 " KiB in use by running programs\n", census->bytes / 1024);
}

bool print_status(const struct destination *destination, struct profile *profile, uint32_t pid,
                  struct failure *failure)
{
    struct census census = {pid, KEYED_TABLE(&profile->tally.zone, struct process_row, pid), 0};

    if (!visit_live_arenas(profile->path, profile->tally.directory, false, count_processes, &census,
                           failure))
        return false;
    print_totals(destination->stream, profile, &census);
    if (census.rows.count > 0)
        print_processes(destination, &census.rows);
    return true;
}
