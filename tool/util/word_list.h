/* Lists of texts, such as the words of a command. They last as long as the program. */
#ifndef ARCTALLY_TOOL_UTIL_WORD_LIST_H
#define ARCTALLY_TOOL_UTIL_WORD_LIST_H

#include "lib/base/table.h"

/* Returns an empty LIST of const char *. */
struct table word_list(void);
void add_word(struct table *list, const char *word);
void add_formatted(struct table *list, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
/* In these three, NULL stands for no words. */
void add_words(struct table *list, const char *const *words);
struct table list_of_words(const char *const *words);
/* Returns the words of one array, and then those of the other. */
const char *const *chain_words(const char *const *first, const char *const *second);
/* Returns the list's words as an array that ends with NULL. */
const char *const *all_words(const struct table *list);
bool has_word(const struct table *list, const char *word);
bool is_one_of(const char *word, const char *const *words);

/* The parts of `text` between any of `separators`, without the white space around them. Empty parts
   are left out. `text` may be NULL. */
struct table split_text(const char *text, const char *separators);
char *join_words(const struct table *list, const char *separator);

#endif
