// Throws through probed functions, destructors and a lock, and at last with nothing to catch it.
#include "provider.h"

#include <cstdio>
#include <mutex>
#include <new>
#include <stdexcept>
#include <string>

static std::mutex mutex;

struct Noisy {
	~Noisy()
	{
		std::puts("unwound");
	}
};

extern "C" __attribute__((noinline)) void work(int n)
{
	std::lock_guard<std::mutex> held(mutex);
	tracepoint(test, number, 0, n);
	for (volatile long i = 0; i < 2000000; i = i + 1)
		continue;
	if (n % 2)
		throw std::runtime_error(std::to_string(n));
}

extern "C" __attribute__((noinline)) void descend(int n)
{
	Noisy noisy;
	work(n);
}

int main() // NOLINT(bugprone-exception-escape): that is its last step
{
	for (int n = 0; n < 6; n++) {
		try {
			descend(n);
		} catch (const std::exception &error) {
			std::printf("caught %s\n", error.what());
		}
	}
	try {
		volatile size_t size = size_t(1) << 62;
		void *volatile block = operator new(size);
		operator delete(block);
	} catch (const std::bad_alloc &) {
		std::puts("caught bad_alloc");
	}
	std::fflush(stdout);
	descend(7);
}
