// main calls a, a calls b, b throws back to main, and every second time main calls c, whose frame is larger.
#include <cstdio>
#include <stdexcept>

namespace deep {
template <typename T> __attribute__((noinline)) void b(T value)
{
    throw value;
}

__attribute__((noinline)) void a()
{
    b(1);
}

__attribute__((noinline)) void c()
{
    char text[200] = "caught";
    std::puts(text);
}
}

int main()
{
    for (int i = 0; i < 6; i++) {
        try {
            deep::a();
        } catch (int) {
        }
        if (i % 2)
            deep::c();
    }
}
