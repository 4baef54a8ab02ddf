// For each line of input it does a little steady work. With "burst", std::async starts much more.
#include <cstdio>
#include <future>

#include "keep.h"
#include "spin.h"

KEEP static void steady()
{
    SPIN(40);
}

KEEP static void crunch()
{
    SPIN(200);
}

int main()
{
    for (char line[16]; fgets(line, sizeof line, stdin) != nullptr; fflush(stdout)) {
        steady();
        if (line[0] == 'b')
            std::async(std::launch::async, crunch).get();
        puts("done");
    }
}
