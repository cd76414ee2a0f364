// main calls a, a calls b, b throws back to main, and main calls c.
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
    std::puts("caught");
}
}

int main()
{
    for (int i = 0; i < 3; i++) {
        try {
            deep::a();
        } catch (int) {
        }
        deep::c();
    }
}
