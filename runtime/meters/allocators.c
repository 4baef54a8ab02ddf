#include "allocators.h"

#include "allocations.h"
#include "aside.h"
#include "work.h"

#include <string.h>

/* In glibc, a larger block is made of new pages, which need no clearing. */
enum { LARGEST_CLEARED = 128 << 10 };
/* callgrind's means for glibc 2.36, over all calls in some programs: see docs/performance.md. A
   weight follows from the call alone, since the state of a heap depends on how threads have run. */
enum { SMALL_ALLOCATION_WORK = 106, LARGE_ALLOCATION_WORK = 300, LARGEST_SMALL = 1032 };
enum { RELEASE_WORK = 122, RESIZING_WORK = 187, CLEARING_WORK = 200 };

/* Each has the bytes that it asks for. */
// clang-format off
#define EVERY_FORM_OF_NEW(X, prefix) \
    X(prefix##m, a) X(prefix##mRKSt9nothrow_t, a) \
    X(prefix##mSt11align_val_t, a) X(prefix##mSt11align_val_tRKSt9nothrow_t, a)
#define EVERY_FORM_OF_DELETE(X, prefix) \
    X(prefix##Pv, 0) X(prefix##Pvm, 0) X(prefix##PvRKSt9nothrow_t, 0) \
    X(prefix##PvSt11align_val_t, 0) X(prefix##PvmSt11align_val_t, 0) \
    X(prefix##PvSt11align_val_tRKSt9nothrow_t, 0)

/* glibc builds these on malloc and free, which must not count as well. */
#define ALIGNING_FUNCTIONS(X) X(memalign, b) X(aligned_alloc, b) X(valloc, a) X(pvalloc, a)
#define SIZED_RELEASES(X) X(free_sized, 0) X(free_aligned_sized, 0)

#define ALLOCATING_FUNCTIONS(X) \
    ALIGNING_FUNCTIONS(X) X(mallocx, a) EVERY_FORM_OF_NEW(X, _Znw) EVERY_FORM_OF_NEW(X, _Zna)
#define RELEASING_FUNCTIONS(X) \
    SIZED_RELEASES(X) X(dallocx, 0) X(sdallocx, 0) \
    EVERY_FORM_OF_DELETE(X, _Zdl) EVERY_FORM_OF_DELETE(X, _Zda)
#define RESIZING_FUNCTIONS(X) X(reallocarray, product(b, c)) X(rallocx, b)
/* mimalloc has its own of the last two. */
#define OTHER_FUNCTIONS(X) \
    X(malloc, 0) X(free, 0) X(calloc, 0) X(realloc, 0) \
    X(posix_memalign, 0) X(strdup, 0) X(strndup, 0)
// clang-format on

#define ALL_FUNCTIONS(X)                                                                           \
    OTHER_FUNCTIONS(X) ALLOCATING_FUNCTIONS(X) RELEASING_FUNCTIONS(X) RESIZING_FUNCTIONS(X)
#define AS_NUMBER(name, size) NUMBER_OF_##name,
enum { ALL_FUNCTIONS(AS_NUMBER) FUNCTION_COUNT };

static struct rebinding functions[FUNCTION_COUNT];

/* None of these functions takes more. */
#define ARGUMENTS uint64_t a, uint64_t b, uint64_t c
typedef uint64_t allocator_function(ARGUMENTS);

/* Many functions share each of these, by a jump. */
#define SHARED UNSEEN_FRAME __attribute__((noinline)) static

INLINED uint64_t product(uint64_t a, uint64_t b)
{
    uint64_t result = 0;
    return __builtin_mul_overflow(a, b, &result) ? UINT64_MAX : result;
}

INLINED uint64_t work_to_allocate(uint64_t size)
{
    return size <= LARGEST_SMALL ? SMALL_ALLOCATION_WORK : LARGE_ALLOCATION_WORK;
}

INLINED uint64_t work_to_release(uint64_t block)
{
    enum { WORK_FOR_NULL = 4 };
    return block ? RELEASE_WORK : WORK_FOR_NULL;
}

INLINED uint64_t work_to_resize(uint64_t block, uint64_t size)
{
    return !block ? work_to_allocate(size) : size ? RESIZING_WORK : RELEASE_WORK;
}

INLINED void add_call(uint64_t site, unsigned number, uint64_t instructions)
{
    if (counts_work && !add_work_quickly(site, instructions))
        add_work(site, &functions[number], instructions);
}

INLINED uint64_t call_original(unsigned number, ARGUMENTS)
{
    return ((allocator_function *)functions[number].way_in)(a, b, c);
}

/* What these call depends on the state of the heap. They must not throw. */
INLINED uint64_t call_unmetered(unsigned number, ARGUMENTS)
{
    struct aside aside = put_meters_aside();
    uint64_t result = call_original(number, a, b, c);

    take_meters_back(aside);
    return result;
}

INLINED uint64_t call_as_one(unsigned number, ARGUMENTS)
{
#define AS_MARK(name, size) [NUMBER_OF_##name] = true,
    static const bool is_composite[FUNCTION_COUNT] = {ALIGNING_FUNCTIONS(AS_MARK)
                                                          SIZED_RELEASES(AS_MARK)};

    return is_composite[number] ? call_unmetered(number, a, b, c) : call_original(number, a, b, c);
}

INLINED uint64_t take_block(ARGUMENTS, uint64_t site, unsigned number, uint64_t size)
{
    expect_block();
    uint64_t block = call_as_one(number, a, b, c);
    note_block(site, &functions[number], block, size);
    return block;
}

SHARED uint64_t allocate(ARGUMENTS, uint64_t site, unsigned number, uint64_t size)
{
    add_call(site, number, work_to_allocate(size));
    return take_block(a, b, c, site, number, size);
}

SHARED uint64_t take_from_malloc(uint64_t size, uint64_t site)
{
    return take_block(size, 0, 0, site, NUMBER_OF_malloc, size);
}

/* The block is forgotten first, since another thread may get its address at once. */
SHARED uint64_t release(ARGUMENTS, uint64_t site, unsigned number)
{
    add_call(site, number, work_to_release(a));
    forget_block(a, NULL);
    return call_as_one(number, a, b, c);
}

SHARED uint64_t resize(ARGUMENTS, uint64_t site, unsigned number, uint64_t size)
{
    struct arena_block old = {0};

    add_call(site, number, work_to_resize(a, size));
    forget_block(a, &old);
    expect_block();
    uint64_t block = call_unmetered(number, a, b, c);
    if (!block && size && old.address)
        heap_restore(&old);
    note_block(site, &functions[number], block, size);
    return block;
}

#define DEFINE(name, body)                                                                         \
    UNSEEN_FRAME static uint64_t meter_##name(ARGUMENTS)                                           \
    {                                                                                              \
        return body;                                                                               \
    }
#define DEFINE_ALLOCATING(name, size)                                                              \
    DEFINE(name, allocate(a, b, c, CALL_SITE, NUMBER_OF_##name, size))
#define DEFINE_RELEASING(name, size) DEFINE(name, release(a, b, c, CALL_SITE, NUMBER_OF_##name))
#define DEFINE_RESIZING(name, size) DEFINE(name, resize(a, b, c, CALL_SITE, NUMBER_OF_##name, size))

ALLOCATING_FUNCTIONS(DEFINE_ALLOCATING)
RELEASING_FUNCTIONS(DEFINE_RELEASING)
RESIZING_FUNCTIONS(DEFINE_RESIZING)

INLINED bool leaves_heap_alone(void)
{
    return __builtin_expect(!process.counts_heap, 1);
}

INLINED uint64_t call_with_one(unsigned number, uint64_t argument)
{
    return ((uint64_t(*)(uint64_t))functions[number].way_in)(argument);
}

/* A constant weight takes fewer instructions, and free makes the same test. */
INLINED bool add_release(uint64_t site, uint64_t block)
{
    return __builtin_expect(block != 0, 1) ? add_little_work(site, RELEASE_WORK)
                                           : add_little_work(site, work_to_release(0));
}

/* These are the busy ones, whose usual ways are short. */
BUSY_FRAME static uint64_t meter_malloc(uint64_t size)
{
    if (leaves_heap_alone() && __builtin_expect(size <= LARGEST_SMALL, 1) &&
        add_little_work(CALL_SITE, SMALL_ALLOCATION_WORK))
        return call_with_one(NUMBER_OF_malloc, size);
    return counts_work ? allocate(size, 0, 0, CALL_SITE, NUMBER_OF_malloc, size)
                       : take_from_malloc(size, CALL_SITE);
}

BUSY_FRAME static uint64_t meter_free(uint64_t block)
{
    if (leaves_heap_alone() ? add_release(CALL_SITE, block)
                            : !counts_work && !may_be_followed(block))
        return call_with_one(NUMBER_OF_free, block);
    return release(block, 0, 0, CALL_SITE, NUMBER_OF_free);
}

BUSY_FRAME static uint64_t meter_realloc(uint64_t block, uint64_t size)
{
    if (leaves_heap_alone() && add_work_quickly(CALL_SITE, work_to_resize(block, size)))
        return call_unmetered(NUMBER_OF_realloc, block, size, 0);
    return resize(block, size, 0, CALL_SITE, NUMBER_OF_realloc, size);
}

UNSEEN_FRAME static uint64_t meter_calloc(ARGUMENTS)
{
    enum { BYTES_PER_INSTRUCTION = 18 };
    uint64_t size = product(a, b);

    add_call(CALL_SITE, NUMBER_OF_calloc,
             CLEARING_WORK + min_of(size, LARGEST_CLEARED) / BYTES_PER_INSTRUCTION);
    expect_block();
    uint64_t block = call_unmetered(NUMBER_OF_calloc, a, b, c);
    note_block(CALL_SITE, &functions[NUMBER_OF_calloc], block, size);
    return block;
}

UNSEEN_FRAME static uint64_t meter_posix_memalign(ARGUMENTS)
{
    add_call(CALL_SITE, NUMBER_OF_posix_memalign, work_to_allocate(c));
    expect_block();
    uint64_t error = call_unmetered(NUMBER_OF_posix_memalign, a, b, c);
    note_block(CALL_SITE, &functions[NUMBER_OF_posix_memalign],
               (int)error ? 0 : *(const uint64_t *)a, c);
    return error;
}

SHARED uint64_t duplicate(ARGUMENTS, uint64_t site, unsigned number)
{
    expect_block();
    uint64_t block = call_original(number, a, b, c);
    if (block && process.counts_heap && !is_noted(block))
        note_block(site, &functions[number], block, strlen((const char *)block) + 1);
    return block;
}

DEFINE(strdup, duplicate(a, b, c, CALL_SITE, NUMBER_OF_strdup))
DEFINE(strndup, duplicate(a, b, c, CALL_SITE, NUMBER_OF_strndup))

#define AS_REBINDING(name_, size) {.name = #name_, .replacement = (uintptr_t)meter_##name_},
static struct rebinding functions[FUNCTION_COUNT] = {ALL_FUNCTIONS(AS_REBINDING)};

struct rebinding_set allocator_functions = {
    .list = functions, .count = FUNCTION_COUNT, .may_be_saved = true};
