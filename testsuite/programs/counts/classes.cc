/* Virtual calls through thunks of each kind, member pointers, templates and exceptions.
 * arc poke Both::poke 30
 * arc poke Right::poke 4
 * arc copy_of Both::copy 6
 * arc ask Diamond::answer 5
 * arc through_member Both::poke 7
 * calls Both::poke 37
 * calls Both::copy 6
 * arc main risky<int> 50
 * arc risky<int> fail 10
 * arc risky<int> Guard::release 50
 * arc main recover 10
 * calls Early::announce 2
 */
#include "keep.h"

#include <stdexcept>

namespace
{
volatile int sink;
}

struct Left {
    virtual ~Left() = default;
    long left = 1;
};

struct Right {
    virtual ~Right() = default;
    KEEP virtual long poke() { return right; }
    KEEP virtual Right *copy() { return this; }
    long right = 2;
};

struct Both : Left, Right {
    KEEP long poke() override { return left + right; }
    KEEP Both *copy() override { return this; }
};

struct Base {
    virtual ~Base() = default;
    virtual long answer() = 0;
    long base = 40;
};

struct Diamond : Left, virtual Base {
    KEEP long answer() override { return base + 2 * left; }
};

KEEP long poke(Right &object)
{
    return object.poke();
}
KEEP Right *copy_of(Right &object)
{
    return object.copy();
}
KEEP long ask(Base &object)
{
    return object.answer();
}
KEEP long through_member(Right &object, long (Right::*member)())
{
    return (object.*member)();
}

struct Guard {
    KEEP static void release() { sink = 1; }
    __attribute__((always_inline)) ~Guard() { release(); }
};

KEEP void fail()
{
    throw std::runtime_error("expected");
}
KEEP int recover()
{
    return 100;
}

template <typename T> KEEP T risky(T value)
{
    Guard guard;
    if (value % 5 == 0)
        fail();
    return 1;
}

struct Early {
    KEEP static void announce() noexcept { sink = 2; }
    Early() noexcept { announce(); }
    ~Early() { announce(); }
} early;

int main()
{
    Both both;
    Right right;
    Diamond diamond;
    long n = 0;

    for (int i = 0; i < 34; i++)
        n += poke(i < 30 ? both : right);
    for (int i = 0; i < 6; i++)
        n += copy_of(both) == &both;
    for (int i = 0; i < 5; i++)
        n += ask(diamond);
    for (int i = 0; i < 7; i++)
        n += through_member(both, &Right::poke);
    for (int i = 0; i < 50; i++) {
        try {
            n += risky(i);
        } catch (const std::exception &) {
            n += recover();
        }
    }
    return n != 1375;
}
