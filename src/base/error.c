#include "base/error.h"

#include <string.h>

struct error *(error_new)(enum error_kind kind, const char *format, ...)
{
	struct error *error = NEW(struct error);
	va_list arguments;
	va_start(arguments, format);
	error->kind = kind;
	error->message = xvasprintf(format, arguments);
	va_end(arguments);
	return error;
}

static struct error *prepend(struct error *error, const char *format, va_list arguments)
{
	AUTO_FREE char *context = xvasprintf(format, arguments);
	AUTO_FREE char *cause = error->message;
	error->message = xasprintf("%s: %s", context, cause);
	return error;
}

struct error *(error_os)(int os_errno, const char *format, ...)
{
	struct error *error = error_new(ERROR_OS, "%s", strerror(os_errno));
	error->os_errno = os_errno;
	va_list arguments;
	va_start(arguments, format);
	prepend(error, format, arguments);
	va_end(arguments);
	return error;
}

struct error *(error_wrap)(struct error *error, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	prepend(error, format, arguments);
	va_end(arguments);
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
