/*
 * Appends the names of the JVM's frames to a note, as NOTE_JAVA_FRAMES has them. Names are cached
 * with no lock, so only one thread may use this.
 */
#pragma once

#include "inprocess/ring/slots/sample_buffer.h"

#include <jvmti.h>

/** False if the note has no room for it. */
bool java_frame_append(jvmtiEnv *jvmti, JNIEnv *jni, const jvmtiFrameInfo *frame,
		       struct sample_note *note);
