// Four threads share a member mutex, and then a global one.
#include <chrono>
#include <cstdio>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace bank
{
std::mutex ledger_lock;
int total;

class Account
{
	std::mutex lock;

public:
	__attribute__((noinline)) void deposit()
	{
		std::lock_guard<std::mutex> guard(lock);
		std::this_thread::sleep_for(std::chrono::milliseconds(2));
		total++;
	}
};

__attribute__((noinline)) void post()
{
	std::unique_lock<std::mutex> guard(ledger_lock);
	std::this_thread::sleep_for(std::chrono::milliseconds(2));
	total++;
}
} // namespace bank

template <typename Step> static void crowd(Step step)
{
	std::vector<std::thread> threads(4);
	for (auto &thread : threads)
		thread = std::thread([&] {
			for (int i = 0; i < 10; i++)
				step();
		});
	for (auto &thread : threads)
		thread.join();
}

int main()
{
	auto account = std::make_unique<bank::Account>();
	crowd([&] { account->deposit(); });
	crowd(bank::post);
	std::printf("%d\n", bank::total);
}
