#include "text.h"

#include <stdint.h>
#include <string.h>

enum { NUMBER_ROOM = 24 };

static char *number_text(char digits[NUMBER_ROOM], uint64_t value, unsigned base, unsigned width)
{
    char *first = &digits[NUMBER_ROOM - 1];
    *first = '\0';
    for (unsigned written = 0; value || written < width || written == 0; written++, value /= base)
        *--first = "0123456789abcdef"[value % base];
    return first;
}

static const char *signed_text(char digits[NUMBER_ROOM], int64_t value)
{
    char *first = number_text(digits, (uint64_t)(value < 0 ? -value : value), 10, 0);
    if (value < 0)
        *--first = '-';
    return first;
}

static bool format_list(char *buffer, size_t size, const char *format, va_list arguments)
{
    size_t length = 0;

    for (; *format; format++) {
        char digits[NUMBER_ROOM] = {*format};
        const char *piece = digits;
        if (*format == '%') {
            unsigned width = 0;
            while (*++format >= '0' && *format <= '9')
                width = 10 * width + (unsigned)(*format - '0');
            if (*format == 's')
                piece = va_arg(arguments, const char *);
            else if (*format == 'd')
                piece = signed_text(digits, va_arg(arguments, int));
            else if (*format == 'l')
                piece = number_text(digits, va_arg(arguments, unsigned long),
                                    *++format == 'x' ? 16 : 10, width);
            else
                piece = number_text(digits, va_arg(arguments, unsigned), *format == 'x' ? 16 : 10,
                                    width);
        }
        for (; *piece; piece++, length++)
            if (length < size)
                buffer[length] = *piece;
    }
    buffer[length < size ? length : size - 1] = '\0';
    return length < size;
}

bool format_text(char *buffer, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    bool fits = format_list(buffer, size, format, arguments);
    va_end(arguments);
    return fits;
}

bool fail(struct failure *failure, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    format_list(failure->message, sizeof failure->message, format, arguments);
    va_end(arguments);
    failure->is_transient = false;
    return false;
}

bool blame(struct failure *failure, const char *file)
{
    char *message = failure->message;
    size_t room = sizeof failure->message;
    size_t length = strlen(file);

    if (length > LONGEST_BLAMED_PATH) {
        file += length - LONGEST_BLAMED_PATH;
        length = LONGEST_BLAMED_PATH;
    }
    memmove(message + length + 2, message, room - length - 2);
    message[room - 1] = '\0';
    memcpy(message, file, length);
    message[length] = ':';
    message[length + 1] = ' ';
    return false;
}

const char *error_text(int error)
{
    /* Unlike strerror, this neither translates nor allocates. */
    const char *text = strerrordesc_np(error < 0 ? -error : error);
    return text ? text : "Unknown error";
}

bool has_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool has_suffix(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

size_t read_hexadecimal(const char *text, uint64_t *value)
{
    static const char digits[] = "0123456789abcdef";
    size_t length = 0;
    for (const char *digit = NULL; text[length] && (digit = strchr(digits, text[length])); length++)
        *value = *value << 4 | (uint64_t)(digit - digits);
    return length;
}
