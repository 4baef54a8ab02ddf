#include "string_functions.h"

#include "work.h"

/* Each has its instructions for a call and for 256 bytes, and how many bytes that call handles. The
   weights are callgrind's counts for glibc 2.36 with AVX2. In the first list the arguments tell
   the bytes, and in the second it takes the result `r`. */
// clang-format off
#define SIZED_FUNCTIONS(X) \
    X(memmove, 13, 22, c) X(memcpy, 13, 22, c) X(mempcpy, 15, 22, c) \
    X(__memmove_chk, 15, 22, c) X(__memcpy_chk, 15, 22, c) X(__mempcpy_chk, 17, 22, c) \
    X(memset, 15, 14, c) X(__memset_chk, 17, 14, c) X(wmemset, 15, 14, 4 * c) \
    X(strncpy, 40, 34, c) X(stpncpy, 40, 34, c)

#define SCANNING_FUNCTIONS(X) \
    X(strlen, 14, 22, r) X(strnlen, 20, 24, r) X(wcslen, 15, 22, 4 * r) \
    X(strchr, 20, 44, r ? r - a : length_of(a)) X(strchrnul, 18, 44, r - a) \
    X(strrchr, 26, 40, length_of(a)) X(rawmemchr, 14, 24, r - a) \
    X(memchr, 19, 28, r ? r - a : c) X(memrchr, 19, 28, r ? a + c - r : c) \
    X(wmemchr, 19, 28, r ? r - a : 4 * c) \
    X(memcmp, 20, 32, equal_bytes(a, b, c, r)) X(__memcmpeq, 16, 32, equal_bytes(a, b, c, r)) \
    X(strcmp, 22, 56, equal_characters(a, b, UINT64_MAX, r)) \
    X(strncmp, 28, 60, equal_characters(a, b, c, r)) \
    X(strcasecmp, 46, 136, equal_letters(a, b, UINT64_MAX)) \
    X(strncasecmp, 50, 140, equal_letters(a, b, c)) \
    X(strcpy, 28, 34, length_of(a)) X(stpcpy, 28, 34, r - a) \
    X(strcat, 42, 26, length_of(a)) X(strncat, 50, 26, length_of(a)) \
    X(strspn, 34, 96, r) X(strcspn, 34, 112, r) X(strpbrk, 34, 112, r ? r - a : length_of(a)) \
    X(strstr, 80, 150, r ? r - a : length_of(a)) X(memmem, 60, 500, r ? r - a : b)
// clang-format on

#define ALL_FUNCTIONS(X) SIZED_FUNCTIONS(X) SCANNING_FUNCTIONS(X)
#define AS_NUMBER(name, ...) NUMBER_OF_##name,
enum { ALL_FUNCTIONS(AS_NUMBER) FUNCTION_COUNT };
_Static_assert(FIRST_OF_STRINGS + FUNCTION_COUNT <= FIRST_OF_ALLOCATORS, "they have room");

static struct rebinding functions[FUNCTION_COUNT];

#define ORIGINAL(name, a, b, c, d)                                                                 \
    ((library_function *)functions[NUMBER_OF_##name].original)(a, b, c, d)

/* The measuring is left to the library, which knows how far it may read. */
__attribute__((always_inline)) static inline uint64_t length_of(uint64_t string)
{
    return ORIGINAL(strlen, string, 0, 0, 0);
}

/* A call's weight covers so many bytes. The longer a match, the less exactly it is measured. */
enum { FIRST_STEP = 32, STEPS_PER_LENGTH = 8 };

UNSEEN_FRAME static uint64_t equal_bytes(uint64_t a, uint64_t b, uint64_t size, uint64_t order)
{
    uint64_t at = 0, step = FIRST_STEP;

    if (!(int)order)
        return size;
    for (; step < size - at && !(int)ORIGINAL(memcmp, a + at, b + at, step, 0);
         step = max_of(step, at / STEPS_PER_LENGTH))
        at += step;
    return at;
}

UNSEEN_FRAME static uint64_t equal_characters(uint64_t a, uint64_t b, uint64_t most, uint64_t order)
{
    uint64_t at = 0, step = FIRST_STEP;

    if (!(int)order)
        return ORIGINAL(strnlen, a, min_of(most, PTRDIFF_MAX), 0, 0);
    if (*(const char *)a != *(const char *)b)
        return 0;
    for (; step < most - at && !(int)ORIGINAL(strncmp, a + at, b + at, step, 0) &&
           ORIGINAL(strnlen, a + at, step, 0, 0) == step;
         step = max_of(step, at / STEPS_PER_LENGTH))
        at += step;
    return at;
}

UNSEEN_FRAME static uint64_t equal_letters(uint64_t a, uint64_t b, uint64_t most)
{
    uint64_t at = 0, step = FIRST_STEP;

    for (; step < most - at && !(int)ORIGINAL(strncasecmp, a + at, b + at, step, 0) &&
           ORIGINAL(strnlen, a + at, step, 0, 0) == step;
         step = max_of(step, at / STEPS_PER_LENGTH))
        at += step;
    return at;
}

#define WEIGHT(base, rate, bytes) ((base) + (bytes) * (rate) / 256)

#define DEFINE_CHOOSER(name, ...)                                                                  \
    static uint64_t choose_##name(void)                                                            \
    {                                                                                              \
        return functions[NUMBER_OF_##name].replacement;                                            \
    }

/* The rare way is a function of its own, so that the usual one needs no frame. */
#define DEFINE_SIZED(name, base, rate, bytes)                                                      \
    UNSEEN_FRAME __attribute__((noipa)) static uint64_t sample_##name(PARAMETERS, uint64_t site)   \
    {                                                                                              \
        add_due_work(site, &functions[NUMBER_OF_##name], NUMBER_OF_##name,                         \
                     WEIGHT(base, rate, bytes));                                                   \
        return ORIGINAL(name, a, b, c, d);                                                         \
    }                                                                                              \
    UNSEEN_FRAME static uint64_t meter_##name(PARAMETERS)                                          \
    {                                                                                              \
        return add_work(CALL_SITE, NUMBER_OF_##name, WEIGHT(base, rate, bytes))                    \
                   ? ORIGINAL(name, a, b, c, d)                                                    \
                   : sample_##name(a, b, c, d, CALL_SITE);                                         \
    }

#define DEFINE_SCANNING(name, base, rate, bytes)                                                   \
    UNSEEN_FRAME static uint64_t meter_##name(PARAMETERS)                                          \
    {                                                                                              \
        uint64_t r = ORIGINAL(name, a, b, c, d), weight = WEIGHT(base, rate, bytes);               \
        if (!add_work(CALL_SITE, NUMBER_OF_##name, weight))                                        \
            add_due_work(CALL_SITE, &functions[NUMBER_OF_##name], NUMBER_OF_##name, weight);       \
        return r;                                                                                  \
    }

ALL_FUNCTIONS(DEFINE_CHOOSER)
SIZED_FUNCTIONS(DEFINE_SIZED)
SCANNING_FUNCTIONS(DEFINE_SCANNING)

#define AS_REBINDING(name, ...)                                                                    \
    {#name, .replacement = (uintptr_t)meter_##name, (uintptr_t)choose_##name},
static struct rebinding functions[FUNCTION_COUNT] = {ALL_FUNCTIONS(AS_REBINDING)};

struct rebinding_set string_functions = {.list = functions, .count = FUNCTION_COUNT};
