/* Creates directories. */
#ifndef ARCTALLY_LIB_BASE_FOLDERS_H
#define ARCTALLY_LIB_BASE_FOLDERS_H

#include <sys/types.h>

/* Creates `path` and any parents that it lacks. Returns 0 or a negative errno value. It is no error
   if the name exists, even as a file: the caller finds that out when it opens the directory. */
int make_folders(const char *path, mode_t mode);

#endif
