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

inline std::string region_of(const Bench &bench, std::string name)
{
    if (bench.title() != "benchmark")
        name = bench.title() + "/" + name;
    if (bench.complexityN() > 0)
        name += "/" + std::to_string(static_cast<std::uint64_t>(bench.complexityN()));
    return with_number(name);
}

ARCTALLY_STAND_IN_("_ZN6ankerl9nanobench6detail14IterationLogicC1ERKNS0_5BenchE",
                   void begin_run(void *place, const Bench &bench))
{
    this_threads_measurement().choose(region_of(bench, bench.name()), false);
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

#if ANKERL_NANOBENCH_VERSION_MAJOR > 4 || ANKERL_NANOBENCH_VERSION_MINOR >= 6
using ankerl::nanobench::CompareResult;
using ankerl::nanobench::detail::ErasedOp;

namespace
{
ARCTALLY_REACH_(bench_compare, &Bench::compareImpl,
                CompareResult (Bench::*)(const std::vector<std::string> &,
                                         const std::vector<ErasedOp> &));

// One side of Bench::compare. Its epochs take turns with those of the others.
struct alternative {
    ErasedOp operation;
    measurement region;

    // Only an exception leaves an epoch under way.
    ARCTALLY_MEMBER_ ~alternative()
    {
        if (region.is_under_way())
            region.fail();
    }

    __attribute__((__no_instrument_function__)) static void run(void *place, std::uint64_t count)
    {
        alternative &self = *static_cast<alternative *>(place);

        if (!count)
            return;
        self.region.start();
        self.operation.run(self.operation.op, count);
        self.region.finish(count);
    }
};
} // namespace

#if _GLIBCXX_USE_CXX11_ABI
#define ARCTALLY_NAMES_AND_OPERATIONS_                                                             \
    "RKSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS8_EE"                     \
    "RKS2_INS0_6detail8ErasedOpESaISE_EE"
#else
#define ARCTALLY_NAMES_AND_OPERATIONS_ "RKSt6vectorISsSaISsEERKS2_INS0_6detail8ErasedOpESaIS8_EE"
#endif

ARCTALLY_STAND_IN_("_ZN6ankerl9nanobench5Bench11compareImplE" ARCTALLY_NAMES_AND_OPERATIONS_,
                   CompareResult compare(Bench &bench, const std::vector<std::string> &names,
                                         const std::vector<ErasedOp> &operations))
{
    std::vector<alternative> alternatives(operations.size());
    std::vector<ErasedOp> in_regions;

    for (std::size_t i = 0; i < operations.size(); i++) {
        alternatives[i].operation = operations[i];
        alternatives[i].region.choose(region_of(bench, names[i]), false);
        in_regions.push_back({alternative::run, &alternatives[i]});
    }
    return (bench.*member_of(bench_compare()))(names, in_regions);
}
#endif

} // namespace detail
} // namespace arctally

#endif
