#include "string_functions.h"

#include "aside.h"
#include "work.h"

/* Each has its instructions for a call and for 256 bytes, and how many bytes that call handles. The
   weights are callgrind's counts for glibc 2.36 with AVX2, on
   testsuite/programs/sources/library_calls.c. Here the arguments tell the bytes. */
// clang-format off
#define SIZED_FUNCTIONS(X) \
    X(memmove, 12, 24, c) X(memcpy, 12, 24, c) X(mempcpy, 16, 24, c) \
    X(__memmove_chk, 14, 24, c) X(__memcpy_chk, 14, 24, c) X(__mempcpy_chk, 18, 24, c) \
    X(memset, 13, 14, c) X(__memset_chk, 15, 14, c) X(wmemset, 15, 14, 4 * c) \
    X(__wmemset_chk, 17, 14, 4 * c) X(strncpy, 42, 38, c) X(stpncpy, 42, 38, c)

/* From here on it takes the result `r`. These end with a test that tells a short call beforehand. */
#define BOUNDED_FUNCTIONS(X) \
    X(strnlen, 21, 24, r, b <= SHORT) X(memchr, 21, 26, r ? r - a : c, c <= SHORT) \
    X(memrchr, 23, 26, r ? a + c - r : c, c <= SHORT) \
    X(memcmp, 16, 34, equal_bytes(a, b, c, r), c <= SHORT || differ_soon(a, b)) \
    X(__memcmpeq, 14, 34, equal_bytes(a, b, c, r), c <= SHORT || differ_soon(a, b)) \
    X(wmemcmp, 24, 34, equal_bytes(a, b, 4 * c, r), c <= SHORT / 4) \
    X(strcmp, 21, 46, equal_characters(a, b, UINT64_MAX, r), part_soon(a, b)) \
    X(strncmp, 23, 50, equal_characters(a, b, c, r), c <= SHORT || part_soon(a, b))

#define SCANNING_FUNCTIONS(X) \
    X(strlen, 14, 20, r) X(wcslen, 15, 20, 4 * r) \
    X(strchr, 21, 40, r ? r - a : length_of(a)) X(strchrnul, 21, 40, r - a) \
    X(strrchr, 23, 48, length_of(a)) \
    X(wmemchr, 21, 26, r ? r - a : 4 * c) \
    X(wcschr, 20, 40, r ? r - a : wide_length_of(a)) X(wcsrchr, 19, 48, wide_length_of(a)) \
    X(wcscmp, 23, 46, equal_wide_characters(a, b, UINT64_MAX)) \
    X(wcsncmp, 32, 50, equal_wide_characters(a, b, c)) \
    X(strcasecmp_l, 37, 118, equal_letters(a, b, UINT64_MAX)) \
    X(strncasecmp_l, 37, 122, equal_letters(a, b, c)) \
    X(strcasecmp, 39, 118, equal_letters(a, b, UINT64_MAX)) \
    X(strncasecmp, 40, 122, equal_letters(a, b, c)) \
    X(strcpy, 28, 34, length_of(a)) X(stpcpy, 30, 34, r - a)

/* On some processors these call others of the lists. */
#define COMPOSITE_FUNCTIONS(X) \
    X(strcat, 44, 34, length_of(a)) X(strncat, 50, 34, length_of(a)) \
    X(__strcat_chk, 16, 1792, length_of(a)) X(__strncat_chk, 20, 1792, length_of(a)) \
    X(wcsnlen, 26, 24, 4 * r) X(wcscpy, 34, 80, wide_length_of(a)) \
    X(__wcscpy_chk, 11, 448, wide_length_of(a)) \
    X(wcsncpy, 60, 48, 4 * c) X(wcpncpy, 66, 48, 4 * c) X(wcpcpy, 52, 44, r - a) \
    X(wcscat, 70, 80, wide_length_of(a)) X(wcsncat, 80, 48, wide_length_of(a)) \
    X(__wcpcpy_chk, 12, 512, r - a) X(__wcscat_chk, 18, 448, wide_length_of(a)) \
    X(__wcsncat_chk, 28, 480, wide_length_of(a)) \
    X(rawmemchr, 17, 22, r - a) \
    X(strspn, 27, 48, r) X(strcspn, 33, 176, r) X(strpbrk, 29, 160, r ? r - a : length_of(a)) \
    X(strstr, 48, 132, r ? r - a : length_of(a)) X(memmem, 120, 704, r ? r - a : b) \
    X(strcasestr, 100, 1800, r ? r - a : length_of(a))
// clang-format on

#define ALL_FUNCTIONS(X)                                                                           \
    SIZED_FUNCTIONS(X) BOUNDED_FUNCTIONS(X) SCANNING_FUNCTIONS(X) COMPOSITE_FUNCTIONS(X)
