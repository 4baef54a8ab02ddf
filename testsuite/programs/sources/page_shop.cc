// A program with the kinds of names and stacks that a page has to show. -DSLOWER changes one
// function's time.
#include <algorithm>
#include <arctally.h>
#include <cstdlib>
#include <map>
#include <pthread.h>
#include <string>
#include <sys/wait.h>
#include <unistd.h>
#include <vector>

#include "keep.h"
#include "spin.h"

#ifdef SLOWER
enum { SCORE_MS = 500 };
#else
enum { SCORE_MS = 200 };
#endif

namespace shop::inventory::warehouse_management
{

using Catalogue = std::map<std::string, std::vector<std::pair<std::string, int>>>;

template <class Key, class Value> struct Index {
    KEEP Catalogue slow_score(const Catalogue &all)
    {
        SPIN(SCORE_MS); // "</script><script>window.injected = 1</script>"
        return all;
    }
    KEEP std::vector<Key> quick_scan(const Value &)
    {
        SPIN(60);
        return {};
    }
    KEEP void store(int) { SPIN(20); }
    KEEP void store(const std::string &) { SPIN(20); }
};

} // namespace shop::inventory::warehouse_management

__attribute__((always_inline)) static inline void checksum()
{
    SPIN(80);
}

KEEP static void parse_header()
{
    checksum();
}

KEEP static void step_348()
{
    SPIN(40);
}

KEEP static void step_3()
{
    SPIN(20);
}

KEEP static void parse_body(int depth) // NOLINT(misc-no-recursion)
{
    SPIN(20);
    if (depth)
        parse_body(depth - 1);
    __asm__ volatile("");
}

KEEP static int by_price(const void *, const void *)
{
    SPIN(60);
    return 0;
}

struct Slow {
    KEEP void operator()(int) const { SPIN(30); }
};

KEEP static void *restock(void *unused)
{
    pthread_setname_np(pthread_self(), "restocker");
    SPIN(100);
    return unused;
}

int main(int argc, char **)
{
    using namespace shop::inventory::warehouse_management;
    Index<std::string, Catalogue> index;
    std::vector<int> prices(argc + 1);
    pthread_t thread;

    index.quick_scan(index.slow_score({}));
    index.store(1);
    index.store("one");
    arctally_region_begin("parsing");
    parse_header();
    parse_body(3);
    arctally_region_end();
    step_348();
    step_3();
    qsort(prices.data(), prices.size(), sizeof(int), by_price);
    std::for_each(prices.begin(), prices.end(), Slow());
    pthread_create(&thread, nullptr, restock, nullptr);
    pthread_join(thread, nullptr);
    if (fork() == 0) {
        step_348();
        return 0;
    }
    return wait(nullptr) < 0;
}
