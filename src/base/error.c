#include "base/error.h"

#include <string.h>

struct error *(error_new)(enum error_kind kind, const char *format, ...)
{
	struct error *error = NEW(struct error);
	error->kind = kind;
	error->message = FORMAT_VARARGS(format);
	return error;
}

struct error *(error_os)(int os_errno, const char *format, ...)
{
	AUTO_FREE char *context = FORMAT_VARARGS(format);
	struct error *error = error_new(ERROR_OS, "%s: %s", context, strerror(os_errno));
	error->os_errno = os_errno;
	return error;
}

struct error *(error_wrap)(struct error *error, const char *format, ...)
{
	AUTO_FREE char *context = FORMAT_VARARGS(format);
	AUTO_FREE char *cause = error->message;
	error->message = xasprintf("%s: %s", context, cause);
	return error;
}

struct error *error_first(struct error *earlier, struct error *later)
{
	if (!earlier)
		return later;
	error_free(later);
	return earlier;
}

void error_free(struct error *error)
{
	if (error)
		free(error->message);
	free(error);
}
