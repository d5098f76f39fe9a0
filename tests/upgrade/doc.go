// Package upgrade tests the two promises that hold from each release: its configs keep working, and what it stored opens whole.
package upgrade
