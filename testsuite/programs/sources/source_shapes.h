// Inline C++ that two files share.
#include <stdexcept>

namespace shapes
{

template <typename T> T twice(T value)
{
    return value + value;
}

constexpr int cube(int x)
{
    return x * x * x;
}

struct Shape {
    virtual int area() const = 0;
};

struct Square : virtual Shape {
    int side;
    explicit Square(int length) : side(length) {}
    ~Square() { side = 0; }
    int area() const override { return side * side; }
    __attribute__((always_inline)) int edge() const { return twice(side); }
    int scaled(const int *factor) const { return side * *factor; }
    int scaled(int *const *factor) const { return side * **factor; }
};

inline void check(int x)
{
    if (x % 5 == 0)
        throw std::runtime_error("expected");
}

} // namespace shapes

int elsewhere(int x);
