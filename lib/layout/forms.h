/* The shorter forms of a demangled name, by which reports and filters alike find a function. */
#ifndef ARCTALLY_LIB_LAYOUT_FORMS_H
#define ARCTALLY_LIB_LAYOUT_FORMS_H

#include <stdbool.h>
#include <string.h>

/* Past "operator", brackets and spaces are part of the name. */
static inline bool is_operator_at(const char *name, const char *at)
{
    return (at == name || at[-1] == ':' || at[-1] == ' ') && strncmp(at, "operator", 8) == 0 &&
           at[8] && strchr(" <>()[]=!+-*/%&|^~,\"", at[8]);
}

static inline void drop_return_type(char *name)
{
    const char *start = name;
    int depth = 0;

    for (const char *at = name; *at && (depth || !is_operator_at(name, at)); at++) {
        depth += (strchr("<({[", *at) != NULL) - (strchr(">)}]", *at) != NULL);
        if (*at == ' ' && depth == 0 && strncmp(at, " const", 6) != 0 && at[1] != '&' &&
            strncmp(at, " volatile", 9) != 0)
            start = at + 1;
    }
    memmove(name, start, strlen(start) + 1);
}

/* Removes each stretch from `start` through the next `end`. */
static inline void drop_each(char *name, const char *start, const char *end)
{
    char *kept = name;
    const char *rest = name;

    for (const char *at, *last; (at = strstr(rest, start)) && (last = strstr(at, end));) {
        memmove(kept, rest, (size_t)(at - rest));
        kept += at - rest;
        rest = last + strlen(end);
    }
    memmove(kept, rest, strlen(rest) + 1);
}

static inline void drop_tags(char *name)
{
    drop_each(name, "[abi:", "]");
    drop_each(name, "(anonymous namespace)::", "::");
}

static inline void drop_parameters(char *name)
{
    char *close = strrchr(name, ')');
    int depth = 0;

    if (!close || strchr(close, ':'))
        return;
    for (char *at = close; at > name; at--) {
        depth += (*at == ')') - (*at == '(');
        if (depth == 0) {
            *at = '\0';
            return;
        }
    }
}

static inline void drop_template_arguments(char *name)
{
    char *kept = name;
    const char *at = name;

    for (int depth = 0; *at && (depth || !is_operator_at(name, at)); at++) {
        char character = *at;
        depth += character == '<';
        if (depth == 0)
            *kept++ = character;
        depth -= character == '>' && depth > 0;
    }
    memmove(kept, at, strlen(at) + 1);
}

/* Each works in place, on what the one before has left. */
static void (*const shortenings[])(char *) = {drop_return_type, drop_tags, drop_parameters,
                                              drop_template_arguments};

#endif
