package servers

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/sluice/sluice/tests/process"
)

const startLimit = 3 * time.Minute

// A Server is one process with its own port and data folder. After Kill, Start brings it back with both.
type Server struct {
	*process.Process
	Port process.Port

	dir     string
	command func() *exec.Cmd
	probe   func(context.Context) error // nil once it serves
}

func newServer(name string) (s *Server, err error) {
	s = &Server{}
	s.probe = s.dial
	if s.Port, err = process.ReservePort(); err != nil {
		return nil, err
	}
	s.dir, err = os.MkdirTemp("", "sluice-"+name+"-")
	return s, err
}

// Start runs the server, and waits until it serves.
func (s *Server) Start() (err error) {
	if s.Process, err = process.Start(s.command(), s.path("log")); err != nil {
		return err
	}
	for deadline := time.Now().Add(startLimit); ; time.Sleep(100 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		err := s.probe(ctx)
		cancel()
		if err == nil {
			return nil
		}
		if s.Exited() || time.Now().After(deadline) {
			return fmt.Errorf("%s did not start: %w\n%s", filepath.Base(s.dir), err, s.LogTail())
		}
	}
}

// Close kills the server and deletes its data.
func (s *Server) Close() {
	if s.Process != nil {
		s.Kill()
	}
	s.Port.Release()
	_ = os.RemoveAll(s.dir)
}

func (s *Server) path(name string) string { return filepath.Join(s.dir, name) }

func (s *Server) dial(ctx context.Context) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", s.Port.Addr())
	if err != nil {
		return err
	}
	return conn.Close()
}
