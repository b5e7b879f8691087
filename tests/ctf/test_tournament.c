/* The tree of losers against a plain search, with ties, huge jumps and steps back. */
#include "ctf/read/tournament.h"

#include "support/unit.h"

enum {
	MOST_PLAYERS = 40
};

struct player {
	int64_t time;
	unsigned turns;
};

static bool time_of(void *players, size_t index, int64_t *time)
{
	const struct player *player = (struct player *)players + index;
	*time = player->time;
	return player->turns;
}

static size_t earliest(const struct player *players, size_t count)
{
	size_t best = count;
	for (size_t i = 0; i < count; i++)
		if (players[i].turns && (best == count || players[i].time < players[best].time))
			best = i;
	return best;
}

static int64_t next_time(uint64_t *seed, int64_t time)
{
	uint64_t choice = random_next(seed) % 64;
	if (choice < 3)
		return (int64_t[]){ INT64_MIN, INT64_MAX, (int64_t)random_next(seed) }[choice];
	return (int64_t)((uint64_t)time + choice % 4 - (choice == 4));
}

static void test_agrees_with_a_search(void **state)
{
	(void)state;
	struct tournament tournament = { 0 };
	for (uint64_t round = 0; round < 400; round++) {
		uint64_t seed = round;
		struct player players[MOST_PLAYERS];
		size_t count = round % MOST_PLAYERS;
		for (size_t i = 0; i < count; i++)
			players[i] =
				(struct player){ next_time(&seed, 0), random_next(&seed) % 30 };

		tournament_start(&tournament, count, time_of, players);
		for (int64_t time; tournament_settle(&tournament, &time);) {
			size_t winner = tournament_winner(&tournament);
			assert_int_equal(winner, earliest(players, count));
			players[winner].time = next_time(&seed, time);
			players[winner].turns--;
			if (players[winner].turns && round % 3 == 0)
				tournament_replay_guessing(&tournament, players[winner].time);
			else
				tournament_ask_winner(&tournament);
		}
		assert_int_equal(earliest(players, count), count);
	}
	tournament_fini(&tournament);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(test_agrees_with_a_search) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
