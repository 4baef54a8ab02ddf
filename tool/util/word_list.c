#include "word_list.h"

#include "memory.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

struct table word_list(void)
{
    static struct zone zone;
    return LIST(&zone, const char *);
}

void add_word(struct table *list, const char *word)
{
    add_record(list, &word);
}

void add_formatted(struct table *list, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    add_word(list, format_listed(format, arguments));
    va_end(arguments);
}

void add_words(struct table *list, const char *const *words)
{
    for (; words && *words; words++)
        add_word(list, *words);
}

struct table list_of_words(const char *const *words)
{
    struct table list = word_list();
    add_words(&list, words);
    return list;
}

const char *const *chain_words(const char *const *first, const char *const *second)
{
    struct table list = list_of_words(first);
    add_words(&list, second);
    return all_words(&list);
}

const char *const *all_words(const struct table *list)
{
    const char **words = allocate(list->count + 1, sizeof *words);
    EACH (const char *, word, list)
        words[table_index(list, word)] = *word;
    return words;
}

bool has_word(const struct table *list, const char *word)
{
    EACH (const char *, member, list)
        if (strcmp(*member, word) == 0)
            return true;
    return false;
}

bool is_one_of(const char *word, const char *const *words)
{
    while (*words && strcmp(word, *words) != 0)
        words++;
    return *words != NULL;
}

struct table split_text(const char *text, const char *separators)
{
    struct table parts = word_list();
    char *rest = text ? checked(strdup(text)) : NULL;

    for (char *part; (part = strsep(&rest, separators));) {
        char *end = part + strlen(part);
        while (end > part && isspace((unsigned char)end[-1]))
            *--end = '\0';
        while (isspace((unsigned char)*part))
            part++;
        if (*part)
            add_word(&parts, part);
    }
    return parts;
}

char *join_words(const struct table *list, const char *separator)
{
    struct text_stream text;
    FILE *out = text_begin(&text);

    EACH (const char *, word, list)
        fprintf(out, "%s%s", table_index(list, word) ? separator : "", *word);
    return text_end(&text);
}
