#include "trace/instruments/stored.h"

#include "base/os/files.h"
#include "trace/side_files.h"

#include <errno.h>

struct error *stored_instruments_save(const char *recording, const dtracelet_vector *instruments)
{
	AUTO_FREE char *folder = xasprintf("%s/" INSTRUMENTS_FOLDER, recording);
	if (instruments->count && private_mkdir(AT_FDCWD, folder, 0) < 0)
		return error_os(errno, "creating %s", folder);
	vector_foreach(instrument, instruments) {
		AUTO_FREE char *path = xasprintf("%s/%s.xml", folder, (*instrument)->id);
		TRY(write_whole_bytes(AT_FDCWD, path, (*instrument)->bytes, (*instrument)->size,
				      0));
	}
	return NULL;
}

void stored_instruments_load(struct arena *arena, const char *recording, dtracelet_vector *out,
			     string_vector *problems)
{
	if (!recording)
		return;
	const char *folder = arena_printf(arena, "%s/" INSTRUMENTS_FOLDER, recording);
	AUTO_VECTOR string_vector paths = { 0 };
	dtracelet_files_in(arena, folder, &paths);
	if (paths.count > STORED_INSTRUMENT_LIMIT) {
		vector_push(problems, arena_printf(arena, "%s: only the first %d files are read",
						   folder, STORED_INSTRUMENT_LIMIT));
		paths.count = STORED_INSTRUMENT_LIMIT;
	}
	vector_foreach(path, &paths) {
		struct dtracelet *instrument;
		AUTO(error_free) struct error *err = dtracelet_load(arena, *path, &instrument);
		if (err) {
			vector_push(problems, arena_strdup(arena, err->message));
			continue;
		}
		instrument->validation = instrument->script = NULL;
		instrument->collector = "";
		vector_push(out, instrument);
	}
}
