#include "record/recorder/user/heartbeat.h"

#include "base/alloc.h"
#include "base/os/signals.h"
#include "inprocess/ring/hub.h"

#define BEAT_NS (HEARTBEAT_SILENCE_NS / 4)
#define BEATS_WITHOUT_PROGRESS (10 * NS_PER_SEC / BEAT_NS)

struct pulse {
	pthread_t thread;
	uint32_t *word;
	uint32_t beats_left;
	uint32_t is_ending; /* a futex */
};

static void *beat(void *argument)
{
	struct pulse *pulse = argument;
	while (!__atomic_load_n(&pulse->is_ending, __ATOMIC_RELAXED)) {
		if (__atomic_load_n(&pulse->beats_left, __ATOMIC_RELAXED)) {
			__atomic_fetch_sub(&pulse->beats_left, 1, __ATOMIC_RELAXED);
			__atomic_fetch_add(pulse->word, 1, __ATOMIC_RELAXED);
		}
		futex_wait(&pulse->is_ending, false, BEAT_NS);
	}
	return NULL;
}

struct error *pulse_start(uint32_t *word, struct pulse **out)
{
	AUTO_FREE struct pulse *pulse = NEW(struct pulse);
	pulse->word = word;
	pulse_note_progress(pulse);
	int status = thread_start_without_signals(&pulse->thread, beat, pulse);
	if (status)
		return error_os(status, "starting a thread");
	*out = TAKE(pulse);
	return NULL;
}

void pulse_stop(struct pulse *pulse)
{
	__atomic_store_n(&pulse->is_ending, true, __ATOMIC_RELAXED);
	futex_wake(&pulse->is_ending);
	pthread_join(pulse->thread, NULL);
	free(pulse);
}

void pulse_note_progress(struct pulse *pulse)
{
	__atomic_store_n(&pulse->beats_left, BEATS_WITHOUT_PROGRESS, __ATOMIC_RELAXED);
}
