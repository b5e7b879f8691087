/*
 * Where a streamed session's trace is on this machine. The host repeats the folder that it was
 * given at the start. If that has moved since, HOME/streams/SPOOL is a link to its new place.
 */
#pragma once

#include "base/format/json.h"

/** The id of a streamed session's spool, to be freed. NULL for any other session. */
char *session_spool(json_object *description);

/** Where the folder of this spool has moved to, to be freed. NULL if it is not known to have. */
char *destination_find(const char *spool);

/** Remember where a folder is, if it awaits a session that knows it by another path. */
struct error *destination_note(const char *folder);
void destination_forget(const char *spool);
