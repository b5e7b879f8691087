/* load: recursion */
pid$target::descend:return { @ = count(); @deepest = max(ustackdepth); }
END { printa("%@d ", @); printa("%@d\n", @deepest); }
/* stdout:
100 100
*/
