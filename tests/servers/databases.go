package servers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// A Database is a kind of server that conda-forge or Debian has.
type Database struct {
	Name     string
	Variable string // holds the address of one that already runs

	pkg, version string // with no version, pkg is the program that Debian installs
	address      string // with the port left open
	prepare      func(s *Server, bin string) error
}

// The databases that Sluice polls.
var (
	MySQL      = Database{"mysql", "SLUICE_TEST_MYSQL", "mysql-server", "9.6.0", "root@tcp(127.0.0.1:%s)/", prepareMySQL}
	MariaDB    = Database{"mariadb", "SLUICE_TEST_MARIADB", "mariadbd", "", "root@tcp(127.0.0.1:%s)/", prepareMariaDB}
	PostgreSQL = Database{"postgresql", "SLUICE_TEST_POSTGRES", "postgresql", "18.6", "postgres://postgres@127.0.0.1:%s/postgres?sslmode=disable", preparePostgreSQL}
	Redis      = Database{"redis", "SLUICE_TEST_REDIS", "redis-server", "8.8.0", "redis://127.0.0.1:%s", prepareRedis}
	MongoDB    = Database{"mongodb", "SLUICE_TEST_MONGODB", "mongodb", "8.3.7", "mongodb://127.0.0.1:%s", prepareMongoDB}
)

// Fetch installs the database in the cache, and gives the folder of its programs.
func (d Database) Fetch() (string, error) {
	if d.version == "" {
		return installed(d.pkg)
	}
	dir, err := Cached(d.Name+"-"+d.version, func(dir string) error {
		return Run(exec.Command("micromamba", "create", "-y", "-q", "-p", dir, "-c", "conda-forge", d.pkg+"="+d.version))
	})
	return filepath.Join(dir, "bin"), err
}

// installed gives the folder of a server that the system has. Only root has /usr/sbin in its PATH.
func installed(program string) (string, error) {
	for _, name := range []string{program, "/usr/sbin/" + program} {
		if path, err := exec.LookPath(name); err == nil {
			return filepath.Dir(path), nil
		}
	}
	return "", fmt.Errorf("%s is not installed: docs/testing.md names its package", program)
}

// Start runs an empty database, and gives the DSN or URL of its administrator.
func (d Database) Start() (*Server, string, error) {
	bin, err := d.Fetch()
	if err != nil {
		return nil, "", err
	}
	s, err := newServer(d.Name)
	if err != nil {
		return nil, "", err
	}
	if err = d.prepare(s, bin); err == nil {
		err = s.Start()
	}
	if err != nil {
		s.Close()
		return nil, "", err
	}
	return s, fmt.Sprintf(d.address, s.Port), nil
}

func prepareMySQL(s *Server, bin string) error {
	mysqld := func(flags ...string) *exec.Cmd {
		common := []string{"--no-defaults", "--datadir=" + s.path("data"), "--innodb-flush-log-at-trx-commit=2", "--skip-log-bin"}
		if os.Geteuid() == 0 {
			common = append(common, "--user=root")
		}
		return exec.Command(filepath.Join(bin, "mysqld"), append(common, flags...)...)
	}
	s.command = func() *exec.Cmd {
		return mysqld("--bind-address=127.0.0.1", "--port="+s.Port.String(), "--socket="+s.path("socket"), "--mysqlx=OFF", "--max-connections=500")
	}
	return Run(mysqld("--initialize-insecure"))
}

func prepareMariaDB(s *Server, bin string) error {
	common := []string{"--no-defaults", "--datadir=" + s.path("data"), "--innodb-flush-log-at-trx-commit=2", "--skip-name-resolve"}
	if os.Geteuid() == 0 {
		common = append(common, "--user=root")
	}
	s.command = func() *exec.Cmd {
		return exec.Command(filepath.Join(bin, "mariadbd"), append(common, "--bind-address=127.0.0.1", "--port="+s.Port.String(),
			"--socket="+s.path("socket"), "--max-connections=500", "--character-set-server=utf8mb4",
			"--performance-schema=ON", "--performance-schema-instrument=wait/lock/metadata/sql/mdl=ON")...)
	}
	return Run(exec.Command("mariadb-install-db", append(common, "--auth-root-authentication-method=normal", "--skip-test-db")...))
}

// unprivileged gives the server's folder to a user other than root, and gives that user, or nil for the present one.
func (s *Server) unprivileged() (*syscall.Credential, error) {
	const nobody = 65534
	if os.Geteuid() != 0 {
		return nil, nil
	}
	return &syscall.Credential{Uid: nobody, Gid: nobody}, os.Chown(s.dir, nobody, nobody)
}

func preparePostgreSQL(s *Server, bin string) error {
	owner, err := s.unprivileged()
	if err != nil {
		return err
	}
	program := func(name string, flags ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(bin, name), append([]string{"-D", s.path("data")}, flags...)...)
		cmd.Dir, cmd.SysProcAttr = s.dir, &syscall.SysProcAttr{Credential: owner}
		return cmd
	}
	s.command = func() *exec.Cmd {
		return program("postgres", "-p", s.Port.String(), "-c", "listen_addresses=127.0.0.1", "-c", "unix_socket_directories=",
			"-c", "max_prepared_transactions=10", "-c", "max_connections=300", "-c", "fsync=off")
	}
	s.probe = func(ctx context.Context) error { // it listens before it takes logins
		return Run(exec.CommandContext(ctx, filepath.Join(bin, "pg_isready"), "-h", "127.0.0.1", "-p", s.Port.String(), "-U", "postgres"))
	}
	return Run(program("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"))
}

func prepareRedis(s *Server, bin string) error {
	s.command = func() *exec.Cmd {
		return exec.Command(filepath.Join(bin, "redis-server"), "--bind", "127.0.0.1", "--port", s.Port.String(), "--dir", s.dir, "--save", "")
	}
	return nil
}

func prepareMongoDB(s *Server, bin string) error {
	s.command = func() *exec.Cmd {
		return exec.Command(filepath.Join(bin, "mongod"), "--dbpath", s.dir, "--bind_ip", "127.0.0.1", "--port", s.Port.String(), "--nounixsocket")
	}
	return nil
}
