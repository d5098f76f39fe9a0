package faults

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/sluice/sluice/tests/process"
	"github.com/sluice/sluice/tests/proxy"
)

// pollIntervals differ, so that replicas learn of a change at different moments, and the third mostly from the others.
var pollIntervals = [...]string{"1s", "1s", "7s", visitor: "1s"}

// A replica is a place in the group, with its own way to the brokers. Its process comes and goes.
type replica struct {
	sync.Mutex
	*process.Process
	testbed *testbed
	link    *proxy.KafkaProxy
	http    process.Port

	number, renames int
	files           string
}

// newReplica starts a replica. The second is unpacked, so that both ways are under attack.
func (s *testbed) newReplica(number int) (r *replica, err error) {
	r = &replica{testbed: s, number: number, files: filepath.Join(s.Logs, fmt.Sprint("replica-", number))}
	config := s.job.ConfigPolling(s.rules.DSN, pollIntervals[number])
	switch number {
	case 1:
		config = config.Unpacked()
	case visitor:
		delete(config.Input, "instance_id") // so that it leaves the group when it stops
	}
	if err := config.Write(r.config()); err != nil {
		return nil, err
	}
	if r.link, err = proxy.Kafka(s.client.Seeds...); err != nil {
		return nil, err
	}
	if r.http, err = process.ReservePort(); err != nil {
		return nil, err
	}
	return r, r.start()
}

// launch starts Sluice with the variables that the configs need.
func (s *testbed) launch(link *proxy.KafkaProxy, instance, logPath string, args ...string) (*process.Process, error) {
	cmd := exec.Command(s.Binary, args...)
	cmd.Env = append(os.Environ(), "BROKERS="+strings.Join(link.Addrs(), ","), "GROUP="+s.group, "IN="+s.in, "OUT="+s.out, "REPLICA="+instance)
	return process.Start(cmd, logPath)
}

func (r *replica) config() string { return r.files + ".yaml" }

func (r *replica) start() error {
	p, err := r.testbed.launch(r.link, fmt.Sprintf("%d-%d", r.number, r.renames), r.files+".log",
		"run", "--set", "logger.add_timestamp=true", "--set", "http.enabled=true", "--set", "http.address="+r.http.Addr(), r.config())
	if err == nil {
		r.Process = p
	}
	return err
}

func (r *replica) close() {
	r.Kill()
	r.link.Close()
	r.http.Release()
}

// metrics gives the page of metrics, or nothing while the replica is down or frozen.
func (r *replica) metrics() string {
	client := http.Client{Timeout: time.Second}
	response, err := client.Get("http://" + r.http.Addr() + "/metrics")
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	page, _ := io.ReadAll(response.Body)
	return string(page)
}

func (r *replica) String() string { return fmt.Sprint("replica ", r.number) }

// check fails for a replica that ended by itself: no fault here is a reason to. The caller holds the lock.
func (r *replica) check() error {
	if r.Exited() {
		return fmt.Errorf("%s exited with code %d:\n%s", r, r.ExitCode(), r.LogTail())
	}
	return nil
}

// checkReplicas is for when no fault is in force.
func (s *testbed) checkReplicas() error {
	for _, r := range s.replicas {
		if err := r.check(); err != nil {
			return err
		}
	}
	return nil
}
