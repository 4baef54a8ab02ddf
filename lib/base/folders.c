#include "folders.h"

#include "system.h"
#include "zone.h"

#include <string.h>

/* A parent that can't be made shows as an error on the whole path. */
static void make_parents(const char *path, mode_t mode)
{
    struct zone zone = {0};
    char *parent = zone_copy_string(&zone, path, strlen(path));

    for (char *slash = parent; slash && *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        SYSCALL(mkdirat, AT_FDCWD, parent, mode);
        *slash = '/';
    }
    zone_release(&zone);
}

int make_folders(const char *path, mode_t mode)
{
    long error = SYSCALL(mkdirat, AT_FDCWD, path, mode);

    if (error == -ENOENT) {
        make_parents(path, mode);
        error = SYSCALL(mkdirat, AT_FDCWD, path, mode);
    }
    return error == -EEXIST ? 0 : (int)error;
}
