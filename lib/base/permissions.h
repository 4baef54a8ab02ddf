/* Gives a file or directory the owner, group, mode and ACLs of the one that it replaces, and never
   lets anybody read it who could not read that one. What can't be copied is left to the owner. */
#ifndef ARCTALLY_LIB_BASE_PERMISSIONS_H
#define ARCTALLY_LIB_BASE_PERMISSIONS_H

#include <stdbool.h>
#include <sys/stat.h>

/* Creates `name`, to take the place of the regular file `old_name`, whose status is `old`. Both are
   relative to `directory`. Returns it open for reading and writing, or an error. */
int create_file_like(int directory, const char *name, const char *old_name, const struct stat *old);

/* Creates `path`, to take the place of the open directory `old`, and returns it open, or an error.
   Its owner can always write to it. `is_alike` tells whether all was copied, and may be NULL. */
int create_directory_like(const char *path, int old, bool *is_alike);

/* This is for a file that was made elsewhere. It does nothing unless `old_path` is a regular one.
 */
void copy_permissions(int fd, const char *old_path);

/* Makes sure that the directory `fd` lets nobody in whom `model` keeps out, if need be by closing
   it to all but its owner. Returns false if that can't be done. */
bool keep_as_private_as(int fd, int model);

#endif
