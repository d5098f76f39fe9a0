package servers

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// PgBouncerVariable holds the host and port of a PgBouncer in transaction mode, in front of the shared PostgreSQL.
const PgBouncerVariable = "SLUICE_TEST_PGBOUNCER"

// With server_round_robin, a client's next transaction gets another session wherever two are open. Without
// tcp_socket_buffer, the system may let tens of megabytes of a cancelled query wait in the sockets, which tests would count.
const pgBouncerConfig = `[databases]
* = host=%s port=%s auth_user=%s

[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = trust
auth_file = users
pool_mode = transaction
server_round_robin = 1
default_pool_size = 4
max_client_conn = 500
tcp_socket_buffer = 524288
`

// PgBouncer pools, in transaction mode, every database of the PostgreSQL at an administrator's URL.
// Its address is a host and port.
func PgBouncer(adminURL string) Database {
	return Database{"pgbouncer", PgBouncerVariable, "pgbouncer", "", "127.0.0.1:%s", func(s *Server, bin string) error {
		admin, err := url.Parse(adminURL)
		if err != nil || admin.Port() == "" {
			return fmt.Errorf("PgBouncer needs a PostgreSQL URL with a port, as in %s", PostgreSQL.Variable)
		}
		owner, err := s.unprivileged()
		if err != nil {
			return err
		}
		s.command = func() *exec.Cmd {
			cmd := exec.Command(filepath.Join(bin, "pgbouncer"), "pgbouncer.ini")
			cmd.Dir, cmd.SysProcAttr = s.dir, &syscall.SysProcAttr{Credential: owner}
			return cmd
		}
		password, _ := admin.User.Password()
		if err := os.WriteFile(s.path("users"), fmt.Appendf(nil, "%q %q\n", admin.User.Username(), password), 0o644); err != nil {
			return err
		}
		return os.WriteFile(s.path("pgbouncer.ini"), fmt.Appendf(nil, pgBouncerConfig, admin.Hostname(), admin.Port(), admin.User.Username(), s.Port), 0o644)
	}}
}
