/* The runtime's side of include/arctally.h. */
#ifndef ARCTALLY_RUNTIME_API_H
#define ARCTALLY_RUNTIME_API_H

#define ARCTALLY_TYPES_ONLY_
#include "arctally.h"

__attribute__((visibility("default"))) int serve(int request, const char *text,
                                                 void *result) __asm__(ARCTALLY_SERVE_NAME_);

#endif
