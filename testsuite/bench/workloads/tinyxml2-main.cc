#include "tinyxml2.h"
#include <cstdio>
#include <string>
int main(int argc, char **)
{
    std::string s = "<r>";
    for (int i = 0; i < 20000; i++)
        s += "<item id='" + std::to_string(i) + "' k='v'><name>n&amp;m</name><!--c--><x/></item>";
    s += "</r>";
    long n = 0;
    for (int r = 0; r < (argc > 1 ? 6 : 30); r++) {
        tinyxml2::XMLDocument d, e;
        d.Parse(s.c_str());
        d.DeepCopy(&e);
        tinyxml2::XMLPrinter p;
        e.Accept(&p);
        n += p.CStrSize();
    }
    printf("%ld\n", n);
}
