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
    checked(table_append(list, &word, 1));
}

void add_words(struct table *list, const char *const *words)
{
    for (; *words; words++)
        add_word(list, *words);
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
    char *text = NULL;
    size_t size = 0;
    FILE *out = checked(open_memstream(&text, &size));

    EACH (const char *, word, list)
        fprintf(out, "%s%s", table_index(list, word) ? separator : "", *word);
    fclose(out);
    return checked(text);
}
