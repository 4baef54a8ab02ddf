/* Finds the profile directory again. No descriptor is kept open, since the program could close or
 * reuse it. */
#ifndef ARCTALLY_RUNTIME_PROFILE_DIRECTORY_H
#define ARCTALLY_RUNTIME_PROFILE_DIRECTORY_H

#include <stdbool.h>

/* Remembers `directory` as the one that holds this process's arena. */
void set_profile_directory(int directory);
bool is_profile_directory(int directory);

/* Fails unless the path in the settings still leads to that directory. */
int open_profile_directory(void);

#endif
