// Built with -finstrument-functions: as a program, and with -DPLUGIN as its plugin.
#include <csetjmp>
#include <dlfcn.h>

#ifdef PLUGIN
extern "C" int plugin_work(int n)
{
	return n + 1;
}
#else
namespace shop
{
static std::jmp_buf way_out;

int price(int count)
{
	return 3 * count;
}

void give_up()
{
	std::longjmp(way_out, 1);
}

void attempt()
{
	if (!setjmp(way_out))
		give_up();
}
} // namespace shop

int main(int, char **argv)
{
	int total = shop::price(1) + shop::price(2);
	shop::attempt();
	void *plugin = dlopen(argv[1], RTLD_NOW);
	total += reinterpret_cast<int (*)(int)>(dlsym(plugin, "plugin_work"))(1);
	dlclose(plugin);
	return total == 11 ? 0 : 1;
}
#endif
