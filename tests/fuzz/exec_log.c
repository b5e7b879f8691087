/* What programs may write in an exec log. The input gives the start of each note. */
#include "inprocess/ring/slots/exec_log.h"

#include "inprocess/ring/slots/slots.h"
#include "record/collectors/misses/miss_finder.h"

#include <string.h>
#include <sys/mman.h>

static void miss(struct collector_host *host, pid_t pid, const char *program, const char *format,
		 ...)
{
	(void)host, (void)format;
	if (pid < 0 || (program && strlen(program) >= sizeof(struct exec_note)))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct collector_host host = { .miss = miss };
	AUTO(miss_finder_close) struct miss_finder *finder = NULL;
	if (miss_finder_open(&host, (struct miss_finder_settings){ "fuzz", .is_timer = true },
			     &finder))
		abort();
	struct exec_log *log = slots_join(EXEC_LOG_VARIABLE "fuzz", sizeof(*log));
	log->next_order = UINT64_MAX;
	const size_t part = offsetof(struct exec_note, path) + 8;
	for (size_t i = 0; i < MIN(size / part, EXEC_NOTE_COUNT); i++) {
		memcpy(&log->notes[i], data + i * part, part);
		log->notes[i].kind %= NOTE_GAP + 2;
		log->notes[i].pid %= 4;
		log->states[i] = SLOT_READY;
	}
	miss_finder_stop(finder);
	miss_finder_poll(finder);
	munmap(log, sizeof(*log));
	return 0;
}
