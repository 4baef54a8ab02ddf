#include "waits.h"

#include "lib/base/hash.h"
#include "lock_takers.h"
#include "tool/input/threads.h"
#include "tool/symbols/names.h"
#include "tool/util/compare.h"
#include "tool/util/memory.h"
#include "tool/util/numbers.h"

#include <stdlib.h>

/* A thread that spends this much of its life in one wait has little else to do. */
enum { IDLE_PERCENT = 95 };
/* A wait matters if it takes this share of the elapsed time. */
enum { LEAST_PERCENT = 10 };

/* The higher, the surer it is that the thread has no work. 0 is for a wait that holds work up. */
static const unsigned idleness_always[WAIT_KINDS] = {
    [WAIT_POLL] = 1, [WAIT_CONDITION] = 2, [WAIT_CHILD] = 3, [WAIT_JOIN] = 4};
static const unsigned idleness_if_sole[WAIT_KINDS] = {
    [WAIT_READ] = 1, [WAIT_SLEEP] = 1, [WAIT_OTHER] = 1, [WAIT_HIDDEN] = 1};

struct finder {
    struct waits *waits;
    const struct model *model;
    const bool *is_selected;
    uint32_t *wait_of_frame; /* + 1 */
    uint64_t *idle_in_frame;
    bool parts_idle;
};

const char *wait_kind_name(enum wait_kind kind)
{
    static const char *const names[WAIT_KINDS] = {"other", "mutex", "rwlock", "condition", "join",
                                                  "sleep", "read",  "write",  "poll",      "child",
                                                  "other", "cpu",   "running"};
    return names[kind];
}

uint32_t own_node(const struct model *model, uint32_t node)
{
    for (; node != NO_INDEX; node = model->nodes[node].parent) {
        const struct function *function = function_of_node(model, node);
        if (function->is_instrumented && !function->is_std && !is_std_header(function->path))
            break;
    }
    return node;
}

static bool is_lock(enum wait_kind kind)
{
    return kind == WAIT_MUTEX || kind == WAIT_RWLOCK;
}

static unsigned lock_effect(const struct waits *waits, uint32_t node)
{
    return waits->lock_effects[waits->model->nodes[node].function];
}

static uint32_t own_caller(const struct model *model, uint32_t node)
{
    return own_node(model, model->nodes[node].parent);
}

/* For a stack that waits for a lock. If nobody has been seen to release one, as in a deadlock, all
   its functions look like wrappers, and then the innermost is taken. */
static uint32_t past_wrappers(const struct waits *waits, uint32_t node)
{
    uint32_t innermost = own_node(waits->model, node), at = innermost;

    while (at != NO_INDEX && lock_effect(waits, at) == TAKES_LOCK)
        at = own_caller(waits->model, at);
    return at == NO_INDEX ? innermost : at;
}

uint32_t waiting_node(const struct waits *waits, enum wait_kind kind, uint32_t node)
{
    return is_lock(kind) && waits->lock_effects ? past_wrappers(waits, node)
                                                : own_node(waits->model, node);
}

bool takes_locks(const struct waits *waits, const struct wait *wait, uint32_t node)
{
    const struct stack_node *nodes = waits->model->nodes;

    if (lock_effect(waits, node) == (TAKES_LOCK | GIVES_LOCK))
        return true;
    EACH (const struct wait_site, site, &wait->sites)
        if (nodes[site->node].function == nodes[node].function)
            return true;
    return false;
}

/* A holder that waits for a second lock is likelier to have taken the first one further out. */
uint32_t taking_node(const struct waits *waits, const struct wait *wait,
                     const struct wait_site *hold)
{
    bool awaits_lock = is_lock(hold->cause.holder_kind);
    uint32_t innermost =
        awaits_lock ? past_wrappers(waits, hold->node) : own_node(waits->model, hold->node);
    uint32_t unbalanced = NO_INDEX;

    for (uint32_t at = innermost; at != NO_INDEX; at = own_caller(waits->model, at)) {
        if (awaits_lock && at == innermost)
            continue;
        if (takes_locks(waits, wait, at))
            return at;
        if (unbalanced == NO_INDEX && lock_effect(waits, at) == TAKES_LOCK)
            unbalanced = at;
    }
    return unbalanced == NO_INDEX ? innermost : unbalanced;
}

