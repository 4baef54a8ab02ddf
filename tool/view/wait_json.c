#include "tool/input/threads.h"
#include "tool/util/numbers.h"
#include "wait_views.h"

static void write_functions(struct json *json, const char *key, const struct table *functions,
                            const uint32_t *ids)
{
    json_line(json, "\n   ");
    json_array(json, key);
    EACH (const struct waiting_function, function, functions) {
        if (ids[function->function] == NO_INDEX)
            continue;
        json_object(json, NULL);
        json_count(json, "function", ids[function->function]);
        json_seconds(json, "seconds", function->nanoseconds);
        json_end(json);
    }
    json_end(json);
}

static void write_holds(struct json *json, const struct model *model, const struct table *holds)
{
    json_line(json, "\n   ");
    json_array(json, "holds");
    EACH (const struct wait_site, hold, holds) {
        json_object(json, NULL);
        json_text(json, "kind", wait_kind_name(hold->cause.holder_kind));
        json_text(json, "object", hold->cause.holder_object);
        json_seconds(json, "seconds", hold->amount.value);
        json_bool(json, "estimated", hold->cause.is_estimate);
        json_array(json, "stack");
        for (uint32_t at = hold->node; at != NO_INDEX; at = model->nodes[at].parent) {
            json_object(json, NULL);
            json_text(json, "name", function_of_node(model, at)->name);
            json_text(json, "file", model->nodes[at].path ? model->nodes[at].path : "");
            json_count(json, "line", model->nodes[at].line);
            json_end(json);
        }
        json_end(json);
        json_end(json);
    }
    json_end(json);
}

static void write_life(struct json *json, const struct tally *tally, const struct life *life)
{
    json_object(json, NULL);
    json_text(json, "name", thread_title(tally, life->thread, false));
    if (!is_several_threads(life->thread)) {
        json_count(json, "pid", life->thread->pid);
        json_count(json, "tid", life->thread->tid);
        json_text(json, "thread_name", life->thread->name);
    }
    json_seconds(json, "life_seconds", life->nanoseconds);
    json_object(json, "parts");
    json_seconds(json, "running", life->parts[WAIT_RUNNING]);
    for (enum wait_kind kind = 0; kind < WAIT_RUNNING; kind++)
        if (life->parts[kind])
            json_seconds(json, wait_kind_name(kind), life->parts[kind]);
    json_end(json);
    json_end(json);
}

void write_waits_json(struct json *json, const struct waits *waits, const uint32_t *ids)
{
    json_seconds(json, "elapsed_seconds", waits->elapsed_ns);
    if (waits->rounds)
        fprintf(json_value(json, "looks_per_second"), "%.1f",
                (double)waits->rounds / in_seconds(waits->elapsed_ns));
    json_section(json, "waits");
    EACH (const struct wait, wait, &waits->all) {
        json_object(json, NULL);
        json_text(json, "kind", wait_kind_name(wait->kind));
        json_text(json, "object", wait->object);
        json_seconds(json, "seconds", wait->amount.value);
        json_count(json, "samples", wait->amount.samples);
        json_bool(json, "idle", is_idle(wait));
        write_functions(json, "waiters", &wait->waiters, ids);
        write_functions(json, "holders", &wait->holders, ids);
        write_holds(json, waits->model, &wait->holds);
        json_end(json);
    }
    json_end(json);
    json_section(json, "threads");
    EACH (const struct life, life, &waits->lives)
        write_life(json, &waits->model->profile->tally, life);
    json_end(json);
}
