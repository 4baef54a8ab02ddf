/* Files, for the steps of a rebuild. Messages name the file. */
#ifndef ARCTALLY_TOOL_PACKAGE_FILES_H
#define ARCTALLY_TOOL_PACKAGE_FILES_H

#include "job.h"
#include "lib/base/text.h"
#include "tool/util/word_list.h"

#include <stdio.h>
#include <sys/types.h>

/* The paths under `folder` that match `pattern`, sorted. Only the pattern has wildcards. */
struct table files_matching(const char *folder, const char *pattern);

/* The regular files at any depth, sorted, as paths that start with the slash after `folder`. With
   them come the symbolic links, or else the folders that can't be read. No link is followed. */
struct table files_under(const char *folder, bool with_links);

/* Gives errno as the job's failure. Always returns false. */
bool fail_at(struct rebuild *job, const char *path);
/* Returns the file's text, or NULL on failure. */
char *read_text(struct rebuild *job, const char *path);
/* The file is replaced whole, and a symbolic link is not followed. */
bool write_text(struct rebuild *job, const char *path, const char *text);
bool write_with_mode(struct rebuild *job, const char *path, const char *text, mode_t mode);
/* Renames a file, which gets the permissions of any that it replaces. Sets errno on failure. */
bool move_over(const char *from, const char *to);

/* Creates the folder and any parents that it lacks. */
bool make_folder(struct rebuild *job, const char *path);
/* Removes a file or a folder, even if a build has left parts of it read-only. */
void remove_tree(const char *path);

/* Empties the job's log, and sets `log` to it. Sets errno on failure. */
bool open_log(struct rebuild *job);

#endif
