// usage: prog SCENE. Every wait of the scene lasts until standard input ends.
#include <atomic>
#include <barrier>
#include <future>
#include <latch>
#include <linux/futex.h>
#include <mutex>
#include <pthread.h>
#include <semaphore.h>
#include <semaphore>
#include <shared_mutex>
#include <string_view>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

#include "keep.h"

enum { DEADLINE_SECONDS = 300 };

std::vector<std::thread> threads;
sem_t *taken;
std::atomic<bool> is_over;

KEEP void await_end()
{
    char byte = 0;
    while (read(0, &byte, 1) > 0)
        ;
}

// It tells the first thread that it has its lock.
KEEP void stay()
{
    sem_post(taken);
    if (!is_over)
        await_end();
}

KEEP void compute()
{
    sem_post(taken);
    while (!is_over)
        ;
}

void start(void (*holder)(), void (*waiter)())
{
    if (holder) {
        threads.emplace_back(holder);
        sem_wait(taken);
    }
    if (waiter)
        threads.emplace_back(waiter);
}

// The empty statement keeps the last call from being a tail call.
#define FUNCTION(name, ...)                                                                        \
    KEEP void name()                                                                               \
    {                                                                                              \
        __VA_ARGS__;                                                                               \
        asm volatile("");                                                                          \
    }

// These wait while the word is 2, as the waiters of a mutex do.
std::latch done(2);
std::atomic<int> level(2);
std::atomic<long> wide(2);
struct alignas(8) {
    int first = 2, second = 2;
} words;
std::barrier<> phase(2);
std::counting_semaphore<> tickets(0);
std::promise<int> promise;
std::once_flag once;
sem_t slots;
pthread_barrier_t meeting;

KEEP int initial_value()
{
    stay();
    return 1;
}

KEEP int lazy_value()
{
    static int value = initial_value();
    return value;
}

FUNCTION(for_latch, done.wait())
FUNCTION(for_atomic, level.wait(2))
FUNCTION(for_wide_atomic, wide.wait(2))
FUNCTION(for_futex, while (!is_over) syscall(SYS_futex, &words.second, FUTEX_WAIT_PRIVATE, 2, 0))
FUNCTION(for_barrier, phase.arrive_and_wait())
FUNCTION(for_semaphore, tickets.acquire())
FUNCTION(for_future, promise.get_future().wait())
FUNCTION(for_once, std::call_once(once, stay))
FUNCTION(for_static, lazy_value())
FUNCTION(for_posix_semaphore, sem_wait(&slots))
FUNCTION(for_posix_barrier, pthread_barrier_wait(&meeting))

void wait_for_no_mutex()
{
    sem_init(&slots, 0, 0);
    pthread_barrier_init(&meeting, nullptr, 2);
    start(for_once, for_once);
    start(for_static, for_static);
    for (auto waiter : {for_latch, for_atomic, for_wide_atomic, for_futex, for_barrier,
                        for_semaphore, for_future, for_posix_semaphore, for_posix_barrier})
        start(nullptr, waiter);
    await_end();
    is_over = true;
    done.count_down(2);
    level = 0;
    level.notify_all();
    wide = 0;
    wide.notify_all();
    __atomic_store_n(&words.second, 0, __ATOMIC_SEQ_CST);
    syscall(SYS_futex, &words.second, FUTEX_WAKE_PRIVATE, 1);
    phase.arrive_and_drop();
    tickets.release();
    promise.set_value(1);
    sem_post(&slots);
    pthread_barrier_wait(&meeting);
}

pthread_mutex_t inheriting, robust, *across;
std::timed_mutex timed;
std::recursive_mutex recursive;
std::shared_mutex shared, busy;

#define PAIR(name, take, work, give, want, drop)                                                   \
    FUNCTION(hold_##name, take; work(); give) FUNCTION(for_##name, want; drop)
#define POSIX_PAIR(name, lock)                                                                     \
    PAIR(name, pthread_mutex_lock(lock), stay, pthread_mutex_unlock(lock),                         \
         pthread_mutex_lock(lock), pthread_mutex_unlock(lock))

POSIX_PAIR(inheriting, &inheriting)
POSIX_PAIR(robust, &robust)
POSIX_PAIR(across, across)
PAIR(timed, timed.lock(), stay, timed.unlock(),
     (void)timed.try_lock_for(std::chrono::seconds(DEADLINE_SECONDS)), timed.unlock())
PAIR(recursive, recursive.lock(), stay, recursive.unlock(), recursive.lock(), recursive.unlock())
PAIR(shared, shared.lock_shared(), stay, shared.unlock_shared(), shared.lock(), shared.unlock())
PAIR(busy, busy.lock_shared(), compute, busy.unlock_shared(), busy.lock(), busy.unlock())
FUNCTION(stand_by, stay())

void initialize(pthread_mutex_t *mutex, int (*set)(pthread_mutexattr_t *, int), int value)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    set(&attributes, value);
    pthread_mutex_init(mutex, &attributes);
}

template <class Type> Type *shared_with_children()
{
    return static_cast<Type *>(
        mmap(nullptr, sizeof(Type), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
}

void wait_for_every_lock()
{
    across = shared_with_children<pthread_mutex_t>();
    initialize(across, pthread_mutexattr_setpshared, PTHREAD_PROCESS_SHARED);
    initialize(&inheriting, pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT);
    initialize(&robust, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
    if (fork() == 0) {
        hold_across();
        exit(0);
    }
    sem_wait(taken);
    start(stand_by, for_across);
    start(hold_inheriting, for_inheriting);
    start(hold_robust, for_robust);
    start(hold_timed, for_timed);
    start(hold_recursive, for_recursive);
    start(hold_shared, for_shared);
    wait(nullptr);
}

// Nothing in these names says what they do.
struct Door {
    std::mutex mutex;
    void enter() { mutex.lock(); }
    void leave() { mutex.unlock(); }
} front, back;

struct Visit {
    Door &door;
    explicit Visit(Door &door) : door(door) { door.enter(); }
    ~Visit() { door.leave(); }
};

template <int depth> KEEP void descend(void (*work)())
{
    if constexpr (depth > 0)
        descend<depth - 1>(work);
    else
        work();
    asm volatile("");
}

FUNCTION(hold_front, Visit visit(front); descend<8>(stay))
FUNCTION(for_front, Visit visit(front))
FUNCTION(hold_back, Visit visit(back); descend<100>(compute))
FUNCTION(for_back, Visit visit(back))

// A live profile then has the calls that release the lock.
void rehearse(void (*holder)(), void (*waiter)())
{
    is_over = true;
    holder();
    sem_wait(taken);
    waiter();
    is_over = false;
}

int main(int, char **words)
{
    std::string_view scene = words[1];

    alarm(DEADLINE_SECONDS);
    taken = shared_with_children<sem_t>();
    sem_init(taken, 1, 0);
    if (scene == "futexes")
        wait_for_no_mutex();
    if (scene == "locks")
        wait_for_every_lock();
    if (scene == "running reader") {
        start(stand_by, nullptr);
        start(hold_busy, for_busy);
    }
    if (scene == "wrappers") {
        rehearse(hold_front, for_front);
        start(hold_front, for_front);
    }
    if (scene == "deep") {
        rehearse(hold_back, for_back);
        start(hold_back, for_back);
    }
    await_end();
    is_over = true;
    for (std::thread &thread : threads)
        thread.join();
}
