inline int BY_TWO_KEYS = 0;

BEGIN
{
	BY_TWO_KEYS ? @["a", 1] = sum(10) : 1;
	!BY_TWO_KEYS ? @["a"] = sum(10) : 1;
	@["b"] = sum(30);
	@["c"] = sum(20);
	printa("%s=%@d ", @);
	trunc(@, 2);
	normalize(@, 10);
	printa("%s:%@d ", @);
	denormalize(@);
	clear(@);
	@["b"] = sum(1);
	printa("%s/%@d ", @);
	trunc(@);
	printa("%s!%@d ", @);
}
/* stdout:
a=10 c=20 b=30 c:2 b:3 c/0 b/1
*/
