/* Paths and other words, as they go to and come from a shell. */
#ifndef ARCTALLY_TOOL_UTIL_WORDS_H
#define ARCTALLY_TOOL_UTIL_WORDS_H

/* Returns the path without the slash that a shell's completion puts after a directory's name. */
const char *without_trailing_slashes(const char *path);

/* Returns a copy with a backslash before each of the `specials`. */
char *escaped(const char *text, const char *specials);
/* Returns the text as one word of a shell's command, in quotes if it needs them. */
const char *quoted_for_shell(const char *text);

/* Returns the directories of a list such as PATH, as an array that ends with NULL. `list` may be
 * NULL. */
char **split_search_path(const char *list);

/* The file that PATH's absolute directories give for `name`, or NULL. */
char *program_on_path(const char *name);

#endif
