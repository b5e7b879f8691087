enum { FIRST = 3, SECOND, BEGIN };
typedef unsigned char byte;
inline int DOUBLED = SECOND * 2;
inline string GREETING = "hello";
struct pair { char tag; long value; };

BEGIN
{
	minus = -7;
	printf("%d %d %d %d\n", minus / 2, minus % 2, minus >> 1, (unsigned)minus >> 28);
	printf("%d %d %d\n", (byte)minus, (char)(minus - 200), -minus < 10u);
	printf("%d %d %d\n", minus && 0, minus || 0, minus ^^ 1);
	printf("%d %d %d %s\n", SECOND, BEGIN, DOUBLED, GREETING);
	printf("%d %d %d\n", sizeof(byte), sizeof(minus), sizeof(struct pair));
	printf("%s %c %d %d\n", minus < 0 ? "below" : "above", 'a' + 1, 0x10 | 010, ntohs(0x0100));
	n = 5;
	printf("%d ", n++);
	printf("%d ", --n);
	printf("%d\n", n <<= 2);
	if (n == 20) { printf("if\n"); } else { printf("else\n"); }
	n != 20 ? printf("first\n") : printf("second\n");
}

BEGIN /n / 2 == 10/ { printf("a division in a predicate\n"); }
BEGIN /n == 0/ { printf("never\n"); }
/* stdout:
-3 -1 -4 15
249 49 1
0 1 0
4 5 8 hello
1 4 16
below b 24 1
5 5 20
if
second
a division in a predicate
*/
