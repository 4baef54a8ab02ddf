/* For the loader and the plugin alike: see lib/layout/build.h. */
#ifndef ARCTALLY_PLUGIN_BUILD_NOTE_H
#define ARCTALLY_PLUGIN_BUILD_NOTE_H

#include "lib/layout/build.h"

#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Returns false unless this compiler runs under `arctally build`. */
static inline bool leave_note(const char *name)
{
    const char *notes = getenv(BUILD_NOTES_VARIABLE);
    char path[PATH_MAX];

    if (notes && snprintf(path, sizeof path, "%s/%s", notes, name) < (int)sizeof path) {
        int file = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
        if (file >= 0)
            close(file);
    }
    return notes != NULL;
}

#endif
