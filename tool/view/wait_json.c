#include "json_fields.h"
#include "tool/input/threads.h"
#include "tool/util/escape.h"
#include "tool/util/numbers.h"
#include "wait_views.h"

#include <inttypes.h>

static void write_functions(FILE *out, const char *key, const struct table *functions,
                            const uint32_t *ids)
{
    const char *separator = "";

    fprintf(out, ",\n   \"%s\": [", key);
    EACH (const struct waiting_function, function, functions) {
        if (ids[function->function] == NO_INDEX)
            continue;
        fprintf(out, "%s{\"function\": %" PRIu32, separator, ids[function->function]);
        write_json_seconds(out, "seconds", function->nanoseconds);
        fputc('}', out);
        separator = ", ";
    }
    fputc(']', out);
}

static void write_holds(FILE *out, const struct model *model, const struct table *holds)
{
    fputs(",\n   \"holds\": [", out);
    EACH (const struct wait_site, hold, holds) {
        fprintf(out, "%s{\"kind\": \"%s\"", hold == holds->records ? "" : ", ",
                wait_kind_name(hold->cause.holder_kind));
        write_json_text(out, "object", hold->cause.holder_object);
        write_json_seconds(out, "seconds", hold->amount.value);
        fprintf(out, ", \"estimated\": %s, \"stack\": [",
                hold->cause.is_estimate ? "true" : "false");
        for (uint32_t at = hold->node; at != NO_INDEX; at = model->nodes[at].parent) {
            fputs(at == hold->node ? "{\"name\": " : ", {\"name\": ", out);
            write_json_string(out, model->functions[model->nodes[at].function].name);
            write_json_text(out, "file", model->nodes[at].path ? model->nodes[at].path : "");
            write_json_count(out, "line", model->nodes[at].line);
            fputc('}', out);
        }
        fputs("]}", out);
    }
    fputc(']', out);
}

static void write_life(FILE *out, const struct tally *tally, const struct life *life)
{
    fputs("{\"name\": ", out);
    write_json_string(out, thread_title(tally, life->thread, false));
    if (!is_several_threads(life->thread)) {
        write_json_count(out, "pid", life->thread->pid);
        write_json_count(out, "tid", life->thread->tid);
        write_json_text(out, "thread_name", life->thread->name);
    }
    write_json_seconds(out, "life_seconds", life->nanoseconds);
    fputs(", \"parts\": {\"running\": ", out);
    write_seconds(out, life->parts[WAIT_RUNNING]);
    for (enum wait_kind kind = 0; kind < WAIT_RUNNING; kind++)
        if (life->parts[kind])
            write_json_seconds(out, wait_kind_name(kind), life->parts[kind]);
    fputs("}}", out);
}

void write_waits_json(FILE *out, const struct waits *waits, const uint32_t *ids)
{
    write_json_seconds(out, "elapsed_seconds", waits->elapsed_ns);
    if (waits->rounds)
        fprintf(out, ", \"looks_per_second\": %.1f",
                (double)waits->rounds / in_seconds(waits->elapsed_ns));
    fputs(",\n \"waits\": [", out);
    EACH (const struct wait, wait, &waits->all) {
        fprintf(out, "%s\n  {\"kind\": \"%s\"", wait == waits->all.records ? "" : ",",
                wait_kind_name(wait->kind));
        write_json_text(out, "object", wait->object);
        write_json_seconds(out, "seconds", wait->amount.value);
        write_json_count(out, "samples", wait->amount.samples);
        fprintf(out, ", \"idle\": %s", is_idle(wait) ? "true" : "false");
        write_functions(out, "waiters", &wait->waiters, ids);
        write_functions(out, "holders", &wait->holders, ids);
        write_holds(out, waits->model, &wait->holds);
        fputc('}', out);
    }
    fputs("],\n \"threads\": [", out);
    EACH (const struct life, life, &waits->lives) {
        fputs(life == waits->lives.records ? "\n  " : ",\n  ", out);
        write_life(out, &waits->model->profile->tally, life);
    }
    fputc(']', out);
}
