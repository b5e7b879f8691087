#include "inprocess/preload/java/java_frames.h"

#include "base/hash.h"
#include "symbols/frame.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CACHE_SIZE 16384

struct named_frame {
	jvmtiFrameInfo frame;
	uint32_t line;
	int size;
	char *names; /* the method and the file, each with its NUL */
};

static struct named_frame cache[CACHE_SIZE];

static uint32_t line_of(jvmtiEnv *jvmti, const jvmtiFrameInfo *frame)
{
	jvmtiLineNumberEntry *rows, best = { .start_location = -1 };
	jint count;
	if ((*jvmti)->GetLineNumberTable(jvmti, frame->method, &count, &rows) != JVMTI_ERROR_NONE)
		return 0;
	for (jint i = 0; i < count; i++)
		if (rows[i].start_location <= frame->location &&
		    rows[i].start_location > best.start_location)
			best = rows[i];
	(*jvmti)->Deallocate(jvmti, (unsigned char *)rows);
	return best.line_number;
}

/* From "Ljava/util/Map$Entry;" to "java.util.Map$Entry.getKey" and "java/util/Map.java". */
static int spell(char **names, const char *signature, const char *method, const char *source)
{
	const char *class = signature + 1, *last_slash = strrchr(class, '/');
	// A lambda's class ends in a dot and an address, which differs in each run.
	int class_length = (int)strcspn(class, ".;");
	int folder_length = last_slash && source ? (int)(last_slash + 1 - class) : 0;
	int length = asprintf(names, "%.*s.%s%c%.*s%s", class_length, class, method, '\0',
			      folder_length, class, source ?: "");
	for (int i = 0; i < class_length && length >= 0; i++)
		if ((*names)[i] == '/')
			(*names)[i] = '.';
	return length + 1;
}

static void look_up(jvmtiEnv *jvmti, JNIEnv *jni, struct named_frame *named)
{
	char *method = NULL, *signature = NULL, *source = NULL;
	jclass class = NULL;
	(*jvmti)->GetMethodName(jvmti, named->frame.method, &method, NULL, NULL);
	if (!(*jvmti)->GetMethodDeclaringClass(jvmti, named->frame.method, &class)) {
		(*jvmti)->GetClassSignature(jvmti, class, &signature, NULL);
		(*jvmti)->GetSourceFileName(jvmti, class, &source);
		(*jni)->DeleteLocalRef(jni, class);
	}
	named->line = line_of(jvmti, &named->frame);
	named->size = method && signature ? spell(&named->names, signature, method, source) : 0;
	(*jvmti)->Deallocate(jvmti, (unsigned char *)method);
	(*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
	(*jvmti)->Deallocate(jvmti, (unsigned char *)source);
}

bool java_frame_append(jvmtiEnv *jvmti, JNIEnv *jni, const jvmtiFrameInfo *frame,
		       struct sample_note *note)
{
	struct named_frame *named =
		&cache[hash_add((uintptr_t)frame->method, frame->location) % CACHE_SIZE];
	if (named->frame.method != frame->method || named->frame.location != frame->location) {
		if (named->size)
			free(named->names);
		named->frame = *frame;
		look_up(jvmti, jni, named);
	}
	static const char unknown[] = FRAME_UNKNOWN "\0";
	size_t size = named->size ? (size_t)named->size : sizeof(unknown);
	if (note->size + sizeof(named->line) + size > NOTE_BODY_LIMIT)
		return false;
	memcpy(mempcpy(note->body + note->size, &named->line, sizeof(named->line)),
	       named->size ? named->names : unknown, size);
	note->size += sizeof(named->line) + size;
	return true;
}
