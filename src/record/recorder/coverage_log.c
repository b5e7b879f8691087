#include "record/recorder/coverage_log.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

/* A session that is only ever snapshotted may be stopped and started without end. */
#define PERIOD_LIMIT 256
/* For each source. A build can start a million static programs. */
#define MISS_LIMIT 1000
/* Set aside at the start, so that the last lines can be written on a full disk. */
#define RESERVED_BYTES (16 << 10)

static bool append(const struct coverage_log *log, const char *line)
{
	return log->file < 0 || dprintf(log->file, "%s", line) >= 0;
}

static bool append_miss(const struct coverage_log *log, const struct coverage_miss *miss)
{
	AUTO_FREE char *line = coverage_miss_line(miss);
	return append(log, line);
}

static void keep_latest(struct coverage_log *log, size_t count)
{
	if (log->periods.count <= count)
		return;
	size_t dropped = log->periods.count - count;
	for (size_t i = 0; i < dropped; i++)
		free(log->periods.items[i]);
	memmove(log->periods.items, log->periods.items + dropped, count * sizeof(char *));
	log->periods.count = count;
}

void coverage_log_fini(struct coverage_log *log)
{
	coverage_log_close(log);
	keep_latest(log, 0);
	vector_fini(&log->periods);
	free(log->rules);
	coverage_fini(&log->missed);
	map_fini(&log->known_misses);
	map_fini(&log->counts_by_source);
	auto_arena_free(&log->arena);
}

bool coverage_log_open(struct coverage_log *log, int file)
{
	log->file = file;
	bool is_written = file >= 0;
	if (is_written)
		fallocate(file, FALLOC_FL_KEEP_SIZE, 0, RESERVED_BYTES);
	vector_foreach(line, &log->periods)
		is_written = is_written && append(log, *line);
	vector_foreach(miss, &log->missed.misses)
		is_written = is_written && append_miss(log, miss);
	return is_written;
}

void coverage_log_close(struct coverage_log *log)
{
	auto_close(&log->file);
	log->file = -1;
}

void coverage_log_forget_past(struct coverage_log *log)
{
	keep_latest(log, 1);
}

bool coverage_log_period(struct coverage_log *log, const struct coverage_period *period)
{
	struct coverage_period timeless = *period;
	timeless.begin_ns = 0;
	AUTO_FREE char *rules = coverage_period_line(&timeless);
	if (log->rules ? strcmp(rules, log->rules) == 0 : !period->rules.count)
		return true;
	free(log->rules);
	log->rules = TAKE(rules);
	char *line = coverage_period_line(period);
	keep_latest(log, PERIOD_LIMIT - 1);
	vector_push(&log->periods, line);
	return append(log, line);
}

static size_t *count_of(struct coverage_log *log, const char *source)
{
	size_t *count = map_get(&log->counts_by_source, source, strlen(source));
	if (!count) {
		count = ARENA_NEW(log->arena, size_t);
		map_put(&log->counts_by_source, source, strlen(source), count);
	}
	return count;
}

bool coverage_log_miss(struct coverage_log *log, struct coverage_miss miss)
{
	log->arena = log->arena ?: arena_new();
	size_t *count = count_of(log, miss.source);
	AUTO_FREE char *line = coverage_miss_line(&miss);
	if (*count > MISS_LIMIT || !map_add(&log->known_misses, line, strlen(line)))
		return true;
	if (++*count > MISS_LIMIT)
		miss = (struct coverage_miss){
			.source = miss.source,
			.program = "",
			.reason = "it missed more processes than a trace lists"
		};
	miss.source = arena_strdup(log->arena, miss.source);
	miss.program = arena_strdup(log->arena, miss.program);
	miss.reason = arena_strdup(log->arena, miss.reason);
	vector_push(&log->missed.misses, miss);
	return append_miss(log, &miss);
}
