#include "source_shapes.h"

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <vector>

static int use_the_library()
{
    std::vector<int> numbers;
    std::map<std::string, int> names;
    for (int i = 0; i < 50; i++) {
        numbers.push_back(i * 7 % 50);
        names[std::string(i % 20 + 1, 'x')] = *std::make_unique<int>(i);
    }
    std::sort(numbers.begin(), numbers.end(), [](int a, int b) { return a > b; });
    return numbers[0] + static_cast<int>(names.size());
}

static shapes::Square global(1);

int main()
{
    int n = 0;
    for (int i = 0; i < 10; i++) {
        shapes::Square square(2);
        const shapes::Shape &shape = square;
        n += shape.area() + square.edge() + shapes::cube(2) + elsewhere(1);
        try {
            shapes::check(i);
        } catch (const std::exception &) {
            n += shapes::twice(1);
        }
    }
    return n + use_the_library() != 273;
}
