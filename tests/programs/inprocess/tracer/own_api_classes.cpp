// What only C++ has: templates, inline functions, exceptions, temporaries and static objects.
#include <string>
#include <tracelight/trace.h>

enum class Stage : unsigned char {
	parse = 2
};

template <class T> struct Box {
	T value; // NOLINT(misc-non-private-member-variables-in-classes): an aggregate
	void show() const
	{
		tracelight_event("cpp:box", (value, value));
	}
};

inline std::string repeated(char letter)
{
	tracelight_event("cpp:inline");
	return std::string(40, letter);
}

static struct Early {
	Early()
	{
		Box<Stage>{ Stage::parse }.show();
	}
} early;

int main()
{
	Box<double>{ 1.5 }.show();
	Box<std::string>{ "boxed" }.show();
	tracelight_event("cpp:temporaries", (first, repeated('a')),
			 (second, repeated('b').c_str()));
	[](int n) { tracelight_counter("cpp:lambda", n); }(3);
	try {
		tracelight_span("cpp:throwing");
		throw 1;
	} catch (int) {
		return 0;
	}
}
