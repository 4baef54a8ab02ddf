#include "brackets.h"

#include "lib/base/text.h"
#include "lib/layout/forms.h"
#include "tool/util/memory.h"

#include <stdlib.h>

static size_t operator_length(const char *name, const char *at)
{
    static const char *const symbols[] = {"()", "[]", "<=>", "<<", ">>", "->", "<", ">"};

    if (*at != 'o' || !is_operator_at(name, at))
        return 0;
    for (size_t i = 0; i < COUNT_OF(symbols); i++)
        if (has_prefix(at + strlen("operator"), symbols[i]))
            return strlen("operator") + strlen(symbols[i]);
    return 0;
}

/* In "void (*f(int))(char)", the first parenthesis holds the function's name. */
static bool opens_declarator(const char *name, size_t at)
{
    return at > 0 && name[at - 1] == ' ' && name[at] == '(' &&
           (name[at + 1] == '*' || name[at + 1] == '&');
}

size_t *bracket_spans(const char *name)
{
    size_t length = strlen(name), depth = 0;
    size_t *spans = allocate(length + 1, sizeof *spans);
    size_t *open = allocate(length + 1, sizeof *open);

    for (size_t at = 0; at < length; at++) {
        char byte = name[at];
        size_t skipped = operator_length(name, name + at);

        if (skipped) {
            at += skipped - 1;
        } else if (byte == '<' || byte == '(' || byte == '[' || byte == '{') {
            if (depth || !opens_declarator(name, at))
                open[depth++] = at;
        } else if (byte == '>' || byte == ')' || byte == ']' || byte == '}') {
            /* A '<' that is still open inside other brackets was a comparison. */
            while (byte != '>' && depth && name[open[depth - 1]] == '<')
                depth--;
            if (depth && (byte != '>' || (name[open[depth - 1]] == '<' && name[at - 1] != '-'))) {
                depth--;
                spans[open[depth]] = at - open[depth];
            }
        }
    }
    free(open);
    return spans;
}

size_t qualified_name_start(const char *name, const size_t *spans)
{
    size_t start = 0;

    for (size_t at = 0; name[at]; at += spans[at] + 1) {
        bool opens_parameters =
            name[at] == '(' && at > 0 && name[at - 1] != ' ' && name[at - 1] != ':';
        if (opens_parameters || is_operator_at(name, name + at))
            return start;
        if (name[at] == ' ')
            start = at + 1;
    }
    return 0;
}

size_t default_template_length(const char *text)
{
    static const char scope[] = ", std::";
    static const char *const names[] = {"allocator<", "char_traits<", "default_delete<",
                                        "less<",      "equal_to<",    "hash<"};

    for (size_t i = 0; has_prefix(text, scope) && i < COUNT_OF(names); i++)
        if (has_prefix(text + strlen(scope), names[i]))
            return strlen(scope) + strlen(names[i]);
    return 0;
}
