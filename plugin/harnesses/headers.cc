#include "headers.h"

// Only the compilers of the C family have these, and the plugin has to load into the others too.
extern cpp_reader *parse_in __attribute__((weak));
// NOLINTBEGIN(readability-redundant-declaration)
extern decltype(cpp_defined) cpp_defined __attribute__((weak));
extern decltype(cpp_get_callbacks) cpp_get_callbacks __attribute__((weak));
extern decltype(cpp_get_options) cpp_get_options __attribute__((weak));
extern decltype(cpp_push_include) cpp_push_include __attribute__((weak));
// NOLINTEND(readability-redundant-declaration)

namespace
{

// The macros tell a harness's header from another project's file of the same name, and from a
// release that is too old for our header to compile with.
struct Harness {
    const char *header, *macro, *our_header;
    const char *second_macro = macro;
};

const Harness harnesses[] = {
    {"benchmark.h", "BENCHMARK_PRIVATE_CONCAT_NAME", "arctally-benchmark.h"},
    {"state.h", "BENCHMARK_STATE_H_", "arctally-benchmark.h", "BENCHMARK_BUILTIN_EXPECT"},
    {"catch.hpp", "INTERNAL_CATCH_BENCHMARK", "arctally-benchmark-catch2.h"},
    {"catch_amalgamated.hpp", "INTERNAL_CATCH_BENCHMARK", "arctally-benchmark-catch2.h"},
    {"catch_benchmark.hpp", "INTERNAL_CATCH_BENCHMARK", "arctally-benchmark-catch2.h"},
    {"nanobench.h", "ANKERL_NANOBENCH_H_INCLUDED", "arctally-benchmark-nanobench.h"},
};

std::string header_folder;
void (*compilers_file_change)(cpp_reader *, const line_map_ordinary *);

bool is_defined(cpp_reader *reader, const char *macro)
{
    return cpp_defined(reader, reinterpret_cast<const unsigned char *>(macro),
                       static_cast<int>(strlen(macro)));
}

// GCC stacks the files of -include from this callback too.
void change_file(cpp_reader *reader, const line_map_ordinary *map)
{
    compilers_file_change(reader, map);
    if (!map || map->reason != LC_LEAVE)
        return;
    const char *left = lbasename(ORDINARY_MAP_FILE_NAME(map - 1));
    for (const Harness &harness : harnesses)
        if (strcmp(left, harness.header) == 0 && is_defined(reader, harness.macro) &&
            is_defined(reader, harness.second_macro)) {
            std::string path = header_folder + "/" + harness.our_header;
            if (access(path.c_str(), R_OK) == 0)
                cpp_push_include(reader, xstrdup(path.c_str()));
        }
}

} // namespace

void follow_harness_headers(const std::string &folder)
{
    if (!lang_GNU_CXX() || cpp_get_options(parse_in)->preprocessed)
        return;
    header_folder = folder;
    compilers_file_change = std::exchange(cpp_get_callbacks(parse_in)->file_change, change_file);
}
