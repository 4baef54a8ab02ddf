/* How the compilers under `arctally build` tell it what they did: each leaves an empty file, a
   note, in a directory that lasts as long as the command. */
#ifndef ARCTALLY_LIB_LAYOUT_BUILD_H
#define ARCTALLY_LIB_LAYOUT_BUILD_H

#define BUILD_NOTES_VARIABLE "ARCTALLY_BUILD"

#define BUILD_NOTE_INSTRUMENTED "instrumented"
/* Followed by a warning for the user. */
#define BUILD_NOTE_PLAIN "plain "
/* Takes a version and a target. */
#define BUILD_NOTE_NO_PLUGIN                                                                       \
    BUILD_NOTE_PLAIN "no plugin is installed for GCC %s (%s), so its code is not instrumented"

#endif
