/* Memory for the command. These functions end the program if there is none. */
#ifndef ARCTALLY_TOOL_UTIL_MEMORY_H
#define ARCTALLY_TOOL_UTIL_MEMORY_H

#include "lib/base/system.h"
#include "lib/base/zone.h"

#include <stdio.h>

/* Returns its argument, unless that is NULL. */
void *checked(void *allocation) __attribute__((returns_nonnull));

/* From malloc, and zeroed. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));
char *format_string(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* The same, to be given back with the zone. */
void *allocate_in(struct zone *zone, size_t count, size_t size) __attribute__((returns_nonnull));
char *format_in(struct zone *zone, const char *format, ...)
    __attribute__((format(printf, 2, 3), returns_nonnull));

#endif
