/* load: spin */
#pragma D option aggsortrev

profile-499 /arg1/ { @functions[ufunc(arg1)] = count(); @places[arg1] = count(); samples++; }
profile-499 { @classes[curlwpsinfo->pr_clname, !arg0 != !arg1] = count(); }
END { trunc(@functions, 1); printa("%A\n", @functions); printa("%s %d\n", @classes); }
END { trunc(@places, 1); printa("%.15A\n", @places); printf("%d\n", samples > 20); }
/* stdout:
known_load`spin
TS 1
known_load`spin
1
*/
