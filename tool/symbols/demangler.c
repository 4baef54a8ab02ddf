#include "demangler.h"

#include "tool/util/memory.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Without this, libiberty.h declares a basename that conflicts with glibc's. */
#define HAVE_DECL_BASENAME 1
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

/* What __cxa_demangle does, with the text passed to a callback. It is in libsupc++, and returns 0
   on success. */
int runtime_demangle(const char *symbol, demangle_callbackref append,
                     void *argument) __asm__("__gcclibcxx_demangle_callback");

enum {
    /* The C++ runtime refuses longer symbols, which may not fit on an ordinary stack. */
    LONGEST_FOR_RUNTIME = 1024,
    HARMLESS_REFERENCES = 16,
    HARMLESS_CONVERSIONS = 4,
    BASE_STACK = 4 << 20,
    STACK_PER_BYTE = 512,
    STACK_PER_SAVED_TEMPLATE = 64,
    LARGEST_STACK = 1 << 30,
};

/* Any symbol may grow by USUAL_GROWTH and take USUAL_MS. It may have the extra bytes and time too,
   until such symbols have used up the process's allowance, so a file full of them costs little. */
enum {
    USUAL_GROWTH = 256,
    LONGEST_NAME = 64 << 20,
    EXTRA_BYTES = 8 << 20,
    USUAL_MS = 10,
    BYTES_PER_MS = 10000,
    EXTRA_MS = 250,
    ALLOWANCE = 256 << 20,
};
static atomic_size_t allowance_used;

struct job {
    const char *symbol;
    char *name;
    size_t length, capacity, longest;
    bool is_complete;
    jmp_buf give_up;
};

static void append(const char *text, size_t length, void *argument)
{
    struct job *job = argument;
    int state;

    if (length > job->longest - job->length)
        longjmp(job->give_up, 1);
    if (job->length + length >= job->capacity) {
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
        job->capacity = 2 * (job->length + length) + 1;
        job->name = checked(realloc(job->name, job->capacity));
        pthread_setcancelstate(state, &state);
    }
    memcpy(job->name + job->length, text, length);
    job->length += length;
    job->name[job->length] = '\0';
}

/* The two demanglers spell some expressions differently, and filters in the plugin follow the C++
   runtime's, so that one gets all that it accepts. Neither takes a lock or heap memory, so they can
   be left at any point. */
static void run(struct job *job)
{
    if (setjmp(job->give_up) != 0)
        return;
    if (strlen(job->symbol) <= LONGEST_FOR_RUNTIME)
        job->is_complete = runtime_demangle(job->symbol, append, job) == 0;
    else
        job->is_complete = cplus_demangle_v3_callback(
            job->symbol, DMGL_PARAMS | DMGL_TYPES | DMGL_NO_RECURSE_LIMIT, append, job);
}

static void *run_until_cancelled(void *job)
{
    int type;

    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
    run(job);
    pthread_setcanceltype(type, &type);
    return NULL;
}

/* The demangler keeps its whole tree on the stack, with a table that has room for each template in
   the scope of each reference. */
static size_t stack_needed(const char *symbol, size_t length)
{
    size_t templates = 0, references = 0;

    if (length > LARGEST_STACK / STACK_PER_BYTE)
        return SIZE_MAX;
    for (const char *at = symbol; *at; at++) {
        templates += *at == 'I';
        references += (*at == 'R' || *at == 'O') && (at[1] == 'T' || at[1] == 'S');
    }
    return BASE_STACK + length * STACK_PER_BYTE + templates * references * STACK_PER_SAVED_TEMPLATE;
}

/* Nested conversion operators, and packs among many back references, can take exponential time
   without printing anything. All else prints as it goes, so the limit on a name's length stops it.
 */
static bool can_stall(const char *symbol)
{
    static const char codes[][3] = {"Dp", "sp", "sZ", "sP", "JE", "IE"};
    size_t references = 0, conversions = 0;
    bool is_in_reference = false;

    for (const char *at = symbol; *at; at++) {
        conversions += at[0] == 'c' && at[1] == 'v';
        references += is_in_reference && *at == '_';
        is_in_reference =
            *at == 'S' || *at == 'T' ||
            (is_in_reference && ((*at >= '0' && *at <= '9') || (*at >= 'A' && *at <= 'Z')));
    }
    for (size_t i = 0; references > HARMLESS_REFERENCES && i < COUNT_OF(codes); i++)
        if (strstr(symbol, codes[i]))
            return true;
    return conversions > HARMLESS_CONVERSIONS;
}

static bool ends_soon(pthread_t thread)
{
    struct timespec deadline;

    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_nsec += USUAL_MS * 1000000L;
    deadline.tv_sec += deadline.tv_nsec / 1000000000;
    deadline.tv_nsec %= 1000000000;
    return pthread_timedjoin_np(thread, NULL, &deadline) == 0;
}

/* CPU time is the measure, so that a busy machine gives the same names as an idle one. */
static size_t milliseconds_used(pthread_t thread)
{
    clockid_t clock;
    struct timespec used;

    if (pthread_getcpuclockid(thread, &clock) != 0 || clock_gettime(clock, &used) != 0)
        return 0;
    return (size_t)used.tv_sec * 1000 + (size_t)used.tv_nsec / 1000000;
}

static void run_on_own_thread(struct job *job, size_t stack, size_t milliseconds)
{
    pthread_attr_t attributes;
    pthread_t thread;

    if (stack > LARGEST_STACK || pthread_attr_init(&attributes) != 0)
        return;
    bool has_started = pthread_attr_setstacksize(&attributes, stack) == 0 &&
                       pthread_create(&thread, &attributes, run_until_cancelled, job) == 0;
    pthread_attr_destroy(&attributes);
    while (has_started && !ends_soon(thread))
        if (milliseconds_used(thread) > milliseconds) {
            pthread_cancel(thread);
            pthread_join(thread, NULL);
            allowance_used += EXTRA_BYTES;
            return;
        }
}

char *demangle_within_limits(const char *symbol)
{
    size_t length = strlen(symbol);
    size_t usual = min_of(length * USUAL_GROWTH, LONGEST_NAME);
    bool has_extra = allowance_used < ALLOWANCE;
    struct job job = {.symbol = symbol, .longest = usual + (has_extra ? EXTRA_BYTES : 0)};

    if (length <= LONGEST_FOR_RUNTIME && !can_stall(symbol))
        run(&job);
    else
        run_on_own_thread(&job, stack_needed(symbol, length),
                          USUAL_MS + usual / BYTES_PER_MS + (has_extra ? EXTRA_MS : 0));
    if (job.length > usual)
        allowance_used += job.length - usual;
    if (job.is_complete)
        return job.name;
    free(job.name);
    return NULL;
}
