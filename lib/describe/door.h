/* Where a dormant module has its door. */
#ifndef ARCTALLY_LIB_DESCRIBE_DOOR_H
#define ARCTALLY_LIB_DESCRIBE_DOOR_H

#include "lib/layout/abi.h"
#include "lib/profile/identity.h"

/* Link-time addresses; both are 0 if it has none. Of a module with several, this is the first. */
struct door_place {
    uint64_t code, door;
};

static inline struct door_place door_place_of(const struct module_image *image)
{
    size_t size = 0;
    const struct arctally_door_note *note =
        image_note(image, ARCTALLY_NOTE_OWNER, ARCTALLY_NOTE_DOOR, NULL, &size);

    for (size_t i = 0; note && size >= sizeof *note && i < image->header_count; i++) {
        const Elf64_Phdr *notes = &image->headers[i];
        uint64_t offset = (uintptr_t)note - (uintptr_t)image_bytes(image, notes->p_vaddr, 1);
        uint64_t address = notes->p_vaddr + offset;
        if (notes->p_type == PT_NOTE && offset < notes->p_filesz)
            return (struct door_place){address + (uint64_t)(int64_t)note->code,
                                       address + sizeof note->code + (uint64_t)(int64_t)note->door};
    }
    return (struct door_place){0};
}

#endif
