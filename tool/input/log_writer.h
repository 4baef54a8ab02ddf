/* Appending to a snapshot log. */
#ifndef ARCTALLY_TOOL_INPUT_LOG_WRITER_H
#define ARCTALLY_TOOL_INPUT_LOG_WRITER_H

#include "log_file.h"
#include "profile.h"

/* What a writer has to know of the records so far. Starts zeroed but for the path, and can't move.
 */
struct log_writer {
    const char *path;
    struct zone zone;
    struct log_reader reader;
    struct table modules, functions;
    uint64_t last_offset, last_checksum; /* of the last record that it read */
};

/* Both need an exclusive lock on the log, and end the program on a failure. */

/* Reads the records that are new since the last call. `fd` is open for reading and appending. */
void log_writer_catch_up(struct log_writer *writer, int fd);
/* Appends a snapshot, after any names that the log lacks; or nothing at all. Its memory is not
   given back. */
void log_writer_append(const struct log_writer *writer, struct profile *profile, uint64_t time_ns);

#endif
