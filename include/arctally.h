/* Lets a C or C++ program control its own profiling; see docs/control.md.

   The header needs no library. In a program that was built without the plugin, or that runs without
   the runtime, every call does nothing and returns ARCTALLY_UNAVAILABLE. Any thread may call any
   function. Each acts on the calling process, and a forked child starts in its parent's state. */
#ifndef ARCTALLY_H
#define ARCTALLY_H

#include <errno.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What every function returns. */
enum arctally_result {
    ARCTALLY_OK = 0,
    ARCTALLY_UNAVAILABLE = -1, /* built without the plugin, or there is no runtime */
    ARCTALLY_NOT_STARTED = -2, /* the program is dormant, or has called arctally_stop */
    ARCTALLY_ALREADY = -3,     /* already started, on or off; nothing has changed */
    ARCTALLY_NOT_FOUND = -4,   /* no such function is instrumented */
    ARCTALLY_INVALID = -5,     /* a null or empty argument */
    ARCTALLY_FAILED = -6,      /* errno says why */
    ARCTALLY_NO_REGION = -7    /* the calling thread has begun none */
};

enum arctally_state {
    ARCTALLY_STATE_UNAVAILABLE,
    ARCTALLY_STATE_DORMANT,
    ARCTALLY_STATE_ON,
    ARCTALLY_STATE_OFF,
    ARCTALLY_STATE_STOPPED
};

struct arctally_status {
    int state;             /* enum arctally_state */
    unsigned modules;      /* instrumented ones that are loaded */
    const char *directory; /* absolute, and never freed; null if there is none */
};

/* A region of this name says that the benchmark around it has failed, so that no gate passes the
   run. It has to be given an iteration. */
#define ARCTALLY_FAILURE_REGION "<failed>"

/* What runs in a region of this name counts as outside the region around it. */
#define ARCTALLY_PAUSE_REGION "<paused>"

/* ---- Plumbing, down to the next such line ---- */

enum arctally_request_ {
    ARCTALLY_START_,
    ARCTALLY_STOP_,
    ARCTALLY_ON_,
    ARCTALLY_OFF_,
    ARCTALLY_RESET_,
    ARCTALLY_DUMP_,
    ARCTALLY_SNAPSHOT_,
    ARCTALLY_QUERY_,
    ARCTALLY_STATUS_,
    ARCTALLY_REGION_BEGIN_,
    ARCTALLY_THREAD_REGION_BEGIN_,
    ARCTALLY_REGION_END_,
    ARCTALLY_REGION_ITERATIONS_
};

#define ARCTALLY_SERVE_NAME_ "__arctally_serve_v1"
#define ARCTALLY_KEY_OF_SERVE_ 0x61726300
typedef int arctally_server_(int request, const char *text, void *result);

#ifndef ARCTALLY_TYPES_ONLY_

#ifdef __cplusplus
#define ARCTALLY_NULL_ __null
#else
#define ARCTALLY_NULL_ NULL
#endif
#define ARCTALLY_INLINE_                                                                           \
    static __inline__ __attribute__((__always_inline__, __unused__, __no_instrument_function__))

extern int arctally_serve_(int, const char *, void *) __asm__(ARCTALLY_SERVE_NAME_)
    __attribute__((__weak__, __visibility__("default")));
/* The plugin defines this in each module that it makes dormant. */
extern const char arctally_runtime_[] __asm__("__arctally_dormant_runtime")
    __attribute__((__weak__, __visibility__("hidden")));
static void *arctally_dlsym_(void *, const char *) __attribute__((__weakref__("dlsym")));
static unsigned long arctally_getauxval_(unsigned long) __attribute__((__weakref__("getauxval")));

union arctally_symbol_ {
    void *address;
    unsigned long number;
    arctally_server_ *serve;
    void *(*open)(const char *, int);
};

/* The plugin counts no call to a function with such a name. */
static int arctally_send_(int, const char *, void *) __asm__("__arctally_send")
    __attribute__((__noinline__, __unused__, __no_instrument_function__));

static int arctally_send_(int request, const char *text, void *result)
{
    static union arctally_symbol_ found;
    union arctally_symbol_ server, loader;

    if (arctally_serve_)
        return arctally_serve_(request, text, result);
    server.address = __atomic_load_n(&found.address, __ATOMIC_RELAXED);
    if (!server.address && arctally_getauxval_) { /* a runtime from `arctally ctl wake` answers */
        int saved = errno;
        server.number = arctally_getauxval_(ARCTALLY_KEY_OF_SERVE_);
        errno = saved;
    }
    if (!server.address && arctally_dlsym_) {
        loader.address = arctally_dlsym_(ARCTALLY_NULL_, "dlopen");
        if (request == ARCTALLY_START_ && arctally_runtime_ && loader.address &&
            !loader.open(arctally_runtime_, 0x102 /* RTLD_NOW | RTLD_GLOBAL */))
            request = -1;
        server.address = arctally_dlsym_(ARCTALLY_NULL_, ARCTALLY_SERVE_NAME_);
        __atomic_store_n(&found.address, server.address, __ATOMIC_RELAXED);
        arctally_dlsym_(ARCTALLY_NULL_, "dlsym"); /* a look-up that succeeds clears dlerror */
    }
    if (server.address && request >= 0)
        return server.serve(request, text, result);
    return arctally_runtime_ && request > ARCTALLY_START_ ? ARCTALLY_NOT_STARTED
                                                          : ARCTALLY_UNAVAILABLE;
}

