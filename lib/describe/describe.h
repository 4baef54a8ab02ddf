/* Turns the plugin's records in a module's file, and what the linker made of its calls, into the
   module's description. */
#ifndef ARCTALLY_LIB_DESCRIBE_DESCRIBE_H
#define ARCTALLY_LIB_DESCRIBE_DESCRIBE_H

#include "elf_file.h"
#include "lib/profile/description.h"

/* `file` gets the module file's contents, in `zone`. */
bool describe_module(const struct elf_file *source, const struct module_id *id, struct zone *zone,
                     struct bytes *file, struct failure *failure);

#endif