#define AS_NUMBER(name, ...) NUMBER_OF_##name,
enum { ALL_FUNCTIONS(AS_NUMBER) FUNCTION_COUNT };

static struct rebinding functions[FUNCTION_COUNT];

/* None of these functions takes more. */
#define PARAMETERS uint64_t a, uint64_t b, uint64_t c, uint64_t d
typedef uint64_t library_function(PARAMETERS);

#define ORIGINAL(name, a, b, c, d)                                                                 \
    ((library_function *)functions[NUMBER_OF_##name].original)(a, b, c, d)

/* The measuring is left to the library, which knows how far it may read. */
INLINED uint64_t length_of(uint64_t string)
{
    return ORIGINAL(strlen, string, 0, 0, 0);
}

/* A call's weight covers so many bytes, where they fit one vector. The longer a match, the less
   exactly it is measured. */
enum { SHORT = 32, STEPS_PER_LENGTH = 8 };

typedef uint64_t any_word __attribute__((aligned(1), may_alias));

/* The next two tests may read past the ends of their operands, but not into memory that could be
   protected otherwise. */
INLINED bool may_read_ahead(uint64_t a, uint64_t b, uint64_t size)
{
    return size <= PROTECTION_GRAIN && (a | b) % PROTECTION_GRAIN <= PROTECTION_GRAIN - size;
}

/* Whether two blocks differ in the bytes that a short call handles. */
INLINED bool differ_soon(uint64_t first, uint64_t second)
{
    const any_word *a = (const void *)first, *b = (const void *)second;

    _Static_assert(SHORT == 4 * sizeof *a, "all of those bytes are compared");
    return may_read_ahead(first, second, SHORT) &&
           ((a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2]) | (a[3] ^ b[3]));
}

/* Whether two strings differ or end in their first word. */
INLINED bool part_soon(uint64_t a, uint64_t b)
{
    const uint64_t ones = UINT64_MAX / UINT8_MAX;

    if (!may_read_ahead(a, b, sizeof(any_word)))
        return false;
    uint64_t word = *(const any_word *)a;
    return word != *(const any_word *)b || (word - ones) & ~word & ones << 7;
}

UNSEEN_FRAME static uint64_t equal_bytes(uint64_t a, uint64_t b, uint64_t size, uint64_t order)
{
    uint64_t at = 0, step = SHORT;

    if (!(int)order)
        return size;
    for (; step < size - at && !(int)ORIGINAL(memcmp, a + at, b + at, step, 0);
         step = max_of(step, at / STEPS_PER_LENGTH))
        at += step;
    return at;
}

UNSEEN_FRAME static uint64_t equal_characters(uint64_t a, uint64_t b, uint64_t most, uint64_t order)
{
    uint64_t at = 0, step = SHORT;

    if (!(int)order)
        return ORIGINAL(strnlen, a, min_of(most, PTRDIFF_MAX), 0, 0);
    for (; step < most - at && !(int)ORIGINAL(strncmp, a + at, b + at, step, 0) &&
           ORIGINAL(strnlen, a + at, step, 0, 0) == step;
         step = max_of(step, at / STEPS_PER_LENGTH))
        at += step;
    return at;
}

UNSEEN_FRAME static uint64_t equal_letters(uint64_t first, uint64_t second, uint64_t most)
{
    const unsigned char *a = (const void *)first, *b = (const void *)second;
    uint64_t at = 0;

    while (at < most && a[at] && b[at] &&
           (a[at] == b[at] ||
            ((a[at] ^ b[at]) == 'a' - 'A' && (unsigned)(a[at] | b[at]) - 'a' <= 'z' - 'a')))
        at++;
    return at;
}

/* These two give bytes. A static link may have none of the library's functions for this. */
UNSEEN_FRAME static uint64_t equal_wide_characters(uint64_t first, uint64_t second, uint64_t most)
{
    const wchar_t *a = (const void *)first, *b = (const void *)second;
    uint64_t at = 0;

    while (at < most && a[at] && a[at] == b[at])
        at++;
    return at * sizeof *a;
}

INLINED uint64_t wide_length_of(uint64_t string)
{
    return equal_wide_characters(string, string, UINT64_MAX);
}

bool can_measure_strings(void)
{
    return functions[NUMBER_OF_strlen].original && functions[NUMBER_OF_strnlen].original &&
           functions[NUMBER_OF_memcmp].original && functions[NUMBER_OF_strncmp].original;
}

/* Their arguments fit the registers, so that a jump leads to them, and the usual way needs no
 * frame. */
#define APART UNSEEN_FRAME __attribute__((noinline)) static

APART uint64_t sample_and_call(PARAMETERS, uint64_t site, uint64_t weight_and_number)
{
    const struct rebinding *function = &functions[(uint8_t)weight_and_number];

    add_work(site, function, weight_and_number >> 8);
    return ((library_function *)function->original)(a, b, c, d);
}

APART uint64_t sample_scan(uint64_t result, uint64_t weight, uint64_t site, unsigned number)
{
    struct kept_by_strlen kept = save_for_strlen();

    add_work(site, &functions[number], weight);
    restore_for_strlen(kept);
    return result;
}

INLINED uint64_t add_scan(uint64_t result, uint64_t weight, uint64_t site, unsigned number)
{
    return add_work_quickly(site, weight) ? result : sample_scan(result, weight, site, number);
}

INLINED uint64_t weight_of(uint64_t base, uint64_t rate, uint64_t bytes)
{
    return bytes <= SHORT ? base : base + bytes * rate / 256;
}

/* A constant weight takes fewer instructions. */
INLINED bool add_bytes_quickly(uint64_t site, uint64_t base, uint64_t rate, uint64_t bytes)
{
    return __builtin_expect(bytes <= SHORT, 1)
               ? add_little_work(site, base)
               : add_work_quickly(site, weight_of(base, rate, bytes));
}

#define DEFINE_CHOOSER(name, ...)                                                                  \
    static uint64_t choose_##name(void)                                                            \
    {                                                                                              \
        return functions[NUMBER_OF_##name].replacement;                                            \
    }

#define DEFINE_SIZED(name, base, rate, bytes)                                                      \
    BUSY_FRAME static uint64_t meter_##name(PARAMETERS)                                            \
    {                                                                                              \
        return add_bytes_quickly(CALL_SITE, base, rate, bytes)                                     \
                   ? ORIGINAL(name, a, b, c, d)                                                    \
                   : sample_and_call(a, b, c, d, CALL_SITE,                                        \
                                     weight_of(base, rate, bytes) << 8 | NUMBER_OF_##name);        \
    }

#define DEFINE_BOUNDED(name, base, rate, bytes, is_short)                                          \
    APART uint64_t measure_##name(PARAMETERS, uint64_t site)                                       \
    {                                                                                              \
        uint64_t r = ORIGINAL(name, a, b, c, d);                                                   \
        return add_scan(r, weight_of(base, rate, bytes), site, NUMBER_OF_##name);                  \
    }                                                                                              \
    BUSY_FRAME static uint64_t meter_##name(PARAMETERS)                                            \
    {                                                                                              \
        return __builtin_expect(is_short, 1) && add_little_work(CALL_SITE, base)                   \
                   ? ORIGINAL(name, a, b, c, d)                                                    \
                   : measure_##name(a, b, c, d, CALL_SITE);                                        \
    }

#define DEFINE_SCANNING(name, base, rate, bytes)                                                   \
    BUSY_FRAME static uint64_t meter_##name(PARAMETERS)                                            \
    {                                                                                              \
        uint64_t r = ORIGINAL(name, a, b, c, d), scanned = bytes;                                  \
        return add_bytes_quickly(CALL_SITE, base, rate, scanned)                                   \
                   ? r                                                                             \
                   : sample_scan(r, weight_of(base, rate, scanned), CALL_SITE, NUMBER_OF_##name);  \
    }

/* Not all of these use vectors, so each byte counts. */
#define DEFINE_COMPOSITE(name, base, rate, bytes)                                                  \
    BUSY_FRAME static uint64_t meter_##name(PARAMETERS)                                            \
    {                                                                                              \
        struct aside aside = put_meters_aside();                                                   \
        uint64_t r = ORIGINAL(name, a, b, c, d);                                                   \
        take_meters_back(aside);                                                                   \
        return add_scan(r, (base) + (bytes) * (rate) / 256, CALL_SITE, NUMBER_OF_##name);          \
    }

ALL_FUNCTIONS(DEFINE_CHOOSER)
SIZED_FUNCTIONS(DEFINE_SIZED)
BOUNDED_FUNCTIONS(DEFINE_BOUNDED)
SCANNING_FUNCTIONS(DEFINE_SCANNING)
COMPOSITE_FUNCTIONS(DEFINE_COMPOSITE)

#define AS_REBINDING(name, ...)                                                                    \
    {#name, .replacement = (uintptr_t)meter_##name, (uintptr_t)choose_##name},
static struct rebinding functions[FUNCTION_COUNT] = {ALL_FUNCTIONS(AS_REBINDING)};

struct rebinding_set string_functions = {
    .list = functions, .count = FUNCTION_COUNT, .may_be_saved = true};
