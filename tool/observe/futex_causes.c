#include "futex_causes.h"

#include "futex_hints.h"
#include "tool/record/tracee.h"
#include "tool/util/memory.h"
#include "variables.h"

#include <inttypes.h>
#include <linux/futex.h>
#include <pthread.h>

enum {
    CONTENDED = 2,          /* a lock's word while others wait */
    LARGEST_CONDITION = 64, /* with what C++ wraps around it */
    JOINABLE = 2,           /* the higher of the two states of a thread that a join waits in */
    LARGEST_PHASE = 3,      /* of a rwlock's two futexes; its count of readers is higher */
    LOCK_PI_ON_CLOCK = 13,  /* FUTEX_LOCK_PI2, which older headers lack */
    JOIN_STATE_REACH = 1024 /* from a thread's list node to its state, or more */
};

_Static_assert(offsetof(pthread_mutex_t, __data.__owner) == MUTEX_OWNER_OFFSET,
               "as the runtime has it");

struct futex {
    const struct blocked_thread *blocked;
    uint64_t address;
    int operation;
    uint32_t value;
    bool is_shared;
};

static bool is_thread(const struct futex *futex, uint32_t tid)
{
    return find_sibling(futex->blocked->subjects, futex->blocked->thread->process, (pid_t)tid);
}

static bool read_memory(const struct futex *futex, uint64_t address, void *buffer, size_t size)
{
    return tracee_read(futex->blocked->thread->tid, address, buffer, size);
}

static bool looks_like_held_mutex(const struct futex *futex)
{
    pthread_mutex_t mutex;

    return read_memory(futex, futex->address, &mutex, sizeof mutex) && mutex.__data.__lock &&
           mutex.__data.__nusers && is_thread(futex, (uint32_t)mutex.__data.__owner);
}

/* A thread's descriptor has a node of a doubly linked list, and then the thread's ID. */
static bool is_in_thread_descriptor(const struct futex *futex)
{
    uint64_t words[JOIN_STATE_REACH / sizeof(uint64_t) + 1], back = 0;
    uint64_t start = futex->address / sizeof *words * sizeof *words + sizeof *words - sizeof words;

    if (!read_memory(futex, start, words, sizeof words))
        return false;
    for (size_t i = 0; i + 2 < COUNT_OF(words); i++)
        if (words[i] && words[i + 1] && is_thread(futex, (uint32_t)words[i + 2]) &&
            read_memory(futex, words[i] + sizeof back, &back, sizeof back) &&
            back == start + i * sizeof *words)
            return true;
    return false;
}

/* A join waits on the thread's ID, or from glibc 2.43 on a state further on in its descriptor. */
static bool looks_like_join(const struct futex *futex)
{
    return futex->is_shared && futex->value &&
           (futex->value <= JOINABLE ? is_in_thread_descriptor(futex)
                                     : is_thread(futex, futex->value));
}

/* The call and the memory overrule the names: a condition takes its mutex again within
   pthread_cond_wait, and a function that leaves by a tail call has no frame to be named by. */
static enum primitive primitive_of(const struct futex *futex, struct futex_hint hint)
{
    bool is_lock_call = futex->operation == FUTEX_LOCK_PI || futex->operation == LOCK_PI_ON_CLOCK ||
                        (futex->operation == FUTEX_WAIT &&
                         (futex->value == CONTENDED || (futex->value & FUTEX_WAITERS)));

    if (hint.is_raw || hint.primitive == POSIX_BARRIER)
        return hint.primitive;
    if (is_lock_call && (hint.is_c_library || hint.primitive))
        return POSIX_MUTEX;
    if (hint.primitive)
        return hint.primitive;
    if (looks_like_join(futex))
        return POSIX_JOIN;
    return looks_like_held_mutex(futex) ? POSIX_MUTEX : UNKNOWN_PRIMITIVE;
}

/* A variable of up to `size` bytes is the object itself, wherever in it the address lies. */
static const char *object_name(const struct futex *futex, uint64_t address, size_t size)
{
    const struct variable *variable = variable_at(&futex->blocked->thread->process->map, address);

    if (!variable)
        return format_in(futex->blocked->zone, "0x%" PRIx64, address);
    return variable->offset && variable->size > size
               ? format_in(futex->blocked->zone, "%s+%" PRIu64, variable->name, variable->offset)
               : variable->name;
}

/* C++ waits for a value that is not 32 bits wide on a word of its own, which many objects share. */
static struct cause other_cause(const struct futex *futex, enum primitive primitive,
                                uint64_t address)
{
    static const char *const nouns[PRIMITIVES] = {
        [UNKNOWN_PRIMITIVE] = "futex", [POSIX_SEMAPHORE] = "semaphore", [POSIX_BARRIER] = "barrier",
        [POSIX_ONCE] = "once flag",    [STD_GUARD] = "static's",        [STD_LATCH] = "latch",
        [STD_BARRIER] = "barrier",     [STD_SEMAPHORE] = "semaphore",   [STD_ATOMIC] = "atomic"};
    const struct variable *variable = variable_at(&futex->blocked->thread->process->map, address);
    struct zone *zone = futex->blocked->zone;

    return (struct cause){.object = variable && variable->is_std && primitive != STD_GUARD
                                        ? format_in(zone, "an unnamed %s", nouns[primitive])
                                        : format_in(zone, "the %s %s", nouns[primitive],
                                                    object_name(futex, address, 0))};
}

struct cause find_futex_cause(const struct blocked_thread *blocked, uint64_t *owner_word)
{
    const uint64_t *arguments = blocked->call.arguments;
    const struct futex futex = {blocked, arguments[0], (int)arguments[1] & FUTEX_CMD_MASK,
                                (uint32_t)arguments[2], !(arguments[1] & FUTEX_PRIVATE_FLAG)};
    struct futex_hint hint = find_futex_hint(blocked);
    enum primitive primitive = primitive_of(&futex, hint);
    /* Conditions, barriers and rwlocks have two futexes side by side. */
    uint64_t address = futex.address, pair = address / sizeof address * sizeof address;

    switch (primitive) {
    case POSIX_MUTEX:
        /* The C library's inner locks are one word, with other data after it. */
        if (hint.primitive == POSIX_MUTEX || hint.primitive == POSIX_CONDITION ||
            looks_like_held_mutex(&futex))
            *owner_word = address + MUTEX_OWNER_OFFSET;
        return (struct cause){.kind = WAIT_MUTEX, .object = object_name(&futex, address, 0)};
    case POSIX_RWLOCK:
        if (futex.value <= LARGEST_PHASE)
            address = pair - offsetof(pthread_rwlock_t, __data.__wrphase_futex);
        *owner_word = address + offsetof(pthread_rwlock_t, __data.__cur_writer);
        return (struct cause){.kind = WAIT_RWLOCK, .object = object_name(&futex, address, 0)};
    case POSIX_CONDITION:
        return (struct cause){.kind = WAIT_CONDITION,
                              .object = object_name(&futex, pair, LARGEST_CONDITION)};
    case STD_FUTURE:
        return (struct cause){.kind = WAIT_CONDITION, .object = "of a future"};
    case POSIX_JOIN:
        return (struct cause){.kind = WAIT_JOIN, .object = "a thread"};
    default:
        return other_cause(&futex, primitive, primitive == POSIX_BARRIER ? pair : address);
    }
}
