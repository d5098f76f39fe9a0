// Package console serves a page that shows what a running process does, and tries rules on a record. It changes nothing.
package console

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	dto "github.com/prometheus/client_model/go"

	"github.com/sluice/sluice/internal/liverules"
	"github.com/sluice/sluice/internal/telemetry"
)

const (
	// DefaultAddress lies next to that of the metrics and probes.
	DefaultAddress = "127.0.0.1:4196"
	// Announcement comes before the console's URL in the log.
	Announcement = "The console is at "

	anyLoopbackPort = "127.0.0.1:0"
	// minPassword is long enough that guessing over HTTP is hopeless, so that nobody has to be locked out.
	minPassword = 12
)

// Config says where the console listens, and for whom.
type Config struct {
	Address  string
	Password string
}

// Process is what the console shows.
type Process struct {
	Version    string
	Processors func() []*liverules.Processor
	Waits      func() []string                 // why the process is not ready
	Metric     func(name string) []*dto.Metric // the series of one metric
}

// Start serves the console until ctx ends, and gives its URL.
func Start(ctx context.Context, config Config, process Process, log telemetry.Logger) (string, error) {
	listener, err := config.listen(log)
	if err != nil {
		return "", err
	}
	api := newAPI(process)
	server := &http.Server{
		Handler:        guard(config.Password, api.routes()),
		ReadTimeout:    10 * time.Second,
		WriteTimeout:   time.Minute,
		IdleTimeout:    time.Minute,
		MaxHeaderBytes: 64 << 10,
	}
	go api.history.keep(ctx)
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Errorf("The console has stopped: %v", err)
		}
	}()
	context.AfterFunc(ctx, func() { _ = server.Close() })

	url := "http://" + listener.Addr().String()
	log.Infof("%s%s", Announcement, url)
	return url, nil
}

// listen takes another port rather than fail: replicas on one machine share a config, and records matter more.
func (c Config) listen(log telemetry.Logger) (net.Listener, error) {
	address, err := c.Resolve()
	if err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp", address)
	if err == nil {
		return listener, nil
	}
	log.Warnf("The console takes a free port on loopback instead of its address: %v", err)
	return net.Listen("tcp", anyLoopbackPort)
}

// Resolve gives the address to listen at, or the error with which Start refuses the config.
func (c Config) Resolve() (*net.TCPAddr, error) {
	address, err := net.ResolveTCPAddr("tcp", c.Address)
	switch {
	case err != nil:
		return nil, fmt.Errorf("console.address must be HOST:PORT, such as %s: %w", DefaultAddress, err)
	case c.Password == "" && !address.IP.IsLoopback():
		return nil, fmt.Errorf("console.address %q would show the rules and tables to the network: set console.password, or use %s", c.Address, DefaultAddress)
	case c.Password != "" && len(c.Password) < minPassword:
		return nil, fmt.Errorf("console.password is too easy to guess: use %d characters or more", minPassword)
	}
	return address, nil
}
