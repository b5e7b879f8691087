BEGIN
{
	path = "/usr/lib/libc.so";
	printf("%d %s\n", strlen(path), strjoin(path, ".6"));
	printf("%s %s %s %s\n", basename(path), basename("/usr/"), basename("/"), basename(""));
	printf("%s %s %s %s\n", dirname(path), dirname("/usr/"), dirname("usr"), dirname("a//b"));
	printf("[%s] [%s] [%s]\n", substr(path, 5, 3), substr(path, -2), substr(path, 99));
	printf("%d %d %d\n", index(path, "lib"), rindex(path, "lib"), index(path, "bin"));
	printf("%s %s [%s]\n", strstr(path, "libc"), strrchr(path, '.'), strchr(path, 'x'));
	printf("%s %s %s %s\n", toupper("a-Z"), tolower("a-Z"), lltostr(-120), lltostr(0));
	printf("%d %d %d %c\n", path == "/usr/lib/libc.so", path < "/usr/m", path == NULL, path[1]);
	printf("%s ", strtok(",one, two", ", "));
	printf("%s [%s]\n", strtok(NULL, ", "), strtok(NULL, ", "));
}
/* stdout:
16 /usr/lib/libc.so.6
libc.so usr / .
/usr/lib / . a
[lib] [so] []
5 9 -1
libc.so .so []
A-Z a-z -120 0
1 1 0 u
one two []
*/
