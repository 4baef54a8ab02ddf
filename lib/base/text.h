/* Formatting without stdio. */
#ifndef ARCTALLY_LIB_BASE_TEXT_H
#define ARCTALLY_LIB_BASE_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LONGEST_BLAMED_PATH = 4096 };

/* Knows %s, %d, %u, %lu, %02x and %016lx. Returns false if the text did not fit. */
bool format_text(char *buffer, size_t size, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Why something failed, in words for the user. It is too large for the stack of the runtime. */
struct failure {
    char message[LONGEST_BLAMED_PATH + 768];
    int error;         /* an errno value, where a function says that it gives one */
    bool is_transient; /* another process was changing the profile; trying again should work */
};

/* Formats as format_text does. No argument may point into `failure`. Always returns false. */
bool fail(struct failure *failure, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Puts "FILE: " before the message. Always returns false. */
bool blame(struct failure *failure, const char *file);

/* Takes an errno value of either sign. */
const char *error_text(int error);

bool has_prefix(const char *text, const char *prefix);
bool has_suffix(const char *text, const char *suffix);
const char *base_name(const char *path);
/* Shifts the lower-case digits at the start of `text` into `value`, and returns their number. */
size_t read_hexadecimal(const char *text, uint64_t *value);

#endif
