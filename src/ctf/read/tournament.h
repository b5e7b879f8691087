/*
 * A tree of losers: which of n players has the earliest time, ties going to the lowest. It is kept
 * up to date in log2(n) steps with no need to branch on the times, where a heap mispredicts at each
 * level.
 *
 * A key is one word: the time since `base`, then the player's number. A time too far from `base`
 * for that gets the highest key, and when such a key wins, the tree is built again around it.
 */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** A player's time. False if it is out of the game. */
typedef bool tournament_time_fn(void *context, size_t player, int64_t *time);

/** Zeroed before its first start. */
struct tournament {
	uint64_t winner;
	uint64_t *losers; /* of the match at each node, from 1; node k is above 2k and 2k + 1 */
	size_t count;
	int64_t base;
	uint64_t span; /* times from base + span on do not fit a key */
	uint64_t player_mask;
	unsigned player_bits;
	tournament_time_fn *time_of;
	void *context;
};

void tournament_start(struct tournament *tournament, size_t count, tournament_time_fn *time_of,
		      void *context);
void tournament_fini(struct tournament *tournament);

/** Make sure of the winner, and give its time. False if all are out. */
bool tournament_settle(struct tournament *tournament, int64_t *time);

/** Replay the winner's matches with whatever time_of() now says of it. */
void tournament_ask_winner(struct tournament *tournament);

/** If not, tournament_winner() means nothing until tournament_settle(). */
static inline bool tournament_is_settled(const struct tournament *tournament)
{
	return tournament->winner != UINT64_MAX;
}

static inline size_t tournament_winner(const struct tournament *tournament)
{
	return tournament->winner & tournament->player_mask;
}

static ALWAYS_INLINE uint64_t tournament_key(const struct tournament *tournament, size_t player,
					     int64_t time)
{
	uint64_t since_base = (uint64_t)time - (uint64_t)tournament->base;
	return likely(since_base < tournament->span)
		       ? since_base << tournament->player_bits | player
		       : UINT64_MAX;
}

static ALWAYS_INLINE void tournament_replay_key(struct tournament *tournament, size_t player,
						uint64_t key)
{
	uint64_t *losers = tournament->losers;
	uint64_t best_rival = UINT64_MAX, rising = key;
	for (size_t node = (tournament->count + player) / 2; node; node /= 2) {
		uint64_t rival = losers[node];
		losers[node] = MAX(rising, rival);
		rising = MIN(rising, rival);
		best_rival = MIN(best_rival, rival);
	}
	// This is `rising`, but the processor can guess it, and go on without waiting for `key`.
	tournament->winner = best_rival;
	if (unlikely(key < best_rival))
		*(volatile uint64_t *)&tournament->winner = key;
}

/** The winner has a new time. */
static ALWAYS_INLINE void tournament_replay(struct tournament *tournament, int64_t time)
{
	size_t player = tournament_winner(tournament);
	if (unlikely(time < tournament->base))
		tournament->winner = UINT64_MAX;
	else
		tournament_replay_key(tournament, player, tournament_key(tournament, player, time));
}

/**
 * tournament_replay() with branches, returning the winner. With few players that is faster even
 * when they are mispredicted: the processor starts on the likely winner without waiting for `time`.
 */
static ALWAYS_INLINE size_t tournament_replay_guessing(struct tournament *tournament, int64_t time)
{
	size_t player = tournament_winner(tournament);
	uint64_t key = tournament_key(tournament, player, time), *losers = tournament->losers;
	for (size_t node = (tournament->count + player) / 2; node; node /= 2) {
		uint64_t rival = losers[node];
		if (rival < key) {
			losers[node] = key;
			key = rival;
			player = rival & tournament->player_mask;
		}
	}
	tournament->winner = time < tournament->base ? UINT64_MAX : key;
	return player;
}
