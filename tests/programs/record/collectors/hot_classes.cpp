// Spends its time in a template's method, inlined into another.
#include <ctime>

namespace shapes
{

template <typename T> struct Grid {
	__attribute__((always_inline)) T cell(T seed) const
	{
		for (int i = 0; i < 1000000; i++)
			seed = seed * seed + i;
		return seed;
	}

	__attribute__((noinline)) T sum(long until) const
	{
		T total = 0;
		while (std::clock() < until)
			total += cell(total);
		return total;
	}
};

} // namespace shapes

int main()
{
	return shapes::Grid<unsigned>().sum(CLOCKS_PER_SEC / 8) == 1;
}
