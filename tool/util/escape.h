/* Names from a program are any bytes at all. These keep them text in each kind of output. */
#ifndef ARCTALLY_TOOL_UTIL_ESCAPE_H
#define ARCTALLY_TOOL_UTIL_ESCAPE_H

#include <stdint.h>
#include <stdio.h>

enum { REPLACEMENT_CHARACTER = 0xfffd };

/* Steps over one UTF-8 character, or over one bad byte, which gives REPLACEMENT_CHARACTER. */
uint32_t next_character(const char **text);

/* With '?' for whatever a terminal or a line-based reader would act on. */
void write_printable(FILE *out, const char *text);
/* The columns that write_printable takes. */
size_t printable_width(const char *text);
/* Cuts the text to `width` columns, ending in "..." if it had to. Returns the columns used. */
size_t write_fitted(FILE *out, const char *text, size_t width);

/* Each with its quotes, where it needs any. The JSON is also safe inside an HTML script. */
void write_json_string(FILE *out, const char *text);
void write_csv_field(FILE *out, const char *text);

/* Exactly, with no trailing zeros beyond the first. */
void write_seconds(FILE *out, uint64_t nanoseconds);

/* As fputs does, without measuring the text or taking a lock. */
#define WRITE_LITERAL(out, text) fwrite_unlocked("" text, 1, sizeof(text) - 1, out)

/* As "%" PRIu64 does, but fast enough for millions. */
void write_count(FILE *out, uint64_t count);

#endif
