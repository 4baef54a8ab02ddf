#include "unit.h"

#include "tool/symbols/names.h"
#include "tool/symbols/patterns.h"
#include "tool/symbols/readable.h"
#include "tool/symbols/shorten.h"
#include "tool/symbols/spelling.h"
#include "tool/util/escape.h"
#include "tool/util/memory.h"

#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#define STRING "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"

static struct zone zone;

static void expect_text(const char *text, const char *expected)
{
    if (strcmp(text, expected) != 0)
        fprintf(stderr, "expected %.200s\n     got %.200s\n", expected, text);
    CU_ASSERT_STRING_EQUAL(text, expected);
}

static const char *repeated(const char *text, size_t count)
{
    char *result = allocate_in(&zone, count * strlen(text) + 1, 1);

    for (char *end = result; count > 0; count--)
        end = stpcpy(end, text);
    return result;
}

static void a_long_symbol_is_demangled(void)
{
    const char *word = repeated("x", 1000000);

    expect_text(demangled(&zone, format_in(&zone, "_Z1000000%si", word)),
                format_in(&zone, "%s(int)", word));
    expect_text(demangled(&zone, format_in(&zone, "_Z1fIJ%siEEvv", repeated("6Option", 500))),
                format_in(&zone, "void f<%sint>()", repeated("Option, ", 500)));
}

