// For -O0, where the library's templates are functions of their own.
#include "spin.h"

#include <algorithm>
#include <string>
#include <vector>

namespace app
{
template <typename T> std::vector<T> filled(size_t count)
{
    return std::vector<T>(count, 1);
}

std::string label(int)
{
    return "int";
}

std::string label(double)
{
    return "double";
}

struct Visitor {
    void operator()(int) const { SPIN(20); }
};

void visit(const std::vector<int> &values)
{
    std::for_each(values.begin(), values.end(), Visitor());
}

long search(const std::vector<int> &values)
{
    long found = 0;
    for (int i = 0; i < 20000; i++)
        found += std::count(values.begin(), values.end(), i);
    return found;
}
} // namespace app

int main()
{
    app::visit(app::filled<int>(5));
    app::label(1);
    app::label(1.0);
    app::label(2.0);
    return app::search(app::filled<int>(1000)) != 1000;
}
