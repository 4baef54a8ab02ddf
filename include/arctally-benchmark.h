// Makes the timed loop of each Google Benchmark a region, without its set-up and its pauses; see
// docs/benchmarks.md. In blocks mode the plugin includes this header by itself.
#if !defined(ARCTALLY_BENCHMARK_H) && defined(__cplusplus) && __cplusplus >= 201103L
#define ARCTALLY_BENCHMARK_H
#pragma GCC system_header

#include "arctally-benchmark-common.h"

// After release 1.9.5 a unit may have only the header of the state, which is all that this needs.
#if !defined(BENCHMARK_PRIVATE_DECLARE_F) && !defined(BENCHMARK_STATE_H_)
#include <benchmark/benchmark.h>
#endif

#include <initializer_list>
#include <mutex>
#include <unistd.h>
#include <vector>

namespace arctally
{
namespace detail
{

using benchmark::State;

// Before release 1.8 a state has no name, and this is that of the benchmark that the thread runs.
ARCTALLY_MEMBER_ inline const char *&running_benchmark()
{
    static thread_local const char *name;
    return name;
}

// Of each pair, the first is for the releases that have the member function.
template <class S> auto family_of(const S &state, const char *, int) -> decltype(state.name())
{
    return state.name();
}
template <class S> std::string family_of(const S &, const char *fallback, long)
{
    return running_benchmark() ? running_benchmark() : fallback;
}
template <class S> auto threads_of(const S &state, int) -> decltype(state.threads())
{
    return state.threads();
}
template <class S> int threads_of(const S &state, long)
{
    return state.threads;
}
template <class S>
ARCTALLY_MEMBER_ inline auto index_of(const S &state, int) -> decltype(state.thread_index())
{
    return state.thread_index();
}
template <class S> ARCTALLY_MEMBER_ inline int index_of(const S &state, long)
{
    return state.thread_index;
}

namespace
{
ARCTALLY_REACH_(state_arguments, &State::range_, std::vector<std::int64_t> State::*);
ARCTALLY_REACH_(state_start, &State::StartKeepRunning, void (State::*)());
ARCTALLY_REACH_(state_finish, &State::FinishKeepRunning, void (State::*)());

ARCTALLY_MEMBER_ inline const std::vector<std::int64_t> &arguments_of(const State &state)
{
    return state.*member_of(state_arguments());
}
} // namespace

// The library runs a benchmark in several rounds, and does not say whose round it is. So benchmarks
// of one name are told apart by the unit that holds their loop.
inline std::string name_in_unit(const std::string &name, const void *unit)
{
    static std::mutex lock;
    static std::map<std::string, std::map<const void *, std::size_t>> numbers;
    std::lock_guard<std::mutex> guard(lock);
    auto &units = numbers[name];

    return numbered(name, units.insert({unit, units.size() + 1}).first->second);
}

// Where the library runs several threads, each has a region to itself, since the others may still
// be setting up. Between the library's two barriers the first one's also covers helper threads.
inline void choose_region(const State &state, std::string name,
                          const std::vector<std::int64_t> &arguments, const void *unit = nullptr)
{
    int threads = threads_of(state, 0);

    for (std::int64_t argument : arguments)
        name += "/" + std::to_string(argument);
    if (threads > 1)
        name += "/threads:" + std::to_string(threads);
    this_threads_measurement().choose(unit ? name_in_unit(name, unit) : name, threads > 1);
}

static inline void choose_region(const State &state)
{
    static char this_unit;

    choose_region(state, family_of(state, "unnamed", 0), arguments_of(state), &this_unit);
}

// After a barrier the others wait until the first thread has changed its region, so that no work
// falls to either side by chance. A first thread that never comes keeps nobody waiting.
struct turn {
    bool is_taken;

