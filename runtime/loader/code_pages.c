/* The new code is made in a second mapping of the file, which one mremap then puts in the place of
   the first. So a thread meets either the old instruction or the new one, the pages keep their
   file's name, and those that come out as in the file are shared with other processes. */
#include "code_pages.h"

#include "elf_file.h"
#include "lib/base/footprint.h"
#include "lib/base/maps.h"
#include "runtime/arch/stubs.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

enum { PIECE = 4096 };

struct rewrite {
    uint64_t start, end; /* of a segment's pages */
    const struct patch *next, *last;
    bool wakes;
    uint32_t done;
};

size_t whole_pages(size_t size)
{
    return round_up(size, getauxval(AT_PAGESZ));
}

/* The kernel takes the hint if there is room, and otherwise chooses a place as for a library. */
static void *map_at_or_near(uint64_t hint, uint64_t start, uint64_t end, size_t size)
{
    long result =
        SYSCALL(mmap, hint, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uint64_t address = (uint64_t)result;

    if (result < 0)
        return NULL;
    if (max_of(end, address + size) - min_of(start, address) < BRANCH_REACH)
        return (void *)address;
    unmap((void *)address, size);
    return NULL;
}

/* Below the code if possible, and else far above it, to stay out of the way of the heap. */
void *map_near(uint64_t start, uint64_t end, size_t size)
{
    enum { LOWEST = 1 << 20, GAP = 1 << 16, STEPS = 64 };
    const uint64_t step = BRANCH_REACH / STEPS;
    void *memory = NULL;

    if (size >= BRANCH_REACH / 2)
        return NULL;
    end = min_of(end, start + BRANCH_REACH - size - step);
    for (uint64_t below = size + GAP; !memory && below < BRANCH_REACH && below + LOWEST < start;
         below += step)
        memory = map_at_or_near((start - below) / GAP * GAP, start, end, size);
    for (uint64_t above = start + BRANCH_REACH - size - GAP; !memory && above > end; above -= step)
        memory = map_at_or_near(above / GAP * GAP, start, end, size);
    return memory;
}

/* A program that has made its code writable goes on to write it. */
static bool is_writable_part(const struct mapped_range *range, void *data)
{
    const struct rewrite *rewrite = data;
    return range->is_writable && range->start < rewrite->end && range->end > rewrite->start;
}

/* A private mapping of the segment's pages in the file, or plain memory if the file is gone. */
static unsigned char *map_again(struct object *object, uint64_t offset, size_t size)
{
    static struct failure ignored;
    struct elf_file file;

    if (!elf_open(&file, object, &ignored))
        return map_memory(size);
    unsigned char *whole = (unsigned char *)file.image.file;
    size_t whole_size = whole_pages(file.image.file_size);
    if (offset > whole_size || size > whole_size - offset ||
        SYSCALL(mprotect, whole + offset, size, PROT_READ | PROT_WRITE) != 0) {
        elf_close(&file);
        return map_memory(size);
    }
    unmap(whole, offset);
    unmap(whole + offset + size, whole_size - offset - size);
    return whole + offset;
}

static void patch_piece(struct rewrite *rewrite, uint64_t start, unsigned char piece[PIECE])
{
    for (; rewrite->next < rewrite->last; rewrite->next++) {
        const struct patch *patch = rewrite->next;
        const unsigned char *from = rewrite->wakes ? patch->asleep : patch->awake,
                            *to = rewrite->wakes ? patch->awake : patch->asleep;
        uint64_t address = patch_address(patch);
        if (address >= start + PIECE)
            return;

        bool fits = address >= rewrite->start && address + patch->size <= rewrite->end &&
                    memcmp((const void *)address, from, patch->size) == 0;
        for (size_t i = 0; fits && i < patch->size; i++)
            if (address + i - start < PIECE)
                piece[address + i - start] = to[i];
        if (address + patch->size > start + PIECE)
            return; /* the next piece has the rest */
        rewrite->done += fits || (address >= rewrite->start &&
                                  memcmp((const void *)address, to, patch->size) == 0);
    }
}

static int rewrite_segment(struct object *object, const Elf64_Phdr *segment,
                           struct rewrite *rewrite)
{
    static unsigned char piece[PIECE];
    uint64_t lead = segment->p_vaddr % getauxval(AT_PAGESZ);
    size_t size = whole_pages(lead + segment->p_filesz);

    rewrite->start = object->image.bias + segment->p_vaddr - lead;
    rewrite->end = rewrite->start + size;
    if (rewrite->next == rewrite->last || patch_address(rewrite->next) >= rewrite->end)
        return 0;
    if (segment->p_flags != (PF_R | PF_X) || maps_visit("self", is_writable_part, rewrite) == 1)
        return -EBUSY;
    unsigned char *copy = map_again(object, segment->p_offset - lead, size);
    if (!copy)
        return -ENOMEM;

    for (size_t at = 0; at < size; at += PIECE) {
        memcpy(piece, (const void *)(rewrite->start + at), PIECE);
        patch_piece(rewrite, rewrite->start + at, piece);
        if (memcmp(copy + at, piece, PIECE) != 0)
            memcpy(copy + at, piece, PIECE);
    }
    long result = SYSCALL(mprotect, copy, size, code_protection(&object->image));
    if (result == 0)
        result = SYSCALL(mremap, copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, rewrite->start);
    if (result < 0) {
        unmap(copy, size);
        return (int)result;
    }
    footprint_remove((uintptr_t)copy, size);
    return 0;
}

long rewrite_code(struct object *object, const struct table *patches, bool wakes)
{
    struct rewrite rewrite = {
        .next = patches->records, .last = table_at(patches, patches->count), .wakes = wakes};

    for (size_t i = 0; i < object->image.header_count; i++) {
        const Elf64_Phdr *segment = &object->image.headers[i];
        int error = segment->p_type == PT_LOAD && (segment->p_flags & PF_X)
                        ? rewrite_segment(object, segment, &rewrite)
                        : 0;
        if (error)
            return error;
    }
    return patches->count - rewrite.done;
}
