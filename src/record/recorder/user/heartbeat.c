#include "record/recorder/user/heartbeat.h"

#include "base/alloc.h"
#include "base/os/signals.h"
#include "inprocess/ring/hub.h"

#define BEAT_NS (HEARTBEAT_SILENCE_NS / 4)
#define BEATS_WITHOUT_PROGRESS (10 * NS_PER_SEC / BEAT_NS)

struct heartbeat {
	pthread_t thread;
	uint32_t *word;
	uint32_t beats_left;
	uint32_t is_ending; /* a futex */
};

static void *beat(void *argument)
{
	struct heartbeat *heartbeat = argument;
	while (!__atomic_load_n(&heartbeat->is_ending, __ATOMIC_RELAXED)) {
		if (__atomic_load_n(&heartbeat->beats_left, __ATOMIC_RELAXED)) {
			__atomic_fetch_sub(&heartbeat->beats_left, 1, __ATOMIC_RELAXED);
			__atomic_fetch_add(heartbeat->word, 1, __ATOMIC_RELAXED);
		}
		futex_wait(&heartbeat->is_ending, false, BEAT_NS);
	}
	return NULL;
}

struct error *heartbeat_start(uint32_t *word, struct heartbeat **out)
{
	AUTO_FREE struct heartbeat *heartbeat = NEW(struct heartbeat);
	heartbeat->word = word;
	heartbeat_note_progress(heartbeat);
	int status = thread_start_without_signals(&heartbeat->thread, beat, heartbeat);
	if (status)
		return error_os(status, "starting a thread");
	*out = TAKE(heartbeat);
	return NULL;
}

void heartbeat_stop(struct heartbeat *heartbeat)
{
	__atomic_store_n(&heartbeat->is_ending, true, __ATOMIC_RELAXED);
	futex_wake(&heartbeat->is_ending);
	pthread_join(heartbeat->thread, NULL);
	free(heartbeat);
}

void heartbeat_note_progress(struct heartbeat *heartbeat)
{
	__atomic_store_n(&heartbeat->beats_left, BEATS_WITHOUT_PROGRESS, __ATOMIC_RELAXED);
}
