#include "arena_holes.h"

#include "arena_map.h"
#include "lib/base/sparse.h"

#include <linux/falloc.h>
#include <sys/mman.h>

/* Each replaced run of pages splits a mapping, and the kernel allows a process 65,530 by default.
 */
enum { MOST_REPLACED_RUNS = 4096 };

struct scan {
    struct sparse_file file;
    uint64_t *page; /* a buffer */
};

static struct arena_chunk *header_of(arena_ref ref)
{
    struct arena_chunk *payload = ref & ARENA_REF_MEMORY ? NULL : arena_at(ref);
    return payload ? payload - 1 : NULL;
}

bool arena_has_large_blocks(void)
{
    for (size_t i = 0; arena_map.file_path && i < ARENA_SEGMENTS; i++) {
        const struct arena_chunk *common = header_of(LOAD(arena->segments[i].common));
        if (common && common->size >= LARGE_CHUNK)
            return true;
    }
    return false;
}

/* It reads the file and not the mapping, which would allocate the page or show the common block. */
static bool is_zero_page(const struct scan *scan, uint64_t offset)
{
    uint64_t bits = 0;

    if (read_exactly(scan->file.fd, scan->page, arena_map.page_size, offset) != 0)
        return false;
    for (size_t i = 0; i < arena_map.page_size / sizeof bits; i++)
        bits |= scan->page[i];
    return bits == 0;
}

/* The offset of the first page of `pages` that holds a count, or else their end. */
static uint64_t first_used_page(const struct scan *scan, struct span pages)
{
    while (pages.start < pages.end) {
        struct span data = next_data(scan->file, pages);
        pages.start = data.start - data.start % arena_map.page_size;
        for (; pages.start < data.end; pages.start += arena_map.page_size)
            if (!is_zero_page(scan, pages.start))
                return pages.start;
    }
    return pages.end;
}

/* Takes the next run of unused pages off the front of `pages`. Returns false if there is none. */
static bool take_unused_run(const struct scan *scan, struct span *pages, struct span *run)
{
    while (pages->start < pages->end) {
        *run = (struct span){pages->start, first_used_page(scan, *pages)};
        pages->start = run->end + arena_map.page_size;
        if (run->start < run->end)
            return true;
    }
    return false;
}

static void punch_unused(const struct scan *scan, struct span pages)
{
    for (struct span run; take_unused_run(scan, &pages, &run);)
        SYSCALL(fallocate, scan->file.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, run.start,
                run.end - run.start);
}

static void replace_and_punch(const struct scan *scan, struct span pages, arena_ref common)
{
    static unsigned replaced_runs;
    arena_ref block = pages.start;

    for (struct span run;
         replaced_runs < MOST_REPLACED_RUNS && take_unused_run(scan, &pages, &run);) {
        /* The word before may be a site's cached target, whose count has to stay beside it. */
        if (run.start > block && LOAD(*(uint64_t *)address_of(run.start - sizeof(uint64_t))))
            run.start += arena_map.page_size;
        if (run.start == run.end)
            continue;
        if (SYSCALL(mmap, address_of(run.start), run.end - run.start, PROT_READ | PROT_WRITE,
                    MAP_SHARED | MAP_FIXED, scan->file.fd, common + (run.start - block)) < 0)
            return;
        replaced_runs++;
        /* This looks at the pages again, since the thread may have used one just before. */
        punch_unused(scan, run);
    }
}

static void punch(arena_ref block, bool is_busy)
{
    struct arena_chunk *chunk = header_of(block);
    uint64_t page = arena_map.page_size;
    if (!chunk || chunk->size < LARGE_CHUNK || block % page != 0 || LOAD(chunk->has_holes))
        return;

    struct zone zone = {0};
    struct scan scan = {sparse_file_of(reopen_file()), zone_take(&zone, page, 1)};
    struct span pages = {block, block + chunk->size / page * page};
    if (scan.file.fd >= 0 && scan.page) {
        /* Set before in case of a kill, and after in case someone has filled the block meanwhile.
         */
        STORE(chunk->has_holes, 1);
        if (is_busy)
            replace_and_punch(&scan, pages, arena->segments[chunk->segment].common);
        else
            punch_unused(&scan, pages);
        STORE(chunk->has_holes, 1);
    }
    close_file(scan.file.fd);
    zone_release(&zone);
}

void arena_punch_block(arena_ref block)
{
    punch(block, false);
}

void arena_punch_busy_block(arena_ref block)
{
    punch(block, true);
}

bool arena_has_holes(arena_ref chunk)
{
    const struct arena_chunk *header = header_of(chunk);
    return header && LOAD(header->has_holes);
}

bool arena_fill_holes(arena_ref chunk)
{
    if (!arena_has_holes(chunk))
        return true;
    if (arena_make_room(chunk, header_of(chunk)->size) != 0)
        return false;
    STORE(header_of(chunk)->has_holes, 0);
    return true;
}
