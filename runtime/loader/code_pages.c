/* The new code is made in a second mapping of the file, which one mremap then puts in the place of
   the first. So a thread meets either the old instruction or the new one, the pages keep their
   file's name, and those that come out as in the file are shared with other processes. */
#include "code_pages.h"

#include "lib/base/maps.h"
#include "object_file.h"
#include "runtime/arch/stubs.h"
#include "runtime/core/process.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

enum { PIECE = 4096 };

struct rewrite {
    uint64_t start, end; /* of a segment's pages */
    const struct patch *next, *last;
    uint64_t door; /* the code that an armed pad calls */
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

static bool has_writable_part(struct rewrite *rewrite)
{
    int found = maps_visit("self", is_writable_part, rewrite);
    return (found == -ENODATA ? maps_visit("thread-self", is_writable_part, rewrite) : found) == 1;
}

/* Under MemoryDenyWriteExecute nothing that was writable may run. Someone with the right to debug
   the process has asked for this, so it writes to its own code as a debugger would. */
static int open_own_memory(void)
{
    return process.is_summoned ? open_at(AT_FDCWD, "/proc/thread-self/mem", O_RDWR) : -EACCES;
}

static bool write_like_debugger(int memory, const void *to, const void *from, size_t size)
{
    return SYSCALL(pwrite64, memory, from, size, to) == (long)size;
}

bool make_executable(void *start, size_t size)
{
    if (SYSCALL(mprotect, start, size, PROT_READ | PROT_EXEC) == 0)
        return true;
    int memory = open_own_memory();
    void *code = memory < 0
                     ? NULL
                     : map_file(-1, 0, size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS);
    bool is_written = code && write_like_debugger(memory, code, start, size);
    close_file(memory);
    if (code && !is_written)
        unmap(code, size);
    return is_written && move_mapping(code, size, start);
}

/* A private mapping of the segment's pages in the file, or NULL. Plain memory would not do: the
   kernel knows a uprobe's breakpoint by its file. */
static unsigned char *map_again(struct object *object, uint64_t offset, size_t size)
{
    static struct failure ignored;
    struct elf_file file;

    if (!open_object_file(&file, object, &ignored))
        return NULL;
    unsigned char *whole = (unsigned char *)file.image.file;
    size_t whole_size = whole_pages(file.image.file_size);
    if (offset > whole_size || size > whole_size - offset ||
        SYSCALL(mprotect, whole + offset, size, PROT_READ | PROT_WRITE) != 0) {
        elf_close(&file);
        return NULL;
    }
    unmap(whole, offset);
    unmap(whole + offset + size, whole_size - offset - size);
    return whole + offset;
}

/* The copy's contents in a mapping of the file that was executable from the start; or NULL. */
static unsigned char *map_as_code(const struct object *object, uint64_t offset,
                                  const unsigned char *copy, size_t size)
{
    int memory = open_own_memory();
    int file = memory < 0 ? memory : open_at(AT_FDCWD, object->path, O_RDONLY);
    struct stat status;
    bool has_file = file >= 0 && status_at(file, "", &status) == 0 &&
                    whole_pages((size_t)status.st_size) >= offset + size;
    unsigned char *code = memory < 0 ? NULL
                                     : map_file(has_file ? file : -1, has_file ? offset : 0, size,
                                                code_protection(&object->image),
                                                MAP_PRIVATE | (has_file ? 0 : MAP_ANONYMOUS));

    for (size_t at = 0; code && at < size; at += PIECE)
        if (memcmp(code + at, copy + at, PIECE) != 0 &&
            !write_like_debugger(memory, code + at, copy + at, PIECE)) {
            unmap(code, size);
            code = NULL;
        }
    close_file(file);
    close_file(memory);
    return code;
}

/* The keeper may have armed a pad, or left it halfway. */
static bool is_as_expected(const struct rewrite *rewrite, const struct patch *patch)
{
    uint64_t address = patch_address(patch);
    const unsigned char *code = (const void *)address;

    return address >= rewrite->start && address + patch->size <= rewrite->end &&
           (memcmp(code, patch->asleep, patch->size) == 0 ||
            memcmp(code, patch->awake, patch->size) == 0 ||
            (patch->kind != STUB_DIRECT && is_dormant_pad(code, address, rewrite->door)));
}

static void patch_piece(struct rewrite *rewrite, uint64_t start, unsigned char piece[PIECE])
{
    for (; rewrite->next < rewrite->last; rewrite->next++) {
        const struct patch *patch = rewrite->next;
        const unsigned char *to = rewrite->wakes ? patch->awake : patch->asleep;
        uint64_t address = patch_address(patch);
        if (address >= start + PIECE)
            return;

        bool fits = is_as_expected(rewrite, patch);
        for (size_t i = 0; fits && i < patch->size; i++)
            if (address + i - start < PIECE)
                piece[address + i - start] = to[i];
        if (address + patch->size > start + PIECE)
            return; /* the next piece has the rest */
        rewrite->done += fits || patch->kind == STUB_NONE;
    }
}

/* The new pages are locked in memory where the old ones were. */
static bool replace_pages(unsigned char *copy, uint64_t start, size_t size)
{
    struct zone zone = {0};
    size_t page = whole_pages(1);
    bool *is_locked = has_locked_pages(start, size) ? zone_take(&zone, size / page, 1) : NULL;

    for (size_t i = 0; is_locked && i < size / page; i++)
        is_locked[i] = has_locked_pages(start + i * page, page);
    bool is_moved = move_mapping(copy, size, (void *)start);
    for (size_t i = 0; is_moved && is_locked && i < size / page; i++)
        if (is_locked[i])
            SYSCALL(mlock, start + i * page, page);
    zone_release(&zone);
    return is_moved;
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
    if (segment->p_flags != (PF_R | PF_X) || has_writable_part(rewrite))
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
    int error = (int)SYSCALL(mprotect, copy, size, code_protection(&object->image));
    unsigned char *code = error ? map_as_code(object, segment->p_offset - lead, copy, size) : copy;
    if (error)
        unmap(copy, size);
    return !code ? error : replace_pages(code, rewrite->start, size) ? 0 : -ENOMEM;
}

long rewrite_code(struct object *object, const struct table *patches, uint64_t door, bool wakes)
{
    struct rewrite rewrite = {.next = patches->records,
                              .last = table_at(patches, patches->count),
                              .door = door,
                              .wakes = wakes};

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
