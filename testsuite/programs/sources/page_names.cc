// Functions that only their class, its arguments or their parameters tell apart. Each has a number
// of calls of its own.
#include <algorithm>
#include <string>

#include "keep.h"
#include "spin.h"

static volatile int sink;

namespace storage_engine_of_the_warehouse::second_generation
{

template <class Key, class Value> struct Cache {
    KEEP void lookup() { sink = 1; }
};

template <class Item> struct Queue {
    KEEP void lookup() { sink = 2; }
};

template <class Item> struct Stack {
    KEEP void lookup() { sink = 3; }
    KEEP void push(Item) { sink = 4; }
    KEEP void push(const std::string &) { sink = 5; }
};

} // namespace storage_engine_of_the_warehouse::second_generation

KEEP static void visit(int)
{
    SPIN(100);
}

int main()
{
    using namespace storage_engine_of_the_warehouse::second_generation;
    const int items[] = {1};

    for (int i = 0; i < 4000; i++) {
        Cache<std::string, int>().lookup(); // a line that is too long for a narrow window to hold
        if (i < 3000)
            Cache<int, int>().lookup();
        if (i < 2000)
            Queue<long>().lookup();
        if (i < 1000)
            Stack<char>().lookup();
    }
    Stack<char>().push('a');
    Stack<char>().push(std::string(100, 'b'));
    std::for_each(items, items + 1, visit);
}
