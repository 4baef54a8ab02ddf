#include "readable.h"

#include "brackets.h"
#include "lib/base/text.h"
#include "names.h"
#include "tool/util/memory.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The functions that GCC splits off another, by the suffix that it gives their symbols. */
static const struct role {
    const char *suffix, *title;
    bool is_numbered;
} roles[] = {
    {"._omp_fn.", "OpenMP region", true},
    {"._omp_cpyfn.", "OpenMP task copy", true},
    {".actor", "coroutine body", false},
    {".destroy", "coroutine destroy", false},
};
static const char thunk_title[] = "lambda thunk", digits[] = "0123456789";

const char *find_role(const char *text)
{
    for (const char *at = strchr(text, '['); at; at = strchr(at + 1, '[')) {
        if (has_prefix(at + 1, thunk_title))
            return at;
        for (size_t i = 0; i < COUNT_OF(roles); i++)
            if (has_prefix(at + 1, roles[i].title))
                return at;
    }
    return NULL;
}

/* gfortran writes __module_MOD_procedure, or __module.submodule_MOD_procedure, in lower case. */
static const char *fortran_name(struct zone *zone, const char *name)
{
    if (strcmp(name, "MAIN__") == 0)
        return "main program";
    const char *separator = has_prefix(name, "__") ? strstr(name + 2, "_MOD_") : NULL;
    if (!separator || !islower((unsigned char)name[2]))
        return name;

    const char *module = name + 2, *procedure = separator + strlen("_MOD_");
    if (!*procedure ||
        module + strspn(module, "abcdefghijklmnopqrstuvwxyz0123456789_$.") <= separator)
        return name;
    const char *dot = memchr(module, '.', (size_t)(separator - module));
    if (!dot)
        return format_in(zone, "%.*s::%s", (int)(separator - module), module, procedure);
    return format_in(zone, "%.*s::%.*s::%s", (int)(dot - module), module,
                     (int)(separator - dot - 1), dot + 1, procedure);
}

/* The parts of "{lambda(auto:1)#2}::operator()<int>(int) const", as offsets in the whole name. */
struct lambda {
    size_t number, number_end;       /* "#2" */
    size_t arguments, arguments_end; /* "<int>" */
    size_t end;
    bool is_thunk;
};

static size_t after_qualifiers(const char *name, size_t at)
{
    static const char *const qualifiers[] = {" const", " volatile", " &&", " &"};

    for (size_t i = 0; i < COUNT_OF(qualifiers); i++)
        if (has_prefix(name + at, qualifiers[i]))
            at += strlen(qualifiers[i]);
    return at;
}

static bool read_lambda(const char *name, const size_t *spans, size_t at, struct lambda *lambda)
{
    if (!spans[at] || !has_prefix(name + at, "{lambda"))
        return false;
    size_t close = at + spans[at], number = close;
    while (isdigit((unsigned char)name[number - 1]))
        number--;
    *lambda = (struct lambda){.number = name[number - 1] == '#' ? number - 1 : close,
                              .number_end = close,
                              .is_thunk = has_prefix(name + close, "}::_FUN")};
    if (!lambda->is_thunk && !has_prefix(name + close, "}::operator()"))
        return false;

    at = close + strlen(lambda->is_thunk ? "}::_FUN" : "}::operator()");
    while (spans[at] && name[at] == '[')
        at += spans[at] + 1;
    lambda->arguments = at;
    if (spans[at] && name[at] == '<')
        at += spans[at] + 1;
    lambda->arguments_end = at;
    if (spans[at] && name[at] == '(')
        at += spans[at] + 1;
    lambda->end = after_qualifiers(name, at);
    return !name[lambda->end] || name[lambda->end] == ':';
}

/* `place` belongs to the innermost lambda, so those around it keep their numbers. A name is left
   alone unless it is a lambda's own: one that only has a lambda as an argument is ordinary. */
static const char *lambda_name(struct zone *zone, const char *name, const char *place)
{
    size_t *spans = bracket_spans(name);
    struct text_stream text;
    FILE *out = text_begin(&text);
    struct lambda lambda;
    bool is_lambda = false;

    for (size_t at = qualified_name_start(name, spans); name[at];) {
        is_lambda = read_lambda(name, spans, at, &lambda);
        if (!is_lambda) {
            fwrite(name + at, 1, spans[at] + 1, out);
            at += spans[at] + 1;
            continue;
        }
        at = lambda.end;
        if (place && !name[at])
            fprintf(out, "{lambda at %s}", place);
        else
            fprintf(out, "{lambda%.*s}", (int)(lambda.number_end - lambda.number),
                    name + lambda.number);
        fwrite(name + lambda.arguments, 1, lambda.arguments_end - lambda.arguments, out);
        if (lambda.is_thunk)
            fprintf(out, " [%s]", thunk_title);
    }
    text_end(&text);
    if (is_lambda)
        name = copy_in(zone, text.bytes);
    free(text.bytes);
    free(spans);
    return name;
}

/* A coroutine's helpers take one parameter, a frame whose type is named after the coroutine's own
   symbol, as in "fetch(fetch(int)::_Z5fetchi.Frame*)". */
static const char *coroutine_of(struct zone *zone, const char *helper)
{
    static const char ending[] = ".Frame*)";

    if (!has_suffix(helper, ending))
        return helper;
    const char *end = helper + strlen(helper) - strlen(ending), *start = end;
    while (start > helper && start[-1] != ':' && start[-1] != '(')
        start--;
    return demangled(zone, copy_part_in(zone, start, (size_t)(end - start)));
}

/* The suffix ends a C symbol, and ends a demangled one as " [clone .suffix]". Returns the name of
   the function that it was split off, or NULL. */
static const char *parent_of(struct zone *zone, const char *name, const struct role *role,
                             const char **number)
{
    static const char clone[] = " [clone ";
    const char *suffix = strstr(name, role->suffix);

    if (!suffix || suffix == name)
        return NULL;
    size_t length = (size_t)(suffix - name);
    bool is_clone = length > strlen(clone) && has_prefix(suffix - strlen(clone), clone);
    const char *rest = suffix + strlen(role->suffix);
    size_t digit_count = strspn(rest, digits);

    if (role->is_numbered != (digit_count > 0) || (!role->is_numbered && !is_clone) ||
        strcmp(rest + digit_count, is_clone ? "]" : "") != 0)
        return NULL;
    *number = copy_part_in(zone, rest, digit_count);
    return copy_part_in(zone, name, is_clone ? length - strlen(clone) : length);
}

static const char *whole_function_name(struct zone *zone, const char *name, const char *place)
{
    return strstr(name, "{lambda") ? lambda_name(zone, name, place) : fortran_name(zone, name);
}

const char *readable_name(struct zone *zone, const char *name, const char *file, uint32_t line)
{
    if (!strpbrk(name, ".{"))
        return fortran_name(zone, name);

    const char *place =
        file[0] && line ? format_in(zone, "%s:%" PRIu32, base_name(file), line) : NULL;
    for (const struct role *role = roles; role < roles + COUNT_OF(roles); role++) {
        const char *number, *parent = parent_of(zone, name, role, &number);
        if (!parent)
            continue;
        if (!role->is_numbered)
            return format_in(zone, "%s [%s]",
                             whole_function_name(zone, coroutine_of(zone, parent), place),
                             role->title);
        /* A region inside a nested function follows that function's number, as in "inner.0". */
        parent = whole_function_name(zone, demangled(zone, parent), NULL);
        return format_in(zone, "%s [%s %s%s]", parent, role->title, place ? "at " : "#",
                         place ? place : number);
    }
    return whole_function_name(zone, name, place);
}
