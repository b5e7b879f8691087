// new in its forms, containers, an exception and threads.
#include <map>
#include <new>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace shop
{
struct alignas(256) Crate {
	char bytes[4096];
};

void *volatile kept;

__attribute__((noinline)) void lose_things()
{
	kept = new char[300000];
	kept = new Crate;
	kept = new (std::nothrow) int[1000];
}

__attribute__((noinline)) void take_stock()
{
	std::map<int, std::string> stock;
	for (int i = 0; i < 2000; i++)
		stock[i] = std::string(2000, 'x');
	if (!stock.empty())
		throw std::runtime_error("stock is gone");
}
} // namespace shop

int main()
{
	std::thread(shop::lose_things).join();
	try {
		shop::take_stock();
	} catch (const std::runtime_error &) {
		try {
			shop::kept = new char[reinterpret_cast<size_t>(shop::kept) | 1UL << 60];
		} catch (const std::bad_alloc &) {
			return 0;
		}
	}
	return 1;
}