/* Each level is a pair of the level inside it: once written out, and once as a back reference. */
static const char *doubling_type(void)
{
    static const char numbers[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    enum { LEVELS = 60 };
    const char *type = format_in(&zone, "1pI%s1a", repeated("S_I", LEVELS - 1));

    for (size_t i = 0; i < LEVELS; i++)
        type = format_in(&zone, "%sS%c%c_E", type, numbers[i / 36], numbers[i % 36]);
    return type;
}

static void *demangle_hostile_symbols(void *unused)
{
    const char *symbols[] = {
        format_in(&zone, "_Z1f%si", repeated("P", 200000)),
        format_in(&zone, "_Z1f%si", repeated("P", 5000000)),
        format_in(&zone, "_Z1f%si%s", repeated("1aI", 50000), repeated("E", 50000)),
        format_in(&zone, "_Z1fIiEv%s", repeated("1aIRT_E", 20000)),
        format_in(&zone, "_Z1f%s", doubling_type()),
        format_in(&zone, "_Z1fDp%s", doubling_type()),
        format_in(&zone, "_Z2000%sDp%s", repeated("f", 2000), doubling_type()),
        format_in(&zone, "_ZN1a%si%sv", repeated("cvT_IN1a", 60), repeated("EE", 60)),
        format_in(&zone, "_Z1fIJ%sEEvDpFvT_DTsZst%sv%sE%sEE", repeated("i", 450), repeated("F", 15),
                  repeated("i", 450), "S1_ES2_ES3_ES4_ES5_ES6_ES7_ES8_ES9_ESA_ESB_ESC_ESD_ESE_E"),
    };
    sigset_t all;

    /* As they are in `record`. */
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    for (size_t i = 0; i < COUNT_OF(symbols); i++)
        expect_text(demangled(&zone, symbols[i]), symbols[i]);
    expect_text(demangled(&zone, "_Z1fi"), "f(int)");
    return unused;
}

static void a_hostile_symbol_stays_mangled(void)
{
    pthread_t thread;

    CU_ASSERT_FATAL(pthread_create(&thread, NULL, demangle_hostile_symbols, NULL) == 0);
    pthread_join(thread, NULL);
}

/* The symbols are as GCC 12 and GCC 16 emit them. */
static void generated_functions_are_named_after_their_source(void)
{
    static const struct {
        const char *symbol;
        uint32_t line;
        const char *name;
    } cases[] = {
        {"_ZZ5parsePKcENKUliE_clEi", 41, "parse(char const*)::{lambda at a.cc:41}"},
        {"_ZZ5parsePKcENKUliE1_clEi", 0, "parse(char const*)::{lambda#3}"},
        {"_ZZ5parsePKcENKUlT_E0_clIdEEDaS1_", 4, "parse(char const*)::{lambda at a.cc:4}<double>"},
        {"_ZZ5parsePKcENUliE1_4_FUNEi", 4, "parse(char const*)::{lambda at a.cc:4} [lambda thunk]"},
        {"_ZZZ5parsePKcENKUliE_clEiENKUlvE_clEv", 4,
         "parse(char const*)::{lambda#1}::{lambda at a.cc:4}"},
        {"ns::f::{lambda}::operator()", 4, "ns::f::{lambda at a.cc:4}"},
        {"ns::f::{lambda}::operator()", 0, "ns::f::{lambda}"},
        {"_Z5fetchPZ5fetchiE15_Z5fetchi.Frame.actor", 4, "fetch(int) [coroutine body]"},
        {"_Z5fetchP15_Z5fetchi.Frame.actor", 4, "fetch(int) [coroutine body]"},
        {"_Z5fetchP15_Z5fetchi.Frame.destroy", 0, "fetch(int) [coroutine destroy]"},
        {"solve._omp_fn.0", 88, "solve [OpenMP region at a.cc:88]"},
        {"solve._omp_fn.12", 0, "solve [OpenMP region #12]"},
        {"_Z5solvei._omp_fn.1", 8, "solve(int) [OpenMP region at a.cc:8]"},
        {"_ZZ5solveiENKUlvE_clEv._omp_fn.0", 8, "solve(int)::{lambda#1} [OpenMP region at a.cc:8]"},
        {"__grid_MOD_solve._omp_fn.0", 8, "grid::solve [OpenMP region at a.cc:8]"},
        {"__grid_MOD_solve", 8, "grid::solve"},
        {"__grid.impl_MOD_step", 8, "grid::impl::step"},
        {"MAIN__", 8, "main program"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_text(
            readable_name(&zone, demangled(&zone, cases[i].symbol), "/src/a.cc", cases[i].line),
            cases[i].name);
}

static void ordinary_functions_keep_their_names(void)
{
    static const char *const names[] = {
        "",
        "main",
        "f(int, ...)",
        "__IS_MOD_X",
        "libc.so.6+0x1098e1",
        "view.destroy",
        "{lambda",
        "void run<main::{lambda()#1}>(main::{lambda()#1})",
        "main::{lambda()#1}::operator()() const::Local::get()",
    };

    for (size_t i = 0; i < COUNT_OF(names); i++)
        CU_ASSERT_PTR_EQUAL(readable_name(&zone, names[i], "a.cc", 1), names[i]);
}

static void a_type_has_one_spelling(void)
{
    static const struct {
        const char *usual, *of_demangler, *of_dwarf;
    } types[] = {
        {"std::string", STRING, "std::__cxx11::basic_string<char>"},
        {"std::string const&", STRING " const&", "const " STRING "&"},
        {"std::string::size_type", "std::string::size_type", STRING "::size_type"},
        {"std::wstring_view", "std::basic_string_view<wchar_t, std::char_traits<wchar_t> >",
         "std::basic_string_view<wchar_t>"},
        {"std::ostream", "std::ostream", "std::basic_ostream<char, std::char_traits<char> >"},
        {"std::vector<std::string>", "std::vector<" STRING ", std::allocator<" STRING " > >",
         "std::vector<std::__cxx11::basic_string<char> >"},
        {"std::map<Key, long>",
         "std::map<Key, long, std::less<Key>, std::allocator<std::pair<Key const, long> > >",
         "std::map<Key, long int, std::less<Key>, std::allocator<std::pair<const Key, long int> > "
         ">"},
        {"std::array<unsigned long, 3>", "std::array<unsigned long, 3ul>",
         "std::array<long unsigned int, 3>"},
        {"unsigned long long, long long, short", "unsigned long long, long long, short",
         "long long unsigned int, long long int, short int"},
        {"(anonymous namespace)::A const", "(anonymous namespace)::A const",
         "const (anonymous namespace)::A"},
    };

    for (size_t i = 0; i < COUNT_OF(types); i++) {
        const char *usual = format_in(&zone, "f<%s, int>", types[i].usual);
        expect_text(with_usual_types(&zone, format_in(&zone, "f<%s, int>", types[i].of_demangler)),
                    usual);
        expect_text(with_usual_types(&zone, format_in(&zone, "f<%s, int>", types[i].of_dwarf)),
                    usual);
    }
}

static void other_types_keep_their_spelling(void)
{
    const char *names[] = {
        "f(std::set<int, std::less<void> >)",
        "f(std::set<int, std::less<int>, Pool<int> >)",
        "f(std::basic_string<char, Traits>)",
        "f(mine::vector<int, std::allocator<int> >)",
        "f<prolong int_t, x3ul>(long double) const",
        "bool operator< <int>(A<B<int> > const&)",
        format_in(&zone, "f<%sint%s>", repeated("a<", 300000), repeated("> ", 300000)),
    };

    for (size_t i = 0; i < COUNT_OF(names); i++)
        CU_ASSERT_PTR_EQUAL(with_usual_types(&zone, names[i]), names[i]);
}

static void readable_names_are_found_by_their_short_forms(void)
{
    const char *lambda = "parse<int>(char const*) const::{lambda#1}::{lambda at c.cc:41}<long>";
    const char *region = "void solve<int>(int) [OpenMP region at grid.c:88]";

    CU_ASSERT(name_equals(lambda, lambda));
    CU_ASSERT(name_equals(lambda, "parse<int>::{lambda#1}::{lambda at c.cc:41}<long>"));
    CU_ASSERT(name_equals(lambda, "parse::{lambda at c.cc:41}"));
    CU_ASSERT(name_equals(lambda, "{lambda at c.cc:41}"));
    CU_ASSERT(name_matches(lambda, "parse::*"));
    CU_ASSERT_FALSE(name_matches(lambda, "parse"));
    CU_ASSERT_FALSE(name_matches(lambda, "parse::{lambda#1}"));
    CU_ASSERT_FALSE(name_matches(lambda, "parse::{lambda at c.cc:4}"));
    CU_ASSERT(name_matches(region, region));
    CU_ASSERT(name_equals(region, "solve [OpenMP region at grid.c:88]"));
    CU_ASSERT(name_equals(region, "solve [OpenMP region]"));
    CU_ASSERT(name_matches(region, "solve*"));
    CU_ASSERT(name_matches(region, "* [OpenMP region at grid.c:*]"));
    CU_ASSERT_FALSE(name_matches(region, "solve"));
    CU_ASSERT(name_equals("fetch(int) [coroutine body]", "fetch [coroutine body]"));
    CU_ASSERT_FALSE(name_matches("fetch(int) [coroutine body]", "fetch"));
    CU_ASSERT_FALSE(name_matches("copy", "*[coroutine body]"));
    CU_ASSERT(name_equals("grid::solve", "grid::solve"));
}

static void expect_shortened(const char *name, const char *expected)
{
    expect_text(*shortened_names(&zone, &name, 1, printable_width(expected)), expected);
}

static void the_least_telling_parts_go_first(void)
{
    const char *name =
        "bool store::Index<std::vector<long, std::allocator<long> > >::find[abi:cxx11](" STRING
        " const&, unsigned long) const";

    CU_ASSERT_PTR_EQUAL(*shortened_names(&zone, &name, 1, strlen(name)), name);
    expect_shortened(
        name,
        "bool store::Index<std::vector<long> >::find(std::string const&, unsigned long) const");
    expect_shortened(
        name, "store::Index<std::vector<long> >::find(std::string const&, unsigned long) const");
    expect_shortened(name, "store::Index<...>::find(...) const");
    expect_shortened(name, "...::find(...) const");
    expect_shortened(name, "find");
    expect_shortened("f(First, Second, Third, Fourth, Fifth)", "f(First, ..., Fifth)");
    expect_shortened("Stream::operator<<(Manipulator const&)", "Stream::operator<<(...)");
    expect_shortened("Stream::operator()(Manipulator) (inlined)", "...::operator()(...) (inlined)");
    expect_shortened("parse(char const*)::{lambda at c.cc:41}", "parse(...)::{lambda at c.cc:41}");
    expect_shortened("solve [OpenMP region at grid.c:88]", "solve [...grid.c:88]");
    expect_shortened("a_very_long_name_in_plain_c", "a_very...ain_c");
}

static void shortened_names_keep_their_difference(void)
{
    const char *names[] = {"run(Alpha, Bravo, Charlie, Delta, Echo)",
                           "run(Alpha, Bravo, Cherry, Delta, Echo)",
                           "run(Alpha, Bravo, Charlie, Delta, Echo)"};
    const char **results = shortened_names(&zone, names, COUNT_OF(names), 22);

    expect_text(results[0], "run(..., Charlie, ...)");
    expect_text(results[1], "run(..., Cherry, ...)");
    expect_text(results[2], results[0]);
    results = shortened_names(&zone, names, COUNT_OF(names), 6);
    expect_text(results[0], "run");
    expect_text(results[1], "run #2");
}

static int compare_texts(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static size_t count_distinct(const char **names, size_t count)
{
    size_t distinct = 1;

    qsort(names, count, sizeof *names, compare_texts);
    for (size_t i = 1; i < count; i++)
        distinct += strcmp(names[i - 1], names[i]) != 0;
    return distinct;
}

static void expect_fitting_and_distinct(const char **names, size_t count, size_t width)
{
    const char **results = shortened_names(&zone, names, count, width);

    for (size_t i = 0; i < count; i++)
        CU_ASSERT_FATAL(printable_width(results[i]) <= width);
    CU_ASSERT_EQUAL(count_distinct(results, count), count_distinct(names, count));
}

static void any_bytes_are_fitted_and_kept_apart(void)
{
    static const char *const pieces[] = {"<",
                                         ">",
                                         "(",
                                         ")",
                                         "[",
                                         "]",
                                         "{",
                                         "}",
                                         "::",
                                         ", ",
                                         " ",
                                         "operator",
                                         "{lambda",
                                         "}::operator()",
                                         "[abi:",
                                         " [coroutine body]",
                                         "._omp_fn.1",
                                         "name",
                                         "\xe6\xbc\xa2",
                                         "\xff",
                                         "...",
                                         ", std::less<"};
    enum { COUNT = 5000 };
    const char *names[COUNT];

    setlocale(LC_CTYPE, "C.UTF-8");
    for (size_t i = 0; i < COUNT; i++) {
        names[i] = "";
        for (size_t length = random_below(30); length > 0; length--)
            names[i] = format_in(&zone, "%s%s", names[i], pieces[random_below(COUNT_OF(pieces))]);
        names[i] = with_usual_types(&zone, readable_name(&zone, names[i], "a.cc", i % 2));
        CU_ASSERT_FATAL(name_matches(names[i], names[i]) && !name_equals(names[i], "other"));
    }
    for (size_t width = 10; width < 60; width += 7)
        expect_fitting_and_distinct(names, COUNT, width);
}

static void many_names_and_huge_names_are_shortened(void)
{
    enum { COUNT = 100000 };
    const char **names = allocate_in(&zone, COUNT, sizeof *names);

    for (size_t i = 0; i < COUNT; i++)
        names[i] = format_in(&zone, "run<Left%zu, Middle, Right%zu>()", i % 300, i / 300);
    expect_fitting_and_distinct(names, COUNT, 16);
    expect_shortened(
        format_in(&zone, "f<%sint%s>()", repeated("a<", 300000), repeated(">", 300000)),
        "f<a<...>>()");
    expect_shortened(format_in(&zone, "f(%slong)", repeated("int, ", 200000)), "f(int, ..., long)");
}

static const CU_TestInfo tests[] = {
    TEST(a_long_symbol_is_demangled),
    TEST(a_hostile_symbol_stays_mangled),
    TEST(generated_functions_are_named_after_their_source),
    TEST(ordinary_functions_keep_their_names),
    TEST(a_type_has_one_spelling),
    TEST(other_types_keep_their_spelling),
    TEST(readable_names_are_found_by_their_short_forms),
    TEST(the_least_telling_parts_go_first),
    TEST(shortened_names_keep_their_difference),
    TEST(any_bytes_are_fitted_and_kept_apart),
    TEST(many_names_and_huge_names_are_shortened),
    CU_TEST_INFO_NULL,
};

SUITE("names", tests)
