#include "record/kernel/events/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mount.h>

struct error *tracefs_open(int *fd)
{
	AUTO_CLOSE int mounted = open("/sys/kernel/tracing", O_PATH | O_CLOEXEC);
	if (faccessat(mounted, "available_events", R_OK, AT_EACCESS) == 0) {
		*fd = TAKE_FD(mounted);
		return NULL;
	}
	AUTO_CLOSE int filesystem = fsopen("tracefs", FSOPEN_CLOEXEC);
	if (filesystem < 0 || fsconfig(filesystem, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0 ||
	    (*fd = fsmount(filesystem, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY)) < 0)
		return error_os(errno, "opening tracefs (see 'tracelight doctor')");
	return NULL;
}

struct error *tracefs_read(int tracefs, const char *path, struct text *text)
{
	AUTO_CLOSE int fd = openat(tracefs, path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || !text_append_file(text, fd))
		return error_os(errno, "reading %s in tracefs", path);
	return NULL;
}
