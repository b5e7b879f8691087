/* Names for the JVM's frames, in the form that a note has them. For one thread's use. */
#pragma once

#include "inprocess/ring/slots/sample_buffer.h"

#include <jvmti.h>

/** False if the note has no room for it. */
bool java_frame_append(jvmtiEnv *jvmti, JNIEnv *jni, const jvmtiFrameInfo *frame,
		       struct sample_note *note);
