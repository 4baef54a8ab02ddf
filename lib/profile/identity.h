/* Telling one build of a module from another, in memory or in its file. */
#ifndef ARCTALLY_LIB_PROFILE_IDENTITY_H
#define ARCTALLY_LIB_PROFILE_IDENTITY_H

#include "lib/layout/format.h"

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>

struct module_image {
    const Elf64_Phdr *headers;
    size_t header_count;
    const unsigned char *file; /* NULL for a loaded module */
    size_t file_size;
    uint64_t bias;
};

/* The `size` bytes at a link-time address, or NULL if they are not all in one readable segment.
   A program may unmap its code for a moment, to move it to huge pages, so that is checked too. */
const void *image_bytes(const struct module_image *image, uint64_t address, uint64_t size);

/* The first program header of this type, or NULL. */
const Elf64_Phdr *image_header(const struct module_image *image, uint32_t type);

/* The loadable segment that holds `address` and has all of `flags`, or NULL. */
const Elf64_Phdr *image_segment(const struct module_image *image, uint64_t address, uint32_t flags);

/* The range that the segments with all of `flags` span. */
void image_span(const struct module_image *image, uint32_t flags, uint64_t *start, uint64_t *end);

/* The value of the first such note that lies past `after`, or NULL. */
const void *image_note(const struct module_image *image, const char *owner, uint32_t type,
                       const void *after, size_t *size);

/* Returns false if the module has no build ID. */
bool image_build_id(const struct module_image *image, struct module_id *id);

/* The build ID, or else this kind of hash. */
struct module_id image_identity(const struct module_image *image, enum module_hash kind);

#endif
