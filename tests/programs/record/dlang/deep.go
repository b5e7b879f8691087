// Recurses until its stack has had to move several times.
package main

//go:noinline
func descend(n int) int {
	if n == 0 {
		return 0
	}
	return descend(n-1) + 2
}

func main() {
	println(descend(2000))
}
