/* Memory for the command. These functions end the program if there is none. */
#ifndef ARCTALLY_TOOL_UTIL_MEMORY_H
#define ARCTALLY_TOOL_UTIL_MEMORY_H

#include "lib/base/system.h"
#include "lib/base/zone.h"

#include <stdio.h>

/* Returns its argument, or ends the program if that is NULL. */
void *checked(void *allocation) __attribute__((returns_nonnull));

/* These return zeroed or filled memory from malloc, for the caller to free. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));
char *format_string(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
/* What write_fitted would write. */
char *printable_copy(const char *text, size_t width);

/* These do the same in a zone, and the memory is given back with it. */
void *allocate_in(struct zone *zone, size_t count, size_t size) __attribute__((returns_nonnull));
char *format_in(struct zone *zone, const char *format, ...)
    __attribute__((format(printf, 2, 3), returns_nonnull));

#endif
