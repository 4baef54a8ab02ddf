// What the headers for benchmark harnesses share. Nothing here is for programs to use.
#ifndef ARCTALLY_BENCHMARK_COMMON_H
#define ARCTALLY_BENCHMARK_COMMON_H
#pragma GCC system_header

#include "arctally.h"

#include <cstdint>
#include <map>
#include <new>
#include <string>

// Declares a function that the plugin calls by its symbol, and removes if it has no use for it.
#define ARCTALLY_FOR_PLUGIN_(symbol, declaration)                                                  \
    static declaration __asm__("__arctally_" symbol)                                               \
        __attribute__((__used__, __noinline__, __no_instrument_function__));                       \
    static declaration

// Defines a function that gets this unit's calls of `symbol`, other than its own. It takes a member
// function's object first. The plugin's half of this is in plugin/harnesses/stand_ins.cc.
#define ARCTALLY_STAND_IN_(symbol, declaration) ARCTALLY_FOR_PLUGIN_("around_" symbol, declaration)

// Defines `member_of(tag())` as a pointer to a private member, which an explicit instantiation may
// name. It goes in arctally::detail's unnamed namespace.
#define ARCTALLY_REACH_(tag, member, ...)                                                          \
    struct tag {                                                                                   \
        using type = __VA_ARGS__;                                                                  \
    };                                                                                             \
    ARCTALLY_MEMBER_ inline tag::type member_of(tag);                                              \
    template struct reach<tag, member>

namespace arctally
{
namespace detail
{

namespace
{
template <class Tag, typename Tag::type member> struct reach {
    ARCTALLY_MEMBER_ friend typename Tag::type member_of(Tag) { return member; }
};
} // namespace

// The region of one round of a benchmark. What runs while it is open is inlined or plain, so that
// it adds no work of its own.
class measurement
{
public:
    // A thread that `has_company` measures beside others. It takes no other thread's work into its
    // region until it leads, and its pauses are its own.
    ARCTALLY_MEMBER_ void choose(const std::string &name, bool has_company)
    {
        abandon();
        name_ = name.empty() ? "unnamed" : name;
        text_ = name_.c_str();
        is_alone_ = has_company_ = has_company;
    }

    ARCTALLY_MEMBER_ bool is_under_way() const { return is_under_way_; }

    ARCTALLY_MEMBER_ bool leads() const { return has_company_ && !is_alone_; }

    ARCTALLY_MEMBER_ void start()
    {
        is_under_way_ = true;
        resume();
    }

    // From now on the region covers the threads that are in none of their own.
    ARCTALLY_MEMBER_ void lead()
    {
        close();
        is_alone_ = false;
        resume();
    }

    ARCTALLY_MEMBER_ void pause()
    {
        if (!has_company_)
            close();
        else if (is_open_ && !is_aside_)
            is_aside_ = arctally_thread_region_begin(ARCTALLY_PAUSE_REGION) == ARCTALLY_OK;
    }

    ARCTALLY_MEMBER_ void resume()
    {
        come_back();
        if (is_under_way_ && !is_open_)
            is_open_ = (is_alone_ ? arctally_thread_region_begin(text_)
                                  : arctally_region_begin(text_)) == ARCTALLY_OK;
    }

    ARCTALLY_MEMBER_ void finish(std::uint64_t iterations)
    {
        resume();
        if (is_open_)
            arctally_region_iterations(iterations);
        abandon();
    }

    ARCTALLY_MEMBER_ void abandon()
    {
        close();
        is_under_way_ = false;
    }

    ARCTALLY_MEMBER_ void fail()
    {
        start();
        if (is_open_ && arctally_region_begin(ARCTALLY_FAILURE_REGION) == ARCTALLY_OK) {
            arctally_region_iterations(1);
            arctally_region_end();
        }
        abandon();
    }

private:
    ARCTALLY_MEMBER_ void come_back()
    {
        if (is_aside_)
            arctally_region_end();
        is_aside_ = false;
    }

    ARCTALLY_MEMBER_ void close()
    {
        come_back();
        if (is_open_)
            arctally_region_end();
        is_open_ = false;
    }

    std::string name_;
    const char *text_ = "";
    bool has_company_ = false, is_alone_ = false;
    bool is_under_way_ = false, is_open_ = false, is_aside_ = false;
};

// Benchmarks that shared a region would be weighted by the iterations that the harness happened to
// give each. So those after the first of a name are numbered.
inline std::string numbered(const std::string &name, std::size_t number)
{
    return number == 1 ? name : name + " #" + std::to_string(number);
}

inline std::string with_number(const std::string &name)
{
    static thread_local std::map<std::string, std::size_t> earlier;

    return numbered(name, ++earlier[name]);
}

ARCTALLY_MEMBER_ inline measurement &this_threads_measurement()
{
    static thread_local measurement current;
    return current;
}

} // namespace detail
} // namespace arctally

#endif
