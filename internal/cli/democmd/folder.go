package democmd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	_ "modernc.org/sqlite" // the driver

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/internal/job"
	"github.com/sluice/sluice/internal/kafka"
)

// folder holds a demo's config and database. The config needs no variables, so that any command can be given it.
type folder string

// banner begins each config that the demo may overwrite.
const banner = "# Written by `sluice demo`.\n"

func (f folder) configPath() string   { return filepath.Join(string(f), "etl.yaml") }
func (f folder) rulesPath() string    { return filepath.Join(string(f), "rules.yaml") }
func (f folder) databasePath() string { return filepath.Join(string(f), "rules.db") }

// claim empties the folder of an earlier demo, and leaves anyone else's files alone.
func (f folder) claim() error {
	entries, err := os.ReadDir(string(f))
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
		return os.MkdirAll(string(f), 0o750)
	}
	if text, _ := os.ReadFile(f.configPath()); !strings.HasPrefix(string(text), banner) {
		return fmt.Errorf("%s holds something other than a demo: choose another --dir", f)
	}
	if _, err := f.connection(); err == nil {
		return fmt.Errorf("a demo is running in %s: stop it, or choose another --dir", f)
	}
	return os.RemoveAll(f.databasePath())
}

func (f folder) fill(ctx context.Context, broker string) error {
	database, err := filepath.Abs(f.databasePath())
	if err != nil {
		return err
	}
	text := strings.NewReplacer(
		"${BROKERS}", broker, "driver: mysql", "driver: sqlite", `"${RULES_DSN}"`, strconv.Quote(database), "interval: 5s", "interval: 200ms",
		"    dead_letter_topic:", "    allow_auto_topic_creation: true # so that a rule may name any topic\n    dead_letter_topic:",
	).Replace(config.ETL)
	if err := os.WriteFile(f.configPath(), []byte(banner+text), 0o600); err != nil {
		return err
	}
	_, err = f.query(ctx, config.RulesSQL)
	return err
}

// connection says how to reach the broker of the demo that runs in the folder.
func (f folder) connection() (kafka.Connection, error) {
	notRunning := fmt.Errorf("no demo is running in %s: start one from this folder with `%s demo --keep`", f, program())
	j, err := job.Read(f.configPath())
	if err != nil || j.OnlyInput() == nil || j.OnlyInput().Consumer == nil {
		return kafka.Connection{}, notRunning
	}
	conn := j.OnlyInput().Consumer.Connection
	if err := j.Input.Check(); err != nil {
		return conn, err
	}
	socket, err := net.DialTimeout("tcp", conn.Seeds[0], time.Second)
	if err != nil {
		return conn, notRunning
	}
	return conn, socket.Close()
}
