/* usage: indirect-calls SITES TARGETS ROUNDS. In a round, each site calls each target once. */
#include <stdlib.h>

#define TEN(each, n)                                                                               \
    each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7)        \
        each(n##8) each(n##9)
#define HUNDRED(each, n)                                                                           \
    TEN(each, n##0)                                                                                \
    TEN(each, n##1)                                                                                \
    TEN(each, n##2)                                                                                \
    TEN(each, n##3)                                                                                \
    TEN(each, n##4) TEN(each, n##5) TEN(each, n##6) TEN(each, n##7) TEN(each, n##8) TEN(each, n##9)
#define THOUSAND(each)                                                                             \
    HUNDRED(each, 10)                                                                              \
    HUNDRED(each, 11)                                                                              \
    HUNDRED(each, 12)                                                                              \
    HUNDRED(each, 13)                                                                              \
    HUNDRED(each, 14)                                                                              \
    HUNDRED(each, 15) HUNDRED(each, 16) HUNDRED(each, 17) HUNDRED(each, 18) HUNDRED(each, 19)

#define TARGET(n)                                                                                  \
    __attribute__((noipa)) static long target##n(long value)                                       \
    {                                                                                              \
        return value + (n);                                                                        \
    }
#define TARGET_NAME(n) target##n,
THOUSAND(TARGET)
static long (*const targets[])(long) = {THOUSAND(TARGET_NAME)};

#define SITE(n)                                                                                    \
    __attribute__((noipa)) static long site##n(long count, long rounds)                            \
    {                                                                                              \
        long sum = 0;                                                                              \
        while (rounds-- > 0)                                                                       \
            for (long i = 0; i < count; i++)                                                       \
                sum = targets[i](sum);                                                             \
        return sum;                                                                                \
    }
#define SITE_NAME(n) site##n,
THOUSAND(SITE)
static long (*const sites[])(long, long) = {THOUSAND(SITE_NAME)};

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    long site_count = strtol(argv[1], NULL, 10);
    long target_count = strtol(argv[2], NULL, 10);
    long rounds = strtol(argv[3], NULL, 10);

    if (site_count == 1)
        return sites[0](target_count, rounds) == 0;
    while (rounds-- > 0)
        for (long i = 0; i < site_count; i++)
            sites[i](target_count, 1);
    return 0;
}
