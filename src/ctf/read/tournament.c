#include "ctf/read/tournament.h"

#include "base/alloc.h"

#include <stdlib.h>

void tournament_start(struct tournament *tournament, size_t count, tournament_time_fn *time_of,
		      void *context)
{
	unsigned player_bits = 64 - __builtin_clzll(count | 1);
	*tournament = (struct tournament){
		.winner = UINT64_MAX,
		.losers = xreallocarray(tournament->losers, count + 1, sizeof(uint64_t)),
		.count = count,
		.span = UINT64_MAX >> player_bits,
		.player_mask = (1ULL << player_bits) - 1,
		.player_bits = player_bits,
		.time_of = time_of,
		.context = context,
	};
}

void tournament_fini(struct tournament *tournament)
{
	free(tournament->losers);
}

/* Play every match below `node`, and return the winning key. */
static uint64_t play(struct tournament *tournament, size_t node)
{
	if (node >= tournament->count) {
		size_t player = node - tournament->count;
		int64_t time;
		return tournament->time_of(tournament->context, player, &time)
			       ? tournament_key(tournament, player, time)
			       : UINT64_MAX;
	}
	uint64_t left = play(tournament, 2 * node), right = play(tournament, 2 * node + 1);
	tournament->losers[node] = MAX(left, right);
	return MIN(left, right);
}

bool tournament_settle(struct tournament *tournament, int64_t *time)
{
	if (!tournament_is_settled(tournament)) {
		bool has_player = false;
		tournament->base = INT64_MAX;
		for (size_t player = 0; player < tournament->count; player++) {
			if (tournament->time_of(tournament->context, player, time)) {
				tournament->base = MIN(tournament->base, *time);
				has_player = true;
			}
		}
		if (!has_player)
			return false;
		tournament->winner = play(tournament, 1);
	}
	return tournament->time_of(tournament->context, tournament_winner(tournament), time);
}

void tournament_ask_winner(struct tournament *tournament)
{
	size_t player = tournament_winner(tournament);
	int64_t time;
	if (tournament->time_of(tournament->context, player, &time))
		tournament_replay(tournament, time);
	else
		tournament_replay_key(tournament, player, UINT64_MAX);
}
