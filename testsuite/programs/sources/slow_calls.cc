// Each kind of call is made 2,000 times, and is slow once. That call prints its name, its thread,
// when it began, and the CPU time and elapsed time that it took. The first argument is the
// milliseconds that it is to take.
#include "keep.h"
#include "spin.h"

#include <cstdio>
#include <cstdlib>
#include <thread>
#include <unistd.h>

static long slow_ms;
static volatile int sink;

static double seconds_on(clockid_t clock)
{
    timespec now{};
    clock_gettime(clock, &now);
    return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9;
}

static const double started = seconds_on(CLOCK_MONOTONIC);

extern "C" {
KEEP static void grind(const char *name)
{
    double start = seconds_on(CLOCK_MONOTONIC);
    double used = seconds_on(CLOCK_THREAD_CPUTIME_ID);

    SPIN(slow_ms);
    std::printf("%s %d %f %f %f\n", name, gettid(), start - started,
                seconds_on(CLOCK_THREAD_CPUTIME_ID) - used, seconds_on(CLOCK_MONOTONIC) - start);
}

KEEP static void direct(bool is_slow)
{
    if (is_slow)
        grind("direct");
    sink = sink + 1;
}

// NOLINTNEXTLINE(misc-no-recursion): that is what is tested
KEEP static void recursive(bool is_slow, int depth)
{
    if (depth)
        recursive(is_slow, depth - 1);
    else if (is_slow)
        grind("recursive");
    sink = sink + 1;
}

KEEP static void tail(bool is_slow)
{
    if (is_slow)
        grind("tail");
}

KEEP static void throwing(bool is_slow)
{
    if (is_slow) {
        grind("throwing");
        throw 1;
    }
}
}

struct Shape {
    virtual ~Shape() = default;
    virtual void draw(bool is_slow) = 0;
};

struct Square : Shape {
    KEEP void draw(bool is_slow) override
    {
        if (is_slow)
            grind("Square::draw(bool)");
        sink = sink + 1;
    }
};

KEEP static void make_calls(Shape *shape, int first)
{
    for (int i = 0; i < 2000; i++) {
        direct(i == first);
        recursive(i == first + 1, 20);
        tail(i == first + 2);
        shape->draw(i == first + 3);
        try {
            throwing(i == first + 4);
        } catch (int) {
            sink = sink + 1;
        }
    }
}

int main(int argc, char **argv)
{
    Square square;

    slow_ms = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 0;
    std::thread other(make_calls, &square, 100);
    make_calls(&square, 1000);
    other.join();
}
