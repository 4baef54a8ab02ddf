#include <arctally-benchmark.h>

#define KEPT __attribute__((noipa))

static thread_local volatile long sink;

KEPT void prepare()
{
    sink = 0;
}
KEPT void step()
{
    sink = sink + 1;
}

static void BM_steps(benchmark::State &state)
{
    prepare();
    for (auto _ : arctally::profiled(state, {state.range(0)}))
        for (int i = 0; i < state.range(0); i++)
            step();
    prepare();
}

static void BM_threaded(benchmark::State &state)
{
    prepare();
    for (auto _ : arctally::profiled(state))
        step();
    prepare();
}

BENCHMARK(BM_steps)->Arg(3)->Arg(50)->Iterations(100);
BENCHMARK(BM_threaded)->Threads(3)->Iterations(7000);
BENCHMARK_MAIN();