/* ---- The functions ---- */

/* Profiles into `directory` from now on, adding to a profile that is there; null keeps the present
   or default one. This wakes a dormant program, and leaves profiling on. Children follow. */
ARCTALLY_INLINE_ int arctally_start(const char *directory)
{
    return arctally_send_(ARCTALLY_START_, directory, ARCTALLY_NULL_);
}

/* Ends profiling until the next arctally_start, writes gmon.out and mon.out, and gives back the
   timers, the signals and memory. */
ARCTALLY_INLINE_ int arctally_stop(void)
{
    return arctally_send_(ARCTALLY_STOP_, ARCTALLY_NULL_, ARCTALLY_NULL_);
}

/* Resumes; the counts go on from where they were. */
ARCTALLY_INLINE_ int arctally_on(void)
{
    return arctally_send_(ARCTALLY_ON_, ARCTALLY_NULL_, ARCTALLY_NULL_);
}

ARCTALLY_INLINE_ int arctally_off(void)
{
    return arctally_send_(ARCTALLY_OFF_, ARCTALLY_NULL_, ARCTALLY_NULL_);
}

/* Sets this process's counts and times to zero, whether it is on or off. */
ARCTALLY_INLINE_ int arctally_reset(void)
{
    return arctally_send_(ARCTALLY_RESET_, ARCTALLY_NULL_, ARCTALLY_NULL_);
}

/* Writes gmon.out and mon.out now, as exit would. */
ARCTALLY_INLINE_ int arctally_dump(void)
{
    return arctally_send_(ARCTALLY_DUMP_, ARCTALLY_NULL_, ARCTALLY_NULL_);
}

/* Saves the run's profile so far in the new directory `path`, which every command can read. */
ARCTALLY_INLINE_ int arctally_snapshot(const char *path)
{
    return arctally_send_(ARCTALLY_SNAPSHOT_, path, ARCTALLY_NULL_);
}

/* This process's calls to the function with that symbol (mangled, in C++), or 0 on failure. */
ARCTALLY_INLINE_ int arctally_query(const char *symbol, uint64_t *calls)
{
    if (calls)
        *calls = 0;
    return arctally_send_(ARCTALLY_QUERY_, symbol, calls);
}

/* Fills in `status`, whatever it returns. */
ARCTALLY_INLINE_ int arctally_get_status(struct arctally_status *status)
{
    int result = ARCTALLY_INVALID;
    if (status) {
        status->state = arctally_runtime_ ? ARCTALLY_STATE_DORMANT : ARCTALLY_STATE_UNAVAILABLE;
        status->modules = 0;
        status->directory = ARCTALLY_NULL_;
        result = arctally_send_(ARCTALLY_STATUS_, ARCTALLY_NULL_, status);
    }
    return result == ARCTALLY_NOT_STARTED ? ARCTALLY_OK : result;
}

/* What the calling thread does until the matching end counts under `name`, inside any region that
   it has begun already. The main thread's regions also cover threads that have begun none. */
ARCTALLY_INLINE_ int arctally_region_begin(const char *name)
{
    return arctally_send_(ARCTALLY_REGION_BEGIN_, name, ARCTALLY_NULL_);
}

/* The same, but it covers the calling thread alone, even if that is the main one. */
ARCTALLY_INLINE_ int arctally_thread_region_begin(const char *name)
{
    return arctally_send_(ARCTALLY_THREAD_REGION_BEGIN_, name, ARCTALLY_NULL_);
}

/* Says that the calling thread's innermost region has done `count` more rounds of the same work.
   `arctally diff` and `arctally growth` then compare that region per iteration. */
ARCTALLY_INLINE_ int arctally_region_iterations(uint64_t count)
{
    return arctally_send_(ARCTALLY_REGION_ITERATIONS_, ARCTALLY_NULL_, &count);
}

ARCTALLY_INLINE_ int arctally_region_end(void)
{
    return arctally_send_(ARCTALLY_REGION_END_, ARCTALLY_NULL_, ARCTALLY_NULL_);
}

ARCTALLY_INLINE_ const char *arctally_strerror(int result)
{
    switch (result) {
    case ARCTALLY_OK:
        return "success";
    case ARCTALLY_UNAVAILABLE:
        return "the program runs without arctally";
    case ARCTALLY_NOT_STARTED:
        return "profiling is not started";
    case ARCTALLY_ALREADY:
        return "profiling is in that state already";
    case ARCTALLY_NOT_FOUND:
        return "no such function is instrumented";
    case ARCTALLY_INVALID:
        return "an argument is null or empty";
    case ARCTALLY_NO_REGION:
        return "this thread has begun no region";
    default:
        return "a system call failed; see errno";
    }
}

#endif

#ifdef __cplusplus
}

#define ARCTALLY_MEMBER_ __attribute__((__always_inline__, __no_instrument_function__))

namespace arctally
{

/* A region that lasts as long as the object. */
class region
{
public:
    ARCTALLY_MEMBER_ explicit region(const char *name, bool this_thread_alone = false)
        : began_((this_thread_alone ? arctally_thread_region_begin(name)
                                    : arctally_region_begin(name)) == ARCTALLY_OK)
    {
    }
    ARCTALLY_MEMBER_ ~region()
    {
        if (began_)
            arctally_region_end();
    }

private:
    bool began_;

    region(const region &);
    region &operator=(const region &);
};

} /* namespace arctally */
#endif

#endif