    ARCTALLY_MEMBER_ void take() { __atomic_store_n(&is_taken, true, __ATOMIC_RELEASE); }
    ARCTALLY_MEMBER_ void give_up() { __atomic_store_n(&is_taken, false, __ATOMIC_RELEASE); }
    ARCTALLY_MEMBER_ void await() const
    {
        while (__atomic_load_n(&is_taken, __ATOMIC_ACQUIRE))
            ::usleep(1);
    }
};

enum barrier { before_loop, after_loop };

ARCTALLY_MEMBER_ inline turn &turn_at(barrier which)
{
    static turn turns[2];
    return turns[which];
}

ARCTALLY_STAND_IN_("_ZN9benchmark5State16StartKeepRunningEv", void start_loop(State &state))
{
    const bool leads = index_of(state, 0) == 0 && threads_of(state, 0) > 1;

    if (!this_threads_measurement().is_under_way() && !state.error_occurred()) {
        choose_region(state);
        this_threads_measurement().start();
    }
    if (leads)
        turn_at(before_loop).take();
    (state.*member_of(state_start()))();
    if (leads) {
        this_threads_measurement().lead();
        turn_at(before_loop).give_up();
    }
    turn_at(before_loop).await();
}

ARCTALLY_STAND_IN_("_ZN9benchmark5State17FinishKeepRunningEv", void finish_loop(State &state))
{
    const bool leads = this_threads_measurement().leads();

    if (leads)
        turn_at(after_loop).take();
    (state.*member_of(state_finish()))();
    if (!leads)
        turn_at(after_loop).await();
    this_threads_measurement().finish(static_cast<std::uint64_t>(state.iterations()));
    if (leads)
        turn_at(after_loop).give_up();
}

// The region changes while the library's clock runs. That chooses the number of iterations, and
// would otherwise ask for millions of changes.
ARCTALLY_STAND_IN_("_ZN9benchmark5State11PauseTimingEv", void pause_loop(State &state))
{
    this_threads_measurement().pause();
    state.PauseTiming();
}

ARCTALLY_STAND_IN_("_ZN9benchmark5State12ResumeTimingEv", void resume_loop(State &state))
{
    state.ResumeTiming();
    this_threads_measurement().resume();
}

static inline void mark_failure(const State &state)
{
    if (!this_threads_measurement().is_under_way())
        choose_region(state);
    this_threads_measurement().fail();
}

#if _GLIBCXX_USE_CXX11_ABI
#define ARCTALLY_STRING_ "RKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
#else
#define ARCTALLY_STRING_ "RKSs"
#endif

// The message is a string from release 1.8 on. These have to compile with either.
ARCTALLY_STAND_IN_("_ZN9benchmark5State13SkipWithErrorEPKc",
                   void fail_with_text(State &state, const char *message))
{
    mark_failure(state);
    state.SkipWithError(message);
}

ARCTALLY_STAND_IN_("_ZN9benchmark5State13SkipWithErrorE" ARCTALLY_STRING_,
                   void fail_with_string(State &state, const std::string &message))
{
    mark_failure(state);
    state.SkipWithError(message.c_str());
}

// The library's own function is not there to be named before release 1.8.
void skip_with_message(State &, const std::string &) __asm__(
    "_ZN9benchmark5State15SkipWithMessageE" ARCTALLY_STRING_);

ARCTALLY_STAND_IN_("_ZN9benchmark5State15SkipWithMessageE" ARCTALLY_STRING_,
                   void skip(State &state, const std::string &message))
{
    this_threads_measurement().abandon();
    skip_with_message(state, message);
}

// Every release whose states have no name defines this macro.
#ifdef BENCHMARK_HAS_CXX11
namespace
{
using benchmark::internal::Benchmark;
using benchmark::internal::Function;
using benchmark::internal::FunctionBenchmark;

ARCTALLY_REACH_(benchmark_name, &Benchmark::name_, std::string Benchmark::*);
} // namespace

ARCTALLY_FOR_PLUGIN_("benchmark_runs", void note_run(const Benchmark &benchmark))
{
    running_benchmark() = (benchmark.*member_of(benchmark_name())).c_str();
}

namespace
{
// The library's own Run is not compiled with the plugin. This has no data, so it fits in its place.
struct named_function : FunctionBenchmark {
    using FunctionBenchmark::FunctionBenchmark;

    __attribute__((__no_instrument_function__)) void Run(State &state) override
    {
        note_run(*this);
        FunctionBenchmark::Run(state);
    }
};
} // namespace

ARCTALLY_STAND_IN_("_ZN9benchmark8internal17FunctionBenchmarkC1EPKcPFvRNS_5StateEE",
                   void make_function(void *place, const char *name, Function *function))
{
    ::new (place) named_function(name, function);
}
#endif

} // namespace detail

// Gives a loop's region a name of the program's choice. It also works without the plugin, where
// only the code under test is instrumented; pauses are then in the region.
//
//     for (auto _ : arctally::profiled(state, {state.range(0)}, "name"))  // the region is name/512
class profiled
{
public:
    ARCTALLY_MEMBER_ explicit profiled(benchmark::State &state,
                                       std::initializer_list<std::int64_t> arguments = {},
                                       const char *name = nullptr,
                                       const char *function = __builtin_FUNCTION())
        : state_(state)
    {
        detail::choose_region(state, name ? name : detail::family_of(state, function, 0),
                              arguments.size() ? arguments : detail::arguments_of(state));
        detail::this_threads_measurement().start();
    }

    ARCTALLY_MEMBER_ ~profiled()
    {
        if (state_.error_occurred())
            detail::this_threads_measurement().fail();
        else
            detail::this_threads_measurement().finish(
                static_cast<std::uint64_t>(state_.iterations()));
    }

    ARCTALLY_MEMBER_ benchmark::State::StateIterator begin() { return state_.begin(); }
    ARCTALLY_MEMBER_ benchmark::State::StateIterator end() { return state_.end(); }

private:
    benchmark::State &state_;
};

} // namespace arctally

#endif
