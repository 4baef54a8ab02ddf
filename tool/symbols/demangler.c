#include "demangler.h"

#include "lib/base/system.h"
#include "tool/util/interrupt.h"
#include "tool/util/memory.h"
#include "tool/util/numbers.h"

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
    BASE_STACK = 4 << 20,
    STACK_PER_BYTE = 512,
    STACK_PER_SAVED_TEMPLATE = 64,
    LARGEST_STACK = 1 << 30,
};

/* Any symbol may grow by USUAL_GROWTH and take USUAL_NS. It may have the extra bytes and time too,
   until such symbols have used up the process's allowance, so a file full of them costs little. */
enum {
    USUAL_GROWTH = 256,
    LONGEST_NAME = 64 << 20,
    EXTRA_BYTES = 8 << 20,
    USUAL_NS = 10000000,
    NS_PER_BYTE = 100,
    EXTRA_NS = 250000000,
    ALLOWANCE = 256 << 20,
};

struct job {
    const char *symbol;
    size_t longest;
    uint64_t nanoseconds;
    char *name;
    size_t length, capacity;
    bool is_complete, is_abandoned;
    sigjmp_buf escape;
};

/* The job, while it may be left. The demangler itself takes no lock and no heap memory. */
static _Thread_local struct job *volatile running;

static void abandon(int signal)
{
    struct job *job = running;

    if (job) {
        running = NULL;
        siglongjmp(job->escape, signal);
    }
}

static void append(const char *text, size_t length, void *argument)
{
    struct job *job = argument;

    if (length > job->longest - job->length)
        abandon(SIGRTMAX);
    running = NULL;
    if (job->length + length >= job->capacity) {
        job->capacity = 2 * (job->length + length) + 1;
        job->name = checked(realloc(job->name, job->capacity));
    }
    *(char *)mempcpy(job->name + job->length, text, length) = '\0';
    job->length += length;
    running = job;
}

/* The two demanglers spell some expressions differently, and filters in the plugin follow the C++
   runtime's, so that one gets all that it accepts. */
static bool demangle(struct job *job)
{
    if (strlen(job->symbol) <= LONGEST_FOR_RUNTIME)
        return runtime_demangle(job->symbol, append, job) == 0;
    return cplus_demangle_v3_callback(job->symbol, DMGL_PARAMS | DMGL_TYPES | DMGL_NO_RECURSE_LIMIT,
                                      append, job);
}

static void run(struct job *job)
{
    if (sigsetjmp(job->escape, false) == 0) {
        running = job;
        job->is_complete = demangle(job);
        running = NULL;
    } else {
        job->is_abandoned = true;
    }
}

/* A timer costs more than most symbols do. The demangler prints as it works, and so meets the limit
   on a name's length, except in packs and in conversion operators. */
static bool may_work_in_silence(const char *symbol)
{
    static const char codes[][3] = {"Dp", "sp", "sZ", "sP", "JE", "IE", "cv"};

    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (strstr(symbol, codes[i]))
            return true;
    return false;
}

/* CPU time is the measure, so that a busy machine gives the same names as an idle one. */
static void *run_with_timer(void *argument)
{
    struct job *job = argument;
    struct sigevent alarm = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMAX, ._sigev_un._tid = gettid()};
    struct timespec limit = as_timespec(job->nanoseconds);
    sigset_t only = signal_set(SIGNALS(SIGRTMAX), SIGNALS(0)), before;
    timer_t timer;

    signal(SIGRTMAX, abandon);
    pthread_sigmask(SIG_UNBLOCK, &only, &before);
    const bool is_timed = timer_create(CLOCK_THREAD_CPUTIME_ID, &alarm, &timer) == 0;
    if (is_timed)
        timer_settime(timer, 0, &(struct itimerspec){limit, limit}, NULL);
    run(job);
    if (is_timed)
        timer_delete(timer);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return NULL;
}

/* The demangler keeps its whole tree on the stack, with a table that has room for each template in
   the scope of each reference. */
static void run_on_large_stack(struct job *job, size_t length)
{
    size_t templates = 0, references = 0;
    pthread_attr_t attributes;
    pthread_t thread;

    for (const char *at = job->symbol; *at; at++) {
        templates += *at == 'I';
        references += (*at == 'R' || *at == 'O') && (at[1] == 'T' || at[1] == 'S');
    }
    size_t stack =
        BASE_STACK + length * STACK_PER_BYTE + templates * references * STACK_PER_SAVED_TEMPLATE;
    if (length > LARGEST_STACK / STACK_PER_BYTE || stack > LARGEST_STACK ||
        pthread_attr_init(&attributes) != 0)
        return;
    if (pthread_attr_setstacksize(&attributes, stack) == 0 &&
        pthread_create(&thread, &attributes, run_with_timer, job) == 0)
        pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}

char *demangle_within_limits(const char *symbol)
{
    static atomic_size_t allowance_used;
    size_t length = strlen(symbol), usual = min_of(length * USUAL_GROWTH, LONGEST_NAME);
    bool has_extra = allowance_used < ALLOWANCE;
    struct job job = {.symbol = symbol,
                      .longest = usual + (has_extra ? EXTRA_BYTES : 0),
                      .nanoseconds = USUAL_NS + usual * NS_PER_BYTE + (has_extra ? EXTRA_NS : 0)};

    if (length > LONGEST_FOR_RUNTIME)
        run_on_large_stack(&job, length);
    else if (may_work_in_silence(symbol))
        run_with_timer(&job);
    else
        run(&job);
    allowance_used += job.is_abandoned ? EXTRA_BYTES : excess_over(job.length, usual);
    if (job.is_complete)
        return job.name;
    free(job.name);
    return NULL;
}
