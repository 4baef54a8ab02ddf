/* Keys may be added to this, and never changed. */
#include "diff_gate.h"
#include "json_fields.h"
#include "tool/util/escape.h"

static const char *const side_names[] = {[BEFORE] = "before", [AFTER] = "after"};

static void write_difference(FILE *out, const char *key, uint64_t before, uint64_t after,
                             void (*write)(FILE *, uint64_t))
{
    fprintf(out, ", \"%s\": %s", key, after < before ? "-" : "");
    write(out, distance_between(before, after));
}

static void write_change(FILE *out, const struct change *change)
{
    const struct figures *before = &change->figures[BEFORE];
    const struct figures *after = &change->figures[AFTER];

    fputs("\n  {\"name\": ", out);
    write_json_string(out, change->name);
    write_json_text(out, "module", change->module);
    write_json_text(out, "file", change->file);
    for (enum side side = BEFORE; side < SIDES; side++) {
        fprintf(out, ", \"%s\": %s", side_names[side], change->ran[side] ? "{" : "null");
        if (change->ran[side]) {
            write_json_figures(out, &change->figures[side]);
            fputc('}', out);
        }
    }
    if (has_call_counts(change))
        write_difference(out, "calls_change", before->calls, after->calls, write_count);
    else
        fputs(", \"calls_change\": null", out);
    write_difference(out, "self_seconds_change", before->self.nanoseconds, after->self.nanoseconds,
                     write_seconds);
    write_difference(out, "total_seconds_change", before->total.nanoseconds,
                     after->total.nanoseconds, write_seconds);
    fputc('}', out);
}

void write_diff_json(const struct destination *destination, const struct diff *diff)
{
    FILE *out = destination->stream;

    fputs("{\"schema\": 1", out);
    for (enum side side = BEFORE; side < SIDES; side++) {
        const struct model *model = diff->models[side];
        fprintf(out, ",\n \"%s\": {\"profile\": ", side_names[side]);
        write_json_string(out, model->profile->path);
        write_json_seconds(out, "cpu_seconds", model->cpu.nanoseconds);
        write_json_count(out, "calls", model->calls);
        write_json_warnings(out, model->profile);
        fputc('}', out);
    }
    if (diff->gate)
        gate_write_json(out, diff->gate);
    fputs(",\n \"functions\": [", out);
    for (size_t i = 0; i < diff->count; i++) {
        fputs(i ? "," : "", out);
        write_change(out, &diff->changes[i]);
    }
    fputs("]}\n", out);
}
