// Each function allocates in one way. test_heap.py has the figures that follow from this.
#include <keep.h>

#include <cstdlib>
#include <cstring>
#include <malloc.h>
#include <new>
#include <string>
#include <vector>

static void *volatile kept;

KEEP static void churn()
{
    for (int i = 0; i < 300000; i++) {
        std::string text;
        text.append(99, 'x');
        kept = &text[0]; // NOLINT(readability-container-data-pointer)
    }
}

KEEP static void hoard()
{
    std::vector<std::vector<char>> all;
    all.reserve(4000);
    for (int i = 0; i < 4000; i++)
        all.emplace_back(10000); // holds the peak
    kept = all.data();
}

KEEP static void leak()
{
    for (int i = 0; i < 8000; i++)
        kept = malloc(1000); // leaks
}

struct alignas(256) Aligned {
    char bytes[256];
};

// 12 allocations of 6,556 bytes, all freed.
KEEP static void every_kind()
{
    void *block = nullptr;

    free(kept = calloc(10, 10));
    free(kept = aligned_alloc(64, 128));
    free(kept = memalign(64, 72));
    free(kept = valloc(1000));
    free(kept = posix_memalign(&block, 64, 1000) == 0 ? block : nullptr);
    kept = realloc(kept = malloc(100), 900); // NOLINT(bugprone-suspicious-realloc-usage)
    free(kept = reallocarray(kept, 10, 100));
    static const char *volatile text = "123456789";
    free(kept = strdup(text));
    delete[] static_cast<char *>(kept = new char[1000]);
    delete[] static_cast<char *>(kept = new (std::nothrow) char[990]);
    delete static_cast<Aligned *>(kept = new Aligned);
}

int main()
{
    churn();
    hoard();
    leak();
    every_kind();
}
