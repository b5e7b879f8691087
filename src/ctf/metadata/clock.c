#include "ctf/metadata/clock.h"

bool ctf_clock_shift(struct ctf_clock *clock, int64_t seconds, uint64_t cycles)
{
	unsigned __int128 all_cycles = (unsigned __int128)clock->offset_cycles + cycles;
	__int128 offset_s =
		(__int128)clock->offset_s + seconds + (__int128)(all_cycles / clock->frequency);
	uint64_t offset_cycles = all_cycles % clock->frequency;
	__int128 offset_ns =
		offset_s * (int64_t)NS_PER_SEC + ctf_cycles_to_ns(clock->frequency, offset_cycles);
	if (offset_ns < INT64_MIN || offset_ns > INT64_MAX)
		return false;

	clock->offset_s = (int64_t)offset_s;
	clock->offset_cycles = offset_cycles;
	clock->offset_ns = (int64_t)offset_ns;
	return true;
}

bool ctf_clock_shift_ns(struct ctf_clock *clock, int64_t ns)
{
	int64_t seconds = ns / (int64_t)NS_PER_SEC, rest_ns = ns % (int64_t)NS_PER_SEC;
	if (rest_ns < 0) {
		seconds--;
		rest_ns += NS_PER_SEC;
	}
	uint64_t cycles = rest_ns;
	if (clock->frequency != NS_PER_SEC)
		cycles = (uint64_t)((double)rest_ns * (double)clock->frequency / 1e9);
	return ctf_clock_shift(clock, seconds, cycles);
}
