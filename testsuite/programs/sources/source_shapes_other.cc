#include "source_shapes.h"

static shapes::Square global(1);

int elsewhere(int x)
{
    shapes::Square square(x);
    int *pointer = &x;
    return square.edge() + square.scaled(pointer) + square.scaled(&pointer) + shapes::twice(0);
}
