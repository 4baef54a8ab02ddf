// Makes the timed part of each Catch2 benchmark a region; see docs/benchmarks.md. It goes after
// Catch2's header. In blocks mode the plugin includes it by itself.
#if !defined(ARCTALLY_BENCHMARK_CATCH2_H) && defined(INTERNAL_CATCH_BENCHMARK)
#define ARCTALLY_BENCHMARK_CATCH2_H
#pragma GCC system_header

#include "arctally-benchmark-common.h"

#include <type_traits>
#include <utility>

namespace arctally
{
namespace detail
{
namespace
{

using Catch::Benchmark::Chronometer;
using catch2_clock = Catch::Benchmark::Detail::ChronometerConcept;

ARCTALLY_REACH_(chronometer_clock, &Chronometer::impl, catch2_clock *Chronometer::*);

// Catch2 starts and stops this around the loop that it times. The region changes while Catch2's own
// clock runs, which keeps the calls of that clock out of it.
class region_clock final : public catch2_clock
{
public:
    ARCTALLY_MEMBER_ region_clock(const Chronometer &meter, const std::string &name)
        : clock_(*(meter.*member_of(chronometer_clock()))), runs_(meter.runs())
    {
        region_.choose(name, false);
    }

    ARCTALLY_MEMBER_ void complete() { is_complete_ = true; }

    // A failed assertion or any other exception skips complete().
    __attribute__((__no_instrument_function__)) ~region_clock() override
    {
        if (!is_complete_)
            region_.fail();
    }

    __attribute__((__no_instrument_function__)) void start() override
    {
        clock_.start();
        region_.start();
    }

    __attribute__((__no_instrument_function__)) void finish() override
    {
        region_.finish(static_cast<std::uint64_t>(runs_));
        clock_.finish();
    }

private:
    catch2_clock &clock_;
    int runs_;
    measurement region_;
    bool is_complete_ = false;
};

// Takes the place of Catch2's object in its macros, and hands that the body with our clock.
class catch2_benchmark
{
public:
    explicit catch2_benchmark(std::string name) : name_(std::move(name)) {}

    explicit operator bool() const { return true; }

    template <class Body> catch2_benchmark &operator=(Body body)
    {
        const std::string region =
            with_number(Catch::getResultCapture().getCurrentTestName() + "/" + name_);
        Catch::Benchmark::Detail::BenchmarkFunction function(std::move(body));
        Catch::Benchmark::Benchmark benchmark{std::string(name_)};

        benchmark = [&](Chronometer meter) {
            region_clock clock(meter, region);
            function(Chronometer(clock, meter.runs()));
            clock.complete();
        };
        return *this;
    }

private:
    std::string name_;
};

} // namespace
} // namespace detail
} // namespace arctally

#undef INTERNAL_CATCH_BENCHMARK
#undef INTERNAL_CATCH_BENCHMARK_ADVANCED
#define INTERNAL_CATCH_BENCHMARK_ADVANCED(variable, name)                                          \
    if (::arctally::detail::catch2_benchmark variable{name})                                       \
    variable = [&]
#define INTERNAL_CATCH_BENCHMARK(variable, name, index)                                            \
    INTERNAL_CATCH_BENCHMARK_ADVANCED(variable, name)(int index)

#endif
