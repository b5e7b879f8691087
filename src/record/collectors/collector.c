#include "record/collectors/script_collector.h"

#include <strings.h>

extern const struct collector clock_profiler_collector, java_ticker_collector;
extern const struct collector heap_collector, locks_collector, microstates_collector;

static const struct collector *const collectors[] = {
	&clock_profiler_collector, &java_ticker_collector, &heap_collector,
	&locks_collector,	   &microstates_collector, NULL,
};

struct error *collector_for(const struct dtracelet *instrument, const struct collector **out)
{
	*out = &script_collector;
	if (instrument->script)
		return NULL;

	AUTO_TEXT struct text names = { 0 };
	for (const struct collector *const *each = collectors; *each; each++) {
		*out = *each;
		if (strcasecmp((*each)->name, instrument->collector) == 0)
			return NULL;
		text_printf(&names, " %s", (*each)->name);
	}
	return error_new(ERROR_CORRUPT, "%s: no collector is named '%s'; there are:%s",
			 instrument->path, instrument->collector, names.bytes ?: "");
}

const char *instrument_source(const struct dtracelet *instrument)
{
	const struct collector *collector;
	AUTO(error_free) struct error *err = collector_for(instrument, &collector);
	return err || instrument->script ? instrument->id : collector->name;
}
