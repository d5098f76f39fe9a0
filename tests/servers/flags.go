package servers

import "os/exec"

// With gives the same kind of database, started with more flags.
func (d Database) With(flags ...string) Database {
	prepare := d.prepare
	d.prepare = func(s *Server, bin string) error {
		err := prepare(s, bin)
		plain := s.command
		s.command = func() *exec.Cmd {
			cmd := plain()
			cmd.Args = append(cmd.Args, flags...)
			return cmd
		}
		return err
	}
	return d
}
