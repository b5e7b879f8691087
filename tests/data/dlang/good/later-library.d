/* load: library */
#pragma D option zdefs

pid$target:libz:compressBound:entry { trace(arg0); }
/* stdout:
0123
*/
