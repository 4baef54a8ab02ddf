#include "spelling.h"

#include "brackets.h"
#include "lib/base/text.h"
#include "tool/util/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* What lies inside more brackets is copied as it is, so that no name can use up the stack. */
enum { DEEPEST = 64 };

struct speller {
    const char *name;
    const size_t *spans;
    char *end; /* of the new name so far, where there is always a null byte */
};

static void put(struct speller *speller, const char *text, size_t length)
{
    speller->end = mempcpy(speller->end, text, length);
    *speller->end = '\0';
}

static bool is_in_word(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_';
}

/* Writes the usual form of the words that start at `text`, if they have one. Returns the number of
   bytes that it has replaced. */
static size_t put_usual_words(struct speller *speller, const char *text)
{
    static const char *const forms[][2] = {
        {"std::__cxx11", "std"},
        {"long long unsigned int", "unsigned long long"},
        {"long unsigned int", "unsigned long"},
        {"short unsigned int", "unsigned short"},
        {"__int128 unsigned", "unsigned __int128"},
        {"long int", "long"},
        {"short int", "short"},
    };
    size_t digits = strspn(text, "0123456789"), number = digits + strspn(text + digits, "ul");

    if (digits && text[number] && strchr(",>", text[number])) {
        put(speller, text, digits);
        return number;
    }
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (has_prefix(text, forms[i][0]) && !is_in_word(text[strlen(forms[i][0])])) {
            put(speller, forms[i][1], strlen(forms[i][1]));
            return strlen(forms[i][0]);
        }
    return 0;
}

/* Whether `word` is one of the standard templates whose last arguments follow from the first. */
static bool has_defaults(const char *word)
{
    static const char *const endings[] = {"vector", "deque", "list", "set", "map", "unique_ptr"};
    bool found = has_prefix(word, "std::basic_");

    for (size_t i = 0; i < COUNT_OF(endings); i++)
        found |= has_prefix(word, "std::") && has_suffix(word, endings[i]);
    return found;
}

static bool is_default(const char *argument, const char *first, size_t first_length)
{
    const char *inner = argument + default_template_length(argument);

    if (inner > argument && strncmp(inner, first, first_length) == 0)
        return strcmp(inner + first_length + (inner[first_length] == ' '), ">") == 0;
    return has_prefix(argument, ", std::allocator<std::pair<");
}

/* Turns "std::basic_string<char>", which starts at `word`, into "std::string". Streams and wide
   characters have such typedefs too. */
static void use_typedef(struct speller *speller, char *word)
{
    if (!has_prefix(word, "std::basic_"))
        return;
    char *stem = word + strlen("std::basic_"), *list = strchr(stem, '<');
    bool is_wide = strcmp(list, "<wchar_t>") == 0;

    if (!is_wide && strcmp(list, "<char>") != 0)
        return;
    *list = '\0';
    if (!has_prefix(stem, "string") && !has_suffix(stem, "stream") && !has_suffix(stem, "buf") &&
        strcmp(stem, "ios") != 0) {
        *list = '<';
        return;
    }
    speller->end = word + strlen("std::");
    put(speller, "w", is_wide);
    memmove(speller->end, stem, (size_t)(list - stem) + 1);
    speller->end += list - stem;
}

static void put_list(struct speller *speller, char *word, size_t open, unsigned depth);

/* Writes one item of a list. DWARF has "const T", where the demangler has "T const". */
// NOLINTNEXTLINE(misc-no-recursion): DEEPEST bounds it
static void put_item(struct speller *speller, size_t at, size_t end, unsigned depth)
{
    const char *name = speller->name;
    bool owes_const = depth && at + strlen("const ") < end && has_prefix(name + at, "const ");
    char *word = speller->end; /* the start of the qualified name that is being written */

    for (at += owes_const ? strlen("const ") : 0; at < end;) {
        if (owes_const && (strchr("*&[", name[at]) || has_prefix(name + at, " (") ||
                           has_prefix(name + at, " ["))) {
            put(speller, " const", strlen(" const"));
            owes_const = false;
        }
        size_t length = at && is_in_word(name[at - 1]) ? 0 : put_usual_words(speller, name + at);
        if (!length && speller->spans[at] && depth < DEEPEST)
            put_list(speller, word, at, depth + 1);
        else if (!length)
            put(speller, name + at, speller->spans[at] + 1);
        if (!length && !is_in_word(name[at]) && name[at] != ':')
            word = speller->end;
        at += length ? length : speller->spans[at] + 1;
    }
    put(speller, " const", owes_const ? strlen(" const") : 0);
}

/* Writes the brackets that open at `open`, and what they hold. They follow `word`. */
// NOLINTNEXTLINE(misc-no-recursion): DEEPEST bounds it
static void put_list(struct speller *speller, char *word, size_t open, unsigned depth)
{
    const char *name = speller->name;
    const size_t close = open + speller->spans[open];
    const bool is_template = name[open] == '<', drops_defaults = is_template && has_defaults(word);

    put(speller, name + open, 1);
    char *first = speller->end, *first_end = NULL, *needed_end = first;
    for (size_t at = open + 1, end; at < close; at = end) {
        char *item = speller->end;
        size_t separator = has_prefix(name + at, ", ") ? 2 : name[at] == ',';
        put(speller, name + at, separator);
        for (end = at += separator; end < close && name[end] != ',';)
            end += speller->spans[end] + 1;
        put_item(speller, at, end - (is_template && end == close && name[end - 1] == ' '), depth);
        if (!drops_defaults || !first_end || !is_default(item, first, (size_t)(first_end - first)))
            needed_end = speller->end;
        first_end = first_end ? first_end : speller->end;
    }
    speller->end = needed_end;
    put(speller, " ", is_template && needed_end[-1] == '>');
    put(speller, name + close, 1);
    if (is_template)
        use_typedef(speller, word);
}

const char *with_usual_types(struct zone *zone, const char *name)
{
    if (!strchr(name, '<') && !strstr(name, "std::__cxx11"))
        return name;
    /* A name grows by at most a blank before each '>'. */
    char *text = allocate(2 * strlen(name) + 1, 1);
    size_t *spans = bracket_spans(name);

    put_item(&(struct speller){name, spans, text}, 0, strlen(name), 0);
    if (strcmp(text, name) != 0)
        name = copy_in(zone, text);
    free(spans);
    free(text);
    return name;
}
