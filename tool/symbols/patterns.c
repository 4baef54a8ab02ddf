#include "patterns.h"

#include "lib/layout/forms.h"
#include "tool/util/memory.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_COMPARED = 128 };

typedef bool comparison(const char *text, const char *wanted);

static bool is_equal(const char *text, const char *wanted)
{
    return strcmp(text, wanted) == 0;
}

bool text_matches(const char *text, const char *pattern)
{
    return is_equal(text, pattern) || fnmatch(pattern, text, 0) == 0;
}

static bool has_form(const char *name, const char *wanted, comparison *compare)
{
    bool found = compare(name, wanted);
    char *form = !found && strchr(name, '(') ? checked(strdup(name)) : NULL;

    for (size_t i = 0; form && !found && i < COUNT_OF(shortenings); i++) {
        shortenings[i](form);
        found = compare(form, wanted);
    }
    free(form);
    return found;
}

bool name_matches(const char *name, const char *pattern)
{
    return has_form(name, pattern, text_matches);
}

bool name_equals(const char *name, const char *wanted)
{
    return has_form(name, wanted, is_equal);
}

static size_t edit_distance(const char *a, const char *b)
{
    size_t row[LONGEST_COMPARED + 1];
    size_t length = strnlen(b, LONGEST_COMPARED);

    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; a[i] && i < LONGEST_COMPARED; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (a[i] != b[j - 1]);
            diagonal = row[j];
            row[j] = min_of(replaced, min_of(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

char *shortest_form(const char *name)
{
    char *form = checked(strdup(name));
    for (size_t i = 0; strchr(name, '(') && i < COUNT_OF(shortenings); i++)
        shortenings[i](form);
    return form;
}

size_t nearness(const char *name, const char *wanted)
{
    char *form = shortest_form(name);
    const char *colon = strrchr(form, ':');
    size_t distance = edit_distance(form, wanted);

    if (colon)
        distance = min_of(distance, edit_distance(colon + 1, wanted));
    if (distance > 1 + strlen(wanted) / 4 && !strcasestr(form, wanted))
        distance = SIZE_MAX;
    free(form);
    return distance;
}
