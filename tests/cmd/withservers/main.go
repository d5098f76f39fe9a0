// Withservers runs a command with real servers on loopback, whose addresses it puts in SLUICE_TEST_* variables.
// Where such a variable is set already, it starts no server of that kind.
//
//	withservers [-only kafka,mysql] COMMAND...
//	withservers -fetch
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/tests/servers"
)

var (
	only  = flag.String("only", "kafka,mysql,mariadb,postgresql,pgbouncer,redis,mongodb", "the servers to start")
	fetch = flag.Bool("fetch", false, "download the servers and start nothing")
)

// A kind of server is fetched, or started to give its address and the way to stop it.
type kind struct {
	name, variable string
	fetch          func() (string, error)
	start          func() (address string, stop func(), err error)
}

func main() {
	flag.Parse()
	if *fetch == (flag.NArg() > 0) {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "withservers:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer cancel()
	for _, wave := range []func() []kind{standalone, poolers} {
		var starting errgroup.Group
		for _, k := range wave() {
			if os.Getenv(k.variable) != "" || !slices.Contains(strings.Split(*only, ","), k.name) {
				continue
			}
			stop := func() {}
			defer func() { stop() }()
			starting.Go(func() error {
				if _, err := k.fetch(); err != nil || *fetch {
					return err
				}
				address, stopServer, err := k.start()
				if err != nil {
					return err
				}
				stop = stopServer
				return os.Setenv(k.variable, address)
			})
		}
		if err := starting.Wait(); err != nil {
			return err
		}
	}
	if *fetch {
		return nil
	}
	cmd := exec.CommandContext(ctx, flag.Arg(0), flag.Args()[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}

func standalone() []kind {
	all := []kind{{"kafka", servers.KafkaVariable, servers.FetchKafka, func() (string, func(), error) {
		kafka, err := servers.StartKafka(servers.KafkaOptions{})
		if err != nil {
			return "", nil, err
		}
		return kafka.Addrs()[0], kafka.Close, nil
	}}}
	for _, db := range []servers.Database{servers.MySQL, servers.MariaDB, servers.PostgreSQL, servers.Redis, servers.MongoDB} {
		all = append(all, kindOf(db))
	}
	return all
}

// poolers start last, since they need the address of their database.
func poolers() []kind {
	return []kind{kindOf(servers.PgBouncer(os.Getenv(servers.PostgreSQL.Variable)))}
}

func kindOf(db servers.Database) kind {
	return kind{db.Name, db.Variable, db.Fetch, func() (string, func(), error) {
		server, address, err := db.Start()
		return address, server.Close, err
	}}
}
