/* Puts finished packages into the output folder, with a note by which a later run skips them. On
   the way they are held in a folder of their own, where those that have lost something stay. */
#ifndef ARCTALLY_TOOL_PACKAGE_RESUME_H
#define ARCTALLY_TOOL_PACKAGE_RESUME_H

#include "job.h"

/* An outcome as text: for a later run, and for the run that a worker belongs to. The key comes
 * last, so that a note that was cut short has none. */
char *note_text(const struct outcome *outcome, uint64_t key);
/* Returns false unless the text is a whole note with this key. It may be NULL, and is changed. */
bool read_note(char *text, uint64_t key, struct outcome *outcome);

/* Changes with the source, with the options that shape the packages, and with the plugin. */
uint64_t resume_key(const struct rebuild *job);

/* Fills in the outcome, if a note has the job's key, its packages are still there, and all that
   they have lost is accepted. They may yet have to be released. */
bool resume_load(struct rebuild *job);

/* Moves the packages out of the work folder, and writes the note. */
bool hold_packages(struct rebuild *job, const struct table *packages);
/* Moves what is held into the output folder. Each file appears whole, and the note last. */
bool release_packages(struct rebuild *job);

/* Removes the note and all that is held. */
void resume_forget(const struct rebuild *job);
#define HELD_SUFFIX ".arctally-held"

#endif
