#include "maps.h"

#include "system.h"
#include "text.h"

#include <limits.h>
#include <string.h>

enum { BUFFER_SIZE = 4 * PATH_MAX };

size_t length_without_deleted(const char *path)
{
    return strlen(path) - (has_suffix(path, " (deleted)") ? strlen(" (deleted)") : 0);
}

static const char *next_field(const char *field)
{
    while (*field && *field != ' ')
        field++;
    while (*field == ' ')
        field++;
    return field;
}

/* A line is "START-END rwxp OFFSET MAJOR:MINOR INODE PATH". */
static struct mapped_range parse_line(const char *line)
{
    struct mapped_range range = {0};

    line += read_hexadecimal(line, &range.start);
    if (*line == '-')
        read_hexadecimal(line + 1, &range.end);
    line = next_field(line);
    range.is_writable = has_prefix(line, "rw");
    range.is_executable = line[0] && line[1] && line[2] == 'x';
    range.is_shared = line[0] && line[1] && line[2] && line[3] == 's';
    read_hexadecimal(line = next_field(line), &range.offset);
    for (line = next_field(next_field(line)); *line >= '0' && *line <= '9'; line++)
        range.inode = 10 * range.inode + (uint64_t)(*line - '0');
    range.label = next_field(line);
    range.path = *range.label == '/' ? range.label : "";
    return range;
}

static int visit_lines(int fd, char *buffer, bool (*visit)(const struct mapped_range *, void *),
                       void *data)
{
    for (size_t held = 0, total = 0;;) {
        long got = SYSCALL(pread64, fd, buffer + held, BUFFER_SIZE - 1 - held, total);
        if (got <= 0)
            return got == 0 && total == 0 ? -ENODATA : (int)got;
        total += (size_t)got;
        buffer[held + (size_t)got] = '\0';

        char *line = buffer;
        for (char *end = NULL; (end = strchr(line, '\n')); line = end + 1) {
            *end = '\0';
            struct mapped_range range = parse_line(line);
            if (visit(&range, data))
                return 1;
        }
        held = strlen(line) % (BUFFER_SIZE - 1);
        memmove(buffer, line, held);
    }
}

int maps_visit(const char *process, bool (*visit)(const struct mapped_range *range, void *data),
               void *data)
{
    char path[32];

    format_text(path, sizeof path, "/proc/%s/maps", process);
    int fd = open_at(AT_FDCWD, path, O_RDONLY);
    char *buffer = fd >= 0 ? map_memory(BUFFER_SIZE) : NULL;
    int result = fd < 0 ? fd : buffer ? visit_lines(fd, buffer, visit, data) : -ENOMEM;
    if (buffer)
        unmap(buffer, BUFFER_SIZE);
    close_file(fd);
    return result;
}
