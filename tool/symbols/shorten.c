#include "shorten.h"

#include "brackets.h"
#include "elision.h"
#include "lib/base/hash.h"
#include "lib/base/table.h"
#include "lib/base/text.h"
#include "tool/util/compare.h"
#include "tool/util/escape.h"
#include "tool/util/memory.h"
#include "tool/util/numbers.h"

#include <stdlib.h>
#include <string.h>

/* Each round keeps one more difference in the names that still look alike. */
enum { ROUNDS = 3, WIDEST_NUMBER = 8 };

struct entry {
    const char *name;
    char *text;   /* from malloc; NULL if the name fits */
    size_t start; /* of the qualified name, once it is known to need shortening */
    size_t kept[ROUNDS], kept_count;
    struct entry *twin; /* the entry that stands for all those with this name */
};

struct text_count {
    uint64_t hash;
    size_t count;
};

static const char *text_of(const struct entry *entry)
{
    return entry->text ? entry->text : entry->name;
}

static void shorten(struct entry *entry, size_t width, const char *number)
{
    static const char *const marks[] = {INLINED_MARK, PARTLY_INLINED_MARK};
    const char *mark = entry->name + strlen(entry->name);

    for (size_t i = 0; i < COUNT_OF(marks); i++)
        mark -= has_suffix(entry->name, marks[i]) ? strlen(marks[i]) : 0;
    char *body = checked(strndup(entry->name, (size_t)(mark - entry->name)));
    char *elided = elided_name(body, excess_over(width, strlen(number) + strlen(mark)), entry->kept,
                               entry->kept_count);
    free(entry->text);
    entry->text = format_string("%s%s%s", elided, number, mark);
    free(elided);
    free(body);
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = *(struct entry *const *)left, *b = *(struct entry *const *)right;
    return FIRST_ORDER(strcmp(text_of(a), text_of(b)),
                       strcmp(a->name + a->start, b->name + b->start), strcmp(a->name, b->name));
}

static size_t common_length(const char *a, const char *b)
{
    size_t length = 0;
    while (a[length] && a[length] == b[length])
        length++;
    return length;
}

/* The offset in `entry` at which it parts from `other`. The return type counts last. */
static size_t difference(const struct entry *entry, const struct entry *other)
{
    const char *name = entry->name + entry->start, *other_name = other->name + other->start;

    if (strcmp(name, other_name) == 0)
        return common_length(entry->name, other->name);
    return entry->start + common_length(name, other_name);
}

/* Among names that look alike, each keeps the place where it parts from the one most like it. */
static bool keep_differences(struct entry **entries, size_t count, size_t width)
{
    bool follows_alike = false, has_changed = false;

    qsort(entries, count, sizeof(struct entry *), compare_entries);
    for (size_t i = 0; i < count; i++) {
        struct entry *entry = entries[i];
        bool precedes_alike = i + 1 < count && strcmp(text_of(entry), text_of(entries[i + 1])) == 0;

        if (entry->text && (follows_alike || precedes_alike)) {
            size_t before = follows_alike ? difference(entry, entries[i - 1]) : 0;
            size_t after = precedes_alike ? difference(entry, entries[i + 1]) : 0;
            entry->kept[entry->kept_count++] = max_of(before, after);
            shorten(entry, width, "");
            has_changed = true;
        }
        follows_alike = precedes_alike;
    }
    return has_changed;
}

/* How often the text has been counted, this time included. */
static size_t count_text(struct table *counts, const char *text)
{
    uint64_t hash = hash_string(text);
    return ++((struct text_count *)record_for(counts, &hash))->count;
}

/* Names that would be cut to the same stem share a series of numbers, so few are tried in vain. */
static void number_the_alike(struct zone *scratch, struct entry *entries, size_t count,
                             size_t width)
{
    struct table taken = KEYED_TABLE(scratch, struct text_count, count), stems = taken;
    char number[32];

    for (size_t i = 0; i < count; i++)
        if (!entries[i].text && entries[i].twin == &entries[i])
            count_text(&taken, entries[i].name);
    for (struct entry *entry = entries; entry < entries + count; entry++)
        while (entry->text && count_text(&taken, entry->text) > 1) {
            entry->kept_count = 0;
            shorten(entry, excess_over(width, WIDEST_NUMBER), "");
            snprintf(number, sizeof number, " #%zu", count_text(&stems, entry->text) + 1);
            shorten(entry, width, number);
        }
}

/* Leaves one entry for each name in `distinct`, and returns their number. */
static size_t find_distinct(struct entry *entries, size_t count, struct entry **distinct)
{
    size_t found = 0;

    for (size_t i = 0; i < count; i++)
        distinct[i] = &entries[i];
    qsort(distinct, count, sizeof(struct entry *), compare_entries);
    for (size_t i = 0; i < count; i++) {
        struct entry *entry = distinct[i];
        if (!found || strcmp(entry->name, distinct[found - 1]->name) != 0)
            distinct[found++] = entry;
        entry->twin = distinct[found - 1];
    }
    return found;
}

const char **shortened_names(struct zone *zone, const char *const *names, size_t count,
                             size_t width)
{
    const char **results = allocate_in(zone, count, sizeof *results);
    bool all_fit = true;

    for (size_t i = 0; i < count; i++) {
        results[i] = names[i];
        all_fit = all_fit && printable_width(names[i]) <= width;
    }
    if (all_fit)
        return results;

    struct zone scratch = {0};
    struct entry *entries = allocate_in(&scratch, count, sizeof *entries);
    struct entry **distinct = allocate_in(&scratch, count, sizeof(struct entry *));

    for (size_t i = 0; i < count; i++)
        entries[i].name = names[i];
    size_t distinct_count = find_distinct(entries, count, distinct);
    for (size_t i = 0; i < distinct_count; i++)
        if (printable_width(distinct[i]->name) > width) {
            size_t *spans = bracket_spans(distinct[i]->name);
            distinct[i]->start = qualified_name_start(distinct[i]->name, spans);
            free(spans);
            shorten(distinct[i], width, "");
        }
    for (size_t round = 0; round < ROUNDS && keep_differences(distinct, distinct_count, width);)
        round++;
    number_the_alike(&scratch, entries, count, width);

    for (size_t i = 0; i < count; i++) {
        const char *text = entries[i].twin->text;
        if (text)
            results[i] = copy_in(zone, text);
    }
    for (size_t i = 0; i < count; i++)
        free(entries[i].text);
    zone_release(&scratch);
    return results;
}
