/* Appending to a snapshot log. */
#ifndef ARCTALLY_TOOL_LIVE_LOG_WRITER_H
#define ARCTALLY_TOOL_LIVE_LOG_WRITER_H

#include "changed_rows.h"
#include "tool/input/log_file.h"
#include "tool/input/profile.h"

/* What a writer has to know of the records so far. Starts zeroed but for the path, and can't move.
 */
struct log_writer {
    const char *path;
    struct zone zone;
    struct log_reader reader;
    struct table modules, descriptions;
    struct logged_rows rows;
    struct source_cache *found_sources, *logged_sources;
    uint64_t last_offset, last_checksum; /* of the last record that it read */
};

/* These are called in this order, under one exclusive lock on the log. */

/* Reads the records that are new since the last call. `fd` is open for reading and appending. */
bool log_writer_catch_up(struct log_writer *writer, int fd, struct failure *failure);
/* How the profile has to be opened for this log. */
struct profile_request log_writer_request(const struct log_writer *writer);
/* Appends a snapshot, after any names that the log lacks; or nothing at all. */
bool log_writer_append(struct log_writer *writer, struct profile *profile, uint64_t time_ns,
                       struct failure *failure);

#endif
