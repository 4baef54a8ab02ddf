/* What to call a process's descriptor: its path, or its kind and its peer. */
#ifndef ARCTALLY_TOOL_OBSERVE_DESCRIPTORS_H
#define ARCTALLY_TOOL_OBSERVE_DESCRIPTORS_H

#include "subjects.h"

/* Sets the thread's `cause_due_ns` if the name may yet change. */
const char *descriptor_name(const struct subjects *subjects, struct thread *thread, int fd,
                            struct zone *zone);

#endif