static struct wait *wait_for(struct waits *waits, struct cause cause, bool is_apart)
{
    struct zone *zone = waits->all.zone;
    struct wait *wait = record_for(
        &waits->all, &(uint64_t){hash_word(hash_string(cause.object), 2 * cause.kind + is_apart)});

    if (wait->object)
        return wait;
    wait->kind = cause.kind;
    wait->object = cause.object;
    wait->waiters = wait->holders = KEYED_TABLE(zone, struct waiting_function, nanoseconds);
    wait->sites = wait->holds = KEYED_TABLE(zone, struct wait_site, node);
    return wait;
}

static bool has_selected(const struct finder *finder, uint32_t node)
{
    const struct stack_node *nodes = finder->model->nodes;

    while (node != NO_INDEX && !finder->is_selected[nodes[node].function])
        node = nodes[node].parent;
    return node != NO_INDEX;
}

static void add_stack(struct wait *wait, struct waits *waits, uint32_t node, struct cause cause,
                      struct amount amount)
{
    const struct model *model = waits->model;
    uint64_t key =
        hash_word(hash_string(cause.holder_object), 2 * cause.holder_kind + cause.is_estimate);

    if (!waits->lock_effects && (is_lock(cause.kind) || cause.is_holder))
        waits->lock_effects = find_lock_effects(model);
    uint32_t own = cause.is_holder ? own_node(model, node) : waiting_node(waits, cause.kind, node);
    uint32_t shown = cause.is_holder || own == NO_INDEX ? node : own;

    for (uint32_t at = node; at != NO_INDEX; at = model->nodes[at].parent) {
        struct waiting_function *function =
            record_for(cause.is_holder ? &wait->holders : &wait->waiters,
                       &(uint64_t){model->nodes[at].function});
        function->nanoseconds += function->last_frame == node + 1 ? 0 : amount.value;
        function->last_frame = node + 1;
        if (own == NO_INDEX)
            key = hash_word(key, model->nodes[at].function);
    }
    for (; own != NO_INDEX; own = cause.is_holder ? own_caller(model, own) : NO_INDEX)
        key = hash_word(hash_word(key, model->nodes[own].function), model->nodes[own].line);

    struct wait_site *site = record_for(cause.is_holder ? &wait->holds : &wait->sites, &key);
    if (amount.value >= site->node_ns) {
        site->node = shown;
        site->node_ns = amount.value;
    }
    site->cause = cause;
    add_amount(&site->amount, amount);
}

/* A runnable thread's stack can't be seen, so that time is shared out like the CPU time. */
static void add_runnable_stacks(const struct finder *finder, struct wait *wait, struct cause cause)
{
    const struct model *model = finder->model;

    for (uint32_t i = 0; i < model->node_count; i++) {
        struct amount time = model->nodes[i].figures.of[SELF_TIME];
        if (time.value && has_selected(finder, i))
            add_stack(wait, finder->waits, i, cause,
                      (struct amount){in_proportion(wait->amount.value, time.value,
                                                    model->whole.of[SELF_TIME].value),
                                      time.samples});
    }
}

static void add_frame(const struct finder *finder, uint32_t node)
{
    const struct model *model = finder->model;
    uint32_t row = model->nodes[node].frame;
    const struct total_frame *frame = tally_frame(&model->profile->tally, row);
    struct cause cause = tally_cause(&model->profile->tally, frame->cause);
    struct amount amount = {frame->nanoseconds, frame->samples};

    if (frame->use != FRAME_OF_WAIT || !amount.value)
        return;
    if (cause.kind == WAIT_RUNNING) {
        finder->waits->running_ns += amount.value;
    } else if (cause.is_holder) {
        add_stack(wait_for(finder->waits, cause, false), finder->waits, node, cause, amount);
    } else if (cause.kind == WAIT_CPU || has_selected(finder, node)) {
        struct wait *wait =
            wait_for(finder->waits, cause,
                     finder->parts_idle && finder->idle_in_frame[row] > amount.value / 2);
        wait->idle_ns += finder->idle_in_frame[row];
        add_amount(&wait->amount, amount);
        finder->wait_of_frame[row] = table_index(&finder->waits->all, wait) + 1;
        if (cause.kind == WAIT_CPU)
            add_runnable_stacks(finder, wait, cause);
        else
            add_stack(wait, finder->waits, node, cause, amount);
    }
}

