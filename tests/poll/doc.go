// Package poll holds the tests and the benchmark that run the binary against real databases. They have the build
// tag real.
package poll
