#include "memory.h"

#include "escape.h"
#include "message.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void *checked(void *allocation)
{
    if (!allocation)
        die("out of memory");
    return allocation;
}

void *allocate(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

char *format_string(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text);
}

void *allocate_in(struct zone *zone, size_t count, size_t size)
{
    return checked(zone_take(zone, count, size));
}

char *format_in(struct zone *zone, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    char *copy = checked(length < 0 ? NULL : zone_copy_string(zone, text, (size_t)length));
    free(text);
    return copy;
}

char *printable_copy(const char *text, size_t width)
{
    char *copy = NULL;
    size_t size = 0;
    FILE *stream = checked(open_memstream(&copy, &size));

    write_fitted(stream, text, width);
    return checked(fclose(stream) == 0 ? copy : NULL);
}
