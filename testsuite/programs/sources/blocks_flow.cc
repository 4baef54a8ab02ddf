// Control leaves blocks in every way that it can. Each marked line's count follows from the loops.
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "keep.h"

static thread_local volatile long sink;
static std::jmp_buf landing;

KEEP void throw_on_third(int i)
{
    if (i % 3 == 0)
        throw i;
    sink = 1; // runs 200
}

KEEP void catch_all()
{
    for (int i = 0; i < 300; i++)
        try {
            sink = 2; // runs 300
            throw_on_third(i);
            sink = 3; // runs 200
        } catch (int) {
            sink = 4; // runs 100
        }
}

KEEP void jump_on_fifth(int i)
{
    if (i % 5 == 0)
        std::longjmp(landing, 1); // NOLINT(cert-err52-cpp)
}

KEEP void land_all()
{
    for (volatile int i = 0; i < 500; i = i + 1)
        if (setjmp(landing)) { // NOLINT(cert-err52-cpp)
            sink = 5;          // runs 100
        } else {
            jump_on_fifth(i);
            sink = 6; // runs 400
        }
}

KEEP void dispatch(int rounds)
{
    static void *const steps[] = {&&first, &&second, &&last};
    int i = 0;
first:
    sink = 7; // runs 51
    goto *steps[i++ < rounds ? 1 : 2];
second:
    sink = 8;
    goto *steps[sink - 8];
last:
    sink = 9; // runs 1
}

KEEP void choose(int i)
{
    switch (i % 8) {
    case 0:
        sink = 10; // runs 10
        [[fallthrough]];
    case 1:
        sink = sink + 11; // runs 20
        break;
    case 2:
        sink = sink * 12; // runs 10
        break;
    case 3:
        sink = sink ^ 13; // runs 10
        break;
    case 5:
        sink = sink | 14; // runs 10
        break;
    default:
        sink = sink & 15; // runs 30
    }
}

static inline void repeat(int rounds)
{
    sink = -1;
#pragma GCC unroll 1
    for (int i = 0; i < rounds; i++)
        sink = i; // runs 1335
}

KEEP void repeat_all(int rounds)
{
    for (int i = 0; i < rounds; i++)
        repeat(rounds + i); // runs 30
}

KEEP void on_signal(int)
{
    sink = 16; // runs 70
}

KEEP void *race(void *)
{
    for (int i = 0; i < 400000; i++)
        if (i & 3)
            sink = 17; // runs 1200000
    return nullptr;
}

KEEP void split()
{
    sink = 18; // runs 1
    pid_t child = fork();
    sink = 19; // runs 2
    if (!child)
        _exit(0);
    waitpid(child, nullptr, 0);
    sink = 20; // runs 1
}

int main(int argc, char **)
{
    pthread_t threads[4];

    catch_all();
    land_all();
    dispatch(50);
    repeat_all(30);
    for (int i = 0; i < 80; i++)
        choose(i);
    std::signal(SIGUSR1, on_signal);
    for (int i = 0; i < 70; i++)
        std::raise(SIGUSR1);
    for (pthread_t &thread : threads)
        pthread_create(&thread, nullptr, race, nullptr);
    for (pthread_t thread : threads)
        pthread_join(thread, nullptr);
    split();
    if (argc > 1)
        std::raise(SIGKILL);
    return std::puts("done") < 0;
}
