/* Writes a profile directory, which appears whole or not at all. */
#ifndef ARCTALLY_TOOL_INPUT_NEW_PROFILE_H
#define ARCTALLY_TOOL_INPUT_NEW_PROFILE_H

#include "profile.h"

struct new_profile {
    const char *path;
    int replaced;     /* the directory that is there now, whose permissions stay; or -1 */
    bool has_profile; /* that directory is not empty */
};

/* Fails unless `path` is free, an empty directory, or nothing but a finished profile.
   No run can join that profile from here on, so it may be read and then replaced. */
bool new_profile_claim(struct new_profile *target, const char *path, struct failure *failure);

/* `marks` is a LIST of const char *: the names of loss marks. */
bool new_profile_write(const struct new_profile *target, struct profile *contents,
                       const struct table *marks, struct failure *failure);

#endif
