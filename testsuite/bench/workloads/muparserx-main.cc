// usage: program [ROUNDS]
#include "mpParser.h"

#include <cstdio>
#include <cstdlib>

int main(int count, char **words)
{
    const long rounds = count > 1 ? std::strtol(words[1], nullptr, 10) : 1000000;
    const char *const formulas[] = {"(x + 1) * (y - 2) / (x * x + 1)",
                                    "x < y ? sin(x) + y : abs(x - y) * 3",
                                    "max(x, y, 4) + min(x * 2, y) - x"};
    mup::Value x(1.0);
    mup::Value y(2.0);
    double sum = 0;

    for (const char *formula : formulas) {
        mup::ParserX parser(mup::pckALL_NON_COMPLEX);
        parser.DefineVar("x", mup::Variable(&x));
        parser.DefineVar("y", mup::Variable(&y));
        parser.SetExpr(formula);
        for (long i = 0; i < rounds; i++) {
            x = static_cast<double>(i % 1000);
            y = static_cast<double>(i % 777);
            sum += parser.Eval().GetFloat();
        }
    }
    std::printf("%g\n", sum);
}
