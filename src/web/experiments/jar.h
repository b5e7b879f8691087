/* The classes of a JAR that can be run. Reading one needs no JVM, and runs nothing. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>

/**
 * Closes `fd`; `path` is for messages. `classes` comes sorted. *main_class is the manifest's, or
 * NULL. The names are in the arena.
 */
struct error *jar_list_main_classes(struct arena *arena, int fd, const char *path,
				    string_vector *classes, const char **main_class);

/* java_class.c */

/** Whether the bytes are a class file with `public static void main(String[])`. */
bool java_class_has_main(const void *bytes, size_t size);

/** The Main-Class of a manifest, or NULL. */
const char *java_manifest_main_class(struct arena *arena, const char *manifest);
