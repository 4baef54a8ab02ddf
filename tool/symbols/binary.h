/* An executable or library on this machine, with its separate debug file if it has one. */
#ifndef ARCTALLY_TOOL_SYMBOLS_BINARY_H
#define ARCTALLY_TOOL_SYMBOLS_BINARY_H

#include "lib/profile/description.h"
#include "lib/profile/identity.h"

#include <libelf.h>

struct binary {
    Elf *elf, *debug; /* `debug` may be NULL */
    struct module_image image;
    struct module_id id;
};

/* Refuses a file whose ID is not `expected`, unless that is NULL. Messages name the file. */
bool binary_open(struct binary *binary, const char *path, const struct module_id *expected,
                 struct failure *failure);
void binary_close(struct binary *binary);

bool binary_has_section(const struct binary *binary, uint32_t type);

/* Its functions, from its symbols. With `with_unnamed`, also those that only unwind data shows. */
const struct description *binary_describe(const struct binary *binary, bool with_unnamed,
                                          struct zone *zone);

#endif
