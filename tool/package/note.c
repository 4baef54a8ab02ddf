#include "note.h"

#include "tool/util/escape.h"
#include "tool/util/memory.h"
#include "tool/util/word_list.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Each line of a note is a field's name, a blank and a value. A list has a line for each member. */
static const struct field {
    const char *name;
    enum { NUMBER, TEXT, TEXTS } type;
    size_t offset;
} fields[] = {
    {"result", NUMBER, offsetof(struct outcome, result)},
    {"reason", TEXT, offsetof(struct outcome, reason)},
    {"fault", TEXT, offsetof(struct outcome, fault)},
    {"version", TEXT, offsetof(struct outcome, version)},
    {"compared_with", TEXT, offsetof(struct outcome, compared_with)},
    {"binaries", NUMBER, offsetof(struct outcome, binaries)},
    {"instrumented", NUMBER, offsetof(struct outcome, instrumented)},
    {"cpu_ms", NUMBER, offsetof(struct outcome, cpu_ms)},
    {"package", TEXTS, offsetof(struct outcome, packages)},
    {"loss", TEXTS, offsetof(struct outcome, losses)},
    {"difference", TEXTS, offsetof(struct outcome, differences)},
    {"remark", TEXTS, offsetof(struct outcome, remarks)},
};

static void write_line(FILE *out, const char *name, const char *value)
{
    if (!value)
        return;
    fprintf(out, "%s ", name);
    write_printable(out, value);
    fputc('\n', out);
}

char *note_text(const struct outcome *outcome, uint64_t key)
{
    struct text_stream text;
    FILE *out = text_begin(&text);

    for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++) {
        const void *member = (const char *)outcome + field->offset;
        if (field->type == NUMBER)
            fprintf(out, "%s %" PRIu64 "\n", field->name, *(const uint64_t *)member);
        else if (field->type == TEXT)
            write_line(out, field->name, *(const char *const *)member);
        else
            EACH (const char *, value, (const struct table *)member)
                write_line(out, field->name, *value);
    }
    fprintf(out, "key %" PRIu64 "\n", key);
    return text_end(&text);
}

static void read_line(struct outcome *outcome, const char *name, const char *value)
{
    for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++) {
        void *member = (char *)outcome + field->offset;
        if (strcmp(field->name, name) != 0)
            continue;
        if (field->type == NUMBER)
            *(uint64_t *)member = strtoull(value, NULL, 10);
        else if (field->type == TEXT)
            *(const char **)member = value;
        else
            add_word(member, value);
    }
}

bool read_note(char *text, uint64_t key, struct outcome *outcome)
{
    if (!text || !has_suffix(text, format_string("\nkey %" PRIu64 "\n", key)))
        return false;
    *outcome = empty_outcome();
    for (char *value; (value = strsep(&text, "\n"));) {
        const char *name = strsep(&value, " ");
        if (value)
            read_line(outcome, name, value);
    }
    return outcome->result < RESULTS;
}
