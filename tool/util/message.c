#include "message.h"

#include "escape.h"
#include "progress.h"

#include <stdarg.h>
#include <stdlib.h>

static void print_message_list(const char *format, va_list arguments)
{
    char text[4096];
    vsnprintf(text, sizeof text, format, arguments);
    progress_end();
    fflush(stdout);
    fputs("arctally: ", stderr);
    write_printable(stderr, text);
    fputc('\n', stderr);
}

void print_message(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_message_list(format, arguments);
    va_end(arguments);
}

void die(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_message_list(format, arguments);
    va_end(arguments);
    exit(STATUS_FAILURE);
}
