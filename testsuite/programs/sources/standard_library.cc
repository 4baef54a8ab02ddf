// Templates, virtual calls, std::function and threads, in the amounts that real C++ has.
#include <algorithm>
#include <functional>
#include <future>
#include <map>
#include <regex>
#include <sstream>

static std::map<std::string, int> count_words(const std::string &text)
{
    std::regex word("([a-z]+)(\\d{1,2}|_x)?");
    std::map<std::string, int> counts;
    for (std::sregex_iterator match(text.begin(), text.end(), word), end; match != end; ++match)
        counts[(*match)[1]]++;
    return counts;
}

int main()
{
    std::ostringstream text;
    for (int i = 0; i < 300; i++)
        text << static_cast<char>('a' + i % 26) << static_cast<char>('a' + i % 7) << i << ' ';

    auto counts = std::async(std::launch::async, count_words, text.str()).get();
    std::vector<std::pair<std::string, int>> rows(counts.begin(), counts.end());
    std::function<bool(int, int)> is_before = std::greater<>();
    std::stable_sort(rows.begin(), rows.end(),
                     [&](const auto &a, const auto &b) { return is_before(a.second, b.second); });
    return rows.size() != 182;
}
