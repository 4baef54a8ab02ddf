/* An OpenMP region is a function of its own, which the library calls once in each thread.
 * flags -fopenmp
 * calls main 1
 * calls square 400000
 * arc main._omp_fn.0 square 400000
 * arc <outside> main._omp_fn.0 4
 */
#include "keep.h"

KEEP long square(long x)
{
    return x * x;
}

int main(void)
{
    long total = 0;
#pragma omp parallel for num_threads(4) reduction(+ : total)
    for (int i = 0; i < 400000; i++)
        total += square(i % 2);
    return total != 200000;
}
