#include "output.h"

#include "lib/layout/format.h"
#include "permissions.h"
#include "system.h"
#include "text.h"

#include <stdio.h>
#include <string.h>

void temporary_name(char name[TEMPORARY_NAME_SIZE])
{
    format_text(name, TEMPORARY_NAME_SIZE, TEMPORARY_PREFIX "%016lx", unique_id());
}

int create_temporary(int directory, char name[TEMPORARY_NAME_SIZE])
{
    temporary_name(name);
    return open_at(directory, name, O_RDWR | O_CREAT | O_EXCL);
}

void output_begin(struct output *output, struct zone *zone, int directory, const char *name)
{
    size_t folder_length = (size_t)(base_name(name) - name);
    struct stat old;
    bool replaces = status_at(directory, name, &old) == 0;

    *output = (struct output){
        .directory = directory,
        .fd = -1,
        .name = name,
        .temporary = zone_take(zone, folder_length + TEMPORARY_NAME_SIZE, 1),
        .buffer = zone_take(zone, OUTPUT_BUFFER_SIZE, 1),
        .limit = file_size_limit(),
    };
    if (!output->temporary || !output->buffer) {
        output->error = -ENOMEM;
    } else if (replaces && !S_ISREG(old.st_mode)) {
        output->error = -EEXIST;
    } else {
        memcpy(output->temporary, name, folder_length);
        temporary_name(output->temporary + folder_length);
        output->fd = replaces ? create_file_like(directory, output->temporary, name, &old)
                              : open_at(directory, output->temporary, O_RDWR | O_CREAT | O_EXCL);
        output->error = output->fd < 0 ? output->fd : 0;
    }
}

void output_fail(struct output *output, int error)
{
    if (!output->error)
        output->error = error;
}

static void write_through(struct output *output, const char *data, size_t size)
{
    if (output->offset + size > output->limit)
        output_fail(output, -EFBIG);
    while (!output->error && size > 0) {
        long written = SYSCALL(pwrite64, output->fd, data, size, output->offset);
        if (written > 0) {
            data += written;
            size -= (size_t)written;
            output->offset += (uint64_t)written;
        } else if (written != -EINTR) {
            output->error = written ? (int)written : -EIO;
        }
    }
}

static void flush(struct output *output)
{
    write_through(output, output->buffer, output->buffered);
    output->buffered = 0;
}

void output_write(struct output *output, const void *data, size_t size)
{
    if (output->buffered + size > OUTPUT_BUFFER_SIZE)
        flush(output);
    if (output->error || size == 0)
        return;
    if (size > OUTPUT_BUFFER_SIZE) {
        write_through(output, data, size);
    } else {
        memcpy(output->buffer + output->buffered, data, size);
        output->buffered += size;
    }
}

void output_skip_to(struct output *output, uint64_t offset)
{
    if (output->error || offset <= output->offset + output->buffered)
        return;
    if (offset - output->offset <= OUTPUT_BUFFER_SIZE) {
        memset(output->buffer + output->buffered, 0, offset - output->offset - output->buffered);
        output->buffered = offset - output->offset;
    } else {
        flush(output);
        output->offset = offset - 1;
        output_write(output, "", 1);
    }
}

int output_finish(struct output *output)
{
    flush(output);
    if (output->fd < 0)
        return output->error;

    int closed = (int)SYSCALL(close, output->fd);
    int error = output->error ? output->error : closed;
    int directory = output->directory;
    /* Renaming over a file makes ext4 write the new one out at once, which takes longer than a
       short program runs. Swapping the two is as atomic. */
    if (!error && SYSCALL(renameat2, directory, output->temporary, directory, output->name,
                          RENAME_EXCHANGE) != 0) {
        error = (int)SYSCALL(renameat, directory, output->temporary, directory, output->name);
        if (!error)
            return 0;
    }
    SYSCALL(unlinkat, directory, output->temporary, 0);
    return error;
}
