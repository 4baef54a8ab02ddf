/* Rank r calls step 1000 * (r + 1) times. */
#include <mpi.h>

static volatile int sink;

__attribute__((noipa)) void step(void)
{
    sink++;
}

int main(int argc, char **argv)
{
    int rank = 0;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < 1000 * (rank + 1); i++)
        step();
    return MPI_Finalize();
}
