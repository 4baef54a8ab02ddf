#include "origins.h"

#include "tool/util/memory.h"

struct origin_reader origins_read(const struct model *model, struct zone *scratch)
{
    struct call_graph *graph = &model->profile->graph;
    const struct tally *tally = graph->tally;
    struct origin_reader reader = {
        .ledger = ledger_read(&tally->ledger, scratch),
        .calls = LIST(scratch, struct received_calls),
        .model = model,
        .entry_functions = allocate_in(scratch, tally->entries.count, sizeof(uint32_t)),
        .outside_calls = allocate_in(scratch, model->function_count, sizeof(uint64_t)),
        .remainders = allocate_in(scratch, model->function_count, sizeof(int64_t)),
    };

    EACH (const struct total_entry, entry, &tally->entries)
        reader.entry_functions[table_index(&tally->entries, entry)] =
            call_graph_function(graph, entry->function);
    EACH (const struct call, call, &graph->calls)
        if (!call->site)
            reader.outside_calls[call->callee] += call->count;
    return reader;
}

static void add_calls(struct origin_reader *reader, uint32_t function, uint64_t calls)
{
    if (function != NO_INDEX && calls && shows_calls_to(reader->model, function))
        add_record(&reader->calls, &(struct received_calls){function, calls});
}

/* The function whose entries, less its incoming arcs, this share bears on; or NO_INDEX. */
static uint32_t entered_function(const struct origin_reader *reader, const struct share *share)
{
    if (share->kind == ROW_ENTRY)
        return reader->entry_functions[share->row];
    return share->kind == ROW_ARC ? reader->model->profile->graph.arc_uses[share->row].entered
                                  : NO_INDEX;
}

/* A coroutine can make a call in one thread's name and enter in another's. So a thread's remainder
   may be too large, and it gets no more than the function has left. */
static void add_outside_calls(struct origin_reader *reader, uint32_t function)
{
    int64_t remainder = reader->remainders[function];
    uint64_t calls =
        remainder > 0 ? min_of((uint64_t)remainder, reader->outside_calls[function]) : 0;

    add_calls(reader, function, calls);
    reader->outside_calls[function] -= calls;
    reader->remainders[function] = 0;
}

bool origins_next(struct origin_reader *reader)
{
    reader->calls.count = 0;
    bool has_next = ledger_next(&reader->ledger);
    if (reader->calls.zone->exhausted)
        checked(NULL);

    EACH (const struct share, share, &reader->ledger.shares) {
        uint32_t function = entered_function(reader, share);
        if (share->kind == ROW_ARC)
            add_calls(reader, reader->model->profile->graph.arc_uses[share->row].callee,
                      share->count);
        if (function != NO_INDEX)
            reader->remainders[function] =
                (int64_t)((uint64_t)reader->remainders[function] +
                          (share->kind == ROW_ENTRY ? share->count : -share->count));
    }
    EACH (const struct share, share, &reader->ledger.shares)
        if (entered_function(reader, share) != NO_INDEX)
            add_outside_calls(reader, entered_function(reader, share));
    return has_next;
}
