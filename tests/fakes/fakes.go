// Package fakes holds a source, a cache and a log that tests steer and read.
package fakes

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
)

// Source delivers what is sent on it, and ends when it is closed.
type Source chan string

// Next implements liverules.Source.
func (s Source) Next(ctx context.Context) ([]byte, error) {
	select {
	case data, open := <-s:
		if !open {
			return nil, io.EOF
		}
		return []byte(data), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Close implements liverules.Source.
func (s Source) Close(context.Context) error { return nil }

// Cache keeps its value in memory.
type Cache struct {
	mu    sync.Mutex
	value []byte
	sets  int
}

// Load implements liverules.Cache.
func (c *Cache) Load(context.Context) ([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.value, nil
}

// Save implements liverules.Cache.
func (c *Cache) Save(_ context.Context, value []byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.value = value
	c.sets++
	return nil
}

// Sets counts the writes.
func (c *Cache) Sets() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.sets
}

// Log keeps every line but debug ones.
type Log struct {
	mu    sync.Mutex
	lines []string
}

// Debugf implements telemetry.Logger.
func (l *Log) Debugf(string, ...any) {}

// Infof implements telemetry.Logger.
func (l *Log) Infof(format string, args ...any) { l.add("INFO "+format, args) }

// Warnf implements telemetry.Logger.
func (l *Log) Warnf(format string, args ...any) { l.add("WARN "+format, args) }

// Errorf implements telemetry.Logger.
func (l *Log) Errorf(format string, args ...any) { l.add("ERROR "+format, args) }

func (l *Log) add(format string, args []any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = append(l.lines, fmt.Sprintf(format, args...))
}

// Clear forgets the lines.
func (l *Log) Clear() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = nil
}

// With gives the lines that hold text.
func (l *Log) With(text string) (lines []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, line := range l.lines {
		if strings.Contains(line, text) {
			lines = append(lines, line)
		}
	}
	return lines
}
