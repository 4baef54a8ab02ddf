// Makes the timed loop of each nanobench benchmark a region; see docs/benchmarks.md. It goes after
// nanobench's header. In blocks mode the plugin includes it by itself.
#if !defined(ARCTALLY_BENCHMARK_NANOBENCH_H) && ANKERL_NANOBENCH_VERSION_MAJOR >= 4
#define ARCTALLY_BENCHMARK_NANOBENCH_H
#pragma GCC system_header

#include "arctally-benchmark-common.h"

namespace arctally
{
namespace detail
{

using ankerl::nanobench::Bench;
using ankerl::nanobench::detail::IterationLogic;
using ankerl::nanobench::detail::PerformanceCounters;

// The object that lasts for one call of Bench::run, or null outside one.
ARCTALLY_MEMBER_ inline const IterationLogic *&running_logic()
{
    static thread_local const IterationLogic *logic;
    return logic;
}

ARCTALLY_STAND_IN_("_ZN6ankerl9nanobench6detail14IterationLogicC1ERKNS0_5BenchE",
                   void begin_run(void *place, const Bench &bench))
{
    std::string name = bench.name();

    if (bench.title() != "benchmark")
        name = bench.title() + "/" + name;
    if (bench.complexityN() > 0)
        name += "/" + std::to_string(static_cast<std::uint64_t>(bench.complexityN()));
    this_threads_measurement().choose(name, false);
    running_logic() = ::new (place) IterationLogic(bench);
}

// Only an exception ends a run that still wants iterations.
ARCTALLY_STAND_IN_("_ZN6ankerl9nanobench6detail14IterationLogicD1Ev",
                   void end_run(IterationLogic &logic))
{
    if (logic.numIters())
        this_threads_measurement().fail();
    running_logic() = nullptr;
    logic.~IterationLogic();
}

ARCTALLY_STAND_IN_("_ZN6ankerl9nanobench6detail19PerformanceCounters12beginMeasureEv",
                   void begin_epoch(PerformanceCounters &counters))
{
    counters.beginMeasure();
    if (running_logic())
        this_threads_measurement().start();
}

ARCTALLY_STAND_IN_("_ZN6ankerl9nanobench6detail19PerformanceCounters10endMeasureEv",
                   void end_epoch(PerformanceCounters &counters))
{
    if (running_logic())
        this_threads_measurement().finish(running_logic()->numIters());
    counters.endMeasure();
}

} // namespace detail
} // namespace arctally

#endif
