/*
 * A tree of losers: the least of n keys, kept up to date in log2(n) steps with no branch that
 * depends on the keys. With many streams, a binary heap spends its time on mispredictions.
 */
#pragma once

#include "base/compiler.h"

#include <stddef.h>
#include <stdint.h>

/** A time, then the player's number, which breaks ties. */
typedef unsigned __int128 tournament_key;

/** A player that has nothing to offer loses to all that have, whatever their time. */
#define TOURNAMENT_OUT (1ULL << 63)

static inline tournament_key tournament_key_of(int64_t time, uint64_t player)
{
	return (tournament_key)((uint64_t)time ^ 1ULL << 63) << 64 | player;
}

static inline int64_t tournament_time(tournament_key key)
{
	return (int64_t)((uint64_t)(key >> 64) ^ 1ULL << 63);
}

/**
 * `nodes` has 2 * `count` keys, those of the players in its second half. Afterwards nodes[1] to
 * nodes[count - 1] hold the loser of each match. Start at node 1; the winner is returned.
 */
static inline tournament_key tournament_build(tournament_key *nodes, size_t count, size_t node)
{
	if (node >= count)
		return nodes[node];
	tournament_key left = tournament_build(nodes, count, 2 * node);
	tournament_key right = tournament_build(nodes, count, 2 * node + 1);
	nodes[node] = MAX(left, right);
	return MIN(left, right);
}

/** The last winner, `player`, comes back with a new key. Returns the new winner. */
static inline tournament_key tournament_replay(tournament_key *nodes, size_t count, size_t player,
					       tournament_key key)
{
	uint64_t high = key >> 64, low = key;
	for (size_t node = (count + player) / 2; node; node /= 2) {
		uint64_t rival_high = nodes[node] >> 64, rival_low = nodes[node];
		uint64_t swap = -(uint64_t)(nodes[node] < ((tournament_key)high << 64 | low));
		uint64_t high_change = (high ^ rival_high) & swap,
			 low_change = (low ^ rival_low) & swap;
		nodes[node] =
			(tournament_key)(rival_high ^ high_change) << 64 | (rival_low ^ low_change);
		high ^= high_change;
		low ^= low_change;
	}
	return (tournament_key)high << 64 | low;
}
