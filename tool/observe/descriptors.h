/* What to call a process's descriptor: its path, or its kind and its peer. */
#ifndef ARCTALLY_TOOL_OBSERVE_DESCRIPTORS_H
#define ARCTALLY_TOOL_OBSERVE_DESCRIPTORS_H

#include "subjects.h"

const char *descriptor_name(const struct subjects *subjects, const struct thread *thread, int fd,
                            struct zone *zone);

#endif
