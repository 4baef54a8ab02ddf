/* Names from a program are any bytes at all. These keep them text in each kind of output. */
#ifndef ARCTALLY_TOOL_UTIL_ESCAPE_H
#define ARCTALLY_TOOL_UTIL_ESCAPE_H

#include <stdint.h>
#include <stdio.h>

enum { REPLACEMENT_CHARACTER = 0xfffd };

/* Steps over one UTF-8 character, or over one bad byte, which gives REPLACEMENT_CHARACTER. */
uint32_t next_character(const char **text);

/* Writes the text, with '?' in place of whatever a terminal or a line-based reader would act on. */
void write_printable(FILE *out, const char *text);
/* Returns the number of columns that write_printable would fill. */
size_t printable_width(const char *text);
/* Cuts the text to `width` columns, ending in "..." if it had to. Returns the columns used. */
size_t write_fitted(FILE *out, const char *text, size_t width);

/* These write a string with the quotes and escapes that their format needs. The JSON is also safe
 * inside an HTML script. */
void write_json_string(FILE *out, const char *text);
void write_csv_field(FILE *out, const char *text);

/* Writes the time in seconds, unrounded, with at least one decimal and no further trailing zeros.
 */
void write_seconds(FILE *out, uint64_t nanoseconds);

/* Writes the number in decimal. It is faster than fprintf, which matters for millions of rows. */
void write_count(FILE *out, uint64_t count);

#endif
