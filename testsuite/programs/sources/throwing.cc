// Two threads spend their time inside the unwinder, while a third loads and unloads a library.
#include "keep.h"

#include <atomic>
#include <dlfcn.h>
#include <thread>

static std::atomic<bool> is_done;

KEEP void thrower(int depth)
{
    if (depth == 0)
        throw 1;
    thrower(depth - 1);
    is_done = false;
}

KEEP void catcher()
{
    for (int i = 0; i < 20000; i++)
        try {
            thrower(4);
        } catch (int) {
        }
}

int main()
{
    std::thread loader([] {
        while (!is_done)
            dlclose(dlopen("./libmodule.so", RTLD_NOW));
    });
    std::thread other(catcher);
    catcher();
    other.join();
    is_done = true;
    loader.join();
}
