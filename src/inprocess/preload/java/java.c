/*
 * The JVMTI agent of java-ticker. A thread of its own wakes at each period, and takes the stack of
 * every Java thread that is running and has used a period of CPU time since its last sample.
 */
#include "base/cleanup.h"
#include "base/compiler.h"
#include "base/lock.h"
#include "base/os/clock.h"
#include "inprocess/preload/exec/exec_notes.h"
#include "inprocess/preload/java/java_frames.h"
#include "inprocess/preload/loaded.h"
#include "symbols/frame.h"

#include <fcntl.h>
#include <string.h>
#include <time.h>

/* Of the fields of /proc/PID/stat, counting from the state. */
#define CPU_FIELD 36

struct java_thread {
	jthread handle;
	pid_t tid;
	clockid_t clock;
	uint64_t sampled_ns; /* the CPU time that its samples account for */
	struct java_thread *next, **link;
};

static struct sample_buffer *samples;
static uint32_t pid_namespace;

/* Guards these two. A thread that waits for it is in native code, and holds up no safepoint. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct java_thread *threads;
static bool is_dying;

static __thread struct java_thread *self;

static uint64_t cpu_time_ns(const struct java_thread *thread)
{
	struct timespec used = { 0 };
	clock_gettime(thread->clock, &used);
	return used.tv_sec * NS_PER_SEC + used.tv_nsec;
}

static void JNICALL on_thread_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread handle)
{
	(void)jvmti;
	if (self || !(self = calloc(1, sizeof(*self))))
		return;
	self->handle = (*jni)->NewGlobalRef(jni, handle);
	self->tid = gettid();
	pthread_getcpuclockid(pthread_self(), &self->clock);
	self->sampled_ns = cpu_time_ns(self);

	HOLD(&lock);
	self->next = threads;
	self->link = &threads;
	if (threads)
		threads->link = &self->next;
	threads = self;
}

static void JNICALL on_thread_end(jvmtiEnv *jvmti, JNIEnv *jni, jthread handle)
{
	(void)jvmti, (void)handle;
	if (!self)
		return;
	HOLD(&lock);
	*self->link = self->next;
	if (self->next)
		self->next->link = self->link;
	(*jni)->DeleteGlobalRef(jni, self->handle);
	free(TAKE(self));
}

struct thread_status {
	char name[16];
	uint32_t cpu;
};

/* The kernel is asked, because the JVM calls a thread runnable while it waits in native code. */
static bool is_running(const struct java_thread *thread, struct thread_status *status)
{
	char path[64], text[1024] = "";
	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", thread->tid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (read(fd, text, sizeof(text) - 1) <= 0)
		return true;
	const char *name = strchr(text, '(') + 1, *end = strrchr(text, ')'), *field = end + 2;
	memcpy(status->name, name, MIN((size_t)(end - name), sizeof(status->name) - 1));
	for (int i = 0; i < CPU_FIELD; i++)
		field = strchrnul(field + 1, ' ');
	status->cpu = strtoul(field, NULL, 10);
	return end[2] == 'R';
}

/* This is no signal handler, so it can make room while the recorder is held up. */
static struct sample_note *take_note(void)
{
	sample_buffer_make_room(samples);
	struct sample_note *note = sample_buffer_take(samples, NOTE_JAVA_FRAMES);
	if (note) {
		note->time_ns = monotonic_ns();
		note->pid = getpid();
		note->pid_namespace = pid_namespace;
	}
	return note;
}

static void sample(jvmtiEnv *jvmti, JNIEnv *jni, struct java_thread *thread, uint64_t period_ns)
{
	static jvmtiFrameInfo frames[STACK_CALL_LIMIT + 1];
	uint64_t used_ns = cpu_time_ns(thread);
	struct thread_status status = { 0 };
	jint count = 0;
	if (used_ns < thread->sampled_ns + period_ns || !is_running(thread, &status))
		return;
	uint64_t owed_ns = (used_ns - thread->sampled_ns) / period_ns * period_ns;
	thread->sampled_ns += owed_ns;
	(*jvmti)->GetStackTrace(jvmti, thread->handle, 0, ARRAY_SIZE(frames), frames, &count);
	struct sample_note *note = count ? take_note() : NULL;
	if (!note)
		return;
	note->period_ns = owed_ns;
	note->tid = thread->tid;
	note->cpu = status.cpu;
	memcpy(note->name, status.name, sizeof(note->name));
	for (jint i = 0; i < count && !note->is_cut; i++)
		note->is_cut = !java_frame_append(jvmti, jni, &frames[i], note);
	sample_buffer_commit(samples, note);
}

static void JNICALL tick(jvmtiEnv *jvmti, JNIEnv *jni, void *unused)
{
	(void)unused;
	uint64_t period_ns = MAX(samples->period_ns, NS_PER_US);
	while (!sample_buffer_is_closed(samples)) {
		nanosleep(&(struct timespec){ period_ns / NS_PER_SEC, period_ns % NS_PER_SEC },
			  NULL);
		HOLD(&lock);
		if (is_dying)
			return;
		for (struct java_thread *thread = threads; thread; thread = thread->next)
			if (thread != self)
				sample(jvmti, jni, thread, period_ns);
	}
}

static void JNICALL on_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread main_thread)
{
	on_thread_start(jvmti, jni, main_thread);
	jclass class = (*jni)->FindClass(jni, "java/lang/Thread");
	jmethodID make = (*jni)->GetMethodID(jni, class, "<init>", "(Ljava/lang/String;)V");
	jthread ticker =
		(*jni)->NewObject(jni, class, make, (*jni)->NewStringUTF(jni, "java-ticker"));
	(*jni)->ExceptionClear(jni);
	if (ticker)
		(*jvmti)->RunAgentThread(jvmti, ticker, tick, NULL, JVMTI_THREAD_MAX_PRIORITY);
}

static void JNICALL on_death(jvmtiEnv *jvmti, JNIEnv *jni)
{
	(void)jvmti, (void)jni;
	HOLD(&lock);
	is_dying = true;
}

/* Any other answer than JNI_OK would stop the JVM. */
// NOLINTNEXTLINE(readability-non-const-parameter): jvmti.h declares it so
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
	(void)options, (void)reserved;
	jvmtiEnv *jvmti;
	if (samples || (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) != JNI_OK ||
	    !(samples = sample_buffer_join(JAVA_SAMPLES_VARIABLE)))
		return JNI_OK;
	loaded_init();
	note_start();
	pid_namespace = own_pid_namespace_now();
	(*jvmti)->AddCapabilities(jvmti, &(jvmtiCapabilities){ .can_get_line_numbers = true,
							       .can_get_source_file_name = true });
	const jvmtiEventCallbacks callbacks = { .VMInit = on_start,
						.VMDeath = on_death,
						.ThreadStart = on_thread_start,
						.ThreadEnd = on_thread_end };
	(*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof(callbacks));
	const jvmtiEvent events[] = { JVMTI_EVENT_VM_INIT, JVMTI_EVENT_VM_DEATH,
				      JVMTI_EVENT_THREAD_START, JVMTI_EVENT_THREAD_END };
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		(*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, events[i], NULL);
	return JNI_OK;
}
