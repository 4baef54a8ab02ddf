#include "escape.h"

#include "lib/base/system.h"

#include <inttypes.h>
#include <stdbool.h>
#include <string.h>
#include <wchar.h>

uint32_t next_character(const char **text)
{
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)(*text)++;

    if (bytes[0] < 0x80)
        return bytes[0];
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return REPLACEMENT_CHARACTER;
    size_t more = bytes[0] < 0xe0 ? 1 : bytes[0] < 0xf0 ? 2 : 3;
    uint32_t character = bytes[0] & (0x3fU >> more);
    for (size_t i = 1; i <= more; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return REPLACEMENT_CHARACTER;
        character = character << 6 | (bytes[i] & 0x3f);
    }
    if (character < least[more] || character > 0x10ffff ||
        (character >= 0xd800 && character < 0xe000))
        return REPLACEMENT_CHARACTER;
    *text += more;
    return character;
}

static void write_character(FILE *out, uint32_t character)
{
    int more = character < 0x80 ? 0 : character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;

    putc_unlocked((int)(more ? (0xff80U >> more | character >> 6 * more) & 0xff : character), out);
    while (more-- > 0)
        putc_unlocked((int)(0x80 | (character >> 6 * more & 0x3f)), out);
}

static uint32_t next_printable(const char **text)
{
    uint32_t character = next_character(text);
    bool is_control = character < ' ' || (character >= 0x7f && character < 0xa0);
    bool changes_direction = (character >= 0x2028 && character <= 0x202e) ||
                             (character >= 0x2066 && character <= 0x2069);
    return is_control || changes_direction ? '?' : character;
}

static size_t width_of(uint32_t character)
{
    int width = character < 0x80 ? 1 : wcwidth((wchar_t)character);
    return width < 0 ? 1 : (size_t)width;
}

/* The length of the printable ASCII that the text starts with, which is mostly all of it. */
static size_t simple_length(const char *text)
{
    size_t length = 0;
    while (text[length] >= ' ' && text[length] <= '~')
        length++;
    return length;
}

void write_printable(FILE *out, const char *text)
{
    while (*text)
        write_character(out, next_printable(&text));
}

size_t printable_width(const char *text)
{
    size_t width = simple_length(text);
    for (text += width; *text;)
        width += width_of(next_printable(&text));
    return width;
}

size_t write_fitted(FILE *out, const char *text, size_t width)
{
    size_t length = simple_length(text);
    if (!text[length] && length <= width) {
        fwrite_unlocked(text, 1, length, out);
        return length;
    }

    const char *ending = printable_width(text) > width && width > 3 ? "..." : "";
    size_t used = strlen(ending);

    while (*text) {
        uint32_t character = next_printable(&text);
        if (used + width_of(character) > width)
            break;
        used += width_of(character);
        write_character(out, character);
    }
    fputs(ending, out);
    return used;
}

void write_json_string(FILE *out, const char *text)
{
    size_t simple = min_of(simple_length(text), strcspn(text, "\"\\<"));

    putc_unlocked('"', out);
    fwrite_unlocked(text, 1, simple, out);
    for (text += simple; *text;) {
        uint32_t character = next_character(&text);
        if (character == '"' || character == '\\')
            fprintf(out, "\\%c", (char)character);
        else if (character < ' ' || character == 0x7f || character == 0x2028 || character == 0x2029)
            fprintf(out, "\\u%04" PRIx32, character);
        else if (character == '<' && (*text == '/' || *text == '!'))
            fputs("\\u003c", out);
        else
            write_character(out, character);
    }
    putc_unlocked('"', out);
}

void write_csv_field(FILE *out, const char *text)
{
    /* A spreadsheet would run a field that starts like a formula. */
    bool is_formula = text[0] && strchr("=+-@\t\r", text[0]);
    bool needs_quotes = is_formula || strpbrk(text, ",\"\r\n");

    if (needs_quotes)
        fputs(is_formula ? "\"'" : "\"", out);
    while (*text) {
        uint32_t character = next_character(&text);
        if (character == '"')
            putc_unlocked('"', out);
        write_character(out, character);
    }
    if (needs_quotes)
        putc_unlocked('"', out);
}

void write_seconds(FILE *out, uint64_t nanoseconds)
{
    char text[32];

    if (nanoseconds == 0) {
        fwrite_unlocked("0.0", 1, strlen("0.0"), out);
        return;
    }
    int length = snprintf(text, sizeof text, "%" PRIu64 ".%09" PRIu64, nanoseconds / 1000000000,
                          nanoseconds % 1000000000);
    while (text[length - 1] == '0' && text[length - 2] != '.')
        length--;
    fwrite(text, 1, (size_t)length, out);
}

void write_count(FILE *out, uint64_t count)
{
    char digits[20];
    size_t length = 0;

    do
        digits[length++] = (char)('0' + count % 10);
    while (count /= 10);
    while (length > 0)
        putc_unlocked(digits[--length], out);
}
