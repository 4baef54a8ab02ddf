// Makes the timed loop of a Google Benchmark a region, without its set-up; see docs/benchmarks.md.
//
//     for (auto _ : arctally::profiled(state))                    // the region is BM_name
//     for (auto _ : arctally::profiled(state, {state.range(0)}))  // or BM_name/512
#ifndef ARCTALLY_BENCHMARK_H
#define ARCTALLY_BENCHMARK_H

#include "arctally.h"

#include <benchmark/benchmark.h>

#include <cstdint>
#include <initializer_list>
#include <string>

namespace arctally
{

// The region begins before the benchmark's clock starts, and ends after it stops. Where the library
// runs several threads, each has a region to itself, since the others may still be setting up.
class profiled
{
public:
    ARCTALLY_MEMBER_ explicit profiled(benchmark::State &state,
                                       std::initializer_list<std::int64_t> arguments = {},
                                       const char *name = __builtin_FUNCTION())
        : state_(state), name_(full_name(name, arguments)),
          region_(name_.c_str(), state.threads() > 1)
    {
    }

    ARCTALLY_MEMBER_ ~profiled()
    {
        arctally_region_iterations(static_cast<std::uint64_t>(state_.iterations()));
    }

    ARCTALLY_MEMBER_ benchmark::State::StateIterator begin() { return state_.begin(); }
    ARCTALLY_MEMBER_ benchmark::State::StateIterator end() { return state_.end(); }

private:
    benchmark::State &state_;
    std::string name_;
    region region_;

    static std::string full_name(std::string name, std::initializer_list<std::int64_t> arguments)
    {
        for (std::int64_t argument : arguments)
            name += "/" + std::to_string(argument);
        return name;
    }
};

} // namespace arctally

#endif
