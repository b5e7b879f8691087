/* load: forever */
/* status: 7 */
BEGIN { printf("begin\n"); }
tick-10ms { printf("tick %d\n", ++ticks); }
profile:::tick-100hz /ticks == 3/ { exit(7); }
END { printf("end\n"); }
/* stdout:
begin
tick 1
tick 2
tick 3
end
*/
