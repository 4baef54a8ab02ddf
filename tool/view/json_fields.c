#include "json_fields.h"

#include "tool/util/escape.h"

static void write_key(FILE *out, const char *key)
{
    WRITE_LITERAL(out, ", \"");
    fputs_unlocked(key, out);
    WRITE_LITERAL(out, "\": ");
}

void write_json_text(FILE *out, const char *key, const char *text)
{
    write_key(out, key);
    write_json_string(out, text);
}

void write_json_count(FILE *out, const char *key, uint64_t count)
{
    write_key(out, key);
    write_count(out, count);
}

void write_json_seconds(FILE *out, const char *key, uint64_t nanoseconds)
{
    write_key(out, key);
    write_seconds(out, nanoseconds);
}

void write_json_texts(FILE *out, const char *key, const struct table *texts)
{
    write_key(out, key);
    fputc('[', out);
    EACH (const char *const, text, texts) {
        fputs(text == texts->records ? "" : ", ", out);
        write_json_string(out, *text);
    }
    fputc(']', out);
}

void write_json_warnings(FILE *out, const struct profile *profile)
{
    write_json_texts(out, "warnings", &profile->warnings);
}

void write_json_calls(FILE *out, const struct figures *figures)
{
    WRITE_LITERAL(out, "\"calls\": ");
    if (figures->has_calls)
        write_count(out, figures->calls);
    else
        WRITE_LITERAL(out, "null");
}

void write_json_figures(FILE *out, const struct figures *figures)
{
    write_json_calls(out, figures);
    write_json_seconds(out, "self_seconds", figures->self.nanoseconds);
    write_json_seconds(out, "total_seconds", figures->total.nanoseconds);
    write_json_count(out, "self_samples", figures->self.samples);
    write_json_count(out, "total_samples", figures->total.samples);
}
