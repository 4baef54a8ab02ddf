#include "patterns.h"

#include "brackets.h"
#include "lib/base/text.h"
#include "lib/layout/forms.h"
#include "readable.h"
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

/* Leaves out each bracketed stretch of the outermost level that starts with `opening`, and the
   qualifiers after it. */
static void drop_groups(char *name, const char *opening)
{
    size_t *spans = bracket_spans(name);
    size_t kept = 0;

    for (size_t at = 0; name[at];) {
        size_t length = spans[at] + 1;
        if (spans[at] && has_prefix(name + at, opening)) {
            length += name[at] == '(' ? strcspn(name + at + length, ":") : 0;
            length += name[at] == '{' && has_prefix(name + at + length, "::") ? 2 : 0;
        } else {
            memmove(name + kept, name + at, length);
            kept += length;
        }
        at += length;
    }
    name[kept] = '\0';
    free(spans);
}

static void drop_leading_type(char *name)
{
    size_t *spans = bracket_spans(name);
    const char *start = name + qualified_name_start(name, spans);

    memmove(name, start, strlen(start) + 1);
    free(spans);
}

static void drop_all_parameters(char *name)
{
    drop_groups(name, "(");
}

static void drop_all_arguments(char *name)
{
    drop_groups(name, "<");
}

static void drop_lambdas(char *name)
{
    drop_groups(name, "{lambda");
}

/* Where the lambda starts that a name from readable_name ends in, or NULL. */
static const char *own_lambda(const char *name)
{
    if (!strstr(name, "{lambda"))
        return NULL;
    size_t *spans = bracket_spans(name);
    const char *lambda = NULL;

    for (size_t at = 0; name[at]; at += spans[at] + 1)
        if (name[at] == '{' || name[at] == ':')
            lambda = has_prefix(name + at, "{lambda") ? name + at : NULL;
    free(spans);
    return lambda;
}

static bool is_joined(const char *head, const char *tail, const char *wanted, comparison *compare)
{
    char *form = format_string("%s%s", head, tail);
    bool found = compare(form, wanted);

    free(form);
    return found;
}

/* "{lambda at a.cc:3}<int>" without its arguments, or " [OpenMP region at a.c:8]" without its
 * place.
 */
static char *shorter_tail(const char *tail)
{
    char *form = checked(strdup(tail));
    char *role = (char *)find_role(form);
    char *place = role ? strstr(role, " at ") : NULL;

    if (role && !place)
        place = strstr(role, " #");
    if (place)
        memcpy(place, "]", sizeof "]");
    drop_all_arguments(form);
    return form;
}

/* The tail is a lambda or a role. Every form has it, so that none is the enclosing function's. */
static bool has_form_with_tail(const char *name, const char *tail, const char *wanted,
                               comparison *compare)
{
    static void (*const steps[])(char *) = {drop_leading_type, drop_tags, drop_all_parameters,
                                            drop_all_arguments, drop_lambdas};
    char *head = checked(strndup(name, (size_t)(tail - name))), *shorter = shorter_tail(tail);
    bool is_lambda = *tail == '{';
    bool found = is_lambda && (compare(tail, wanted) || compare(shorter, wanted));

    /* A role's head keeps its lambda, or it would be taken for a role of the function around it. */
    for (size_t i = 0; !found && i < COUNT_OF(steps) - !is_lambda; i++) {
        steps[i](head);
        found = is_joined(head, tail, wanted, compare) || is_joined(head, shorter, wanted, compare);
    }
    free(shorter);
    free(head);
    return found;
}

static bool has_form(const char *name, const char *wanted, comparison *compare)
{
    bool found = compare(name, wanted);
    const char *tail = found ? NULL : own_lambda(name), *role = find_role(name);

    if (!found && !tail && role && role > name)
        tail = role - 1;
    if (tail && has_form_with_tail(name, tail, wanted, compare))
        return true;
    if (role)
        return found;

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
    const char *role = find_role(pattern);

    if (!role || (role > pattern && role[-1] == '\\'))
        return has_form(name, pattern, text_matches);
    char *escaped = format_string("%.*s\\%s", (int)(role - pattern), pattern, role);
    bool found = name_equals(name, pattern) || has_form(name, escaped, text_matches);
    free(escaped);
    return found;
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
