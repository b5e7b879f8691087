#pragma D option strsize=64

BEGIN
{
	printf("[%5d] [%-5d] [%05d] [%+d] [%*d]\n", 42, 42, 42, 42, -4, 7);
	printf("%x %#X %o %u %lld %%\n", -1, 255, 8, -1, -1LL);
	printf("[%6s] [%-6s] [%.2s] %S\n", "abc", "abc", "abc", "a\tb\n");
	printf("%Y\n", 86400 * 1000000000LL);
	half = "0123456789012345678901234567890123456789";
	printf("%d\n", strlen(strjoin(half, half)));
	trace(1);
	trace(" and ");
	trace(-2);
}
/* stdout:
[   42] [42   ] [00042] [+42] [7   ]
ffffffff 0XFF 10 4294967295 -1 %
[   abc] [abc   ] [ab] a\tb\n
1970 Jan  2 00:00:00
63
1 and -2
*/