/* A thread that was in a wait. */
struct stay {
    uint32_t life, wait;
    uint64_t nanoseconds;
};

/* The cause in which a thread has spent nearly all its life, if that can be a sign of idleness. */
static uint64_t sole_cause(const struct tally *tally, const struct table *shares)
{
    uint64_t life = 0, longest = 0, id = 0, sum = 0;

    EACH (const struct share, share, shares) {
        const struct total_frame *frame = frame_of_share(tally, share);
        if (!frame || frame->use != FRAME_OF_WAIT || tally_cause(tally, frame->cause).is_holder)
            continue;
        life += share->count;
        id = share->count > longest ? frame->cause : id;
        longest = max_of(longest, share->count);
    }
    EACH (const struct share, share, shares)
        if (share->kind == ROW_FRAME && tally_frame(tally, share->row)->cause == id)
            sum += share->count;
    return id && idleness_if_sole[tally_cause(tally, id).kind] &&
                   percent_of(sum, life) >= IDLE_PERCENT
               ? id
               : 0;
}

static void find_idle_time(const struct finder *finder)
{
    const struct tally *tally = &finder->model->profile->tally;
    struct zone scratch = {0};

    for (struct ledger_reader reader = ledger_read(&tally->ledger, &scratch);
         ledger_next(&reader);) {
        uint64_t id = sole_cause(tally, &reader.shares);
        EACH (const struct share, share, &reader.shares)
            if (id && share->kind == ROW_FRAME && tally_frame(tally, share->row)->cause == id)
                finder->idle_in_frame[share->row] += share->count;
    }
    zone_release(&scratch);
}

static void add_share(const struct finder *finder, struct table *stays,
                      const struct total_thread *thread, const struct share *share)
{
    const struct tally *tally = &finder->model->profile->tally;
    const struct total_frame *frame = tally_frame(tally, share->row);
    struct cause cause = tally_cause(tally, frame->cause);

    if (frame->use != FRAME_OF_WAIT || cause.is_holder || !share->count)
        return;
    struct life *life =
        record_for(&finder->waits->lives,
                   (uint64_t[]){thread->arena, (uint64_t)thread->lane << 32 | thread->executable});
    life->thread = thread;
    life->nanoseconds += share->count;
    life->parts[cause.kind == WAIT_HIDDEN ? WAIT_OTHER : cause.kind] += share->count;
    if (finder->wait_of_frame[share->row])
        ((struct stay *)record_for(stays, (uint32_t[]){table_index(&finder->waits->lives, life),
                                                       finder->wait_of_frame[share->row] - 1}))
            ->nanoseconds += share->count;
}

static void add_stay(struct waits *waits, const struct stay *stay)
{
    const struct life *life = table_at(&waits->lives, stay->life);
    struct wait *wait = table_at(&waits->all, stay->wait);
    int length = (int)strlen(life->thread->name);

    while (length && strchr("0123456789-_/:# ", life->thread->name[length - 1]))
        length--;
    const char *name = format_in(waits->all.zone, "%.*s", length, life->thread->name);
    wait->thread_name = !wait->thread_name || strcmp(wait->thread_name, name) == 0 ? name : "";
    wait->work_ns = max_of(wait->work_ns, in_proportion(life->parts[WAIT_RUNNING],
                                                        stay->nanoseconds, life->nanoseconds));
    wait->thread_count += !is_several_threads(life->thread);
}

static void add_lives(const struct finder *finder)
{
    const struct tally *tally = &finder->model->profile->tally;
    struct zone scratch = {0};
    struct table stays = KEYED_TABLE(&scratch, struct stay, nanoseconds);

    for (struct ledger_reader reader = ledger_read(&tally->ledger, &scratch); ledger_next(&reader);)
        EACH (const struct share, share, &reader.shares)
            if (share->kind == ROW_FRAME)
                add_share(finder, &stays, table_at(&tally->threads, reader.thread), share);
    EACH (const struct stay, stay, &stays)
        add_stay(finder->waits, stay);
    zone_release(&scratch);
}

static unsigned idleness(const struct wait *wait)
{
    return idleness_always[wait->kind] +
           (wait->idle_ns > wait->amount.value / 2 ? idleness_if_sole[wait->kind] : 0);
}

bool is_idle_kind(enum wait_kind kind)
{
    return idleness_always[kind] > 0;
}

