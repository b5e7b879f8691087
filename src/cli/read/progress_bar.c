#include "cli/read/progress_bar.h"

#include "base/compiler.h"
#include "base/os/clock.h"

#include <stdio.h>
#include <unistd.h>

#define FIRST_PROGRESS_NS (500 * NS_PER_MS)
#define PROGRESS_PERIOD_NS (100 * NS_PER_MS)

void progress_bar_start(struct progress_bar *bar)
{
	bar->is_on = isatty(STDERR_FILENO);
	bar->next_ns = monotonic_ns() + FIRST_PROGRESS_NS;
}

bool progress_bar_is_due(const struct progress_bar *bar)
{
	return bar->is_on && monotonic_ns() >= bar->next_ns;
}

void progress_bar_show(struct progress_bar *bar, double progress)
{
	static const char full[] = "##############################";
	int width = sizeof(full) - 1;
	fprintf(stderr, "\rReading [%-*.*s] %3d%%", width, (int)(progress * width), full,
		(int)(progress * 100));
	bar->is_shown = true;
	bar->next_ns = monotonic_ns() + PROGRESS_PERIOD_NS;
}

void progress_bar_hide(struct progress_bar *bar)
{
	if (bar->is_shown)
		fputs("\r\033[K", stderr);
	bar->is_shown = false;
}

void progress_bar_stop(struct progress_bar *bar)
{
	progress_bar_hide(bar);
	bar->is_on = false;
}
