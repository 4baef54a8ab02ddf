#include "source_file.h"

#include "lib/base/system.h"
#include "tool/util/inputs.h"
#include "tool/util/memory.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { TAB_WIDTH = 8, LARGEST_SOURCE = 1 << 30 };

static const char *expanded(struct zone *zone, const char *line, size_t length)
{
    size_t room = length + 1;

    for (size_t i = 0; i < length; i++)
        room += line[i] == '\t' ? TAB_WIDTH : 0;
    char *text = allocate_in(zone, room, 1);
    for (size_t i = 0, used = 0; i < length; i++) {
        bool is_tab = line[i] == '\t';
        size_t count = is_tab ? TAB_WIDTH - used % TAB_WIDTH : 1;
        memset(text + used, is_tab ? ' ' : line[i], count);
        used += count;
    }
    return text;
}

static void split_lines(struct table *lines, const char *text, size_t size)
{
    for (size_t start = 0; start < size;) {
        const char *end = memchr(text + start, '\n', size - start);
        size_t length = end ? (size_t)(end - text) - start : size - start;
        bool has_return = length > 0 && text[start + length - 1] == '\r';
        const char *line = expanded(lines->zone, text + start, length - has_return);
        add_record(lines, &line);
        start += length + 1;
    }
}

static bool try_path(struct source_file *source, const char *path)
{
    struct stat status;

    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > LARGEST_SOURCE)
        return false;
    size_t size = (size_t)status.st_size;
    char *text = malloc(size + 1);
    int fd = open_at(AT_FDCWD, path, O_RDONLY);
    bool is_read = text && fd >= 0 && read_exactly(fd, text, size, 0) == 0;
    if (is_read) {
        note_input(path);
        source->path = copy_in(source->lines.zone, path);
        source->changed = status.st_mtime;
        split_lines(&source->lines, text, size);
    }
    close_file(fd);
    free(text);
    return is_read;
}

bool source_file_read(struct source_file *source, const char *name, const char *chosen_directory,
                      struct zone *zone)
{
    char path[PATH_MAX];

    *source = (struct source_file){.lines = LIST(zone, const char *)};
    for (const char *tail = name; chosen_directory && *tail; tail = strchrnul(tail + 1, '/'))
        if (format_text(path, sizeof path, "%s/%s", chosen_directory, tail + (*tail == '/')) &&
            try_path(source, path))
            return true;
    return try_path(source, name);
}
