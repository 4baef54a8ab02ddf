#include "object_file.h"

#include "lib/base/footprint.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

/* With no build ID, only the layouts are compared: a debugger may have changed the code. */
static bool is_file_of(const struct elf_file *file, struct object *object)
{
    const struct module_image *loaded = &object->image;
    struct module_id id = {0};

    if (image_build_id(&file->image, &id))
        return memcmp(&id, object_id(object), sizeof id) == 0;
    return file->image.header_count == loaded->header_count &&
           memcmp(file->image.headers, loaded->headers,
                  loaded->header_count * sizeof(Elf64_Phdr)) == 0;
}

static bool open_path(struct elf_file *file, const char *path, struct object *object,
                      struct failure *failure)
{
    int error = elf_open(file, path);

    if (error && error != -ENOEXEC)
        return fail(failure, "cannot read it: %s", error_text(error));
    if (!error && is_file_of(file, object))
        return true;
    if (!error)
        elf_close(file);
    return fail(failure, "the file has changed since it was loaded");
}

/* A second view of the object's first page grows into one of the whole file, though that was
   replaced or lies outside a chroot. The page itself is read anew from the file, and unlocked. So
   it must be one that nobody has changed or locked. */
static bool open_through_mapping(struct elf_file *file, const struct object *object)
{
    const Elf64_Phdr *first = image_header(&object->image, PT_LOAD);
    const Elf64_Ehdr *header = (const void *)object->start;
    uint64_t page = getauxval(AT_PAGESZ);

    if (!first || first->p_offset || first->p_flags != PF_R || !is_readable(object->start) ||
        has_locked_pages(object->start, page))
        return false;
    uint64_t size = header->e_shoff + (uint64_t)header->e_shnum * sizeof(Elf64_Shdr);
    long view = SYSCALL(mremap, header, page, page, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, 0);
    long whole = view < 0 ? view : SYSCALL(mremap, view, page, size, MREMAP_MAYMOVE);
    if (whole < 0) {
        if (view >= 0)
            SYSCALL(munmap, view, page);
        return false;
    }
    footprint_add((uint64_t)whole, size);
    if (is_readable((uint64_t)whole + size - 1))
        return elf_take(file, (const void *)whole, size);
    unmap((const void *)whole, size);
    return false;
}

bool open_object_file(struct elf_file *file, struct object *object, struct failure *failure)
{
    /* /proc still has an executable that was deleted or replaced. */
    return ((object->flags & MODULE_EXECUTABLE) &&
            open_path(file, "/proc/self/exe", object, failure)) ||
           open_path(file, object->path, object, failure) || open_through_mapping(file, object);
}
