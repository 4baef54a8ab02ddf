/* Finds the file that an object was loaded from. */
#ifndef ARCTALLY_RUNTIME_OBJECT_FILE_H
#define ARCTALLY_RUNTIME_OBJECT_FILE_H

#include "lib/describe/elf_file.h"
#include "objects.h"

/* Fails unless it is the very build that was loaded. */
bool open_object_file(struct elf_file *file, struct object *object, struct failure *failure);

#endif