bool is_idle(const struct wait *wait)
{
    return idleness(wait) > 0;
}

/* Idle threads explain nothing while others are busy. */
const struct wait *leading_wait(const struct waits *waits)
{
    EACH (const struct wait, wait, &waits->all)
        if (percent_of(wait->amount.value, waits->elapsed_ns) >= LEAST_PERCENT)
            return is_idle(wait) && waits->running_ns > waits->elapsed_ns / 2 ? NULL : wait;
    EACH (const struct wait, wait, &waits->all)
        if (wait->amount.value > waits->running_ns)
            return wait;
    return NULL;
}

bool is_held_up(const struct waits *waits)
{
    EACH (const struct wait, wait, &waits->all)
        if (!is_idle(wait) && wait->kind != WAIT_CPU &&
            percent_of(wait->amount.value, waits->elapsed_ns) >= LEAST_PERCENT)
            return true;
    return false;
}

static int compare_waits(const void *left, const void *right)
{
    const struct wait *a = left;
    const struct wait *b = right;

    return FIRST_ORDER(compare_ascending(idleness(a), idleness(b)),
                       is_idle(a) ? compare_descending(a->work_ns, b->work_ns) : 0,
                       compare_descending(a->amount.value, b->amount.value),
                       compare_ascending(a->key, b->key));
}

static int compare_functions(const void *left, const void *right)
{
    const struct waiting_function *a = left;
    const struct waiting_function *b = right;

    return FIRST_ORDER(compare_descending(a->nanoseconds, b->nanoseconds),
                       compare_ascending(a->function, b->function));
}

static int compare_sites(const void *left, const void *right)
{
    const struct wait_site *a = left;
    const struct wait_site *b = right;

    return FIRST_ORDER(compare_descending(a->amount.value, b->amount.value),
                       compare_ascending(a->node, b->node));
}

/* Makes the frames name their waits by their places in `sorted`. */
static void renumber_frames(const struct finder *finder, const struct table *sorted)
{
    const struct table *all = &finder->waits->all;
    uint32_t *numbers = allocate(all->count + 1, sizeof *numbers);

    EACH (const struct wait, wait, sorted)
        numbers[table_index(all, table_find(all, &wait->key)) + 1] = table_index(sorted, wait) + 1;
    for (size_t row = 0; row < finder->model->profile->tally.frames.count; row++)
        finder->wait_of_frame[row] = numbers[finder->wait_of_frame[row]];
    finder->waits->wait_of_frame = finder->wait_of_frame;
    free(numbers);
}

const struct waits *find_waits(const struct model *model, const bool *is_selected, bool parts_idle)
{
    struct zone *zone = model_zone(model);
    struct waits *waits = allocate_in(zone, 1, sizeof *waits);
    struct finder finder = {waits,
                            model,
                            is_selected,
                            allocate_in(zone, model->profile->tally.frames.count, sizeof(uint32_t)),
                            allocate_in(zone, model->profile->tally.frames.count, sizeof(uint64_t)),
                            parts_idle};
    struct table met = LIST(zone, struct wait);

    *waits = (struct waits){model, KEYED_TABLE(zone, struct wait, kind),
                            .lives = KEYED_TABLE(zone, struct life, thread),
                            .elapsed_ns = tally_measure(&model->profile->tally, MEASURE_ELAPSED_NS),
                            .rounds = tally_measure(&model->profile->tally, MEASURE_LOOKS)};
    find_idle_time(&finder);
    for (size_t row = 0; row < model->profile->tally.frames.count; row++)
        add_frame(&finder, model->node_of_frame[row]);
    add_lives(&finder);
    EACH (const struct life, life,
          &waits->lives) /* a filter can leave out the thread that has it */
        if (!waits->rounds)
            waits->elapsed_ns = max_of(waits->elapsed_ns, life->nanoseconds);
    EACH (const struct wait, wait, &waits->all) {
        sort_records(&wait->waiters, compare_functions);
        sort_records(&wait->holders, compare_functions);
        sort_records(&wait->sites, compare_sites);
        sort_records(&wait->holds, compare_sites);
        if (wait->amount.value)
            add_record(&met, wait);
    }
    sort_records(&met, compare_waits);
    renumber_frames(&finder, &met);
    waits->all = met;
    return waits;
}
