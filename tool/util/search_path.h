/* Lists of directories, such as PATH. */
#ifndef ARCTALLY_TOOL_UTIL_SEARCH_PATH_H
#define ARCTALLY_TOOL_UTIL_SEARCH_PATH_H

/* Returns the list's directories, as an array that ends with NULL. `list` may be NULL. */
char **split_search_path(const char *list);

/* The file that PATH's absolute directories give for `name`, or NULL. */
char *program_on_path(const char *name);

#endif
