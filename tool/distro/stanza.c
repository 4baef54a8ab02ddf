#include "stanza.h"

#include "tool/util/memory.h"

#include <string.h>
#include <strings.h>

const char *const relation_fields[] = {"Pre-Depends", "Depends",  "Recommends",
                                       "Suggests",    "Provides", "Breaks",
                                       "Conflicts",   "Replaces", NULL};

static const char *next_line(const char *line)
{
    line += strcspn(line, "\n");
    return line + (*line != '\0');
}

static bool is_blank(const char *line)
{
    return strchr("\n", line[strspn(line, " \t")]) != NULL;
}

struct table split_stanzas(const char *text)
{
    struct table stanzas = word_list();

    for (const char *end = text; text && *text; end = text = next_line(end)) {
        while (!is_blank(end))
            end = next_line(end);
        if (end > text)
            add_word(&stanzas, checked(strndup(text, (size_t)(end - text))));
    }
    return stanzas;
}

/* The start of the field's line, or the end of the stanza. */
static const char *field_start(const char *stanza, const char *name)
{
    size_t length = strlen(name);

    while (*stanza && (strncasecmp(stanza, name, length) != 0 || stanza[length] != ':'))
        stanza = next_line(stanza);
    return stanza;
}

static const char *field_end(const char *start)
{
    const char *end = next_line(start);

    while (*end == ' ' || *end == '\t')
        end = next_line(end);
    return end;
}

const char *stanza_field(const char *stanza, const char *name)
{
    const char *start = field_start(stanza, name);
    if (!*start)
        return "";
    start += strlen(name) + 1;
    struct table lines =
        split_text(format_string("%.*s", (int)(field_end(start) - start), start), "\n");
    return join_words(&lines, " ");
}

const char *with_field(const char *stanza, const char *name, const char *value)
{
    const char *start = field_start(stanza, name);
    const char *line_end = start > stanza && start[-1] != '\n' ? "\n" : "";

    return format_string("%.*s%s%s: %s\n%s", (int)(start - stanza), stanza, line_end, name, value,
                         field_end(start));
}

const char *source_name_in(const char *stanza)
{
    const char *source = stanza_field(stanza, "Source");

    return source[0] ? read_relation(source).name : stanza_field(stanza, "Package");
}

const char *source_version_in(const char *stanza)
{
    const char *version = read_relation(stanza_field(stanza, "Source")).version;

    return version[0] ? version : stanza_field(stanza, "Version");
}

static const char *take(const char **text, size_t length)
{
    const char *part = format_string("%.*s", (int)length, *text);

    *text += length;
    *text += strspn(*text, " (");
    return part;
}

struct relation read_relation(const char *text)
{
    struct relation relation;

    relation.name = take(&text, strcspn(text, " (:"));
    relation.qualifier = take(&text, *text == ':' ? strcspn(text, " (") : 0);
    relation.comparison = take(&text, strspn(text, "<=>"));
    relation.version = take(&text, strcspn(text, " )"));
    return relation;
}

const char *changed_relations(const char *value, void (*change)(struct relation *, void *),
                              void *context)
{
    struct table groups = split_text(value, ",");

    EACH (const char *, group, &groups) {
        struct table choices = split_text(*group, "|");
        EACH (const char *, choice, &choices) {
            struct relation relation = read_relation(*choice);
            change(&relation, context);
            *choice =
                format_string(relation.version[0] ? "%s%s (%s %s)" : "%s%s%s%s", relation.name,
                              relation.qualifier, relation.comparison, relation.version);
        }
        *group = join_words(&choices, " | ");
    }
    return join_words(&groups, ", ");
}
