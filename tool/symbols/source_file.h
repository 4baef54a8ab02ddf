/* Finds and reads a source file that a profile names. */
#ifndef ARCTALLY_TOOL_SYMBOLS_SOURCE_FILE_H
#define ARCTALLY_TOOL_SYMBOLS_SOURCE_FILE_H

#include "lib/base/table.h"

#include <time.h>

struct source_file {
    const char *path;
    time_t changed;
    struct table lines; /* const char *, with tabs expanded and no line ends */
};

/* Tries each tail of `name` under `chosen_directory`, unless that is NULL, and then `name` as it
   is. The path and the lines are kept in `zone`. Returns false if no such file can be read. */
bool source_file_read(struct source_file *source, const char *name, const char *chosen_directory,
                      struct zone *zone);

#endif
