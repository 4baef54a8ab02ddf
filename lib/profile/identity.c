#include "identity.h"

#include "lib/base/hash.h"
#include "lib/base/system.h"

#include <string.h>

const Elf64_Phdr *image_header(const struct module_image *image, uint32_t type)
{
    for (size_t i = 0; i < image->header_count; i++)
        if (image->headers[i].p_type == type)
            return &image->headers[i];
    return NULL;
}

const Elf64_Phdr *image_segment(const struct module_image *image, uint64_t address, uint32_t flags)
{
    for (size_t i = 0; i < image->header_count; i++) {
        const Elf64_Phdr *segment = &image->headers[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & flags) == flags &&
            address - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

static bool is_all_readable(uint64_t start, uint64_t size)
{
    enum { PAGE = 4096 };

    for (uint64_t page = start / PAGE * PAGE; page < start + size; page += PAGE)
        if (!is_readable(page))
            return false;
    return true;
}

const void *image_bytes(const struct module_image *image, uint64_t address, uint64_t size)
{
    const Elf64_Phdr *segment = image_segment(image, address, PF_R);
    if (!segment)
        return NULL;
    uint64_t offset = address - segment->p_vaddr;
    if (offset > segment->p_filesz || size > segment->p_filesz - offset)
        return NULL;
    if (!image->file)
        return !(segment->p_flags & PF_X) || is_all_readable(image->bias + address, size)
                   ? (const void *)(image->bias + address)
                   : NULL;
    if (segment->p_offset > image->file_size ||
        segment->p_filesz > image->file_size - segment->p_offset)
        return NULL;
    return image->file + segment->p_offset + offset;
}

void image_span(const struct module_image *image, uint32_t flags, uint64_t *start, uint64_t *end)
{
    *start = UINT64_MAX;
    *end = 0;
    for (size_t i = 0; i < image->header_count; i++) {
        const Elf64_Phdr *segment = &image->headers[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & flags) == flags) {
            *start = min_of(*start, segment->p_vaddr);
            *end = max_of(*end, segment->p_vaddr + segment->p_memsz);
        }
    }
    *start = min_of(*start, *end);
}

static const void *find_note(const unsigned char *notes, const Elf64_Phdr *segment,
                             const char *owner, uint32_t type, const void *after, size_t *size)
{
    /* The segment's own alignment says nothing, since mold puts notes of both kinds in one. Those
       that are aligned to 8 bytes read the same this way. */
    const uint64_t alignment = 4;

    for (uint64_t at = 0; at + sizeof(Elf64_Nhdr) <= segment->p_filesz;) {
        Elf64_Nhdr note;
        memcpy(&note, notes + at, sizeof note);
        if (!note.n_namesz && at % 8 != 0) { /* the gap before such a note */
            at += alignment;
            continue;
        }
        uint64_t name = at + sizeof note;
        uint64_t value = round_up(name + note.n_namesz, alignment);
        if (value + note.n_descsz > segment->p_filesz)
            return NULL;
        *size = note.n_descsz;
        if (note.n_type == type && note.n_namesz == strlen(owner) + 1 && note.n_descsz > 0 &&
            memcmp(notes + name, owner, note.n_namesz) == 0 &&
            (uintptr_t)(notes + value) > (uintptr_t)after)
            return notes + value;
        at = round_up(value + note.n_descsz, alignment);
    }
    return NULL;
}

const void *image_note(const struct module_image *image, const char *owner, uint32_t type,
                       const void *after, size_t *size)
{
    const void *value = NULL;

    for (size_t i = 0; !value && i < image->header_count; i++) {
        const Elf64_Phdr *segment = &image->headers[i];
        const unsigned char *notes = segment->p_type == PT_NOTE
                                         ? image_bytes(image, segment->p_vaddr, segment->p_filesz)
                                         : NULL;
        value = notes ? find_note(notes, segment, owner, type, after, size) : NULL;
    }
    return value;
}

bool image_build_id(const struct module_image *image, struct module_id *id)
{
    size_t size = 0;
    const void *value = image_note(image, "GNU", NT_GNU_BUILD_ID, NULL, &size);
    if (!value)
        return false;
    *id = (struct module_id){.size = (uint8_t)min_of(size, sizeof id->bytes)};
    memcpy(id->bytes, value, id->size);
    return true;
}

struct module_id image_identity(const struct module_image *image, enum module_hash kind)
{
    struct module_id id = {.size = sizeof(uint64_t), .is_hash = kind};
    /* strip rewrites the headers. */
    uint64_t headers =
        sizeof(Elf64_Ehdr) + (kind == HASH_OF_CODE ? 0 : image->header_count * sizeof(Elf64_Phdr));
    uint64_t hash = 0;

    if (image_build_id(image, &id))
        return id;
    for (size_t i = 0; i < image->header_count; i++) {
        const Elf64_Phdr *segment = &image->headers[i];
        if (segment->p_type != PT_LOAD)
            continue;
        hash = hash_word(hash_word(hash, segment->p_vaddr), segment->p_memsz);
        uint64_t skip = segment->p_offset == 0 ? min_of(headers, segment->p_filesz) : 0;
        const void *bytes = image_bytes(image, segment->p_vaddr + skip, segment->p_filesz - skip);
        if (bytes && (kind == HASH_OF_CODE ? segment->p_flags & PF_X : !(segment->p_flags & PF_W)))
            hash = hash_bytes(hash, bytes, segment->p_filesz - skip);
    }
    memcpy(id.bytes, &hash, sizeof hash);
    return id;
}
