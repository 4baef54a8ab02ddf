#include "lib/base/hash.h"
#include "tool/util/memory.h"
#include "tool/util/numbers.h"
#include "wait_views.h"

#include <string.h>

static const struct {
    const char *waiter, *holder;
} words[WAIT_KINDS] = {
    [WAIT_OTHER] = {"in", "blocked in"},
    [WAIT_MUTEX] = {"for the mutex", "waiting for the mutex"},
    [WAIT_RWLOCK] = {"for the rwlock", "waiting for the rwlock"},
    [WAIT_CONDITION] = {"for the condition", "waiting for the condition"},
    [WAIT_JOIN] = {"to join", "joining"},
    [WAIT_SLEEP] = {"asleep", "asleep"},
    [WAIT_READ] = {"in a read from", "in a read from"},
    [WAIT_WRITE] = {"in a write to", "in a write to"},
    [WAIT_POLL] = {"polling", "polling"},
    [WAIT_CHILD] = {"for", "waiting for"},
    [WAIT_HIDDEN] = {"unseen, since", "unseen, since"},
    [WAIT_CPU] = {"for a CPU", "waiting for a CPU"},
    [WAIT_RUNNING] = {"running", "running"},
};

static const char *with_object(const char *start, const char *object)
{
    return object[0] ? format_string("%s %s", start, object) : start;
}

const char *wait_state_text(enum wait_kind kind, const char *object)
{
    return with_object(words[kind].holder, object);
}

const char *holder_state_text(struct cause cause)
{
    const char *state = wait_state_text(cause.holder_kind, cause.holder_object);
    return cause.is_estimate ? format_string("%s (a reader, by estimate)", state) : state;
}

static const char *node_text(const struct model *model, uint32_t node)
{
    const struct stack_node *at = &model->nodes[node];
    const char *name = short_name(model, function_of_node(model, node));

    return at->line ? format_string("%s at %s", name, line_name(at->path, at->line)) : name;
}

/* A stack of plain code is shown as it is. */
const char *wait_stack_text(const struct model *model, uint32_t node, size_t most)
{
    bool is_plain = own_node(model, node) == NO_INDEX;
    const char *text = "";

    if (function_of_node(model, node)->kind == KIND_UNSAMPLED)
        return text;
    for (; most > 0 && (node = is_plain ? node : own_node(model, node)) != NO_INDEX; most--) {
        text = format_string("%s%s%s", text, text[0] ? " < " : "", node_text(model, node));
        node = model->nodes[node].parent;
    }
    return text;
}

static const char *waiters_text(const struct wait *wait)
{
    const char *name = wait->thread_name ? wait->thread_name : "";

    if (wait->thread_count == 1)
        return name[0] ? format_string("the thread %s", name) : "one thread";
    if (!wait->thread_count)
        return "threads";
    return format_string("%zu %s%sthreads", wait->thread_count, name, name[0] ? " " : "");
}

/* The longest hold, with all those in which the same function did the same. */
static const char *holder_text(const struct waits *waits, const struct wait *wait)
{
    enum { MOST_COMPARED = 64 };
    const struct model *model = waits->model;
    const struct wait_site *holds = wait->holds.records;
    uint32_t taker = taking_node(waits, wait, holds);
    uint64_t nanoseconds = 0;

    for (size_t i = 0; i < min_of(wait->holds.count, MOST_COMPARED); i++) {
        uint32_t node = holds[i].node;
        while (taker != NO_INDEX && node != NO_INDEX &&
               model->nodes[node].function != model->nodes[taker].function)
            node = model->nodes[node].parent;
        if (node != NO_INDEX && holds[i].cause.holder_kind == holds->cause.holder_kind &&
            strcmp(holds[i].cause.holder_object, holds->cause.holder_object) == 0)
            nanoseconds += holds[i].amount.value;
    }
    return format_string("; for %.0f%% of that, %s held it, %s",
                         percent_of(min_of(nanoseconds, wait->amount.value), wait->amount.value),
                         taker == NO_INDEX ? "another thread" : node_text(model, taker),
                         holder_state_text(holds->cause));
}

const char *wait_answer(const struct waits *waits)
{
    const struct wait *wait = leading_wait(waits);

    if (!wait)
        return format_string(
            "No wait stands out: threads ran for %.2f s in %.2f s. 'arctally report' shows where.",
            in_seconds(waits->running_ns), in_seconds(waits->elapsed_ns));
    const struct wait_site *site = wait->sites.records;
    const char *ending = wait->holds.count ? holder_text(waits, wait)
                         : site && wait_stack_text(waits->model, site->node, 1)[0]
                             ? format_string(", %.0f%% of it in %s",
                                             percent_of(site->amount.value, wait->amount.value),
                                             wait_stack_text(waits->model, site->node, 1))
                             : "";
    return format_string("%s%s waited %.2f s %s%s.",
                         wait->kind == WAIT_POLL || wait->kind == WAIT_CONDITION
                             ? "No lock or transfer holds work up; "
                             : "",
                         waiters_text(wait), in_seconds(wait->amount.value),
                         with_object(words[wait->kind].waiter, wait->object), ending);
}

struct wait_change {
    uint64_t key;
    const struct wait *wait;
    uint64_t before_ns, after_ns;
};

static struct wait_change *change_for(struct table *changes, const struct wait *wait)
{
    struct wait_change *change = record_for_word(
        changes, hash_word(hash_string(wait->object), 2 * wait->kind + is_idle(wait)));

    change->wait = wait;
    return change;
}

/* Idle threads wait for as long as the run lasts, so their waits follow any other change. */
static bool is_greater_change(const struct wait_change *a, const struct wait_change *b)
{
    if (is_idle(a->wait) != is_idle(b->wait))
        return is_idle(b->wait);
    return distance_between(a->before_ns, a->after_ns) >
           distance_between(b->before_ns, b->after_ns);
}

const char *wait_change_answer(const struct waits *before, const struct waits *after)
{
    /* Less than this part of the longer run is no change to lead with. */
    enum { LEAST_PERCENT = 5 };
    struct table changes = KEYED_TABLE(model_zone(after->model), struct wait_change, wait);
    const struct wait_change *most = NULL;

    EACH (const struct wait, wait, &before->all)
        change_for(&changes, wait)->before_ns += wait->amount.value;
    EACH (const struct wait, wait, &after->all)
        change_for(&changes, wait)->after_ns += wait->amount.value;
    EACH (const struct wait_change, change, &changes)
        if (percent_of(distance_between(change->before_ns, change->after_ns),
                       max_of(before->elapsed_ns, after->elapsed_ns)) >= LEAST_PERCENT &&
            (!most || is_greater_change(change, most)))
            most = change;
    if (!most)
        return "No wait has changed much.";
    return format_string("Threads waited %.2f s %s, against %.2f s before.",
                         in_seconds(most->after_ns),
                         with_object(words[most->wait->kind].waiter, most->wait->object),
                         in_seconds(most->before_ns));
}
