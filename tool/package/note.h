/* An outcome as text: for a later run, and for the run that a worker belongs to. */
#ifndef ARCTALLY_TOOL_PACKAGE_NOTE_H
#define ARCTALLY_TOOL_PACKAGE_NOTE_H

#include "job.h"

/* The key comes last, so that a note that was cut short has none. */
char *note_text(const struct outcome *outcome, uint64_t key);
/* Returns false unless the text is a whole note with this key. It may be NULL, and is changed. */
bool read_note(char *text, uint64_t key, struct outcome *outcome);

#endif
