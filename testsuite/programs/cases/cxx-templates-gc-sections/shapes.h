template <typename T> __attribute__((noipa)) T doubled(T x)
{
    return x + x;
}

struct Shape {
    virtual int sides() const = 0;
};
struct Triangle : Shape {
    __attribute__((noipa)) int sides() const override { return 3; }
};
struct Square : Shape {
    __attribute__((noipa)) int sides() const override { return 4; }
};

extern "C" int other_unit();
extern "C" int count_sides(const Shape &shape, int times);
